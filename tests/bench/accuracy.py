"""Holds the predicted gains, and compare's causes, against what the examples' fixes really gain.

Each example runs slow and then fixed, round after round. The figures are medians over the rounds.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from bench import ON_THIS_MACHINE_ONLY
from cases import Case, Way, all_cases

MOST_ERROR, LEAST_INSIDE, MOST_WIDTH, MOST_UNEXPLAINED = 0.15, 0.8, 2.0, 0.15


@dataclass
class Pair:
    """One slow run and the fixed run after it. Without the finding, no gain was predicted."""

    measured: float
    cause_is_first: bool
    unexplained: float
    low: float = 1
    expected: float = 1
    high: float = 1
    is_bound: bool = False


@dataclass
class Row:
    case: Case
    pairs: list[Pair]

    def middle(self, name: str) -> float:
        return float(median(getattr(pair, name) for pair in self.pairs))

    def error(self) -> float:
        return abs(self.middle("expected") / self.middle("measured") - 1)

    def is_bound(self) -> bool:
        return any(pair.is_bound for pair in self.pairs)

    def is_inside(self) -> bool:
        is_narrow = self.is_bound() or self.middle("high") <= MOST_WIDTH * self.middle("low")
        return is_narrow and self.middle("low") <= self.middle("measured") <= self.middle("high")

    def firsts(self) -> int:
        return sum(pair.cause_is_first for pair in self.pairs)

    def is_explained(self) -> bool:
        is_first = 2 * self.firsts() > len(self.pairs)
        return is_first and self.middle("unexplained") <= MOST_UNEXPLAINED


class Bench:
    def __init__(self, perfwrap: Path, folder: Path) -> None:
        self.perfwrap = perfwrap
        self.folder = folder

    def ask(self, *words: str | Path) -> Any:
        command = [self.perfwrap, *words, "--format", "json"]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    def record(self, way: Way, name: str) -> Path:
        run = self.folder / name.replace(" ", "-")
        if run.exists():
            (run / "report.db").unlink(missing_ok=True)
            return run
        result = subprocess.run(
            [self.perfwrap, "-q", "-o", run, *way.command],
            env={**os.environ, **ON_THIS_MACHINE_ONLY, **way.env},
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        if result.returncode != 0:
            raise SystemExit(f"{name} failed:\n{result.stdout}{result.stderr}")
        return run

    def pair(self, case: Case, number: int) -> Pair:
        slow = self.record(case.slow, f"{case.name} slow {number}")
        fixed = self.record(case.fixed, f"{case.name} fixed {number}")
        report = self.ask("report", slow)
        comparison = self.ask("compare", fixed, slow)
        difference_s = comparison["difference_s"]
        pair = Pair(
            measured=report["run"]["wall_s"] / (report["run"]["wall_s"] - difference_s),
            cause_is_first=[each["cause"] for each in comparison["causes"][:1]] == [case.cause],
            unexplained=abs(comparison["unexplained_s"] / difference_s),
        )
        for finding in report["findings"]:
            if finding["rule"] == case.cause:
                pair.low, pair.expected, pair.high = (
                    finding["speedup"][key] for key in ("low", "expected", "high")
                )
                pair.is_bound = finding["basis"] == "upper_bound"
        return pair


def print_table(rows: list[Row]) -> None:
    print(
        "| Example | Cause | Predicted | Range | Measured | Its spread | Error | Inside "
        "| Cause first | Unexplained |\n" + "|---" * 10 + "|"
    )
    for row in rows:
        gains = [pair.measured for pair in row.pairs]
        cells = [
            row.case.name,
            row.case.cause,
            f"{row.middle('expected'):.2f}{' (a bound)' if row.is_bound() else ''}",
            f"{row.middle('low'):.2f} to {row.middle('high'):.2f}",
            f"{row.middle('measured'):.2f}",
            f"{min(gains):.2f} to {max(gains):.2f}",
            f"{row.error():.0%}",
            "yes" if row.is_inside() else "no",
            f"{row.firsts()} of {len(row.pairs)}",
            f"{row.middle('unexplained'):.0%}",
        ]
        print(f"| {' | '.join(cells)} |")


def meets_targets(rows: list[Row]) -> bool:
    error = median(row.error() for row in rows)
    inside = sum(row.is_inside() for row in rows)
    explained = sum(row.is_explained() for row in rows)
    results = {
        f"Median error {error:.1%}, at most {MOST_ERROR:.0%}": error <= MOST_ERROR,
        f"Inside the range {inside} of {len(rows)}, at least {LEAST_INSIDE:.0%}": (
            inside >= LEAST_INSIDE * len(rows)
        ),
        f"True cause first, and at most {MOST_UNEXPLAINED:.0%} unexplained, {explained} of "
        f"{len(rows)}": explained == len(rows),
    }
    print()
    for text, is_met in results.items():
        print(f"{text}: {'met' if is_met else 'MISSED'}")
    return all(results.values())


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/accuracy", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", default="", help="the cases whose names hold this")
    parser.add_argument("--keep", type=Path, help="a folder for the recordings, which it reuses")
    options = parser.parse_args()
    cases = [case for case in all_cases(options.build.resolve()) if options.only in case.name]
    for case in cases:
        if case.obstacle:
            print(f"Skipped {case.name}: {case.obstacle}.\n")
    rows = [Row(case, []) for case in cases if not case.obstacle]
    if not rows or options.rounds < 1:
        raise SystemExit("nothing to run")
    with tempfile.TemporaryDirectory(prefix="perfwrap-accuracy-") as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        bench = Bench(options.build.resolve() / "bin/perfwrap", folder)
        for number in range(1, options.rounds + 1):
            print(f"Round {number} of {options.rounds}", file=sys.stderr)
            for row in rows:
                row.pairs.append(bench.pair(row.case, number))
    print_table(rows)
    sys.exit(0 if meets_targets(rows) else 1)


if __name__ == "__main__":
    main()
