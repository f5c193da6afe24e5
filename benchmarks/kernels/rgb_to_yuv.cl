kernel void rgb_to_yuv(global const uchar4 *in, global uchar4 *out, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    float4 p = convert_float4(in[y * width + x]);
    float4 yuv = (float4)(0.299f * p.x + 0.587f * p.y + 0.114f * p.z,
                          -0.169f * p.x - 0.331f * p.y + 0.5f * p.z + 128.0f,
                          0.5f * p.x - 0.419f * p.y - 0.081f * p.z + 128.0f, p.w);
    out[y * width + x] = convert_uchar4_sat_rte(yuv);
}
