"""Fit a chain of pendulums to logged episodes through a differentiable simulator (JAX)."""

import os
import sys
import time

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import jax.numpy as jnp
import numpy as np

TRIALS, LINKS, DT, MAX_LEN, EPOCHS = 256, 32, 0.02, 96, 12
LENGTHS = (71, 88, 65, 93, 77, 82, 68, 90, 74, 85, 79, 62, 95, 66)


def simulate(params, torques):
    def advance(state, torque):
        angle, speed = state
        spring = jnp.roll(angle, 1, -1) + jnp.roll(angle, -1, -1) - 2 * angle
        accel = torque - params[0] * jnp.sin(angle) - params[1] * speed + params[2] * spring
        speed = speed + DT * accel
        angle = angle + DT * speed
        return (angle, speed), angle

    rest = jnp.zeros((TRIALS, LINKS), jnp.float32)
    return jax.lax.scan(advance, (rest, rest), torques)[1]


def tracking_loss(params, torques, angles, mask):
    error = jnp.square(simulate(params, torques) - angles).mean(axis=(1, 2))
    return (error * mask).sum() / mask.sum()


@jax.jit
def fit_step(params, torques, angles, mask):
    return params - 0.5 * jax.grad(tracking_loss)(params, torques, angles, mask)


def load_episode(seed, length, pad):
    rng = np.random.default_rng(seed)
    t = DT * np.arange(length)[:, None, None]
    wave = np.sin(2 * t + rng.uniform(0, 6.28, (1, TRIALS, LINKS))).astype(np.float32)
    arrays = [wave, 0.15 * wave, np.ones(length, np.float32)]
    if pad:
        arrays = [np.pad(a, [(0, MAX_LEN - length)] + [(0, 0)] * (a.ndim - 1)) for a in arrays]
    return [jax.device_put(a) for a in arrays]


def fit(params, episodes):
    for _ in range(EPOCHS):
        for episode in episodes:
            params = fit_step(params, *episode)
    return params.block_until_ready()


def main(mode):
    episodes = [load_episode(i, n, mode == "fixed") for i, n in enumerate(LENGTHS)]
    params = jax.device_put(np.array([9.0, 0.5, 2.0], np.float32))
    for _ in range(2):
        params = fit_step(params, *episodes[0]).block_until_ready()

    start = time.perf_counter()
    fit(params, episodes)
    print(f"loop_s {time.perf_counter() - start:.3f}")


if __name__ == "__main__":
    if sys.argv[1:] not in (["slow"], ["fixed"]):
        sys.exit(f"usage: {sys.argv[0]} slow|fixed")
    main(sys.argv[1])
