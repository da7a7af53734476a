"""Recordings of the examples for real frameworks. tests/run --full runs them all live."""

import pytest
from harness import kept, said


@pytest.mark.parametrize(
    ("name", "rounds", "rule", "words", "fix"),
    [
        ("sb3-evaluation", 2048, "serial-bottleneck", "`evaluate_policy`", "eval_freq"),
        ("ray-one-by-one", 302, "taking-turns", "`rollout`", "ray.get out of the loop"),
        ("dask-chain", 24, "taking-turns", "`merge`", "split_every"),
        ("ddp-late", 200, "imbalance", "rank 1, in `augment`", "DistributedSampler"),
        ("r-each", 16, "worker-churn", "in a new process", "makeCluster once"),
    ],
)
def test_the_steps_the_cause_and_its_fix(name, rounds, rule, words, fix):
    recorded = kept(f"frameworks/{name}")
    # The exchanges that set a job up may count as a few more.
    assert rounds - 1 <= recorded.report["pace"]["steps"] <= 1.1 * rounds
    finding = recorded.first(rule)
    assert words in said(finding)
    assert fix in finding["fix"]["text"]


def test_rays_daemons_are_no_workers_and_a_worker_is_named_for_its_task():
    names = [worker["name"] for worker in kept("frameworks/ray-one-by-one").workers]
    assert len(names) == 2
    assert "rollout 1" in names
