"""Threads sort while they hold a replay buffer's lock. Usage: replay_lock.py slow|fixed"""

import contextlib
import sys
import threading

import numpy as np

lock = threading.Lock() if sys.argv[1] == "slow" else contextlib.nullcontext()
priorities = np.random.default_rng(0).random(60_000)


def sample_by_priority():
    with lock:
        return np.sort(priorities)[-32:]


threads = [
    threading.Thread(target=lambda: [sample_by_priority() for _ in range(300)]) for _ in range(4)
]
[t.start() for t in threads]
[t.join() for t in threads]
