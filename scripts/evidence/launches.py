"""The launches whose batches `scripts/batches` compares. Each checks its result."""

from typing import Any

import numpy as np
import pyopencl as cl

ITEMS = 128
SOURCE = """
kernel void add(global uint *out, constant uint *table, uint n) {
    out[get_global_id(0)] = table[get_global_id(0)] + n;
}
kernel void box(global uint *out) {
    uint id = get_global_id(0) + 8 * (get_global_id(1) + 4 * get_global_id(2));
    atomic_xchg(out + id, id);
}
kernel void reverse(global uint *out, local uint *shared) {
    shared[get_local_id(0)] = get_global_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = shared[63 - get_local_id(0)];
}
kernel void pick(global uint *out, uint n) {
    uint own[200];
    for (uint i = 0; i < n; i++) own[i] = i * get_global_id(0);
    out[get_global_id(0)] = own[get_global_id(0)];
}
kernel void spill(global uint *out, volatile global uint16 *in) {
    uint16 held[12];
    #pragma unroll
    for (uint i = 0; i < 12; i++) held[i] = in[get_global_id(0) % 4 + i];
    uint16 sum = 0;
    #pragma unroll
    for (uint i = 0; i < 12; i++) sum += held[11 - i] * in[get_global_id(0) % 4];
    uint4 four = sum.lo.lo + sum.lo.hi + sum.hi.lo + sum.hi.hi;
    out[get_global_id(0)] = four.x + four.y + four.z + four.w;
}
kernel void sample(global uint *out, read_only image2d_t flat, read_only image3d_t cube,
                   read_only image2d_array_t layers, sampler_t linear, sampler_t nearest) {
    float4 at = (float4)(0.5f, 0.5f, 1.5f, 0);
    float sum = read_imagef(flat, linear, at.xy).x + read_imagef(cube, nearest, at).x
        + read_imagef(layers, nearest, at).x;
    out[get_global_id(0)] = (uint)sum;
}
kernel void paint(write_only image2d_t flat) {
    write_imagef(flat, (int2)(get_global_id(0), get_global_id(1)), 1.0f);
}
"""


def main() -> None:
    """Runs them on the default device."""
    context = cl.create_some_context(interactive=False)
    plain = cl.CommandQueue(context)
    profiled = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    program, flags = cl.Program(context, SOURCE).build(), cl.mem_flags
    ids = np.arange(ITEMS, dtype=np.uint32)
    out = cl.Buffer(context, flags.READ_WRITE, ids.nbytes)
    table, ones = (cl.Buffer(context, flags.COPY_HOST_PTR, hostbuf=it)
                   for it in (ids, np.ones(256, np.uint32)))

    def expect(queue: cl.CommandQueue, expected: Any) -> None:
        found = np.empty_like(ids)
        cl.enqueue_copy(queue, found, out)
        np.testing.assert_array_equal(found, expected)

    for queue in (plain, profiled):
        program.add(queue, (ITEMS,), (32,), out, table, np.uint32(1))
        program.add(queue, (ITEMS,), (32,), out, table, np.uint32(2))
        expect(queue, ids + 2)
    program.box(plain, (8, 4, 4), (4, 2, 1), out)
    expect(plain, ids)
    program.reverse(plain, (ITEMS,), (64,), out, cl.LocalMemory(4096))
    expect(plain, ids ^ 63)
    program.pick(plain, (ITEMS,), (32,), out, np.uint32(200))
    expect(plain, ids * ids)
    program.spill(plain, (ITEMS,), (32,), out, ones)
    expect(plain, 12 * 16)

    texel = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNORM_INT8)
    white = np.full((4, 8, 8, 4), 255, np.uint8)
    flat = cl.Image(context, flags.READ_WRITE, texel, (8, 8))
    cube, layers = (cl.Image(context, flags.READ_ONLY | flags.COPY_HOST_PTR, texel, (8, 8, 4),
                             hostbuf=white, is_array=is_array) for is_array in (False, True))
    linear = cl.Sampler(context, False, cl.addressing_mode.CLAMP, cl.filter_mode.LINEAR)
    nearest = cl.Sampler(context, True, cl.addressing_mode.REPEAT, cl.filter_mode.NEAREST)
    program.paint(plain, (8, 8), (8, 8), flat)
    program.sample(plain, (ITEMS,), (32,), out, flat, cube, layers, linear, nearest)
    expect(plain, 3)


if __name__ == "__main__":
    main()
