"""Waits that the library sees only with the help of another call's wrapper."""

from pathlib import Path

from harness import PYTHON, mpirun, need_two_cpus, record

# The child reads one part, and sleeps before it takes the rest.
THROUGH_POPEN = """
import ctypes, sys, time
libc = ctypes.CDLL(None)
libc.popen.restype = ctypes.c_void_p
reader = "import os, time\\nwhile os.read(0, 65536): time.sleep(0.03)"
def save():
    out = ctypes.c_void_p(libc.popen(f"exec {sys.executable} -c '{reader}'".encode(), b"w"))
    libc.fwrite(bytes(1 << 19), ctypes.c_size_t(1), ctypes.c_size_t(1 << 19), out)
    libc.pclose(out)
for _ in range(4):
    time.sleep(0.1)
    save()
"""
PROBES = """
import time
from mpi4py import MPI
world = MPI.COMM_WORLD
for _ in range(10):
    if world.rank == 1:
        time.sleep(0.1)
        world.send(1, 0)
        continue
    while not world.Iprobe(1):
        time.sleep(0.01)
    world.recv(source=1)
"""


def waited_s(recorded, through):
    query = "SELECT total(waited_s) FROM wait_edges WHERE through = ? AND waits_for NOT NULL"
    return recorded.sql(query, through)[0][0]


def test_each_pipe_of_popen_is_followed_to_its_own_reader():
    """Each of the four writes outlasts six of its reader's sleeps."""
    Path("job.py").write_text(THROUGH_POPEN)
    assert waited_s(record(PYTHON, "job.py"), "pipe") > 3 * 6 * 0.03


def test_a_rank_that_sleeps_after_an_empty_probe_polls():
    need_two_cpus()
    Path("job.py").write_text(PROBES)
    recorded = record(*mpirun("openmpi", 2), PYTHON, "job.py")
    assert waited_s(recorded, "polling") > 0.5
    assert recorded.sql("SELECT worker FROM late_workers") == [("rank 1",)]
