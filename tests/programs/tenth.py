"""Workers whose CPU time is known by function: python3 tenth.py WORKERS SECONDS MILLISECONDS

In each round a worker sleeps, and then has a tenth of so many milliseconds in after_waking. Each
prints the CPU time that it has measured there.
"""

import os
import sys
import time


def after_waking(until):
    while time.thread_time() < until:
        sum(range(400))


def the_rest(until):
    while time.thread_time() < until:
        sum(range(400))


def work(seconds, round_s):
    spent_s, end = 0, time.monotonic() + seconds
    while time.monotonic() < end:
        time.sleep(round_s / 10)
        start = time.thread_time()
        after_waking(start + round_s / 10)
        spent_s += time.thread_time() - start
        the_rest(start + round_s)
    os.write(1, f"{spent_s}\n".encode())


for _ in range(int(sys.argv[1])):
    if os.fork() == 0:
        work(float(sys.argv[2]), float(sys.argv[3]) / 1000)
        os._exit(0)
for _ in range(int(sys.argv[1])):
    os.wait()
