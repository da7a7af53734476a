"""Real programs get the right first finding, and their fixed runs do not."""

import shlex
from contextlib import ExitStack

import pytest
from harness import (
    BUILD,
    CPUS,
    EXAMPLES,
    PYTHON,
    mpirun,
    need,
    need_two_cpus,
    program,
    quota_of,
    record,
    run,
    said,
    started,
    tool,
)

OPENMP_POOL = BUILD / "examples/openmp_pool"
ROLLOUTS = [PYTHON, EXAMPLES / "rollout_pool.py"]
FIRST_CPU = ["taskset", "-c", CPUS[0]]


@pytest.fixture(autouse=True)
def _two_cpus():
    need_two_cpus()


def test_a_healthy_job_has_nothing_worth_fixing():
    recorded = record(program("pool"), "fork", len(CPUS), 2)
    assert recorded.rules == [], recorded.text()
    assert "nothing worth fixing" in recorded.result.stderr


def test_numpy_in_a_process_pool():
    need(run(PYTHON, "-c", "import numpy").returncode == 0, "NumPy is not installed")
    slow = record(PYTHON, EXAMPLES / "numpy_pool.py")
    finding = slow.first("nested-threads")
    assert "OpenBLAS" in finding["summary"]
    assert finding["fix"]["env"] == {"OPENBLAS_NUM_THREADS": "1"}
    assert len(slow.workers) == len(CPUS)
    fixed = slow.fixed()
    assert "nested-threads" not in fixed.rules + fixed.noted


def test_openmp_in_a_process_pool():
    slow = record(OPENMP_POOL, len(CPUS), 300)
    assert slow.first("nested-threads")["fix"]["env"] == {"OMP_NUM_THREADS": "1"}
    assert "nested-threads" not in slow.fixed().rules


def test_openmp_in_a_thread_pool():
    recorded = record(program("inner_teams"))
    assert len(recorded.workers) == 2
    assert recorded.about("nested-threads")["fix"]["env"].keys() == {"OMP_NUM_THREADS"}
    assert set(recorded.rules) <= {"nested-threads"}, recorded.text()


def test_an_executor_is_advised_in_its_own_words():
    script = (
        "from concurrent.futures import ProcessPoolExecutor\n"
        f"list(ProcessPoolExecutor({2 * len(CPUS)}).map(sum, [range(10**7)] * {8 * len(CPUS)}))"
    )
    fix = record(PYTHON, "-c", script).about("too-many-workers")["fix"]
    assert fix["text"].splitlines()[-1] == f"max_workers={len(CPUS)}"


def test_octaves_parallel_package():
    slow = record(tool("octave-cli"), EXAMPLES / "octave_pool.m")
    slow.first("nested-threads")
    assert len(slow.workers) == len(CPUS)
    assert "nested-threads" not in slow.fixed().rules


def test_mpirun_around_a_pool():
    slow = record(*mpirun("openmpi", 1), "--bind-to", "core", *ROLLOUTS, 2)
    finding = slow.first("binding")
    assert "mpirun.openmpi set the mask" in said(finding)
    assert "inherited" in said(finding)
    assert len(slow.workers) == 2
    assert "binding" not in slow.fixed().rules


@pytest.mark.full
def test_mpirun_binds_a_pool_by_default():
    slow = record(tool("mpirun.openmpi"), "-np", 1, *ROLLOUTS, 4)
    assert "by default" in said(slow.first("binding"))
    assert "binding" not in slow.fixed().rules


def test_hydra_around_a_pool():
    slow = record(*mpirun("mpich", 1), "-bind-to", "hwthread", program("pool"), "fork", 2, 1.5)
    assert slow.first("binding")["fix"]["command"][1:3] == ["-bind-to", "none"]
    assert "binding" not in slow.fixed().rules


def test_two_mpiruns_at_once():
    one = f"{tool('mpirun.openmpi')} -np 1 {program('mpi_steps_openmpi')} 100 12"
    # Two that start together can trip over each other's session folder.
    slow = record("sh", "-c", f"mkdir -p a b; TMPDIR=$PWD/a {one} & TMPDIR=$PWD/b {one}; wait")
    hyperthreads = slow.report["run"]["cpus"] > slow.report["run"]["cores"]
    finding = slow.first("smt-sharing" if hyperthreads else "binding")
    assert "2 launchers" in said(finding)
    assert [worker["name"] for worker in slow.workers] == ["rank 0", "rank 0 (2)"]
    assert finding["rule"] not in slow.fixed().rules


def test_a_pool_forked_after_openmp_pinned_its_parent():
    env = {"OMP_NUM_THREADS": "1", "OMP_PROC_BIND": "true"}
    slow = record(OPENMP_POOL, 2, 600, env=env)
    finding = slow.first("binding")
    assert "libgomp" in said(finding)
    assert "inherited" in said(finding)
    assert "binding" not in slow.fixed(env).rules


def test_healthy_openmp_pinning_is_no_binding():
    recorded = record(OPENMP_POOL, 1, 1500, env={"OMP_PROC_BIND": "true"})
    assert len({worker["cpus"] for worker in recorded.workers}) == len(CPUS)
    assert "binding" not in recorded.rules


@pytest.mark.parametrize("outside", [False, True], ids=["inside", "outside"])
def test_taskset(outside):
    job = [program("pool"), "threads", 2, 1.5]
    slow = record(*job, before=FIRST_CPU) if outside else record(*FIRST_CPU, *job)
    finding = slow.first("binding")
    assert ("perfwrap itself" if outside else "taskset set") in said(finding)
    assert finding["speedup"]["expected"] == pytest.approx(2, abs=0.3)
    assert "binding" not in slow.fixed().rules


def test_one_pinned_worker_is_no_binding():
    recorded = record(*FIRST_CPU, program("pool"), "fork", 1, 1)
    assert recorded.rules == []
    assert recorded.noted == ["idle-cores"]
    assert "taskset" in said(recorded.report["notes"][0])


def test_a_static_pool_is_judged_from_proc_alone():
    recorded = record(*FIRST_CPU, program("pool_static"), "fork", 2, 1.5)
    recorded.first("binding")
    assert [worker["mpi_s"] for worker in recorded.workers] == [None, None]


def test_a_cpu_quota():
    with quota_of(0.8) as (enter, limit):
        slow = record(*enter, *ROLLOUTS, 2, 80)
        finding = slow.first("cpu-quota")
        assert not {"binding", "outside-load", "too-many-workers"} & set(slow.rules)
        assert "0.8 CPUs" in finding["summary"]
        paste = finding["fix"]["text"].splitlines()[-1]
        assert shlex.split(paste)[-1] == str(limit)
        assert run("sh", "-c", paste).returncode == 0
        assert "cpu-quota" not in record(*enter, *ROLLOUTS, 2, 80).rules


def test_a_quota_that_is_not_reached():
    with quota_of(1.5) as (enter, _):
        recorded = record(program("pool"), "fork", 1, 1, before=enter)
    assert recorded.rules == []
    assert recorded.sql("SELECT quota_cpus FROM cgroups WHERE quota_cpus") == [(1.5,)]


def test_a_busy_neighbour():
    job = [program("pool"), "fork", len(CPUS), 2.5]
    with ExitStack() as stack:
        hogs = [stack.enter_context(started(["sh", "-c", "while :; do :; done"])) for _ in CPUS]
        slow = record(*job)
    finding = slow.first("outside-load")
    assert any(f"pid {hog.pid}, yours" in said(finding) for hog in hogs)
    assert "outside-load" not in record(*job).rules


def test_a_neighbour_on_a_spare_cpu_costs_nothing():
    with started([*FIRST_CPU, "sh", "-c", "while :; do :; done"]):
        recorded = record("taskset", "-c", CPUS[-1], program("pool"), "fork", 1, 2)
    assert "outside-load" not in recorded.rules


@pytest.mark.parametrize("library", ["openmpi", "mpich"])
def test_twice_as_many_spinning_ranks_as_cores(library):
    steps = [program(f"mpi_steps_{library}"), 300, len(CPUS)]
    env = {"OMPI_MCA_mpi_yield_when_idle": "0"}
    slow = record(*mpirun(library, 2 * len(CPUS)), *steps, env=env)
    assert str(len(CPUS)) in slow.first("too-many-workers")["fix"]["command"][:3]
    fixed = slow.fixed(env)
    assert len(fixed.workers) == len(CPUS)
    assert "too-many-workers" not in fixed.rules + fixed.noted


def test_one_worker_too_many_in_lockstep():
    slow = record(program("pool"), "lockstep", len(CPUS) + 1, 2)
    slow.first("too-many-workers")


def test_independent_workers_that_take_turns_lose_nothing():
    recorded = record(program("pool"), "fork", 3 * len(CPUS), 2)
    assert recorded.rules == [], recorded.text()
    assert "too-many-workers" in recorded.noted


def test_matlab_workers_are_named_and_advised_in_matlabs_words():
    recorded = record(program("pool"), "matlab", 2 * len(CPUS), 1.5)
    names = [worker["name"] for worker in recorded.workers]
    assert names == [f"MATLAB worker {n + 1}" for n in range(2 * len(CPUS))]
    assert f"parpool(c, {len(CPUS)})" in recorded.report["notes"][0]["fix"]["text"]


def test_a_serial_program_gets_a_note():
    recorded = record(PYTHON, "-c", "sum(range(50_000_000))")
    assert (recorded.rules, recorded.noted) == ([], ["idle-cores"])
    assert "lost_s" not in recorded.report["notes"][0]


def test_a_short_run_is_not_judged():
    recorded = record("true")
    assert len(recorded.report["not_judged"]) == 25
    assert "nothing worth fixing" not in recorded.result.stderr
