//! Pipes.

use std::ptr;

use cruller_binary::pipe::Pipe;
use cruller_core::MemObject;
use opencl_sys::{
    self as sys, cl_context, cl_int, cl_mem, cl_mem_flags, cl_pipe_info, cl_pipe_properties,
    cl_uint,
};

use crate::entry::creation;
use crate::error::{ClError, Result, require};
use crate::handle::Handle;
use crate::info::{Info, query};
use crate::memory::{Mem, NewMem};

pub const MAX_PACKET_BYTES: cl_uint = 4096;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreatePipe(
    context: cl_context,
    flags: cl_mem_flags,
    packet_bytes: cl_uint,
    max_packets: cl_uint,
    properties: *const cl_pipe_properties,
    errcode_ret: *mut cl_int,
) -> cl_mem {
    const FLAGS: cl_mem_flags = sys::CL_MEM_READ_WRITE | sys::CL_MEM_HOST_NO_ACCESS;
    let made = creation(|| {
        let given = if flags == 0 { FLAGS } else { flags };
        // SAFETY: no list is passed.
        let new = unsafe { NewMem::new(context, ptr::null(), given, ptr::null_mut()) }?;
        require(flags & !FLAGS == 0 && properties.is_null(), ClError::InvalidValue)?;
        let has_size = (1..=MAX_PACKET_BYTES).contains(&packet_bytes) && max_packets > 0;
        require(has_size, ClError::InvalidPipeSize)?;
        let pipe = Pipe { packet_bytes, max_packets };
        let fits = pipe.bytes().is_some_and(|bytes| new.context.fits(bytes));
        require(fits, ClError::MemObjectAllocationFailure)?;
        let core = MemObject::empty_pipe(&new.context.core, pipe);
        new.create(core)
    });
    // SAFETY: the pointer is null or writable.
    unsafe { made.report(errcode_ret) }
}

query!(clGetPipeInfo(name: cl_pipe_info) => pipe_info);

fn pipe_info(pipe: cl_mem, name: cl_pipe_info, info: Info) -> Result<()> {
    let pipe = Handle::<Mem>::get(pipe)?.core.pipe().ok_or(ClError::InvalidMemObject)?;
    match name {
        sys::CL_PIPE_PACKET_SIZE => info.value::<cl_uint>(pipe.packet_bytes),
        sys::CL_PIPE_MAX_PACKETS => info.value::<cl_uint>(pipe.max_packets),
        sys::CL_PIPE_PROPERTIES => info.list::<cl_pipe_properties>(&[]),
        _ => Err(ClError::InvalidValue),
    }
}
