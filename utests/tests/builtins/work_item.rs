//! Work-item functions, with the axis known only when the kernel runs.

use cruller_utests::{Session, raw};

const SOURCE: &str = "
    kernel void ask(global ulong *out, uint axis) {
        out += get_global_linear_id() * 10;
        out[0] = get_work_dim();
        out[1] = get_local_linear_id();
        out[2] = get_global_id(axis);
        out[3] = get_global_size(axis);
        out[4] = get_global_offset(axis);
        out[5] = get_local_id(axis);
        out[6] = get_local_size(axis);
        out[7] = get_enqueued_local_size(axis);
        out[8] = get_group_id(axis);
        out[9] = get_num_groups(axis);
    }";

#[test]
fn every_axis_and_beyond() {
    let cl = Session::new();
    let kernel = cl.build(SOURCE, "-cl-std=CL3.0").kernel("ask");
    for axes in 1..=3 {
        let limit = |used: [usize; 3], unused| -> [usize; 4] {
            std::array::from_fn(|axis| if axis < axes { used[axis] } else { unused })
        };
        let (offset, global, local) =
            (limit([5, 70, 900], 0), limit([6, 10, 4], 1), limit([3, 5, 2], 1));
        let count = global.iter().product();
        let out = cl.zeros::<[usize; 10]>(count);
        for axis in 0..4 {
            kernel.set_args(&[&out, &(axis as u32)]);
            raw::check(kernel.enqueue(
                Some(&offset[..axes]),
                &global[..axes],
                Some(&local[..axes]),
            ));
            let answers = |index: usize| {
                let id =
                    |axis: usize| index / global[..axis].iter().product::<usize>() % global[axis];
                let linear = (0..3).rev().fold(0, |sum, a| sum * local[a] + id(a) % local[a]);
                let (id, offset, size, group) = (id(axis), offset[axis], global[axis], local[axis]);
                let groups = size / group;
                [
                    axes,
                    linear,
                    id + offset,
                    size,
                    offset,
                    id % group,
                    group,
                    group,
                    id / group,
                    groups,
                ]
            };
            let expected: Vec<_> = (0..count).map(answers).collect();
            assert_eq!(out.read(), expected, "axis {axis} of {axes}");
        }
    }
}
