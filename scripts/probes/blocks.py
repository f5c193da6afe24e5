"""Moves a sub-group's blocks of one type from a buffer to an image, and from there to a buffer."""

from typing import Any

import numpy as np

# Each type: how it is stored, the suffix of its functions, their extension, and their counts.
TYPES = {"uint": ("u4", "", "cl_intel_subgroups", (1, 2, 4, 8)),
         "ushort": ("u2", "_us", "cl_intel_subgroups_short", (1, 2, 4, 8)),
         "uchar": ("u1", "_uc", "cl_intel_subgroups_char", (2, 4, 8, 16))}

# Each work-item adds its number both times. Beignet writes only to an image with no qualifier.
KERNELS = """
#ifdef cl_intel_media_block_io
#define WRITTEN write_only
#else
#define WRITTEN
#endif
#define LANE ({type})get_sub_group_local_id()
kernel {attribute} void there(global {type} *from, WRITTEN image2d_t to) {{
    {vector} x = intel_sub_group_block_read{suffix}(from);
    intel_sub_group_block_write{suffix}(to, (int2)0, ({vector})(x + LANE));
}}
kernel {attribute} void back(read_only image2d_t from, global {type} *to) {{
    {vector} x = intel_sub_group_block_read{suffix}(from, (int2)0);
    intel_sub_group_block_write{suffix}(to, ({vector})(x + LANE));
}}"""


def run(cl: Any, queue: Any, name: str, attribute: str, width: int) -> str:
    """The verdict. `attribute` asks for sub-groups of `width`."""
    (dtype, suffix, extension, counts), context = TYPES[name], queue.context
    if extension not in queue.device.extensions.split():
        return "skip"
    form = cl.ImageFormat(cl.channel_order.R, cl.channel_type.UNSIGNED_INT32)
    for count in counts:
        ending = str(count) if count > 1 else ""
        source = KERNELS.format(attribute=attribute, type=name, vector=name + ending,
                                suffix=suffix + ending)
        program = cl.Program(context, source).build()
        first = np.random.default_rng(1).integers(0, 200, (count, width)).astype(dtype)
        middle, last = np.zeros_like(first), np.zeros_like(first)
        flags, size = cl.mem_flags.COPY_HOST_PTR, (first[0].nbytes // 4, count)
        buffers = [cl.Buffer(context, flags, hostbuf=it) for it in (first, last)]
        image = cl.Image(context, cl.mem_flags.READ_WRITE, form, size)
        program.there(queue, (width,), (width,), buffers[0], image)
        program.back(queue, (width,), (width,), image, buffers[1])
        cl.enqueue_copy(queue, middle, image, origin=(0, 0), region=size)
        cl.enqueue_copy(queue, last, buffers[1])
        lanes = np.arange(width)
        if not (np.array_equal(middle, first + lanes) and np.array_equal(last, middle + lanes)):
            print(f"blocks of {name}{ending} are moved wrongly")
            return "fail"
    return "pass"
