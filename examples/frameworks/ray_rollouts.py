"""Collects rollouts with Ray, in rounds. With RAY_ADDRESS set, it joins that cluster.

    python3 ray_rollouts.py WAY

Slow:  python3 ray_rollouts.py tiny          a task for each step
Fixed: python3 ray_rollouts.py tasks

Slow:  python3 ray_rollouts.py one-by-one    ray.get inside the loop
Fixed: python3 ray_rollouts.py tasks

Slow:  python3 ray_rollouts.py one-critic    every actor asks the same other one
Fixed: python3 ray_rollouts.py actors
"""

import math
import sys
import time
from typing import Any

import ray

WORKERS, STEPS = 2, 50


def rollout(steps: int) -> float:
    angle = 1.0
    for _ in range(10_000 * steps):
        angle += 0.01 * math.sin(angle)
    return angle


class Critic:
    def evaluate(self, steps: int) -> float:
        return sum(math.cos(tick) for tick in range(9_000 * steps))


class Player:
    def __init__(self, critic: Any) -> None:
        self.critic = critic

    def play(self, steps: int) -> Any:
        rollout(steps // 10)
        if self.critic is None:
            return Critic().evaluate(steps)
        return ray.get(self.critic.evaluate.remote(steps))


def main() -> None:
    way = sys.argv[1]
    ray.init(include_dashboard=False)
    task = ray.remote(rollout)
    if way in {"one-critic", "actors"}:
        critic = ray.remote(Critic).remote() if way == "one-critic" else None
        players = [ray.remote(Player).remote(critic) for _ in range(WORKERS)]

    def one_round() -> Any:
        if way == "tiny":
            return ray.get([task.remote(0) for _ in range(WORKERS * STEPS)])
        if way == "one-by-one":
            return [ray.get(task.remote(STEPS)) for _ in range(WORKERS)]
        if way == "tasks":
            return ray.get([task.remote(STEPS) for _ in range(WORKERS)])
        return ray.get([player.play.remote(STEPS) for player in players])

    one_round()
    rounds = 150
    start = time.perf_counter()
    for _ in range(rounds):
        one_round()
    calls = WORKERS if way == "one-by-one" else 1
    print(rounds * calls, "rounds in", time.perf_counter() - start)


if __name__ == "__main__":
    main()
