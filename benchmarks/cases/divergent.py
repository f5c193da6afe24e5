"""Loops whose length differs from one work-item to the next."""

import numpy as np

from harness.case import Case, Expect, Setup, roundings
from harness.job import Array, Launch, result, source


def escape_times(points: Array, limit: int) -> tuple[Array, Array]:
    """The least and the most iterations after which `float` arithmetic can leave the circle.

    The orbit is chaotic, so a bound on its error is carried along with it.
    """
    least, most = np.full(len(points), limit), np.full(len(points), limit)
    live, z, error = np.arange(len(points)), np.zeros_like(points), np.zeros(len(points))
    for step in range(limit):
        radius = abs(z)
        slack = error + 2 * roundings(2)
        doubtful = live[radius + slack > 2]
        least[doubtful] = np.minimum(least[doubtful], step)
        most[live[radius - slack > 2]] = step
        keep = (radius - slack <= 2) & (error < 2)
        live, z, radius, error = live[keep], z[keep], radius[keep], error[keep]
        c = points[live]
        error = error * (2 * radius + error) + 2 * roundings(3) * ((radius + error) ** 2 + abs(c))
        z = z * z + c
    return least, most


def mandelbrot(setup: Setup) -> Case:
    """Escape times of the Mandelbrot set."""
    width, height, step, limit = setup.pick((45, 35, 2**-4, 64), (768, 512, 2**-8, 256))
    out = result((height, width), np.int32)
    scalars = np.int32(width), np.int32(height), np.float32(step), np.int32(limit)
    launch = Launch("mandelbrot", (width, height), (16, 16), [out, *scalars])
    y, x = np.mgrid[:height, :width] * step
    least, most = escape_times((x - 2 + (y - 1) * 1j).ravel(), limit)
    spread = (most - least).reshape(height, width)
    return Case([launch], [Expect(out, (least + most) / 2, spread / 2)])


def collatz(setup: Setup) -> Case:
    """The length of each number's Collatz sequence, in 64 bits."""
    n = setup.pick(300, 200_000)
    out = result(n, np.uint32)
    launch = Launch("collatz", (n,), (64,), [out, np.uint32(n)])
    steps, live, value = np.zeros(n, np.uint32), np.arange(1, n), np.arange(2, n + 1)
    while len(live):
        steps[live] += 1
        value = np.where(value & 1, 3 * value + 1, value >> 1)
        live, value = live[value != 1], value[value != 1]
    return Case([launch], [Expect(out, steps)])


def binary_search(setup: Setup) -> Case:
    """Where each key belongs in a sorted table."""
    n, length = setup.pick((1001, 777), (500_001, 100_000))
    table, keys = np.sort(setup.bits(length, np.uint32)), setup.bits(n, np.uint32)
    out = result(n, np.int32)
    sizes = np.int32(length), np.int32(n)
    launch = Launch("lower_bound", (n,), (128,), [source(table), source(keys), out, *sizes])
    return Case([launch], [Expect(out, np.searchsorted(table, keys))])


CASES = mandelbrot, collatz, binary_search
