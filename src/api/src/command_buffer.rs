//! `cl_khr_command_buffer`, revision 0.9.8.
//!
//! A `clCommand*KHR` is its `clEnqueue*` with another destination, so each lies beside its twin.
//! Earlier revisions gave them other arguments, which is why `cl_ext.h` declares none.

use std::ffi::c_void;
use std::mem;
use std::sync::Arc;

use cruller_core::{Command, Recording, Work};
use opencl_sys::{
    self as sys, cl_command_queue, cl_context, cl_event, cl_int, cl_properties, cl_uint,
};
use parking_lot::Mutex;

use crate::enqueue::Enqueue;
use crate::entry::{creation, entry};
use crate::error::{ClError, Result, require};
use crate::handle::{Handle, counted_object};
use crate::info::{Info, query};
use crate::pointers::{Properties, optional_list, required_list};
use crate::queue::Queue;
use crate::room::require_room;

pub struct CommandBuffer {
    pub queue: Handle<Queue>,
    properties: Properties<cl_properties>,
    state: Mutex<State>,
}

enum State {
    /// With the number of commands so far, which is the latest sync point.
    Recording(Recording, cl_uint),
    Executable(Arc<Recording>),
}

counted_object!(
    CommandBuffer,
    InvalidCommandBuffer,
    clRetainCommandBufferKHR,
    clReleaseCommandBufferKHR
);

impl CommandBuffer {
    /// Checks the arguments that every `clCommand*KHR` has.
    ///
    /// # Safety
    ///
    /// `properties` is null or terminated, `sync_points` is null or has `count` numbers, and
    /// `sync_point_ret` is null or writable.
    pub unsafe fn begin(
        buffer: *mut c_void,
        queue: cl_command_queue,
        properties: *const cl_properties,
        (count, sync_points): (cl_uint, *const cl_uint),
        sync_point_ret: *mut cl_uint,
        mutable_handle: *mut c_void,
    ) -> Result<Enqueue> {
        let buffer = Handle::<Self>::get(buffer)?;
        require(queue.is_null(), ClError::InvalidCommandQueue)?;
        let State::Recording(_, latest) = *buffer.state.lock() else {
            return Err(ClError::InvalidOperation);
        };
        require(mutable_handle.is_null(), ClError::InvalidValue)?;
        // SAFETY: passed on from the caller.
        unsafe {
            Properties::read(properties, &[], ClError::InvalidValue)?;
            let exist = |list: &[cl_uint]| list.iter().all(|point| (1..=latest).contains(point));
            require(
                optional_list(sync_points, count).is_some_and(exist),
                ClError::InvalidSyncPointWaitList,
            )?;
            Ok(Enqueue::recording(buffer, sync_point_ret))
        }
    }

    /// Adds a command, and returns its sync point.
    pub fn record(&self, command: Command) -> Result<cl_uint> {
        let State::Recording(recording, latest) = &mut *self.state.lock() else {
            return Err(ClError::InvalidOperation);
        };
        require(!matches!(command.work, Work::Family(_)), ClError::InvalidOperation)?;
        require_room(recording.growth_bytes())?;
        *latest = latest.checked_add(1).ok_or(ClError::OutOfResources)?;
        recording.push(command);
        Ok(*latest)
    }
}

/// Defines a `clCommand*KHR`. It passes an [`Enqueue`] and its own arguments to `$body`. Given a
/// `clEnqueue*` and its type of command first, it defines that too.
macro_rules! recordable {
    ($record:ident($($argument:ident: $type:ty),*) => $body:path) => {
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $record(
            command_buffer: *mut std::ffi::c_void,
            queue: opencl_sys::cl_command_queue,
            properties: *const opencl_sys::cl_properties,
            $($argument: $type,)*
            num_sync_points: opencl_sys::cl_uint,
            sync_points: *const opencl_sys::cl_uint,
            sync_point: *mut opencl_sys::cl_uint,
            mutable_handle: *mut std::ffi::c_void,
        ) -> opencl_sys::cl_int {
            // SAFETY: the application's pointers are as the specification says.
            $crate::entry::entry(|| unsafe {
                let call = $crate::command_buffer::CommandBuffer::begin(
                    command_buffer,
                    queue,
                    properties,
                    (num_sync_points, sync_points),
                    sync_point,
                    mutable_handle,
                )?;
                $body(call, $($argument),*)
            })
        }
    };
    ($enqueue:ident as $kind:ident, $record:ident($($argument:ident: $type:ty),*) => $body:path) => {
        $crate::command_buffer::recordable!($record($($argument: $type),*) => $body);

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $enqueue(
            queue: opencl_sys::cl_command_queue,
            $($argument: $type,)*
            num_events: opencl_sys::cl_uint,
            events: *const opencl_sys::cl_event,
            event: *mut opencl_sys::cl_event,
        ) -> opencl_sys::cl_int {
            // SAFETY: the application's pointers are as the specification says.
            $crate::entry::entry(|| unsafe {
                let kind = opencl_sys::$kind;
                let call = $crate::enqueue::Enqueue::new(kind, queue, num_events, events, event)?;
                $body(call, $($argument),*)
            })
        }
    };
}

pub(crate) use recordable;

// The commands of a buffer run in order anyway.
recordable!(clCommandBarrierWithWaitListKHR() => Enqueue::submit_nothing);

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateCommandBufferKHR(
    num_queues: cl_uint,
    queues: *const cl_command_queue,
    properties: *const cl_properties,
    errcode_ret: *mut cl_int,
) -> *mut c_void {
    /// The flags of the extensions that build on this one.
    const LAYERED: cl_properties = sys::CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR
        | sys::CL_COMMAND_BUFFER_MUTABLE_KHR
        | sys::CL_COMMAND_BUFFER_DEVICE_SIDE_SYNC_KHR;
    let made = creation(|| {
        require(num_queues == 1, ClError::InvalidValue)?;
        let name = sys::CL_COMMAND_BUFFER_FLAGS_KHR;
        // SAFETY: the application's pointers are as the specification says.
        let (queue, properties) = unsafe {
            (
                Handle::get(required_list(queues, 1)?[0])?,
                Properties::read(properties, &[name], ClError::InvalidValue)?,
            )
        };
        let flags = properties.get(name).unwrap_or(0);
        require(flags & !LAYERED == 0, ClError::InvalidValue)?;
        require(flags == 0, ClError::InvalidProperty)?;
        let state = Mutex::new(State::Recording(Recording::default(), 0));
        Handle::create(CommandBuffer { queue, properties, state })
    });
    // SAFETY: the pointer is null or writable.
    unsafe { made.report(errcode_ret) }
}

#[unsafe(no_mangle)]
pub extern "C" fn clFinalizeCommandBufferKHR(buffer: *mut c_void) -> cl_int {
    entry(|| {
        let buffer = Handle::<CommandBuffer>::get(buffer)?;
        let state = &mut *buffer.state.lock();
        let State::Recording(recording, _) = state else { return Err(ClError::InvalidOperation) };
        *state = State::Executable(mem::take(recording).finish());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueCommandBufferKHR(
    num_queues: cl_uint,
    queues: *const cl_command_queue,
    buffer: *mut c_void,
    num_events: cl_uint,
    events: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    entry(|| {
        let buffer = Handle::<CommandBuffer>::get(buffer)?;
        let command = match &*buffer.state.lock() {
            State::Executable(recording) => recording.replay(),
            State::Recording(..) => return Err(ClError::InvalidOperation),
        };
        // SAFETY: the application's pointers are as the specification says.
        let call = unsafe {
            let queue = match optional_list(queues, num_queues) {
                Some([]) => buffer.queue.raw(),
                Some(&[other]) => other,
                _ => return Err(ClError::InvalidValue),
            };
            Enqueue::new(sys::CL_COMMAND_COMMAND_BUFFER_KHR, queue, num_events, events, event)?
        };
        require(*call.context() == buffer.queue.context, ClError::InvalidContext)?;
        require(call.device() == buffer.queue.core.device(), ClError::InvalidDevice)?;
        call.submit(command)
    })
}

query!(clGetCommandBufferInfoKHR(name: cl_uint) => command_buffer_info);

fn command_buffer_info(buffer: *mut c_void, name: cl_uint, info: Info) -> Result<()> {
    let buffer = Handle::<CommandBuffer>::get(buffer)?;
    match name {
        sys::CL_COMMAND_BUFFER_QUEUES_KHR => info.value::<cl_command_queue>(buffer.queue.raw()),
        sys::CL_COMMAND_BUFFER_NUM_QUEUES_KHR => info.value::<cl_uint>(1),
        sys::CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => {
            info.value::<cl_uint>(buffer.reference_count())
        }
        sys::CL_COMMAND_BUFFER_STATE_KHR => info.value::<cl_uint>(match *buffer.state.lock() {
            State::Recording(..) => sys::CL_COMMAND_BUFFER_STATE_RECORDING_KHR,
            State::Executable(_) => sys::CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR,
        }),
        sys::CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => {
            info.list::<cl_properties>(buffer.properties.as_slice())
        }
        sys::CL_COMMAND_BUFFER_CONTEXT_KHR => info.value::<cl_context>(buffer.queue.context.raw()),
        _ => Err(ClError::InvalidValue),
    }
}
