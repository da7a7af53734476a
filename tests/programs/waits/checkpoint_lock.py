"""A thread that saves now and then compresses under a lock, which is free at all other times."""

import os
import queue
import sys
import threading
import zlib

lock = threading.Lock()
memory = os.urandom(6_000_000)


def serialize():
    with lock:
        if sys.argv[1] == "slow":
            return zlib.compress(memory)
    return zlib.compress(memory)


def save_checkpoints(requests):
    while requests.get() is not None:
        serialize()


def remember():
    with lock:
        return len(memory)


def learn():
    return sum(i * i for i in range(20_000))


requests = queue.Queue()
saver = threading.Thread(target=save_checkpoints, args=(requests,))
saver.start()
for step in range(3000):
    if step % 300 == 0:
        requests.put(step)
    remember()
    learn()
requests.put(None)
saver.join()
