// The short form of the self-test. Each work-item owns one word of `out`, and a group has 64.
// checks.rs has the answer to each kernel.

#define WORDS global const uint *in, global uint *out
#define ID ((uint)get_global_id(0))

// An image holds the same words as a buffer would, 128 in a row.
#define TEXEL ((int2)(ID % 128, ID / 128))

kernel void integers(WORDS) {
    uint a = in[ID], b = in[ID ^ 1];
    ulong wide = (upsample(a, b) * upsample(b, ID) + a) >> (b & 31);
    out[ID] = a * b + mul_hi(a, b) + a / (b >> 20 | 1) + (uint)wide + (uint)(wide >> 32);
}

kernel void floats(WORDS) {
    uint word = in[ID];
    // The product is exact, so it does not matter whether the sum is fused with it.
    out[ID] = as_uint((float)(word & 0xfff) * (float)(word >> 20) + (float)(int)word);
}

kernel void branches(WORDS) {
    uint word = in[ID], sum = 0;
    for (uint i = 0; i < (word & 15); i++) {
        uint part = in[i] ^ word;
        if ((part & 3) == 0)
            continue;
        if ((part & 31) == 1)
            break;
        sum += part;
    }
    out[ID] = sum;
}

constant uchar primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};

kernel void pointers(WORDS) {
    global const uint *either = in[ID] & 1 ? in : out;
    uint word = either[ID];
    ((global uchar *)out)[4 * ID] = primes[word >> 29];
    ((global ushort *)out)[2 * ID + 1] = word + ((global const uchar *)in)[ID];
}

kernel void atomics(WORDS) { atomic_add(&out[ID % 8], in[ID]); }

kernel void local_memory(WORDS) {
    local uint words[64], sum;
    uint lane = get_local_id(0);
    words[lane] = in[ID];
    if (lane == 0)
        sum = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&sum, words[63 - lane]);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = words[(lane + 17) % 64] ^ sum;
}

kernel void private_memory(WORDS) {
    volatile uint words[8];
    for (uint i = 0; i < 8; i++)
        words[i] = in[ID ^ i];
    out[ID] = words[in[ID] % 8];
}

kernel void images(read_only image2d_t in, write_only image2d_t out) {
    const sampler_t border = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
    write_imagef(out, TEXEL, read_imagef(in, border, TEXEL + (int2)(-1, 1)).wzyx);
}

#ifdef cl_khr_fp64
kernel void doubles(WORDS) {
    double a = (int)in[ID], b = in[ID ^ 1] | 1, result;
    if (a < 0)
        result = a / b;
    else
        result = sqrt(b) * a;
    // Only a fused multiply-add can see what rounding took from a product.
    uint2 halves = as_uint2(result) ^ as_uint2(fma(result, b, -(result * b)));
    out[ID] = halves.x ^ halves.y ^ as_uint((float)result) ^ (int)(result * 0x1p-20);
}
#endif
