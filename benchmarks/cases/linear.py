"""Dense and sparse linear algebra."""

import numpy as np

from harness.case import DOUBLE_ROUNDING, Case, Expect, Setup, roundings
from harness.job import Launch, result, source


def product(
    setup: Setup, kernel: str, sizes: tuple[int, int, int], block: int, group: tuple[int, int]
) -> Case:
    """An m x k matrix times a k x n one, with a square block of the result to a work-item."""
    m, n, k = sizes
    a, b, out = setup.floats((m, k)), setup.floats((k, n)), result((m, n), np.float32)
    launch = Launch(
        kernel, (n // block, m // block), group, [*map(np.int32, sizes), source(a), source(b), out]
    )
    exact = a.astype(float)
    return Case([launch], [Expect(out, exact @ b, roundings(k + 1) * (abs(exact) @ abs(b)))])


def gemm_naive(setup: Setup) -> Case:
    """A matrix product straight from global memory."""
    return product(setup, "gemm_naive", setup.pick((27, 37, 29), (400, 400, 400)), 1, (16, 8))


def gemm_tiled(setup: Setup) -> Case:
    """A matrix product through tiles in local memory."""
    return product(setup, "gemm_tiled", setup.pick((27, 37, 41), (500, 500, 500)), 1, (16, 16))


def gemm_blocked(setup: Setup) -> Case:
    """A matrix product through tiles, with 4x4 results in each work-item's registers."""
    return product(setup, "gemm_blocked", setup.pick((64, 96, 48), (704, 704, 704)), 4, (8, 8))


def gemv_double(setup: Setup) -> Case:
    """A row-major matrix of doubles times a vector, a row to a work-item."""
    rows, columns = setup.pick((150, 67), (3000, 1000))
    matrix, x = setup.random.uniform(-1, 1, (rows, columns)), setup.random.uniform(-1, 1, columns)
    out = result(rows, np.float64)
    launch = Launch(
        "gemv", (rows,), (64,), [np.int32(rows), np.int32(columns), source(matrix), source(x), out]
    )
    # The reference rounds as often as the kernel.
    tolerance = 2 * roundings(columns + 1, DOUBLE_ROUNDING) * (abs(matrix) @ abs(x))
    return Case([launch], [Expect(out, matrix @ x, tolerance)])


def spmv_csr(setup: Setup) -> Case:
    """A sparse matrix with rows of uneven length, some empty, times a vector."""
    n = setup.pick(701, 200_001)
    lengths = setup.random.integers(0, 32, n)
    starts = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
    rows = np.repeat(np.arange(n), lengths)
    columns = ((rows + setup.random.integers(-2000, 2000, len(rows))) % n).astype(np.int32)
    values, x, out = setup.floats(len(rows)), setup.floats(n), result(n, np.float32)
    inputs = map(source, (starts, columns, values, x))
    launch = Launch("spmv_csr", (n,), (128,), [np.int32(n), *inputs, out])
    terms = values.astype(float) * x[columns]
    tolerance = roundings(32) * np.bincount(rows, abs(terms), n)
    return Case([launch], [Expect(out, np.bincount(rows, terms, n), tolerance)])


def spmv_ell(setup: Setup) -> Case:
    """A sparse matrix padded to rows of one length and stored by column, times a vector."""
    n, width = setup.pick(701, 200_001), 12
    columns = ((np.arange(n) + setup.random.integers(-2000, 2000, (width, n))) % n).astype(np.int32)
    columns[np.arange(width)[:, None] >= setup.random.integers(6, width + 1, n)] = -1
    values, x, out = setup.floats((width, n)), setup.floats(n), result(n, np.float32)
    inputs = map(source, (columns, values, x))
    launch = Launch("spmv_ell", (n,), (128,), [np.int32(n), np.int32(width), *inputs, out])
    terms = values.astype(float) * x[columns] * (columns >= 0)
    tolerance = roundings(width + 1) * abs(terms).sum(axis=0)
    return Case([launch], [Expect(out, terms.sum(axis=0), tolerance)])


CASES = gemm_naive, gemm_tiled, gemm_blocked, gemv_double, spmv_csr, spmv_ell
