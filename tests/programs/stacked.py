"""Threads whose stacks are known. It prints the lines at which they stay."""

import os
import sys
import threading
import time


def here():
    return sys._getframe(1).f_lineno


def größe_计算(until):
    print("busy", here() + 1, flush=True)
    while time.monotonic() < until: sum(range(20000))  # noqa: E701 # fmt: skip


def generate(until):
    yield größe_计算(until)


def compute(until):
    list(generate(until))


def doze():
    print("dozing", here() + 1, flush=True)
    time.sleep(1.2)


def churn(depth):
    """Makes and frees code objects and frames as fast as it can."""
    return eval(compile(f"churn({depth - 1})", f"made{depth}", "eval")) if depth else 0


def main():
    until = time.monotonic() + 1.2
    if sys.argv[1:] == ["churn"]:
        while time.monotonic() < until + 1:
            churn(200)
        return
    if os.fork() == 0:
        doze()
        os._exit(0)
    threads = [threading.Thread(target=compute, args=(until,)) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    os.wait()


main()
