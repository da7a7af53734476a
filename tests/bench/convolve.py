"""Trains a small convolutional network on noise, with PyTorch."""

import torch
from torch import nn

network = nn.Sequential(
    nn.Conv2d(3, 16, 3),
    nn.ReLU(),
    nn.MaxPool2d(2),
    nn.Flatten(),
    nn.Linear(16 * 15 * 15, 128),
    nn.Tanh(),
    nn.Linear(128, 10),
)
optimizer = torch.optim.Adam(network.parameters())


def learn(images: torch.Tensor, labels: torch.Tensor) -> None:
    optimizer.zero_grad()
    nn.functional.cross_entropy(network(images), labels).backward()
    optimizer.step()


for _ in range(600):
    learn(torch.randn(64, 3, 32, 32), torch.randint(10, (64,)))
