//! Random runs of loads and stores that lie close together. A compiler merges such accesses, and
//! must keep the order of any two that overlap.

use std::fmt::Write;

use cruller_utests::{Session, fuzz_seeds};
use fastrand::Rng;

use crate::support::{FOLD, GROUP, assert_same, fold, noise};

/// The bytes that each work-item has in each memory.
const BYTES: usize = 48;
const TYPES: [(&str, usize); 4] = [("uchar", 1), ("ushort", 2), ("uint", 4), ("ulong", 8)];

/// The pointers, and the memory of each. `a` and `b` are one buffer, and `c` is declared `restrict`.
const POINTERS: [(&str, &str, usize); 6] = [
    ("global", "a", 0),
    ("global", "b", 0),
    ("global", "c", 1),
    ("local", "l", 2),
    ("private", "p", 3),
    ("private", "p", 3),
];

#[derive(Clone, Copy)]
struct Access {
    pointer: usize,
    ty: usize,
    offset: usize,
    /// Whether the offset also has the argument `skew`, which the compiler cannot see.
    is_skewed: bool,
    is_store: bool,
}

const SKEW: usize = 8;

/// Two rows of neighbours at a time, shuffled together.
fn accesses(random: &mut Rng) -> Vec<Access> {
    let mut all = Vec::new();
    for _ in 0..8 {
        let (start, first) = (all.len(), random.usize(..POINTERS.len()));
        for _ in 0..random.usize(2..4) {
            let ty = random.usize(..TYPES.len());
            let (size, length) = (TYPES[ty].1, random.usize(1..5));
            let row = Access {
                pointer: if random.bool() { first } else { random.usize(..POINTERS.len()) },
                ty,
                offset: random.usize(..=8) / size * size,
                is_skewed: random.u8(..4) == 0,
                is_store: random.bool(),
            };
            all.extend((0..length).map(|n| Access { offset: row.offset + n * size, ..row }));
        }
        random.shuffle(&mut all[start..]);
    }
    all
}

fn source(accesses: &[Access]) -> String {
    let mut body = String::new();
    for (step, access) in accesses.iter().enumerate() {
        let ((space, name, _), ty) = (POINTERS[access.pointer], TYPES[access.ty].0);
        let skew = if access.is_skewed { "skew" } else { "0" };
        let place = format!("*({space} {ty} *)({name} + {skew} + {})", access.offset);
        match access.is_store {
            true => writeln!(body, "{place} = t + {step};"),
            false => writeln!(body, "t = fold(t, {place} + ((ulong){place} >> 32));"),
        }
        .unwrap();
    }
    format!(
        "{FOLD}
        kernel void k(global uchar *a, global uchar *b, global uchar *restrict c, global uint *out,
                      int skew, int bytes) {{
            uint id = get_global_id(0), t = id;
            local ulong shared[{GROUP} * {BYTES} / 8];
            ulong own[{BYTES} / 8];
            local uchar *l = (local uchar *)shared + id * {BYTES};
            uchar *p = (uchar *)own;
            a += id * {BYTES}, b += id * {BYTES}, c += id * {BYTES};
            for (int n = 0; n < bytes; n++) l[n] = n, p[n] = id + n;
            {body}
            for (int n = 0; n < bytes; n++) t = fold(fold(t, l[n]), p[n]);
            out[id] = t;
        }}"
    )
}

/// One work-item's result. It changes its bytes of the two buffers.
fn expected(accesses: &[Access], id: usize, [a, c]: [&mut [u8]; 2]) -> u32 {
    let [mut l, mut p] =
        [0, id].map(|first| Vec::from_iter((first..first + BYTES).map(|n| n as u8)));
    let (memories, mut t) = ([a, c, &mut l[..], &mut p[..]], id as u32);
    for (step, access) in accesses.iter().enumerate() {
        let (start, size) =
            (access.offset + SKEW * usize::from(access.is_skewed), TYPES[access.ty].1);
        let bytes = &mut memories[POINTERS[access.pointer].2][start..][..size];
        if access.is_store {
            bytes.copy_from_slice(&u64::from(t.wrapping_add(step as u32)).to_le_bytes()[..size]);
        } else {
            let value = bytes.iter().rev().fold(0u64, |high, &byte| high << 8 | u64::from(byte));
            t = fold(t, value.wrapping_add(value >> 32) as u32);
        }
    }
    l.iter().zip(&p).fold(t, |t, (&l, &p)| fold(fold(t, l.into()), p.into()))
}

#[test]
fn overlapping_accesses_keep_their_order() {
    let cl = Session::new();
    for seed in fuzz_seeds(0..10) {
        let accesses = accesses(&mut Rng::with_seed(seed));
        let (source, [mut a, mut c]) =
            (source(&accesses), [1, 2].map(|seed| noise::<u8>(seed, GROUP * BYTES)));
        let (both, alone, out) = (cl.buffer(&a), cl.buffer(&c), cl.zeros::<u32>(GROUP));
        let (kernel, skew, bytes) = (cl.build(&source, "").kernel("k"), SKEW as i32, BYTES as i32);
        kernel.run(&[&both, &both, &alone, &out, &skew, &bytes], &[GROUP], Some(&[GROUP]));

        let items = a.chunks_mut(BYTES).zip(c.chunks_mut(BYTES)).enumerate();
        assert_same(
            &source,
            &out.read(),
            items.map(|(id, (a, c))| expected(&accesses, id, [a, c])),
        );
        assert_same(&source, &both.read(), a);
        assert_same(&source, &alone.read(), c);
    }
}
