"""Jobs of jobs.py that look like something else than they are."""

import pytest
from harness import answer, kept, said


def misleading(name):
    return kept(f"misleading/{name}")


def gain_of_twice(recorded, function):
    return answer("predict", recorded.path, "--faster", f"{function}=2")["speedup"]["expected"]


def test_a_child_that_waits_for_its_input_to_close_waits_for_its_parent():
    """`simulate` sleeps for 1.5 s, while the child has nothing left to do."""
    recorded = misleading("closes-input")
    wall_s = recorded.report["run"]["wall_s"]
    assert gain_of_twice(recorded, "simulate") == pytest.approx(wall_s / (wall_s - 0.75), rel=0.05)


def test_a_server_that_waits_for_a_batch_to_fill_holds_its_clients_up():
    """Each of its 300 rounds sits out a time-out of 4 ms."""
    recorded = misleading("batch-window")
    assert abs(recorded.report["replay"]["miss"]) <= 0.03
    wall_s = recorded.report["run"]["wall_s"]
    assert gain_of_twice(recorded, "gather") == pytest.approx(wall_s / (wall_s - 0.6), rel=0.1)


def test_sleeps_of_any_length_are_no_polls():
    recorded = misleading("uneven-sleeps")
    assert recorded.sql("SELECT count(*) FROM wait_edges WHERE through = 'polling'") == [(0,)]
    assert recorded.report["sets_pace"]["function"] == "fetch"


def test_workers_that_also_sleep_are_not_told_to_be_fewer():
    recorded = misleading("pool-that-sleeps")
    assert "too-many-workers" not in recorded.rules + recorded.noted
    assert answer("predict", recorded.path, "--workers", 2)["speedup"]["high"] < 0.9


def test_a_lock_that_its_holder_takes_back_at_once_is_replayed_so():
    assert abs(misleading("lock-before-text").report["replay"]["miss"]) <= 0.03


def test_a_finding_that_gains_only_after_another_comes_after_it():
    lock, text = misleading("lock-before-text").report["findings"]
    assert (lock["rule"], text["rule"]) == ("lock-contention", "text-output")
    assert text["lost_s"] > lock["lost_s"]
    assert "on top of fixing lock-contention" in said(text)


def test_a_caller_that_takes_much_time_itself_is_named_with_its_one_call():
    finding = misleading("caller-with-a-library").first("serial-bottleneck")
    assert finding["summary"].startswith("`step` (job.py:8), calling `integrate`,")


def test_needless_page_faults_are_a_finding_below_a_quarter_of_the_run():
    recorded = misleading("some-page-faults")
    finding = recorded.first("allocation")
    assert finding["where"]["function"] == "clear"
    assert finding["lost_s"] < recorded.report["run"]["wall_s"] / 4


def test_a_job_that_fails_at_once_is_promised_nothing():
    assert "Twice as fast" not in misleading("fails-at-once").text()


def test_a_native_thread_that_was_started_in_another_function_is_not_of_the_pool():
    assert len(kept("waste/crowded-spinners").workers) == 3


def test_a_team_that_sleeps_is_not_judged_on_a_few_samples():
    recorded = misleading("few-samples")
    assert recorded.rules == []
    unsure = {each["rule"] for each in recorded.report["not_judged"] if "OpenMP" in each["reason"]}
    assert "imbalance" in unsure


@pytest.mark.parametrize("name", ["two-writes", "two-writes-to-a-loop"])
def test_a_message_that_tcp_holds_back_is_put_down_to_its_sender(name):
    finding = misleading(name).first("communication")
    assert finding["where"]["function"] == "step"
    assert "TCP_NODELAY" in finding["fix"]["text"]
    # A step takes 8 ms of work, and 40 ms of waiting.
    assert finding["speedup"]["expected"] == pytest.approx(5.5, rel=0.25)


def test_a_managers_generated_methods_are_not_the_users_code():
    recorded = misleading("asks-a-manager")
    assert recorded.rules == ["communication"]
    assert "too-many-workers" not in recorded.noted
    assert "Manager" in recorded.first("communication")["fix"]["text"]
    assert recorded.sql("SELECT total(waited_s) FROM wait_edges WHERE waits_for IS NULL") < [(0.1,)]
    assert "__getitem__" not in [each["function"] for each in recorded.report["functions"]]


def test_a_worker_that_sleeps_between_tries_at_a_files_lock_waits_for_a_lock():
    finding = misleading("one-transaction").first("lock-contention")
    assert finding["where"]["function"] == "claim"
    assert finding["speedup"]["expected"] == pytest.approx(2, rel=0.2)


def test_a_reader_that_once_waited_can_still_hold_its_writer_up():
    recorded = misleading("reads-by-the-byte")
    assert recorded.rules[:1] in (["serial-bottleneck"], ["communication"])
    assert gain_of_twice(recorded, "summarise") > 1.6


def test_a_subshell_that_only_waits_takes_no_turns():
    recorded = misleading("shell-loop")
    assert "taking-turns" not in recorded.rules
    assert [role["members"] for role in recorded.report["roles"]] == [1, 1]
