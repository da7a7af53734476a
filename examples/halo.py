"""Ranks in a ring relax a strip of a grid, and swap its edges after every sweep.

    mpirun -np N python3 halo.py [SWEEPS]

Slow:  mpirun -np 2 --mca btl self,tcp python3 halo.py     as copied from an old cluster's script
Fixed: mpirun -np 2 --mca btl self,vader python3 halo.py
"""

import sys

import numpy as np
from mpi4py import MPI

SWEEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 60_000
ROWS, COLUMNS = 6, 512


def main() -> None:
    world = MPI.COMM_WORLD
    above, below = (world.rank - 1) % world.size, (world.rank + 1) % world.size
    strip = np.full((ROWS, COLUMNS), float(world.rank))
    for _ in range(SWEEPS):
        world.Sendrecv(strip[1], above, recvbuf=strip[-1], source=below)
        world.Sendrecv(strip[-2], below, recvbuf=strip[0], source=above)
        strip[1:-1] = (strip[:-2] + strip[2:]) / 2
    if world.rank == 0:
        print(f"mean {strip.mean():.3f}")


if __name__ == "__main__":
    main()
