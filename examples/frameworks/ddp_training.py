"""Trains one model on several ranks, with PyTorch's DDP over Gloo.

    torchrun --nproc-per-node 2 ddp_training.py WAY

Slow:  torchrun --nproc-per-node 2 ddp_training.py late     rank 1 alone prepares longer batches
Fixed: torchrun --nproc-per-node 2 ddp_training.py even

Slow:  torchrun --nproc-per-node 2 ddp_training.py large    gradients are exchanged for tiny batches
Fixed: torchrun --nproc-per-node 2 ddp_training.py even
"""

import math
import sys
import time

import torch
import torch.distributed as dist


def augment(ticks: int) -> float:
    return sum(math.sin(tick) for tick in range(ticks))


def main() -> None:
    way = sys.argv[1]
    dist.init_process_group("gloo")
    rank = dist.get_rank()
    width = 2048 if way == "large" else 64
    layers = [torch.nn.Linear(width, width), torch.nn.BatchNorm1d(width), torch.nn.Linear(width, 1)]
    model = torch.nn.parallel.DistributedDataParallel(
        torch.nn.Sequential(*layers), gradient_as_bucket_view=True
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    ticks = {"late": 500_000 if rank == 1 else 20_000, "even": 260_000, "large": 0}[way]
    rounds = 200
    start = time.perf_counter()
    for _ in range(rounds):
        augment(ticks)
        optimizer.zero_grad()
        model(torch.randn(4, width)).square().mean().backward()
        optimizer.step()
    if rank == 0:
        print(rounds, "rounds in", time.perf_counter() - start)
    dist.barrier()  # or Gloo may still hold a tensor as Python ends, and abort
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
