"""Kernels whose work-items combine their values through barriers or atomics."""

import numpy as np

from harness.case import ROUNDING, ULP, Case, Expect, Setup, roundings
from harness.job import Array, Launch, Local, result, source, updated


def blocks(values: Array, size: int) -> Array:
    """The values in rows of a size, with zeros after the last."""
    return np.pad(values, (0, -len(values) % size)).reshape(-1, size)


def sum_tree(setup: Setup) -> Case:
    """Each group's sum, by a tree in local memory."""
    n = setup.pick(3001, 4_000_001)
    values = setup.floats(n, 0)
    sums = blocks(values, 256).sum(axis=1, dtype=float)
    out = result(len(sums), np.float32)
    launch = Launch("sum_tree", (n,), (256,), [source(values), out, Local(1024), np.uint32(n)])
    return Case([launch], [Expect(out, sums, roundings(8) * sums)])


def dot_product(setup: Setup) -> Case:
    """A dot product in two launches: a grid-stride loop and a tree, then one group."""
    n, groups = setup.pick((9001, 5), (4_000_001, 256))
    a, b = setup.floats(n, 0), setup.floats(n, 0)
    partial, out = result(groups, np.float32), result(1, np.float32)
    items = groups * 128
    launches = [
        Launch("dot_partial", (items,), (128,), [source(a), source(b), partial, np.int32(n)]),
        Launch("dot_final", (128,), (128,), [partial, out, np.int32(groups)]),
    ]
    sums = blocks(a.astype(float) * b, items).reshape(-1, groups, 128).sum(axis=(0, 2))
    depth = n // items + 9
    total = sums.sum(keepdims=True)
    expected = [
        Expect(partial, sums, roundings(depth) * sums),
        Expect(out, total, roundings(depth + 9) * total),
    ]
    return Case(launches, expected)


def scan(setup: Setup) -> Case:
    """Blelloch's exclusive scan of each block of 512 integers."""
    n = setup.pick(2500, 2_000_001)
    values = setup.bits(n, np.uint32)
    rows = blocks(values, 512)
    sums = rows.cumsum(axis=1, dtype=np.uint32)
    out, totals = result(n, np.uint32), result(len(rows), np.uint32)
    launch = Launch(
        "scan", (rows.size // 2,), (256,), [source(values), out, totals, Local(2048), np.uint32(n)]
    )
    return Case([launch], [Expect(out, (sums - rows).ravel()[:n]), Expect(totals, sums[:, -1])])


def softmax(setup: Setup) -> Case:
    """The softmax of each row, a group to a row."""
    rows, columns = setup.pick((9, 300), (2000, 1000))
    x, out = setup.floats((rows, columns), -4, 4), result((rows, columns), np.float32)
    launch = Launch("softmax", (rows * 64,), (64,), [source(x), out, np.int32(columns)])
    powers = np.exp(x.astype(float))
    value = powers / powers.sum(axis=1, keepdims=True)
    # exp has 3 ulp, and its argument, at most 8, one rounding. Division has 2.5 ulp.
    relative = 2 * (3 * ULP + 8 * ROUNDING) + roundings(columns // 64 + 7) + 2.5 * ULP
    return Case([launch], [Expect(out, value, relative * value)])


def histogram_local(setup: Setup) -> Case:
    """A histogram of bytes, gathered in local memory by each group."""
    n, groups = setup.pick((9001, 3), (4_000_001, 64))
    data, bins = setup.bits(n, np.uint8), updated(np.zeros(256, np.uint32))
    launch = Launch("histogram_local", (groups * 256,), (256,), [source(data), bins, np.uint32(n)])
    return Case([launch], [Expect(bins, np.bincount(data, minlength=256))])


def histogram_global(setup: Setup) -> Case:
    """A histogram of floats with too many bins for local memory."""
    n, count = setup.pick(3001, 1_000_001), 1 << 16
    data, bins = setup.floats(n, -0.1, 1.1), updated(np.zeros(count, np.int32))
    launch = Launch(
        "histogram_global", (n,), (64,), [source(data), bins, np.int32(count), np.int32(n)]
    )
    indices = np.clip((data * count).astype(int), 0, count - 1)
    return Case([launch], [Expect(bins, np.bincount(indices, minlength=count))])


CASES = sum_tree, dot_product, scan, softmax, histogram_local, histogram_global
