"""Lockstep environments: one slow reset holds up all the others.

Usage: reset_stalls.py slow|fixed
"""

import multiprocessing as mp
import random
import sys
import time

from burn import burn


def step_env():
    burn(0.3)


def reload_level():
    time.sleep(0.12 if sys.argv[1] == "slow" else 0.002)


def serve(line, seed):
    dice = random.Random(seed)
    while line.recv():
        step_env()
        if dice.random() < 0.01:
            reload_level()
        line.send(0)


lines = [mp.Pipe() for _ in range(4)]
envs = [mp.Process(target=serve, args=(far, seed)) for seed, (_, far) in enumerate(lines)]
[env.start() for env in envs]
for _ in range(1000):
    [near.send(True) for near, _ in lines]
    [near.recv() for near, _ in lines]
[near.send(False) for near, _ in lines]
