"""Scores perfwrap's causes and predictions on generated jobs, against what changes really gain.

Each seed's job is recorded once. It then runs without perfwrap: unchanged, with one function at a
time made faster, without its lock, its polls, the GIL or its waste, with a wider role, and
unchanged again. A seed takes about 14 s and needs an idle machine. Seeds from 3100 on are for
published figures only: develop against those below.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from generated.build import build_jobs, seed_folder
from generated.draw import draw_plan
from generated.plan import CORES
from generated.truth import Truth, load_truth, record_and_measure

LEAST_CAUSE_FIRST = 0.95
MOST_MEDIAN_ERROR, MOST_ERROR = 0.07, 0.20
LEAST_INSIDE, MOST_WIDTH = 0.90, 2.0
MOST_PROMISE, MOST_OVERPROMISED = 1.25, 0.02
MOST_REPLAY_MISS, LEAST_REPLAYED = 0.03, 1.0

# A smaller gain is not worth naming a cause for, and two gains this close are a tie, given noise.
LEAST_REAL_GAIN, TIE = 1.1, 0.05
LEAST_WASTE_GAIN = 1.5
WIDER = "--workers"
NEVER_SEEN = "was seen in this run"


@dataclass
class Speedup:
    low: float = 1
    expected: float = 1
    high: float = 1

    @staticmethod
    def parse(fields: Any) -> "Speedup":
        return Speedup(fields["low"], fields["expected"], fields["high"])

    def is_too_wide(self) -> bool:
        return self.high > MOST_WIDTH * self.low

    def __str__(self) -> str:
        return f"{self.expected:.2f} ({self.low:.2f} to {self.high:.2f})"


@dataclass
class Prediction:
    question: str
    measured: float
    speedup: Speedup
    is_seen: bool

    def error(self) -> float:
        return abs(self.speedup.expected / self.measured - 1)

    def is_inside(self) -> bool:
        return self.speedup.low <= self.measured <= self.speedup.high

    def is_close(self) -> bool:
        return self.is_seen and self.is_inside() and self.error() <= MOST_ERROR

    def is_miss(self) -> bool:
        return not self.is_close() or self.speedup.is_too_wide()

    def __str__(self) -> str:
        said = f"predicted {self.speedup}" if self.is_seen else "never seen"
        return f"{self.question} {said}, measured {self.measured:.2f}"


@dataclass
class Promise:
    """A finding that comes with a speedup."""

    rule: str
    speedup: Speedup
    is_bound: bool

    def is_too_wide(self) -> bool:
        return not self.is_bound and self.speedup.is_too_wide()


def is_best(name: str | None, gains: dict[str, float]) -> bool | None:
    """None if nothing gains enough to be named."""
    best = max(gains.values())
    return gains.get(name or "", 0) >= (1 - TIE) * best if best >= LEAST_REAL_GAIN else None


@dataclass
class Result:
    truth: Truth
    function: str | None  # That the report names first.
    rule: str | None  # Of the finding that it opens with.
    predictions: list[Prediction]
    others: list[Prediction]  # Of a wider role, and of a first finding whose advice was taken.
    promises: list[Promise]
    replay_miss: float | None

    def is_cause_right(self) -> bool | None:
        """A finding on a lock, polls, the GIL or waste names two things: it and a function."""
        gains = self.truth.gains_by_cause()
        return is_best(self.rule, gains) or is_best(self.function, gains)

    def is_function_right(self) -> bool | None:
        return is_best(self.function, self.truth.gains_by_function())

    def is_waste_named(self) -> bool | None:
        """None unless mending the planted waste gains enough for a finding."""
        waste = self.truth.waste
        if waste is None or self.truth.gains_by_cause()[waste] < LEAST_WASTE_GAIN:
            return None
        return any(each.rule == waste for each in self.promises)

    def false_promises(self) -> list[Promise]:
        large = [each for each in self.promises if each.speedup.expected > MOST_PROMISE]
        return large if self.truth.is_healthy else []

    def is_replayed(self) -> bool:
        return self.replay_miss is not None and self.replay_miss <= MOST_REPLAY_MISS

    def misses(self) -> list[str]:
        notes = []
        if False in (self.is_cause_right(), self.is_function_right()):
            gains = self.truth.gains_by_cause()
            measured = ", ".join(f"{name} {gain:.2f}" for name, gain in gains.items())
            notes.append(f"named {self.function} ({self.rule}), measured {measured}")
        if self.is_waste_named() is False:
            notes.append(f"no finding of {self.truth.waste}")
        notes += [str(each) for each in self.predictions if each.is_miss()]
        notes += [str(each) for each in self.others if not each.is_close()]
        notes += [
            f"{each.rule} spans {each.speedup}" for each in self.promises if each.is_too_wide()
        ]
        notes += [f"{each.rule} promises {each.speedup}" for each in self.false_promises()]
        if self.replay_miss is None:
            notes.append("no replay")
        elif not self.is_replayed():
            notes.append(f"replay off by {self.replay_miss:.1%}")
        return notes


def ask(perfwrap: Path, *words: str) -> Any:
    """perfwrap's answer, or None if predict never saw the function."""
    command = [str(perfwrap), *words, "--format", "json"]
    result = subprocess.run(command, capture_output=True, text=True)
    if words[0] == "predict" and NEVER_SEEN in result.stderr:
        return None
    if result.returncode != 0:
        raise SystemExit(f"{' '.join(command)} failed:\n{result.stdout}{result.stderr}")
    return json.loads(result.stdout)


def leading_findings(report: Any) -> list[Any]:
    """The first one, unless the report opens with what sets the pace."""
    is_second = report["sets_pace"] and report["sets_pace"]["comes_first"]
    return [] if is_second else list(report["findings"][:1])


def named_function(report: Any) -> str | None:
    """The function that the report blames first, without a C++ parameter list."""
    places = [finding.get("where") for finding in leading_findings(report)]
    for place in [*places, report.get("sets_pace")]:
        if place and place.get("function"):
            return str(place["function"]).partition("(")[0].strip()
    return None


def question(perfwrap: Path, folder: Path) -> Result:
    truth = load_truth(folder)
    run = folder / "run"
    (run / "report.db").unlink(missing_ok=True)
    report = ask(perfwrap, "report", str(run))
    predictions = []
    for change in truth.changes:
        faster = f"{change.function}={change.factor}"
        answer = ask(perfwrap, "predict", str(run), "--faster", faster)
        speedup = Speedup.parse(answer["speedup"]) if answer else Speedup()
        predictions.append(Prediction(faster, truth.gain(change.wall_s), speedup, bool(answer)))
    promises = [
        Promise(each["rule"], Speedup.parse(each["speedup"]), each["basis"] == "upper_bound")
        for each in report["findings"]
        if each["speedup"]
    ]
    replay_miss = abs(report["replay"]["miss"]) if report.get("replay") else None
    rule = report["findings"][0]["rule"] if report["findings"] else None
    others = []
    if rule in truth.mended_s:
        others.append(Prediction(rule, truth.gain(truth.mended_s[rule]), promises[0].speedup, True))
    if wider := truth.widening:
        role = next((each["name"] for each in report["roles"] if each["name"] in wider.names), None)
        workers = f"{role}={wider.members}"
        answer = role and ask(perfwrap, "predict", str(run), "--workers", workers)
        speedup = Speedup.parse(answer["speedup"]) if answer else Speedup()
        others.append(
            Prediction(f"{WIDER} {workers}", truth.gain(wider.wall_s), speedup, bool(answer))
        )
    function = named_function(report)
    function = truth.helpers.get(function or "", function)
    first_rule = rule if leading_findings(report) else None
    return Result(truth, function, first_rule, predictions, others, promises, replay_miss)


@dataclass
class Score:
    name: str
    value: str
    target: str = ""
    is_met: bool = True


def percentile_90(values: list[float]) -> float:
    return sorted(values)[math.ceil(0.9 * len(values)) - 1]


def percent(statistic: Callable[[list[float]], float], values: list[float]) -> str:
    return f"{statistic(values):.1%}" if values else "none"


def share(count: int, total: int) -> str:
    return f"{count} of {total}" + (f" ({count / total:.0%})" if total else "")


def at_least(name: str, flags: list[bool], least: float) -> Score:
    is_met = not flags or sum(flags) / len(flags) >= least
    return Score(name, share(sum(flags), len(flags)), f"at least {least:.0%}", is_met)


def at_most(name: str, flags: list[bool], most: float) -> Score:
    is_met = not flags or sum(flags) / len(flags) <= most
    target = f"at most {most:.0%}" if most else "none"
    return Score(name, share(sum(flags), len(flags)), target, is_met)


def cause_scores(results: list[Result]) -> list[Score]:
    causes = [right for each in results if (right := each.is_cause_right()) is not None]
    functions = [right for each in results if (right := each.is_function_right()) is not None]
    wastes = [named for each in results if (named := each.is_waste_named()) is not None]
    left_out = share(len(results) - len(causes), len(results))
    return [
        at_least("The cause that gains most comes first", causes, LEAST_CAUSE_FIRST),
        Score(f"Jobs left out, as nothing gains {LEAST_REAL_GAIN}x", left_out),
        Score("The same, of functions alone", share(sum(functions), len(functions))),
        Score(f"Waste that costs {LEAST_WASTE_GAIN}x is named", share(sum(wastes), len(wastes))),
    ]


def other_scores(results: list[Result]) -> list[Score]:
    scores = []
    for name, is_wider in [("A wider role", True), ("A first finding's advice taken", False)]:
        others = [each for result in results for each in result.others]
        own = [each for each in others if each.question.startswith(WIDER) == is_wider]
        errors = [each.error() for each in own]
        inside = share(sum(each.is_inside() for each in own), len(own))
        figures = f"{percent(median, errors)}, {percent(max, errors)}, {inside}"
        scores.append(Score(f"{name}: median error, worst, in range", figures))
    return scores


def prediction_scores(results: list[Result]) -> list[Score]:
    predictions = [each for result in results for each in result.predictions]
    errors = [each.error() for each in predictions]
    real = [each.error() for each in predictions if each.measured >= LEAST_REAL_GAIN]
    never_seen = sum(not each.is_seen for each in predictions)
    wide = [each.speedup.is_too_wide() for each in predictions]
    wide_findings = [each.is_too_wide() for result in results for each in result.promises]

    def limited(name: str, error: float, most: float) -> Score:
        return Score(name, f"{error:.1%}", f"at most {most:.0%}", error <= most)

    return [
        limited("Prediction error, median", median(errors), MOST_MEDIAN_ERROR),
        Score(f"The same, of the {len(real)} that gain {LEAST_REAL_GAIN}x", percent(median, real)),
        Score("Prediction error, 90th percentile", percent(percentile_90, errors)),
        limited("Prediction error, worst", max(errors), MOST_ERROR),
        Score("Function never seen, scored as 1.0", share(never_seen, len(predictions))),
        at_least("Ranges that hold the truth", [p.is_inside() for p in predictions], LEAST_INSIDE),
        at_most(f"Predictions that span over {MOST_WIDTH:g}x", wide, 0),
        at_most(f"Findings that span over {MOST_WIDTH:g}x, bounds aside", wide_findings, 0),
    ]


def job_scores(results: list[Result]) -> list[Score]:
    healthy = [each for each in results if each.truth.is_healthy]
    promised = [bool(each.false_promises()) for each in healthy]
    use = [each.truth.busy_cores / CORES for each in healthy]
    misses = [each.replay_miss for each in results if each.replay_miss is not None]
    replayed = [each.is_replayed() for each in results]
    noise = [each.truth.noise() for each in results]
    return [
        at_most(f"Healthy jobs promised over {MOST_PROMISE}x", promised, MOST_OVERPROMISED),
        Score("Healthy jobs' use of the cores, least", percent(min, use)),
        at_least(f"Replays within {MOST_REPLAY_MISS:.0%}", replayed, LEAST_REPLAYED),
        Score("Replay error, median", percent(median, misses)),
        Score("Replay error, 90th percentile", percent(percentile_90, misses)),
        Score("Noise between the unchanged runs, median", percent(median, noise)),
        Score("Noise between the unchanged runs, worst", percent(max, noise)),
    ]


def print_scores(scores: list[Score], results: list[Result]) -> None:
    print("| Score | Result | Target | |\n" + "|---" * 4 + "|")
    for score in scores:
        verdict = ("met" if score.is_met else "MISSED") if score.target else ""
        print(f"| {score.name} | {score.value} | {score.target} | {verdict} |")
    print()
    for result in results:
        if misses := result.misses():
            print(f"- Seed {result.truth.seed}, {result.truth.shape}. {'; '.join(misses)}.")


def keep_to_planned_cores() -> None:
    """Jobs are sized, and are healthy, only on this many cores."""
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < CORES:
        raise SystemExit(f"The jobs need {CORES} cores.")
    if len(cpus) > CORES:
        print(f"Keeping to CPUs {cpus[:CORES]}. perfwrap may report that mask.", file=sys.stderr)
        os.sched_setaffinity(0, cpus[:CORES])


def seed_range(text: str) -> range:
    first, _, last = text.partition("-")
    seeds = range(int(first), int(last or first) + 1)
    if not seeds:
        raise argparse.ArgumentTypeError("the first seed must not be above the last")
    return seeds


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/unseen", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--seeds", type=seed_range, default="1-30", metavar="FIRST-LAST")
    parser.add_argument("--keep", type=Path, help="a folder for the jobs, recordings and truths")
    parser.add_argument(
        "--score-only", action="store_true", help="run no job: reuse what --keep's folder holds"
    )
    options = parser.parse_args()
    if options.score_only and not options.keep:
        parser.error("--score-only needs --keep")
    perfwrap = options.build.resolve() / "bin/perfwrap"
    if not perfwrap.exists():
        raise SystemExit(f"{perfwrap} is missing. tests/bench/unseen builds it.")
    with tempfile.TemporaryDirectory(prefix="perfwrap-unseen-") as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        if not options.score_only:
            keep_to_planned_cores()
            for job in build_jobs([draw_plan(seed) for seed in options.seeds], folder):
                print(f"Seed {job.plan.seed}, up to {options.seeds[-1]}", file=sys.stderr)
                record_and_measure(perfwrap, job)
        results = [question(perfwrap, seed_folder(folder, seed)) for seed in options.seeds]
    scores = cause_scores(results) + prediction_scores(results)
    scores += other_scores(results) + job_scores(results)
    print_scores(scores, results)
    sys.exit(0 if all(score.is_met for score in scores) else 1)


if __name__ == "__main__":
    main()
