"""Programs give the same output, status, signals and descriptors with perfwrap as without it."""

import shutil
import signal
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
    need,
    program,
    run,
)


@dataclass
class Case:
    script: str
    needs: str = ""  # a program or a file, if not the script's first word
    status: int = 0
    before: str = ":"  # for the shell that starts the job, or perfwrap
    # The programs whose signals and descriptors are compared, if not all: a launcher's own vary
    # from run to run. None for a job that cannot load the library that reads them.
    watched: str | None = ""
    as_user: bool = False  # in a user namespace, where root's privileges do not hide a limit


def python(code, **options):
    return Case(f'{PYTHON} -c "{code}"', **options)


STEPS = f"{PROGRAMS}/mpi_steps_openmpi 20 1"
TWO_RANKS = "mpirun.openmpi --oversubscribe -np 2"
CONDA = BUILD / "conda-openmpi/bin"
SUM = (
    "from mpi4py import MPI; print(MPI.COMM_WORLD.allreduce(1) * MPI.COMM_WORLD.rank or '', end='')"
)
PACKAGES = "/usr/lib/python3/dist-packages"
WAITS_FOR_ALL = (
    "import os\nos.fork() or os._exit(0)\ntry:\n while True: print(os.wait()[1])\n"
    "except ChildProcessError: print('no more')"
)
OWN_PIDS_AND_SHM = "bwrap --dev-bind / / --unshare-pid --as-pid-1 --proc /proc --tmpfs /dev/shm"

EVERYDAY_PROGRAMS = {
    "awk": Case("gawk '{ system(\"echo \" $1); print length }'"),
    "awk-pipe": Case('gawk \'{ print | "cat; exit 3" } END { print close("cat; exit 3") }\''),
    "bash": Case(
        "bash -c 'coproc cat; echo a >&${COPROC[1]}; head -1 <&${COPROC[0]}; kill $!; wait'"
    ),
    "bzip2": Case("bzip2 | bzip2 -d"),
    "cmake": Case("cmake -E env A=1 cmake -E sha1sum /dev/null"),
    "cmp": Case("cmp - /dev/null", status=1),
    "cp": Case("cp -r /etc/skel copy && ls -A copy"),
    "dd": Case("dd bs=2 count=2 status=none"),
    "diff": Case("diff - /dev/null", status=1),
    "find": Case("find /etc/passwd -exec basename {} +"),
    "flock": Case("flock lock -c 'flock -n lock true'", status=1),
    "gcc": Case("gcc -x c -o seven - <<. && ./seven\nint main() { return 7; }\n.", status=7),
    "gfortran": Case(
        "gfortran -fopenmp -ffree-form -x f95 -o sum - <<. && ./sum\nn = 0\n"
        "!\\$omp parallel num_threads(3) reduction(+:n)\nn = 1\n!\\$omp end parallel\n"
        "print *, n\nend\n."
    ),
    "git": Case("git init -q -b main own && git -C own hash-object -w --stdin"),
    "grep": Case("grep -c absent", status=1),
    "groff": Case("groff -Tascii | head -1"),
    "gzip": Case("gzip | gzip -d"),
    "make": Case(
        "cat >Makefile <<. && make -s -j2\nall: ; @echo made; exit 4\n.", "make", status=2
    ),
    "nice": Case("nice -n 3 nice"),
    "ninja": Case(
        "ninja --quiet -f /dev/stdin <<.\nrule say\n  command = echo built\nbuild all: say\n."
    ),
    "nohup": Case("nohup grep SigIgn /proc/self/status"),
    "od": Case("od -c"),
    "perl": Case("perl -e 'fork or exit 3; wait; print $?; exec q(echo), q(next)'"),
    "prlimit": Case("prlimit --as=30000000 --stack=200000 echo small"),
    "sed": Case("sed 's/^/echo /e'"),
    "setarch": Case("setarch --addr-no-randomize cat /proc/self/personality"),
    "setpriv": Case("setpriv --no-new-privs grep NoNewPrivs /proc/self/status"),
    "sort": Case("sort --parallel=2 -rn <<. | cksum\n$(seq 300000)\n."),
    "SQLite": Case("sqlite3 own.db 'PRAGMA journal_mode=WAL; CREATE TABLE t(a); SELECT 6 * 7'"),
    "stdbuf": Case("stdbuf -oL cut -c2-"),
    "strace": Case("strace -qq -e trace=exit_group echo traced"),
    "tar": Case("tar -C /etc -cz passwd | tar -tz"),
    "taskset": Case(
        "taskset -c $(awk -F '[\t,-]' '/^Cpus.*list/ { print $2 }' /proc/$$/status) nproc"
    ),
    "tee": Case("tee copy /dev/stderr"),
    "timeout": Case("timeout 100 sh -c 'kill -USR1 $$'", status=128 + signal.SIGUSR1),
    "xargs": Case("xargs -P 2 -n 1 echo"),
    "xz": Case("xz -T2 | xz -d"),
    "yes": Case("yes | head -2"),
    "dpkg": Case("dpkg-deb --info /dev/null", status=2),
}
RUNTIMES = {
    "a JVM": Case("keytool -help"),
    "Go": Case("fzf --filter wo"),
    "Octave": Case("octave-cli --no-history --eval 'disp(sum(sum(ones(200) ^ 2)))'"),
    "multiprocessing": python(
        "import multiprocessing as m; p = m.Pool(2); print(p.map(abs, [-1])); p.close(); p.join()"
    ),
    "subprocess and asyncio": python(
        "import asyncio\nasync def main(): print(await (await asyncio.create_subprocess_exec("
        "'false')).wait())\nasyncio.run(main())"
    ),
    "faulthandler": python(
        "import faulthandler, os; faulthandler.enable(open(os.devnull, 'w')); os.abort()",
        status=128 + signal.SIGABRT,
    ),
    "NumPy": python(
        "import numpy; print((numpy.ones((300, 300)) @ numpy.ones(300)).sum())",
        needs=f"{PACKAGES}/numpy",
    ),
    "PyTorch DDP over Gloo": Case(
        f"GLOO_SOCKET_IFNAME=lo {PYTHON} {SOURCES}/trains_ddp.py", f"{PACKAGES}/torch", watched="sh"
    ),
    "ASan": Case(f"{PROGRAMS}/starts_asan", status=5, watched=None),
    "static": Case(f"{PROGRAMS}/pool_static fork 2 0.1"),
    "BusyBox": Case("busybox sh -c 'busybox ls /proc/self/fd; /bin/echo dynamic'"),
    "musl": Case(f"{PROGRAMS}/greets_musl", watched=None),
    "32 bits": Case("/lib32/libc.so.6", watched=None),
}
MPI_JOBS = {
    "Open MPI": Case(f"{TWO_RANKS} {STEPS}", watched="sh"),
    "MPICH": Case(f"mpiexec.mpich -n 2 {PROGRAMS}/mpi_steps_mpich 20 1", watched="sh"),
    "LAMMPS": Case(
        f"{TWO_RANKS} lmp -log none -in {EXAMPLES}/half_box.lmp -var steps 200 | grep -A2 ^Step",
        "lmp",
        watched="sh",
    ),
    "a PMPI tool behind ours": Case(
        f"{TWO_RANKS} {STEPS}", before=f"export LD_PRELOAD={PROGRAMS}/mpi_tool.so", watched="sh"
    ),
    "a PMPI tool before ours": Case(
        f'{TWO_RANKS} -x "LD_PRELOAD={PROGRAMS}/mpi_tool.so:$LD_PRELOAD" {STEPS}', watched="sh"
    ),
    "one rank without the shim": Case(
        f"{TWO_RANKS} {STEPS} : -np 1 env -u LD_PRELOAD {STEPS}", watched="sh"
    ),
    "perfwrap inside perfwrap": Case(
        f"{PERFWRAP} -q {TWO_RANKS} {STEPS}; echo $?", "mpirun.openmpi", watched="sh"
    ),
    "a probe for MPI by dlsym": Case(f"{PROGRAMS}/probes_mpi dlsym"),
    "a probe for MPI by ctypes": python(
        "import ctypes; print(hasattr(ctypes.CDLL(None), 'MPI_Init'))"
    ),
}
SURROUNDINGS = {
    "output and status": Case("/bin/echo out; echo err >&2; exit 3", status=3),
    "no stdin or stderr": Case("ls /proc/self/fd", before="exec <&- 2>&-"),
    "death by signal": Case("/bin/true; kill -SEGV $$", "sh", status=-signal.SIGSEGV),
    "status 125": Case("/bin/true; exit 125", "sh", status=125),
    "descriptors": Case("ls /proc/self/fd", before="exec 7</dev/null"),
    "ignored signals": Case("grep ^Threads /proc/self/status", before="trap '' HUP XFSZ PIPE"),
    "fork, vfork, posix_spawn, closefrom, exec": Case(f"{PROGRAMS}/starts", status=5),
    "a daemon": Case("setsid -f sleep 1 >/dev/null 2>&1; echo left", watched="sh"),
    "env -i": Case("env -i env"),
    "unshare -U": Case("unshare -U id -u || true"),
    "ulimit -f": Case("ulimit -f 0; /bin/echo fine", "sh", watched=None),
    "ulimit -f for perfwrap too": Case("/bin/echo fine", before="ulimit -f 0", watched=None),
    "ulimit -n": Case("ulimit -n 4; /bin/echo fine", "sh"),
    "ulimit -n for perfwrap too": Case("prlimit -n -o SOFT", before="ulimit -n 8"),
    "setuid": Case("cp /usr/bin/id own; chown nobody own; chmod u+s own; ./own -u"),
    "the user's own wrappers": Case(
        "taskset -c 0-1023 true", before=f"export LD_PRELOAD={PROGRAMS}/libinterposer.so"
    ),
    "waiting for all children": python(WAITS_FOR_ALL),
    "the same as a container's first process": Case(
        f'{OWN_PIDS_AND_SHM} {PYTHON} -c "{WAITS_FOR_ALL}"', watched="python3", as_user=True
    ),
    "the same with strace, which waits for clones too": Case(
        f"{OWN_PIDS_AND_SHM} strace -o /dev/null /bin/echo traced",
        "strace",
        watched="echo",
        as_user=True,
    ),
    "the same with waitid": Case(
        f"{OWN_PIDS_AND_SHM} {PYTHON} -c 'import os; os.waitid(os.P_ALL, 0, os.WEXITED | 1 << 30)'",
        status=1,
        watched="python3",
        as_user=True,
    ),
    "the same as a subreaper in a step": python(
        "import ctypes, os, sys; ctypes.CDLL(None).prctl(36, 1); "
        "os.environ.update(SLURM_JOB_ID='1', SLURM_STEP_ID='0'); "
        f"os.execv(sys.executable, ['python3', '-c', '''{WAITS_FOR_ALL}'''])",
        watched="python3",
    ),
    "a container without perfwrap's files": Case(
        f"bwrap --dev-bind / / --tmpfs {BUILD}/lib /bin/echo inside", watched="echo", as_user=True
    ),
    "the lowest free descriptor": Case(f"{PROGRAMS}/lowest_descriptor", watched=None),
}
SURROUNDINGS |= {
    f"mlockall, {way}": Case(f"unshare -U {PROGRAMS}/locks_memory {way}", as_user=True)
    for way in ("current", "future", "too_much", "syscall")
}
SURROUNDINGS |= {
    f"{call} with {place}": Case(f"{PROGRAMS}/cramped {place} {call}", status=3, watched=None)
    for place, calls in {
        "own_tls": "_exit _Exit sched_setaffinity syscall execve pipe sem_post futex flock",
        "no_tls": "_exit _Exit sched_setaffinity syscall execve pipe sem_post futex flock",
        "signal_stack": "_exit _Exit sched_setaffinity waitpid prctl syscall execve "
        "pipe socket sem_post nanosleep poll futex flock fcntl",
    }.items()
    for call in calls.split()
}
SURROUNDINGS |= {
    f"{then} under seccomp by {way}": Case(f"{PROGRAMS}/confined {way} {then}", watched=None)
    for way in ("prctl", "syscall", "libc", "inline")
    for then in ("_exit", "exit", "thread", "fork", "exec", "waits")
} | {"strict seccomp": Case(f"{PROGRAMS}/confined strict waits", watched=None)}
SLOW_CASES = {
    "conda's Python and Open MPI 5": Case(
        f'{CONDA}/mpirun -n 2 --oversubscribe {CONDA}/python -c "{SUM}"', watched="sh"
    ),
    "HPCC": Case(
        "sed 's/^2 *Ps/1 Ps/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt; "
        f"OPENBLAS_NUM_THREADS=1 {TWO_RANKS} hpcc; "
        "grep -E '^(Success|HPL_[AXB]norm|.*_Errors=)' hpccoutf.txt",
        "hpcc",
        watched="sh",
    ),
    "GROMACS": Case(f"sh {SOURCES}/water.sh", "gmx_mpi", watched="sh"),
}
CASES = EVERYDAY_PROGRAMS | RUNTIMES | MPI_JOBS | SURROUNDINGS


def outcome_of(case, *wrapper):
    """Each run has an empty folder of the same name."""
    shutil.rmtree("work", ignore_errors=True)
    Path("work").mkdir()
    states = Path("states").resolve()
    states.write_text("")
    job = ["sh", "-c", case.script]
    if case.watched is not None:
        # The first of two preloads is the last to start.
        watch = f'STATES={states} LD_PRELOAD={program("libwrites_state.so")}:$LD_PRELOAD exec "$@"'
        job = ["sh", "-c", watch, "-", *job]
    shell = ["sh", "-c", f'ulimit -c 0; {case.before}; exec "$@"', "-"]
    result = run(*shell, *wrapper, *job, text_in="words\n", cwd="work")
    seen = sorted(states.read_text().splitlines())
    seen = [line for line in seen if case.watched in ("", line.split()[0])]
    assert seen or case.watched is None
    return result.stdout, result.stderr, result.returncode, seen


@pytest.mark.parametrize(
    "case",
    [pytest.param(case, id=name) for name, case in CASES.items()]
    + [pytest.param(case, id=name, marks=pytest.mark.full) for name, case in SLOW_CASES.items()],
)
def test_the_job_behaves_as_it_does_bare(case):
    needed = case.needs or case.script.split()[0]
    need(shutil.which(needed) or Path(needed).exists(), f"{needed} is not installed")
    need(not case.as_user or run("unshare", "-U", "true").returncode == 0, "needs user namespaces")
    bare = outcome_of(case)
    assert bare[2] == case.status, bare
    assert outcome_of(case, PERFWRAP, "--quiet", "-o", "../run") == bare
    if "ulimit" not in case.before:
        recorded_status = Run("run").report["run"]["exit_status"]
        assert recorded_status == (case.status if case.status >= 0 else 128 - case.status)


@pytest.mark.xfail(strict=True, reason="the loader binds a weak symbol to any definition")
def test_a_probe_for_mpi_by_a_weak_symbol():
    case = Case(f"{PROGRAMS}/probes_mpi weak")
    assert outcome_of(case, PERFWRAP, "--quiet", "-o", "../run") == outcome_of(case)
