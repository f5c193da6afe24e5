#!/usr/bin/python3
"""PyOpenCL's arrays and generated kernels on the first device, each checked against numpy."""

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
from numpy.testing import assert_allclose, assert_array_equal
from pyopencl import clmath
from pyopencl.algorithm import copy_if
from pyopencl.elementwise import ElementwiseKernel
from pyopencl.reduction import ReductionKernel
from pyopencl.scan import InclusiveScanKernel

LENGTH = 5003
ULP = 2.0**-23

RANDOM = np.random.default_rng(1)
# Small enough that sums of their products are exact, in any order.
X, Y = RANDOM.integers(-30, 30, (2, LENGTH), np.int32)


def arithmetic(queue: cl.CommandQueue) -> None:
    """Operators and maths functions on arrays."""
    x, y = (cla.to_device(queue, each).astype(np.float32) for each in (X, Y))
    assert_array_equal((2 * x + x * y - 1).get(), 2 * X + X * Y - 1)
    assert_array_equal(cla.if_positive(x, x, y).get(), np.where(X > 0, X, Y))
    assert_allclose(clmath.sin(x).get(), np.sin(X), rtol=4 * ULP)
    assert_allclose(clmath.exp(y).get(), np.exp(Y), rtol=3 * ULP)


def elementwise(queue: cl.CommandQueue) -> None:
    """A kernel made from one statement."""
    combine = ElementwiseKernel(
        queue.context, "long a, int *x, int *y, long *out", "out[i] = a * x[i] + abs(y[i])"
    )
    out = cla.empty(queue, LENGTH, np.int64)
    combine(1 << 40, cla.to_device(queue, X), cla.to_device(queue, Y), out)
    assert_array_equal(out.get(), (X.astype(np.int64) << 40) + abs(Y))


def reductions(queue: cl.CommandQueue) -> None:
    """Built-in reductions, and one made from expressions."""
    x, y = cla.to_device(queue, X), cla.to_device(queue, Y)
    assert_array_equal(cla.sum(x).get(), X.sum())
    assert_array_equal(cla.max(y).get(), Y.max())
    assert_array_equal(cla.dot(x.astype(np.float32), y.astype(np.float32)).get(), X @ Y)
    count_above = ReductionKernel(
        queue.context, np.int32, "0", "a + b", "x[i] > y[i]", arguments="int *x, int *y"
    )
    assert_array_equal(count_above(x, y).get(), (X > Y).sum())


def scans(queue: cl.CommandQueue) -> None:
    """A running sum, and a filter that is built on a scan."""
    running_sum = InclusiveScanKernel(queue.context, np.int32, "a + b", neutral="0")
    assert_array_equal(running_sum(cla.to_device(queue, X)).get(), X.cumsum())
    kept, count, _ = copy_if(cla.to_device(queue, Y), "ary[i] > 10")
    assert_array_equal(kept.get()[:int(count.get())], Y[Y > 10])


def main() -> None:
    """Runs each part."""
    device = cl.get_platforms()[0].get_devices()[0]
    context = cl.Context([device])
    queue = cl.CommandQueue(context)
    for part in arithmetic, elementwise, reductions, scans:
        part(queue)
        print(f"{device.name}: {part.__name__} right")


if __name__ == "__main__":
    main()
