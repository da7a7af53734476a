"""Large recordings, long runs and crowds of threads."""

import os
import re
import signal
import sqlite3
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from statistics import median

from figures import agent_of, cpu_s_of, judged, scratch

WRITES_IN_TWO_DAYS = int(48 * 3600 / 0.9)
# A child's peak starts at its parent's, so the analysis is started by a small process.
PEAK_OF = """
import os, sys
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ)
_, status, usage = os.wait4(pid, 0)
print(usage.ru_maxrss)
sys.exit(status != 0)"""


def analysis_cost(perfwrap: str, run: Path, rounds: int) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    costs = []
    for _ in range(rounds):
        (run / "report.db").unlink(missing_ok=True)
        start = time.perf_counter()
        command = [sys.executable, "-S", "-c", PEAK_OF, perfwrap, "report", str(run)]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
        costs.append((time.perf_counter() - start, int(output.split()[-1]) / 1024))
    return median(each[0] for each in costs), median(each[1] for each in costs)


def bench_analysis(perfwrap: str, programs: Path, mpirun: list[str], rounds: int) -> None:
    print(f"The analysis: median of {rounds} runs, and one at ten times the size")

    def made_up(shape: Sequence[int], times: int) -> tuple[float, float]:
        with scratch() as folder:
            subprocess.run([programs / "make_run", folder / "run", *map(str, shape)], check=True)
            return analysis_cost(perfwrap, folder / "run", times)

    def show(name: str, cost: tuple[float, float], limit_s: float) -> None:
        print(f"  {name}\n    {judged(cost[0], limit_s, ' s')}, {judged(cost[1], 500, ' MB')}")

    for name, limit_s, shape, larger in (
        ("10 million calls of 64 ranks on 4 nodes", 3, (4, 16, 600, 10**7), (4, 16, 600, 10**8)),
        ("1,024 ranks for 10 minutes", 10, (16, 64, 600, 10**6), (160, 64, 600, 10**7)),
    ):
        cost, tenfold = made_up(shape, rounds), made_up(larger, 1)
        show(f"made up: {name}", cost, limit_s)
        print(f"    tenfold: {judged(tenfold[0] / cost[0], 12, 'x')} the time,", end=" ")
        print(f"{judged(tenfold[1] / cost[1], 2, 'x')} the memory", flush=True)
    seconds, megabytes = made_up((256, 64, 600, 16 * 10**6), 1)
    print("  made up: 16,384 ranks for 10 minutes, 16 million calls")
    print(f"    {judged(seconds, 120, ' s')}, {judged(megabytes, 1000, ' MB')}", flush=True)
    for name, limit_s, job in (
        ("10 million calls of 2 ranks", 3, [*mpirun, f"{programs}/mpi_cost", "paced", "5000000"]),
        ("1,024 processes for a minute", 10, [f"{programs}/load", "ranks", "1024", "60"]),
    ):
        with scratch() as folder:
            command = [perfwrap, "--quiet", "-o", str(folder / "run"), *job]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            show(f"real: {name}", analysis_cost(perfwrap, folder / "run", rounds), limit_s)


def bench_bounds(perfwrap: str, programs: Path) -> None:
    print("The analysis of made-up crowds, at one and ten times the size, and of a day")

    def cost(*shape: object) -> tuple[float, float, float]:
        """Seconds, and megabytes of memory and of report.db."""
        with scratch() as folder:
            run = folder / "run"
            subprocess.run([programs / "make_run", run, *map(str, shape)], check=True)
            return *analysis_cost(perfwrap, run, 1), (run / "report.db").stat().st_size / 1e6

    for name, kind, few in (
        ("short commands", "processes", 800),
        ("short commands", "processes", 500_000),
        ("subshells with two children, no two alike", "commands", 50_000),
        ("short threads", "threads", 3000),
        ("short threads", "threads", 500_000),
        ("short threads with MPI calls", "streams", 50_000),
        ("steps with a phase each", "marks", 500_000),
        ("steps whose phases all differ in name", "names", 500_000),
        ("short commands that write marks", "lines", 50_000),
    ):
        (_, small, _), (seconds, large, size) = cost(kind, few), cost(kind, 10 * few)
        print(f"  {few:,} and {10 * few:,} {name}")
        print(
            f"    {small:.0f} MB and {judged(large, 500, ' MB')}: {judged(large / small, 2, 'x')}"
        )
        print(f"    the larger takes {seconds:.1f} s, and gives {size:.1f} MB", flush=True)
    seconds, memory, size = cost(1, 128, 86_400, 40_000_000)
    print("  128 ranks for a day, 40 million calls")
    print(f"    report.db {judged(size, 200, ' MB')}")
    print(f"    {judged(memory, 500, ' MB')} of memory, {seconds:.0f} s", flush=True)


def number_in(file: Path, key: str) -> int:
    found = re.search(rf"^{key}:\s*(\d+)", file.read_text(), re.MULTILINE)
    if found is None:
        raise SystemExit(f"{file} has no {key}")
    return int(found[1])


def running_agent(launcher: subprocess.Popen[bytes]) -> Path:
    while (agent := agent_of(launcher.pid)) is None:
        if launcher.poll() is not None:
            raise SystemExit("the job ended before its agent was seen")
    return agent


def aged_by(programs: Path, seconds: int) -> dict[str, str]:
    """Variables with which the clock jumps that far, a second from now."""
    return {
        "LD_PRELOAD": f"{programs}/libaged_clock.so",
        "AGED_FROM_NS": str(time.monotonic_ns() + 10**9),
        "AGED_BY_S": str(seconds),
    }


def spool_megabytes_an_hour(perfwrap: str, programs: Path, workers: int) -> float:
    """The clock jumps two days ahead, so that the agent keeps the pace that it would have then."""
    settle_s, watch_s = 4, 27
    aged = aged_by(programs, 48 * 3600)
    with scratch() as folder:
        job = [f"{programs}/load", "threads", str(workers), "1e9"]
        with subprocess.Popen(
            [perfwrap, "-q", "-o", "run", *job], cwd=folder, env=os.environ | aged
        ) as process:
            sizes = []
            for seconds in (settle_s, watch_s):
                time.sleep(seconds)
                sizes.append(sum(file.stat().st_size for file in folder.glob("run/spool/*")))
            process.terminate()
    return (sizes[1] - sizes[0]) / watch_s * 3600 / 1e6 / workers


def agent_growth(perfwrap: str, programs: Path) -> tuple[int, int]:
    """Resident kB after a tenth of two days' writes, and after all. A signal asks for each."""
    job = [perfwrap, "-q", f"{programs}/load", "threads", "1", "1e9"]
    with scratch() as folder, subprocess.Popen(job, cwd=folder) as process:
        agent = running_agent(process)
        time.sleep(1)
        resident = []
        for writes in (WRITES_IN_TWO_DAYS // 10, WRITES_IN_TWO_DAYS):
            while number_in(agent / "io", "syscw") < writes:
                os.kill(int(agent.name), signal.SIGUSR1)
                time.sleep(50e-6)
            resident.append(number_in(agent / "status", "RssAnon"))
        process.terminate()
    return resident[0], resident[1]


def bench_long_run(perfwrap: str, programs: Path) -> None:
    print("A run of 48 hours without MPI")
    for workers in (1, 12):
        size = spool_megabytes_an_hour(perfwrap, programs, workers)
        print(f"  {workers:2} busy, a worker-hour  {judged(size, 1, ' MB')}", flush=True)
    early, late = agent_growth(perfwrap, programs)
    print(
        f"  the agent's own memory   {early} kB, then {late} kB: {judged(late / early, 1.1, 'x')}"
    )


def bench_crowds(perfwrap: str, programs: Path, seconds: int) -> None:
    print("Crowds, against the CPU time that the kernel tells their parent")
    for name, words in (
        ("2,000 threads", f"naps 2000 {2 * seconds}"),
        ("10,000 short processes", "spawn 10000"),
    ):
        with scratch() as folder:
            job = ["bash", "-c", f"{programs}/load {words} >/dev/null; times >times"]
            with subprocess.Popen([perfwrap, "-q", "-o", "run", *job], cwd=folder) as process:
                agent, agent_s = running_agent(process), 0.0
                while process.poll() is None:
                    agent_s = max(agent_s, cpu_s_of(agent))
                    time.sleep(0.05)
            parts = re.findall(r"(\d+)m([\d.]+)s", (folder / "times").read_text())
            used_s = sum(60 * int(minutes) + float(rest) for minutes, rest in parts)
            with closing(sqlite3.connect(folder / "run/report.db")) as report:
                query = "SELECT wall_s, job_s, (SELECT sum(cpu_s) FROM threads) FROM run, nodes"
                wall_s, job_s, threads_s = report.execute(query).fetchone()
        print(
            f"  {name}\n    not credited to the job  {judged(100 - 100 * job_s / used_s, 2, '%')}"
        )
        print(f"    or to one of its threads {100 - 100 * threads_s / used_s:.2f}%")
        print(
            f"    the agent                {judged(100 * agent_s / wall_s, 5, '%')} of one CPU",
            flush=True,
        )
