//! Events, and the order of commands.

use std::ffi::c_void;
use std::ptr::null;
use std::sync::mpsc;
use std::thread;

use cruller_utests::raw::{self, Owned, check};
use cruller_utests::{Session, sys};

use crate::{ADD, event_of, fill, try_read, user_event};

fn status(event: &Owned) -> i32 {
    raw::value(|n, p, size| unsafe {
        sys::clGetEventInfo(event.raw(), sys::CL_EVENT_COMMAND_EXECUTION_STATUS, n, p, size)
    })
}

fn wait(event: &Owned) -> i32 {
    unsafe { sys::clWaitForEvents(1, &event.raw()) }
}

fn set(event: &Owned, status: i32) -> i32 {
    unsafe { sys::clSetUserEventStatus(event.raw(), status) }
}

#[test]
fn an_in_order_queue_waits_behind_a_user_event() {
    let cl = Session::new();
    let (buffer, gate) = (cl.zeros::<i32>(1), user_event(&cl));
    fill(&cl, buffer.raw(), 1, &[gate.raw()]);
    let second = fill(&cl, buffer.raw(), 2, &[]);
    check(unsafe { sys::clFlush(cl.queue()) });
    assert_eq!(try_read(&cl.with_queue(0), buffer.raw(), 0, 4, &[]), Ok(vec![0; 4]));
    assert_eq!([status(&gate), status(&second)], [sys::CL_SUBMITTED, sys::CL_QUEUED]);
    thread::scope(|scope| {
        scope.spawn(|| check(set(&gate, sys::CL_COMPLETE)));
        assert_eq!(buffer.read(), [2]);
    });
    assert_eq!(set(&gate, sys::CL_COMPLETE), sys::CL_INVALID_OPERATION);
    assert_eq!(set(&second, sys::CL_COMPLETE), sys::CL_INVALID_EVENT);
}

#[test]
fn an_out_of_order_queue_waits_only_at_a_barrier() {
    let cl = Session::new().with_queue(sys::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let (buffer, gate) = (cl.zeros::<i32>(1), user_event(&cl));
    let held = fill(&cl, buffer.raw(), 1, &[gate.raw()]);
    check(wait(&fill(&cl, buffer.raw(), 2, &[])));
    let barrier =
        event_of(|e| unsafe { sys::clEnqueueBarrierWithWaitList(cl.queue(), 0, null(), e) });
    let last = fill(&cl, buffer.raw(), 3, &[]);
    assert_eq!([&held, &barrier, &last].map(status), [sys::CL_QUEUED; 3]);
    check(set(&gate, sys::CL_COMPLETE));
    assert_eq!(buffer.read(), [3]);
}

#[test]
fn a_failure_spreads_along_wait_lists() {
    let cl = Session::new();
    let (buffer, gate) = (cl.zeros::<i32>(1), user_event(&cl));
    let first = fill(&cl, buffer.raw(), 1, &[gate.raw()]);
    let second = fill(&cl.with_queue(0), buffer.raw(), 2, &[first.raw()]);
    check(set(&gate, -77));
    let failed = sys::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    assert_eq!(wait(&second), failed);
    assert_eq!([&gate, &first, &second].map(status), [-77, failed, failed]);
    assert_eq!(try_read(&cl, buffer.raw(), 0, 4, &[second.raw()]), Err(failed));
    assert_eq!(buffer.read(), [0]);
}

#[test]
fn callbacks_come_in_order_though_nothing_waits_or_flushes() {
    unsafe extern "C" fn send(_: sys::cl_event, status: i32, sender: *mut c_void) {
        unsafe { Box::from_raw(sender.cast::<mpsc::Sender<i32>>()) }.send(status).unwrap();
    }
    let cl = Session::new();
    let (buffer, gate) = (cl.zeros::<i32>(1), user_event(&cl));
    let (sender, receiver) = mpsc::channel::<i32>();
    let watch = |event: Owned, stages: &[i32]| {
        for &stage in stages {
            let sender = Box::into_raw(Box::new(sender.clone())).cast();
            check(unsafe { sys::clSetEventCallback(event.raw(), stage, Some(send), sender) });
        }
    };
    watch(fill(&cl, buffer.raw(), 1, &[]), &[sys::CL_COMPLETE]);
    assert_eq!(receiver.recv(), Ok(sys::CL_COMPLETE));
    watch(
        fill(&cl, buffer.raw(), 2, &[gate.raw()]),
        &[sys::CL_COMPLETE, sys::CL_SUBMITTED, sys::CL_RUNNING],
    );
    check(set(&gate, sys::CL_COMPLETE));
    let seen: Vec<_> = receiver.iter().take(3).collect();
    assert_eq!(seen, [sys::CL_SUBMITTED, sys::CL_RUNNING, sys::CL_COMPLETE]);
}

#[test]
fn a_callback_may_release_later_commands_of_its_own_queue() {
    unsafe extern "C" fn open(_: sys::cl_event, status: i32, gate: *mut c_void) {
        check(unsafe { sys::clSetUserEventStatus(gate, status) });
    }
    let cl = Session::new();
    let (buffer, gates) = (cl.zeros::<i32>(1), [user_event(&cl), user_event(&cl)]);
    cl.hold_back(|| {
        for (value, gate) in (1..).zip(&gates) {
            let event = fill(&cl, buffer.raw(), -1, &[]);
            check(unsafe {
                sys::clSetEventCallback(event.raw(), sys::CL_COMPLETE, Some(open), gate.raw())
            });
            fill(&cl, buffer.raw(), value, &[gate.raw()]);
        }
    });
    assert_eq!(buffer.read(), [2]);
}

#[test]
fn profiling_times_rise_through_a_queue() {
    let plain = Session::new();
    let cl = plain.with_queue(sys::CL_QUEUE_PROFILING_ENABLE);
    let (buffer, kernel) = (cl.zeros::<i32>(4096), cl.build(ADD, "").kernel("add"));
    kernel.set_args(&[&buffer, &1]);
    let launch = || {
        event_of(|e| unsafe {
            sys::clEnqueueNDRangeKernel(
                cl.queue(),
                kernel.raw(),
                1,
                null(),
                &4096,
                null(),
                0,
                null(),
                e,
            )
        })
    };
    let marker =
        || event_of(|e| unsafe { sys::clEnqueueMarkerWithWaitList(cl.queue(), 0, null(), e) });
    let mut events = None;
    cl.hold_back(|| events = Some([launch(), marker(), launch()]));
    cl.finish();
    let [first, marker, second] = events.unwrap().map(|event| {
        let time = |name| {
            raw::value(|n, p, size| unsafe {
                sys::clGetEventProfilingInfo(event.raw(), name, n, p, size)
            })
        };
        (sys::CL_PROFILING_COMMAND_QUEUED..=sys::CL_PROFILING_COMMAND_COMPLETE)
            .map(time)
            .collect::<Vec<u64>>()
    });
    assert!(first.is_sorted() && second.is_sorted(), "{first:?} {second:?}");
    assert!(first[2] < first[3], "{first:?}");
    let between = [first[3], marker[2], marker[3], second[2]];
    assert!(between.is_sorted(), "a marker is not between its neighbours: {between:?}");

    let untimed = fill(&plain, buffer.raw(), 0, &[]);
    check(wait(&untimed));
    let ask = unsafe {
        sys::clGetEventProfilingInfo(
            untimed.raw(),
            sys::CL_PROFILING_COMMAND_END,
            0,
            std::ptr::null_mut(),
            &mut 0,
        )
    };
    assert_eq!(ask, sys::CL_PROFILING_INFO_NOT_AVAILABLE);
}

#[test]
fn threads_share_a_queue() {
    let cl = Session::new();
    let (program, total) = (cl.build(ADD, ""), cl.zeros::<i32>(1));
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let kernel = program.kernel("add");
                kernel.set_args(&[&total, &1]);
                for round in 1..=100 {
                    check(kernel.enqueue(None, &[1], None));
                    if round % 10 == 0 {
                        assert!(total.read()[0] >= round);
                    }
                }
            });
        }
    });
    assert_eq!(total.read(), [400]);
}

#[test]
fn bad_wait_lists() {
    let cl = Session::new();
    let (buffer, foreign) = (cl.zeros::<i32>(1), user_event(&Session::new()));
    let read = |after| try_read(&cl, buffer.raw(), 0, 4, &[after]);
    assert_eq!(read(buffer.raw()), Err(sys::CL_INVALID_EVENT_WAIT_LIST));
    assert_eq!(read(foreign.raw()), Err(sys::CL_INVALID_CONTEXT));
    let marker =
        unsafe { sys::clEnqueueMarkerWithWaitList(cl.queue(), 1, null(), std::ptr::null_mut()) };
    assert_eq!(marker, sys::CL_INVALID_EVENT_WAIT_LIST);
    assert_eq!(set(&foreign, sys::CL_RUNNING), sys::CL_INVALID_VALUE);
}
