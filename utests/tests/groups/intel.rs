//! Intel's shuffles, its names for narrow types, and the size that a kernel's sub-groups get.

use cruller_utests::{Kernel, Session, device, raw, sys};

use crate::case::{Case, Team, View, check, check_types};
use crate::number::{Operation, Type};
use crate::{session_with, sub_group_size};

const NARROW: [&str; 2] = ["cl_intel_subgroups_char", "cl_intel_subgroups_short"];

/// The sizes that a kernel may require.
pub fn sizes(cl: &Session) -> Vec<usize> {
    assert!(crate::has(cl, "cl_intel_required_subgroup_size"));
    // SAFETY: `list` passes a buffer of the size that it states.
    raw::list(|n, p, size| unsafe {
        sys::clGetDeviceInfo(device(), sys::CL_DEVICE_SUB_GROUP_SIZES_INTEL, n, p, size)
    })
}

/// What lane `index` has of a row of two sub-groups' values, in which `x` comes first.
fn x_then_y(view: &View, index: usize) -> Option<i128> {
    let item = view.active().find(|item| item.lane == index % view.full)?;
    [item.x, item.y].get(index / view.full).copied()
}

#[test]
fn shuffles() {
    let Some(cl) = session_with(&NARROW) else { return };
    let from = |call: &str, index: fn(usize, usize, usize) -> usize| {
        Case::new(format!("intel_sub_group_{call}"), move |view| {
            x_then_y(view, index(view.me.lane, view.me.pick as usize, view.full))
        })
    };
    check_types(&cl, Team::ActiveLanes, &Type::ALL, |ty| {
        let mut cases = vec![
            from("shuffle(x, pick % 8)", |_, pick, _| pick % 8),
            from("shuffle_xor(x, pick % 8)", |lane, pick, _| lane ^ (pick % 8)),
            from("shuffle_down(x, y, pick % 9)", |lane, pick, _| lane + pick % 9),
            from("shuffle_up(x, y, pick % 9)", |lane, pick, full| full + lane - pick % 9),
        ];
        if ty.bytes <= 4 {
            cases.extend([
                from("shuffle_up((T3)(x, y, y), (T3)(y, x, x), 3).x", |lane, _, full| {
                    full + lane - 3
                }),
                from("shuffle((T3)(y, y, x), 2).z", |_, _, _| 2),
                from("shuffle_xor((T3)(y, x, y), 6).y", |lane, _, _| lane ^ 6),
                from("shuffle_down((T3)(y, y, x), (T3)(x, x, y), 5).z", |lane, _, _| lane + 5),
            ]);
        }
        cases
    });
}

#[test]
fn narrow_reductions_scans_and_broadcasts() {
    let Some(cl) = session_with(&NARROW) else { return };
    for ty in Type::ALL.into_iter().filter(|ty| ty.bytes < 4 && !ty.is_float()) {
        let ops = Operation::ALL[..3].iter();
        let folds = ops.flat_map(|&op| Case::reduce_and_scans("intel_sub_group", op, ty));
        let broadcast = Case::new("intel_sub_group_broadcast(x, 1)", |view| view.x_of(1));
        check(&cl, Team::SubGroup, ty, &Vec::from_iter(folds.chain([broadcast])));
    }
}

fn required_size(kernel: &Kernel) -> usize {
    let query = sys::CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL;
    // SAFETY: there is no input, and `value` passes a buffer of the size that it states.
    raw::value(|n, p, size| unsafe {
        sys::clGetKernelSubGroupInfo(kernel.raw(), device(), query, 0, std::ptr::null(), n, p, size)
    })
}

/// A kernel with `attribute`, which gives each work-item the id of the next in its sub-group.
fn check_neighbours(cl: &Session, attribute: &str, size: usize) -> Kernel {
    let source = format!(
        "{attribute} kernel void k(global uint *out) {{
            uint id = get_global_id(0);
            out[id] = intel_sub_group_shuffle_down(id, id, 1) | get_max_sub_group_size() << 8;
        }}"
    );
    let (kernel, out) = (cl.build(source, "").kernel("k"), cl.zeros::<u32>(64));
    kernel.run(&[&out], &[64], Some(&[64]));
    let expected = (0..64).map(|id| ((id / size * size + (id + 1) % size) | size << 8) as u32);
    assert_eq!(out.read(), Vec::from_iter(expected), "{attribute}");
    assert_eq!(sub_group_size(&kernel, [64, 1, 1]), size);
    kernel
}

#[test]
fn each_listed_size_can_be_required() {
    let Some(cl) = session_with(&["cl_intel_subgroups"]) else { return };
    let sizes = sizes(&cl);
    assert!(sizes.starts_with(&[8, 16]));
    for size in sizes {
        let attribute = format!("__attribute__((intel_reqd_sub_group_size({size})))");
        assert_eq!(required_size(&check_neighbours(&cl, &attribute, size)), size);
    }
}

/// Cruller's own rule, for kernels that take it for granted.
#[test]
fn a_kernel_that_shuffles_gets_eight() {
    let Some(cl) = session_with(&["cl_intel_subgroups"]) else { return };
    assert_eq!(required_size(&check_neighbours(&cl, "", 8)), 0);
}

#[test]
fn beignets_functions_are_there_for_a_program_that_lacks_them() {
    let Some(cl) = session_with(&["cl_intel_subgroups"]) else { return };
    let source = "kernel void k(global uint *out) {
        out[get_local_linear_id() + get_global_linear_id()] = get_simd_size();
    }";
    let (kernel, out) = (cl.build(source, "").kernel("k"), cl.zeros::<u32>(1));
    kernel.run(&[&out], &[1], None);
    assert_eq!(out.read(), [sub_group_size(&kernel, [64, 1, 1]) as u32]);

    let source = "kernel void k(global uint *out) { *out = work_group_reduce_add(2u); }";
    cl.build(source, "").kernel("k").run(&[&out], &[20], Some(&[20]));
    assert_eq!(out.read(), [40]);

    let own = "uint get_simd_size(void) { return 3; }
        kernel void k(global uint *out) { *out = get_simd_size(); }";
    cl.build(own, "").kernel("k").run(&[&out], &[1], None);
    assert_eq!(out.read(), [3]);
}

#[test]
fn spills_are_reported() {
    let Some(cl) = session_with(&["cl_intel_required_subgroup_size"]) else { return };
    let source = "kernel void idle(global int *p) {}
        __attribute__((intel_reqd_sub_group_size(16))) kernel void busy(volatile global int16 *p) {
            p += get_global_id(0) * 8;
            int16 a = p[0], b = p[1], c = p[2], d = p[3], e = p[4], f = p[5], g = p[6], h = p[7];
            p[0] = h, p[1] = g, p[2] = f, p[3] = e, p[4] = d, p[5] = c, p[6] = b, p[7] = a;
        }";
    let program = cl.build(source, "");
    let [idle, busy] = ["idle", "busy"].map(|name| -> u64 {
        let (kernel, query) = (program.kernel(name), sys::CL_KERNEL_SPILL_MEM_SIZE_INTEL);
        // SAFETY: `value` passes a buffer of the size that it states.
        raw::value(|n, p, size| unsafe {
            sys::clGetKernelWorkGroupInfo(kernel.raw(), device(), query, n, p, size)
        })
    });
    assert_eq!(idle, 0);
    // No device has registers for 8 KiB.
    assert!(busy >= 1024, "{busy}");
}
