"""Shell scripts that start the workers, and sleep between their looks at them."""

import pytest
from harness import answer, kept


@pytest.mark.parametrize(
    ("name", "work_s"), [("polls-for-a-slot", 3 * 0.2), ("polls-for-files", 3 * 0.2)]
)
def test_long_sleeps_are_polling_and_no_stage(name, work_s):
    recorded = kept(f"shell/{name}")
    assert (recorded.rules, recorded.noted) == (["polling"], [])
    finding = recorded.first("polling")
    assert "wait -n" in finding["fix"]["text"]
    best = recorded.report["run"]["wall_s"] / work_s
    assert 0.75 * best < finding["speedup"]["expected"] < best
    assert "sleep" not in [role["name"] for role in recorded.report["roles"]]


@pytest.mark.parametrize("name", ["polls-often", "with-a-monitor"])
def test_harmless_sleeps_hold_nothing_back(name):
    recorded = kept(f"shell/{name}")
    assert recorded.rules == []
    assert recorded.report["sets_pace"]["function"] == "burn"
    speedup = answer("predict", recorded.path, "--faster", "burn=2")["speedup"]
    assert speedup["expected"] == pytest.approx(1.9, abs=0.12)
    assert "no steps were found" in recorded.text()


def test_workers_that_subshells_start_in_turn_are_counted_as_they_ran():
    assert kept("shell/polls-for-files").text().startswith("perfwrap: 2 workers kept")


def test_workers_under_a_wrapper_are_counted_as_they_ran():
    recorded = kept("shell/under-timeout")
    assert recorded.text().startswith("perfwrap: 2 workers kept")
    assert [role["name"] for role in recorded.report["roles"]] == ["burn"]


def test_a_script_that_reads_a_programs_last_output_waits_for_that_program():
    speedup = answer("predict", kept("shell/reads-results").path, "--faster", "awk=2")["speedup"]
    assert speedup["expected"] == pytest.approx(2, abs=0.1)


def test_a_batch_waits_for_its_slowest():
    """Each of four has one run of 0.45 s and one of 0.05 s, with 0.04 s to start each."""
    recorded = kept("shell/in-batches")
    assert (recorded.rules, recorded.noted) == (["imbalance"], [])
    finding = recorded.first("imbalance")
    assert "wait -n" in finding["fix"]["text"]
    assert finding["speedup"]["low"] < 4 * 0.49 / (2 * 0.49 + 3 * 0.09) < finding["speedup"]["high"]


def test_a_start_that_cannot_be_told_from_work_is_only_a_note():
    recorded = kept("shell/short-lives")
    assert (recorded.rules, recorded.noted) == ([], ["worker-churn"])
    assert "60 processes" in recorded.report["notes"][0]["summary"]
