"""Reads and writes a 2D image in each format of one channel order."""

from typing import Any

import numpy as np

# The components that each order stores.
ORDERS = {"R": [0], "A": [3], "RG": [0, 1], "RGBA": [0, 1, 2, 3], "BGRA": [2, 1, 0, 3]}
# Each channel type: how it is stored, and the suffix of its functions.
TYPES = {"UNORM_INT8": ("u1", "f"), "UNORM_INT16": ("u2", "f"), "SNORM_INT8": ("i1", "f"),
         "SNORM_INT16": ("i2", "f"), "HALF_FLOAT": ("f2", "f"), "FLOAT": ("f4", "f"),
         "SIGNED_INT8": ("i1", "i"), "SIGNED_INT16": ("i2", "i"), "SIGNED_INT32": ("i4", "i"),
         "UNSIGNED_INT8": ("u1", "ui"), "UNSIGNED_INT16": ("u2", "ui"),
         "UNSIGNED_INT32": ("u4", "ui")}
WIDTH, HEIGHT = 16, 3

# Each work-item copies its texel, and reports it and another. Of floats that is the mean of the
# texel and the one to its left, or the border; of integers the one to its left, or the edge.
KERNEL = """
kernel ATTRIBUTE void copy_SUFFIX(read_only image2d_t from, write_only image2d_t to,
                                  global float4 *out) {
    const sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    const sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imageSUFFIX(to, at, read_imageSUFFIX(from, edge, at));
    out += 2 * (at.y * get_global_size(0) + at.x);
    out[0] = convert_float4(read_imageSUFFIX(from, edge, at));
    out[1] = convert_float4(read_imageSUFFIX(from, OTHER));
}"""
OTHER = {"f": "border, (float2)(at.x, at.y + 0.5f)", "i": "edge, at - (int2)(1, 0)",
         "ui": "edge, at - (int2)(1, 0)"}


def expected(stored: Any, order: str, kind: str) -> Any:
    """What the kernel reports of each texel."""
    scale = np.iinfo(stored.dtype).max if "NORM" in kind else 1
    # A column of border comes first. Its alpha is 1 if the order has none.
    texels = np.zeros((HEIGHT, WIDTH + 1, 4))
    texels[..., 3] = 3 not in ORDERS[order]
    texels[:, 1:, ORDERS[order]] = stored / scale
    if TYPES[kind][1] == "f":
        return np.stack([texels[:, 1:], (texels[:, 1:] + texels[:, :-1]) / 2], axis=2)
    texels[:, 0] = texels[:, 1]
    return np.stack([texels[:, 1:], texels[:, :-1]], axis=2)


def run(cl: Any, queue: Any, order: str, attribute: str) -> str:
    """The verdict. `attribute` asks for a SIMD width."""
    context, flags, verdict = queue.context, cl.mem_flags, "skip"
    kernels = [KERNEL.replace("SUFFIX", suffix).replace("OTHER", other)
               for suffix, other in OTHER.items()]
    program = cl.Program(context, "".join(kernels).replace("ATTRIBUTE", attribute)).build()
    supported = cl.get_supported_image_formats(context, flags.WRITE_ONLY,
                                               cl.mem_object_type.IMAGE2D)
    for kind, (dtype, suffix) in TYPES.items():
        form = cl.ImageFormat(getattr(cl.channel_order, order), getattr(cl.channel_type, kind))
        if form not in supported:
            continue
        numbers = np.random.default_rng(1).integers(0, 120, (HEIGHT, WIDTH, len(ORDERS[order])))
        step = 257 if "NORM_INT16" in kind else 1
        stored = ((numbers - 60 * (dtype[0] != "u")) * step).astype(dtype)
        copied, found = np.zeros_like(stored), np.zeros((HEIGHT, WIDTH, 2, 4), np.float32)
        source = cl.Image(context, flags.READ_ONLY | flags.COPY_HOST_PTR, form, (WIDTH, HEIGHT),
                          hostbuf=stored)
        target = cl.Image(context, flags.WRITE_ONLY, form, (WIDTH, HEIGHT))
        out = cl.Buffer(context, 0, found.nbytes)
        cl.Kernel(program, f"copy_{suffix}")(queue, (WIDTH, HEIGHT), None, source, target, out)
        cl.enqueue_copy(queue, found, out)
        cl.enqueue_copy(queue, copied, target, origin=(0, 0), region=(WIDTH, HEIGHT))
        # A quarter of the smallest difference between two texels.
        is_read = np.allclose(found, expected(stored, order, kind), rtol=0, atol=1 / 1024)
        if not is_read or not np.array_equal(copied, stored):
            print(f"{order} {kind} is {'written' if is_read else 'read'} wrongly")
            return "fail"
        verdict = "pass"
    return verdict
