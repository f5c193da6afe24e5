//! What the front end makes of code, where the language's own tests would not notice.

use cruller_utests::{Local, Session};
use fastrand::Rng;

use crate::{build, kernel};

#[test]
fn arrays_indexed_by_counters_leave_memory() {
    let source = "kernel void k(global float *p, int n) {
        float sums[8][8];
        for (int i = 0; i < 8; i++) for (int j = 0; j < 8; j++) sums[i][j] = 0;
        for (int t = 0; t < n; t++)
            for (int i = 0; i < 8; i++) for (int j = i; j < 8; j++) sums[i][j] += p[t + i] * p[j];
        for (int i = 0; i < 64; i++) p[i] = sums[i / 8][i % 8];
    }";
    assert_eq!(kernel(build(source, "")).private_bytes, 0);
}

#[test]
fn arrays_that_are_never_alive_together_share_memory() {
    let source = "int f(global int *p) { int a[512]; a[p[0]] = 1; a[p[1]] = 2; return a[p[2]]; }
        kernel void k(global int *p) { p[0] = f(p); p[1] = f(p + 3); p[2] = f(p + 6); }";
    assert_eq!(kernel(build(source, "")).private_bytes, 2048);
}

#[test]
fn restrict_does_not_hide_other_work_items() {
    let source = "kernel void k(global int *restrict p, global int *restrict out) {
        int i = get_local_id(0), before = p[0];
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (i == 3) *(p + (i & 4)) = 9;
        barrier(CLK_GLOBAL_MEM_FENCE);
        p[8 + i] = i;
        barrier(CLK_GLOBAL_MEM_FENCE);
        out[i] = p[8 + (i ^ 1)] + 10 * (p[0] - before);
        barrier(CLK_GLOBAL_MEM_FENCE);
        p[8 + i] = 0;
    }";
    let cl = Session::new();
    let (p, out) = (cl.zeros::<i32>(12), cl.zeros::<i32>(4));
    cl.build(source, "").kernel("k").run(&[&p, &out], &[4], Some(&[4]));
    assert_eq!(out.read(), [91, 90, 93, 92]);
}

#[test]
fn a_barrier_waits_for_an_inner_loop_that_starts_its_own() {
    let source = "kernel void k(global int *p) {
        local int sums[16];
        int i = get_local_id(0), x = 0;
        do {
            do x += p[16]; while (x % (i + 1));
            sums[i] = x;
            barrier(CLK_LOCAL_MEM_FENCE);
            p[i] = sums[15 - i];
            barrier(CLK_LOCAL_MEM_FENCE);
        } while (p[17]);
    }";
    let cl = Session::new();
    let p = cl.buffer(&[[0; 16].as_slice(), &[1, 0]].concat());
    cl.build(source, "").kernel("k").run(&[&p], &[16], Some(&[16]));
    assert_eq!(p.read()[..16], (1..=16).rev().collect::<Vec<i32>>());
}

#[test]
fn an_excessive_unroll_count_is_only_a_hint() {
    let source = "kernel void k(global int *p, int n) {
        #pragma unroll 100000000
        for (int i = 0; i < n; i++) p[i] = p[p[i]];
    }";
    kernel(build(source, ""));
}

#[test]
fn a_pointer_may_count_down_past_the_first_variable() {
    let source = "kernel void k(global int *p, local int *tile) {
        int own[64], n = p[0], step = p[1], sum = 0;
        for (int i = 0; i < n; i++) own[i] = tile[i] = i;
        for (int *q = own + n - 1; q >= own; q -= step) sum += *q;
        for (local int *q = tile + n - 1; q >= tile; q -= step) sum += 100 * *q;
        p[0] = sum;
    }";
    let cl = Session::new();
    let p = cl.buffer(&[5, 1]);
    cl.build(source, "").kernel("k").run(&[&p, &Local(64)], &[1], None);
    assert_eq!(p.read(), [1010, 1]);
}

#[test]
fn long_long_has_128_bits() {
    let source = "kernel void k(global long long *p) {
        p += 4 * get_global_id(0);
        long long x = p[0], y = p[1];
        p[0] = x / y, p[1] = x % y, p[2] = (unsigned long long)x / y, p[3] = x * y >> (y & 127);
    }";
    let mut rng = Rng::with_seed(1);
    let mut number = || rng.i128(..) >> rng.u32(..120);
    let rows: Vec<_> = (0..32).map(|_| [number(), number() | 2, 0, 0]).collect();
    let cl = Session::new();
    let buffer = cl.buffer(&rows);
    cl.build(source, "-w").kernel("k").run(&[&buffer], &[rows.len()], None);
    let expected = rows.iter().map(|&[x, y, ..]| {
        let unsigned = (x.cast_unsigned() / y.cast_unsigned()).cast_signed();
        [x / y, x % y, unsigned, x.wrapping_mul(y) >> (y & 127)]
    });
    assert_eq!(buffer.read(), expected.collect::<Vec<_>>());
}

/// Every block of a random graph mixes the state, and picks its successor from the result.
#[test]
fn random_graphs_of_gotos() {
    const STEPS: u32 = 40;
    let cl = Session::new();
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let count = rng.usize(3..16);
        let graph: Vec<Vec<usize>> = (0..count)
            .map(|block| {
                let ways = rng.usize(1..=3);
                let mut target = |_| if rng.bool() { rng.usize(..=count) } else { block + 1 };
                (0..ways).map(&mut target).collect()
            })
            .collect();

        let mut source =
            "kernel void k(global uint *p) { uint x = get_global_id(0), y = 1, n = 0;".to_owned();
        for (block, targets) in graph.iter().enumerate() {
            source += &format!("b{block}: x = x * 69069 + y; y ^= x >> {block};\n");
            if targets.iter().any(|&target| target <= block) {
                source += &format!("if (++n > {STEPS}) goto b{count};\n");
            }
            let cases =
                targets.iter().enumerate().map(|(way, to)| format!("case {way}: goto b{to};"));
            source += &format!(
                "switch ((x >> 8) % {}) {{ {} }}\n",
                targets.len(),
                cases.collect::<String>()
            );
        }
        source += &format!("b{count}: p[get_global_id(0)] = x + y + n; }}");

        let expected = (0..64u32).map(|mut x| {
            let (mut block, mut y, mut n) = (0, 1, 0);
            while let Some(targets) = graph.get(block) {
                x = x.wrapping_mul(69069).wrapping_add(y);
                y ^= x >> block;
                n += u32::from(targets.iter().any(|&target| target <= block));
                block = if n > STEPS { count } else { targets[(x >> 8) as usize % targets.len()] };
            }
            x.wrapping_add(y).wrapping_add(n)
        });
        let out = cl.zeros::<u32>(64);
        cl.build(&source, "").kernel("k").run(&[&out], &[64], None);
        assert_eq!(out.read(), expected.collect::<Vec<_>>(), "{source}");
    }
}
