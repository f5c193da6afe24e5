"""Lists the probes, or given a name and a SIMD width runs one and prints a verdict."""

import os
import sys
from typing import Any

import numpy as np

from . import blocks, images
from .table import DTYPES, FLOATS, FUNCTIONS, PROBES, Expression, Probe

ITEMS = 48
# Compilers pick other forms for a value that all work-items share, and for a constant. These are
# `a` and `b`: the work-item's own, a kernel argument, or a number.
OPERANDS = [("x[i]", "y[i]"), ("x[i]", "v"), ("u", "y[i]"), ("u", "v"), ("x[i]", "7")]
EXTENSIONS = {"half": "cl_khr_fp16", "double": "cl_khr_fp64"}


def inputs(name: str) -> Any:
    """Two rows of numbers, none 0. Floats have so few digits that a fused product is exact too."""
    random = np.random.default_rng(1)
    if name in FLOATS:
        return (random.choice([-1, 1], (2, ITEMS)) * random.integers(1, 32, (2, ITEMS)) / 4
                ).astype(DTYPES[name])
    values = np.frombuffer(random.bytes(2 * ITEMS * DTYPES[name].itemsize), DTYPES[name])
    shifts = random.integers(0, DTYPES[name].itemsize * 8, 2 * ITEMS) * (np.arange(2 * ITEMS) % 2)
    values = values >> shifts.astype(DTYPES[name])
    return np.where((values == 0) | (values == -1), 3, values).astype(DTYPES[name]).reshape(2, -1)


def source(probe: Probe, extensions: list[str], attribute: str) -> str:
    """Each result has a row of its own, with room for the widest type."""
    count = probe.local_bytes // DTYPES[probe.type].itemsize
    lines = [f"#pragma OPENCL EXTENSION {extension} : enable" for extension in extensions]
    lines += [FUNCTIONS, attribute,
              "kernel void probe(global T *x, global T *y, global ulong *out,"
              " global T *left, global T *right, T u, T v) {"
              .replace("T ", f"{probe.type} "),
              f"local {probe.type} pool[{count}], *tile = pool + {count - 4 * ITEMS};",
              "uint i = get_global_id(0);"]
    for index, (a, b) in enumerate(OPERANDS):
        lines.append(f"{{ {probe.type} a = {a}, b = {b};")
        for row, it in enumerate(probe.expressions, index * len(probe.expressions)):
            lines.append(f"((global {it.type} *)(out + {row * ITEMS}))[i] = {it.text};")
        lines.append("}")
    return "\n".join(lines) + "}"


def is_right(expression: Expression, a: Any, b: Any, found: Any) -> bool:
    """Whether `found` is the expression's value."""
    exact, dtype = expression.reference(a, b), DTYPES[expression.type]
    if expression.type not in FLOATS:
        return bool((int(found) - exact) % (1 << dtype.itemsize * 8) == 0)
    return bool(abs(float(found) - float(dtype.type(exact))) <= abs(exact) * expression.tolerance)


def run(cl: Any, queue: Any, probe: Probe, attribute: str) -> str:
    """The verdict. `attribute` asks for a SIMD width."""
    context, device = queue.context, queue.device
    types = {probe.type, *(it.type for it in probe.expressions)}
    extensions = [EXTENSIONS[name] for name in EXTENSIONS if name in types]
    # Beignet never reports doubles, but compiles them on the parts where it has halves.
    offered = device.extensions + (" cl_khr_fp64" if "cl_khr_fp16" in device.extensions else "")
    if not all(extension in offered for extension in extensions):
        return "skip"
    x, y = inputs(probe.type)
    results = np.zeros((len(OPERANDS), len(probe.expressions), ITEMS), np.uint64)
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=it) for it in (x, y, results)]
    buffers += [cl.Buffer(context, 0, 4 * x.nbytes) for _ in ("left", "right")]
    options = "-cl-std=CL2.0" if probe.prefers_2_0 and " C 2." in device.opencl_c_version else ""
    program = cl.Program(context, source(probe, extensions, attribute)).build(options)
    program.probe(queue, (ITEMS,), (ITEMS,), *buffers, x[0], y[0])
    cl.enqueue_copy(queue, results, buffers[2])

    values = {"x[i]": x.tolist(), "y[i]": y.tolist(), "u": [x[0].item()] * ITEMS,
              "v": [y[0].item()] * ITEMS, "7": [7] * ITEMS}
    verdict = "pass"
    for names, rows in zip(OPERANDS, results):
        for expression, row in zip(probe.expressions, rows):
            cases = zip(values[names[0]], values[names[1]], row.view(DTYPES[expression.type]))
            if wrong := next((case for case in cases if not is_right(expression, *case)), None):
                print(f"{expression.text} of {names} = {wrong[:2]} is not {wrong[2]}")
                verdict = "fail"
    return verdict


def main(name: str, width: int) -> str:
    """Cruller takes the width from the environment, and Intel's drivers from the source."""
    os.environ["CRULLER_DEBUG"] = "simd8" if width == 8 else ""
    import pyopencl as cl

    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    attribute = ("\n#ifdef cl_intel_required_subgroup_size\n"
                 f"__attribute__((intel_reqd_sub_group_size({width})))\n#endif\n")
    if name in PROBES:
        return run(cl, queue, PROBES[name], attribute)
    if name.startswith("blocks-"):
        return blocks.run(cl, queue, name.removeprefix("blocks-"), attribute, width)
    return images.run(cl, queue, name.removeprefix("image-"), attribute)


if sys.argv[1:]:
    print(main(sys.argv[1], int(sys.argv[2])))
else:
    print(*PROBES, *(f"image-{order}" for order in images.ORDERS),
          *(f"blocks-{name}" for name in blocks.TYPES), sep="\n")
