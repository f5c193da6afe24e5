//! Work-items that wait for others of their own group with no barrier. OpenCL does not promise that
//! these end, but they do on other drivers for the CPU.

use cruller_utests::Session;

const GROUP: usize = 70;
const GROUPS: usize = 3;

/// Runs `body`, which has the variable `id` and a zeroed array `cells` for its group, in global and
/// in local memory. Checks the cells from 2 on.
fn check(body: &str, expected: impl Fn(u32) -> u32) {
    let source = format!(
        "kernel void test(global uint *global_cells) {{
            local uint local_cells[2 + {GROUP}];
            uint id = get_local_id(0), last = get_local_size(0) - 1;
            global_cells += get_group_id(0) * (2 + {GROUP});
            local_cells[id % 2] = local_cells[2 + id] = 0;
            barrier(CLK_LOCAL_MEM_FENCE);
            volatile SPACE uint *cells = CELLS;
            {body}
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
            global_cells[2 + id] = cells[2 + id];
        }}"
    );
    let cl = Session::new();
    for space in ["global", "local"] {
        let cells = cl.zeros::<u32>(GROUPS * (2 + GROUP));
        let program = cl.build(&source, &format!("-DSPACE={space} -DCELLS={space}_cells"));
        program.kernel("test").run(&[&cells], &[GROUPS * GROUP], Some(&[GROUP]));
        for cells in cells.read().chunks(2 + GROUP) {
            assert_eq!(cells[2..], Vec::from_iter((0..GROUP as u32).map(&expected)), "{space}");
        }
    }
}

#[test]
fn every_work_item_takes_a_lock() {
    let locks = [
        ("while (atomic_cmpxchg(cells, 0, id + 1)) {}", "atomic_xchg(cells, 0);"),
        ("do { while (cells[0]) {} } while (atomic_xchg(cells, 1));", "cells[0] = 0;"),
        ("uint turn = atomic_inc(cells); while (cells[1] != turn) {}", "atomic_inc(cells + 1);"),
    ];
    for (lock, unlock) in locks {
        let body = format!("{lock} cells[2 + id % 3] += id; {unlock}");
        check(&body, |cell| (0..GROUP as u32).filter(|id| id % 3 == cell).sum());
    }
}

#[test]
fn each_work_item_waits_for_the_next() {
    let body = "uint next = 5;
        if (id != last) while ((next = cells[3 + id]) == 0) {}
        cells[2 + id] = next + id;";
    check(body, |id| 5 + (id..GROUP as u32).sum::<u32>());
}

#[test]
fn one_work_item_waits_for_the_last() {
    let body = "uint seen = 3 * id;
        if (id == last) cells[0] = 1000;
        else if (id == 2) while ((seen = atomic_or(cells, 0)) == 0) {}
        cells[2 + id] = seen + id;";
    check(body, |id| if id == 2 { 1002 } else { 4 * id });
}

#[test]
fn a_barrier_made_of_atomics() {
    let body = "for (uint round = 1; round <= last / 16; round++) {
            atomic_add(cells + 2 + (id + round) % (last + 1), id);
            atomic_inc(cells);
            while (cells[0] < round * (last + 1)) {}
        }";
    let group = GROUP as u32;
    check(body, |cell| (1..=4).map(|round| (cell + group - round) % group).sum());
}
