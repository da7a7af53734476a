"""Each step scans a list that keeps growing. Usage: slows_down.py slow|fixed"""

import multiprocessing as mp
import sys

from burn import burn

returns = []


def episode(_):
    burn(3)
    return [1.0] * 1500


def mean_return():
    return sum(returns if sys.argv[1] == "slow" else returns[-3000:])


with mp.Pool(2) as pool:
    for _ in range(900):
        for rewards in pool.map(episode, range(2)):
            returns += rewards
        mean_return()
