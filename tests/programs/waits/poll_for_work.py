"""Workers poll a shared counter for the next round, with short sleeps.

Usage: poll_for_work.py slow|fixed
"""

import multiprocessing as mp
import sys
import time

from burn import burn

ROUNDS = 100
started, finished = mp.Value("i", 0, lock=False), mp.Array("i", 2, lock=False)


def worker(me):
    for this in range(1, ROUNDS + 1):
        while started.value < this:
            time.sleep(0.0005)
        burn(10)
        finished[me] = this


def plan_next_round():
    burn(40 if sys.argv[1] == "slow" else 2)


workers = [mp.Process(target=worker, args=(me,)) for me in range(2)]
[w.start() for w in workers]
for this in range(1, ROUNDS + 1):
    plan_next_round()
    started.value = this
    while min(finished) < this:
        time.sleep(0.0005)
[w.join() for w in workers]
