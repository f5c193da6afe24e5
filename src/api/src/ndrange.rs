//! Launching kernels.

use cruller_core::driver::NdRange;
use opencl_sys::{self as sys, cl_command_queue, cl_event, cl_int, cl_kernel, cl_uint};

use crate::command_buffer::recordable;
use crate::device::CoreDevice;
use crate::enqueue::Enqueue;
use crate::entry::entry;
use crate::error::{ClError, Result, require};
use crate::handle::Handle;
use crate::kernel::Kernel;
use crate::motion;
use crate::pointers::items;
use crate::queue::Queue;

/// A range as the application gave it, filled out to three axes.
struct Sizes {
    work_dim: u32,
    offset: [usize; 3],
    global: [usize; 3],
    local: Option<[usize; 3]>,
}

impl Sizes {
    /// # Safety
    ///
    /// Each array is null or has `work_dim` numbers.
    unsafe fn read(
        work_dim: cl_uint,
        offset: *const usize,
        global: *const usize,
        local: *const usize,
    ) -> Result<Self> {
        require((1..=3).contains(&work_dim), ClError::InvalidWorkDimension)?;
        let read = |start, rest| {
            // SAFETY: passed on from the caller.
            let given = unsafe { items(start, work_dim as usize) }?;
            Some(std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(rest)))
        };
        let (offset, global) =
            (read(offset, 0).unwrap_or_default(), read(global, 1).unwrap_or_default());
        Ok(Self { work_dim, offset, global, local: read(local, 1) })
    }

    /// The range of a launch of `kernel` on `device`; `None` if it has no work-items.
    fn resolve(self, kernel: &Kernel, device: CoreDevice) -> Result<Option<NdRange>> {
        let Self { work_dim, offset, global, local } = self;
        let code = kernel.core.code(device).ok_or(ClError::InvalidProgramExecutable)?;
        if global.contains(&0) {
            return Ok(None);
        }
        let caps = device.caps();
        let in_range = |end: usize| end as u64 <= caps.max_global_size;
        let product = |sizes: [usize; 3]| sizes.into_iter().try_fold(1, usize::checked_mul);
        require(
            global.into_iter().all(in_range) && product(global).is_some(),
            ClError::InvalidGlobalWorkSize,
        )?;
        require(
            (0..3).all(|axis| offset[axis].checked_add(global[axis]).is_some_and(in_range)),
            ClError::InvalidGlobalOffset,
        )?;

        let metadata = code.metadata();
        let local = local.or_else(|| required_group(metadata));
        let local = local.unwrap_or_else(|| code.local_size(global));
        let range = NdRange { work_dim, offset, global, local };
        require(
            !local.contains(&0)
                && allows_group(metadata, local)
                && (metadata.signature.allows_uneven_groups || range.is_uniform()),
            ClError::InvalidWorkGroupSize,
        )?;
        require(
            local.iter().all(|&size| size <= caps.max_group_size),
            ClError::InvalidWorkItemSize,
        )?;
        require(
            product(local).is_some_and(|size| size <= code.group_limits().max_size),
            ClError::InvalidWorkGroupSize,
        )?;
        Ok(Some(range))
    }
}

/// The local size that a kernel's source asks for, if it asks for one or for a number of sub-groups.
fn required_group(kernel: &cruller_binary::Kernel) -> Option<[usize; 3]> {
    let signature = &kernel.signature;
    let row = |count: u32| [count.saturating_mul(kernel.sub_group_size), 1, 1];
    let sizes = signature.required_group_size.or(signature.required_sub_groups.map(row));
    sizes.map(|sizes| sizes.map(|size| size as usize))
}

/// Whether a kernel's source allows the local size `local`.
pub fn allows_group(kernel: &cruller_binary::Kernel, local: [usize; 3]) -> bool {
    let signature = &kernel.signature;
    let items = local.into_iter().fold(1, usize::saturating_mul);
    let sub_groups = items.div_ceil(kernel.sub_group_size as usize);
    signature.required_group_size.is_none_or(|sizes| sizes.map(|size| size as usize) == local)
        && signature.required_sub_groups.is_none_or(|count| count as usize == sub_groups)
}

fn launch(call: Enqueue, kernel: cl_kernel, sizes: Result<Sizes>) -> Result<()> {
    let kernel = Handle::<Kernel>::get(kernel)?;
    require(kernel.program.context == *call.context(), ClError::InvalidContext)?;
    let device = call.device();
    let sizes = sizes?;
    if kernel.program.core.is_built_in() {
        require(sizes.work_dim == 2, ClError::InvalidWorkDimension)?;
        require(sizes.local.is_none(), ClError::InvalidWorkGroupSize)?;
        if !sizes.global.contains(&0) {
            return call.submit(motion::command(&kernel, device, sizes.offset, sizes.global)?);
        }
    }
    match sizes.resolve(&kernel, device)? {
        Some(range) => {
            let context = &kernel.program.context;
            let default_queue = || context.default_queues.of(device).map(|queue| queue.core);
            call.submit(kernel.core.launch(device, range, &context.svm, default_queue)?)
        }
        None if kernel.core.has_arguments() => call.submit_nothing(),
        None => Err(ClError::InvalidKernelArgs),
    }
}

recordable! {
    clEnqueueNDRangeKernel as CL_COMMAND_NDRANGE_KERNEL,
    clCommandNDRangeKernelKHR(
        kernel: cl_kernel, work_dim: cl_uint, offset: *const usize, global: *const usize,
        local: *const usize
    )
    => launch_range
}

unsafe fn launch_range(
    call: Enqueue,
    kernel: cl_kernel,
    work_dim: cl_uint,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
) -> Result<()> {
    // SAFETY: the application's pointers are as the specification says.
    launch(call, kernel, unsafe { Sizes::read(work_dim, offset, global, local) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueTask(
    queue: cl_command_queue,
    kernel: cl_kernel,
    num_events: cl_uint,
    events: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    entry(|| {
        // SAFETY: the application's pointers are as the specification says.
        let call = unsafe { Enqueue::new(sys::CL_COMMAND_TASK, queue, num_events, events, event) }?;
        launch(
            call,
            kernel,
            Ok(Sizes { work_dim: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) }),
        )
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetKernelSuggestedLocalWorkSize(
    queue: cl_command_queue,
    kernel: cl_kernel,
    work_dim: cl_uint,
    offset: *const usize,
    global: *const usize,
    local: *mut usize,
) -> cl_int {
    entry(|| {
        let (queue, kernel) = (Handle::<Queue>::get(queue)?, Handle::<Kernel>::get(kernel)?);
        require(kernel.program.context == queue.context, ClError::InvalidContext)?;
        // SAFETY: each array is null or has `work_dim` numbers.
        let sizes = unsafe { Sizes::read(work_dim, offset, global, std::ptr::null()) }?;
        let range =
            sizes.resolve(&kernel, queue.core.device())?.ok_or(ClError::InvalidGlobalWorkSize)?;
        require(kernel.core.has_arguments(), ClError::InvalidKernelArgs)?;
        require(!local.is_null(), ClError::InvalidValue)?;
        // SAFETY: as above.
        unsafe { local.copy_from_nonoverlapping(range.local.as_ptr(), work_dim as usize) };
        Ok(())
    })
}
