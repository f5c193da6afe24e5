kernel void triad4(global float4 *restrict out, global const float4 *restrict a,
                   global const float4 *restrict b, float scale) {
    size_t i = get_global_id(0);
    out[i] = a[i] + scale * b[i];
}
