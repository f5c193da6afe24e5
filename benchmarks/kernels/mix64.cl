kernel void mix64(global const ulong *keys, global ulong *out, int rounds, uint n) {
    size_t i = get_global_id(0);
    if (i >= n)
        return;
    ulong h = keys[i];
    for (int pass = 0; pass < rounds; pass++) {
        h += 0x9E3779B97F4A7C15UL;
        h = (h ^ (h >> 30)) * 0xBF58476D1CE4E5B9UL;
        h = (h ^ (h >> 27)) * 0x94D049BB133111EBUL;
        h ^= h >> 31;
    }
    out[i] = h;
}
