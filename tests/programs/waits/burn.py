"""CPU time of a known length, so that every case's true gain can be worked out."""

import time


def burn(ms):
    end = time.thread_time() + ms / 1e3
    while time.thread_time() < end:
        sum(range(400))
