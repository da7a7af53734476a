"""Clients, servers and large messages, on the recordings of HAND_OVERS in job_texts.py."""

import pytest
from harness import answer, kept, said


def test_clients_that_are_only_seen_waiting_are_a_role():
    recorded = kept("hand-overs/clients-in-threads")
    assert {role["name"]: role["members"] for role in recorded.report["roles"]} == {
        "act": 2,
        "serve": 2,
    }
    assert recorded.first("communication")["where"]["function"] == "step"


def test_a_message_larger_than_its_pipe_holds_its_writer_until_it_is_read():
    recorded = kept("hand-overs/large-arguments")
    [(replayed_s,)] = recorded.sql("SELECT replayed_s FROM replay")
    assert replayed_s == pytest.approx(recorded.report["run"]["wall_s"], rel=0.03)
    assert recorded.rules == ["communication"]
    finding = recorded.first("communication")
    assert finding["where"]["function"] == "rank_candidates"
    assert "initializer" in finding["fix"]["text"]


def test_a_consumer_that_runs_out_of_work_is_not_in_the_background():
    """It has 0.9 s of sleeps to get through, beside a simulation of 1 s."""
    recorded = kept("hand-overs/backlog")
    assert recorded.sql("SELECT name FROM roles WHERE is_background") == []
    speedup = answer("predict", recorded.path, "--faster", "simulate=2")["speedup"]
    assert speedup["expected"] == pytest.approx(1.1, abs=0.05)


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("main-thread-serves", "draw"),
        ("one-helper", "validate"),
        ("never-notified", "take"),
        ("batch-timer", "next_batch"),
    ],
)
def test_the_function_that_others_wait_for_is_named(name, function):
    finding = kept(f"hand-overs/{name}").first("serial-bottleneck")
    assert finding["where"]["function"] == function
    assert ("time-out" in said(finding)) == (name in {"never-notified", "batch-timer"})


@pytest.mark.parametrize(
    ("name", "through", "share"),
    [("probes-and-sleeps", "polling", 0.8), ("through-popen", "pipe", 0.4)],
)
def test_most_of_the_waiting_has_its_cause(name, through, share):
    recorded = kept(f"hand-overs/{name}")
    [(waited_s,)] = recorded.sql(
        f"SELECT total(waited_s) FROM wait_edges WHERE through = '{through}' AND waits_for != role"
    )
    assert waited_s > share * recorded.report["run"]["wall_s"]


def test_workers_that_were_killed_and_replaced_get_a_note():
    recorded = kept("hand-overs/killed-and-retried")
    assert (recorded.rules, recorded.noted) == ([], ["worker-churn"])
    assert recorded.report["notes"][0]["summary"].startswith("6 processes were ended by a signal")


def test_ranks_that_sleep_are_not_told_to_be_fewer():
    recorded = kept("hand-overs/sleeping-ranks")
    assert recorded.rules[0] == "imbalance"
    assert "MPI_ANY_SOURCE" in recorded.first("imbalance")["fix"]["text"]
    assert "too-many-workers" not in recorded.rules + recorded.noted


def test_a_process_for_each_step_is_churn_in_the_function_that_starts_it():
    recorded = kept("hand-overs/process-for-each-step")
    assert recorded.rules == ["worker-churn"]
    assert recorded.first("worker-churn")["where"]["function"] == "step"


def test_a_pool_for_each_round_is_churn():
    recorded = kept("hand-overs/pool-for-each-round")
    assert recorded.rules == ["worker-churn"]
    assert "started 15 times" in said(recorded.first("worker-churn"))
    assert "ended too soon to be sampled" in " ".join(recorded.text().split())


def test_a_stream_of_tiny_messages_is_told_to_batch_them():
    recorded = kept("hand-overs/tiny-reads")
    assert "in batches" in recorded.first("communication")["fix"]["text"]
    assert "gain more than is stated" in said(recorded.first("communication"))
    assert recorded.report["pace"] is None  # a round has more calls than a burst can time


def test_a_gain_that_depends_on_a_wait_that_was_not_followed_is_unknown():
    """The parent waits only for `burn`, so twice as fast gives 2x."""
    recorded = kept("hand-overs/opens-a-fifo")
    speedup = answer("predict", recorded.path, "--faster", "burn=2")["speedup"]
    assert speedup["low"] < 1.9 < speedup["high"]
    assert "is unknown" in " ".join(recorded.text().split())


@pytest.mark.parametrize(
    ("name", "rule", "function", "words"),
    [
        ("polls-for-a-file", "polling", "collect", "drop the sleep"),
        ("blocks-event-loop", "taking-turns", "score", "asyncio.to_thread"),
        ("short-queue", "serial-bottleneck", "fetch", "Make the queue between them longer"),
        ("evaluates-between", "serial-bottleneck", "evaluate", "Make that function faster"),
    ],
)
def test_work_that_could_overlap_gets_its_own_fix(name, rule, function, words):
    recorded = kept(f"hand-overs/{name}")
    assert recorded.rules[0] == rule
    assert recorded.first(rule)["where"]["function"] == function
    assert words in recorded.first(rule)["fix"]["text"]


def test_waiting_for_a_child_with_a_timeout_polls():
    findings = kept("hand-overs/child-with-a-timeout").report["findings"]
    [polling] = [each for each in findings if each["rule"] == "polling"]
    assert "Wait without one" in polling["fix"]["text"]


def test_a_pool_that_is_never_used_is_said_to_get_no_work():
    assert "next to no work" in said(kept("hand-overs/unused-pool").first("serial-bottleneck"))


def test_ranks_in_step_are_not_named_for_what_only_one_of_them_runs():
    roles = kept("hand-overs/coupled-ranks").report["roles"]
    assert [(role["name"], role["members"]) for role in roles] == [("relax", 2)]


def test_a_blocking_call_with_no_other_task_to_hold_up_is_no_finding():
    assert kept("hand-overs/blocks-lone-task").rules == []


@pytest.mark.parametrize("way", ["c11", "queues"])
def test_waits_in_c11_threads_and_in_message_queues_are_followed(way):
    """The server's 1.6 s are halved, and the actors' 0.2 s fit beside them."""
    recorded = kept(f"hand-overs/server-by-{way}")
    assert recorded.first("serial-bottleneck")["where"]["function"] == "forward"
    speedup = answer("predict", recorded.path, "--faster", "forward=2")["speedup"]
    assert speedup["expected"] == pytest.approx(2, rel=0.1)


def test_a_server_that_drives_a_busier_simulator_is_a_role():
    recorded = kept("hand-overs/server-drives-simulator")
    assert recorded.first("slow-stage")["where"]["function"] == "store"
    assert recorded.sql("SELECT members FROM roles WHERE name = 'serve'") == [(2,)]


def test_a_rank_without_work_is_found_beside_another_fault_of_the_same_function():
    assert sorted(kept("patterns/one-works").rules) == ["imbalance", "slowing-down"]


def test_steps_before_the_first_stack_do_not_count_as_without_work():
    """They grow from 11 to 17 ms, and the first 20 have no stacks."""
    speedup = kept("patterns/idle-master").first("slowing-down")["speedup"]
    assert speedup["low"] < 14 / 11 < speedup["high"]


@pytest.mark.parametrize("name", ["three-on-two-cpus", "first-hold-unseen"])
def test_the_replay_keeps_who_got_a_cpu_or_a_lock_first(name):
    assert abs(kept(f"waits/{name}").report["replay"]["miss"]) < 0.03


def test_simulators_that_asyncio_awaits_in_turn_are_to_be_gathered():
    fix = kept("hand-overs/awaited-in-turn").first("taking-turns")["fix"]
    assert "asyncio.gather" in fix["text"]
