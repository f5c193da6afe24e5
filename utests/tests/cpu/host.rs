//! Kernels run on the application's threads, and must not depend on them or disturb them.

use std::arch::asm;
use std::thread;

use cruller_utests::Session;

/// Sets the floating-point mode, and gives the old one without its exception flags.
fn swap_float_mode(mode: u32) -> u32 {
    let mut old = 0u32;
    // SAFETY: both operands are live words, and the caller computes with no float meanwhile.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut old, in(reg) &mode) };
    old & !0x3F
}

#[test]
fn the_callers_float_mode_has_no_effect() {
    /// Rounds towards zero, and flushes denormal inputs and results.
    const HOSTILE: u32 = 0xFFC0;
    let cl = Session::new();
    let source = "kernel void test(global float *p) { p[0] *= 0.5f; p[1] += p[2]; }";
    let kernel = cl.build(source, "").kernel("test");
    let data = cl.buffer(&[f32::from_bits(6), 1.0, 0.75 * f32::EPSILON].map(f32::to_bits));
    let usual = swap_float_mode(HOSTILE);
    kernel.run(&[&data], &[1], None);
    assert_eq!(swap_float_mode(usual), HOSTILE);
    assert_eq!(data.read()[..2], [3, 1f32.to_bits() + 1]);
}

#[test]
fn private_arrays_do_not_use_the_callers_stack() {
    let run = || {
        let cl = Session::new();
        let source = "kernel void test(global uint *out, uint step) {
            uint id = get_global_id(0), numbers[100000];
            for (uint i = 0; i < 100000; i += step) numbers[i] = i + id;
            out[id] = numbers[id * step];
        }";
        let out = cl.zeros::<u32>(70);
        cl.build(source, "").kernel("test").run(&[&out, &1000u32], &[70], None);
        out.read()
    };
    let results = thread::Builder::new().stack_size(256 << 10).spawn(run).unwrap().join().unwrap();
    assert_eq!(results, Vec::from_iter((0..70).map(|id| 1001 * id)));
}

#[test]
fn spills_need_not_fit_the_callers_stack() {
    const VALUES: usize = 48;
    let steps = || (0..500).map(|step| [step, 7 * step + 3, 11 * step + 5].map(|n| n % VALUES));
    let starts = String::from_iter((0..VALUES).map(|n| format!("ulong v{n} = id + {n};")));
    let body = String::from_iter(steps().map(|[a, b, c]| format!("v{a} += v{b} ^ v{c} >> 7;")));
    let source = format!(
        "__attribute__((intel_reqd_sub_group_size(32))) kernel void test(global ulong *out) {{
            ulong id = get_global_id(0);
            {starts} {body}
            out[id] = v47;
        }}"
    );
    let cl = Session::new();
    let (kernel, out) = (cl.build(source, "").kernel("test"), cl.zeros::<u64>(32));
    let small = thread::Builder::new().stack_size(96 << 10);
    let run = move || {
        kernel.run(&[&out], &[32], None);
        out.read()
    };
    let expected = |id: u64| {
        let mut v: [u64; VALUES] = std::array::from_fn(|n| id + n as u64);
        steps().for_each(|[a, b, c]| v[a] = v[a].wrapping_add(v[b] ^ v[c] >> 7));
        v[47]
    };
    assert_eq!(small.spawn(run).unwrap().join().unwrap(), Vec::from_iter((0..32).map(expected)));
}

#[test]
fn integer_division_never_traps() {
    let cl = Session::new();
    let source = "kernel void test(global long *out, global const long *in, long a, long b) {
        int i = get_global_id(0);
        out[i] = in[i] / in[i + 1] + (int)in[i] % (int)in[i + 1] + a / b + (int)a % (int)b;
    }";
    let kernel = cl.build(source, "").kernel("test");
    let (out, operands) = (cl.zeros::<i64>(6), cl.buffer(&[i64::MIN, -1, 0, 1 << 31, -1, 17, 5]));
    for (a, b) in [(1, 0), (i64::MIN, -1), (1 << 31, -1), (9i64, 4i64)] {
        kernel.run(&[&out, &operands, &a, &b], &[6], None);
    }
    assert_eq!(out.read()[5], 3 + 2 + 2 + 1);
}

#[test]
fn a_private_array_of_64_mib() {
    let cl = Session::new();
    let source = "kernel void test(global uint *out, uint step) {
        uint id = get_global_id(0), numbers[1 << 24];
        for (uint i = 0; i < 1 << 24; i += step) numbers[i] = i + id;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[id] = numbers[id % 4 * step];
    }";
    let out = cl.zeros::<u32>(256);
    cl.build(source, "").kernel("test").run(&[&out, &5_000_000u32], &[256], None);
    assert_eq!(out.read(), Vec::from_iter((0..256).map(|id| id % 4 * 5_000_000 + id)));
}
