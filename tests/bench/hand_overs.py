"""What the wrappers of waits cost jobs that do nothing but wait and wake."""

import os
from collections.abc import Callable
from pathlib import Path
from statistics import median

from figures import judged
from slowdown import spread_of

JOB = Path(__file__).resolve().parents[1] / "programs/hands_over.py"
# Each takes about a second. So short a run spends more of its time in bursts than a long one.
PATTERNS = {
    "ping_pong": 140_000,
    "queue": 500_000,
    "pipe_writes": 1_000_000,
    "file_writes": 900_000,
    "lock": 7_000_000,
}


Measure = Callable[[list[str]], float]


def pairs_of(
    job: list[str], perfwrap: str, ns_per_call: Measure, rounds: int
) -> list[tuple[float, float]]:
    """Bare and wrapped, in ns. On one CPU no thread waits for a sleeping CPU to wake, which takes
    far longer than a wrapper, and varies."""
    pinned = ["taskset", "-c", str(max(os.sched_getaffinity(0))), *job]
    commands = {"bare": pinned, "wrapped": [perfwrap, "--quiet", *pinned]}
    pairs = []
    for number in range(rounds):
        order = list(commands)[:: 1 if number % 2 else -1]
        times = {name: ns_per_call(commands[name]) for name in order}
        pairs.append((times["bare"], times["wrapped"]))
    return pairs


def bench_waits(perfwrap: str, build: Path, ns_per_call: Measure, rounds: int) -> None:
    print(f"Nothing but hand-overs, on one CPU: median of {rounds} pairs, in alternating order")
    for pattern, count in PATTERNS.items():
        pairs = pairs_of(
            ["/usr/bin/python3", str(JOB), pattern, str(count)], perfwrap, ns_per_call, rounds
        )
        bare_ns = median(bare for bare, _ in pairs)
        slower = [100 * (wrapped / bare - 1) for bare, wrapped in pairs]
        verdict = f"{judged(median(slower), 5, '%')}, {spread_of(slower)}"
        print(f"  Python, {pattern:11} {bare_ns:7.1f} ns bare, slower by {verdict}", flush=True)
    pairs = pairs_of([str(build / "tests/programs/free_mutex")], perfwrap, ns_per_call, rounds)
    bare_ns = median(bare for bare, _ in pairs)
    added_ns = median(wrapped - bare for bare, wrapped in pairs)
    print(f"  C++, a free mutex   {bare_ns:7.1f} ns bare, slower by {judged(added_ns, 3, ' ns')}")
