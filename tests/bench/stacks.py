"""What call stacks cost, beside perf and py-spy at the same rate, and how true the profile is."""

import os
import re
import shutil
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from figures import agent_of, cpu_s_of, judged, scratch
from scale import aged_by, running_agent

THREADS = 32
RATE = 200
# The agent's pace changes at each of these ages.
AGES_S = [0, 30, 60, 120, 240, 480, 960, 1920, 3600]

IN_AFTER_WAKING = """
WITH RECURSIVE below(id) AS (SELECT id FROM call_paths WHERE function = 'after_waking'
  UNION SELECT call_path_rows.id FROM call_path_rows JOIN below ON caller = below.id)
SELECT total(cpu_s) FROM path_times WHERE path IN below
"""


@dataclass
class Cost:
    cpu_percent: float
    stacks_per_s: float
    undisturbed_s: float


def stacks_of(recorder: str, folder: Path, output: str) -> float:
    if recorder == "perfwrap":
        with closing(sqlite3.connect(folder / "run/report.db")) as report:
            query = "SELECT total(samples) FROM path_times WHERE cpu_s > 0"
            return float(report.execute(query).fetchone()[0])
    found = re.search(r"\((\d+) samples\)|Samples: (\d+)", output)
    return float(found[1] or found[2]) if found else 0


def measure(recorder: str, command: list[str], seconds: int) -> Cost:
    with scratch() as folder, (folder / "output").open("w+") as file:
        cpu_s = 0.0
        with subprocess.Popen(command, cwd=folder, stdout=file, stderr=file) as job:
            own = None if recorder == "perfwrap" else Path(f"/proc/{job.pid}")
            while job.poll() is None:
                own = own or agent_of(job.pid)
                cpu_s = max(cpu_s, cpu_s_of(own) if own else 0)
                time.sleep(0.05)
        output = (folder / "output").read_text()
        undisturbed = re.search(r"undisturbed_s ([\d.]+)", output)
        return Cost(
            100 * cpu_s / seconds,
            stacks_of(recorder, folder, output) / seconds,
            float(undisturbed[1]) if undisturbed else 0,
        )


def compare(title: str, commands: dict[str, list[str]], rounds: int, seconds: int) -> None:
    print(f"  {title}")
    for name in [name for name, command in commands.items() if not shutil.which(command[0])]:
        print(f"    Skipping {name}: it is not installed.")
        del commands[name]
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            costs[name].append(measure(name, command, seconds))
    bare = costs.pop("bare", None)
    for name, own in costs.items():
        rate = statistics.median(cost.stacks_per_s for cost in own)
        share = statistics.median(cost.cpu_percent for cost in own)
        is_ours = name == "perfwrap"
        line = f"    {name:9} {rate:4.0f} stacks a second, "
        line += (judged(share, 2, "%") if is_ours else f"{share:.2f}%") + " of one CPU"
        if bare:
            pairs = zip(bare, own, strict=True)
            slower = statistics.median(
                100 * (a.undisturbed_s / b.undisturbed_s - 1) for a, b in pairs
            )
            line += ", the job slower by " + (
                judged(slower, 0.5, "%") if is_ours else f"{slower:.2f}%"
            )
        print(line, flush=True)


def an_hour(perfwrap: str, programs: Path, threads: int) -> tuple[float, float]:
    """The agent's share of one CPU in percent, and MB a thread. Each age is watched for a while."""
    settle_s, watch_s = 3, 6
    cpu_s = size = 0.0
    for age_s, next_age_s in pairwise(AGES_S):
        job = [perfwrap, "-q", "-o", "run", f"{programs}/load", "deep", str(threads), "1e9"]
        environment = os.environ | aged_by(programs, age_s)
        with scratch() as folder, subprocess.Popen(job, cwd=folder, env=environment) as process:
            agent = running_agent(process)
            seen = []
            for seconds in (settle_s, watch_s):
                time.sleep(seconds)
                stored = sum(file.stat().st_size for file in folder.glob("run/spool/*"))
                seen.append((cpu_s_of(agent), stored))
            process.terminate()
        cpu_s += (seen[1][0] - seen[0][0]) * (next_age_s - age_s) / watch_s
        size += (seen[1][1] - seen[0][1]) * (next_age_s - age_s) / watch_s
    return 100 * cpu_s / AGES_S[-1], size / 1e6 / threads


def tenth_found(command: list[str]) -> float:
    """The profile's time in after_waking, against what the job itself has measured there."""
    with scratch() as folder:
        printed = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
        with closing(sqlite3.connect(folder / "run/report.db")) as report:
            [found_s] = report.execute(IN_AFTER_WAKING).fetchone()
    return float(found_s) / sum(map(float, printed.stdout.split()))


def bench_truth(perfwrap: str, programs: Path) -> None:
    print("The error for a function that has a tenth of a 10 s run, just after each wake-up")
    helpers = programs.parent / "programs"
    script = [sys.executable, str(Path(__file__).parents[1] / "programs/tenth.py")]
    cpus = len(os.sched_getaffinity(0))
    ordinary = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
    for workers in (cpus, 4 * cpus):
        python = [*script, str(workers), "10"]
        for name, before, job in (
            ("native", ordinary, [f"{helpers}/layers", "tenth", str(workers), "10"]),
            ("Python, for 1 ms", ordinary, [*python, "10"]),
            ("Python, for 0.1 ms", ordinary, [*python, "1"]),
            (
                "Python, 1 ms, no perf",
                [f"{helpers}/no_peeking", "--only-perf"],
                [*python, "10"],
            ),
        ):
            command = [*before, perfwrap, "-q", "-o", "run", *job]
            errors = sorted(100 * (tenth_found(command) - 1) for _ in range(5))
            print(
                f"  {workers:2} workers, {name:26} {judged(abs(errors[2]), 10, '%')}, "
                f"the median of {', '.join(f'{error:+.0f}' for error in errors)}",
                flush=True,
            )


def bench_stacks(perfwrap: str, programs: Path, rounds: int, seconds: int) -> None:
    print(f"Stacks of {THREADS} threads, 30 calls deep: median of {rounds} runs of {seconds} s")
    ours = [perfwrap, "-q", "-o", "run"]
    each_cpu = RATE // min(len(os.sched_getaffinity(0)), THREADS)
    perf = ["perf", "record", "-e", "cpu-clock", "-F", str(each_cpu), "--call-graph", "dwarf"]
    native = [f"{programs}/load", "deep", str(THREADS), str(seconds)]
    commands = {"bare": native, "perfwrap": ours + native, "perf": perf + native}
    compare("native", commands, rounds, seconds)
    python = [sys.executable, str(Path(__file__).with_name("load.py")), str(THREADS), str(seconds)]
    spy = ["py-spy", "record", "--native", "-r", str(RATE), "-f", "raw", "-o", "spied", "--"]
    compare("Python", {"perfwrap": ours + python, "py-spy": spy + python}, min(rounds, 3), seconds)
    print("  the first hour")
    for threads in (1, THREADS):
        share, size = an_hour(perfwrap, programs, threads)
        print(
            f"    {threads:2} busy: {judged(share, 0.5, '%')} of one CPU, "
            f"{judged(size, 1, ' MB')} for each",
            flush=True,
        )
