kernel void lower_bound(global const uint *table, global const uint *keys, global int *out,
                        int length, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    uint key = keys[i];
    int low = 0, high = length;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (table[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    out[i] = low;
}
