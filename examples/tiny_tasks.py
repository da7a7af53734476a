"""Scores many short trajectories in a process pool, or with joblib.

    python3 tiny_tasks.py pool|joblib BATCH [WORKERS]

Slow:  python3 tiny_tasks.py pool 1      handing a task over takes longer than doing it
Fixed: python3 tiny_tasks.py pool 1000

Slow:  python3 tiny_tasks.py joblib 1
Fixed: python3 tiny_tasks.py joblib 1000
"""

import multiprocessing
import sys


def score(seed: int, length: int = 250) -> float:
    total = 0.0
    for step in range(length):
        total = 0.99 * total + (seed + step) % 7
    return total


def main() -> None:
    batch = int(sys.argv[2])
    workers = int(sys.argv[3]) if len(sys.argv) > 3 else 2
    if sys.argv[1] == "joblib":
        from joblib import Parallel, delayed

        tasks = (delayed(score)(seed, 1000) for seed in range(16_000))
        scores = Parallel(workers, batch_size=batch)(tasks)
    else:
        with multiprocessing.Pool(workers) as pool:
            scores = pool.map(score, range(80_000), chunksize=batch)
    print(f"best score {max(scores):.1f}")


if __name__ == "__main__":
    main()
