"""Sorting, in private, local and global memory."""

import numpy as np

from harness.case import Case, Expect, Setup
from harness.job import Launch, result, source, updated

from .grids import neighbours


def median(setup: Setup) -> Case:
    """A 3x3 median filter, by insertion into a private array."""
    width, height = setup.pick((45, 27), (1024, 600))
    grid, out = setup.floats((height, width)), result((height, width), np.float32)
    launch = Launch(
        "median", (width, height), (16, 8), [source(grid), out, np.int32(width), np.int32(height)]
    )
    return Case([launch], [Expect(out, np.sort(list(neighbours(grid, 1)), axis=0)[4])])


def bitonic_sort(setup: Setup) -> Case:
    """A whole bitonic sort: short strides in local memory, long ones a launch each."""
    n, group = setup.pick(1 << 10, 1 << 18), 128
    keys = updated(setup.bits(n, np.uint32))
    launches, size = [], 2 * group
    while size <= n:
        stride = size // 2
        while stride > group:
            launches.append(
                Launch("merge_global", (n // 2,), None, [keys, np.uint32(size), np.uint32(stride)])
            )
            stride //= 2
        first = np.uint32(2 if size == 2 * group else size)
        launches.append(Launch("merge_local", (n // 2,), (group,), [keys, first, np.uint32(size)]))
        size *= 2
    return Case(launches, [Expect(keys, np.sort(keys.initial))])


CASES = median, bitonic_sort
