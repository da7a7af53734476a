"""aarch64: a recording kept from there and, under --full, a cross-build on an emulated machine."""

import json
import shutil
from pathlib import Path

import pytest
from harness import BUILD, FIXTURES, PYTHON, ROOT, SOURCES, TESTBEDS, Run, share_with, succeed, tool
from test_formats import assert_holds

LIMIT_S = 3600
# Those for which the guest has the programs, and which do not depend on its speed.
SUITES = {
    "waits": "end_to_end/test_waits_do_no_harm.py",
    "MPI": "end_to_end/test_mpi.py end_to_end/test_polls.py -k 'not (mpich or work_between)'",
    "no harm": "end_to_end/test_same_as_bare.py -k 'tls or signal_stack or seccomp or mlockall'",
    "from x86-64": "recorded/test_formats.py recorded/test_pinned.py -k 'formats or cartpole'",
}


@pytest.fixture(scope="module")
def arm():
    tool("dpkg-query")
    succeed(TESTBEDS / "build-for-arm", BUILD / "arm", limit_s=LIMIT_S)
    return BUILD / "arm"


def on_arm(arm, *command):
    guest = [TESTBEDS / "guest", "--arm", arm, "--shape", "1x2x1", "--timeout", LIMIT_S]
    return succeed(*guest, "env", f"PERFWRAP_BUILD={arm}/build", *command, limit_s=LIMIT_S).stdout


@pytest.mark.parametrize("age", ["kept", pytest.param("new", marks=pytest.mark.full)])
def test_a_recording_from_arm_reads_here_as_it_did_there(age, request):
    if age == "kept":
        shutil.copytree(FIXTURES / "arm", "run")
    else:
        succeed(FIXTURES / "record-arm", request.getfixturevalue("arm"), "run", limit_s=LIMIT_S)
    here, there = Run("run"), json.loads(Path("run/report.json").read_text())
    assert here.report["run"]["complete"]
    assert "All 4 workers share CPU 0" in here.first("binding")["summary"]
    assert there["findings"][0]["rule"] == "binding"
    assert_holds(here.report["run"], there["run"])
    for key in ("name", "cpus", "cpu_s", "queue_s", "mpi_s"):
        assert_holds([each[key] for each in here.workers], [each[key] for each in there["workers"]])


@pytest.mark.full
def test_the_unit_tests_pass_on_arm(arm):
    assert "[  PASSED  ]" in on_arm(arm, arm / "build/tests/unit/unit_tests", "--gtest_brief=1")


@pytest.mark.full
@pytest.mark.parametrize("suite", SUITES)
def test_a_suite_passes_on_arm(arm, suite):
    script = f'cd "$0" && {PYTHON} -B -m pytest --quiet {SUITES[suite]}'
    assert " passed" in on_arm(arm, "sh", "-c", script, ROOT / "tests")


@pytest.mark.full
def test_stacks_are_whole_on_arm(arm):
    """An emulated agent can afford few samples, so the jobs run for longer than elsewhere."""
    programs = arm / "build/tests/programs"
    jobs = {way: f"{programs}/layers {way} 10" for way in ("chain", "signal", "blocked")}
    jobs["spins"] = f"{programs}/waste/threads spins-for-planner"
    jobs["python"] = f"{PYTHON} sorts.py"
    Path("sorts.py").write_text((SOURCES / "calls_back.py").read_text().replace("< 0.8", "< 10"))
    lines = (f"{arm}/build/bin/perfwrap -o {name} {job}" for name, job in jobs.items())
    on_arm(arm, "sh", "-ec", "; ".join(lines))

    assert share_with(Run("chain").stacks(), "_start", "main", "simulate", "draw_path") > 0.5
    assert share_with(Run("signal").stacks(), "_start", "interrupted", "on_signal") > 0.5
    assert share_with(Run("python").stacks(), "sort", "compare", "deflate") > 0.5
    assert share_with(Run("spins").stacks(), "[spinning]") > 0.1
    blocked = Run("blocked").stacks("blocked_s")
    for wait in (("doze", "sleep"), ("fetch", "read"), ("take_turn",), ("idle", "pause_directly")):
        assert share_with(blocked, *wait) > 0.1
    assert share_with(blocked, "[cut]") == share_with(blocked, "litter") == 0
