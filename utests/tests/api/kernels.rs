//! Kernel arguments and launches.

use std::ptr::{null, null_mut};

use cruller_utests::raw::{self, Owned, check, create};
use cruller_utests::{Arg, Local, Session, Shape, sys};

use crate::ADD;

const EVERY_KIND: &str =
    "kernel void k(global const int *restrict in, local float4 *scratch, short2 n,
    read_only image2d_t image, sampler_t sampler) {}";

#[test]
fn bad_arguments() {
    let cl = Session::new();
    let kernel = cl.build(EVERY_KIND, "").kernel("k");
    let (buffer, foreign) = (cl.zeros::<i32>(1), Session::new().zeros::<i32>(1));
    let row = cl.image(Shape::D1(1), (sys::CL_RGBA, sys::CL_FLOAT), &[0f32; 4]);
    let cases: [(u32, &dyn Arg, i32); 11] = [
        (5, &0, sys::CL_INVALID_ARG_INDEX),
        (0, &0, sys::CL_INVALID_ARG_SIZE),
        (0, &12345usize, sys::CL_INVALID_MEM_OBJECT),
        (0, &row, sys::CL_INVALID_MEM_OBJECT),
        (1, &buffer, sys::CL_INVALID_ARG_VALUE),
        (0, &foreign, sys::CL_INVALID_CONTEXT),
        (2, &0i16, sys::CL_INVALID_ARG_SIZE),
        (2, &Local(4), sys::CL_INVALID_ARG_VALUE),
        (3, &row, sys::CL_INVALID_MEM_OBJECT),
        (4, &buffer, sys::CL_INVALID_SAMPLER),
        (4, &Local(size_of::<sys::cl_sampler>()), sys::CL_INVALID_SAMPLER),
    ];
    for (index, value, error) in cases {
        assert_eq!(value.set(&kernel, index), error, "argument {index}");
    }
    assert_eq!(kernel.enqueue(None, &[1], None), sys::CL_INVALID_KERNEL_ARGS);
}

#[test]
fn arguments_are_described() {
    let kernel = Session::new().build(EVERY_KIND, "-cl-kernel-arg-info").kernel("k");
    let query = |index, name| {
        let kernel = kernel.raw();
        move |n, p, size| unsafe { sys::clGetKernelArgInfo(kernel, index, name, n, p, size) }
    };
    assert_eq!(raw::text(query(1, sys::CL_KERNEL_ARG_NAME)), "scratch");
    assert_eq!(raw::text(query(1, sys::CL_KERNEL_ARG_TYPE_NAME)), "float4*");
    assert_eq!(
        raw::value::<u32>(query(1, sys::CL_KERNEL_ARG_ADDRESS_QUALIFIER)),
        sys::CL_KERNEL_ARG_ADDRESS_LOCAL
    );
    assert_eq!(
        raw::value::<u32>(query(3, sys::CL_KERNEL_ARG_ACCESS_QUALIFIER)),
        sys::CL_KERNEL_ARG_ACCESS_READ_ONLY
    );
    assert_eq!(
        raw::value::<u64>(query(0, sys::CL_KERNEL_ARG_TYPE_QUALIFIER)),
        u64::from(sys::CL_KERNEL_ARG_TYPE_CONST | sys::CL_KERNEL_ARG_TYPE_RESTRICT)
    );
}

#[test]
fn bad_ranges() {
    let cl = Session::new();
    let (kernel, buffer) = (cl.build(ADD, "").kernel("add"), cl.zeros::<i32>(1));
    kernel.set_args(&[&buffer, &1]);
    let most = kernel.max_group_size();
    assert_eq!(kernel.enqueue(None, &[1; 4], None), sys::CL_INVALID_WORK_DIMENSION);
    assert_eq!(kernel.enqueue(None, &[10], Some(&[3])), sys::CL_INVALID_WORK_GROUP_SIZE);
    assert_eq!(kernel.enqueue(None, &[10], Some(&[0])), sys::CL_INVALID_WORK_GROUP_SIZE);
    assert_eq!(kernel.enqueue(None, &[most, 2], Some(&[most, 2])), sys::CL_INVALID_WORK_GROUP_SIZE);
    assert_eq!(kernel.enqueue(None, &[1 << 30; 3], None), sys::CL_INVALID_GLOBAL_WORK_SIZE);
    assert_eq!(kernel.enqueue(Some(&[usize::MAX]), &[2], None), sys::CL_INVALID_GLOBAL_OFFSET);
    check(kernel.enqueue(None, &[4, 0], None));
    assert_eq!(buffer.read(), [0]);
    drop(buffer);
    assert_eq!(kernel.enqueue(None, &[1], None), sys::CL_INVALID_MEM_OBJECT);
}

#[test]
fn a_required_group_size_is_the_only_one_and_the_default() {
    let cl = Session::new();
    let source = "__attribute__((reqd_work_group_size(3, 2, 1)))
        kernel void k(global int *out) { *out = 10 * get_local_size(0) + get_local_size(1); }";
    let (kernel, out) = (cl.build(source, "").kernel("k"), cl.zeros::<i32>(1));
    kernel.run(&[&out], &[6, 4], None);
    assert_eq!(out.read(), [32]);
    assert_eq!(kernel.enqueue(None, &[6, 4], Some(&[2, 2])), sys::CL_INVALID_WORK_GROUP_SIZE);
}

#[test]
fn local_arguments_are_apart_and_limited() {
    let cl = Session::new();
    let source = "kernel void k(global int *out, local char *a, local long8 *b, global int *none) {
        local int own[3];
        int id = get_local_id(0);
        own[id] = 1, a[id] = 20, b[id] = 300;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[id] = own[2 - id] + a[2 - id] + b[2 - id].s7 + (size_t)b % 64 + (none ? 4000 : 0);
    }";
    let (kernel, out) = (cl.build(source, "").kernel("k"), cl.zeros::<i32>(3));
    kernel.run(&[&out, &Local(3), &Local(192), &0usize], &[3], Some(&[3]));
    assert_eq!(out.read(), [321; 3]);
    check(Local(0).set(&kernel, 2));
    for size in [cl.device_value::<u64>(sys::CL_DEVICE_LOCAL_MEM_SIZE) as usize, usize::MAX] {
        assert_eq!(
            kernel.set_args(&[&out, &Local(size)]).enqueue(None, &[3], None),
            sys::CL_OUT_OF_RESOURCES
        );
    }
}

#[test]
fn launches_and_clones_keep_the_arguments_that_they_had() {
    let cl = Session::new();
    let (kernel, out) = (cl.build(ADD, "").kernel("add"), cl.zeros::<i32>(2));
    check(kernel.set_args(&[&out, &1]).enqueue(None, &[2], None));
    let clone = unsafe {
        Owned::new(create(|e| sys::clCloneKernel(kernel.raw(), e)), sys::clReleaseKernel)
    };
    check(kernel.set_args(&[&out, &10]).enqueue(Some(&[1]), &[1], None));
    check(unsafe { sys::clEnqueueTask(cl.queue(), clone.raw(), 0, null(), null_mut()) });
    assert_eq!(out.read(), [2, 11]);
}
