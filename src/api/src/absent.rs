//! The entry points of features that no device has. Each checks its first argument, and then gives
//! the error that the specification has for a missing feature. The ICD loader calls through the
//! dispatch table without looking, so these are needed for extensions that are not listed too.

use std::ffi::c_void;

use opencl_sys::{self as sys, cl_GLsync, cl_context_properties, cl_gl_context_info, cl_int};

use crate::context::Context;
use crate::device::Device;
use crate::entry::{creation, entry};
use crate::error::ClError;
use crate::handle::Handle;
use crate::memory::Mem;
use crate::pointers::Notify;
use crate::program::Program;
use crate::queue::Queue;

type Any = *mut c_void;

/// Defines entry points that take an object and return a status.
macro_rules! refuse {
    ($($name:ident($object:ty $(, $argument:ty)*) => $error:ident;)*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name(object: Any $(, _: $argument)*) -> cl_int {
            entry(|| Handle::<$object>::get(object).and(Err(ClError::$error)))
        }
    )*};
}

/// Defines entry points that take a context and end with `errcode_ret`.
macro_rules! refuse_to_create {
    ($($name:ident($($argument:ty),*) => $error:ident;)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(
            context: Any,
            $(_: $argument,)*
            errcode_ret: *mut cl_int,
        ) -> Any {
            let made = creation(|| Handle::<Context>::get(context).and(Err(ClError::$error)));
            // SAFETY: the pointer is null or writable.
            unsafe { made.report(errcode_ret) }
        }
    )*};
}

refuse! {
    clCreateSubDevicesEXT(Device, *const u64, u32, *mut Any, *mut u32) => InvalidValue;
    clSetCommandQueueProperty(Queue, u64, u32, *mut u64) => InvalidOperation;
    clSetProgramReleaseCallback(Program, Notify, Any) => InvalidOperation;

    clGetGLObjectInfo(Mem, *mut u32, *mut u32) => InvalidGlObject;
    clGetGLTextureInfo(Mem, u32, usize, Any, *mut usize) => InvalidGlObject;
    clEnqueueAcquireGLObjects(Queue, u32, *const Any, u32, *const Any, *mut Any) => InvalidContext;
    clEnqueueReleaseGLObjects(Queue, u32, *const Any, u32, *const Any, *mut Any) => InvalidContext;
}

refuse_to_create! {
    clCreateFromGLBuffer(u64, u32) => InvalidContext;
    clCreateFromGLRenderbuffer(u64, u32) => InvalidContext;
    clCreateFromGLTexture(u64, u32, i32, u32) => InvalidContext;
    clCreateFromGLTexture2D(u64, u32, i32, u32) => InvalidContext;
    clCreateFromGLTexture3D(u64, u32, i32, u32) => InvalidContext;
    clCreateEventFromGLsyncKHR(cl_GLsync) => InvalidContext;
    clCreateFromEGLImageKHR(Any, Any, u64, *const isize) => InvalidOperation;
    clCreateEventFromEGLSyncKHR(Any, Any) => InvalidOperation;
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetGLContextInfoKHR(
    _: *const cl_context_properties,
    _: cl_gl_context_info,
    _: usize,
    _: Any,
    _: *mut usize,
) -> cl_int {
    sys::CL_INVALID_OPERATION
}
