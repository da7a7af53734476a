"""Runs the built perfwrap on real programs, and reads what it recorded."""

import ctypes
import json
import os
import shutil
import signal
import sqlite3
import struct
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("PERFWRAP_BUILD", ROOT / "build"))
PERFWRAP = BUILD / "bin/perfwrap"
PROGRAMS = BUILD / "tests/programs"
EXAMPLES = ROOT / "examples"
SOURCES = ROOT / "tests/programs"
FIXTURES = ROOT / "tests/fixtures"
RECORDINGS = FIXTURES / "recordings"
TESTBEDS = ROOT / "tests/testbeds"
PYTHON = "/usr/bin/python3"
CPUS = sorted(os.sched_getaffinity(0))
TIME_LIMIT_S = 120

# MPI stays in shared memory, and its launcher on loopback.
LOCAL_MPI = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "^tcp,ofi,openib,uct",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "UCX_TLS": "self,sm",
    "FI_PROVIDER": "sockets",
    "FI_SOCKETS_IFACE": "lo",
    "HYDRA_IFACE": "lo",
}
ENVIRONMENT = {
    **{name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR") if name in os.environ},
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    **LOCAL_MPI,
}
# Inside the testbed MPI may use its network, which reaches nothing else.
TESTBED_MPI = dict.fromkeys(LOCAL_MPI) | {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader,tcp"}
# sbatch --wait would look again only after 10 s.
UNTIL_IDLE = "while [[ $(squeue --noheader) ]]; do sleep 0.2; done"
NAMES_ALONE = """
PRAGMA application_id = 0x50575250; PRAGMA user_version = 2; PRAGMA synchronous = OFF;
CREATE TABLE run (source); INSERT INTO run VALUES ('');
CREATE TABLE spool_files (name, bytes, sound_bytes); INSERT INTO spool_files VALUES ('', 0, 0);
CREATE TABLE known_names (is_call_site, module_modified_s,
  module, module_bytes, module_offset, function, file, line, follows_pause,
  is_parallel_region INTEGER, inline_depth INTEGER);
"""


def need(condition, reason):
    if not condition:
        pytest.skip(reason)


def need_two_cpus():
    need(len(CPUS) >= 2, "needs two CPUs")


def built_with(library):
    return f"\n{library}_FOUND:INTERNAL=1" in (BUILD / "CMakeCache.txt").read_text()


def need_perf(event="clock"):
    """Asks the kernel itself whether this process may count that event."""
    kind, number = {"clock": (1, 1), "cycles": (0, 0)}[event]
    only_user_code = 1 << 5 | 1 << 6
    attributes = struct.pack("=IIQ24xQ16x", kind, 64, number, only_user_code)
    perf_event_open = {"x86_64": 298, "aarch64": 241}[os.uname().machine]
    descriptor = ctypes.CDLL(None).syscall(perf_event_open, attributes, 0, -1, -1, 0)
    need(descriptor >= 0, f"perf_event_open cannot count the {event} here")
    os.close(descriptor)


def program(name):
    need((PROGRAMS / name).exists(), f"{name} was not built: its compiler is missing")
    return PROGRAMS / name


def tool(name):
    need(shutil.which(name), f"{name} is not installed")
    return name


def mpirun(library, ranks):
    if library == "mpich":
        return [tool("mpiexec.mpich"), "-n", ranks]
    return [tool("mpirun.openmpi"), "--oversubscribe", "-np", ranks]


@contextmanager
def started(command, env=None, **options):
    """A process in a group of its own, which is gone afterwards."""
    merged = {k: str(v) for k, v in {**ENVIRONMENT, **(env or {})}.items() if v is not None}
    options.setdefault("stdin", subprocess.DEVNULL)
    with subprocess.Popen(
        [str(word) for word in command],
        env=merged,
        start_new_session=True,
        text=True,
        errors="backslashreplace",
        **options,
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                # A launcher needs SIGTERM to take its ranks along.
                for ending in (signal.SIGTERM, signal.SIGKILL):
                    with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                        os.killpg(process.pid, ending)
                        process.wait(5)


def run(*command, env=None, text_in="", limit_s=TIME_LIMIT_S, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with started(command, env, **pipes, **options) as process:
        out, err = process.communicate(text_in, timeout=limit_s)
    return subprocess.CompletedProcess(command, process.returncode, out, err)


def succeed(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def wait_until(condition):
    deadline = time.monotonic() + TIME_LIMIT_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value


@contextmanager
def cgroup_with(controller, file_in_version_1, file_in_version_2, value):
    """Yields a command prefix that enters a new cgroup with this limit, and the limit's file."""
    version_1 = Path(f"/sys/fs/cgroup/{controller}/{file_in_version_1}").exists()
    root = f"/sys/fs/cgroup/{controller}" if version_1 else "/sys/fs/cgroup"
    need(os.access(root, os.W_OK), "needs root and writable cgroups")
    outer = Path(tempfile.mkdtemp(prefix="perfwrap-test.", dir=root))
    inner = outer / "job"  # an ancestor holds the limit
    inner.mkdir()
    try:
        limit = outer / (file_in_version_1 if version_1 else file_in_version_2)
        need(limit.exists(), f"the {controller} controller is not enabled")
        limit.write_text(str(value))
        yield ["sh", "-c", f'echo $$ > {inner}/cgroup.procs && exec "$@"', "sh"], limit
    finally:
        inner.rmdir()
        outer.rmdir()


def quota_of(cpus):
    return cgroup_with("cpu", "cpu.cfs_quota_us", "cpu.max", int(cpus * 100_000))


@cache
def strict_validator(name):
    """The published schemas allow for keys of later releases. Today's output may have none."""

    def close(part):
        is_record = part.keys() >= {"properties", "required"}
        return {"additionalProperties": False, **part} if is_record else part

    schema = json.loads((ROOT / f"schemas/json/{name}.schema.json").read_text(), object_hook=close)
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def parsed(name, text):
    """JSON that holds to the schema of that name."""
    value = json.loads(text)
    strict_validator(name).validate(value)
    return value


def answer(verb, *arguments, env=None):
    is_sweep = verb == "report" and Path(arguments[0], "sweep.json").exists()
    output = succeed(PERFWRAP, verb, *arguments, "--format", "json", env=env).stdout
    return parsed("sweep" if is_sweep else {"attach": "report"}.get(verb, verb), output)


def compared(*arguments):
    result = answer("compare", *arguments)
    result["by_cause"] = {cause["cause"]: cause["seconds"] for cause in result["causes"]}
    explained_s = sum(result["by_cause"].values())
    assert explained_s + result["unexplained_s"] == pytest.approx(result["difference_s"])
    return result


def fitting(text):
    """Text that is plain ASCII, in 80 columns."""
    assert [line for line in text.splitlines() if len(line) > 80 or not line.isascii()] == []
    return text


def refused(*arguments, status=125):
    """Returns the one line that says why. Nothing may be left behind."""
    before = sorted(Path().rglob("*"))
    result = run(PERFWRAP, *arguments)
    assert (result.returncode, result.stdout) == (status, "")
    assert len(result.stderr.splitlines()) == 1
    assert sorted(Path().rglob("*")) == before
    return result.stderr


def share_with(seconds_by_stack, *functions):
    """Of the stacks that have these functions in this order, with or without others between."""

    def has_all(stack):
        rest = iter(stack)
        return all(function in rest for function in functions)

    found_s = sum(seconds for stack, seconds in seconds_by_stack.items() if has_all(stack))
    return found_s / sum(seconds_by_stack.values())


def said(finding):
    return " ".join([finding["summary"], *finding["evidence"]])


class Run:
    """A RUN folder."""

    def __init__(self, path, result=None):
        self.path = Path(path)
        self.result = result
        self.report = answer("report", path)
        self.workers = self.report["workers"]
        self.rules = [finding["rule"] for finding in self.report["findings"]]
        self.noted = [note["rule"] for note in self.report["notes"]]
        self.gaps = {gap["what"]: gap["reason"] for gap in self.report["not_measured"]}

    def first(self, rule):
        """The first finding, which must be of this rule."""
        assert self.rules[:1] == [rule], self.text()
        finding = self.report["findings"][0]
        speedup = finding["speedup"]
        assert 1 <= speedup["low"] <= speedup["expected"] <= speedup["high"]
        assert 0 < finding["lost_s"] < self.report["run"]["wall_s"]
        assert finding["evidence"]
        return finding

    def about(self, rule):
        """Its finding or, failing that, its note."""
        said_by_rule = [
            each for each in self.report["findings"] + self.report["notes"] if each["rule"] == rule
        ]
        assert said_by_rule, self.text()
        return said_by_rule[0]

    def text(self):
        return fitting(succeed(PERFWRAP, "report", self.path).stdout)

    def sql(self, query, *values):
        """With stock SQLite."""
        with closing(sqlite3.connect(self.path / "report.db")) as database, database:
            return database.execute(query, values).fetchall()

    def query(self, query):
        """With perfwrap query."""
        return [tuple(row.values()) for row in answer("query", self.path, query)]

    def stacks(self, column="cpu_s"):
        """Seconds by whole stack, which is a tuple of function names from the outermost in."""
        names = {None: ()}
        for path, caller, function in self.sql("SELECT id, caller, function FROM call_paths"):
            names[path] = (*names[caller], function)
        seconds = Counter()
        for path, time_s in self.sql(f"SELECT path, {column} FROM path_times WHERE {column} > 0"):
            seconds[names[path]] += time_s
        return seconds

    def profile(self):
        rows = self.sql("SELECT rank, function, calls, bytes FROM mpi_profile")
        return {(rank, function): (calls, size) for rank, function, calls, size in rows}

    def fixed(self, env=None):
        """Records the job again with its first finding's fix."""
        fix = self.report["findings"][0]["fix"]
        assert fix["command"] or fix["env"], fix
        command = fix["command"] or self.report["run"]["command"]
        return record(*command, env={**(env or {}), **fix["env"]})


def kept(name):
    """A copy of a recording in RECORDINGS. Its symbols come from names.tsv, by way of an earlier
    report that holds nothing else."""
    source, folder = RECORDINGS / name, Path(name.replace("/", "-"))
    shutil.copytree(source, folder)
    if (source / "names.tsv").exists():
        with closing(sqlite3.connect(folder / "report.db")) as database, database:
            database.executescript(NAMES_ALONE)
            for line in (source / "names.tsv").read_text().splitlines():
                kind, *cells = line.split("\t")
                row = [kind == "call", 0, *cells]
                row += [0] * (11 - len(row))
                database.execute(f"INSERT INTO known_names VALUES ({','.join('?' * 11)})", row)
    return Run(folder)


def new_run_name():
    return f"run{len(list(Path().glob('run*')))}"


def record(*command, env=None, options=(), before=()):
    name = new_run_name()
    return Run(name, succeed(*before, PERFWRAP, "-o", name, *options, *command, env=env))


def record_failure(*command, env=None, before=()):
    name = new_run_name()
    result = run(*before, PERFWRAP, "-o", name, *command, env=env)
    assert result.returncode not in {0, 125}, result.stderr
    return Run(name, result)


def sandbox(*options):
    """A command prefix for a container with this machine's files."""
    prefix = [tool("bwrap"), "--dev-bind", "/", "/", "--die-with-parent", *options]
    need(run(*prefix, "true").returncode == 0, "bubblewrap cannot make namespaces here")
    return prefix


def need_cluster():
    tool("slurmctld")
    need_two_cpus()
    can_unshare = os.geteuid() == 0 and run("unshare", "--net", "--time", "true").returncode == 0
    need(can_unshare, "the cluster testbed needs root and namespaces")


def on_cluster(script, nodes=1, env=None):
    command = ["bash", "-c", f"set -e; PATH={PERFWRAP.parent}:$PATH; {script}"]
    return succeed(TESTBEDS / "cluster", "--nodes", nodes, *command, env=TESTBED_MPI | (env or {}))


def batch(options, line, nodes=1, env=None):
    Path("job.sh").write_text(f"#!/bin/bash\n#SBATCH {options}\n{line}\n")
    outcome = "scontrol show job | grep -q ExitCode=0:0 || { cat job.out; false; }"
    on_cluster(f"sbatch -o job.out job.sh; {UNTIL_IDLE}; {outcome}", nodes, env)


def conda_prefix(name, *packages):
    """A folder of the build with these packages from conda-forge."""
    prefix = BUILD / name
    if not prefix.exists():
        create = [tool("micromamba"), "create", "-qy", "--prefix", prefix, "-c", "conda-forge"]
        subprocess.run([*create, *packages], check=True, capture_output=True)
    return prefix


def expected_profile():
    """What a test program wrote with tally.h."""
    rows = [line.split() for f in Path().glob("expected.*") for line in f.read_text().splitlines()]
    assert rows
    return {(int(rank), function): (int(calls), int(size)) for rank, function, calls, size in rows}


def children_of(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def agents_of(run_folder):
    pids = [int(f.name.split(".")[-2]) for f in Path(run_folder).glob("spool/*.*.*.spool")]
    return [pid for pid in pids if Path(f"/proc/{pid}/exe").exists()]


def own_tmpfs_files(job_output):
    return list(Path("/dev/shm").glob(f"perfwrap.{job_output.split()[0]}.*"))
