"""Three actors walk a slippery corridor, and one learner improves their policy by Q-learning.
An actor sends a batch of steps, and waits for the policy that was learned from it.

    python3 actor_learner.py [PASSES]    the learner goes over each batch so many times

Slow:  python3 actor_learner.py 16
Fixed: python3 actor_learner.py 8        `learn` is twice as fast, and the policy as good
"""

import multiprocessing
import random
import sys
from multiprocessing.connection import Connection

ACTORS, BATCHES_EACH, STEPS = 3, 40, 4000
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


def act(seed: int, learner: Connection) -> None:
    rng = random.Random(seed)
    for _ in range(BATCHES_EACH):
        learner.send(walk(learner.recv(), rng))
    learner.recv()


def learn(values: list[float], batch: Batch, passes: int) -> None:
    for _ in range(passes):
        for cell, move, reached in batch:
            later = max(values[2 * reached : 2 * reached + 2], default=0.0)
            target = 1.0 if reached == CELLS else DISCOUNT * later
            values[2 * cell + move] += RATE * (target - values[2 * cell + move])


def train(actors: list[Connection], passes: int) -> None:
    values = [0.0] * (2 * CELLS)
    for actor in actors:
        actor.send(values)
    for _ in range(BATCHES_EACH):
        for actor in actors:
            learn(values, actor.recv(), passes)
            actor.send(values)
    right = sum(values[2 * cell + 1] > values[2 * cell] for cell in range(CELLS))
    print(f"The policy goes the right way in {right} of {CELLS} cells.")


def main() -> None:
    passes = int(sys.argv[1]) if len(sys.argv) > 1 else 16
    pipes = [multiprocessing.Pipe() for _ in range(ACTORS)]
    parts = [multiprocessing.Process(target=act, args=(i, pipes[i][1])) for i in range(ACTORS)]
    parts.append(multiprocessing.Process(target=train, args=([ends[0] for ends in pipes], passes)))
    for part in parts:
        part.start()
    for part in parts:
        part.join()


if __name__ == "__main__":
    main()
