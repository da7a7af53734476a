"""perfwrap predict, on recordings of programs whose work is known."""

import shutil

import pytest
from harness import PERFWRAP, answer, fitting, kept, refused, succeed


@pytest.fixture
def pipeline():
    """For each item: 0.5 ms in 4 actors, 4 ms in one batcher, 0.7 ms in one learner."""
    return kept("waits/actor_pipeline").path


def gain(run, *options):
    speedup = answer("predict", run, *options)["speedup"]
    assert speedup["low"] <= speedup["expected"] <= speedup["high"] <= 2 * speedup["low"]
    return speedup["expected"]


def test_only_the_function_that_sets_the_pace_gains(pipeline):
    assert gain(pipeline) == pytest.approx(1)
    assert gain(pipeline, "--faster", "stack_frames=2") == pytest.approx(1.9, abs=0.15)
    assert gain(pipeline, "--faster", "learn=2", "--faster", "act=2") == pytest.approx(1, abs=0.05)
    assert gain(pipeline, "--faster", "stack_frames=0.5") == pytest.approx(0.5, abs=0.04)


def test_a_wider_role_gains_as_far_as_the_cpus_allow(pipeline):
    assert 1.15 < gain(pipeline, "--workers", "stack_frames=2") < 4 / (5.2 / 2)
    assert gain(pipeline, "--workers", "stack_frames=2", "--cpus", 8) == pytest.approx(2, abs=0.15)
    assert gain(pipeline, "--workers", 8) == pytest.approx(1, abs=0.05)
    assert gain(pipeline, "--cpus", 1) == pytest.approx(4 / 5.2, abs=0.08)


def test_a_second_server_gains_only_with_callers_to_serve():
    busy, idle = kept("waits/server-and-logger").path, kept("waits/slow-polls").path
    assert gain(busy, "--workers", "serve=2") > 1.3
    assert gain(idle, "--workers", "actor=2") == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("name", "with_1", "with_4"),
    [
        ("waits/chain-of-ranks", 1, 1),
        ("examples/half_box", 1, 2),
        ("examples/half_box-fixed", 0.5, 2),
    ],
)
def test_another_number_of_ranks_gains_as_far_as_they_work_at_once(name, with_1, with_4):
    run = kept(name).path
    assert gain(run, "--workers", 1) == pytest.approx(with_1, rel=0.15)
    assert gain(run, "--workers", 4, "--cpus", 4) == pytest.approx(with_4, rel=0.15)


def test_loaders_that_are_ahead_gain_nothing_by_number_or_by_speed():
    run = kept("waits/prefetch_healthy").path
    assert gain(run, "--workers", "prefetch=8") < 1.05
    assert gain(run, "--faster", "prefetch=4") < 1.1
    assert gain(run, "--faster", "train_step=2") > 1.6


def test_a_function_is_faster_with_its_sleeps():
    assert gain(kept("waits/pool-feeds-pool").path, "--faster", "fetch=2") == pytest.approx(
        1.85, abs=0.15
    )


def test_octaves_client_is_named_as_a_role():
    run = kept("waits/learning_client").path
    client, workers = (gain(run, "--faster", f"{role}=2") for role in ("client", "workers"))
    assert 1.15 < min(client, workers) < max(client, workers) < 1.6


@pytest.mark.parametrize("word", ["stack_frames=2x", " `stack_frames` = 2", "stack_frames()=2.0"])
def test_a_name_may_be_copied_from_the_report(pipeline, word):
    assert gain(pipeline, "--faster", word) == gain(pipeline, "--faster", "stack_frames=2")


def test_what_the_run_cannot_show_is_said(pipeline):
    assert answer("predict", pipeline, "--faster", "stack_frames=2")["caveats"] == []
    result = answer("predict", pipeline, "--faster", "stack_frames=100", "--cpus", 16)
    assert ["share memory" in each for each in result["caveats"]] == [True, False]
    assert result["sets_pace"]["function"] == "learn"
    text = fitting(succeed(PERFWRAP, "predict", pipeline, "--workers", "act=8").stdout)
    assert "8 of `act` instead of 4" in text


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--faster", "stackframes=2"], "the nearest are stack_frames, "),
        (["--workers", "actor=2"], "no role actor was seen in this run; the nearest are act, "),
        (["--faster", "learn"], "a name and a factor"),
        (["--faster", "learn=0"], "a name and a factor"),
        (["--faster", "learn=nan"], "a name and a factor"),
        (["--workers", "learn=1.5"], "--workers"),
        (["--cpus", "100000"], "--cpus takes at most"),
    ],
)
def test_bad_questions_are_refused(pipeline, options, words):
    assert words in refused("predict", pipeline, *options)


def test_it_needs_a_spool_and_a_run_of_some_length(pipeline):
    assert "too short" in refused("predict", kept("placement/too-short").path)
    shutil.rmtree(pipeline / "spool")
    assert "no spool" in refused("predict", pipeline)


def test_a_sleep_after_a_put_is_the_functions_own_time():
    """A round is 16 ms in `collect` and 8 ms in `plan`."""
    run = kept("waits/sleeps-after-put").path
    assert gain(run, "--faster", "collect=4") == pytest.approx(24 / 12, rel=0.12)


def test_work_that_ends_long_before_the_next_poll_gains_nothing_by_being_faster():
    """It takes 20 ms of the 100 between two looks."""
    run = kept("hand-overs/polls-for-a-file").path
    assert answer("predict", run, "--faster", "train=4")["speedup"]["expected"] < 1.03


def test_sleeps_of_work_that_are_like_the_polls_still_end_a_gain():
    """The first stage takes 8 ms for each item, and the second 3."""
    run = kept("waits/works-like-its-polls").path
    speedup = answer("predict", run, "--faster", "sample=8")["speedup"]
    assert speedup["expected"] == pytest.approx(8 / 3, rel=0.1)


def test_a_thread_that_polls_under_the_gil_still_needs_its_messages():
    """`act` takes 9 of an item's 12 ms."""
    recorded = kept("waits/polls-under-the-gil")
    assert [role["name"] for role in recorded.report["roles"] if role["is_background"]] == ["log"]
    speedup = answer("predict", recorded.path, "--faster", "act=2")["speedup"]
    assert speedup["expected"] == pytest.approx(12 / 7.5, rel=0.1)


def test_a_thread_that_keeps_the_gil_by_quick_calls_is_replayed():
    assert abs(kept("waits/logs-under-the-gil").report["replay"]["miss"]) < 0.03


def test_a_stage_that_only_polls_ends_a_gain():
    """An item takes 12 ms to make, and 6 ms to encode."""
    run = kept("waits/stage-that-only-polls").path
    assert gain(run, "--faster", "produce=10") == pytest.approx(12 / 6, rel=0.1)
