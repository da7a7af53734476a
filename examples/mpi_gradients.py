"""Fits a line by gradient descent. Each rank takes its share of the data, and they average.

Slow:  mpiexec.mpich -n 2 python3 mpi_gradients.py      Debian's mpi4py is built for Open MPI
Fixed: mpiexec.openmpi -n 2 python3 mpi_gradients.py
"""

import random

from mpi4py import MPI


def gradient(weight: float, data: list[tuple[float, float]]) -> float:
    total = 0.0
    for x, y in data:
        total += (weight * x - y) * x
    return total / len(data)


def main() -> None:
    world = MPI.COMM_WORLD
    generator = random.Random(1)
    inputs = [generator.gauss(0, 1) for _ in range(100_000)]
    data = [(x, 3 * x) for x in inputs[world.rank :: world.size]]
    weight = 0.0
    for _ in range(800):
        weight -= 0.05 * world.allreduce(gradient(weight, data)) / world.size
    if world.rank == 0:
        print(f"weight {weight:.3f}")


if __name__ == "__main__":
    main()
