// Combines transforms of length `span` into ones of twice that. Dimension 1 is the batch.
kernel void fft_pass(global const float2 *in, global float2 *out, int span) {
    int i = get_global_id(0), pairs = get_global_size(0);
    in += get_global_id(1) * 2 * pairs;
    out += get_global_id(1) * 2 * pairs;

    int k = i & (span - 1);
    float c, s = sincos(-M_PI_F * k / span, &c);
    float2 even = in[i], odd = in[i + pairs];
    odd = (float2)(odd.x * c - odd.y * s, odd.x * s + odd.y * c);
    out[2 * i - k] = even + odd;
    out[2 * i - k + span] = even - odd;
}
