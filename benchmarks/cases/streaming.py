"""Kernels that do little with each element of a long array."""

import numpy as np

from harness.case import Case, Expect, Setup, roundings
from harness.job import Launch, result, source, updated


def saxpy(setup: Setup) -> Case:
    """y += a x in place, with a guard."""
    n = setup.pick(5003, 8_000_003)
    x, y = setup.floats(n), updated(setup.floats(n))
    launch = Launch("saxpy", (n,), (256,), [np.int32(n), np.float32(2.5), source(x), y])
    product = 2.5 * x.astype(np.float64)
    tolerance = roundings(2) * (abs(product) + abs(y.initial))
    return Case([launch], [Expect(y, product + y.initial, tolerance)])


def triad4(setup: Setup) -> Case:
    """a + 3 b on float4, in groups of the driver's choice."""
    n = setup.pick(1500, 1 << 20)
    a, b, out = setup.floats(4 * n), setup.floats(4 * n), result(4 * n, np.float32)
    launch = Launch("triad4", (n,), None, [out, source(a), source(b), np.float32(3)])
    product = 3 * b.astype(np.float64)
    return Case([launch], [Expect(out, a + product, roundings(2) * (abs(a) + abs(product)))])


def bias_relu(setup: Setup) -> Case:
    """A network layer's bias and activation, in a grid-stride loop with a division."""
    shape = setup.pick((3, 7, 251), (8, 96, 3025))
    x, bias, out = setup.floats(shape), setup.floats((shape[1], 1)), result(shape, np.float32)
    sizes = map(np.int32, (x.size, shape[1], shape[2]))
    items = setup.pick(512, 65536)
    launch = Launch("bias_relu", (items,), (128,), [source(x), source(bias), out, *sizes])
    return Case([launch], [Expect(out, np.maximum(x + bias, 0))])


def particles(setup: Setup) -> Case:
    """One step of particles that are stored as an array of structures."""
    n = setup.pick(1001, 1_000_001)
    state = updated(setup.floats((n, 2, 3)))
    launch = Launch("advance", (n,), (64,), [state, np.float32(0.125), np.uint32(n)])
    position, velocity = state.initial[:, 0], state.initial[:, 1].copy()
    # The step is a power of two, so each product is exact and fusing changes nothing.
    velocity[:, 1] -= np.float32(9.81) * np.float32(0.125)
    position = position + velocity * np.float32(0.125)
    below = position[:, 1] < 0
    position[below, 1] *= -1
    velocity[below, 1] *= -0.5
    return Case([launch], [Expect(state, np.stack([position, velocity], axis=1))])


CASES = saxpy, triad4, bias_relu, particles
