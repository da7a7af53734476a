"""The examples, each as its first lines say to run it: slow, and fixed."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
PYTHON = "/usr/bin/python3"
MPIRUN = shutil.which("mpirun.openmpi") or "mpirun"


@dataclass
class Way:
    command: list[str]
    env: dict[str, str] = field(default_factory=dict)


@dataclass
class Case:
    name: str  # starts with that of the example's file
    cause: str
    slow: Way
    fixed: Way
    obstacle: str = ""  # why it cannot run here


def way(*words: object, **env: str) -> Way:
    return Way([str(word) for word in words], env)


def python_case(name: str, cause: str, slow: str, fixed: str) -> Case:
    script = EXAMPLES / f"{name.split()[0]}.py"
    return Case(
        name, cause, way(PYTHON, script, *slow.split()), way(PYTHON, script, *fixed.split())
    )


def placement_cases(built: Path) -> list[Case]:
    cpus = len(os.sched_getaffinity(0))
    cartpole, openmp = built / "cartpole", built / "openmp_pool"
    four = [MPIRUN, "-np", 4, "--oversubscribe"]
    rollouts = [PYTHON, EXAMPLES / "rollout_pool.py", 2]
    numpy = [PYTHON, EXAMPLES / "numpy_pool.py"]
    octave = ["octave-cli", EXAMPLES / "octave_pool.m"]
    buffer = [built / "replay_buffer", 200, 100]
    has_two_nodes = Path("/sys/devices/system/node/node1").exists()
    return [
        Case(
            "cartpole",
            "binding",
            way(*four, "--cpu-set", 0, "--bind-to", "core:overload-allowed", cartpole),
            way(*four, "--bind-to", "none", cartpole),
        ),
        Case(
            "rollout_pool",
            "binding",
            way(MPIRUN, "-np", 1, *rollouts),
            way(MPIRUN, "-np", 1, "--bind-to", "none", *rollouts),
        ),
        Case(
            "openmp_pool pinned",
            "binding",
            way(openmp, 2, OMP_NUM_THREADS="1", OMP_PROC_BIND="true"),
            way(openmp, 2, OMP_NUM_THREADS="1", OMP_PROC_BIND="false"),
        ),
        Case(
            "openmp_pool nested",
            "nested-threads",
            way(openmp, cpus),
            way(openmp, cpus, OMP_NUM_THREADS="1"),
        ),
        Case("numpy_pool", "nested-threads", way(*numpy), way(*numpy, OPENBLAS_NUM_THREADS="1")),
        Case("octave_pool", "nested-threads", way(*octave), way(*octave, OPENBLAS_NUM_THREADS="1")),
        Case(
            "replay_buffer",
            "remote-memory",
            way(*buffer, "early"),
            way(*buffer),
            "" if has_two_nodes else "it needs two NUMA nodes",
        ),
    ]


def program_cases(built: Path) -> list[Case]:
    lammps = [MPIRUN, "-np", 2, "lmp", "-log", "none", "-in", EXAMPLES / "half_box.lmp"]
    gradients = ["-n", 2, PYTHON, EXAMPLES / "mpi_gradients.py"]
    pair, halo = [MPIRUN, "-np", 2, "--mca", "btl"], [PYTHON, EXAMPLES / "halo.py"]
    return [
        Case(
            "halo",
            "slow-transport",
            way(*pair, "self,tcp", *halo, OMPI_MCA_btl_tcp_if_include="lo"),
            way(*pair, "self,vader", *halo),
        ),
        python_case("word2vec", "serial-bottleneck", "list", "set"),
        python_case("actor_learner", "serial-bottleneck", "16", "8"),
        python_case("python_threads", "gil", "threads", "processes"),
        python_case(
            "vector_env resets",
            "imbalance",
            "--steps 192 --resets",
            "--steps 192 --resets --rollout 16",
        ),
        python_case("vector_env learner", "serial-bottleneck", "--updates 40", "--updates 1"),
        python_case("data_loader decode", "serial-bottleneck", "decode", "cached"),
        python_case("data_loader restart", "worker-churn", "restart", "persist"),
        python_case("tiny_tasks pool", "communication", "pool 1", "pool 1000"),
        python_case("tiny_tasks joblib", "communication", "joblib 1", "joblib 1000"),
        Case("half_box", "imbalance", way(*lammps), way(*lammps, "-var", "balance", 1)),
        Case(
            "mpi_gradients",
            "duplicated-job",
            way("mpiexec.mpich", *gradients),
            way("mpiexec.openmpi", *gradients),
        ),
        Case(
            "checkpoints",
            "slow-io",
            way(built / "checkpoints", 1),
            way(built / "checkpoints", 1000),
        ),
    ]


def all_cases(build: Path) -> list[Case]:
    cases = placement_cases(build / "examples") + program_cases(build / "examples")
    with_two_ways = {f.stem for f in EXAMPLES.glob("*.*") if "Slow: " in f.read_text()}
    if missing := with_two_ways - {case.name.split()[0] for case in cases}:
        raise SystemExit(f"no case for the examples {', '.join(sorted(missing))}")
    return cases
