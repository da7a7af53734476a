"""Trains PPO with Stable-Baselines3, on CartPole with physics of any cost.

    python3 sb3_ppo.py [--physics TICKS] [--processes] [--epochs N] [--evaluate-every STEPS]

Slow:  python3 sb3_ppo.py --physics 30000                 slow environments, one after the other
Fixed: python3 sb3_ppo.py --physics 30000 --processes

Slow:  python3 sb3_ppo.py --processes --envs 8 --steps 8192   a step is cheaper than handing it over
Fixed: python3 sb3_ppo.py --envs 8 --steps 8192

Slow:  python3 sb3_ppo.py --physics 30000 --processes --epochs 100    they wait for the learner
Fixed: python3 sb3_ppo.py --physics 30000 --processes

Slow:  python3 sb3_ppo.py --physics 30000 --processes --evaluate-every 256    and for evaluations
Fixed: python3 sb3_ppo.py --physics 30000 --processes --evaluate-every 4096
"""

import argparse
import math
import time
from functools import partial
from typing import Any

import gymnasium


class Costly(gymnasium.Wrapper):  # type: ignore[misc]
    def __init__(self, ticks: int) -> None:
        super().__init__(gymnasium.make("CartPole-v1", max_episode_steps=40))
        self.ticks = ticks

    def step(self, action: Any) -> Any:
        integrate(self.ticks)
        return self.env.step(action)


def integrate(ticks: int) -> float:
    angle = 1.0
    for _ in range(ticks):
        angle += 0.01 * math.sin(angle)
    return angle


def main() -> None:
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.callbacks import ConvertCallback, EvalCallback
    from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor

    parser = argparse.ArgumentParser()
    parser.add_argument("--physics", type=int, default=0)
    parser.add_argument("--processes", action="store_true")
    parser.add_argument("--envs", type=int, default=2)
    parser.add_argument("--steps", type=int, default=2048, help="of each environment")
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--evaluate-every", type=int)
    given = parser.parse_args()

    torch.set_num_threads(1)
    makers = [partial(Costly, given.physics)] * given.envs
    envs = SubprocVecEnv(makers, "fork") if given.processes else DummyVecEnv(makers)
    model = PPO("MlpPolicy", envs, n_steps=256, batch_size=128, n_epochs=given.epochs, seed=0)
    evaluation = given.evaluate_every and EvalCallback(
        VecMonitor(DummyVecEnv(makers[:1])),
        n_eval_episodes=8,
        eval_freq=given.evaluate_every,
        verbose=0,
    )
    times: list[float] = []

    def note_time(*_: Any) -> bool:
        times.append(time.perf_counter())
        return True

    clock = ConvertCallback(note_time)

    model.learn(given.steps * given.envs, [clock, evaluation] if evaluation else clock)
    print(len(times) - 1, "rounds in", times[-1] - times[0])

    envs.close()


if __name__ == "__main__":
    main()
