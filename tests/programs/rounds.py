"""Two actors in lockstep. It prints its own count of steps a second, from the first to the last.

    rounds.py ROUNDS [WAY...]

With 0 rounds it goes on until a file named stop exists. The ways:
  crowded      all run on one CPU
  by-clock     a step begins every 40 ms, however quick it is
  checkpoints  every 50th step is followed by a long one
  grows        each step scans a list that keeps growing
  two-kinds    the steps of the second half are four times as long
  slow-start   a second passes before the first step
"""

import itertools
import multiprocessing
import os
import sys
import time
from pathlib import Path

ROUNDS, WAYS = int(sys.argv[1]), sys.argv[2:]


def burn(ms):
    end = time.thread_time() + ms / 1000
    while time.thread_time() < end:
        sum(range(500))


def actor(pipe):
    while ms := pipe.recv():
        burn(ms)
        pipe.send(1.0)


def save_checkpoint():
    burn(150)


def mean_return(returns):
    return sum(returns) / len(returns)


def main():
    if "crowded" in WAYS:
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    pipes = []
    for _ in range(2):
        ours, theirs = multiprocessing.Pipe()
        multiprocessing.Process(target=actor, args=[theirs]).start()
        pipes.append(ours)
    burn(1000 if "slow-start" in WAYS else 0)
    Path("pids").write_text(" ".join(str(each.pid) for each in multiprocessing.active_children()))
    returns, times = [], []
    for step in range(ROUNDS) if ROUNDS else itertools.count():
        times.append(time.monotonic())
        ms = 15 if "by-clock" in WAYS else 16 if "two-kinds" in WAYS and 2 * step > ROUNDS else 4
        for pipe in pipes:
            pipe.send(ms)
        rewards = [pipe.recv() for pipe in pipes]
        if "grows" in WAYS:
            returns += rewards * 3000
            mean_return(returns)
        if "checkpoints" in WAYS and step % 50 == 25:
            save_checkpoint()
        if "by-clock" in WAYS:
            time.sleep(max(times[-1] + 0.04 - time.monotonic(), 0))
        if Path("stop").exists():
            break
    for pipe in pipes:
        pipe.send(0)
    print((len(times) - 1) / (times[-1] - times[0]))


main()
