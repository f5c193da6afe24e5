//! Groups of several sizes, and the queries of sub-groups.

use std::ptr::null_mut;

use cruller_utests::raw::check;
use cruller_utests::{Kernel, Session, sys};

use crate::ADD;

#[test]
fn the_last_group_along_each_axis_may_be_short() {
    let cl = Session::new();
    let source = "kernel void k(global uint *out) {
        local uint members;
        members = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_inc(&members);
        barrier(CLK_LOCAL_MEM_FENCE);
        out += 25 * get_global_linear_id();
        for (int axis = 0; axis < 3; axis++) {
            *out++ = get_global_id(axis), *out++ = get_local_id(axis), *out++ = get_group_id(axis);
            *out++ = get_local_size(axis), *out++ = get_enqueued_local_size(axis);
            *out++ = get_global_size(axis), *out++ = get_num_groups(axis);
            *out++ = get_global_offset(axis);
        }
        *out = members;
    }";
    let kernel = cl.build(source, "-cl-std=CL3.0").kernel("k");
    let (offset, local) = ([10, 0, 7], [4, 2, 3]);
    for global in [[9, 5, 4], [3, 4, 3]] {
        let items: usize = global.iter().product();
        let out = cl.zeros::<[u32; 25]>(items);
        check(kernel.set_args(&[&out]).enqueue(Some(&offset), &global, Some(&local)));
        for (item, found) in out.read().into_iter().enumerate() {
            let id = [item % global[0], item / global[0] % global[1], item / global[0] / global[1]];
            let facts = [0, 1, 2].map(|axis| {
                let (id, all, full, first) = (id[axis], global[axis], local[axis], offset[axis]);
                let size = full.min(all - id / full * full);
                [first + id, id % full, id / full, size, full, all, all.div_ceil(full), first]
            });
            let members = facts.iter().map(|axis| axis[3]).product();
            let expected = [facts.as_flattened(), &[members]].concat();
            assert_eq!(found.map(|it| it as usize), *expected, "work-item {id:?} of {global:?}");
        }
    }
}

#[test]
fn an_option_or_an_old_language_asks_for_uniform_groups() {
    let cl = Session::new();
    let buffer = cl.zeros::<i32>(10);
    for options in ["", "-cl-std=CL3.0 -cl-uniform-work-group-size"] {
        let kernel = cl.build(ADD, options).kernel("add");
        let status = kernel.set_args(&[&buffer, &1]).enqueue(None, &[10], Some(&[3]));
        assert_eq!(status, sys::CL_INVALID_WORK_GROUP_SIZE, "with '{options}'");
    }
}

fn ask<const N: usize>(kernel: &Kernel, name: u32, input: &[usize]) -> Result<[usize; N], i32> {
    let (mut answer, mut size) = ([9; N], 0);
    let status = unsafe {
        sys::clGetKernelSubGroupInfo(
            kernel.raw(),
            null_mut(),
            name,
            size_of_val(input),
            input.as_ptr().cast(),
            8 * N,
            answer.as_mut_ptr().cast(),
            &raw mut size,
        )
    };
    if status == sys::CL_SUCCESS && size == 8 * N { Ok(answer) } else { Err(status) }
}

#[test]
fn sub_groups_are_as_the_queries_say() {
    let cl = Session::new();
    let source = "kernel void k(global uint *out) {
        out[0] = get_max_sub_group_size(), out[1] = get_num_sub_groups();
    }";
    let (kernel, out) = (cl.build(source, "-cl-std=CL3.0").kernel("k"), cl.zeros::<u32>(2));
    let local = [7, 5];
    kernel.run(&[&out], &local, Some(&local));
    let [size, count] = [0, 1].map(|index| out.read()[index] as usize);
    assert_eq!(ask(&kernel, sys::CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, &local), Ok([size]));
    assert_eq!(ask(&kernel, sys::CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, &local), Ok([count]));
    assert_eq!(ask(&kernel, sys::CL_KERNEL_COMPILE_NUM_SUB_GROUPS, &[]), Ok([0]));

    let [most] = ask(&kernel, sys::CL_KERNEL_MAX_NUM_SUB_GROUPS, &[]).unwrap();
    assert!(most <= cl.device_value::<u32>(sys::CL_DEVICE_MAX_NUM_SUB_GROUPS) as usize);
    let shape =
        |input: &[usize]| ask(&kernel, sys::CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, input);
    assert_eq!(shape(&[most]), Ok([kernel.max_group_size(), 1]));
    assert_eq!([shape(&[most + 1]), shape(&[usize::MAX])], [Ok([0, 0]); 2]);
    assert_eq!(shape(&[1, 1]), Err(sys::CL_INVALID_VALUE));
}
