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
