"""Real programs, wrapped against bare."""

import os
import re
import subprocess
from pathlib import Path
from statistics import median, quantiles

from cases import MPIRUN, Way, all_cases, way
from figures import judged, scratch

HPCC_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
# The first stays in the caches, and is over while the recorder still samples most densely.
HPCC_SIZES = ["2000", "6000"]


def seconds_of(job: Way, wrapper: list[str]) -> float:
    """Timed from inside, so without the analysis that follows the job."""
    with scratch() as folder:
        if size := job.env.get("HPCC_SIZE"):
            two_ranks = re.sub(r"(?m)^2( +Ps)", r"1\1", HPCC_INPUT.read_text())
            (folder / "hpccinf.txt").write_text(re.sub(r"(?m)^1000(?= +Ns)", size, two_ranks))
        timed = ["bash", "-c", 'TIMEFORMAT=%3R; { time "$@" &>/dev/null; } 2>seconds', "-"]
        subprocess.run(
            [*wrapper, *timed, *job.command], cwd=folder, env=os.environ | job.env, check=True
        )
        return float((folder / "seconds").read_text())


def spread_of(slower: list[float]) -> str:
    low, _, high = quantiles(slower, n=4) if len(slower) > 1 else slower * 3
    return f"half of the pairs from {low:+.1f}% to {high:+.1f}%"


def compare_with_bare(name: str, job: Way, wrapper: list[str], rounds: int) -> list[float]:
    slower = []
    for number in range(rounds):
        order: list[list[str]] = [[], wrapper] if number % 2 else [wrapper, []]
        times = {bool(each): seconds_of(job, each) for each in order}
        slower.append(100 * (times[True] / times[False] - 1))
    print(f"  {name:20} {median(slower):+5.1f}%, {spread_of(slower)}", flush=True)
    return slower


def bench_slowdown(perfwrap: str, build: Path, rounds: int) -> None:
    print(f"Wrapped against bare: median of {rounds} pairs, in alternating order")
    jobs = {case.name: case.fixed for case in all_cases(build) if not case.obstacle}
    everything = []
    for name, job in jobs.items():
        everything += compare_with_bare(name, job, [perfwrap, "--quiet"], rounds)
    print(f"  all together         {judged(median(everything), 1, '%')}, {spread_of(everything)}")


def bench_hpcc(perfwrap: str, rounds: int) -> None:
    """It polls with MPI_Testany ten million times a second."""
    print(f"HPCC on 2 ranks: median of {rounds} pairs, in alternating order")
    for size in HPCC_SIZES:
        job = way(MPIRUN, "-np", 2, "hpcc", OPENBLAS_NUM_THREADS="1", HPCC_SIZE=size)
        slower = compare_with_bare(f"N = {size}", job, [perfwrap, "--quiet"], rounds)
        print(f"  against the target   {judged(median(slower), 3, '%')}")
