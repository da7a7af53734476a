"""Roles, who waits for whom, and the rules on that, on the recordings of jobs.py."""

import pytest
from harness import RECORDINGS, kept, said

NAMES = sorted(each.name for each in (RECORDINGS / "waits").iterdir())


def waits(name):
    return kept(f"waits/{name}")


def members(recorded):
    return [(role["name"], role["members"]) for role in recorded.report["roles"]]


def edges(recorded):
    """Those of a tenth of the waiter's time or more."""
    rows = recorded.sql(
        "SELECT waiter.name, awaited.name, for_room FROM wait_edges "
        "JOIN roles AS waiter ON waiter.id = role JOIN roles AS awaited ON awaited.id = waits_for "
        "GROUP BY 1, 2, 3 HAVING total(waited_s) > waiter.alive_s / 10"
    )
    return {(waiter, awaited, bool(for_room)) for waiter, awaited, for_room in rows}


@pytest.mark.parametrize(
    ("name", "rule", "function"),
    [
        ("actor_pipeline", "serial-bottleneck", "stack_frames"),
        ("replay_lock", "lock-contention", "sample_by_priority"),
        ("checkpoint_lock", "lock-contention", "serialize"),
        ("poll_for_work", "serial-bottleneck", "plan_next_round"),
        ("reset_stalls", "imbalance", "reload_level"),
        ("slows_down", "slowing-down", "mean_return"),
        ("server-and-logger", "serial-bottleneck", "infer"),
        ("pool-feeds-pool", "slow-stage", "fetch"),
        ("slow-polls", "polling", "fetch"),
        ("chain-of-ranks", "taking-turns", "burn"),
    ],
)
def test_the_function_at_fault_is_named(name, rule, function):
    finding = waits(name).first(rule)
    assert finding["where"]["function"] == function
    assert f"`{function}` (" in finding["summary"]


@pytest.mark.parametrize("name", NAMES)
def test_replayed_unchanged_a_run_takes_its_time(name):
    assert abs(waits(name).report["replay"]["miss"]) <= 0.03


def test_a_pipelines_roles_are_in_order_and_the_actors_are_ahead():
    recorded = waits("actor_pipeline")
    assert members(recorded) == [("act", 4), ("stack_frames", 1), ("learn", 1)]
    assert edges(recorded) == {("act", "stack_frames", True), ("learn", "stack_frames", False)}
    assert recorded.rules == ["serial-bottleneck"]
    assert "2 of them instead of 1 would give" in said(recorded.report["findings"][0])


def test_a_rare_reset_is_priced_by_its_removal():
    assert waits("reset_stalls").first("imbalance")["speedup"]["expected"] == pytest.approx(
        6.2, rel=0.25
    )


@pytest.mark.parametrize("name", ["prefetch_healthy", "served_in_time"])
def test_a_healthy_prefetcher_is_told_what_sets_its_pace(name):
    recorded = waits(name)
    assert recorded.rules == []
    assert recorded.report["sets_pace"]["function"] == "train_step"
    assert "`train_step`" in recorded.text()


def test_a_logger_is_in_the_background_and_nobody_waits_for_it():
    recorded = waits("server-and-logger")
    [(logger,)] = recorded.sql("SELECT name FROM roles WHERE is_background")
    assert logger not in {awaited for _, awaited, _ in edges(recorded)}
    assert "write_log" not in " ".join(map(said, recorded.report["findings"]))


def test_a_sleeping_stage_is_advised_to_grow_in_its_librarys_words():
    fix = waits("pool-feeds-pool").first("slow-stage")["fix"]["text"]
    assert fix.splitlines()[-1].startswith("max_workers=")


def test_polls_are_marked_as_inferred():
    rows = waits("poll_for_work").sql(
        "SELECT DISTINCT inferred FROM wait_edges WHERE through = 'polling'"
    )
    assert rows == [(1,)]


def test_octave_has_a_client_and_workers_without_any_stack_of_its_own():
    recorded = waits("learning_client")
    assert members(recorded) in ([("client", 1), ("workers", 2)], [("workers", 2), ("client", 1)])
    assert {("workers", "client", False), ("client", "workers", False)} <= edges(recorded)
    assert recorded.first("serial-bottleneck")["where"]["role"] == "client"


def test_the_critical_path_runs_through_the_role_that_sets_the_pace():
    recorded = waits("actor_pipeline")
    [(name, seconds), *_] = recorded.sql(
        "SELECT name, total(end_s - start_s) FROM critical_path JOIN role_threads USING (thread) "
        "JOIN roles ON roles.id = role GROUP BY name ORDER BY 2 DESC"
    )
    assert name == "stack_frames"
    assert seconds > 0.8 * recorded.report["run"]["wall_s"]


def test_a_recording_without_edges_says_so_and_still_finds_its_cause():
    recorded = kept("guests/gensim")
    assert "who waited for whom" in recorded.gaps
    assert recorded.sql("SELECT DISTINCT inferred FROM wait_edges") == [(1,)]
    recorded.first("serial-bottleneck")


def test_a_short_pool_whose_workers_are_killed_has_one_cause():
    recorded = waits("short-pool-on-one-cpu")
    assert recorded.rules == ["binding"]
    assert recorded.first("binding")["speedup"]["expected"] == pytest.approx(1.85, abs=0.12)


@pytest.mark.parametrize("name", ["short-pool-on-one-cpu", "sleeps-after-put"])
def test_a_librarys_messengers_are_no_role(name):
    assert not [role for role, _ in members(waits(name)) if role.startswith("thread")]
