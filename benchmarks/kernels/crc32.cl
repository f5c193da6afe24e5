kernel void crc32(global const uchar *records, constant uint *table, global uint *out, uint length,
                  uint n) {
    uint id = get_global_id(0);
    if (id >= n)
        return;
    global const uchar *record = records + id * length;
    uint crc = ~0u;
    for (uint i = 0; i < length; i++)
        crc = table[(crc ^ record[i]) & 0xFF] ^ (crc >> 8);
    out[id] = ~crc;
}
