"""Python threads that compute 30 frames deep: python3 load.py THREADS SECONDS"""

import sys
import threading
import time


def compute(depth: int, until: float) -> None:
    if depth > 0:
        return compute(depth - 1, until)
    while time.monotonic() < until:
        sum(abs(n) for n in range(100))


if __name__ == "__main__":
    until = time.monotonic() + float(sys.argv[2])
    for _ in range(int(sys.argv[1]) - 1):
        threading.Thread(target=compute, args=(30, until)).start()
    compute(30, until)
