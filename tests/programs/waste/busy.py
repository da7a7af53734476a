"""Python that looks busy. Each way has one kind of waste: busy.py WAY"""

import logging
import math
import multiprocessing as mp
import os
import sys


def keep_transitions(buffer, step):
    buffer.append([[step, i] for i in range(300)])


def collects():
    buffer = []
    for step in range(12_000):
        keep_transitions(buffer, step)


def advance(steps):
    return sum(i * i for i in range(steps))


def report(out, step):
    print(f"{step} {math.sin(step)} {math.cos(step)} {math.tan(step)} {step / 7}", file=out)


def prints():
    with open(os.devnull, "w") as out:
        for step in range(250_000):
            advance(10)
            report(out, step)


def trace_step(step):
    logging.info("step %d of %s", step, "training")


def logs():
    logging.basicConfig(filename=os.devnull, level=logging.INFO)
    for step in range(80_000):
        advance(60)
        trace_step(step)


def normalise(field):
    return (field - 1.0) * 0.5


def faults():
    os.environ["NUMPY_MADVISE_HUGEPAGE"] = "0"
    import numpy as np

    field = np.ones(5_000_000)
    for _ in range(50):
        normalise(field)


def compiles():
    import numba
    import numpy as np

    for scale in range(3):
        numba.njit(lambda x, scale=scale: np.median(np.sort(x)) * scale)(np.ones(9))


def await_turn(turn, wanted):
    while turn.value != wanted:
        pass


def learn():
    advance(300_000)


def act(turn):
    for _ in range(60):
        await_turn(turn, 1)
        advance(40_000)
        turn.value = 0


def spins():
    turn = mp.RawValue("i", 0)
    actor = mp.Process(target=act, args=(turn,))
    actor.start()
    for _ in range(60):
        learn()
        turn.value = 1
        await_turn(turn, 0)
    actor.join()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
