"""Steps, phases and work, marked from C, C++, Python, Octave and the shell."""

from pathlib import Path

import pytest
from harness import PYTHON, ROOT, program, record, succeed, tool

MODULE = {"PYTHONPATH": ROOT / "marks", "PYTHONDONTWRITEBYTECODE": 1}
LEARNER = """
import multiprocessing, time, perfwrap
def rollout(_):
    end = time.process_time() + 0.047
    while time.process_time() < end: pass
@perfwrap.phase("learn")
def learn(): time.sleep(0.047)
with multiprocessing.Pool(2) as pool:
    for _ in range(50):
        with perfwrap.phase("rollout"): pool.map(rollout, range(2), 1)
        learn()
        perfwrap.step(work=2.5)
perfwrap.work("many")
perfwrap.begin("\\x1b[31m'; --")
print("done")
"""


def phases(recorded):
    return {phase["name"]: phase for phase in recorded.report["phases"]}


def share(phase, *states):
    return sum(phase["ledger"][state] for state in states) / sum(phase["ledger"].values())


def test_marks_do_nothing_without_perfwrap():
    assert succeed(program("marked")).stdout == "done\n"
    assert succeed(PYTHON, "-c", LEARNER, env=MODULE).stdout == "done\n"


def test_steps_work_and_the_ledger_of_phases_shorter_than_a_sample():
    recorded = record(program("marked"))
    progress = recorded.report["progress"]
    assert (progress["steps"], progress["work"]) == (100, 3200)
    assert progress["work_per_s"] == pytest.approx(3200 / recorded.report["run"]["wall_s"])
    durations = sorted(s for (s,) in recorded.sql("SELECT duration_s FROM steps WHERE duration_s"))
    assert len(durations) == 99
    assert [progress[f"step_{key}_s"] for key in ("median", "p90", "p99", "max")] == [
        durations[49],
        durations[89],
        durations[98],
        durations[98],
    ]
    assert durations[0] > 0.012
    found = phases(recorded)
    assert (found["compute"]["count"], found["rest"]["count"]) == (100, 100)
    assert share(found["compute"], "asleep_s") < 0.2
    assert share(found["rest"], "asleep_s", "blocked_unknown_s") > 0.7
    assert "3200 of work" in recorded.result.stderr


def test_marks_that_make_no_sense_are_counted():
    recorded = record(program("marked"), "left open")
    assert recorded.gaps["marks that make no sense"].startswith("3 of them")
    assert recorded.gaps["phases without a begin or an end"].startswith("2 of them")
    assert recorded.report["progress"]["work"] == 3200
    assert phases(recorded)["left open"]["ledger"] is None


def test_the_header_is_strict_c_and_cpp():
    Path("a.c").write_text(
        '#include "perfwrap.h"\nint main(void) { perfwrap_step(1); return 0; }\n'
    )
    Path("a.cpp").write_text('#include "perfwrap.h"\nint main() { PerfwrapPhase phase("all"); }\n')
    strict = ["-I", ROOT / "marks", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    succeed(tool("cc"), *strict, "-std=c89", "a.c", "-ldl", "-o", "c")
    succeed(tool("cc"), *strict, "-DPERFWRAP_DISABLE", "-static", "a.c", "-o", "off")
    succeed(tool("c++"), *strict, "-std=c++11", "a.cpp", "-ldl", "-o", "cpp")
    recorded = record("sh", "-c", "./c; ./off; ./cpp")
    assert (recorded.report["progress"]["work"], list(phases(recorded))) == (1, ["all"])


def test_workers_follow_their_parents_phases():
    recorded = record(PYTHON, "-c", LEARNER, env=MODULE)
    assert (recorded.report["progress"]["steps"], recorded.report["progress"]["work"]) == (50, 125)
    found = phases(recorded)
    blocked = ("on_worker_s", "on_lock_s", "blocked_unknown_s")
    assert share(found["rollout"], *blocked) < 0.4
    assert share(found["learn"], *blocked) > 0.8
    assert "\x1b[31m'; --" in found
    assert "\x1b" not in recorded.text()
    assert recorded.gaps["marks that make no sense"].startswith("1 of them")


def test_a_flood_of_marks_is_counted_and_displaces_nothing():
    code = "import perfwrap\nfor _ in range(200_000): perfwrap.step(1)"
    recorded = record(PYTHON, "-c", code, env=MODULE)
    lost = recorded.gaps.get("marks that came too fast, or past --max-size", "0 of them")
    assert recorded.report["progress"]["steps"] + int(lost.split()[0]) == 200_000
    assert recorded.sql("SELECT min(end_seen) FROM threads") == [(1,)]


def test_lines_from_a_shell():
    recorded = record(
        "bash",
        "-c",
        'mark() { echo "$*" >>"${PERFWRAP_MARKS:-/dev/null}"; }; echo "$PERFWRAP_MARKS"\n'
        "job() { for i in 1 2 3; do mark @$BASHPID begin $1; sleep 0.1; "
        "mark @$BASHPID end $1; mark @$BASHPID step 2; done; }\n"
        "job a & job b; wait; mark work 0.5",
    )
    assert (recorded.report["progress"]["steps"], recorded.report["progress"]["work"]) == (3, 12.5)
    assert sorted(
        recorded.sql(
            "SELECT phase, count(*), count(DISTINCT process), min(end_s - start_s) > 0.05 "
            "FROM phase_spans GROUP BY 1"
        )
    ) == [
        ("a", 3, 1, 1),
        ("b", 3, 1, 1),
    ]
    assert not any("marks" in what or "phases" in what for what in recorded.gaps)
    assert not Path(recorded.result.stdout.strip()).exists()


def test_lines_as_people_write_them():
    Path("lines").write_bytes(
        b"\xef\xbb\xbfBEGIN  warm up\r\n\r\n# comment\r\nstep\t1e3 # why\r\n"
        b"work 1,5\r\nstepp\r\n@1 step\r\nend warm up\r\nwork 7"
    )
    recorded = record("sh", "-c", 'cat lines >>"$PERFWRAP_MARKS"')
    assert (recorded.report["progress"]["work"], list(phases(recorded))) == (1007, ["warm up"])
    assert recorded.gaps["lines of marks that make no sense"].startswith(
        "3 of them, first 'work 1,5'"
    )


def test_the_function_for_matlab_works_in_octave():
    Path("perfwrap_mark.m").symlink_to(ROOT / "marks/perfwrap_mark.m")
    code = (
        "for i = 1:4, perfwrap_mark('begin sim'); perfwrap_mark('end sim'); "
        "perfwrap_mark('step %d', i); end"
    )
    succeed(tool("octave-cli"), "--eval", code)
    recorded = record("octave-cli", "--eval", code)
    assert (recorded.report["progress"]["work"], phases(recorded)["sim"]["count"]) == (10, 4)
