"""Other MPIs, launchers and kernels. What cannot be installed has a stand-in, and says so."""

import os
import platform
import shutil
from pathlib import Path

import pytest
from harness import (
    CPUS,
    EXAMPLES,
    PERFWRAP,
    PYTHON,
    Run,
    conda_prefix,
    expected_profile,
    mpirun,
    need,
    need_cluster,
    need_two_cpus,
    on_cluster,
    program,
    record,
    run,
    said,
    sandbox,
    started,
    succeed,
    tool,
)


def in_place_of_mpich(library):
    """Settings under which a program that was built with MPICH loads this library."""
    Path("lib").mkdir()
    Path("lib/libmpich.so.12").symlink_to(library)
    return {"LD_LIBRARY_PATH": f"{Path.cwd()}/lib:{library.parent}"}


@pytest.fixture
def intel():
    need(platform.machine() == "x86_64", "Intel MPI is for x86-64")
    need_cluster()
    prefix = conda_prefix("conda-impi", "impi_rt")
    found = in_place_of_mpich(prefix / "lib/libmpi.so.12")
    return prefix, found | {"I_MPI_ROOT": prefix, "I_MPI_FABRICS": "shm"}


def pasted(run_folder):
    return f"$(perfwrap query {run_folder} 'SELECT fix_paste FROM findings LIMIT 1' | tail -n 1)"


def test_intel_mpi_is_counted_and_obeys_the_fix_of_its_pinning(intel):
    prefix, env = intel
    launch = f"{prefix}/bin/mpiexec -n 2"
    pool = f"{launch} -genv I_MPI_PIN_PROCESSOR_LIST {CPUS[0]},{CPUS[0]}"
    on_cluster(
        f"perfwrap -qo counts {launch} {program('mpi_counts_mpich')} messages\n"
        f"perfwrap -qo slow {pool} {program('mpi_steps_mpich')} 50 30\n"
        f'perfwrap -qo fixed sh -c "{pasted("slow")}"',
        env=env,
    )
    assert Run("counts").profile() == expected_profile()
    finding = Run("slow").first("binding")
    assert "Intel MPI pinned" in said(finding)
    assert finding["fix"]["env"] == {"I_MPI_PIN": "off"}
    assert "binding" not in Run("fixed").rules


def test_intel_mpi_behind_srun_is_told_slurms_library(intel):
    need(list(Path("/usr/lib").glob("*/libpmi2.so.0")), "libpmi2 is not installed")
    on_cluster(
        f"perfwrap -qo slow srun -n 2 {program('mpi_steps_mpich')} 50 10\n"
        f'perfwrap -qo fixed sh -c "{pasted("slow")}"',
        env=intel[1],
    )
    finding = Run("slow").first("duplicated-job")
    assert "They use Intel MPI" in said(finding)
    assert list(finding["fix"]["env"]) == ["I_MPI_PMI_LIBRARY"]
    assert [worker["rank"] for worker in Run("fixed").workers] == [0, 1]


def test_mvapich_is_counted_and_obeys_the_fix_of_its_launcher():
    need(platform.machine() == "x86_64", "conda-forge's MVAPICH is for x86-64")
    need_cluster()
    prefix = conda_prefix("conda-mvapich", "mvapich")
    launch = f"{prefix}/bin/mpiexec -n 2"
    on_cluster(
        f"perfwrap -qo counts {launch} {program('mpi_counts_mpich')} messages\n"
        f"perfwrap -qo slow {launch} -bind-to user:0,0 {program('mpi_steps_mpich')} 50 30\n"
        f'perfwrap -qo fixed sh -c "{pasted("slow")}"',
        env=in_place_of_mpich(prefix / "lib/libmpi.so.0") | {"UCX_TLS": "self,sm"},
    )
    assert Run("counts").profile() == expected_profile()
    assert "none" in Run("slow").first("binding")["fix"]["command"]
    assert "binding" not in Run("fixed").rules


def stand_in(version):
    return {"LD_PRELOAD": program("libmpich_stand_in.so"), "STAND_IN_MPI": version}


def test_a_stand_in_for_mvapich2_pins_as_it_starts():
    need_two_cpus()
    env = stand_in("MVAPICH2 Version      :\t2.3.7")
    slow = record(*mpirun("mpich", 2), program("mpi_steps_mpich"), 50, 30, env=env)
    assert slow.first("binding")["fix"]["env"] == {"MV2_ENABLE_AFFINITY": "0"}
    assert "binding" not in slow.fixed(env).rules


def test_a_stand_in_for_crays_mpi_gets_its_plugin():
    need_cluster()
    env = stand_in("MPI VERSION    : CRAY MPICH version 8.1.28") | {"UCX_TLS": "self,sm"}
    on_cluster(f"perfwrap -qo run srun -n 2 {program('mpi_steps_mpich')} 50 10", env=env)
    assert "--mpi=cray_shasta" in Run("run").first("duplicated-job")["fix"]["command"]


@pytest.mark.parametrize(
    ("variable", "option"),
    [("PALS_RANKID", "--cpu-bind none"), ("FLUX_TASK_RANK", "-o cpu-affinity=off")],
)
def test_tasks_of_other_launchers_are_named_and_get_their_fix(variable, option):
    """Two shells stand in for the launcher and for the daemon that it hands its environment to."""
    need_two_cpus()
    task = f"{variable}=$task {program('pool')} threads 1 1"
    daemon = f"""eval "$(cat request)"; for task in 0 1; do {task} & done; wait; echo >answer"""
    os.mkfifo("request")
    os.mkfifo("answer")
    with started(["taskset", "-c", CPUS[0], "sh", "-c", daemon]):
        recorded = record("sh", "-c", "export -p >request; read line <answer")
    assert [worker["name"] for worker in recorded.workers] == ["rank 0", "rank 1"]
    assert recorded.about("binding")["fix"]["text"].endswith(option)


def test_a_program_that_starts_mpi_with_a_session():
    need_two_cpus()
    recorded = record(*mpirun("mpich", 2), program("mpi_sessions"))
    assert [worker["rank"] for worker in recorded.workers] == [0, 1]
    assert recorded.report["efficiency"]["load_balance"] < 0.7
    assert "rank 1" in said(recorded.about(recorded.rules[0])).lower()


def test_waits_are_named_where_every_wchan_reads_0():
    """As on RHEL 8. A preloaded library makes the agent read that."""
    need_two_cpus()
    job = "sleep 1 | cat"
    states = "SELECT round(asleep_s), round(on_worker_s) FROM thread_ledger ORDER BY 1, 2"
    rhel = {"LD_PRELOAD": program("libno_wchan.so")}
    assert record("sh", "-c", job, env=rhel).sql(states) == [(0, 1), (0, 1), (1, 0)]
    assert record(PYTHON, EXAMPLES / "python_threads.py", "threads", env=rhel).rules[:1] == ["gil"]


MAPPED = 'grep -q libinterposer /proc/$$/maps && echo "$0 has it" || echo "$0 has not"'


@pytest.mark.parametrize(("own", "expected"), [(None, "has it"), ("libm.so.6", "has not")])
def test_a_stand_in_for_rays_server_gets_the_allocator_unless_the_user_preloads(own, expected):
    core = Path("ray/core")
    (core / "src/ray/raylet").mkdir(parents=True)
    raylet = shutil.copy(tool("/bin/sh"), core / "src/ray/raylet/raylet")
    (core / "libjemalloc.so").symlink_to(program("libinterposer.so"))
    script = f"{MAPPED}; sh -c '{MAPPED}' worker"
    result = succeed(PERFWRAP, "-q", raylet, "-c", script, "raylet", env={"LD_PRELOAD": own})
    assert result.stdout == f"raylet {expected}\nworker has not\n"


RAY = """if True:
    import ray
    ray.init(num_cpus=1, include_dashboard=False, _node_ip_address="127.0.0.1")
    @ray.remote
    def has_it(pid="self"):
        return "libanl" in open(f"/proc/{pid}/maps").read()
    for name in ("gcs_server", "raylet"):
        [server] = ray._private.worker._global_node.all_processes[name]
        print(name, ray.get(has_it.remote(server.process.pid)))
    print("worker", ray.get(has_it.remote()))"""


@pytest.mark.full
def test_ray_has_the_allocator_that_it_has_bare():
    """An empty library stands in for jemalloc, with which conda-forge's Ray crashes."""
    prefix = conda_prefix("conda-ray", "python=3.12", "ray-core")
    [library] = Path("/usr/lib").glob(f"{platform.machine()}*/libanl.so.1")
    offline = sandbox("--unshare-net")
    env = {"RAY_USAGE_STATS_ENABLED": 0, "RAY_JEMALLOC_LIB_PATH": library}
    job = [prefix / "bin/python", "-c", RAY]
    bare = succeed(*offline, *job, env=env).stdout
    assert "raylet True" in bare
    assert succeed(*offline, PERFWRAP, "-q", *job, env=env).stdout == bare


@pytest.fixture
def apptainer():
    """A command prefix, and an image with this machine's /usr."""
    for folder in ("usr", "etc", "tmp", "dev", "proc", "sys", "root", "var/tmp", "opt"):
        Path("image", folder).mkdir(parents=True)
    for name in ("bin", "lib", "lib64", "sbin"):
        Path("image", name).symlink_to(f"usr/{name}")
    for name in ("passwd", "group", "resolv.conf", "hosts", "localtime"):
        Path("image/etc", name).touch()
    start = [conda_prefix("conda-apptainer", "apptainer") / "bin/apptainer", "-s", "exec", "-u"]
    start += ["--bind", f"/usr,{program('pool').parent}:/opt"]
    need(run(*start, "image", "true").returncode == 0, "Apptainer cannot make namespaces here")
    return start


@pytest.mark.parametrize("option", ["--no-home", "-e", "-C", "--compat"])
def test_a_program_in_apptainer_is_recorded_and_sees_what_it_would(apptainer, option):
    job = 'env | grep -v "^PERFWRAP_\\|^ASAN_\\|^APPTAINER_BIND=\\|^SINGULARITY_BIND=" | sort'
    command = [*apptainer, option, "image", "sh", "-c", f"{job}; /opt/pool pinned 2 0.6"]
    recorded = record(*command, env={"SECRET": 1})
    assert recorded.result.stdout == succeed(*command, env={"SECRET": 1}).stdout
    assert len(recorded.workers) == 2
    unshimmed = "SELECT count(*) FROM programs WHERE executable LIKE '%/pool' AND NOT has_shim"
    assert recorded.sql(unshimmed) == [(0,)]
    assert recorded.report["run"]["complete"], recorded.text()


def test_ranks_in_apptainer_with_a_clean_environment_but_for_mpi(apptainer):
    need_two_cpus()
    loopback = "UCX_TLS=tcp,UCX_NET_DEVICES=lo,MEET_IN_FOLDER=1"
    keep = f'exec "$@" --env PMI_FD=$PMI_FD,PMI_RANK=$PMI_RANK,PMI_SIZE=2,{loopback}'

    rank = ["sh", "-c", f"{keep} image /opt/mpi_steps_mpich 20 1", "-", *apptainer, "-e"]
    profile = record(*mpirun("mpich", 2), *rank).profile()
    assert [profile[rank, "MPI_Allreduce"][0] for rank in (0, 1)] == [20, 20]
