"""Does nothing but hand over, and prints the mean time of one hand-over.

hands_over.py ping_pong|queue|pipe_writes|file_writes|lock COUNT
"""

import os
import queue
import sys
import tempfile
import threading
import time


def ping_pong(count):
    """A byte to another process and back, through two pipes."""
    from_parent, to_child = os.pipe()
    from_child, to_parent = os.pipe()
    if os.fork() == 0:
        for _ in range(count):
            os.write(to_parent, os.read(from_parent, 1))
        os._exit(0)
    for _ in range(count):
        os.write(to_child, b"x")
        os.read(from_child, 1)
    os.wait()


def through_queue(count):
    """An item to another thread, through a queue that is short enough for both to wait."""
    items = queue.Queue(16)

    def consume():
        for _ in range(count):
            items.get()

    consumer = threading.Thread(target=consume)
    consumer.start()
    for item in range(count):
        items.put(item)
    consumer.join()


def pipe_writes(count):
    """A short line into a pipe, which another process empties."""
    from_parent, to_child = os.pipe()
    if os.fork() == 0:
        os.close(to_child)
        while os.read(from_parent, 1 << 16):
            pass
        os._exit(0)
    for _ in range(count):
        os.write(to_child, b"step 1 loss 0.5\n")
    os.close(to_child)
    os.wait()


def file_writes(count):
    """A short line into a file."""
    with tempfile.TemporaryFile() as file:
        descriptor = file.fileno()
        for _ in range(count):
            os.write(descriptor, b"step 1 loss 0.5\n")


def lock(count):
    """A lock that nobody else wants."""
    free = threading.Lock()
    for _ in range(count):
        with free:
            pass


PATTERNS = {
    "ping_pong": ping_pong,
    "queue": through_queue,
    "pipe_writes": pipe_writes,
    "file_writes": file_writes,
    "lock": lock,
}

if __name__ == "__main__":
    times = int(sys.argv[2])
    start_ns = time.perf_counter_ns()
    PATTERNS[sys.argv[1]](times)
    print("ns_per_call", (time.perf_counter_ns() - start_ns) / times)
