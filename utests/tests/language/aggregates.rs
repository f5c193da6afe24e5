//! Structures, unions and private arrays.

use cruller_utests::Session;

use crate::support::{FOLD, GROUP, ITEMS, assert_same, check_function, fold, noise};

#[test]
fn structures_pass_by_value() {
    let source = "
        typedef struct { uchar tag; ulong wide; struct { ushort parts[3]; uint2 pair; } inner; } S;
        S change(S s, uint x) { s.inner.parts[x % 3] = s.tag; s.wide >>= 7; s.tag++; return s; }
        uint digest(S s) {
            uint t = fold(fold(s.tag, s.wide >> 20), s.inner.pair.y);
            for (int i = 0; i < 3; i++) t = fold(t, s.inner.parts[i]);
            return t;
        }
        uint f(uint x) {
            S first = {x, (ulong)x << 24, {{1, 2, 3}, (uint2)(4, x)}}, second = first;
            for (uint i = 0; i < x >> 30; i++) second = change(second, x + i);
            return digest(x & 8 ? first : second) - digest((S){.tag = 1});
        }";
    check_function(source, |x| {
        let (mut tag, mut wide, mut parts) = (x as u8, u64::from(x) << 24, [1, 2, 3]);
        for i in 0..if x & 8 == 0 { x >> 30 } else { 0 } {
            parts[x.wrapping_add(i) as usize % 3] = tag.into();
            (tag, wide) = (tag.wrapping_add(1), wide >> 7);
        }
        let digest = [tag.into(), (wide >> 20) as u32, x].into_iter().chain(parts).fold(0, fold);
        digest.wrapping_sub(31u32.pow(5))
    });
}

/// Each work-item has a copy of its own, which it may index and change.
#[test]
fn a_structure_as_a_kernel_argument() {
    let source = "
        typedef struct { char bias; long wide; short table[6]; float4 scale; } Settings;
        kernel void reads(uchar extra, Settings s, global long *out) {
            size_t i = get_global_id(0);
            out[i] = extra + s.bias + s.wide + s.table[i % 6] + (long)s.scale.z;
        }
        kernel void writes(uchar extra, Settings s, global long *out) {
            size_t i = get_global_id(0);
            s.table[i % 5] = extra + i;
            out[i] = s.table[i % 6];
        }";
    let table = [10i16, -20, 30, -40, 50, -60];
    let mut settings = [0u8; 48];
    settings[0] = -5i8 as u8;
    settings[8..16].copy_from_slice(&(1i64 << 40).to_le_bytes());
    settings[16..28].copy_from_slice(bytemuck::bytes_of(&table));
    settings[40..44].copy_from_slice(&1000f32.to_le_bytes());

    let cl = Session::new();
    let (program, out) = (cl.build(source, ""), cl.zeros::<i64>(ITEMS));
    let entry = |i: usize| i64::from(table[i % 6]);
    program.kernel("reads").run(&[&200u8, &settings, &out], &[ITEMS], Some(&[GROUP]));
    assert_same("reads", &out.read(), (0..ITEMS).map(|i| 1195 + (1 << 40) + entry(i)));
    program.kernel("writes").run(&[&200u8, &settings, &out], &[ITEMS], Some(&[GROUP]));
    let written = (0..ITEMS).map(|i| if i % 5 == i % 6 { 200 + i as i64 } else { entry(i) });
    assert_same("writes", &out.read(), written);
}

/// Together they nearly fill the 1,024 bytes that arguments may have.
#[test]
fn large_structures_are_indexed_where_they_lie() {
    let source = "
        typedef struct { uint words[3][25]; } Table;
        typedef struct { ulong16 rows[5]; } Wide;
        typedef struct { uchar bytes[20]; } Small;
        uint pick(Small s, int n) { return (s.bytes + 19)[-n]; }
        kernel void k(Table t, int n, Wide w, Small s, global uint *out) {
            uint i = get_global_id(0), sum = t.words[2][24];
            for (int j = 0; j < n; j++) sum = fold(sum, t.words[j % 3][j] + t.words[i % 3][j + 1]);
            ulong16 row = w.rows[i % 5] + w.rows[n % 5];
            out[i] = fold(fold(fold(sum, row.s1 >> 32), row.sf >> 8), pick(s, i % 20));
        }";
    let table: [u32; 75] = noise(1, 75).try_into().unwrap();
    let wide: [u64; 80] = noise(2, 80).try_into().unwrap();
    let small: [u8; 20] = noise(3, 20).try_into().unwrap();
    let cl = Session::new();
    let (kernel, out) =
        (cl.build(format!("{FOLD}{source}"), "").kernel("k"), cl.zeros::<u32>(ITEMS));
    kernel.run(&[&table, &23, &wide, &small, &out], &[ITEMS], Some(&[GROUP]));
    let expected = |i: usize| {
        let term = |j: usize| table[j % 3 * 25 + j].wrapping_add(table[i % 3 * 25 + j + 1]);
        let sum = (0..23).map(term).fold(table[74], fold);
        let row = |at: usize| wide[i % 5 * 16 + at].wrapping_add(wide[23 % 5 * 16 + at]);
        [(row(1) >> 32) as u32, (row(15) >> 8) as u32, small[19 - i % 20].into()]
            .into_iter()
            .fold(sum, fold)
    };
    assert_same("sums", &out.read(), (0..ITEMS).map(expected));
}

/// Each lane's four components can stay together in memory, or go to four registers at once.
#[test]
fn private_arrays_of_vectors() {
    for length in [6, 40] {
        let source = format!(
            "uint f(uint x) {{
                uint4 v[{length}];
                for (int n = 0; n < {length}; n++) v[n] = (uint4)(x, n, x >> 3, 5) + n;
                for (int n = x % 5; n > 0; n--) v[(x >> n) % {length}] += v[n].wxyz;
                uint4 last = v[x / 7 % {length}];
                return fold(fold(fold(last.x, last.y), last.z), last.w) + v[2].y;
            }}"
        );
        check_function(&source, |x| {
            let first = |n: u32| [x, n, x >> 3, 5].map(|it| it.wrapping_add(n));
            let mut v = Vec::from_iter((0..length).map(first));
            for n in (1..=x % 5).rev() {
                let (from, to) = (v[n as usize], &mut v[((x >> n) % length) as usize]);
                *to = [0, 1, 2, 3].map(|at| to[at].wrapping_add(from[(at + 3) % 4]));
            }
            v[(x / 7 % length) as usize].into_iter().fold(0, fold).wrapping_add(v[2][1])
        });
    }
}

#[test]
fn unions_indexed_at_every_width() {
    let source = "
        uint f(uint x) {
            union {
                uint4 vector; ulong longs[2]; uint words[4]; ushort shorts[8]; uchar bytes[16];
            } u;
            u.vector = x * (uint4)(1, 3, 5, 7);
            u.bytes[x & 15] = 0xAB;
            u.shorts[x >> 4 & 7] += 0x1234;
            u.longs[x >> 7 & 1] >>= 12;
            return fold(fold(u.words[x >> 8 & 3], u.bytes[x >> 10 & 15]), u.vector.z);
        }";
    check_function(source, |x| {
        let index = |shift: u32, mask: u32| (x >> shift & mask) as usize;
        let mut bytes: [u8; 16] = bytemuck::cast([1, 3, 5, 7].map(|k| x.wrapping_mul(k)));
        bytes[index(0, 15)] = 0xAB;
        let mut shorts: [u16; 8] = bytemuck::cast(bytes);
        shorts[index(4, 7)] = shorts[index(4, 7)].wrapping_add(0x1234);
        let mut longs: [u64; 2] = bytemuck::cast(shorts);
        longs[index(7, 1)] >>= 12;
        let (words, bytes): ([u32; 4], [u8; 16]) = (bytemuck::cast(longs), bytemuck::cast(longs));
        fold(fold(words[index(8, 3)], bytes[index(10, 15)].into()), words[2])
    });
}

/// The 15-byte records put each field at every alignment, in each address space.
#[test]
fn packed_structures() {
    let source = "
        typedef struct __attribute__((packed)) { uchar a; uint b; ushort c; ulong d; } Record;
        kernel void test(global Record *records, constant Record *others) {
            local Record shared[64];
            size_t i = get_global_id(0), id = get_local_id(0);
            Record own[3] = {records[i], records[i], records[i]};
            own[i % 3].b += others[i].c;
            own[i % 3].d ^= others[i].d;
            shared[id] = own[records[i].a % 3];
            shared[id].c = others[i].b;
            barrier(CLK_LOCAL_MEM_FENCE);
            records[i].b = shared[id ^ 1].b;
            records[i].c = shared[id ^ 1].c;
            records[i].d = shared[id ^ 1].d;
        }";
    let (records, others) = (noise::<[u8; 15]>(5, ITEMS), noise::<[u8; 15]>(6, ITEMS));
    let cl = Session::new();
    let data = cl.buffer(&records);
    cl.build(source, "").kernel("test").run(
        &[&data, &cl.buffer(&others)],
        &[ITEMS],
        Some(&[GROUP]),
    );
    let expected = (0..ITEMS).map(|i| {
        let (mut record, other) = (records[i ^ 1], others[i ^ 1]);
        if usize::from(record[0]) % 3 == (i ^ 1) % 3 {
            let b: u32 = bytemuck::pod_read_unaligned(&record[1..5]);
            let c: u16 = bytemuck::pod_read_unaligned(&other[5..7]);
            record[1..5].copy_from_slice(&b.wrapping_add(c.into()).to_le_bytes());
            (7..15).for_each(|k| record[k] ^= other[k]);
        }
        record[5..7].copy_from_slice(&other[1..3]);
        record[0] = records[i][0];
        record
    });
    assert_same("records", &data.read(), expected);
}

#[test]
fn a_private_array_of_each_width_is_sorted() {
    for (ty, bits) in [("uchar", 8), ("ushort", 16), ("uint", 32), ("ulong", 64)] {
        let source = format!(
            "uint f(uint x) {{
                {ty} a[13];
                uint n = 5 + x % 9, t = 0;
                for (uint i = 0; i < n; i++) {{
                    {ty} value = (x + i) * 0x9E3779B97F4A7C15;
                    uint j = i;
                    for (; j > 0 && a[j - 1] > value; j--) a[j] = a[j - 1];
                    a[j] = value;
                }}
                for (uint i = 0; i < n; i++) t = fold(t, a[i]);
                return t;
            }}"
        );
        check_function(&source, |x| {
            let hash = |i| u64::from(x.wrapping_add(i)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
            let mut values =
                Vec::from_iter((0..5 + x % 9).map(|i| hash(i) & u64::MAX >> (64 - bits)));
            values.sort_unstable();
            values.into_iter().map(|value| value as u32).fold(0, fold)
        });
    }
}

/// Initialisers and these loops become `memset`, `memcpy` and `memmove`, some of varying length.
/// Such an array can be in registers, with several components in each dword.
#[test]
fn a_private_array_of_short_vectors() {
    let source = "
        uint f(uint x) {
            uchar4 bytes[4];
            short2 words[3];
            for (int n = 0; n < 4; n++) bytes[n] = (uchar4)(x, x >> 8, n, 9) + (uchar)n;
            for (int n = 0; n < 3; n++) words[n] = (short2)(x >> 16, -n);
            bytes[x & 3] = bytes[x >> 2 & 3].wzyx;
            words[x % 3] = words[x / 3 % 3].yx;
            uchar4 b = bytes[x >> 4 & 3];
            short2 w = words[x / 9 % 3];
            return fold(fold(fold(b.x - b.y, b.z * b.w), w.x), w.y);
        }";
    check_function(source, |x| {
        let index = x as usize;
        let mut bytes =
            [0, 1, 2, 3].map(|n| [x as u8, (x >> 8) as u8, n, 9].map(|it| it.wrapping_add(n)));
        let mut words = [0, 1, 2].map(|n: i16| [(x >> 16) as i16, -n]);
        bytes[index & 3] = bytes[index >> 2 & 3];
        bytes[index & 3].reverse();
        words[index % 3] = words[index / 3 % 3];
        words[index % 3].reverse();
        let (b, w) = (bytes[index >> 4 & 3].map(u32::from), words[index / 9 % 3]);
        fold(fold(fold(b[0].wrapping_sub(b[1]), b[2] * b[3]), w[0] as u32), w[1] as u32)
    });
}

#[test]
fn private_arrays_are_cleared_copied_and_shifted() {
    let source = "
        uint f(uint x) {
            uchar text[24] = \"the quick brown fox\", copy[24] = {0};
            uint n = x % 23, t = 0;
            for (uint i = 0; i < n; i++) copy[i] = text[i];
            for (uint i = 0; i < x >> 28; i++) copy[i] = copy[i + 1];
            for (uint i = 0; i < (x >> 8 & 7); i++) copy[i + 9] = 7;
            for (uint i = 0; i < 24; i++) t = fold(t, copy[(i + n) % 24]);
            return t;
        }";
    check_function(source, |x| {
        let (x, mut copy) = (x as usize, *b"the quick brown fox\0\0\0\0\0");
        copy[x % 23..].fill(0);
        copy.copy_within(1..=x >> 28, 0);
        copy[9..][..x >> 8 & 7].fill(7);
        copy.rotate_left(x % 23);
        copy.into_iter().map(u32::from).fold(0, fold)
    });
}

#[test]
fn a_private_array_of_four_kilobytes() {
    let source = "
        uint f(uint x) {
            uint4 grid[16][16];
            for (uint i = 0; i < 256; i++) grid[i / 16][i % 16] = x * i + (uint4)(0, 1, 2, 3);
            uint t = x;
            for (int i = 0; i < 8; i++) t = fold(t, grid[t >> 28][t >> 8 & 15].z++);
            return t;
        }";
    check_function(source, |x| {
        let mut grid = Vec::from_iter((0..256).map(|i| x.wrapping_mul(i).wrapping_add(2)));
        (0..8).fold(x, |t, _| {
            let cell = &mut grid[((t >> 28) * 16 + (t >> 8 & 15)) as usize];
            fold(t, std::mem::replace(cell, cell.wrapping_add(1)))
        })
    });
}

#[test]
fn a_linked_list_in_private_memory() {
    let source = "
        typedef struct Node { struct Node *next; uint value; } Node;
        uint f(uint x) {
            Node nodes[8], *head = 0;
            for (uint i = 0; i < 8; i++)
                if (x >> i & 1) { nodes[i] = (Node){head, x >> i}; head = &nodes[i]; }
            uint t = 0;
            for (; head; head = head->next) t = fold(t, head->value + (head - nodes));
            return t;
        }";
    check_function(source, |x| {
        (0..8).rev().filter(|i| x >> i & 1 == 1).map(|i| (x >> i).wrapping_add(i)).fold(0, fold)
    });
}

/// The CPU allows 1 GiB for all the work-items that have to run together.
#[test]
fn a_private_array_beyond_any_limit_fails_to_build() {
    for (length, value) in [(300_000_000, "1"), (100_000_000, "sub_group_reduce_add(data[3])")] {
        let source = format!(
            "kernel void test(global uint *data) {{
                uint array[{length}];
                array[data[0]] = {value};
                data[2] = array[data[1]];
            }}"
        );
        let built = Session::new().try_build(source, "-cl-std=CL3.0");
        let error = built.err().expect("the build fails");
        assert!(error.log.contains("private"), "{}", error.log);
    }
}
