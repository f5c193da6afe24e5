//! 32-bit atomics, on addresses that work-items share.

use cruller_utests::Session;

use crate::support::{GROUP, ITEMS, assert_same, noise};

/// A call on the pointer `p` and the value `x`, and what it does to the old value.
type Operation = (&'static str, fn(u32, u32) -> u32);

const COMMUTATIVE: &[Operation] = &[
    ("atomic_add(p, x)", u32::wrapping_add),
    ("atomic_sub(p, x)", u32::wrapping_sub),
    ("atomic_inc(p)", |old, _| old.wrapping_add(1)),
    ("atomic_dec(p)", |old, _| old.wrapping_sub(1)),
    ("atomic_and(p, ~(1 << x))", |old, x| old & !(1 << (x & 31))),
    ("atomic_or(p, 1 << x)", |old, x| old | 1 << (x & 31)),
    ("atomic_xor(p, x)", |old, x| old ^ x),
    ("atomic_min(p, x)", u32::min),
    ("atomic_max(p, x)", u32::max),
    ("atomic_min((SPACE int *)p, (int)x)", |old, x| (old as i32).min(x as i32) as u32),
    ("atomic_max((SPACE int *)p, (int)x)", |old, x| (old as i32).max(x as i32) as u32),
    (
        "for (uint seen = 0, old; (old = atomic_cmpxchg(p, seen, seen * (x | 1))) != seen;)
            seen = old",
        |old, x| old.wrapping_mul(x | 1),
    ),
];

/// Runs `body` with `SPACE uint *cells` pointing at a copy of `cells` for each group, in local and
/// then in global memory. Returns the final cells and each work-item's `result`, for both.
fn run_in_each_space(body: &str, cells: &[u32], input: &[u32]) -> [(Vec<u32>, Vec<u32>); 2] {
    let count = cells.len();
    let source = format!(
        "kernel void test(global uint *global_cells, global uint *items) {{
            local uint local_cells[{count}];
            global_cells += get_group_id(0) * {count};
            uint x = items[get_global_id(0)], result = 0;
            if (get_local_id(0) == 0)
                for (int i = 0; i < {count}; i++) local_cells[i] = global_cells[i];
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
            SPACE uint *cells = CELLS, *p;
            {body}
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
            if (get_local_id(0) == 0)
                for (int i = 0; i < {count}; i++) global_cells[i] = cells[i];
            items[get_global_id(0)] = result;
        }}"
    );
    let cl = Session::new();
    ["local", "global"].map(|space| {
        let (cells, items) = (cl.buffer(&cells.repeat(ITEMS / GROUP)), cl.buffer(input));
        let program = cl.build(&source, &format!("-DSPACE={space} -DCELLS={space}_cells"));
        program.kernel("test").run(&[&cells, &items], &[ITEMS], Some(&[GROUP]));
        (cells.read(), items.read())
    })
}

/// Each operation has four cells: one that all work-items hit, and three that some do.
#[test]
fn commutative_operations() {
    let body = String::from_iter(COMMUTATIVE.iter().enumerate().map(|(index, (call, _))| {
        format!("p = cells + 4 * {index}; {call}; if (x >> 30) {{ p += x >> 30; {call}; }}\n")
    }));
    let (cells, input) = (noise::<u32>(11, 4 * COMMUTATIVE.len()), noise::<u32>(12, ITEMS));
    let expected = Vec::from_iter(input.chunks(GROUP).flat_map(|group| {
        cells.iter().enumerate().map(|(index, &start)| {
            let hits = group.iter().filter(|&&x| index % 4 == 0 || index % 4 == x as usize >> 30);
            hits.copied().fold(start, COMMUTATIVE[index / 4].1)
        })
    }));
    for (got, _) in run_in_each_space(&body, &cells, &input) {
        assert_same("cells", &got, expected.iter().copied());
    }
}

/// In some order, each work-item must see the total of those before it.
#[test]
fn addition_returns_each_partial_sum_once() {
    let input = Vec::from_iter(noise::<u32>(13, ITEMS).iter().map(|x| x % 4));
    for (totals, results) in
        run_in_each_space("if (x) result = atomic_add(cells, x);", &[5], &input)
    {
        for ((total, results), input) in
            totals.iter().zip(results.chunks(GROUP)).zip(input.chunks(GROUP))
        {
            let mut turns = Vec::from_iter(results.iter().zip(input).filter(|(_, x)| **x != 0));
            turns.sort_unstable();
            let end = turns.into_iter().fold(5, |sum, (&seen, x)| {
                assert_eq!(seen, sum);
                sum + x
            });
            assert_eq!(*total, end);
        }
    }
}

#[test]
fn exchange_loses_no_value() {
    let input = noise::<u32>(14, ITEMS);
    for (last, results) in run_in_each_space("result = atomic_xchg(cells, x);", &[5], &input) {
        let mut got = [last, results].concat();
        let mut expected = [&input[..], &[5; ITEMS / GROUP]].concat();
        got.sort_unstable();
        expected.sort_unstable();
        assert_same("values", &got, expected);
    }
}

#[test]
fn groups_share_a_counter() {
    let source = "
        kernel void test(global uint *counter, global uint *slots) {
            slots[atomic_inc(counter)] = get_global_id(0);
        }";
    let cl = Session::new();
    let (counter, slots) = (cl.zeros::<u32>(1), cl.zeros::<u32>(50_000));
    cl.build(source, "").kernel("test").run(&[&counter, &slots], &[50_000], Some(&[50]));
    let mut got = slots.read();
    got.sort_unstable();
    assert_same("slots", &got, 0..50_000);
    assert_eq!(counter.read(), [50_000]);
}
