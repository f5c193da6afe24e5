//! `cl_khr_command_buffer`.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use cruller_utests::process::isolated;
use cruller_utests::raw::{self, Owned, check, create, extension};
use cruller_utests::sim::{self, Simulation};
use cruller_utests::{Kernel, Session, Shape, sys};

use crate::svm;
use crate::{ADD, event_of};

type Handle = *mut c_void;

/// Calls an extension function, all of whose arguments are integers or pointers.
fn call(name: &CStr, arguments: &[usize]) -> usize {
    type W = usize;
    type Any = unsafe extern "C" fn(W, W, W, W, W, W, W, W, W, W, W, W) -> W;
    let [a, b, c, d, e, f, g, h, i, j, k, l] =
        std::array::from_fn(|at| arguments.get(at).copied().unwrap_or(0));
    unsafe { extension::<Any>(name)(a, b, c, d, e, f, g, h, i, j, k, l) }
}

fn at<T: ?Sized>(value: &T) -> usize {
    std::ptr::from_ref(value).expose_provenance()
}

struct Commands(Owned);

impl Commands {
    fn new(cl: &Session) -> Self {
        let made = create(|e| {
            call(c"clCreateCommandBufferKHR", &[1, at(&cl.queue()), 0, e.expose_provenance()])
                as Handle
        });
        Self(unsafe { Owned::new(made, extension(c"clReleaseCommandBufferKHR")) })
    }

    fn record(&self, name: &CStr, arguments: &[usize]) -> i32 {
        call(name, &[&[self.0.raw().addr(), 0, 0], arguments].concat()) as i32
    }

    /// A `local` of 0 is left to the driver.
    fn launch(&self, kernel: &Kernel, global: usize, local: usize) -> i32 {
        let local = if local == 0 { 0 } else { at(&local) };
        self.record(c"clCommandNDRangeKernelKHR", &[kernel.raw().addr(), 1, 0, at(&global), local])
    }

    fn finalise(&self) -> i32 {
        call(c"clFinalizeCommandBufferKHR", &[self.0.raw().addr()]) as i32
    }

    fn enqueue(&self, cl: &Session, event: *mut Handle) -> i32 {
        let queue = cl.queue();
        let arguments = [1, at(&queue), self.0.raw().addr(), 0, 0, event.expose_provenance()];
        call(c"clEnqueueCommandBufferKHR", &arguments) as i32
    }
}

/// Whether a profiled command ended after it started.
fn has_length(event: &Owned) -> bool {
    let time = |name| {
        raw::value::<u64>(|n, p, size| unsafe {
            sys::clGetEventProfilingInfo(event.raw(), name, n, p, size)
        })
    };
    time(sys::CL_PROFILING_COMMAND_START) < time(sys::CL_PROFILING_COMMAND_END)
}

#[test]
fn a_replay_has_the_arguments_of_the_recording_and_outlives_it() {
    let cl = Session::new();
    let source = "kernel void k(global int *p, int n) { p[get_global_id(0)] = p[get_global_id(0)] * 2 + n; }";
    let (data, commands) = (cl.zeros::<i32>(10), Commands::new(&cl));
    let kernel = cl.build(source, "-cl-std=CL3.0").kernel("k");
    for n in [1, 0, 1] {
        check(commands.launch(kernel.set_args(&[&data, &n]), 10, 4));
    }
    check(commands.finalise());
    drop(kernel);
    cl.hold_back(|| {
        (0..2).for_each(|_| check(commands.enqueue(&cl, null_mut())));
        drop(commands);
    });
    assert_eq!(data.read(), [0b101_101; 10]);
}

#[test]
fn copies_fills_and_launches_keep_their_order_within_one_event() {
    let cl = Session::new();
    let (commands, add) = (Commands::new(&cl), cl.build(ADD, "").kernel("add"));
    let [first, second] = [(); 2].map(|()| cl.zeros::<i32>(4));
    let image = cl.image(Shape::D2(2, 2), (sys::CL_R, sys::CL_SIGNED_INT32), &[0; 4]);
    let [one, two, texels] = [first.raw(), second.raw(), image.raw()].map(|it| it.addr());
    let (origin, region) = (at(&[0usize; 3]), at(&[2usize, 2, 1]));
    check(commands.record(c"clCommandFillBufferKHR", &[one, at(&100), 4, 0, 4]));
    check(commands.launch(add.set_args(&[&first, &1]), 4, 0));
    check(commands.record(c"clCommandCopyBufferToImageKHR", &[one, texels, 0, origin, region]));
    check(commands.record(c"clCommandCopyImageToBufferKHR", &[texels, two, origin, region, 0]));
    check(commands.record(c"clCommandBarrierWithWaitListKHR", &[2, at(&[1u32, 4])]));
    check(commands.record(c"clCommandCopyBufferKHR", &[two, one, 0, 12, 4]));
    check(commands.finalise());
    let other = cl.with_queue(sys::CL_QUEUE_PROFILING_ENABLE);
    for expected in [[101, 1, 1, 1], [101, 2, 2, 102]] {
        let event = event_of(|event| commands.enqueue(&other, event));
        other.finish();
        assert_eq!(second.read(), expected);
        assert!(has_length(&event));
    }
}

#[test]
fn each_replay_prints_afresh() {
    let output = isolated(&[], || {
        let cl = Session::new();
        let (commands, count) = (Commands::new(&cl), cl.zeros::<i32>(1));
        let kernel =
            cl.build(r#"kernel void k(global int *p) { printf("<%d>", ++*p); }"#, "").kernel("k");
        (0..2).for_each(|_| check(commands.launch(kernel.set_args(&[&count]), 1, 0)));
        check(commands.finalise());
        (0..2).for_each(|_| check(commands.enqueue(&cl, null_mut())));
        cl.finish();
    });
    assert!(output.as_ref().is_none_or(|text| text.contains("<1><2><3><4>")), "{output:?}");
}

#[test]
fn bad_calls_get_their_errors() {
    let cl = Session::new();
    let (commands, add) = (Commands::new(&cl), cl.build(ADD, "").kernel("add"));
    let barrier =
        |arguments: &[usize]| commands.record(c"clCommandBarrierWithWaitListKHR", arguments);
    assert_eq!(commands.launch(&add, 1, 0), sys::CL_INVALID_KERNEL_ARGS);
    assert_eq!(barrier(&[1, at(&1u32)]), sys::CL_INVALID_SYNC_POINT_WAIT_LIST_KHR);
    assert_eq!(barrier(&[0, 0, 0, at(&0usize)]), sys::CL_INVALID_VALUE);
    assert_eq!(commands.enqueue(&cl, null_mut()), sys::CL_INVALID_OPERATION);
    check(commands.finalise());
    assert_eq!([commands.finalise(), barrier(&[])], [sys::CL_INVALID_OPERATION; 2]);
    assert_eq!(commands.enqueue(&Session::new(), null_mut()), sys::CL_INVALID_CONTEXT);
    check(commands.enqueue(&cl, null_mut()));
}

/// A step that shows any change of order, and that needs private memory.
const MIX: &str = "kernel void mix(global uint *p, uint n) {
    volatile uint own[80];
    own[n % 80] = p[get_global_id(0)] * 3;
    p[get_global_id(0)] = own[n % 80] + n;
}";

fn mixed(value: u32, steps: impl IntoIterator<Item = u32>) -> u32 {
    steps.into_iter().fold(value, |value, n| value.wrapping_mul(3).wrapping_add(n))
}

/// A GPU keeps the batches of such a recording, and needs several for it.
#[test]
fn a_long_recording_is_right_however_its_replays_overlap() {
    const LAUNCHES: u32 = 300;
    let cl = Session::new();
    let (commands, mix) = (Commands::new(&cl), cl.build(MIX, "-cl-std=CL3.0").kernel("mix"));
    let (data, mut expected) = (cl.zeros::<u32>(5), 0);
    for n in 0..LAUNCHES {
        check(commands.launch(mix.set_args(&[&data, &n]), 5, if n % 7 == 0 { 2 } else { 0 }));
    }
    check(commands.finalise());
    let profiled = cl.with_queue(sys::CL_QUEUE_PROFILING_ENABLE);
    for replays in [1, 1, 7, 1, 3] {
        cl.hold_back(|| {
            for n in 0..replays {
                check(commands.enqueue(&cl, null_mut()));
                check(mix.set_args(&[&data, &n]).enqueue(None, &[5], None));
                expected = mixed(expected, (0..LAUNCHES).chain([n]));
            }
        });
        assert_eq!(data.read(), [expected; 5]);

        let event = event_of(|event| commands.enqueue(&profiled, event));
        profiled.finish();
        expected = mixed(expected, 0..LAUNCHES);
        assert_eq!(data.read(), [expected; 5]);
        assert!(has_length(&event));
    }
}

#[test]
fn a_replay_reaches_shared_memory_that_is_newer_than_the_first() {
    let Some(cl) = svm::session() else { return };
    let source = "typedef struct { global int *p; } Link;
        kernel void k(global Link *link) { ++*link->p; }";
    let (commands, kernel) = (Commands::new(&cl), cl.build(source, "").kernel("k"));
    let link = cl.zeros::<usize>(1);
    (0..20).for_each(|_| check(commands.launch(kernel.set_args(&[&link]), 1, 0)));
    check(commands.finalise());
    for start in [100, 200, 300] {
        let target = svm::allocate(&cl, &[start]);
        link.write(&[target.expose_provenance()]);
        check(commands.enqueue(&cl, null_mut()));
        assert_eq!(svm::read(&cl, target, 1), [start + 20]);
    }
}

#[test]
fn a_replay_that_hangs_fails_though_the_one_before_did_not() {
    if sim::task().is_none() {
        let name = "command_buffers::a_replay_that_hangs_fails_though_the_one_before_did_not";
        for (gpu, fault) in [("ivb", "hang@2"), ("bxt", "ban@2"), ("skl", "execbuffer2:ENOSPC@2")] {
            let run = Simulation::of_test(gpu, name).env("CRULLER_SIM_FAULTS", fault).run();
            assert!(run.passed && run.output.contains("1 passed"), "{gpu}: {run}");
        }
        return;
    }
    let cl = Session::new();
    let (commands, add) = (Commands::new(&cl), cl.build(ADD, "").kernel("add"));
    let data = cl.buffer(&[0i32]);
    (0..20).for_each(|_| check(commands.launch(add.set_args(&[&data, &1]), 1, 0)));
    check(commands.finalise());
    let succeeds = [(); 4].map(|()| {
        check(commands.enqueue(&cl, null_mut()));
        unsafe { sys::clFinish(cl.queue()) == sys::CL_SUCCESS }
    });
    assert_eq!((succeeds, data.read()), ([true, false, true, true], vec![60]));
}
