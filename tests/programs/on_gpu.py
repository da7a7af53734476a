"""Jobs for a real GPU.

on_gpu.py WAY     one of the functions in WAYS
"""

import multiprocessing
import os
import sys


def decode(rounds):
    total = 0
    for i in range(rounds):
        total += i * i % 7
    return total


def network(width, depth):
    from torch import nn

    layers = (each for _ in range(depth) for each in (nn.Linear(width, width), nn.ReLU()))
    return nn.Sequential(*layers).cuda()


def learn(model, batch):
    loss = model(batch).square().mean()
    loss.backward()
    return loss


def overlap():
    """Most of its CPU time is in decode, while the GPU works."""
    import torch

    model, batch = network(2048, 8), torch.randn(8192, 2048, device="cuda")
    for _ in range(150):
        loss = learn(model, batch)
        decode(400_000)
        loss.item()


class Samples:
    def __len__(self):
        return 4096

    def __getitem__(self, index):
        import torch

        return torch.full((2048,), float(decode(20_000)))


def loader():
    from torch.utils.data import DataLoader

    model = network(2048, 8)
    for batch in DataLoader(Samples(), 64, pin_memory=True):
        learn(model, batch.cuda(non_blocking=True)).item()


def copies():
    import torch

    states = torch.randn(32768, 2048)
    for _ in range(150):
        states.cuda().sum().item()


def act():
    import torch

    policy = network(64, 3)
    with torch.no_grad():
        for _ in range(2000):
            policy(torch.as_tensor([0.5] * 64, device="cuda")).argmax().item()


def actors():
    import torch  # noqa: F401, since they are forked with it

    pool = [multiprocessing.get_context("fork").Process(target=act) for _ in range(8)]
    for each in pool:
        each.start()
    for each in pool:
        each.join()


def late_rank():
    import torch
    from torch import distributed

    # NCCL lets ranks share a GPU only if it takes them for different nodes.
    os.environ["NCCL_HOSTID"] = "node" + os.environ["RANK"]
    distributed.init_process_group("nccl", device_id=torch.device("cuda:0"))
    gradients = torch.ones(1 << 18, device="cuda")
    for _ in range(50):
        decode(2_000_000 if distributed.get_rank() == 1 else 200_000)
        distributed.all_reduce(gradients)
        torch.cuda.synchronize()
    distributed.destroy_process_group()


def with_jax():
    import jax

    power = jax.jit(lambda matrix: jax.numpy.linalg.matrix_power(matrix, 256).sum())
    matrix = jax.numpy.ones((8192, 8192)) / 8192
    for _ in range(300):
        float(power(matrix))


def with_cupy():
    import cupy

    matrix = cupy.ones((8192, 8192), dtype="f") / 8192
    for _ in range(200):
        float((matrix @ matrix).sum())


WAYS = [overlap, loader, copies, actors, late_rank, with_jax, with_cupy]
{way.__name__: way for way in WAYS}[sys.argv[1]]()
