"""Known calls through mpi4py, which loads MPI at run time. test_mpi.py knows their counts."""

from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
left, right = (world.rank - 1) % world.size, (world.rank + 1) % world.size
sent, got = array("d", [1.0] * 3), array("d", [0.0] * 16)
for _ in range(5):
    MPI.Request.Waitall([world.Irecv(got, left), world.Isend(sent, right)])
    world.Allreduce(MPI.IN_PLACE, sent, MPI.MAX)
world.Allgatherv(sent, [got, [3] * world.size])
world.Barrier()
