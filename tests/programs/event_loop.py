"""Two processes pass a message to and fro, each in an event loop.

event_loop.py held      each holds its message back until a timer ends
event_loop.py spinning  each computes, and a third polls a ready descriptor that it never reads
"""

import os
import select
import socket
import sys
import time


def converse(own, is_held):
    for _ in range(150):
        select.select([own], [], [], 10)
        own.recv(1)
        if is_held:
            select.select([quiet], [], [], 0.005)
        else:
            until = time.thread_time() + 0.005
            while time.thread_time() < until:
                pass
        own.send(b"x")


def spin():
    ready, done = os.pipe()
    os.write(done, b"x")
    loop = select.epoll()
    loop.register(ready)
    until = time.monotonic() + 1.5
    while time.monotonic() < until:
        loop.poll(1, 1)


first, second = socket.socketpair()
quiet, _never_written = os.pipe()
held = sys.argv[1] == "held"
if not held and os.fork() == 0:
    spin()
    os._exit(0)
if os.fork() == 0:
    converse(second, held)
    os._exit(0)
second.send(b"x")
converse(first, held)
for _ in range(1 if held else 2):
    os.wait()
