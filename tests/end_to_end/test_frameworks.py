"""The examples for real frameworks, live."""

import re
from pathlib import Path

import pytest
from frameworks import ENV, FOLDER, SLOW_ENVS, programs_of, record_example
from harness import Run, batch, need_cluster, said

pytestmark = pytest.mark.full


def assert_own_pace(recorded, output):
    rounds, seconds = re.search(r"(\d+) rounds in ([\d.]+)", output).groups()
    pace = recorded.report["pace"]["steps_per_s"]
    assert pace == pytest.approx(int(rounds) / float(seconds), rel=0.05), recorded.text()


def example(line):
    recorded = record_example(line)
    assert_own_pace(recorded, recorded.result.stdout)
    return recorded


@pytest.mark.parametrize(
    ("line", "rule", "words", "fix"),
    [
        ("sb3_ppo.py --processes --envs 8 --steps 8192", "communication", "small", "DummyVecEnv"),
        (f"sb3_ppo.py {SLOW_ENVS} --epochs 100", "serial-bottleneck", "`PPO.train`", "n_epochs"),
        (
            f"sb3_ppo.py {SLOW_ENVS} --evaluate-every 256",
            "serial-bottleneck",
            "`evaluate_policy`",
            "eval_freq",
        ),
        ("ray_rollouts.py tiny", "communication", "too small", ".remote()"),
        ("ray_rollouts.py one-by-one", "taking-turns", "`rollout`", "ray.get out of the loop"),
        ("ray_rollouts.py one-critic", "serial-bottleneck", "`evaluate`", "actor"),
        ("dask_scores.py tiny", "communication", "too small", "With Dask"),
        ("dask_scores.py chain", "taking-turns", "`merge`", "split_every"),
        ("ddp_training.py late", "imbalance", "rank 1, in `augment`", "DistributedSampler"),
        ("ddp_training.py large", "communication", "handing over data", "no_sync"),
        ("bootstrap.R each", "worker-churn", "in a new process", "makeCluster once"),
    ],
    ids=lambda value: value,
)
def test_a_slow_way(line, rule, words, fix):
    recorded = example(line)
    finding = recorded.first(rule)
    # Their libraries' threads neither run Python nor sleep to look again.
    assert "ddp" not in line or not {"gil", "polling"} & set(recorded.rules)
    assert words in said(finding)
    assert fix in finding["fix"]["text"]


@pytest.mark.parametrize(
    "line",
    [
        f"sb3_ppo.py {SLOW_ENVS}",
        f"sb3_ppo.py {SLOW_ENVS} --evaluate-every 4096",
        "ray_rollouts.py tasks",
        "ray_rollouts.py actors",
        "dask_scores.py tree",
        "ddp_training.py even",
        "bootstrap.R once",
    ],
)
def test_a_fixed_way(line):
    recorded = example(line)
    assert set(recorded.rules) <= {"startup"}, recorded.text()


def test_environments_that_step_in_turn_on_the_cores_that_were_asked_for():
    need_cluster()
    script = f"{programs_of('rl')}/python {FOLDER}/sb3_ppo.py"
    slow, quick = "--physics 100000", "--envs 8 --steps 8192"
    batch("-c 2", f"perfwrap -o slow {script} {slow}; perfwrap -o quick {script} {quick}", env=ENV)
    finding = Run("slow").first("idle-cores")
    assert "`integrate`" in said(finding)
    assert "vec_env_cls=SubprocVecEnv" in finding["fix"]["text"]
    assert "communication" not in Run("quick").rules
    assert "SubprocVecEnv" not in Run("quick").text()


def test_a_ray_cluster_that_a_batch_script_has_started():
    """The testbed's nodes have only its own links."""
    need_cluster()
    ray = programs_of("ray")
    Path("inner.sh").write_text(
        f"srun --overlap {ray}/ray start --head --block --num-cpus 2 --include-dashboard false"
        " --disable-usage-stats --temp-dir /dev/shm/ray > head.out 2>&1 &\n"
        "until grep -q 'Ray runtime started' head.out; do sleep 0.2; done\n"
        f"RAY_ADDRESS=$(hostname):6379 {ray}/python {FOLDER}/ray_rollouts.py one-by-one\n"
        "kill $!; wait\n"
    )
    batch("-n 1 -c 2", "perfwrap -o run bash inner.sh", env=ENV)
    recorded = Run("run")
    assert "`rollout`" in recorded.first("taking-turns")["summary"]
    assert len(recorded.workers) == 2
    assert any(worker["name"].startswith("rollout") for worker in recorded.workers)
    assert_own_pace(recorded, Path("job.out").read_text())
