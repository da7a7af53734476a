"""The wrappers of waits and wake-ups change nothing for the job, and record what is promised."""

import json
import signal
from pathlib import Path

import pytest
from harness import PERFWRAP, PYTHON, need, program, run, succeed

RECORDED = [PERFWRAP, "--quiet", "-o", "run"]
KINDS_OF_WAIT = 53
# More than all the bursts of a run within the tests' time limit can hold.
ROUNDS = 200_000
THROUGH_OWN_PIPE = f"""import os
source, sink = os.pipe()
for _ in range({ROUNDS}):
    os.write(sink, b"x")
    os.read(source, 1)
"""


def outcome_of(*command):
    result = run(*command)
    return result.returncode, result.stdout, result.stderr


def same_as_bare(*job, status=0):
    """Returns the job's output."""
    bare = outcome_of(*job)
    assert bare[0] == status, bare
    assert outcome_of(*RECORDED, *job) == bare
    return bare[1]


def recorded_waits():
    return json.loads(succeed(program("count_waits"), *Path("run/spool").glob("*.spool")).stdout)


@pytest.mark.parametrize(
    ("disturbance", "of_read"),
    [
        ("wake", "1, Numerical argument out of domain"),
        ("cancel", "cancelled"),
        ("handler", "-1, Interrupted system call"),
        ("longjmp", "jumped out"),
        ("fork", "1, Numerical argument out of domain"),
        ("fork_in_handler", "-1, Interrupted system call, in the copy"),
        ("vfork_in_handler", "-1, Interrupted system call"),
        ("clone_in_handler", "-1, Interrupted system call, in the copy"),
    ],
)
def test_each_kind_of_wait_ends_as_it_does_bare(disturbance, of_read):
    """The program sets errno to EDOM before a wait, and prints the result and errno after it."""
    lines = same_as_bare(program("interrupted"), disturbance).splitlines()
    assert lines[0] == f"read: {of_read}"
    assert len({line.split(":")[0] for line in lines}) == KINDS_OF_WAIT
    assert recorded_waits()["timed"] > KINDS_OF_WAIT


@pytest.mark.parametrize("call", ["read", "recv", "fread", "fgets"])
def test_a_fortified_call_still_catches_an_overflow(call):
    job = f"ulimit -c 0; {program('overflows')} {call} 4 && echo fits; exec $0 {call} 8"
    assert same_as_bare("sh", "-c", job, program("overflows"), status=-signal.SIGABRT) == "fits\n"


@pytest.mark.parametrize("way", ["linked", "dlopen", "ThreadSanitizer"])
def test_a_constructor_may_make_the_first_waits(way):
    job = {
        "linked": [program("links_waiting_plugin")],
        "dlopen": [
            PYTHON,
            "-c",
            f"import ctypes; ctypes.CDLL('{program('libwaiting_plugin.so')}')",
        ],
        # Its older versions cannot place their shadow memory among random addresses.
        "ThreadSanitizer": ["setarch", "-R", program("links_waiting_plugin_tsan")],
    }[way]
    need(job[0] != "setarch" or run("setarch", "-R", "true").returncode == 0, "needs setarch -R")
    error, started, *_ = same_as_bare(*job).splitlines()
    assert error.startswith("libabsent.so: ")
    assert started == "started"


@pytest.mark.parametrize("hash_table", ["gnu", "sysv"])
def test_a_library_may_have_its_own_functions_under_wrapped_names(hash_table):
    assert same_as_bare(program(f"uses_namesakes_{hash_table}")) == "2.5 x 2 16 3 5\n"


def test_calls_are_counted_outside_bursts_too():
    succeed(*RECORDED, PYTHON, "-c", THROUGH_OWN_PIPE)
    found = recorded_waits()
    assert (found["waits"], found["wakes"]) == (ROUNDS, ROUNDS)
    assert 0 < found["timed"] < 2 * ROUNDS


def test_waits_none_records_no_waits():
    succeed(*RECORDED, "--waits", "none", PYTHON, "-c", THROUGH_OWN_PIPE)
    assert recorded_waits() == {"waits": 0, "wakes": 0, "timed": 0, "bursts": 0}
