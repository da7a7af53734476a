"""Scores seeds on a local Dask cluster and merges the results, in rounds.

    python3 dask_scores.py WAY

Slow:  python3 dask_scores.py tiny       a task for each seed
Fixed: python3 dask_scores.py tree

Slow:  python3 dask_scores.py chain      each merge needs the one before
Fixed: python3 dask_scores.py tree
"""

import math
import sys
import time
from functools import reduce
from typing import Any

from dask import delayed
from distributed import Client

SEEDS, PARTS = 200, 8


def score(seeds: range) -> float:
    return sum(math.sin(tick) for seed in seeds for tick in range(seed, seed + 1000))


def merge(first: float, second: float) -> float:
    return first + second + sum(math.sin(tick) for tick in range(1_000_000))


def tree(parts: list[Any]) -> Any:
    half = len(parts) // 2
    return delayed(merge)(tree(parts[:half]), tree(parts[half:])) if half else parts[0]


def main() -> None:
    way = sys.argv[1]
    size = 1 if way == "tiny" else SEEDS // PARTS
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        rounds = 24
        start = time.perf_counter()
        for _ in range(rounds):
            parts = [delayed(score)(range(at, at + size)) for at in range(0, SEEDS, size)]
            if way == "tiny":
                delayed(sum)(parts).compute()
            else:
                (reduce(delayed(merge), parts) if way == "chain" else tree(parts)).compute()
        print(rounds, "rounds in", time.perf_counter() - start)


if __name__ == "__main__":
    main()
