//! Pointers, and the global, constant and local address spaces.

use cruller_utests::{Local, Session, sys};

use crate::support::{GROUP, ITEMS, assert_same, check_function, fold, noise};

#[test]
fn program_scope_constants() {
    let source = "
        typedef struct { char tag; ulong wide; short3 triple; } Entry;
        constant Entry entries[] = {{-1, 1UL << 40, (short3)(1, -2, 3)}, {2, 77, (short3)(4)}, {3}};
        constant uchar first[] = {9, 8, 7}, second[] = \"abc\";
        constant uchar *constant tables[] = {first, second, first + 1};
        constant double halves[2][2] = {{0.5, 1.5}, {2.5, 3.5}};
        uint f(uint x) {
            Entry e = entries[x % 3];
            uint t = fold(fold(e.tag, e.wide >> 2 | e.wide >> 32), e.triple.y);
            return fold(fold(t, tables[(x >> 4) % 3][x >> 31]), 2 * halves[x & 1][x >> 1 & 1]);
        }";
    check_function(source, |x| {
        let i = x as usize;
        let entry = [[-1, 256, -2], [2, 19, 4], [3, 0, 0]][i % 3].map(|value: i32| value as u32);
        let byte = [[9, 8], [97, 98], [8, 7]][(i >> 4) % 3][i >> 31];
        fold(fold(entry.into_iter().fold(0, fold), byte), [1, 5, 3, 7][i & 3])
    });
}

#[test]
fn pointers_chosen_by_each_work_item() {
    let source = "
        kernel void test(global uint *a, global uint *b, constant uint *c, local uint *passed) {
            constant uint own[2] = {11, 22};
            local uint declared[64];
            size_t i = get_global_id(0), id = get_local_id(0);
            uint x = c[i], first = 1, second = 2;
            passed[id] = 3, declared[id] = 4;
            *(x & 1 ? &first : &second) += (x & 2 ? own : c)[x >> 31];
            (x & 4 ? passed : declared)[id] += 10;
            global uint *from = a + i, *to = b + i;
            for (uint turn = 0; turn < (x >> 3 & 3); turn++) {
                global uint *was = from;
                from = to, to = was;
            }
            *to = *from + first * 3 + second * 5 + passed[id] * 7 + declared[id];
        }";
    let [mut a, mut b, c] = [7, 8, 9].map(|seed| noise::<u32>(seed, ITEMS));
    let cl = Session::new();
    let buffers = [&a, &b, &c].map(|values| cl.buffer(values));
    let kernel = cl.build(source, "").kernel("test");
    kernel.run(&[&buffers[0], &buffers[1], &buffers[2], &Local(256)], &[ITEMS], Some(&[GROUP]));
    for (i, &x) in c.iter().enumerate() {
        let added = if x & 2 == 0 { &c[..] } else { &[11, 22] }[x as usize >> 31];
        let private = added.wrapping_mul(if x & 1 == 0 { 5 } else { 3 });
        let sum = private.wrapping_add(38 + if x & 4 == 0 { 10 } else { 70 });
        let (from, to) = if x & 8 == 0 { (a[i], &mut b[i]) } else { (b[i], &mut a[i]) };
        *to = from.wrapping_add(sum);
    }
    assert_same("a", &buffers[0].read(), a);
    assert_same("b", &buffers[1].read(), b);
}

#[test]
fn null_aliased_and_integer_pointers() {
    let source = "
        kernel void test(global int *a, global int *same, global int *absent, global int *out) {
            int i = get_global_id(0);
            global int *table[3] = {a, absent, out}, *p = table[i % 3];
            a[i] = 1;
            same[i] = i;
            global int *end = (global int *)((uintptr_t)a + 4 * get_global_size(0));
            int seen = a[i] + end[i - (int)get_global_size(0)];
            out[i] = seen + (p ? 1000 : 0) + (p == same ? 2000 : 0) + (end - &same[i]) * 10000
                + (a + i < same + 9) * 4000 + (absent ? *absent : 0);
        }";
    let cl = Session::new();
    let (a, out) = (cl.zeros::<i32>(ITEMS), cl.zeros::<i32>(ITEMS));
    cl.build(source, "").kernel("test").run(&[&a, &a, &0usize, &out], &[ITEMS], Some(&[GROUP]));
    let expected = (0..ITEMS as i32).map(|i| {
        let tests = [3000, 0, 1000][i as usize % 3] + i32::from(i < 9) * 4000;
        2 * i + tests + (ITEMS as i32 - i) * 10000
    });
    assert_same("out", &out.read(), expected);
}

/// Loads and stores at indices that are nearly consecutive, which tempts a vectoriser.
#[test]
fn pointers_bound_loops() {
    let source = "
        kernel void k(global const int *a, global const int *b, global int *out) {
            int i = get_global_id(0), sum = 0;
            for (global const int *p = a + i; p >= a; p -= 3) sum += *p;
            global const int *from = i % 2 ? a : b, *end = from + i;
            for (; from < end; from += 1 + *from % 2) sum += *from;
            out[i] = sum;
        }";
    let cl = Session::new();
    let [a, b] = [0, 1001].map(|first| Vec::from_iter(first..first + ITEMS as i32));
    let out = cl.zeros::<i32>(ITEMS);
    let kernel = cl.build(source, "").kernel("k");
    kernel.run(&[&cl.buffer(&a), &cl.buffer(&b), &out], &[ITEMS], Some(&[GROUP]));
    let expected = |i: usize| {
        let from = if i % 2 == 1 { &a } else { &b };
        let places =
            std::iter::successors(Some(0), |&at| Some(at + 1 + *from.get(at)? as usize % 2));
        let rising: i32 = places.take_while(|&at| at < i).map(|at| from[at]).sum();
        a[..=i].iter().rev().step_by(3).sum::<i32>() + rising
    };
    assert_same("sums", &out.read(), (0..ITEMS).map(expected));
}

#[test]
fn index_patterns() {
    type Pattern = (&'static str, fn(i32) -> i32);
    let patterns: &[Pattern] = &[
        ("i", |i| i),
        ("200 - i", |i| 200 - i),
        ("i * 2 + 1", |i| i * 2 + 1),
        ("i * 3", |i| i * 3),
        ("i - 50", |i| i - 50),
        ("i ^ 5", |i| i ^ 5),
        ("(uchar)(i + 203)", |i| (i + 203) & 255),
        ("(char)(i + 75)", |i| ((i + 75) as i8).into()),
        ("(i + 99) % 131", |i| (i + 99) % 131),
        ("(i + 99) & 127", |i| (i + 99) & 127),
        ("i / 10 * 16 + i % 10", |i| i / 10 * 16 + i % 10),
        ("(uint)(i - 21) + 30u", |i| i + 9),
        ("i < 45 ? i : i + 7", |i| if i < 45 { i } else { i + 7 }),
    ];
    let cl = Session::new();
    for (ty, bytes) in [("uchar", 1), ("ushort", 2), ("uint", 4), ("ulong", 8)] {
        let statements = patterns.iter().map(|(index, _)| {
            format!("if (i % 7 != 3) out[{index}] = in[{index}]; in += 512; out += 512;")
        });
        let source = format!(
            "kernel void test(global const {ty} *in, global {ty} *out) {{
                int i = get_global_id(0);
                in += 128, out += 128;
                {}
            }}",
            String::from_iter(statements)
        );
        let input = noise::<u8>(10, 512 * bytes * patterns.len());
        let out = cl.zeros::<u8>(input.len());
        let kernel = cl.build(source, "").kernel("test");
        kernel.run(&[&cl.buffer(&input), &out], &[ITEMS], Some(&[GROUP]));
        let got = out.read();
        let parts = got.chunks(512 * bytes).zip(input.chunks(512 * bytes));
        for ((text, index), (got, input)) in patterns.iter().zip(parts) {
            let mut expected = vec![0; got.len()];
            for i in (0..ITEMS as i32).filter(|i| i % 7 != 3) {
                let at = (128 + index(i)) as usize * bytes;
                expected[at..at + bytes].copy_from_slice(&input[at..at + bytes]);
            }
            assert_same(&format!("{ty} [{text}]"), got, expected);
        }
    }
}

#[test]
fn one_work_item_stores_to_a_uniform_address() {
    let source = "
        kernel void test(global uint *out, uint chosen) {
            if (get_local_id(0) == chosen) out[get_group_id(0)] = get_global_id(0);
            if (get_local_id(0) > 1000) out[get_group_id(0)] = 0;
        }";
    let cl = Session::new();
    let (kernel, out) = (cl.build(source, "").kernel("test"), cl.zeros::<u32>(3));
    for chosen in [0u32, 5, 17, 41] {
        kernel.run(&[&out, &chosen], &[ITEMS], Some(&[GROUP]));
        assert_eq!(out.read(), [0, 1, 2].map(|group| group * GROUP as u32 + chosen));
    }
}

#[test]
fn local_objects_are_aligned_and_apart() {
    let source = "
        kernel void test(local uchar *bytes, local ulong4 *wide, local ushort *shorts,
                         global ulong *out) {
            local uchar flag;
            local double doubles[42];
            local uchar3 triples[42];
            size_t id = get_local_id(0), other = 41 - id;
            if (id == 9) flag = get_group_id(0);
            bytes[id] = id, wide[id] = id << 32, shorts[id] = id << 8;
            doubles[id] = id << 16, triples[id] = (uchar3)(1, 2, id);
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(0)] = flag + bytes[other] + wide[other].w + shorts[other]
                + (ulong)doubles[other] + ((ulong)triples[other].z << 24) + (uintptr_t)wide % 32;
        }";
    let cl = Session::new();
    let (kernel, out) = (cl.build(source, "").kernel("test"), cl.zeros::<u64>(ITEMS));
    kernel.run(&[&Local(43), &Local(32 * 42), &Local(2 * 42), &out], &[ITEMS], Some(&[42]));
    let expected = (0..ITEMS as u64).map(|i| i / 42 + (41 - i % 42) * 0x1_0101_0101);
    assert_same("out", &out.read(), expected);
}

/// More groups than run at once, so a group that shared another's memory would show.
#[test]
fn all_of_local_memory() {
    let source = "
        kernel void test(local uint *shared, uint count, global uint *out) {
            uint id = get_local_id(0), sum = 0;
            for (uint i = id; i < count; i += 64) shared[i] = i ^ get_group_id(0);
            barrier(CLK_LOCAL_MEM_FENCE);
            for (uint i = 63 - id; i < count; i += 64) sum += shared[i];
            out[get_global_id(0)] = sum;
        }";
    let cl = Session::new();
    let count = cl.device_value::<u64>(sys::CL_DEVICE_LOCAL_MEM_SIZE) as u32 / 4;
    let (kernel, out) = (cl.build(source, "").kernel("test"), cl.zeros::<u32>(20 * 64));
    kernel.run(&[&Local(4 * count as usize), &count, &out], &[20 * 64], Some(&[64]));
    let expected = (0..20 * 64).map(|item| {
        (63 - item % 64..count).step_by(64).map(|i| i ^ (item / 64)).fold(0, u32::wrapping_add)
    });
    assert_same("sums", &out.read(), expected);
}

#[test]
fn a_kernel_calls_another() {
    let source = "
        kernel void inner(global uint *data, uint factor) { data[get_global_id(0)] *= factor; }
        kernel void outer(global uint *data) {
            inner(data, 3);
            if (get_global_id(0) & 1) inner(data, 5);
        }";
    let cl = Session::new();
    let (program, data) = (cl.build(source, ""), cl.buffer(&[1u32, 2, 3, 4]));
    program.kernel("outer").run(&[&data], &[4], None);
    program.kernel("inner").run(&[&data, &2], &[4], None);
    assert_eq!(data.read(), [6, 60, 18, 120]);
}
