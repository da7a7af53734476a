"""What the recorder sees of running threads, in live jobs. tests/recorded judges the rules."""

import os
import re
from pathlib import Path

import pytest
from harness import (
    PYTHON,
    SOURCES,
    mpirun,
    need,
    need_perf,
    need_two_cpus,
    program,
    record,
    share_with,
    succeed,
    tool,
)

AS_ORDINARY_USER = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
WASTE_RULES = {"allocation", "shared-cache-line", "lock-contention", "text-output", "polling"}


@pytest.fixture(autouse=True)
def _samples_of_two_cpus():
    need(os.uname().machine in {"x86_64", "aarch64"}, "this processor's instructions are not read")
    need_two_cpus()
    need_perf()


def most_done(recorded):
    """Other than computing."""
    activities = recorded.report["activities"]
    return max(activities.keys() - {"computing_s"}, key=activities.get).removesuffix("_s")


def test_instructions_are_as_long_as_objdump_says():
    need(os.uname().machine == "x86_64", "only the instructions of x86-64 differ in length")
    libraries = re.findall(r"/\S+/lib[cm]\.so\S*", Path("/proc/self/maps").read_text())
    listing = succeed(tool("objdump"), "-d", "--insn-width=16", "-j", ".text", *set(libraries))
    rows = (line.split("\t") for line in listing.stdout.splitlines())
    codes = {row[1].strip() for row in rows if len(row) > 2 and "(bad)" not in row[2]}
    # objdump joins a wait for the x87 with what follows it.
    codes = sorted(code for code in codes if not code.startswith("9b"))
    assert len(codes) > 50_000
    lengths = succeed(program("decodes"), text_in="\n".join(codes)).stdout.split()
    pairs = zip(codes, lengths, strict=True)
    assert [code for code, length in pairs if int(length) != len(code.split())][:10] == []


@pytest.mark.parametrize(
    ("job", "activity"),
    [
        ("omp_atomic slow", "shared_cache_line"),
        ("rand_lock slow", "locking"),
        ("threads spins-for-planner", "spinning"),
        ("threads logs", "formatting_text"),
    ],
)
def test_an_ordinary_user_sees_what_native_code_does(job, activity):
    name, way = job.split()
    assert most_done(record(program(f"waste/{name}"), way, before=AS_ORDINARY_USER)) == activity


@pytest.mark.parametrize(
    ("way", "activity"), [("collects", "collecting_garbage"), ("spins", "spinning")]
)
def test_what_python_does_is_seen(way, activity):
    recorded = record(PYTHON, "-B", SOURCES / "waste/busy.py", way)
    activities = recorded.report["activities"]
    assert activities[f"{activity}_s"] > 0.15 * sum(activities.values())


@pytest.mark.parametrize(("way", "is_at_lock"), [("held", True), ("uneven", False)])
def test_sleep_at_a_nameless_lock_is_told_from_sleep_at_a_barrier(way, is_at_lock):
    """Each sleep lasts milliseconds. One of microseconds is over before its stack can be read."""
    recorded = record(program("waste/regions"), way, env={"OMP_WAIT_POLICY": "passive"})
    assert (share_with(recorded.stacks("blocked_s"), "[taking a lock]") > 0) == is_at_lock


def test_the_printed_setting_ends_the_page_faults():
    slow = record(PYTHON, "-B", SOURCES / "waste/busy.py", "faults", before=AS_ORDINARY_USER)
    slow.first("allocation")
    assert "allocation" not in slow.fixed().rules


@pytest.mark.parametrize("name", ["lammps", "numpy", "atomics"])
def test_honest_work_is_no_waste(name):
    melt = ["-log", "none", "-in", SOURCES / "waste/text_dump.lmp", "-var", "every", 500]
    products = (
        "import numpy as n; a = n.ones((700, 700)); b = a + 1\n"
        "for _ in range(100): n.tanh(n.matmul(a, a, out=b), out=b)"
    )
    command = {
        "lammps": lambda: [*mpirun("openmpi", 2), tool("lmp"), *melt],
        "numpy": lambda: [PYTHON, "-c", products],
        "atomics": lambda: [program("waste/threads"), "own-atomics"],
    }[name]()
    assert not WASTE_RULES & set(record(*command).rules)
