"""verify shows what it will run, asks, and measures the gain."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from harness import (
    CPUS,
    PERFWRAP,
    Run,
    answer,
    fitting,
    kept,
    need_two_cpus,
    parsed,
    program,
    record,
    run,
    started,
    succeed,
    wait_until,
)

NASTY = "a b'; touch hacked; $(touch hacked) \x1b[2J\n"


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    need_two_cpus()
    folder = tmp_path_factory.mktemp("job")
    job = ["taskset", "-c", CPUS[0], program("pool"), "fork", 2, 1]
    succeed(PERFWRAP, "-o", "slow", *job, cwd=folder, env={"MKL_NUM_THREADS": 5})
    return folder / "slow"


@pytest.fixture
def slow(crowded):
    return Run(shutil.copytree(crowded, "slow"))


def with_fix(recorded, command, env=None):
    """As if someone else had sent this report."""
    recorded.sql(
        "UPDATE findings SET fix_command = ?, fix_env = ?",
        json.dumps(command),
        json.dumps(env or {}),
    )
    return recorded.path / "report.db"


def test_it_runs_the_fix_and_prints_both_gains(slow):
    result = succeed(PERFWRAP, "verify", slow.path, "-o", "fixed", text_in="y\n")
    assert "Run it?" in result.stderr
    assert all(word in result.stdout for word in ("predicted", "measured", "no binding finding"))
    fixed = Run("fixed")
    assert fixed.report["run"]["command"] == slow.first("binding")["fix"]["command"]
    again = answer("verify", slow.path, "--against", "fixed")
    assert again["predicted"] == slow.first("binding")["speedup"]
    gain = slow.report["run"]["wall_s"] / fixed.report["run"]["wall_s"]
    assert again["measured"]["speedup"] == pytest.approx(gain)
    assert (again["ran"], again["measured"]["still_found"]) == (False, False)


@pytest.mark.parametrize("reply", ["", "\n", "n\n", "yes, but not now\n"])
def test_without_a_yes_it_runs_nothing(slow, reply):
    ran = Path("ran").resolve()
    result = run(PERFWRAP, "verify", with_fix(slow, ["touch", str(ran)]), text_in=reply)
    assert (result.returncode, result.stdout) == (125, "")
    assert f"touch {ran}" in " ".join(result.stderr.replace("\\\n", "").split())
    assert os.listdir() == ["slow"]


def test_an_argument_that_was_not_utf8_is_not_run_as_its_escape(slow):
    result = run(PERFWRAP, "verify", with_fix(slow, ["touch", "caf\\xe9"]), "--yes")
    assert result.returncode == 125
    assert "may not have been UTF-8" in result.stderr


def test_the_line_shown_does_what_verify_does(slow, crowded):
    show = 'printf "%s|" "$1" "$FIX" "$MKL_NUM_THREADS" "${OMP_PLACES-unset}" "$PWD"; cat'
    report = with_fix(slow, ["sh", "-c", show, "sh", NASTY], {"FIX": NASTY})
    options = {"env": {"OMP_PLACES": "cores"}}
    result = succeed(PERFWRAP, "verify", report, "--format", "json", text_in="y\nrest", **options)
    expected = f"{NASTY}|{NASTY}|5|unset|{crowded.parent}|rest"
    assert expected in result.stderr
    line = parsed("verify", result.stdout)["command_line"]
    assert line.isprintable()
    shown = fitting(re.search(r"^.*\\\n(.*\\\n)*.*", result.stderr, re.MULTILINE)[0])
    for form in (line, shown):
        assert succeed("bash", "-c", form, text_in="rest", **options).stdout == expected
    assert not list(crowded.parent.rglob("hacked")) + list(Path().rglob("hacked"))


@pytest.mark.parametrize(
    ("command", "env"), [([], {}), (["true"], {"A=1; B": "2"}), (["touch\0 harmless"], {})]
)
def test_a_fix_that_cannot_be_shown_truly_is_refused(slow, command, env):
    result = run(PERFWRAP, "verify", with_fix(slow, command, env), "--yes")
    assert (result.returncode, len(result.stderr.splitlines())) == (125, 1)
    assert os.listdir() == ["slow"]


def test_a_second_run_that_fails_is_no_gain(slow):
    report = with_fix(slow, ["sh", "-c", "exit 3"])
    result = run(PERFWRAP, "verify", report, "--yes", "--format", "json")
    assert (result.returncode, parsed("verify", result.stdout)["measured"]) == (3, None)
    assert run(PERFWRAP, "verify", with_fix(slow, ["no-such-program"]), "--yes").returncode == 127


def test_nor_is_one_that_was_interrupted(slow):
    ready = Path("ready").resolve()
    report = with_fix(slow, ["sh", "-c", f"trap 'exit 0' INT; touch {ready}; sleep 60"])
    with (
        open("out", "w") as out,
        started([PERFWRAP, "verify", report, "-y"], stdout=out) as process,
    ):
        wait_until(ready.exists)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(30) == -signal.SIGINT
    assert Path("out").read_text() == ""


def test_a_fix_in_the_code_is_said_to_need_one():
    recorded = kept("examples/python_threads")
    recorded.first("gil")
    text = succeed(PERFWRAP, "verify", recorded.path, "--yes").stdout
    assert "needs a change of code" in " ".join(text.split())
    result = answer("verify", recorded.path)
    assert (result["ran"], result["fix"]["needs"]) == (False, "code")
    assert os.listdir() == [recorded.path.name]


def test_a_run_without_findings():
    assert "no finding" in succeed(PERFWRAP, "verify", record("true").path).stdout
