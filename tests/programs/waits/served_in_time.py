"""The main thread asks three helpers for batches, which they have ready before it needs them.

Many short threads come and go first, as under a wrapper script or during imports.
"""

import multiprocessing
import threading

from burn import burn

ROUNDS = 30


def prepare(pipe):
    for _ in range(ROUNDS):
        burn(2)
        pipe.send("batch")
        pipe.recv()


def train_step():
    burn(15)


for _ in range(60):
    passing = threading.Thread()
    passing.start()
    passing.join()
pipes = [multiprocessing.Pipe() for _ in range(3)]
for _, theirs in pipes:
    multiprocessing.Process(target=prepare, args=(theirs,)).start()
for _ in range(ROUNDS):
    for ours, _ in pipes:
        ours.recv()
        train_step()
        ours.send("next")
