"""Kernels that are bound by floating-point arithmetic and the maths functions."""

import math

import numpy as np

from harness.case import DOUBLE_ROUNDING, ROUNDING, ULP, Case, Expect, Setup, roundings
from harness.job import Launch, result, source


def nbody(setup: Setup) -> Case:
    """The acceleration of each body by all the others, on float4."""
    n = setup.pick(150, 4096)
    bodies, out = setup.floats((n, 4), 0), result((n, 4), np.float32)
    launch = Launch("nbody", (n,), (64,), [source(bodies), out, np.float32(2**-7), np.int32(n)])
    value, magnitude = np.zeros((n, 4)), np.zeros((n, 4))
    for other in bodies.astype(float):
        offset = other[:3] - bodies[:, :3]
        pull = offset * (other[3] * ((offset**2).sum(axis=1, keepdims=True) + 2**-7) ** -1.5)
        value[:, :3] += pull
        magnitude[:, :3] += abs(pull)
    # rsqrt has 2 ulp and halves the six roundings of its argument; it is then cubed.
    relative = 3 * (2 * ULP + 3 * ROUNDING) + roundings(n + 5)
    return Case([launch], [Expect(out, value, relative * magnitude)])


def black_scholes(setup: Setup) -> Case:
    """Prices of European options: log, exp, sqrt, erfc and division."""
    n, rate, volatility = setup.pick(1001, 500_001), 2**-5, 0.25
    inputs = setup.floats(n, 10, 50), setup.floats(n, 10, 50), setup.floats(n, 1, 4)
    out = result(n, np.float32)
    scalars = np.float32(rate), np.float32(volatility), np.int32(n)
    launch = Launch("black_scholes", (n,), (128,), [*map(source, inputs), out, *scalars])
    spot, strike, years = (each.astype(float) for each in inputs)
    spread = volatility * np.sqrt(years)
    d1 = (np.log(spot / strike) + (rate + volatility**2 / 2) * years) / spread
    normal = np.vectorize(lambda d: math.erfc(-d / math.sqrt(2)) / 2)
    value = spot * normal(d1) - strike * np.exp(-rate * years) * normal(d1 - spread)
    # erfc has 16 ulp; exp and the products add 6. The errors of d, under 16 ulp of 1 + |d|, pass
    # through a density that keeps their effect under 16 ulp of 1.
    return Case([launch], [Expect(out, value, 38 * ULP * (spot + strike))])


def fourier_series(setup: Setup) -> Case:
    """Sums of sines and cosines."""
    n, terms = setup.pick((301, 8), (100_001, 16))
    x, weights, out = setup.floats(n, -3, 3), setup.floats((terms, 2)), result(n, np.float32)
    launch = Launch(
        "fourier_series",
        (n,),
        (64,),
        [source(x), source(weights), out, np.int32(terms), np.int32(n)],
    )
    angles = np.outer(x, np.arange(1, terms + 1, dtype=np.float32)).astype(float)
    parts = np.stack([np.cos(angles), np.sin(angles)], axis=2) * weights
    # sin and cos have 4 ulp.
    tolerance = (4 * ULP + roundings(terms + 2)) * abs(parts).sum(axis=(1, 2))
    return Case([launch], [Expect(out, parts.sum(axis=(1, 2)), tolerance)])


def srgb_encode(setup: Setup) -> Case:
    """The sRGB transfer curve: pow under a condition."""
    n = setup.pick(2000, 1 << 20)
    x, out = setup.floats(n, 0) ** 2, result(n, np.float32)
    launch = Launch("srgb_encode", (n,), None, [source(x), out])
    slope, scale, exponent, offset = np.array([12.92, 1.055, 0.41666667, 0.055], np.float32)
    exact = x.astype(float)
    value = np.where(x <= np.float32(0.0031308), slope * exact, scale * exact**exponent - offset)
    # pow has 16 ulp.
    return Case([launch], [Expect(out, value, (16 * ULP + roundings(2)) * (value + offset))])


def potential_double(setup: Setup) -> Case:
    """A screened Coulomb potential on a line of points: double sqrt, exp and division."""
    n, count = setup.pick((130, 12), (20_001, 64))
    charges, out = setup.random.uniform(0.5, 2, (count, 4)), result(n, np.float64)
    scalars = np.int32(count), np.float64(2.0**-13), np.int32(n)
    launch = Launch("potential", (n,), (64,), [source(charges), out, *scalars])
    x, y, z, charge = charges.T
    distance = np.sqrt((np.arange(n)[:, None] * 2.0**-13 - x) ** 2 + y * y + z * z)
    value = (charge * np.exp(-distance) / distance).sum(axis=1)
    # The distance, under 4, has 4 roundings, which exp (3 ulp) makes 16. The reference errs too.
    relative = 2 * roundings(count + 16 + 6 + 4 + 2, DOUBLE_ROUNDING)
    return Case([launch], [Expect(out, value, relative * value)])


def fft(setup: Setup) -> Case:
    """A batch of Stockham radix-2 transforms, a launch to a pass."""
    batch, passes = setup.pick((3, 7), (64, 12))
    n = 1 << passes
    signal = setup.floats((batch, n, 2))
    buffers = [result(signal.shape, np.float32) for _ in range(2)]
    launches, current = [], source(signal)
    for step in range(passes):
        target = buffers[step % 2]
        launches.append(
            Launch("fft_pass", (n // 2, batch), (64, 1), [current, target, np.int32(1 << step)])
        )
        current = target
    spectrum = np.fft.fft(signal.astype(float).view(complex)[..., 0])
    # A pass errs by 4 ulp in its twiddle, 2 in the twiddle's angle, and 2 in the butterfly, in each
    # of two components; an output depends on every input with weight 1.
    tolerance = passes * 16 * ULP * abs(signal).sum(axis=(1, 2), keepdims=True)
    return Case(launches, [Expect(current, np.stack([spectrum.real, spectrum.imag], 2), tolerance)])


CASES = nbody, black_scholes, fourier_series, srgb_encode, potential_double, fft
