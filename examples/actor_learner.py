"""Three actors walk a slippery corridor, and one learner improves their policy by Q-learning.

    python3 actor_learner.py [PASSES]    the learner goes over each batch so many times

Slow:  python3 actor_learner.py 16
Fixed: python3 actor_learner.py 8        `learn` is twice as fast, and the policy as good
"""

import multiprocessing
import random
import sys
from multiprocessing.queues import Queue
from multiprocessing.sharedctypes import RawArray
from typing import Any

ACTORS, BATCHES_EACH, STEPS = 3, 60, 4000
CELLS, SLIP, EXPLORE, RATE, DISCOUNT = 12, 0.1, 0.3, 0.01, 0.9

Batch = list[tuple[int, int, int]]  # the cell, the move, and the cell that it led to


def walk(values: list[float], rng: random.Random) -> Batch:
    batch, cell = [], 0
    for _ in range(STEPS):
        left, right = values[2 * cell : 2 * cell + 2]
        move = rng.randrange(2) if left == right or rng.random() < EXPLORE else int(right > left)
        goes_right = bool(move) != (rng.random() < SLIP)
        reached = max(cell + (1 if goes_right else -1), 0)
        batch.append((cell, move, reached))
        cell = reached % CELLS
    return batch


def act(seed: int, policy: Any, batches: "Queue[Batch]") -> None:
    rng = random.Random(seed)
    for _ in range(BATCHES_EACH):
        batches.put(walk(policy[:], rng))


def learn(values: list[float], batch: Batch, passes: int) -> None:
    for _ in range(passes):
        for cell, move, reached in batch:
            later = max(values[2 * reached : 2 * reached + 2], default=0.0)
            target = 1.0 if reached == CELLS else DISCOUNT * later
            values[2 * cell + move] += RATE * (target - values[2 * cell + move])


def main() -> None:
    passes = int(sys.argv[1]) if len(sys.argv) > 1 else 16
    values = [0.0] * (2 * CELLS)
    policy = RawArray("d", values)
    batches: Queue[Batch] = multiprocessing.Queue(maxsize=ACTORS)
    actors = [
        multiprocessing.Process(target=act, args=(seed, policy, batches)) for seed in range(ACTORS)
    ]
    for actor in actors:
        actor.start()
    for _ in range(ACTORS * BATCHES_EACH):
        learn(values, batches.get(), passes)
        policy[:] = values
    for actor in actors:
        actor.join()
    right = sum(values[2 * cell + 1] > values[2 * cell] for cell in range(CELLS))
    print(f"The policy goes the right way in {right} of {CELLS} cells.")


if __name__ == "__main__":
    main()
