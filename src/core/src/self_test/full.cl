// What the full self-test adds to short.cl, which comes before it. The CPU device has the answers.

// A number from -4 to 4.
float small(uint word) { return (int)word * 0x1p-29f; }

kernel void wide_integers(WORDS) {
    long a = upsample((int)in[ID], in[ID ^ 1]), b = upsample(in[ID ^ 2] >> (ID % 32), in[ID ^ 3]);
    ulong mixed = a / (b | 1) + mul_hi(a, b) + rotate(a, b) + add_sat(a, b) + clz(b) + popcount(a);
    out[ID] = mixed ^ mixed >> 32;
}

kernel void narrow_integers(WORDS) {
    char4 a = as_char4(in[ID]), b = as_char4(in[ID ^ 1]);
    short2 c = as_short2(in[ID ^ 2]);
    out[ID] = as_uint(add_sat(a, b.wxyz) * b) ^ as_uint(abs_diff(a, b)) ^ as_uint(c >> c.yx);
}

kernel void conversions(WORDS) {
    uint word = in[ID];
    float x = small(word) * 1000;
    ushort bits;
    vstore_half(x, 0, (private half *)&bits);
    out[ID] = bits + convert_int_rte(x) + convert_int_rtn(x) + convert_uchar_sat(x) +
              as_uint(convert_float_rtz(word)) + as_uint((float)upsample(word, in[ID ^ 1]));
}

kernel void maths(WORDS) {
    float x = small(in[ID]), y = fabs(small(in[ID ^ 1])) + 0.5f;
    float results[8] = {sin(x),    cos(100 * x), exp(x), log(y),
                        pow(y, x), sqrt(y),      x / y,  atan2(x, y)};
    out[ID] = as_uint(results[ID % 8]);
}

// More values are live than there are registers.
kernel void spills(WORDS) {
    uint16 rows[8];
#pragma unroll
    for (int i = 0; i < 8; i++)
        rows[i] = vload16((ID + i) % 16, in);
    for (uint turn = 0; turn <= in[ID] % 2; turn++) {
#pragma unroll
        for (int i = 0; i < 8; i++)
            rows[i] += rows[(i + 1) % 8].s123456789abcdef0 ^ turn;
    }
    uint16 all = rows[0] + rows[1] + rows[2] + rows[3] + rows[4] + rows[5] + rows[6] + rows[7];
    uint4 four = all.lo.lo ^ all.lo.hi ^ all.hi.lo ^ all.hi.hi;
    out[ID] = four.x + four.y + four.z + four.w;
}

kernel __attribute__((reqd_work_group_size(128, 1, 1))) void large_groups(WORDS) {
    local uint words[8192];
    uint lane = get_local_id(0);
    words[64 * lane] = in[ID];
    for (uint step = 64; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < step)
            words[64 * lane] += words[64 * (lane + step)];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = words[0] + words[64 * (127 - lane)];
}

// Half of the reads at the left are just outside the image, where Gen7's sampler needs help.
kernel void borders(read_only image2d_t in, write_only image2d_t out) {
    const sampler_t border = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
    float2 at = convert_float2(TEXEL) - (float2)(TEXEL.x == 0 && TEXEL.y % 2 ? 0x1p-22f : 0, 0);
    write_imagef(out, TEXEL, read_imagef(in, border, at));
}

kernel void integer_images(read_only image2d_t in, write_only image2d_t out) {
    const sampler_t border = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
    write_imageui(out, TEXEL, read_imageui(in, border, TEXEL + (int2)(2, -1)).yzwx);
}

kernel void filtering(read_only image2d_t in, global uint *out) {
    const sampler_t smooth = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
    float2 at = (convert_float2(TEXEL) * 1.25f - 3) / convert_float2(get_image_dim(in));
    out[ID] = as_uint(dot(read_imagef(in, smooth, at), (float4)(0.25f)));
}

#ifdef cl_khr_fp64
kernel void double_maths(WORDS) {
    double x = small(in[ID]), y = fabs(small(in[ID ^ 1])) + 0.5;
    // What a float cannot hold of each result.
    double result = ID % 2 ? sin(x) * y : exp(x) + log(y);
    out[ID] = as_uint((float)sin(result * 0x1p24));
}
#endif
