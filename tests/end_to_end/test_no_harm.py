"""Once the job runs, nothing of perfwrap's stops it or changes its output or exit status."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import (
    BUILD,
    PERFWRAP,
    PYTHON,
    agents_of,
    mpirun,
    need,
    own_tmpfs_files,
    program,
    record,
    run,
    sandbox,
    started,
    succeed,
    tool,
    wait_until,
)

SHIM = BUILD / "lib/perfwrap/libperfwrap.so"


@pytest.mark.parametrize("order", ["behind", "before"])
def test_beside_another_pmpi_tool_both_count(order):
    other = program("mpi_tool.so")
    first = ["sh", "-c", f'LD_PRELOAD={other}:$LD_PRELOAD exec "$@"', "-"]
    job = [*(first if order == "before" else []), program("mpi_steps_openmpi"), 20, 1]
    env = {"LD_PRELOAD": other if order == "behind" else None}
    recorded = record(*mpirun("openmpi", 2), *job, env=env)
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


@pytest.mark.parametrize("wrapper", ["names_tracer", "names_tracer_static"])
def test_a_tracer_that_a_wrapper_has_named_stays(wrapper):
    """Each call replaces the one before. The kernel here need not have Yama to show the calls."""
    job = ["env", program(wrapper), "sh", "-c", "exec true"]
    trace = [tool("strace"), "-f", "-qq", "-e", "trace=prctl", "-o", "calls"]
    need(run(*trace, "true").returncode == 0, "strace may not trace here")
    succeed(*trace, PERFWRAP, "-q", "-o", "run", *job)
    named = re.findall(r"PR_SET_PTRACER, (\w+|-1)", Path("calls").read_text())
    assert len(named) == 2
    assert named[1] in {"PR_SET_PTRACER_ANY", "-1"}


def test_a_file_server_that_does_not_answer_holds_up_no_step():
    """A FUSE mount that nobody serves hangs each call on it, as a lost file server does."""
    need(os.geteuid() == 0 and Path("/dev/fuse").exists(), "needs root and /dev/fuse")
    job = """exec 9<>/dev/fuse
        mount -i -t fuse -o fd=9,rootmode=40000,user_id=0,group_id=0 silent "$PERFWRAP_RUN" || exit
        SLURM_JOB_ID=1 SLURM_STEP_ID=0 sh -c 'echo started; read -r line' 9>&-"""
    command = [PERFWRAP, "-q", "-o", "run", "unshare", "--mount", "sh", "-c", job]
    with started(
        ["timeout", 60, *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        assert process.stdout.readline() == "started\n"
        process.communicate("\n")
    assert process.returncode == 0


def test_as_a_containers_first_process_perfwrap_reaps_orphans():
    job = """for i in $(seq 20); do (true & echo $!); done >orphans
        for pid in $(cat orphans); do while [ -e /proc/$pid ]; do sleep 0.01; done; done"""
    record("sh", "-c", job, before=sandbox("--unshare-pid", "--as-pid-1", "--proc", "/proc"))
    assert len(Path("orphans").read_text().split()) == 20


def test_chromium_starts_its_sandbox_for_an_ordinary_user():
    need(os.geteuid() == 0 and run("unshare", "--net", "true").returncode == 0, "needs root")
    as_nobody = [
        "unshare",
        "--net",
        tool("setpriv"),
        "--reuid=65534",
        "--regid=65534",
        "--clear-groups",
    ]
    browser = [
        tool("chromium"),
        "--headless",
        "--disable-gpu",
        "--dump-dom",
        "data:text/html,<p>shown",
    ]
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        for part in ("bin", "lib"):
            shutil.copytree(BUILD / part, f"{home}/{part}", symlinks=True)
        shutil.chown(home, 65534)
        options = {"env": {"HOME": home, "TMPDIR": home}, "cwd": home}
        bare = run(*as_nobody, *browser, **options)
        need(bare.returncode == 0, "Chromium's sandbox does not start here")
        wrapped = succeed(*as_nobody, f"{home}/bin/perfwrap", "-q", *browser, **options)
    assert "<p>shown</p>" in bare.stdout
    assert wrapped.stdout == bare.stdout


def test_the_files_of_perfwrap_may_lie_under_a_path_with_blanks():
    for part in ("bin", "lib"):
        shutil.copytree(BUILD / part, f"my tools/{part}", symlinks=True)
    result = succeed("my tools/bin/perfwrap", "-q", "-o", "run", "cat", "/proc/self/maps")
    assert result.stderr == ""
    assert "my tools/lib/perfwrap/libperfwrap.so" in result.stdout


def test_no_library_is_taken_from_the_working_folder():
    Path("libstdc++.so.6").write_text("no library")
    assert record(PYTHON, "-c", "pass").report["run"]["complete"]


C11_CALLS = (
    "thrd_create thrd_join mtx_lock mtx_unlock cnd_wait cnd_timedwait cnd_signal cnd_broadcast"
)


def test_the_shim_needs_glibc_alone_and_exports_only_wrappers():
    needed = re.findall(r"NEEDED.*\[(.*)\]", succeed("readelf", "-d", SHIM).stdout)
    assert {name.split(".")[0] for name in needed} <= {"libc", "libpthread"}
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
        *"execv execve execvp execvpe fexecve dlsym mlockall prctl syscall waitid kill".split(),
        *"clone close dup dup2 dup3 pipe pipe2 socket socketpair eventfd accept accept4".split(),
        *"read __read_chk readv recv __recv_chk recvfrom recvmsg eventfd_read".split(),
        *"write writev send sendto sendmsg eventfd_write fwrite fflush".split(),
        *"fclose popen pclose getchar puts fputs putc fputc putchar".split(),
        *"printf fprintf __printf_chk __fprintf_chk".split(),
        *"scanf fscanf __isoc99_scanf __isoc99_fscanf".split(),
        *"__isoc23_scanf@GLIBC_2.38 __isoc23_fscanf@GLIBC_2.38".split(),
        *"fread __fread_chk fgets __fgets_chk getline __getdelim getc fgetc".split(),
        *"nanosleep clock_nanosleep usleep sleep poll ppoll select epoll_wait epoll_pwait".split(),
        *(f"sem_{verb}" for verb in "open post wait trywait timedwait".split()),
        *(f"pthread_cond_{verb}" for verb in "init destroy signal broadcast".split()),
        *(f"pthread_cond_{verb}" for verb in "wait timedwait".split()),
        *(
            f"{of}_clockwait@GLIBC_2.{minor}"
            for of in ("sem", "pthread_cond")
            for minor in (30, 34)
        ),
        *(f"{name}@GLIBC_2.{minor}" for name in C11_CALLS.split() for minor in (28, 34)),
        "thrd_sleep@GLIBC_2.28",
        *(f"mq_{verb}@GLIBC_2.34" for verb in "send timedsend receive timedreceive".split()),
        *"PERFWRAP GLIBC_2.28 GLIBC_2.30 GLIBC_2.34 GLIBC_2.38".split(),
        *"pthread_mutex_lock pthread_mutex_unlock pthread_barrier_wait pthread_join".split(),
        *(f"pthread_rwlock_{verb}" for verb in "rdlock wrlock unlock".split()),
        *"flock fcntl fcntl64 lockf lockf64".split(),
        "epoll_ctl",
        "perfwrap_mark_1",
    }


def test_the_shim_initialises_no_variable_at_run_time():
    """That would cost every process page faults, and undo what an earlier constructor stored."""
    symbols = succeed("nm", SHIM).stdout
    assert "on_load" in symbols
    assert "_GLOBAL__sub_I" not in symbols
