"""Four threads keep a queue full for a main thread that never waits.

Nothing is wrong with the loaders.
"""

import os
import queue
import threading
import zlib

from burn import burn

SAMPLE = os.urandom(150_000)
ready = queue.Queue(8)


def prefetch():
    for _ in range(100):
        zlib.compress(SAMPLE)
        ready.put(bytes(1000))


def train_step():
    burn(12)


[threading.Thread(target=prefetch).start() for _ in range(4)]
for _ in range(400):
    ready.get()
    train_step()
