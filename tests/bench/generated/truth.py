"""Records a generated job, and measures what changes to it really gain."""

import json
import os
import resource
import shutil
import signal
import subprocess
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import mean

from .build import Job
from .estimate import total_ms_by_function

# Each function asked about costs one more run.
MOST_FUNCTIONS = 4
FACTOR, LARGE_FACTOR = 2, 4
TIMEOUT_S = 60


@dataclass
class Change:
    function: str
    factor: int
    wall_s: float


@dataclass
class Widening:
    """The role whose function gains most, with twice the members."""

    names: list[str]  # Any of these may name it in a report.
    members: int
    wall_s: float


@dataclass
class Truth:
    """What the bare runs measured. Scoring needs nothing else from the generator."""

    seed: int
    shape: str
    is_healthy: bool
    busy_cores: float
    unchanged_s: list[float]
    changes: list[Change]
    mended_s: dict[str, float]  # By the rule whose advice was taken.
    widening: Widening | None
    waste: str | None  # The rule that should find what was planted.
    helpers: dict[str, str]  # The function that does the waste, with its only caller.

    def gain(self, wall_s: float) -> float:
        return mean(self.unchanged_s) / wall_s

    def noise(self) -> float:
        return (max(self.unchanged_s) - min(self.unchanged_s)) / mean(self.unchanged_s)

    def gains_by_function(self) -> dict[str, float]:
        twice = [each for each in self.changes if each.factor == FACTOR]
        return {each.function: self.gain(each.wall_s) for each in twice}

    def gains_by_cause(self) -> dict[str, float]:
        by_rule = {rule: self.gain(wall_s) for rule, wall_s in self.mended_s.items()}
        return self.gains_by_function() | by_rule


def timed_run(command: list[str], folder: Path, **settings: str) -> float:
    """The wall time in seconds. A job that hangs is killed, along with all that it started."""
    start_s = time.monotonic()
    with subprocess.Popen(
        command,
        env={**os.environ, **settings},
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            output = process.communicate(timeout=TIMEOUT_S)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            output = f"{process.communicate()[0]}It did not end within {TIMEOUT_S} s."
        except KeyboardInterrupt:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    if process.returncode != 0:
        raise SystemExit(f"{settings} {' '.join(command)} failed:\n{output}")
    return time.monotonic() - start_s


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def widen(job: Job, function: str) -> Widening | None:
    for role in job.plan.roles():
        names = [each.name for each in role.functions]
        if function in names and role.is_resizable():
            members = 2 * role.members
            wall_s = timed_run(job.command, job.folder, MEMBERS=f"{role.name}={members}")
            return Widening([f"run_{role.name}", f"{role.name}_task", *names], members, wall_s)
    return None


def measure(job: Job) -> Truth:
    def change(function: str, factor: int) -> Change:
        wall_s = timed_run(job.command, job.folder, FASTER=f"{function}={factor}")
        return Change(function, factor, wall_s)

    totals_ms = total_ms_by_function(job.plan)
    functions = sorted(totals_ms, key=lambda name: -totals_ms[name])[:MOST_FUNCTIONS]
    start_cpu_s = children_cpu_s()
    before_s = timed_run(job.command, job.folder)
    busy_cores = (children_cpu_s() - start_cpu_s) / before_s
    changes = [change(function, FACTOR) for function in functions]
    # The function that gained most is the likeliest to move the bottleneck somewhere else.
    best = min(changes, key=lambda each: each.wall_s).function
    changes.append(change(best, LARGE_FACTOR))
    plan = job.plan
    mended = {
        rule: timed_run(job.command, job.folder, MENDED=rule) for rule in plan.mendable_rules()
    }
    widening = widen(job, best)
    unchanged_s = [before_s, timed_run(job.command, job.folder)]
    return Truth(
        plan.seed,
        plan.describe(),
        plan.is_healthy,
        busy_cores,
        unchanged_s,
        changes,
        mended,
        widening,
        next((each.waste.value for each in plan.functions() if each.waste), None),
        {each.waste.name.lower(): each.name for each in plan.functions() if each.waste},
    )


def record_and_measure(perfwrap: Path, job: Job) -> None:
    run, truth_path = job.folder / "run", job.folder / "truth.json"
    truth_path.unlink(missing_ok=True)
    if run.exists():
        shutil.rmtree(run)
    timed_run([str(perfwrap), "-o", str(run), *job.command], job.folder)
    truth_path.write_text(json.dumps(asdict(measure(job)), indent=2) + "\n")


def load_truth(folder: Path) -> Truth:
    path = folder / "truth.json"
    if not path.exists():
        raise SystemExit(f"{path} is missing. Run that seed without --score-only first.")
    fields = json.loads(path.read_text())
    fields["changes"] = [Change(**each) for each in fields["changes"]]
    fields["widening"] = fields["widening"] and Widening(**fields["widening"])
    return Truth(**fields)
