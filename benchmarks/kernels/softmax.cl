#define GROUP 64

kernel void softmax(global const float *in, global float *out, int columns) {
    local float peaks[GROUP], sums[GROUP];
    int id = get_local_id(0);
    in += get_group_id(0) * columns;
    out += get_group_id(0) * columns;

    float peak = -INFINITY;
    for (int i = id; i < columns; i += GROUP)
        peak = fmax(peak, in[i]);
    peaks[id] = peak;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int stride = GROUP / 2; stride > 0; stride >>= 1) {
        if (id < stride)
            peaks[id] = fmax(peaks[id], peaks[id + stride]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    float sum = 0.0f;
    for (int i = id; i < columns; i += GROUP)
        sum += out[i] = exp(in[i] - peaks[0]);
    sums[id] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int stride = GROUP / 2; stride > 0; stride >>= 1) {
        if (id < stride)
            sums[id] += sums[id + stride];
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    for (int i = id; i < columns; i += GROUP)
        out[i] /= sums[0];
}
