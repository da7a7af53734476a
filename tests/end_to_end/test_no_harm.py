"""Once the job runs, nothing of perfwrap's stops it or changes its output or exit status."""

import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import pytest
from harness import (
    BUILD,
    PERFWRAP,
    PYTHON,
    Run,
    need,
    program,
    record,
    run,
    started,
    succeed,
    wait_until,
)

SHIM = BUILD / "lib/perfwrap/libperfwrap.so"

PROBE = 'import ctypes; print(hasattr(ctypes.CDLL(None), "MPI_Initialized"))'
SAME_AS_BARE = {
    "output and status": "echo out; echo err >&2; exit 3",
    "stdin": "tr a-z A-Z",
    "death by signal": "kill -SEGV $$",
    "status 125": "exit 125",
    "descriptors": "ls /proc/self/fd",
    "threads and signals": "grep -E '^(Threads|SigBlk|SigIgn|SigCgt)' /proc/self/status",
    "a parent that waits for all children": f"{PYTHON} -c 'import os; os.wait()' 2>&1 | tail -1",
    "env -i": "env -i env",
    "unshare -U": "unshare -U id -u",
    "a tiny file size limit": "ulimit -f 1; /bin/echo fine",
    "few descriptors": "ulimit -n 4; /bin/echo fine",
    "a probe for MPI": f"{PYTHON} -c '{PROBE}'",
}


@pytest.mark.parametrize("script", SAME_AS_BARE.values(), ids=SAME_AS_BARE)
def test_the_job_behaves_as_it_does_bare(script):
    job = ["sh", "-c", f"ulimit -c 0; {script}"]
    bare = run(*job, text_in="words\n")
    wrapped = run(PERFWRAP, "--quiet", "-o", "run", *job, text_in="words\n")
    assert (wrapped.stdout, wrapped.stderr, wrapped.returncode) == (
        bare.stdout,
        bare.stderr,
        bare.returncode,
    )
    assert Run("run").report["run"]["exit_status"] == (
        bare.returncode if bare.returncode >= 0 else 139
    )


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


def agents_of(run_folder):
    pids = [int(f.name.split(".")[-2]) for f in Path(run_folder).glob("spool/*.*.*.spool")]
    return [pid for pid in pids if Path(f"/proc/{pid}/exe").exists()]


def own_tmpfs_files(job_output):
    return list(Path("/dev/shm").glob(f"perfwrap.{job_output.split()[0]}.*"))


def waiting_job():
    job = ["sh", "-c", "echo $PERFWRAP_ID; read -r line; /bin/echo done; exit 7"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return started([PERFWRAP, "-o", "run", *job], **pipes)


def test_the_job_outlives_its_agent():
    with waiting_job() as process:
        (agent,) = wait_until(lambda: agents_of("run"))
        os.kill(agent, signal.SIGKILL)
        out, err = process.communicate("\n")
    assert (out.split()[1], process.returncode) == ("done", 7)
    assert "incomplete" in err
    assert own_tmpfs_files(out) == []


def test_the_job_outlives_its_run_folder():
    with waiting_job() as process:
        wait_until(lambda: agents_of("run"))
        Path("run").rename("gone")
        out, err = process.communicate("\n")
    assert (out.split()[1], process.returncode) == ("done", 7)
    assert "analysis failed" in err


def test_the_job_and_its_recording_outlive_perfwrap():
    with waiting_job() as process:
        wait_until(lambda: agents_of("run"))
        process.kill()
        out, _ = process.communicate("\n")
    assert out.split()[1] == "done"
    wait_until(lambda: not agents_of("run"))
    assert own_tmpfs_files(out) == []
    run_info = Run("run").report["run"]
    assert (run_info["complete"], run_info["exit_status"]) == (False, None)


def test_a_daemon_neither_delays_the_end_nor_starts_an_agent():
    os.mkfifo("go")
    daemon = "(read -r line < go; /bin/echo $PERFWRAP_ID > id; mv id late) > /dev/null 2>&1 &"
    record("sh", "-c", daemon)
    Path("go").write_text("\n")
    wait_until(Path("late").exists)
    assert own_tmpfs_files(Path("late").read_text()) == []
    assert agents_of("run0") == []


def test_a_full_tmpfs():
    need(run("unshare", "-rm", "true").returncode == 0, "needs user namespaces")
    script = (
        "mount -t tmpfs -o size=64m tmpfs /dev/shm && fallocate -l 64m /dev/shm/full && "
        f"{PERFWRAP} -o run sh -c 'echo fine; exit 4'"
    )
    result = run("unshare", "-rm", "sh", "-c", script)
    assert (result.stdout, result.returncode) == ("fine\n", 4)
    assert "/dev/shm: No space left" in result.stderr


def test_sigterm_reaches_the_job():
    job = ["sh", "-c", "trap 'exit 9' TERM; echo ready; while :; do sleep 0.05; done"]
    with started([PERFWRAP, "-q", "-o", "run", *job], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait() == 9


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
