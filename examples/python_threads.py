"""Evaluates policies in plain Python, one for each worker of a pool.

    python3 python_threads.py threads|processes [WORKERS] [STEPS]

Slow:  python3 python_threads.py threads      they take turns with the GIL
Fixed: python3 python_threads.py processes
"""

import math
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor


def evaluate(gain: float, steps: int) -> float:
    angle, speed, cost = 0.1, 0.0, 0.0
    for _ in range(steps):
        speed += 0.01 * (math.sin(angle) - gain * angle - 0.1 * speed)
        angle += 0.01 * speed
        cost += abs(angle)
    return cost


def main() -> None:
    pool = {"threads": ThreadPoolExecutor, "processes": ProcessPoolExecutor}[sys.argv[1]]
    workers = int(sys.argv[2]) if len(sys.argv) > 2 else 2
    steps = int(sys.argv[3]) if len(sys.argv) > 3 else 400_000
    gains = [1.5 + n / 10 for n in range(32 * workers)]
    with pool(workers) as executor:
        costs = list(executor.map(evaluate, gains, [steps] * len(gains)))
    print(f"lowest cost {min(costs):.1f}")


if __name__ == "__main__":
    main()
