kernel void square(global const uint *in, global uint *out) {
    size_t i = get_global_id(0);
    out[i] = in[i] * in[i];
}
