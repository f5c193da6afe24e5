kernel void histogram_global(global const float *data, global int *bins, int count, int n) {
    int i = get_global_id(0);
    if (i < n)
        atomic_inc(bins + clamp((int)(data[i] * count), 0, count - 1));
}
