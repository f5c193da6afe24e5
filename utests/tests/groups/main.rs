//! Work-items that act together: sub-group functions, work-group collectives, and the order of
//! atomics between groups. A device runs the tests of what it reports.

mod blocks;
mod case;
mod intel;
mod layout;
mod number;
mod ordering;
mod sub_groups;
mod work_groups;

use cruller_utests::{Kernel, Session, device, raw, sys};

const OPTIONS: &str = "-cl-std=CL3.0";

/// Whether the device has the extension or the feature of OpenCL C called `name`.
fn has(cl: &Session, name: &str) -> bool {
    // SAFETY: `list` passes a buffer of the size that it states.
    let features: Vec<[u8; size_of::<sys::cl_name_version>()]> = raw::list(|n, p, size| unsafe {
        sys::clGetDeviceInfo(device(), sys::CL_DEVICE_OPENCL_C_FEATURES, n, p, size)
    });
    let is_it = |feature: &[u8]| feature.split(|&byte| byte == 0).next() == Some(name.as_bytes());
    features.iter().any(|feature| is_it(&feature[size_of::<sys::cl_version>()..]))
        || cl.device_text(sys::CL_DEVICE_EXTENSIONS).split(' ').any(|it| it == name)
}

/// A session, if the device has all of `names`.
fn session_with(names: &[&str]) -> Option<Session> {
    Some(Session::new()).filter(|cl| names.iter().all(|name| has(cl, name)))
}

/// The size of a full sub-group of `kernel`, in groups of `local`.
fn sub_group_size(kernel: &Kernel, local: [usize; 3]) -> usize {
    let query = sys::CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE;
    let (length, input) = (size_of_val(&local), local.as_ptr().cast());
    // SAFETY: the input has the length stated, and `value` passes a buffer of the size it states.
    raw::value(|n, p, size| unsafe {
        sys::clGetKernelSubGroupInfo(kernel.raw(), device(), query, length, input, n, p, size)
    })
}
