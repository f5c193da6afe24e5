//! Making kernels, and setting their arguments.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use cruller_binary::{Access, ArgKind, ImageType};
use cruller_core::Argument;
use opencl_sys::{cl_int, cl_kernel, cl_mem, cl_program, cl_uint};
use smallvec::SmallVec;

use crate::enqueue::Direction;
use crate::entry::{creation, entry};
use crate::error::{ClError, Result, require};
use crate::handle::{Handle, counted_object};
use crate::memory::Mem;
use crate::pointers::{items, store, store_list, text};
use crate::program::Program;
use crate::sampler::Sampler;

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
                require(value.is_null(), ClError::InvalidArgValue)?;
                require(size > 0, ClError::InvalidArgSize).and(Ok(Argument::Local(size)))
            }
            ArgKind::Global | ArgKind::Constant => match handle()?.filter(|it| !it.is_null()) {
                Some(buffer) => self.buffer_argument(buffer),
                None => Ok(Argument::Null),
            },
            ArgKind::Image(declared) => {
                self.image_argument(handle()?.ok_or(ClError::InvalidArgValue)?, declared)
            }
            ArgKind::Sampler => {
                let sampler = Handle::<Sampler>::get(handle()?.ok_or(ClError::InvalidSampler)?)?;
                require(sampler.context == self.program.context, ClError::InvalidSampler)?;
                Ok(Argument::Sampler(sampler.state))
            }
        }
    }

    fn buffer_argument(&self, buffer: cl_mem) -> Result<Argument> {
        let buffer = Handle::<Mem>::get(buffer)?;
        require(
            buffer.is_buffer() && buffer.context == self.program.context,
            ClError::InvalidMemObject,
        )?;
        Ok(Argument::Memory(Arc::downgrade(&buffer.core)))
    }

    fn image_argument(&self, image: cl_mem, declared: ImageType) -> Result<Argument> {
        let image = Handle::<Mem>::get(image)?;
        require(
            image.layout()?.dim == declared.dim && image.context == self.program.context,
            ClError::InvalidMemObject,
        )?;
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
        kernel.core.set(index, unsafe { kernel.read_argument(declared.kind, size, value) }?);
        Ok(())
    })
}
