"""The viewer's costs on a made-up job of 1,024 ranks, with 10 and with 100 million calls."""

import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from figures import judged, scratch

NODES, RANKS_ON_NODE, SECONDS = 16, 64, 600
CALLS = (10_000_000, 100_000_000)
TARGETS = {
    "opened_s": ("opening, to the first whole frame", 1, " s"),
    "prepared_worst_ms": ("preparing the worst frame", 8, " ms"),
    "peak_mb": ("peak memory", 500, " MB"),
}
OTHERS = {
    "prepared_median_ms": "preparing the median frame",
    "drawn_median_ms": "and drawing it in software",
    "lanes_median_ms": "new lanes after a zoom, median",
    "lanes_worst_ms": "and at worst",
    "all_worst_ms": "all panels, at worst",
}


@contextmanager
def x_server() -> Iterator[str]:
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1920x1080x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout is not None
        try:
            yield ":" + server.stdout.readline().strip()
        finally:
            server.terminate()


def tour(program: Path, run: Path, display: str) -> dict[str, float]:
    start = time.perf_counter()
    env = {**os.environ, "DISPLAY": display}
    with subprocess.Popen([program, run], env=env, stdout=subprocess.PIPE, text=True) as viewer:
        assert viewer.stdout is not None
        viewer.stdout.readline()
        figures = {"opened_s": time.perf_counter() - start}
        figures |= {line.split()[0]: float(line.split()[1]) for line in viewer.stdout}
    if viewer.returncode != 0:
        raise SystemExit("the viewer's tour failed")
    return figures


def bench_viewer(perfwrap: str, programs: Path, rounds: int) -> None:
    if not (programs / "view_cost").exists():
        print("Skipping the viewer: it was not built.")
        return
    print(f"The viewer, at 1920x1080 in software: median of {rounds} tours", flush=True)
    with scratch() as folder, x_server() as display:
        runs = [folder / str(calls) for calls in CALLS]
        for run, calls in zip(runs, CALLS, strict=True):
            shape = [str(each) for each in (NODES, RANKS_ON_NODE, SECONDS, calls)]
            subprocess.run([programs / "make_run", run, *shape], check=True)
            subprocess.run([perfwrap, "report", run], check=True, stdout=subprocess.DEVNULL)
        pairs = [
            [tour(programs / "view_cost", run, display) for run in runs] for _ in range(rounds)
        ]

    def median(figure: str, which: int) -> float:
        return statistics.median(pair[which][figure] for pair in pairs)

    for figure, (name, limit, unit) in TARGETS.items():
        growth = statistics.median(large[figure] / small[figure] for small, large in pairs)
        print(f"  {name:34} {judged(median(figure, 0), limit, unit)}")
        print(f"    with ten times the calls         {judged(growth, 2, 'x')}")
    for figure, name in OTHERS.items():
        small, large = median(figure, 0), median(figure, 1)
        print(f"  {name:34} {small:.1f} ms, and {large:.1f} ms with ten times the calls")
