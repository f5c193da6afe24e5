"""Stencils and transposes on buffers."""

from collections.abc import Iterator

import numpy as np

from harness.case import Case, Expect, Setup, roundings
from harness.job import Array, Launch, result, source


def neighbours(grid: Array, radius: int) -> Iterator[Array]:
    """The grid shifted to each offset of a square window in row order, clamped at the edges."""
    height, width = grid.shape[:2]
    padded = np.pad(grid, [(radius, radius)] * 2 + [(0, 0)] * (grid.ndim - 2), mode="edge")
    for y, x in np.ndindex(2 * radius + 1, 2 * radius + 1):
        yield padded[y:y + height, x:x + width]


def convolved(grid: Array, weights: Array) -> Array:
    """The exact weighted sum of each point's window."""
    total = np.zeros(grid.shape)
    for weight, shifted in zip(weights.flat, neighbours(grid.astype(float), len(weights) // 2)):
        total += weight * shifted
    return total


def sobel_magnitude(grid: Array) -> Array:
    """|dx| + |dy| by Sobel's operator."""
    weights = np.outer([1, 2, 1], [-1, 0, 1])
    return np.asarray(abs(convolved(grid, weights)) + abs(convolved(grid, weights.T)))


def jacobi(setup: Setup) -> Case:
    """A five-point stencil whose border is copied under a guard."""
    width, height = setup.pick((75, 43), (3000, 1500))
    grid, out = setup.floats((height, width), 0), result((height, width), np.float32)
    launch = Launch(
        "jacobi", (width, height), (16, 16), [source(grid), out, np.int32(width), np.int32(height)]
    )
    value = grid.copy()
    value[1:-1, 1:-1] = (grid[1:-1, :-2] + grid[1:-1, 2:] + grid[:-2, 1:-1] + grid[2:, 1:-1]) / 4
    return Case([launch], [Expect(out, value)])


def heat3d(setup: Setup) -> Case:
    """A seven-point stencil with clamped indices, on a three-dimensional range."""
    sizes = setup.pick((37, 11, 7), (200, 150, 100))
    grid, out = setup.floats(sizes[::-1], 0), result(sizes[::-1], np.float32)
    launch = Launch(
        "heat3d", sizes, (32, 4, 2), [source(grid), out, *map(np.int32, sizes), np.float32(0.125)]
    )
    padded = np.pad(grid.astype(float), 1, mode="edge")
    around = sum(np.roll(padded, step, axis) for axis in range(3) for step in (-1, 1))
    value = (padded + 0.125 * (around - 6 * padded))[1:-1, 1:-1, 1:-1]
    # The terms' magnitudes add up to at most 1 + (6 + 6) / 8.
    return Case([launch], [Expect(out, value, roundings(8) * 2.5)])


def sobel(setup: Setup) -> Case:
    """Edges of an 8-bit picture, with clamped coordinates."""
    width, height = setup.pick((75, 43), (1920, 1080))
    grey, out = setup.bits((height, width), np.uint8), result((height, width), np.uint8)
    launch = Launch(
        "sobel", (width, height), (32, 8), [source(grey), out, np.int32(width), np.int32(height)]
    )
    return Case([launch], [Expect(out, np.minimum(sobel_magnitude(grey) // 4, 255))])


def convolve_tiled(setup: Setup) -> Case:
    """A 7x7 convolution from a tile in local memory, with weights in constant memory."""
    width, height = setup.pick((45, 27), (1280, 720))
    grid, weights = setup.floats((height, width), 0), setup.floats((7, 7), 0)
    out = result((height, width), np.float32)
    launch = Launch(
        "convolve_tiled",
        (width, height),
        (16, 16),
        [source(grid), source(weights), out, np.int32(width), np.int32(height)],
    )
    value = convolved(grid, weights)
    return Case([launch], [Expect(out, value, roundings(50) * value)])


def transposition(setup: Setup, kernel: str, group: tuple[int, int] | None) -> Case:
    """A transpose by one of the kernels."""
    width, height = setup.pick((75, 43), (3000, 1500))
    matrix, out = setup.floats((height, width)), result((width, height), np.float32)
    launch = Launch(
        kernel, (width, height), group, [source(matrix), out, np.int32(width), np.int32(height)]
    )
    return Case([launch], [Expect(out, matrix.T)])


def transpose(setup: Setup) -> Case:
    """A direct transpose, in groups of the driver's choice."""
    return transposition(setup, "transpose", None)


def transpose_tiled(setup: Setup) -> Case:
    """A transpose through local memory."""
    return transposition(setup, "transpose_tiled", (16, 16))


CASES = jacobi, heat3d, sobel, convolve_tiled, transpose, transpose_tiled
