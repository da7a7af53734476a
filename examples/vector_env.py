"""Steps environments in worker processes, all in time with one learner.

    python3 vector_env.py [--workers N] [--steps N] [--resets] [--rollout N] [--updates N]

Slow:  python3 vector_env.py --resets                 a different environment resets in each step
Fixed: python3 vector_env.py --resets --rollout 16    they meet less often, and the resets even out

Slow:  python3 vector_env.py --updates 40             the workers wait while the learner updates
Fixed: python3 vector_env.py --updates 1
"""

import argparse
import math
import multiprocessing
from multiprocessing.connection import Connection


def simulate(state: float, ticks: int) -> float:
    for _ in range(ticks):
        state += 0.01 * (math.sin(state) - 0.5 * state)
    return state


def reset() -> float:
    """Lets a new world settle, which takes as long as many steps."""
    return simulate(1.0, 400_000)


def serve(pipe: Connection, index: int, workers: int, resets: bool) -> None:
    state = 1.0
    while steps := pipe.recv():
        for step in steps:
            if resets and step % workers == index:
                state = reset()
            state = simulate(state, 40_000 if resets else 100_000)
        pipe.send(state)


def update(weight: float, states: list[float]) -> float:
    for _ in range(2500):
        weight -= 1e-4 * sum(math.tanh(weight * state) - 0.5 for state in states) / len(states)
    return weight


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--steps", type=int, default=64)
    parser.add_argument("--resets", action="store_true")
    parser.add_argument("--rollout", type=int, default=1, help="steps between two meetings")
    parser.add_argument("--updates", type=int, default=0, help="after each meeting")
    options = parser.parse_args()
    pipes = []
    for index in range(options.workers):
        ours, theirs = multiprocessing.Pipe()
        arguments = (theirs, index, options.workers, options.resets)
        multiprocessing.Process(target=serve, args=arguments).start()
        pipes.append(ours)
    weight = 0.0
    for first in range(0, options.steps, options.rollout):
        for pipe in pipes:
            pipe.send(range(first, first + options.rollout))
        states = [pipe.recv() for pipe in pipes]
        for _ in range(options.updates):
            weight = update(weight, states)
    for pipe in pipes:
        pipe.send(None)
    print(f"weight {weight:.3f}")


if __name__ == "__main__":
    main()
