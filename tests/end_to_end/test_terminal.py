"""Help, colour, locales and widths, and the exit status for CI."""

import os
import pty
import re
import unicodedata
from contextlib import suppress
from pathlib import Path

import pytest
from harness import (
    CPUS,
    PERFWRAP,
    RECORDINGS,
    answer,
    fitting,
    need_two_cpus,
    program,
    record,
    run,
    started,
    succeed,
)

VERBS = "run report view compare verify sweep check attach query export explain".split()
UTF8 = {"LANG": "C.UTF-8"}


def crowded(*words):
    need_two_cpus()
    job = [
        "sh",
        "-c",
        f'printf "%s\\n" "$@" > got; exec {program("pool")} fork 2 0.5',
        "sh",
        *words,
    ]
    return record("taskset", "-c", CPUS[0], *job)


def on_terminal(*arguments, env):
    ours, theirs = pty.openpty()
    shown = b""
    with started([PERFWRAP, *arguments], env, stdout=theirs, stderr=theirs):
        os.close(theirs)
        with suppress(OSError):
            while piece := os.read(ours, 4096):
                shown += piece
    os.close(ours)
    return shown.decode().replace("\r\n", "\n")


@pytest.mark.parametrize("verb", VERBS)
def test_each_verb_has_help_with_examples(verb):
    text = fitting(succeed(PERFWRAP, verb, "--help").stdout)
    assert text == succeed(PERFWRAP, "help", verb).stdout
    examples = text.split("Examples:\n")[1].split("\n\n")[0]
    assert verb == "run" or f"perfwrap {verb}" in examples
    for options in re.findall(rf"perfwrap {verb} (.*?)(?: -- |python|$)", examples, re.MULTILINE):
        for option in re.findall(r"--[a-z-]+", options):
            assert option in text.split("Examples:")[0]


def test_the_version():
    assert re.fullmatch(r"perfwrap \d+\.\d+\.\d+\n", succeed(PERFWRAP, "--version").stdout)


def test_colour_is_only_for_a_terminal_that_wants_it():
    recorded = crowded()
    plain = recorded.text()
    coloured = on_terminal("report", recorded.path, env={"TERM": "xterm"})
    assert coloured != plain
    assert re.sub(r"\x1b\[\d+m", "", coloured) == plain
    for env in ({"TERM": "xterm", "NO_COLOR": "1"}, {"TERM": "dumb"}):
        assert on_terminal("report", recorded.path, env=env) == plain
    assert succeed(PERFWRAP, "report", recorded.path, env={"TERM": "xterm"}).stdout == plain
    assert "\x1b" not in on_terminal(
        "report", recorded.path, "--format=json", env={"TERM": "xterm"}
    )


@pytest.mark.parametrize("locale", [{}, UTF8, {**UTF8, "LC_ALL": "POSIX"}], ids=str)
def test_a_long_fix_fits_and_runs_as_it_is_shown(locale):
    words = ["café " * 30, "--name", "it's", "/data" * 40, "\\\x1b" * 40, "数据" * 30, ""]
    recorded = crowded(*words)
    text = succeed(PERFWRAP, "report", recorded.path, env=locale).stdout
    assert text.isascii() == (locale != UTF8)
    for line in text.splitlines():
        assert sum(1 + (unicodedata.east_asian_width(letter) == "W") for letter in line) <= 80, line
    Path("got").unlink()
    succeed("bash", "-c", re.search(r"^.*\\\n(.*\\\n)*.*", text, re.MULTILINE)[0])
    assert Path("got").read_text().split("\n")[:-1] == words


def test_errors_and_tables_are_ascii_outside_utf8():
    assert "caf\\xc3\\xa9" in run(PERFWRAP, "report", "café").stderr
    assert "café" in run(PERFWRAP, "report", "café", env=UTF8).stderr
    said = fitting(succeed(PERFWRAP, "-o", "é", "true").stderr)
    succeed("bash", "-c", f"{PERFWRAP.parent}/{re.search('Next: (.*)', said)[1]}")
    path = record("true").path
    assert succeed(PERFWRAP, "query", path, "SELECT 'é' AS e").stdout == "e\n\\xc3\\xa9\n"
    assert answer("query", path, "SELECT 'é' AS e") == [{"e": "é"}]


def test_long_names_and_times_fit():
    recorded = record(
        "sh", "-c", f"echo begin {'x' * 60} >>$PERFWRAP_MARKS; {program('pool')} fork 2 0.3"
    )
    recorded.sql(
        "UPDATE workers SET name = 'MATLAB worker 12' || id, host = ?, cpus = ?, cpu_s = 1e7",
        "node1234.cluster.example.org",
        ",".join(map(str, range(0, 128, 2))),
    )
    assert " 10000000 " in recorded.text()


@pytest.mark.parametrize(
    "kept", sorted(RECORDINGS.glob("guests/*/spool")), ids=lambda p: p.parent.name
)
def test_the_reports_of_other_machines_fit(kept):
    Path("run").mkdir()
    succeed("cp", "-r", kept, "run")
    assert fitting(succeed(PERFWRAP, "report", "run").stdout)


def test_gates():
    recorded = crowded()

    def gate(*options):
        result = run(PERFWRAP, "report", recorded.path, *options)
        assert result.stdout == recorded.text()
        return result.returncode, " ".join(result.stderr.split())

    assert gate("--fail-on", "gil, Binding") == (
        1,
        "perfwrap: --fail-on: there is a finding of binding.",
    )
    assert gate("--fail-on", "any")[0] == 1
    assert gate("--fail-on", "binding", "--fail-on", "gil")[0] == 1
    assert gate("--fail-on", "gil,slow_io") == (0, "")
    unjudged = recorded.report["not_judged"][0]["rule"]
    status, said = gate("--fail-on", unjudged)
    assert status == 0
    assert f"could not check {unjudged}" in said

    figures = recorded.report["efficiency"]
    least = min(figures["parallel_efficiency"], figures["cpu_availability"])
    assert gate("--min-efficiency", f"{least - 0.01}") == (0, "")
    assert gate("--min-efficiency", f"{100 * least + 1}%")[0] == 1
    assert "CPU availability" in gate("--min-efficiency", "0.8")[1]


def test_a_note_fails_only_by_name_and_a_missing_efficiency_aloud():
    path = record("true", env={"CUDA_LAUNCH_BLOCKING": "1"}).path
    assert "could not check" in succeed(PERFWRAP, "report", path, "--fail-on", "any").stderr
    assert run(PERFWRAP, "report", path, "--fail-on", "debug-left-on").returncode == 1
    result = run(PERFWRAP, "report", path, "--min-efficiency", "0.1")
    assert result.returncode == 1
    assert "has no efficiency" in " ".join(result.stderr.split())


def test_each_run_of_a_sweep_must_pass():
    job = ["env", "CUDA_LAUNCH_BLOCKING={workers}", "true"]
    succeed(PERFWRAP, "sweep", "-o", "sweep", "--workers", "1", *job)
    succeed(PERFWRAP, "report", "sweep", "--fail-on", "gil", "--min-efficiency", "0.5")
    result = run(PERFWRAP, "report", "sweep", "--fail-on", "debug-left-on")
    assert (result.returncode, result.stderr.split()[1]) == (1, "w1-1:")
