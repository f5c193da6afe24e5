//! Vector types: swizzles, operators, reinterpretation, and their layout in memory.

use cruller_utests::Session;

use crate::support::{GROUP, ITEMS, assert_same, check_function, fold, noise};

#[test]
fn swizzles_on_both_sides() {
    let source = "
        uint f(uint x) {
            uint8 v = x + (uint8)(0, (uint2)(1, 2), (uint3)(3, 4, 5), 6, 7);
            v.s07 = v.s70;
            if (x & 1) v.hi.xz = v.lo.odd; else v.even = v.odd.wzyx;
            uint16 w = (uint16)(v, v.s76543210 * 2);
            w.sF3a += v.s012;
            uint t = 0;
            for (int i = 0; i < 16; i++) t = fold(t, w[i]);
            return t;
        }";
    check_function(source, |x| {
        let picks = if x & 1 == 1 { [7, 1, 2, 3, 1, 5, 3, 0] } else { [0, 1, 5, 3, 3, 5, 1, 0] };
        let v = picks.map(|offset| x.wrapping_add(offset));
        let mut w = Vec::from_iter(v.into_iter().chain(v.iter().rev().map(|v| v.wrapping_mul(2))));
        for (from, to) in [15, 3, 10].into_iter().enumerate() {
            w[to] = w[to].wrapping_add(v[from]);
        }
        w.into_iter().fold(0, fold)
    });
}

#[test]
fn components_chosen_at_run_time() {
    let source = "
        uint f(uint x) {
            uchar4 bytes = as_uchar4(x);
            ulong8 wide = (ulong8)(1, 2, 3, 4, 5, 6, 7, 8) << 33;
            bytes[x & 3] = 9;
            wide[x >> 2 & 7] = x;
            return fold(as_uint(bytes), bytes[x >> 30]) + wide[x >> 5 & 7] % 1000003;
        }";
    check_function(source, |x| {
        let mut bytes = x.to_le_bytes();
        bytes[x as usize & 3] = 9;
        let read = x >> 5 & 7;
        let wide = if read == x >> 2 & 7 { x.into() } else { u64::from(read + 1) << 33 };
        fold(u32::from_le_bytes(bytes), bytes[x as usize >> 30].into())
            .wrapping_add((wide % 1000003) as u32)
    });
}

/// Unlike scalars, narrow vectors are not promoted, and a true comparison is -1.
#[test]
fn operators_on_narrow_vectors() {
    let source = "
        uint f(uint x) {
            uchar4 a = as_uchar4(x), b = a.yzwx;
            char4 s = as_char4(x);
            uchar4 r = (a + b) / (b | (uchar)1) + (a << b) + as_uchar4(s >> s.yzwx);
            r += as_uchar4(a > b) + as_uchar4(s < (char)0 && !(b & (uchar)1));
            r ^= s ? a : b * b;
            return as_uint(r) + any(s > (char)100) + 2 * all(a > (uchar)30);
        }";
    check_function(source, |x| {
        let bytes = x.to_le_bytes();
        let r = [0, 1, 2, 3].map(|i| {
            let (a, b, s) = (bytes[i], bytes[(i + 1) % 4], bytes[i] as i8);
            let truths = u8::from(a > b) + u8::from(s < 0 && b & 1 == 0);
            let parts = [a.wrapping_add(b) / (b | 1), a << (b & 7), (s >> (b & 7)) as u8];
            let sum = parts.into_iter().fold(0, u8::wrapping_add).wrapping_sub(truths);
            sum ^ if s < 0 { a } else { b.wrapping_mul(b) }
        });
        let (any, all) = (bytes.iter().any(|&a| a as i8 > 100), bytes.iter().all(|&a| a > 30));
        u32::from_le_bytes(r).wrapping_add(u32::from(any) + 2 * u32::from(all))
    });
}

#[test]
fn reinterpretation_between_shapes() {
    let source = "
        uint f(uint x) {
            uint4 words = x * (uint4)(1, 3, 5, 7);
            uchar16 bytes = as_uchar16(words).sfedcba9876543210;
            ulong2 longs = as_ulong2(bytes) + 0xFFFFFFFFFF;
            ushort8 shorts = as_ushort8(as_double2(longs).yx);
            return as_uint(shorts.s70) ^ as_uint(as_float4(shorts).y);
        }";
    check_function(source, |x| {
        let mut bytes: [u8; 16] = bytemuck::cast([1, 3, 5, 7].map(|k| x.wrapping_mul(k)));
        bytes.reverse();
        let [low, high] =
            bytemuck::cast::<_, [u64; 2]>(bytes).map(|v| v.wrapping_add(0xFF_FFFF_FFFF));
        ((low >> 48 | high << 16) ^ high >> 32) as u32
    });
}

/// Each vector is loaded, reversed under a divergent guard and stored: whole, and by `vloadn`.
#[test]
fn loads_and_stores_of_every_size() {
    let cl = Session::new();
    for (ty, bytes) in [("uchar", 1), ("short", 2), ("int", 4), ("ulong", 8)] {
        let kernels = [2, 3, 4, 8, 16].map(|n| {
            let reversed = &"fedcba9876543210"[16 - n..];
            format!(
                "kernel void whole{n}(global const {ty}{n} *in, global {ty}{n} *out) {{
                    size_t i = get_global_id(0);
                    if (i % 5) out[i] = in[i].s{reversed};
                }}
                kernel void packed{n}(global const {ty} *in, global {ty} *out) {{
                    size_t i = get_global_id(0);
                    if (i % 5) vstore{n}(vload{n}(i, in + 1).s{reversed}, i, out + 1);
                }}"
            )
        });
        let program = cl.build(kernels.concat(), "");
        for n in [2usize, 3, 4, 8, 16] {
            for (name, start, stride) in [("whole", 0, n.next_power_of_two()), ("packed", 1, n)] {
                let input = noise::<u8>(4, (ITEMS * stride + 2) * bytes);
                let out = cl.zeros::<u8>(input.len());
                let kernel = program.kernel(&format!("{name}{n}"));
                kernel.run(&[&cl.buffer(&input), &out], &[ITEMS], Some(&[GROUP]));
                let (got, mut expected) = (out.read(), vec![0; input.len()]);
                for item in (0..ITEMS).filter(|item| item % 5 != 0) {
                    let at = |k: usize| (start + item * stride + k) * bytes;
                    for k in 0..n {
                        expected[at(k)..at(k + 1)]
                            .copy_from_slice(&input[at(n - 1 - k)..at(n - k)]);
                    }
                    // The fourth component of a three-component vector is undefined.
                    expected[at(n)..at(stride)].copy_from_slice(&got[at(n)..at(stride)]);
                }
                assert_same(&format!("{name} {ty}{n}"), &got, expected);
            }
        }
    }
}

#[test]
fn arguments_of_every_alignment() {
    let source = "
        kernel void test(char a, double4 b, uchar3 c, short d, float16 e, ulong f, char2 g,
                         long16 h, global double *out) {
            size_t i = get_global_id(0);
            out[i] = a + b[i % 4] + c[i % 3] + d + e[i] + f + g[i % 2] + h[15 - i];
        }";
    let (b, c, g) = ([0.5f64, 1.5, 2.5, 3.5], [200u8, 100, 50, 0], [-9i8, 9]);
    let e: [f32; 16] = std::array::from_fn(|i| i as f32 * 1024.0);
    let h: [i64; 16] = std::array::from_fn(|i| -(i as i64) << 34);
    let cl = Session::new();
    let out = cl.zeros::<f64>(16);
    let kernel = cl.build(source, "").kernel("test");
    kernel.run(&[&-3i8, &b, &c, &-300i16, &e, &(1u64 << 45), &g, &h, &out], &[16], None);
    let expected = (0..16).map(|i| {
        let integers = -303 + i64::from(c[i % 3]) + (1 << 45) + i64::from(g[i % 2]) + h[15 - i];
        integers as f64 + b[i % 4] + f64::from(e[i])
    });
    assert_same("sums", &out.read(), expected);
}
