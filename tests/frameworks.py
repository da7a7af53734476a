"""Runs the examples for real frameworks, from conda-forge, with loopback as their only link."""

from harness import EXAMPLES, conda_prefix, need_two_cpus, record, sandbox

FOLDER = EXAMPLES / "frameworks"
ENV = {"RAY_USAGE_STATS_ENABLED": 0, "GLOO_SOCKET_IFNAME": "lo", "PYTHONDONTWRITEBYTECODE": 1}
PACKAGES = {
    "rl": ["python=3.12", "stable-baselines3", "gymnasium", "pytorch-cpu"],
    "ray": ["python=3.12", "ray-core"],
    "dask": ["python=3.12", "dask", "distributed"],
    "r": ["r-base"],
}
SLOW_ENVS = "--physics 30000 --processes"
TORCHRUN = "torchrun --nproc-per-node 2 --master-addr 127.0.0.1 --local-addr 127.0.0.1"
STARTERS = {
    "sb3_ppo.py": ("rl", "python"),
    "ray_rollouts.py": ("ray", "python"),
    "dask_scores.py": ("dask", "python"),
    "ddp_training.py": ("rl", TORCHRUN),
    "bootstrap.R": ("r", "Rscript"),
}


def programs_of(name):
    need_two_cpus()
    return conda_prefix(f"conda-{name}", *PACKAGES[name]) / "bin"


def record_example(line):
    name, *arguments = line.split()
    packages, starter = STARTERS[name]
    first, *options = starter.split()
    command = [programs_of(packages) / first, *options, FOLDER / name, *arguments]
    return record(*command, env=ENV, before=sandbox("--unshare-net"))
