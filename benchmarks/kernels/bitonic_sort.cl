#define GROUP 128

// The lower index of the pair that a work-item compares.
uint pair_start(uint id, uint stride) { return 2 * id - (id & (stride - 1)); }

kernel void merge_global(global uint *keys, uint size, uint stride) {
    uint i = pair_start(get_global_id(0), stride);
    uint a = keys[i], b = keys[i + stride];
    if ((a > b) == ((i & size) == 0)) {
        keys[i] = b;
        keys[i + stride] = a;
    }
}

// Every step that stays within a group's keys, for the sizes from `first` to `last`.
kernel void merge_local(global uint *keys, uint first, uint last) {
    local uint tile[2 * GROUP];
    uint id = get_local_id(0), base = get_group_id(0) * 2 * GROUP;
    tile[id] = keys[base + id];
    tile[id + GROUP] = keys[base + id + GROUP];
    for (uint size = first; size <= last; size *= 2) {
        for (uint stride = min(size / 2, (uint)GROUP); stride > 0; stride /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint i = pair_start(id, stride);
            uint a = tile[i], b = tile[i + stride];
            if ((a > b) == (((base + i) & size) == 0)) {
                tile[i] = b;
                tile[i + stride] = a;
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    keys[base + id] = tile[id];
    keys[base + id + GROUP] = tile[id + GROUP];
}
