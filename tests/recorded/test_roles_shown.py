"""How roles, their waits and the replay are shown, in every format of a report."""

import gzip
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from harness import FIXTURES, PERFWRAP, Run, answer, kept, succeed

FORMATS = ("text", "json", "markdown", "html")
# Round figures in the place of the analyzer's.
PIPELINE = """
DELETE FROM roles; DELETE FROM role_threads; DELETE FROM wait_edges; DELETE FROM replay;
DELETE FROM scaling; DELETE FROM findings; DELETE FROM notes; DELETE FROM not_judged;
UPDATE run SET wall_s = 10;
INSERT INTO roles (id, name, members, alive_s, busy_s, cpu_s, is_background) VALUES
  (0, 'act', 4, 40, 8, 8, 0), (1, 'batch', 1, 10, 9.9, 9.9, 0), (2, 'learn', 1, 10, 2, 2, 0),
  (3, 'log', 1, 10, 10, 1, 1);
INSERT INTO wait_edges
  (role, waits_for, through, for_room, inferred, waited_s, function, file, line)
  VALUES (0, 1, 'semaphore', 1, 0, 32, 'send', '/home/ann/train.py', 20),
         (2, NULL, 'unknown', 0, 0, 1, NULL, NULL, NULL),
         (2, 1, 'pipe', 0, 1, 7, NULL, NULL, NULL);
INSERT INTO replay (replayed_s, timed_share, role, function, file, line, summary)
  VALUES (9.8, 1, 1, 'stack_frames', '/home/ann/train.py', 41, 'stack_frames sets the pace.');
INSERT INTO scaling (role, count, speedup) VALUES
  (NULL, 1, 0.6), (NULL, 2, 1), (NULL, 4, 1.01), (1, 1, 1), (1, 2, 1.9), (1, 4, 3.5);
"""
ROLES_TEXT = """
Roles, in the order that work flows through them:
  4 x act  Busy 20%. Is ahead: waits 80% of its time for batch to make room, at
           a semaphore in send (train.py:20).
  batch    Busy 99%. Sets the pace, in stack_frames (train.py:41).
  learn    Busy 20%. Waits 70% of its time for batch (inferred), through a pipe.
  log      Busy 100%. Runs in the background.

Predicted speed with free use of the CPUs, where this run's is 1x:
  - CPUs on each node: 0.60x with 1, 1.00x with 2. It levels off at 2.
  - Members of batch: 1.00x with 1, 1.9x with 2, 3.5x with 4. It is still
    rising.

Predictions come from a replay of the run. With nothing changed it takes 9.8 s,
2% less than measured.
"""


def with_round_figures(more=""):
    path = kept("waits/actor_pipeline").path
    with closing(sqlite3.connect(path / "report.db")) as database:
        database.executescript(PIPELINE + more)
    return Run(path)


def printed(path, form, *options):
    return succeed(PERFWRAP, "report", path, "--format", form, *options).stdout


def test_the_json_has_roles_the_pace_the_replay_and_the_curves():
    report = with_round_figures().report
    roles = report["roles"]
    assert [(each["name"], each["members"]) for each in roles] == [
        ("act", 4),
        ("batch", 1),
        ("learn", 1),
        ("log", 1),
    ]
    assert [each["name"] for each in roles if each["sets_pace"]] == ["batch"]
    assert [each["name"] for each in roles if each["is_background"]] == ["log"]
    assert roles[0]["waits_for"] == [
        {"role": "batch", "seconds": 32, "through": "semaphore", "for_room": True}
        | {"inferred": False, "function": "send", "file": "train.py", "line": 20}
    ]
    assert [(each["role"], each["seconds"]) for each in roles[2]["waits_for"]] == [
        ("batch", 7),
        (None, 1),
    ]
    assert report["sets_pace"] == {
        "role": "batch",
        "function": "stack_frames",
        "file": "train.py",
        "line": 41,
        "summary": "stack_frames sets the pace.",
        "comes_first": False,
    }
    assert report["replay"] == pytest.approx({"replayed_s": 9.8, "miss": -0.02, "timed_share": 1})
    curves = [(each["role"], len(each["points"]), each["ends_at"]) for each in report["scaling"]]
    assert curves == [(None, 3, 2), ("batch", 3, None)]


def test_the_text_says_the_same_in_a_few_lines():
    text = with_round_figures().text()
    assert "Found nothing worth fixing. stack_frames sets the pace.\n" in text
    assert ROLES_TEXT in text


def test_a_pipeline_is_shown_in_the_order_of_its_flow():
    recorded = kept("waits/actor_pipeline")
    stages = ["act", "stack_frames", "learn"]
    assert [each["name"] for each in recorded.report["roles"] if each["name"] in stages] == stages
    where = recorded.report["findings"][0]["where"]
    assert (where["role"], where["function"], where["file"]) == (
        "stack_frames",
        "stack_frames",
        "actor_pipeline.py",
    )
    assert recorded.report["sets_pace"].items() >= where.items()
    labels = re.findall(r"^  (\S.*?) +Busy ", recorded.text(), re.MULTILINE)
    assert [each for each in labels if each.split()[-1] in stages] == ["4 x act", *stages[1:]]


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_a_healthy_job_is_told_what_sets_its_pace(form):
    recorded = kept("waits/prefetch_healthy")
    assert recorded.rules == []
    words = re.findall(r"\w+", recorded.report["sets_pace"]["summary"])
    assert " ".join(words) in " ".join(re.findall(r"\w+", printed(recorded.path, form)))


@pytest.mark.parametrize("form", FORMATS)
def test_redaction_keeps_roles_and_functions_but_no_file(form):
    path = kept("waits/actor_pipeline").path
    assert "actor_pipeline.py" in printed(path, form)
    text = printed(path, form, "--redact")
    assert "actor_pipeline" not in text
    assert "stack_frames" in text


@pytest.mark.parametrize("form", FORMATS)
def test_redaction_finds_a_user_in_the_name_of_a_role_or_function(form):
    path = with_round_figures(
        "UPDATE run SET user = 'annika'; UPDATE roles SET name = 'annika-' || name;"
        "UPDATE wait_edges SET function = 'annika::send';"
        "UPDATE replay SET function = 'annika::stack', summary = 'annika-batch sets the pace.';"
    ).path
    assert printed(path, form).count("annika") >= 8
    assert not re.search("annika|train", printed(path, form, "--redact"))


def test_a_roles_name_stays_text():
    name = "<b>*x*|\x1b[2J"
    path = with_round_figures(f"UPDATE roles SET name = '{name}' WHERE id = 1").path
    assert Run(path).report["roles"][1]["name"] == name
    for form in ("text", "markdown", "html"):
        assert "\x1b" not in printed(path, form)
    assert "<b>*" not in printed(path, "html")


def test_a_report_of_release_1_opens_with_no_roles():
    Path("old.db").write_bytes(gzip.decompress((FIXTURES / "formats/1/report.db.gz").read_bytes()))
    report = answer("report", "old.db")
    assert [report[key] for key in ("roles", "sets_pace", "replay", "scaling")] == [
        [],
        None,
        None,
        [],
    ]
    assert {each["where"] for each in report["findings"]} == {None}
    assert not re.search("Roles|Predict", printed("old.db", "text"))
    tables = "focus_places roles role_threads wait_edges waits critical_path replay scaling"
    for table in tables.split():
        assert answer("query", "old.db", f"SELECT count(*) AS n FROM {table}") == [{"n": 0}]
