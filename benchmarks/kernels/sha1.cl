// Each message is eight big-endian words, so it fits one block with its padding.
kernel void sha1(global const uint *messages, global uint *digests, uint n) {
    uint id = get_global_id(0);
    if (id >= n)
        return;
    uint w[16] = {0};
    for (int i = 0; i < 8; i++)
        w[i] = messages[id * 8 + i];
    w[8] = 0x80000000;
    w[15] = 256;

    const uint start[5] = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0};
    uint a = start[0], b = start[1], c = start[2], d = start[3], e = start[4];
#pragma unroll
    for (int t = 0; t < 80; t++) {
        if (t >= 16)
            w[t & 15] =
                rotate(w[(t - 3) & 15] ^ w[(t - 8) & 15] ^ w[(t - 14) & 15] ^ w[t & 15], 1u);
        uint f;
        if (t < 20)
            f = bitselect(d, c, b) + 0x5A827999;
        else if (t < 40)
            f = (b ^ c ^ d) + 0x6ED9EBA1;
        else if (t < 60)
            f = ((b & c) | (b & d) | (c & d)) + 0x8F1BBCDC;
        else
            f = (b ^ c ^ d) + 0xCA62C1D6;
        uint next = rotate(a, 5u) + f + e + w[t & 15];
        e = d;
        d = c;
        c = rotate(b, 30u);
        b = a;
        a = next;
    }

    global uint *digest = digests + id * 5;
    digest[0] = start[0] + a;
    digest[1] = start[1] + b;
    digest[2] = start[2] + c;
    digest[3] = start[3] + d;
    digest[4] = start[4] + e;
}
