"""Copied beside each generated Python job: spends CPU time, and reads the job's settings."""

import functools
import hashlib
import os
import threading
import time
from typing import TextIO

FASTER_NAME, _, FASTER_FACTOR = os.environ.get("FASTER", "").partition("=")
MEMBERS_NAME, _, MEMBERS_COUNT = os.environ.get("MEMBERS", "").partition("=")
# The rule whose advice is taken.
MENDED = os.environ.get("MENDED", "")

# Enough for the longest call. The pages are never written, so they take no memory.
BUFFER = memoryview(bytes(32 << 20))


def check_settings(functions: list[str], resizable_roles: list[str]) -> None:
    if FASTER_NAME and FASTER_NAME not in functions:
        raise SystemExit(f"FASTER must name one of: {' '.join(functions)}")
    if MEMBERS_NAME and (MEMBERS_NAME not in resizable_roles or int(MEMBERS_COUNT) < 1):
        raise SystemExit(f"MEMBERS must give 1 or more to one of: {' '.join(resizable_roles)}")


def item_count(planned: int) -> int:
    return max(1, round(planned * float(os.environ.get("WORK_SCALE", 1))))


def member_count(role: str, planned: int) -> int:
    return int(MEMBERS_COUNT) if role == MEMBERS_NAME else planned


def cost_factor(function: str, item: int, salt: int, spread: float) -> float:
    """Depends only on the item, so the total is the same whichever member gets it."""
    mixed = (item + salt) * 0x9E3779B1 & 0xFFFFFFFF
    mixed = (mixed ^ mixed >> 15) * 0x85EBCA6B & 0xFFFFFFFF
    factor = 1 + spread * (mixed / 2**31 - 1)
    return factor / float(FASTER_FACTOR) if function == FASTER_NAME else factor


def burn(cpu_ms: float) -> None:
    """Computes in the interpreter, holding the GIL."""
    if MENDED == "gil":
        return burn_without_gil(cpu_ms)
    now_s = time.thread_time()
    end_s = now_s + cpu_ms / 1000
    step_s = 0.0
    state = 1
    # Ending at the nearest step, not the next one, keeps short calls from running over.
    while now_s + step_s / 2 < end_s:
        for number in range(300):
            state = (state * 31 + number) & 0xFFFF
        step_s = time.thread_time() - now_s
        now_s += step_s


class HashingTotals(threading.local):
    """One thread's totals. They start from a guess at the rate, which the calls soon outweigh."""

    hashed_bytes = 20_000
    spent_s = 1e-4
    asked_s = 1e-4


HASHING = HashingTotals()


def burn_without_gil(cpu_ms: float) -> None:
    """Hashes in one call, as a numeric library would: many short ones would each wait for the GIL.

    The next call makes up for whatever this one runs over or under.
    """
    HASHING.asked_s += cpu_ms / 1000
    owed_s = max(0, HASHING.asked_s - HASHING.spent_s)
    data = BUFFER[: int(owed_s * HASHING.hashed_bytes / HASHING.spent_s)]
    start_s = time.thread_time()
    hashlib.sha3_512(data)
    HASHING.spent_s += time.thread_time() - start_s
    HASHING.hashed_bytes += len(data)


ARRAY_BYTES, M_MMAP_THRESHOLD = 1 << 18, -3


@functools.cache
def kept_array() -> bytearray:
    """From now on, small arrays are treated as those of over 32 MB are."""
    import ctypes

    ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, ARRAY_BYTES)
    return bytearray(ARRAY_BYTES)


def fresh_arrays(cpu_ms: float) -> None:
    kept = kept_array()
    for _ in range(round(8 * cpu_ms)):
        array = kept if MENDED == "allocation" else bytearray(ARRAY_BYTES)
        array[-1] = 1
        del array


@functools.cache
def log() -> TextIO:
    return open(os.devnull, "w")


def log_lines(cpu_ms: float) -> None:
    for line in range(1, round(700 * cpu_ms), 100 if MENDED == "text-output" else 1):
        print(line, 1 / line, line / 7, file=log())
