"""Periodic 2-D Burgers flow, Lax-Friedrichs with an adaptive time step (CuPy)."""

import sys
import time

import cupy as cp
import numpy as np

N, STEPS, CFL = 2048, 400, 0.4
DX = 2 * np.pi / N


def initial_flow():
    axis = cp.arange(N, dtype=cp.float32) * DX
    x, y = axis[None, :], axis[:, None]
    return cp.sin(x) * cp.cos(y) + 0.3, 0.5 * cp.cos(2 * x) * cp.sin(y)


def stable_timestep(u, v, mode):
    speed = 0.0
    for field in (u, v):
        if mode == "slow":
            speed += float(np.abs(cp.asnumpy(field)).max())
        else:
            speed += float(cp.abs(field).max())
    return CFL * DX / speed


def advect(q, u, v, dt):
    east, west = cp.roll(q, -1, 1), cp.roll(q, 1, 1)
    north, south = cp.roll(q, -1, 0), cp.roll(q, 1, 0)
    transport = u * (east - west) + v * (north - south)
    return 0.25 * (east + west + north + south) - (0.5 * dt / DX) * transport


def integrate(u, v, steps, mode):
    for _ in range(steps):
        dt = stable_timestep(u, v, mode)
        u, v = advect(u, u, v, dt), advect(v, u, v, dt)
    cp.cuda.Device().synchronize()
    return u, v


def main(mode):
    u, v = initial_flow()
    u, v = integrate(u, v, 3, mode)

    start = time.perf_counter()
    integrate(u, v, STEPS, mode)
    print(f"loop_s {time.perf_counter() - start:.3f}")


if __name__ == "__main__":
    if sys.argv[1:] not in (["slow"], ["fixed"]):
        sys.exit(f"usage: {sys.argv[0]} slow|fixed")
    main(sys.argv[1])
