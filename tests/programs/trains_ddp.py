"""Two processes train one model with PyTorch's DDP over Gloo, and the first prints its weights."""

import os

import torch
import torch.distributed as dist

rank = int(os.fork() == 0)
dist.init_process_group("gloo", init_method=f"file://{os.getcwd()}/meet", rank=rank, world_size=2)
torch.set_num_threads(1)
torch.manual_seed(rank)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for _ in range(100):
    optimizer.zero_grad()
    model(torch.randn(16, 8)).square().mean().backward()
    optimizer.step()
dist.barrier()
if rank == 0:
    print(model.module.weight.tolist())
    os.wait()
