"""Steps without marks, against each program's own count."""

import pytest
from harness import (
    PERFWRAP,
    PYTHON,
    SOURCES,
    compared,
    mpirun,
    need_two_cpus,
    program,
    record,
    said,
    succeed,
)


@pytest.fixture(autouse=True)
def _two_cpus():
    need_two_cpus()


def rounds(count, *ways):
    recorded = record(PYTHON, SOURCES / "rounds.py", count, *ways)
    pace = recorded.report["pace"]
    assert pace["source"] == "inferred"
    assert pace["steps"] == pytest.approx(count, rel=0.05)
    assert pace["steps_per_s"] == pytest.approx(float(recorded.result.stdout), rel=0.05)
    return recorded


def test_the_steps_are_judged_apart_from_the_start():
    short, long = rounds(150, "slow-start"), rounds(450, "slow-start")
    assert short.report["pace"]["start_s"] > 1
    assert "slowing-down" not in long.rules + long.noted
    assert long.report["pace"]["phases"] == []
    assert "There were 45" in long.text()
    result = compared(long.path, short.path)
    assert result["work_from"] == "steps"
    start_s = short.report["run"]["wall_s"] - short.sql("SELECT end_s - start_s FROM pace")[0][0]
    stepping_s = 450 / short.report["pace"]["steps_per_s"]
    assert result["difference_s"] + long.report["run"]["wall_s"] == pytest.approx(
        start_s + stepping_s, rel=0.05
    )


def test_a_stall_that_recurs_is_named():
    recorded = rounds(250, "checkpoints")
    stall = recorded.report["pace"]["phases"][0]
    assert (stall["function"], stall["count"]) == ("save_checkpoint", 5)
    page = succeed(PERFWRAP, "report", recorded.path, "--format", "html").stdout
    assert "Steps a second over time" in page


def test_what_grows_is_named():
    finding = rounds(500, "grows").first("slowing-down")
    assert "`mean_return`" in finding["summary"]
    assert "memory" in said(finding)


def test_steps_of_two_kinds_are_no_trend():
    recorded = rounds(200, "two-kinds")
    assert "slowing-down" not in recorded.rules
    assert "the pace changes at once" in " ".join(recorded.text().split())


def test_mpis_steps_are_counted_by_its_calls():
    pace = record(*mpirun("openmpi", 2), program("mpi_steps_openmpi"), 80, 10).report["pace"]
    assert pace["steps"] == pytest.approx(80, abs=2)


@pytest.mark.parametrize("kind", ["fork", "threads"])
def test_a_job_without_steps_says_so(kind):
    recorded = record(program("pool"), kind, 2, 1.2)
    assert recorded.report["pace"] is None
    assert "no steps were found" in recorded.text()
