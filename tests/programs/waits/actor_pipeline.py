"""Four actors feed one batcher, which feeds one learner. Usage: actor_pipeline.py slow|fixed"""

import multiprocessing as mp
import sys

from burn import burn

STEPS = 1200


def act():
    burn(0.5)


def stack_frames():
    burn(4 if sys.argv[1] == "slow" else 1)


def learn():
    burn(0.7)


def stage(step, count, source, sink):
    for _ in range(count):
        if source:
            source.get()
        step()
        if sink:
            sink.put(bytes(500))


frames, batches = mp.Queue(8), mp.Queue(8)
members = [mp.Process(target=stage, args=(act, STEPS // 4, None, frames)) for _ in range(4)]
members += [
    mp.Process(target=stage, args=(stack_frames, STEPS, frames, batches)),
    mp.Process(target=stage, args=(learn, STEPS, batches, None)),
]
[m.start() for m in members]
[m.join() for m in members]
