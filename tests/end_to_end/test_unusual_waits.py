"""Waits that the library sees only with the help of another call's wrapper."""

from pathlib import Path

import pytest
from harness import PYTHON, mpirun, need_perf, need_two_cpus, program, record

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
DRIVES_SIMULATOR = """
import subprocess, sys, time
simulator = subprocess.Popen(sys.argv[1:], stdin=-1, stdout=-1, text=True, bufsize=1)
for _ in range(12):
    time.sleep(0.04)
    print(40, 0.5, *range(7), file=simulator.stdin)
    print(simulator.stdout.readline(), end="")
simulator.communicate()
"""
# As Octave's fgetl does on a pipe of popen2.
POLLS_THROUGH_STDIO = """
import ctypes, os, time
libc = ctypes.CDLL(None)
libc.fdopen.restype = ctypes.c_void_p
answers, child_end = os.pipe2(os.O_NONBLOCK)
child_start, requests = os.pipe()
if os.fork() == 0:
    os.close(requests)
    while os.read(child_start, 1):
        time.sleep(0.02)
        os.write(child_end, b"a")
    os._exit(0)
stream = ctypes.c_void_p(libc.fdopen(answers, b"r"))
for _ in range(10):
    os.write(requests, b"r")
    while libc.getc(stream) < 0:
        time.sleep(0.08)
        libc.clearerr(stream)
os.close(requests)
os.wait()
"""
BLOCKS_EVENT_LOOP = """
import asyncio, time
async def score():
    await asyncio.sleep(0.01)
    for _ in range(10):
        await asyncio.sleep(0)
        time.sleep(0.05)
async def play():
    simulator = await asyncio.create_subprocess_exec("cat", stdin=-1, stdout=-1)
    for _ in range(3):
        simulator.stdin.write(b"step\\n")
        await asyncio.gather(score(), simulator.stdout.readline())
    simulator.stdin.close()
    await simulator.wait()
asyncio.run(play())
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


@pytest.mark.parametrize("fortified", [0, 2])
def test_a_simulator_that_uses_scanf_and_printf_is_followed_both_ways(fortified):
    Path("job.py").write_text(DRIVES_SIMULATOR)
    recorded = record(PYTHON, "job.py", program(f"text_simulator_{fortified}"), options=["-q"])
    assert recorded.result.stdout == 12 * "0 1 2 3 4 5 6, 0.5 1 1.5 2 2.5 3 3.5 4 4.5 5\n"
    waits = recorded.sql(
        "SELECT total(waited_s) FROM wait_edges"
        " WHERE through = 'pipe' AND waits_for != role GROUP BY role"
    )
    assert len(waits) == 2
    assert min(waits)[0] > 10 * 0.04


def test_a_sleep_after_an_empty_read_through_stdio_is_a_poll():
    Path("job.py").write_text(POLLS_THROUGH_STDIO)
    assert waited_s(record(PYTHON, "job.py"), "polling") > 0.5


def test_a_sleep_in_an_event_loop_is_no_poll():
    Path("job.py").write_text(BLOCKS_EVENT_LOOP)
    recorded = record(PYTHON, "job.py")
    assert recorded.sql("SELECT * FROM wait_edges WHERE through = 'polling'") == []
    assert recorded.sql("SELECT function FROM replay") == [("score",)]


def test_readers_and_a_writer_wait_for_each_other_at_a_shared_lock():
    """Each round, the readers wait 20 ms for the writer, and that as long for them."""
    assert waited_s(record(program("shares_lock")), "lock") > 10 * 3 * 0.02


def test_threads_that_each_do_one_short_task_are_sampled_and_one_role():
    need_perf()
    recorded = record(program("thread_for_task"))
    # The main thread is a role too if a sample happens to find it at work.
    assert recorded.sql("SELECT name FROM roles WHERE name != 'thread_for_task'") == [("play_out",)]


TWO_HALVES = """import time
def load():
    while time.process_time() < 0.15: pass
def solve():
    while time.process_time() < 0.3: pass
load(); solve()"""


def test_processes_that_each_do_one_short_task_are_sampled_from_their_start():
    need_perf()
    Path("task.py").write_text(TWO_HALVES)
    recorded = record("sh", "-c", f"seq 16 | xargs -P 2 -n 1 {PYTHON} task.py")
    seconds = dict(recorded.sql("SELECT function, total(cpu_s) FROM profile GROUP BY function"))
    assert seconds["load"] > seconds["solve"] / 3
