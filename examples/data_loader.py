"""Trains a small PyTorch model from a DataLoader.

    python3 data_loader.py decode|cached|restart|persist

Slow:  python3 data_loader.py decode     its one worker decodes every sample in every epoch
Fixed: python3 data_loader.py cached

Slow:  python3 data_loader.py restart    the epochs are short, and each starts new workers
Fixed: python3 data_loader.py persist
"""

import functools
import math
import sys
from collections.abc import Callable

import torch
from torch.utils.data import DataLoader

FEATURES = 32


def decode(index: int) -> list[float]:
    return [sum(math.sin(index + k * n) for k in range(600)) for n in range(FEATURES)]


class Samples:
    def __init__(self, load: Callable[[int], list[float]]) -> None:
        self.load = load

    def __len__(self) -> int:
        return 128

    def __getitem__(self, index: int) -> object:
        return torch.tensor(self.load(index % 64))


def main() -> None:
    way = sys.argv[1]
    torch.set_num_threads(1)
    samples = Samples(decode)
    if way != "decode":
        samples.load = functools.cache(decode)
        for index in range(len(samples)):
            samples[index]
    is_short = way in ("restart", "persist")
    loader = DataLoader(
        samples,
        batch_size=32,
        num_workers=2 if is_short else 1,
        persistent_workers=way != "restart",
    )
    model = torch.nn.Sequential(
        torch.nn.Linear(FEATURES, 256), torch.nn.Tanh(), torch.nn.Linear(256, FEATURES)
    )
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(120 if is_short else 24):
        for batch in loader:
            for _ in range(1 if is_short else 8):
                loss = torch.nn.functional.mse_loss(model(batch), batch)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
