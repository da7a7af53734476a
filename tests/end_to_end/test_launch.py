"""Launches that Open MPI refuses. The guest has the case with hyperthreads."""

import json
import os
from pathlib import Path

import pytest
from harness import (
    BUILD,
    ENVIRONMENT,
    PERFWRAP,
    PYTHON,
    SOURCES,
    Run,
    answer,
    need,
    record,
    record_failure,
    said,
    succeed,
    tool,
)

TOO_MANY = os.cpu_count() + 1


@pytest.fixture(params=[4, pytest.param(5, marks=pytest.mark.full)])
def launcher(request):
    if request.param == 4:
        return tool("mpirun.openmpi")
    path = BUILD / "conda-openmpi/bin/mpirun"
    need(path.exists(), "Open MPI 5 is missing: tests/run --full makes it if it finds micromamba")
    return path


def test_each_printed_fix_starts_the_ranks(launcher):
    path = {"PATH": f"{PERFWRAP.parent}:{ENVIRONMENT['PATH']}"}
    succeed(PYTHON, SOURCES / "try_refusal.py", "run", launcher, TOO_MANY, env=path)
    recorded = Run("run")
    assert recorded.rules == ["launch-refused"]
    finding = recorded.about("launch-refused")
    assert f"-np {TOO_MANY} --bind-to core ...`" in said(finding)
    assert said(finding).count("python3 (pid") == 1
    assert (finding["fix"]["env"], finding["speedup"]) == ({}, None)
    assert "the flag `--bind-to core` beats the environment" in finding["fix"]["text"]
    (fewer, fitting), *rest = json.loads(Path("run/tried.json").read_text()).items()
    assert fewer == f"-np {fitting}"
    assert rest == [("--oversubscribe --bind-to core:overload-allowed", TOO_MANY)]


def test_a_variable_helps_where_no_flag_is_in_its_way(launcher):
    command = [PYTHON, SOURCES / "spawns_mpirun.py", launcher, "--num_cpu", TOO_MANY, "-x", "HOME"]
    assert record_failure(*command).fixed().result.stdout.count("started") == TOO_MANY


def test_the_users_own_line_is_rewritten(launcher):
    recorded = record_failure(launcher, "-np", TOO_MANY, "/bin/echo", "started")
    fixed = recorded.fixed()
    assert 0 < fixed.result.stdout.count("started") < TOO_MANY
    verified = answer("verify", recorded.path, "--against", fixed.path)
    assert (verified["measured"]["speedup"], verified["warnings"]) == (None, [])


def test_other_failures_are_no_refusal(launcher):
    crashed = record_failure(launcher, "--oversubscribe", "-np", TOO_MANY, "/bin/false")
    missing = record_failure(launcher, "-np", 1, "./no-such-program")
    assert "launch-refused" not in crashed.rules + missing.rules
    reasons = {each["rule"]: each["reason"] for each in missing.report["not_judged"]}
    assert "only its own message tells" in reasons["launch-refused"]
    assert "launch-refused" not in record(launcher, "-np", 1, "/bin/true").rules


def test_redaction_covers_the_quoted_lines():
    launcher = tool("mpirun.openmpi")
    script = f"{launcher} -np {TOO_MANY} -x TOKEN=hunter2 /bin/true; exit 1"
    recorded = record_failure("sh", "-c", script, "-", f"--ranks-of-ann={TOO_MANY}")
    assert "hunter2" in said(recorded.about("launch-refused"))
    shared = json.dumps(answer("report", recorded.path, "--redact"))
    assert f"-np {TOO_MANY}" in shared
    assert "hunter2" not in shared
    assert "of-ann" not in shared
