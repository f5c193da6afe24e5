"""CLBlast's GEMM with Intel's shuffles, which takes a sub-group to have 8 work-items."""

import ctypes
import sys
from collections.abc import Callable
from functools import partial

import numpy as np

from .common import Array, Wrong, compare, run_on_device, shuffling

PROGRAM = "from applications.clblast_shuffles import main; main()"
M, N, K = 200, 136, 72
ROW_MAJOR, AS_IT_IS = 101, 111
# CLBlast's letter and number for each type, and the error of a sum of K products below 1.
TYPES = {"float": (np.float32, "S", 32, 1e-4), "half": (np.float16, "H", 16, 0.15)}

# CLBlast shuffles if GEMMK is 1, NWG is 8 times NDIMC, and MDIMC is at least 8. MWG must be NWG.
COMMON = {"GEMMK": 1, "KREG": 4, "KWG": 1, "KWI": 1, "SA": 0, "SB": 0, "STRM": 0, "STRN": 0,
          "VWN": 4, "MDIMA": 8, "MDIMC": 8}
TUNINGS = {
    "large": COMMON | {"MWG": 64, "NWG": 64, "NDIMB": 8, "NDIMC": 8, "VWM": 4},
    # This has so few values that a compiler would give it sub-groups of 16.
    "small": COMMON | {"MWG": 16, "NWG": 16, "NDIMB": 2, "NDIMC": 2, "VWM": 2},
}


def operands(name: str) -> list[Array]:
    """A and B."""
    random = np.random.default_rng(1)
    return [random.uniform(-1, 1, shape).astype(TYPES[name][0]) for shape in ((M, K), (K, N))]


def main() -> None:
    """Saves the product, in the type and with the tuning that the command line names."""
    import pyopencl as cl
    name, tuning = sys.argv[1:]
    (dtype, letter, precision, _), clblast = TYPES[name], ctypes.CDLL("libclblast.so.1")
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    size, handle = ctypes.c_size_t, ctypes.c_void_p
    for kernel, values in ((b"Xgemm", TUNINGS[tuning]),
                           (b"GemmRoutine", {"XGEMM_MIN_INDIRECT_SIZE": 0})):
        names = (ctypes.c_char_p * len(values))(*map(str.encode, values))
        assert not clblast.CLBlastOverrideParameters(
            handle(queue.device.int_ptr), kernel, precision, size(len(values)), names,
            (size * len(values))(*values.values()))

    product = np.zeros((M, N), dtype)
    buffers = [cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=matrix)
               for matrix in (*operands(name), product)]
    a, b, c = ([handle(it.int_ptr), size(0), size(row)] for it, row in zip(buffers, (K, N, N)))
    one, zero = (ctypes.c_float(it) if name == "float"
                 else ctypes.c_uint16(int(np.float16(it).view(np.uint16))) for it in (1, 0))
    status = getattr(clblast, f"CLBlast{letter}gemm")(
        ROW_MAJOR, AS_IT_IS, AS_IT_IS, size(M), size(N), size(K), one, *a, *b, zero, *c,
        ctypes.byref(handle(queue.int_ptr)), None)
    assert not status, status
    cl.enqueue_copy(queue, product, buffers[2])
    np.save("result.npy", product)


def check(name: str, tuning: str) -> None:
    """Compares the product with numpy's."""
    launches = shuffling(run_on_device(sys.executable, "-c", PROGRAM, name, tuning))
    if launches is not None and ("Xgemm", 8) not in launches:
        raise Wrong(f"GEMM did not shuffle among 8: {launches}")
    a, b = (matrix.astype(np.float64) for matrix in operands(name))
    compare(np.load("result.npy"), a @ b, TYPES[name][3])


# CLBlast shuffles only on a GPU.
CHECKS: dict[str, Callable[[], None]] = {
    f"clblast@shuffles-{name}-{tuning}": partial(check, name, tuning)
    for name in TYPES for tuning in TUNINGS}
