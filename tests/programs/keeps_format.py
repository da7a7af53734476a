"""The job in tests/fixtures/formats: two ranks with marks, of which the second is late."""

import time

import perfwrap
from mpi4py import MPI


def simulate(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass


world = MPI.COMM_WORLD
total = memoryview(bytearray(8)).cast("d")
for _ in range(40):
    with perfwrap.phase("simulate"):
        simulate(0.01 + 0.03 * world.rank)
    world.Allreduce(MPI.IN_PLACE, total)
    perfwrap.step()
