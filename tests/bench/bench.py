"""Measures what perfwrap costs, beside a bare run, the floor and its peers.

The contenders run in turn, round after round, and the medians are printed.
"""

import argparse
import os
import re
import shutil
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from figures import agent_of, cpu_s_of, judged, scratch
from hand_overs import bench_waits
from packaged import bench_packaged
from scale import bench_analysis, bench_bounds, bench_crowds, bench_long_run
from slowdown import bench_hpcc, bench_slowdown
from stacks import bench_stacks, bench_truth
from viewer import bench_viewer

PATTERNS = {"null_send": 5_000_000, "paced": 100_000, "allreduce": 500_000, "exchange": 1_500_000}
POLLS = {
    "test": 20_000_000,
    "iprobe": 10_000_000,
    "testany": 1_000_000,
    "testall": 1_000_000,
    "testsome": 1_000_000,
    "waitany": 500_000,
}
PARTS = [
    "calls",
    "polls",
    "agent",
    "stacks",
    "truth",
    "packaged",
    "starts",
    "switches",
    "waits",
    "viewer",
    "analysis",
    "bounds",
    "long",
    "crowds",
    "slowdown",
    "hpcc",
]
MPIRUN = [shutil.which("mpirun.openmpi") or "mpirun", "-np", "2"]
ON_THIS_MACHINE_ONLY = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "^tcp,ofi,openib,uct",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "HYDRA_IFACE": "lo",
}

Wrap = Callable[[list[str]], list[str]]


@dataclass
class AgentCost:
    cpu_s: float
    wall_s: float
    unfolded_calls: int
    folded_calls: int
    spool_bytes: int
    report_bytes: int


def ns_per_call(command: list[str]) -> float:
    with scratch() as folder:
        output = subprocess.run(
            command, cwd=folder, check=True, text=True, capture_output=True, timeout=600
        ).stdout
    found = re.search(r"ns_per_call (\S+)", output)
    if found is None:
        raise SystemExit(f"no figure from {' '.join(command)}")
    return float(found[1])


def watch_agent(perfwrap: str, command: list[str]) -> AgentCost:
    """Reads the agent's CPU time from /proc until it ends: its own figure is not trusted."""
    with scratch() as folder:
        run = folder / "run"
        job = subprocess.Popen(
            [perfwrap, "--quiet", "-o", str(run), *command], stdout=subprocess.DEVNULL
        )
        agent = None
        cpu_s = 0.0
        while job.poll() is None:
            agent = agent or agent_of(job.pid)
            cpu_s = max(cpu_s, cpu_s_of(agent) if agent else 0)
            time.sleep(0.02)
        if job.returncode != 0 or cpu_s == 0:
            raise SystemExit(f"could not watch the agent of {' '.join(command)}")
        with closing(sqlite3.connect(run / "report.db")) as report:
            wall_s, unfolded, folded = report.execute(
                "SELECT (SELECT wall_s FROM run), total(unfolded_calls), total(folded_calls) "
                "FROM mpi_call_blocks"
            ).fetchone()
        spool_bytes = sum(f.stat().st_size for f in (run / "spool").iterdir())
        report_bytes = (run / "report.db").stat().st_size
    return AgentCost(cpu_s, wall_s, int(unfolded), int(folded), spool_bytes, report_bytes)


def bench_calls(programs: Path, contenders: dict[str, Wrap], rounds: int) -> None:
    print(f"One MPI call, in ns: median of {rounds} rounds, and of what each adds in its round")
    for pattern, calls in PATTERNS.items():
        job = [str(programs / "mpi_cost"), pattern, str(calls)]
        has_floor = pattern in ("null_send", "paced")  # the floor wraps MPI_Send alone
        names = [name for name in contenders if has_floor or name != "floor"]
        times: dict[str, list[float]] = {name: [] for name in names}
        for _ in range(rounds):
            for name in names:
                times[name].append(ns_per_call(contenders[name](job)))
        added = {
            name: statistics.median(t - bare for t, bare in zip(own, times["bare"], strict=True))
            for name, own in times.items()
        }
        print(f"  {pattern}")
        for name, own in times.items():
            line = (
                f"    {name:12} {statistics.median(own):8.1f}  ({min(own):.1f} to {max(own):.1f})"
            )
            if name != "bare":
                line = f"{line:48} {added[name]:+8.1f}"
            if has_floor and name not in ("bare", "floor"):
                ratio = added[name] / added["floor"]
                line += "  " + (judged(ratio, 2, "x") if name == "perfwrap" else f"{ratio:.1f}x")
            print(line, flush=True)


def bench_polls(programs: Path, contenders: dict[str, Wrap], rounds: int) -> None:
    print(f"A loop of nothing but polls: median of {rounds} pairs, in alternating order")
    for pattern, calls in POLLS.items():
        job = [str(programs / "mpi_cost"), pattern, str(calls)]
        pairs = [
            {
                name: ns_per_call(contenders[name](job))
                for name in ("bare", "perfwrap")[:: 1 if number % 2 else -1]
            }
            for number in range(rounds)
        ]
        bare_ns = statistics.median(pair["bare"] for pair in pairs)
        ratio = statistics.median(pair["perfwrap"] / pair["bare"] for pair in pairs)
        print(f"  {pattern:10} {bare_ns:6.1f} ns bare, {judged(ratio, 1.25, 'x')}", flush=True)


def bench_agent(perfwrap: str, programs: Path, rounds: int, seconds: int) -> None:
    print(f"The agent, from outside, start-up included: median of {rounds} runs of {seconds} s")
    paced = [*MPIRUN, str(programs / "mpi_cost"), "paced", str(seconds * 100_000)]
    with_calls = [watch_agent(perfwrap, paced) for _ in range(rounds)]
    share = statistics.median(100 * run.cpu_s / run.wall_s for run in with_calls)
    allowed = statistics.median(1 + 100 * 50e-9 * r.unfolded_calls / r.wall_s for r in with_calls)
    print(f"  2 paced ranks        {judged(share, round(allowed, 2), '%')} of one CPU")
    print(f"  calls folded         {sum(run.folded_calls for run in with_calls)}")
    spool = statistics.median(run.spool_bytes / run.unfolded_calls for run in with_calls)
    report = statistics.median(run.report_bytes / run.unfolded_calls for run in with_calls)
    print(f"  a call in the spool  {judged(spool, 8, ' bytes')}")
    print(f"  and in report.db     {judged(report, 8, ' bytes')}", flush=True)


def bench_starts(perfwrap: str, programs: Path, rounds: int) -> None:
    print(f"Starting: median of {rounds} rounds")
    spawn = [str(programs / "load"), "spawn", "1000"]
    whole_ms, added_ms = [], []
    for _ in range(rounds):
        with scratch() as folder:
            start = time.perf_counter()
            subprocess.run([perfwrap, "true"], cwd=folder, check=True, capture_output=True)
            whole_ms.append(1e3 * (time.perf_counter() - start))
        bare_ns = ns_per_call(spawn)
        added_ms.append((ns_per_call([perfwrap, *spawn]) - bare_ns) / 1e6)
    print(f"  perfwrap true        {judged(statistics.median(whole_ms), 150, ' ms')}")
    print(f"  one more process     {judged(statistics.median(added_ms), 0.3, ' ms')}")


def bench_switches(perfwrap: str, programs: Path, rounds: int) -> None:
    """Native sampling starts a timer each time a thread gets its CPU."""
    print(f"Two threads that only wake each other, on one CPU: median of {rounds} rounds")
    cpu = str(min(os.sched_getaffinity(0)))
    job = ["taskset", "-c", cpu, str(programs / "load"), "switch", "500000"]
    ways = {
        "bare": job,
        "perfwrap": [perfwrap, "--quiet", *job],
        "--stacks python": [perfwrap, "--quiet", "--stacks", "python", *job],
    }
    times: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(rounds):
        for name, command in ways.items():
            times[name].append(ns_per_call(command))
    for name, own in times.items():
        ratio = statistics.median(t / bare for t, bare in zip(own, times["bare"], strict=True))
        print(f"  {name:20} {statistics.median(own):.0f} ns a switch, {ratio:.2f}x", flush=True)


def preloading(library: Path) -> Wrap:
    if not library.is_file():
        raise SystemExit(f"no such library: {library}")
    return lambda job: [*MPIRUN, "-x", f"LD_PRELOAD={library.resolve()}", *job]


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("preloads", nargs="*", type=Path, help="more PMPI libraries to compare")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=int, default=10, help="of each run for the agent")
    parser.add_argument("--only", choices=PARTS)
    options = parser.parse_args()
    os.environ.update(ON_THIS_MACHINE_ONLY)
    perfwrap = str(options.build / "bin/perfwrap")
    programs = options.build / "tests/bench"

    contenders: dict[str, Wrap] = {
        "bare": lambda job: [*MPIRUN, *job],
        "floor": preloading(programs / "floor.so"),
        "perfwrap": lambda job: [perfwrap, "--quiet", *MPIRUN, *job],
    }
    if shutil.which("eztrace"):
        contenders["EZTrace"] = lambda job: [*MPIRUN, "eztrace", "-t", "openmpi", *job]
    else:
        print("Skipping EZTrace: it is not installed.")
    contenders |= {library.name: preloading(library) for library in options.preloads}

    if options.only in (None, "calls"):
        bench_calls(programs, contenders, options.rounds)
    if options.only in (None, "polls"):
        bench_polls(programs, contenders, options.rounds)
    if options.only in (None, "agent"):
        bench_agent(perfwrap, programs, min(options.rounds, 3), options.seconds)
    if options.only in (None, "stacks"):
        bench_stacks(perfwrap, programs, options.rounds, options.seconds)
    if options.only in (None, "truth"):
        bench_truth(perfwrap, programs)
    if options.only in (None, "packaged"):
        bench_packaged(perfwrap)
    if options.only in (None, "starts"):
        bench_starts(perfwrap, programs, options.rounds)
    if options.only in (None, "switches"):
        bench_switches(perfwrap, programs, options.rounds)
    if options.only in (None, "waits"):
        bench_waits(perfwrap, options.build, ns_per_call, options.rounds)
    if options.only in (None, "viewer"):
        bench_viewer(perfwrap, programs, min(options.rounds, 3))
    if options.only in (None, "analysis"):
        bench_analysis(perfwrap, programs, MPIRUN, min(options.rounds, 3))
    if options.only in (None, "bounds"):
        bench_bounds(perfwrap, programs)
    if options.only in (None, "long"):
        bench_long_run(perfwrap, programs)
    if options.only in (None, "crowds"):
        bench_crowds(perfwrap, programs, options.seconds)
    if options.only in (None, "slowdown"):
        bench_slowdown(perfwrap, options.build, options.rounds)
    if options.only in (None, "hpcc"):
        bench_hpcc(perfwrap, options.rounds)


if __name__ == "__main__":
    main()
