"""Marks for perfwrap: steps, named phases and work done.

Copy this file into your project. Without perfwrap a mark does nothing. Any thread may mark, and
no mark raises: one that makes no sense is counted in the report.

    for _ in range(updates):
        with perfwrap.phase("rollout"):
            batch = collect()
        with perfwrap.phase("learn"):
            learn(batch)
        perfwrap.step(work=len(batch))
"""

import contextlib
import os
from typing import Callable, Iterator, Optional  # noqa: UP035 - old Pythons import this too

__all__ = ["begin", "end", "phase", "step", "work"]

_STEP, _BEGIN, _END, _WORK = range(4)


def _find() -> Optional[Callable[[int, bytes, float], None]]:  # noqa: UP007, UP045
    if "PERFWRAP_RUN" not in os.environ:
        return None
    try:
        import ctypes

        # PyDLL keeps the GIL, so that a mark does not change which thread runs next.
        function = ctypes.PyDLL(None).perfwrap_mark_1
    except (AttributeError, ImportError, OSError):
        return None
    function.argtypes = [ctypes.c_int, ctypes.c_char_p, ctypes.c_double]
    function.restype = None
    return function


_function = _find()


def _mark(kind: int, name: str, amount: float) -> None:
    if _function is None:
        return
    try:
        text, number = str(name).encode(errors="backslashreplace"), float(amount)
    except Exception:
        text, number = b"", float("nan")
    _function(kind, text, number)


def step(work: float = 0) -> None:
    """Ends one iteration, which did this much work."""
    _mark(_STEP, "", work)


def work(amount: float) -> None:
    """Adds work done, in a unit of your choice."""
    _mark(_WORK, "", amount)


def begin(name: str) -> None:
    """Begins a phase. Phases nest, and end on the thread that began them."""
    _mark(_BEGIN, name, 0)


def end(name: str) -> None:
    _mark(_END, name, 0)


@contextlib.contextmanager
def phase(name: str) -> Iterator[None]:
    """A phase for a `with` block, or as a decorator for a function."""
    begin(name)
    try:
        yield
    finally:
        end(name)
