kernel void bias_relu(global const float *in, global const float *bias, global float *out,
                      int count, int channels, int plane) {
    for (int i = get_global_id(0); i < count; i += get_global_size(0))
        out[i] = fmax(in[i] + bias[i / plane % channels], 0.0f);
}
