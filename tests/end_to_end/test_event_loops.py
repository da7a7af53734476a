"""What an event loop does between its waits."""

import pytest
from harness import PYTHON, SOURCES, need_two_cpus, record


def replay_of(way):
    need_two_cpus()
    recorded = record(PYTHON, SOURCES / "event_loop.py", way)
    [(replayed_s, timed_share)] = recorded.sql("SELECT replayed_s, timed_share FROM replay")
    return replayed_s / recorded.sql("SELECT wall_s FROM run")[0][0], timed_share


def test_a_timer_that_holds_messages_back_stays_in_the_replay():
    assert replay_of("held")[0] == pytest.approx(1, rel=0.15)


def test_a_loop_that_spins_on_a_ready_descriptor_does_not_use_up_the_bursts():
    assert replay_of("spinning")[1] > 0.5
