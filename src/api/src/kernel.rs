//! Making kernels, and setting their arguments.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use cruller_binary::{Access, ArgKind, ImageType};
use cruller_core::{Argument, driver};
use opencl_sys::{
    self as sys, cl_bool, cl_device_id, cl_int, cl_kernel, cl_kernel_exec_info, cl_mem, cl_program,
    cl_uint,
};
use smallvec::SmallVec;

use crate::device::{CoreDevice, device};
use crate::device_queue::DeviceQueue;
use crate::enqueue::Direction;
use crate::entry::{creation, entry};
use crate::error::{ClError, Result, require};
use crate::handle::{Handle, counted_object};
use crate::memory::Mem;
use crate::pointers::{items, store, store_list, text};
use crate::program::Program;
use crate::room::require_room;
use crate::sampler::Sampler;
use crate::usm::require_usm;
use crate::{accelerator, motion};

#[derive(Clone)]
pub struct Kernel {
    pub core: cruller_core::Kernel,
    pub program: Handle<Program>,
}

counted_object!(Kernel, InvalidKernel, clRetainKernel, clReleaseKernel);

impl Kernel {
    fn new(program: &Handle<Program>, name: &[u8]) -> Result<Self> {
        let core =
            cruller_core::Kernel::new(&program.core, name).ok_or(ClError::InvalidKernelName)?;
        require(core.is_same_everywhere(&program.core), ClError::InvalidKernelDefinition)?;
        Ok(Self { core, program: program.clone() })
    }

    /// The device that a query names, which may be null if there is only one, and the code on it.
    pub fn code_for(&self, handle: cl_device_id) -> Result<(CoreDevice, &dyn driver::Kernel)> {
        let device = match self.program.core.devices() {
            &[only] if handle.is_null() => only,
            _ => device(handle)?,
        };
        Ok((device, &**self.core.code(device).ok_or(ClError::InvalidDevice)?))
    }

    /// The argument of `kind` that the application passed as `size` bytes at `value`.
    ///
    /// # Safety
    ///
    /// `value` is null or has `size` bytes.
    unsafe fn read_argument(
        &self,
        kind: ArgKind,
        size: usize,
        value: *const c_void,
    ) -> Result<Argument> {
        let handle = || -> Result<_> {
            require(size == size_of::<cl_mem>(), ClError::InvalidArgSize)?;
            // SAFETY: passed on from the caller.
            Ok((!value.is_null()).then(|| unsafe { value.cast::<cl_mem>().read_unaligned() }))
        };
        match kind {
            ArgKind::Value { size: declared } => {
                require(size == declared as usize, ClError::InvalidArgSize)?;
                // SAFETY: passed on from the caller.
                let bytes = unsafe { items(value.cast(), size) }.ok_or(ClError::InvalidArgValue)?;
                Ok(Argument::Value(SmallVec::from_slice(bytes)))
            }
            ArgKind::Local { .. } => {
                require(value.is_null(), ClError::InvalidArgValue).and(Ok(Argument::Local(size)))
            }
            ArgKind::Global | ArgKind::Constant => match handle()?.filter(|it| !it.is_null()) {
                Some(buffer) => self.buffer_argument(buffer),
                None => Ok(Argument::Null),
            },
            ArgKind::Image(declared) => {
                self.image_argument(handle()?.ok_or(ClError::InvalidMemObject)?, declared)
            }
            ArgKind::Sampler => {
                let sampler = Handle::<Sampler>::get(handle()?.ok_or(ClError::InvalidSampler)?)?;
                require(sampler.context == self.program.context, ClError::InvalidContext)?;
                Ok(Argument::Sampler(sampler.state))
            }
            ArgKind::Pipe(_) => {
                let pipe = Handle::<Mem>::get(handle()?.ok_or(ClError::InvalidMemObject)?)?;
                require(pipe.context == self.program.context, ClError::InvalidContext)?;
                require(pipe.core.pipe().is_some(), ClError::InvalidMemObject)?;
                Ok(Argument::Memory(Arc::downgrade(&pipe.core)))
            }
            ArgKind::Queue => {
                let queue = handle()?.and_then(|it| Handle::<DeviceQueue>::get(it).ok());
                let queue = queue.ok_or(ClError::InvalidDeviceQueue)?;
                require(queue.context == self.program.context, ClError::InvalidContext)?;
                Ok(Argument::Queue(queue.core))
            }
        }
    }

    /// Sets an argument to an address.
    pub fn set_pointer(&self, index: usize, pointer: *const c_void) -> Result<()> {
        let declared = self.core.signature().args.get(index).ok_or(ClError::InvalidArgIndex)?;
        let is_pointer = matches!(declared.kind, ArgKind::Global | ArgKind::Constant);
        require(is_pointer, ClError::InvalidArgValue)?;
        let address = pointer.expose_provenance();
        self.core.set(index, if address == 0 { Argument::Null } else { Argument::Shared(address) });
        Ok(())
    }

    fn buffer_argument(&self, buffer: cl_mem) -> Result<Argument> {
        let buffer = Handle::<Mem>::get(buffer)?;
        require(buffer.context == self.program.context, ClError::InvalidContext)?;
        require(buffer.is_buffer(), ClError::InvalidMemObject)?;
        Ok(Argument::Memory(Arc::downgrade(&buffer.core)))
    }

    fn image_argument(&self, image: cl_mem, declared: ImageType) -> Result<Argument> {
        let image = Handle::<Mem>::get(image)?;
        require(image.context == self.program.context, ClError::InvalidContext)?;
        require(image.layout()?.dim == declared.dim, ClError::InvalidMemObject)?;
        let allowed = (declared.access == Access::Write || image.flags.kernel_may(Direction::Read))
            && (declared.access == Access::Read || image.flags.kernel_may(Direction::Write));
        require(allowed, ClError::InvalidArgValue)?;
        Ok(Argument::Memory(Arc::downgrade(&image.core)))
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateKernel(
    program: cl_program,
    name: *const c_char,
    errcode_ret: *mut cl_int,
) -> cl_kernel {
    let made = creation(|| {
        let program = Handle::<Program>::get(program)?;
        program.require_executable()?;
        // SAFETY: the name is null or terminated.
        Handle::create(Kernel::new(&program, unsafe { text(name) }.ok_or(ClError::InvalidValue)?)?)
    });
    // SAFETY: the pointer is null or writable.
    unsafe { made.report(errcode_ret) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateKernelsInProgram(
    program: cl_program,
    num_kernels: cl_uint,
    kernels: *mut cl_kernel,
    num_kernels_ret: *mut cl_uint,
) -> cl_int {
    entry(|| {
        let program = Handle::<Program>::get(program)?;
        require_room(0)?;
        // A kernel that differs between devices is left out.
        let made: Vec<_> = program
            .kernel_names()?
            .iter()
            .filter_map(|name| Kernel::new(&program, name.as_bytes()).ok())
            .collect();
        if kernels.is_null() {
            // SAFETY: the pointer is null or writable.
            unsafe { store(num_kernels_ret, made.len() as cl_uint) };
            return Ok(());
        }
        require(made.len() <= num_kernels as usize, ClError::InvalidValue)?;
        let made = made.into_iter().map(Handle::new).collect::<Result<Vec<_>>>()?;
        let handles = made.iter().map(Handle::retain).collect::<Result<Vec<_>>>()?;
        // SAFETY: the application's pointers are as the specification says.
        unsafe { store_list(&handles, num_kernels, kernels, num_kernels_ret) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCloneKernel(kernel: cl_kernel, errcode_ret: *mut cl_int) -> cl_kernel {
    let made = creation(|| Handle::create(Kernel::clone(&*Handle::get(kernel)?)));
    // SAFETY: the pointer is null or writable.
    unsafe { made.report(errcode_ret) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clSetKernelArg(
    kernel: cl_kernel,
    index: cl_uint,
    size: usize,
    value: *const c_void,
) -> cl_int {
    entry(|| {
        let (kernel, index) = (Handle::<Kernel>::get(kernel)?, index as usize);
        let declared = kernel.core.signature().args.get(index).ok_or(ClError::InvalidArgIndex)?;
        // SAFETY: the value is null or has that size.
        let argument = unsafe {
            if kernel.program.core.is_built_in() && index == motion::ACCELERATOR {
                accelerator::argument(&kernel.program.context, size, value)
            } else {
                kernel.read_argument(declared.kind, size, value)
            }
        };
        kernel.core.set(index, argument?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetKernelArgSVMPointer(
    kernel: cl_kernel,
    index: cl_uint,
    pointer: *const c_void,
) -> cl_int {
    entry(|| {
        let (kernel, index) = (Handle::<Kernel>::get(kernel)?, index as usize);
        let has_svm = kernel.program.context.any_svm(|svm| svm.coarse_buffers);
        require(has_svm, ClError::InvalidOperation)?;
        kernel.set_pointer(index, pointer)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clSetKernelExecInfo(
    kernel: cl_kernel,
    name: cl_kernel_exec_info,
    size: usize,
    value: *const c_void,
) -> cl_int {
    entry(|| {
        let kernel = Handle::<Kernel>::get(kernel)?;
        let context = &kernel.program.context;
        // SAFETY: the value is null or has that size.
        let bytes = unsafe { items(value.cast::<u8>(), size) }.unwrap_or_default();
        match name {
            sys::CL_KERNEL_EXEC_INFO_SVM_PTRS => {
                require(context.any_svm(|svm| svm.coarse_buffers), ClError::InvalidOperation)?;
                let (pointers, _) = bytes.as_chunks();
                require(size_of_val(pointers) == size, ClError::InvalidValue)?;
                require_room(size)?;
                kernel
                    .core
                    .set_indirect(pointers.iter().copied().map(usize::from_ne_bytes).collect());
                Ok(())
            }
            // A promise to use less than the device shares changes nothing.
            sys::CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
                let wanted =
                    cl_bool::from_ne_bytes(bytes.try_into().or(Err(ClError::InvalidValue))?);
                let is_met = wanted == sys::CL_FALSE || context.any_svm(|svm| svm.system);
                require(is_met, ClError::InvalidOperation)
            }
            // A kernel that follows pointers can reach every allocation anyway.
            sys::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => {
                require_usm(context.devices())?;
                let is_list = bytes.len() == size && size.is_multiple_of(size_of::<usize>());
                require(is_list, ClError::InvalidValue)
            }
            sys::CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL
            | sys::CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL
            | sys::CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => {
                require_usm(context.devices())?;
                require(bytes.len() == size_of::<cl_bool>(), ClError::InvalidValue)
            }
            _ => Err(ClError::InvalidValue),
        }
    })
}
