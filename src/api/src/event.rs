//! Events.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use cruller_core::{Failure, Stage, Status};
use opencl_sys::{
    self as sys, cl_command_queue, cl_command_type, cl_context, cl_event, cl_event_info, cl_int,
    cl_profiling_info, cl_uint, cl_ulong,
};

use crate::context::Context;
use crate::entry::{creation, entry};
use crate::error::{ClError, Result, require};
use crate::handle::{Handle, counted_object};
use crate::info::{Info, query};
use crate::pointers::{Opaque, required_list};
use crate::queue::Queue;
use crate::room::require_room;

const FEW_EVENTS: usize = 1 << 12;

pub struct Event {
    pub core: Arc<cruller_core::Event>,
    pub origin: Origin,
}

/// What made an event.
pub enum Origin {
    Command(Handle<Queue>, cl_command_type),
    User(Handle<Context>),
}

counted_object!(Event, InvalidEvent, clRetainEvent, clReleaseEvent);

impl Event {
    pub fn context(&self) -> &Handle<Context> {
        match &self.origin {
            Origin::Command(queue, _) => &queue.context,
            Origin::User(context) => context,
        }
    }

    fn queue(&self) -> Option<&Handle<Queue>> {
        if let Origin::Command(queue, _) = &self.origin { Some(queue) } else { None }
    }

    /// The code for `status`, which the application is about to see.
    fn reveal(&self, status: Status) -> cl_int {
        if let (Err(_), Some(queue)) = (status, self.queue()) {
            queue.core.acknowledge_fault();
        }
        match status {
            Ok(Stage::Queued) => sys::CL_QUEUED,
            Ok(Stage::Submitted) => sys::CL_SUBMITTED,
            Ok(Stage::Running) => sys::CL_RUNNING,
            Ok(Stage::Complete) => sys::CL_COMPLETE,
            Err(Failure::User(code)) => code,
            Err(failure) => ClError::from(failure) as cl_int,
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateUserEvent(
    context: cl_context,
    errcode_ret: *mut cl_int,
) -> cl_event {
    let made = creation(|| {
        let origin = Origin::User(Handle::get(context)?);
        Handle::create(Event { core: cruller_core::Event::user(), origin })
    });
    // SAFETY: the pointer is null or writable.
    unsafe { made.report(errcode_ret) }
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetUserEventStatus(event: cl_event, status: cl_int) -> cl_int {
    entry(|| {
        let event = Handle::<Event>::get(event)?;
        require(event.queue().is_none(), ClError::InvalidEvent)?;
        let outcome = match status {
            sys::CL_COMPLETE => Ok(()),
            ..0 => Err(Failure::User(status)),
            _ => return Err(ClError::InvalidValue),
        };
        require(event.core.finish(outcome), ClError::InvalidOperation)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clWaitForEvents(
    num_events: cl_uint,
    event_list: *const cl_event,
) -> cl_int {
    entry(|| {
        // SAFETY: the list is null or has that many events.
        let handles = unsafe { required_list(event_list, num_events) }?;
        // A short wait has to work when memory has run out.
        if handles.len() > FEW_EVENTS {
            require_room(3 * size_of_val(handles))?;
        }
        let events =
            handles.iter().map(|&it| Handle::<Event>::get(it)).collect::<Result<Vec<_>>>()?;
        let first = &events[0];
        require(events.iter().all(|it| it.context() == first.context()), ClError::InvalidContext)?;
        // This thread is about to run the first queue, but not the others.
        events.iter().filter(|it| it.queue() != first.queue()).for_each(|it| it.core.flush());
        let wait = |event: &Handle<Event>| event.reveal(event.core.wait().and(Ok(Stage::Complete)));
        let failures = events.iter().map(wait).filter(|&status| status != sys::CL_COMPLETE).count();
        require(failures == 0, ClError::ExecStatusErrorForEventsInWaitList)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clSetEventCallback(
    event: cl_event,
    stage: cl_int,
    notify: Option<unsafe extern "C" fn(cl_event, cl_int, *mut c_void)>,
    user_data: *mut c_void,
) -> cl_int {
    entry(|| {
        let event = Handle::<Event>::get(event)?;
        let notify = notify.ok_or(ClError::InvalidValue)?;
        let stage = match stage {
            sys::CL_SUBMITTED => Stage::Submitted,
            sys::CL_RUNNING => Stage::Running,
            sys::CL_COMPLETE => Stage::Complete,
            _ => return Err(ClError::InvalidValue),
        };
        require_room(0)?;
        let user_data = Opaque::new(user_data);
        event.core.clone().on(stage, move |status| {
            // SAFETY: the application gave the callback for this.
            unsafe { notify(event.raw(), event.reveal(status), user_data.get()) }
        });
        Ok(())
    })
}

query!(clGetEventInfo(name: cl_event_info) => event_info);

fn event_info(event: cl_event, name: cl_event_info, info: Info) -> Result<()> {
    let event = Handle::<Event>::get(event)?;
    match name {
        sys::CL_EVENT_COMMAND_QUEUE => {
            info.value::<cl_command_queue>(event.queue().map_or(ptr::null_mut(), Handle::raw))
        }
        sys::CL_EVENT_CONTEXT => info.value::<cl_context>(event.context().raw()),
        sys::CL_EVENT_COMMAND_TYPE => info.value::<cl_command_type>(match event.origin {
            Origin::Command(_, command) => command,
            Origin::User(_) => sys::CL_COMMAND_USER,
        }),
        sys::CL_EVENT_COMMAND_EXECUTION_STATUS => {
            info.value::<cl_int>(event.reveal(event.core.status()))
        }
        sys::CL_EVENT_REFERENCE_COUNT => info.value::<cl_uint>(event.reference_count()),
        _ => Err(ClError::InvalidValue),
    }
}

query!(clGetEventProfilingInfo(name: cl_profiling_info) => profiling_info);

fn profiling_info(event: cl_event, name: cl_profiling_info, info: Info) -> Result<()> {
    let times =
        Handle::<Event>::get(event)?.core.times().ok_or(ClError::ProfilingInfoNotAvailable)?;
    info.value::<cl_ulong>(match name {
        sys::CL_PROFILING_COMMAND_QUEUED => times.queued,
        sys::CL_PROFILING_COMMAND_SUBMIT => times.submitted,
        sys::CL_PROFILING_COMMAND_START => times.started,
        sys::CL_PROFILING_COMMAND_END => times.ended,
        sys::CL_PROFILING_COMMAND_COMPLETE => times.completed,
        _ => return Err(ClError::InvalidValue),
    })
}
