kernel void fourier_series(global const float *x, constant float2 *weights, global float *out,
                           int terms, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float sum = 0.0f;
    for (int k = 0; k < terms; k++) {
        float angle = (k + 1) * x[i];
        sum += weights[k].x * cos(angle) + weights[k].y * sin(angle);
    }
    out[i] = sum;
}
