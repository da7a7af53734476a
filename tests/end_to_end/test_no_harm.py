"""Once the job runs, nothing of perfwrap's stops it or changes its output or exit status."""

import os
import pty
import re
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import (
    BUILD,
    EXAMPLES,
    PERFWRAP,
    PROGRAMS,
    PYTHON,
    SOURCES,
    Run,
    agents_of,
    need,
    own_tmpfs_files,
    program,
    record,
    run,
    started,
    succeed,
    wait_until,
)

SHIM = BUILD / "lib/perfwrap/libperfwrap.so"

PROBE = 'import ctypes; print(hasattr(ctypes.CDLL(None), "MPI_Initialized"))'
STEPS = f"{PROGRAMS}/mpi_steps_openmpi 20 1"
TWO_RANKS = "mpirun.openmpi --oversubscribe -np 2"
CONDA = BUILD / "conda-openmpi/bin"
SUM = (
    "from mpi4py import MPI; print(MPI.COMM_WORLD.allreduce(1) * MPI.COMM_WORLD.rank or '', end='')"
)
LAMMPS = f"{TWO_RANKS} lmp -log none -in {EXAMPLES}/half_box.lmp -var steps 200"


@dataclass
class Case:
    script: str
    needs: str = ""  # a program or a file
    before: str = ":"  # for the shell that starts the job, or perfwrap
    status: int = 0


SAME_AS_BARE = {
    "output and status": Case("echo out; echo err >&2; exit 3", status=3),
    "stdin from a pipe": Case("tr a-z A-Z"),
    "no stdin or stderr": Case("ls /proc/self/fd", before="exec <&- 2>&-"),
    "death by signal": Case("kill -SEGV $$", status=-signal.SIGSEGV),
    "status 125": Case("exit 125", status=125),
    "descriptors": Case("ls /proc/self/fd", before="exec 7</dev/null"),
    "threads and signals": Case(
        "grep -E '^(Threads|SigBlk|SigIgn|SigCgt)' /proc/self/status", before="trap '' HUP XFSZ"
    ),
    "fork, vfork, posix_spawn, closefrom, exec": Case(f"{PROGRAMS}/starts", status=5),
    "a parent that waits for all children": Case(
        f"{PYTHON} -c 'import os; os.wait()' 2>&1 | tail -1"
    ),
    "a daemon": Case("setsid -f sleep 1 >/dev/null 2>&1; echo left"),
    "env -i": Case("env -i env"),
    "unshare -U": Case("unshare -U id -u || true"),
    "ulimit -f": Case("ulimit -f 0; /bin/echo fine"),
    "ulimit -f for perfwrap too": Case("/bin/echo fine", before="ulimit -f 0"),
    "ulimit -n": Case("ulimit -n 4; /bin/echo fine"),
    "ulimit -n for perfwrap too": Case("ulimit -n", before="ulimit -n 8"),
    "static": Case(f"{PROGRAMS}/pool_static fork 2 0.1"),
    "setuid": Case("cp /usr/bin/id own; chown nobody own; chmod u+s own; ./own -u; rm -f own"),
    "ASan": Case(f"{PROGRAMS}/starts_asan", status=5),
    "a JVM": Case("keytool -help", "keytool"),
    "Go": Case("fzf --filter wo", "fzf"),
    "conda's Python and Open MPI 5": Case(
        f'{CONDA}/mpirun -n 2 --oversubscribe {CONDA}/python -c "{SUM}"', f"{CONDA}/mpirun"
    ),
    "a probe for MPI": Case(f"{PYTHON} -c '{PROBE}'"),
    "a PMPI tool behind ours": Case(
        f"{TWO_RANKS} {STEPS}", "mpirun.openmpi", f"export LD_PRELOAD={PROGRAMS}/mpi_tool.so"
    ),
    "a PMPI tool before ours": Case(
        f"{TWO_RANKS} -x LD_PRELOAD={PROGRAMS}/mpi_tool.so:$LD_PRELOAD {STEPS}", "mpirun.openmpi"
    ),
    "one rank without the shim": Case(
        f"{TWO_RANKS} {STEPS} : -np 1 env -u LD_PRELOAD {STEPS}", "mpirun.openmpi"
    ),
    "perfwrap inside perfwrap": Case(
        f"{PERFWRAP} -q {TWO_RANKS} {STEPS}; echo $?", "mpirun.openmpi"
    ),
    "LAMMPS": Case(f"{LAMMPS} | grep -A 2 '^ *Step'", "lmp"),
    "PyTorch DDP over Gloo": Case(
        f"rm -f meet; GLOO_SOCKET_IFNAME=lo {PYTHON} {SOURCES}/trains_ddp.py",
        "/usr/lib/python3/dist-packages/torch",
    ),
}
SLOW_CASES = {
    "HPCC": Case(
        "sed 's/^2 *Ps/1 Ps/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt; "
        f"rm -f hpccoutf.txt; OPENBLAS_NUM_THREADS=1 {TWO_RANKS} hpcc; "
        "grep -E '^(Success|HPL_[AXB]norm|.*_Errors=)' hpccoutf.txt",
        "hpcc",
    ),
    "GROMACS": Case(f"sh {SOURCES}/water.sh", "gmx_mpi"),
}


@pytest.mark.parametrize(
    "case",
    [pytest.param(case, id=name) for name, case in SAME_AS_BARE.items()]
    + [pytest.param(case, id=name, marks=pytest.mark.full) for name, case in SLOW_CASES.items()],
)
def test_the_job_behaves_as_it_does_bare(case):
    need(shutil.which(case.needs) or Path(case.needs).exists(), f"{case.needs} is not installed")
    shell = ["sh", "-c", f'ulimit -c 0; {case.before}; exec "$@"', "-"]
    job = ["sh", "-c", case.script]
    bare = run(*shell, *job, text_in="words\n")
    wrapped = run(*shell, PERFWRAP, "--quiet", "-o", "run", *job, text_in="words\n")
    assert bare.returncode == case.status, bare.stderr
    assert (wrapped.stdout, wrapped.stderr, wrapped.returncode) == (
        bare.stdout,
        bare.stderr,
        bare.returncode,
    )
    if "ulimit" not in case.before:
        recorded_status = Run("run").report["run"]["exit_status"]
        assert recorded_status == (case.status if case.status >= 0 else 128 - case.status)


@pytest.mark.parametrize("order", ["behind", "before"])
def test_beside_another_pmpi_tool_both_count(order):
    case = SAME_AS_BARE[f"a PMPI tool {order} ours"]
    program("mpi_tool.so")
    recorded = record(
        "sh", "-c", case.script, before=["sh", "-c", f'{case.before}; exec "$@"', "-"]
    )
    assert recorded.result.stdout == "the other tool saw 20 reductions\n" * 2
    assert [recorded.profile()[rank, "MPI_Allreduce"][0] for rank in (0, 1)] == [20, 20]


def test_a_constructor_that_waits_for_a_pinning_thread():
    load = f"import ctypes; ctypes.CDLL('{program('libpinning_plugin.so')}'); print('loaded')"
    assert record(PYTHON, "-c", load).result.stdout == "loaded\n"


def test_two_private_mpi_libraries_each_get_their_own_calls():
    plugins = [str(program(f"libplugin_{kind}_mpi.so")) for kind in ("unknown", "serial")]
    job = [PYTHON, "-c", f"import ctypes\nfor each in {plugins}: ctypes.CDLL(each).main()"]
    assert record(*job).result.stdout == succeed(*job).stdout == "162963\n12963\n"


def test_the_users_preload_is_kept():
    own = program("soft_pmu.so")
    maps = record("cat", "/proc/self/maps", env={"LD_PRELOAD": own}).result.stdout
    assert str(own) in maps
    assert str(SHIM) in maps


def test_a_daemon_neither_delays_the_end_nor_starts_an_agent():
    os.mkfifo("go")
    daemon = "(read -r line < go; /bin/echo $PERFWRAP_ID > id; mv id late) > /dev/null 2>&1 &"
    record("sh", "-c", daemon)
    Path("go").write_text("\n")
    wait_until(Path("late").exists)
    assert own_tmpfs_files(Path("late").read_text()) == []
    assert agents_of("run0") == []


def test_sigterm_reaches_the_job():
    job = ["sh", "-c", "trap 'exit 9' TERM; echo ready; while :; do sleep 0.05; done"]
    with started([PERFWRAP, "-q", "-o", "run", *job], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait() == 9


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to perfwrap", "to the group"])
def test_each_signal_reaches_the_job_once(send):
    script = """if True:
        import signal
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
        for _ in range(2):
            print("ready", flush=True)
            signal.sigwaitinfo({signal.SIGUSR1})
            print(signal.sigtimedwait({signal.SIGUSR1}, 0.3), flush=True)"""
    with started([PERFWRAP, "-q", PYTHON, "-c", script], stdout=subprocess.PIPE) as process:
        for _ in range(2):
            process.stdout.readline()
            send(process.pid, signal.SIGUSR1)
            assert process.stdout.readline() == "None\n"


@pytest.mark.parametrize("wrapper", ["", f"{PERFWRAP} -q -o run"], ids=["bare", "wrapped"])
def test_ctrl_z_stops_the_job_and_fg_continues_it(wrapper):
    terminal, inside = pty.openpty()
    job = "sh -c 'echo ready; read -r line; echo got $line; exit 3'"
    script = f"{wrapper} {job}; echo stopped $?; fg >/dev/null; echo ended $?"
    shell = ["setsid", "--ctty", "--wait", "bash", "-mc", script]
    with started(shell, stdin=inside, stdout=subprocess.PIPE, stderr=inside) as process:
        assert process.stdout.readline() == "ready\n"
        os.write(terminal, b"\x1a")
        assert process.stdout.readline() == "stopped 148\n"
        os.write(terminal, b"words\n")
        assert process.stdout.read() == "got words\nended 3\n"


def test_ctrl_c_reaches_the_job_once():
    script = """if True:
        import signal
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        print("ready", flush=True)
        first = signal.sigwaitinfo({signal.SIGINT})
        print(first.si_pid, signal.sigtimedwait({signal.SIGINT}, 0.3))"""
    terminal, inside = pty.openpty()
    command = ["setsid", "--ctty", "--wait", PERFWRAP, "-q", "-o", "run", PYTHON, "-c", script]
    with started(command, stdin=inside, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        os.write(terminal, b"\x03")
        assert (process.stdout.read(), process.wait()) == ("0 None\n", 0)


def test_the_shim_needs_glibc_alone_and_exports_only_wrappers():
    needed = re.findall(r"NEEDED.*\[(.*)\]", succeed("readelf", "-d", SHIM).stdout)
    assert {name.split(".")[0] for name in needed} <= {"libc", "libdl", "libpthread"}
    symbols = succeed("nm", "-D", "--defined-only", "-j", SHIM).stdout.split()
    assert {name for name in symbols if not re.match("P?MPI_|mpi_", name)} == {
        "pthread_create",
        "pthread_setaffinity_np",
        "sched_setaffinity",
        "_exit",
        "_Exit",
        "waitpid",
        "wait3",
        "wait4",
        "perfwrap_mark_1",
    }


def test_the_shim_initialises_no_variable_at_run_time():
    """That would cost every process page faults, and undo what an earlier constructor stored."""
    symbols = succeed("nm", SHIM).stdout
    assert "on_load" in symbols
    assert "_GLOBAL__sub_I" not in symbols
