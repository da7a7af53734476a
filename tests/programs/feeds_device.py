"""Prepares batches for a stand-in device.

feeds_device.py LIBRARY DEVICE_MS DECODE_MS...    several of the last are one for each rank
"""

import ctypes
import mmap
import os
import sys
import time
from pathlib import Path

DEVICE_MS, *DECODE_MS = (int(word) for word in sys.argv[2:])
RANK = int(os.environ.get("RANK", "0"))


def decode(ms):
    end = time.thread_time() + ms / 1000
    while time.thread_time() < end:
        sum(range(500))


def train(device):
    Path(f"gpus/{RANK}/{os.getpid()}").touch()
    with Path("arrivals").open("a+b") as file:
        file.truncate(8)
        arrivals = ctypes.c_int64.from_buffer(mmap.mmap(file.fileno(), 8))
    for _ in range(25):
        decode(DECODE_MS[RANK])
        if len(DECODE_MS) > 1:
            device.launch_collective(ctypes.byref(arrivals), len(DECODE_MS), DEVICE_MS)
        else:
            device.launch_kernel(DEVICE_MS)
        device.cuStreamSynchronize()


train(ctypes.CDLL(sys.argv[1]))
