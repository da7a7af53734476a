"""Runs a NumPy policy over a batch of environments in each worker of a process pool.

    python3 numpy_pool.py [WORKERS] [STEPS]

Slow:  python3 numpy_pool.py                        every worker starts a BLAS thread for each CPU
Fixed: OPENBLAS_NUM_THREADS=1 python3 numpy_pool.py
"""

import multiprocessing
import os
import sys

import numpy as np


def rollout(seed: int, steps: int) -> float:
    generator = np.random.default_rng(seed)
    weights = generator.normal(scale=0.1, size=(96, 96))
    states = generator.normal(size=(128, 96))
    goals = generator.normal(scale=0.1, size=states.shape)
    for _ in range(steps):
        states = np.clip(states @ weights, -1, 1) + goals
    return float(np.abs(states).mean())


def main() -> None:
    workers = int(sys.argv[1]) if len(sys.argv) > 1 else len(os.sched_getaffinity(0))
    steps = int(sys.argv[2]) if len(sys.argv) > 2 else 15_000
    with multiprocessing.Pool(workers) as pool:
        results = pool.starmap(rollout, [(seed, steps) for seed in range(workers)])
    print(f"mean activity {sum(results) / workers:.3f}")


if __name__ == "__main__":
    main()
