//! The work-group collectives.

use cruller_utests::sys::CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT;

use crate::case::{Case, Team, View, check, check_types};
use crate::number::{Operation, Type};
use crate::{OPTIONS, session_with};

const FEATURE: &str = "__opencl_c_work_group_collective_functions";

#[test]
fn reductions_scans_and_broadcasts() {
    let Some(cl) = session_with(&[FEATURE]) else { return };
    check_types(&cl, Team::WorkGroup, &Type::ALL[..7], |ty| {
        let ops = Operation::ALL[..3].iter();
        let folds = ops.flat_map(|&op| Case::reduce_and_scans("work_group", op, ty));
        let call = "work_group_broadcast(x, 3, get_local_size(1) - 1, get_local_size(2) / 2)";
        let broadcast = Case::new(call, |view| {
            let [width, height, depth] = view.shape;
            view.x_of(3 + width * (height - 1 + height * (depth / 2)))
        });
        folds.chain([broadcast]).collect()
    });
}

#[test]
fn votes() {
    let Some(cl) = session_with(&[FEATURE]) else { return };
    let is_rare = |view: &View| view.active().any(|item| item.pick % 64 == 0);
    let cases = [
        Case::truth("work_group_all(pick % 64)", move |view| !is_rare(view)),
        Case::truth("work_group_any(pick % 64 ? 0 : 256)", is_rare),
        Case::truth("work_group_all(lane + 2)", |_| true),
        Case::truth("work_group_all(lane != group - 1)", |_| false),
        Case::truth("work_group_any(lane == group - 1)", |_| true),
        Case::truth("work_group_any(lane == group)", |_| false),
    ];
    check(&cl, Team::WorkGroup, Type::INT, &cases);
}

/// Each call in the loop uses again the memory that the last one's results came from.
#[test]
fn the_largest_and_smallest_groups_in_a_loop() {
    let Some(cl) = session_with(&[FEATURE]) else { return };
    let source = "kernel void test(global uint *out, uint rounds) {
        uint x = get_global_id(0), last = get_local_size(0) - 1;
        for (uint i = 0; i < rounds; i++) {
            x = work_group_scan_exclusive_add(x) + work_group_reduce_max(x ^ i);
            x += work_group_broadcast(x, last) ^ work_group_broadcast(x, last / 2, 0);
        }
        out[get_global_id(0)] = x;
    }";
    let kernel = cl.build(source, OPTIONS).kernel("test");
    for size in [1, kernel.max_group_size() - 1, kernel.max_group_size()] {
        let out = cl.zeros::<u32>(size);
        kernel.run(&[&out, &2u32], &[size], Some(&[size]));
        let mut expected = Vec::from_iter(0..size as u32);
        for round in 0..2 {
            let mut sum = expected.iter().map(|x| x ^ round).max().unwrap();
            for x in &mut expected {
                (*x, sum) = (sum, sum.wrapping_add(*x));
            }
            let mixed = expected[size - 1] ^ expected[(size - 1) / 2];
            expected.iter_mut().for_each(|x| *x = x.wrapping_add(mixed));
        }
        assert_eq!(out.read(), expected, "a group of {size}");
    }
}

#[test]
fn the_last_group_may_be_short() {
    let Some(cl) = session_with(&[FEATURE]) else { return };
    if cl.device_value::<u32>(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT) == 0 {
        return;
    }
    let source = "kernel void test(global uint *out) {
        out[get_global_id(0)] = work_group_reduce_add((uint)get_global_id(0));
    }";
    let out = cl.zeros::<u32>(59);
    cl.build(source, OPTIONS).kernel("test").run(&[&out], &[59], Some(&[40]));
    assert_eq!(out.read(), [vec![(0..40).sum(); 40], vec![(40..59).sum::<u32>(); 19]].concat());
}
