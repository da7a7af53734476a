"""Python calls the C library, which calls Python, which calls zlib. Then it waits, in Python."""

import ctypes
import os
import time
import zlib

NOISE = os.urandom(200_000)


class Sorter:
    def compare(self, _left, _right):
        return len(zlib.compress(NOISE)) % 2

    def sort(self):
        callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(self.compare)
        ctypes.CDLL(None).qsort((ctypes.c_int * 8)(), 8, 4, callback)


def rest():
    time.sleep(0.5)


while time.thread_time() < 0.8:
    Sorter().sort()
rest()
