kernel void srgb_encode(global const float *in, global float *out) {
    size_t i = get_global_id(0);
    float x = in[i];
    out[i] = x <= 0.0031308f ? 12.92f * x : 1.055f * pow(x, 0.41666667f) - 0.055f;
}
