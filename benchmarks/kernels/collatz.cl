kernel void collatz(global uint *out, uint n) {
    uint i = get_global_id(0);
    if (i >= n)
        return;
    uint steps = 0;
    for (ulong value = i + 1; value != 1; steps++) {
        if (value % 2)
            value = 3 * value + 1;
        else
            value /= 2;
    }
    out[i] = steps;
}
