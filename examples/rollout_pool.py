"""Collects rollouts of a random walk in a process pool, in plain Python.

    python3 rollout_pool.py WORKERS [ROLLOUTS]

Slow:  mpirun -np 1 python3 rollout_pool.py 2    mpirun binds the parent, and so the pool, to a core
Fixed: mpirun -np 1 --bind-to none python3 rollout_pool.py 2
"""

import multiprocessing
import random
import sys


def rollout(seed: int) -> float:
    generator = random.Random(seed)
    position = reward = 0.0
    for _ in range(100_000):
        position += generator.uniform(-1, 1) - 0.1 * position
        reward -= abs(position)
    return reward


def main() -> None:
    workers = int(sys.argv[1])
    rollouts = int(sys.argv[2]) if len(sys.argv) > 2 else 120
    with multiprocessing.Pool(workers) as pool:
        rewards = pool.map(rollout, range(rollouts), chunksize=1)
    print(f"mean reward {sum(rewards) / rollouts:.1f}")


if __name__ == "__main__":
    main()
