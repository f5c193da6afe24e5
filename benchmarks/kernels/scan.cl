kernel void scan(global const uint *in, global uint *out, global uint *totals, local uint *tree,
                 uint n) {
    uint id = get_local_id(0), size = 2 * get_local_size(0), i = 2 * get_global_id(0);
    tree[2 * id] = i < n ? in[i] : 0;
    tree[2 * id + 1] = i + 1 < n ? in[i + 1] : 0;

    uint offset = 1;
    for (uint active = size / 2; active > 0; active /= 2, offset *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < active)
            tree[offset * (2 * id + 2) - 1] += tree[offset * (2 * id + 1) - 1];
    }
    if (id == 0) {
        totals[get_group_id(0)] = tree[size - 1];
        tree[size - 1] = 0;
    }
    for (uint active = 1; active < size; active *= 2) {
        offset /= 2;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < active) {
            uint left = offset * (2 * id + 1) - 1, right = left + offset;
            uint carried = tree[left];
            tree[left] = tree[right];
            tree[right] += carried;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (i < n)
        out[i] = tree[2 * id];
    if (i + 1 < n)
        out[i + 1] = tree[2 * id + 1];
}
