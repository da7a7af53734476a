"""What the benchmark's parts share."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="perfwrap-bench-") as folder:
        yield Path(folder)


def judged(value: float, limit: float, unit: str) -> str:
    return f"{value:.2f}{unit} (target {limit:g}{unit}: {'met' if value <= limit else 'MISSED'})"


def agent_of(launcher: int) -> Path | None:
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            name, rest = stat.read_text().rsplit(")", 1)
        except OSError:
            continue
        if name.endswith("(perfwrap-agent") and int(rest.split()[1]) == launcher:
            return stat.parent
    return None


def cpu_s_of(process: Path) -> float:
    try:
        return sum(int(f.read_text().split()[0]) for f in process.glob("task/*/schedstat")) / 1e9
    except (OSError, IndexError):
        return 0
