//! A process whose memory has run out.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use cruller_utests::process::{isolated, memory, set_limit};
use cruller_utests::raw::{self, check, try_create};
use cruller_utests::{Session, sys};

use crate::calls::{Fixture, number};
use crate::entry_points::supported_calls;
use crate::evaluate;

/// glibc sets 64 MiB of addresses aside for each further arena, which a limit would not reach.
const ONE_ARENA: &[(&str, &str)] = &[("MALLOC_ARENA_MAX", "1")];
const MIB: usize = 1 << 20;

/// Runs `body` with `spare` bytes of address space left.
fn with_spare<T>(spare: usize, body: impl FnOnce() -> T) -> T {
    let old = set_limit(libc::RLIMIT_AS, memory("VmSize") + spare as u64);
    let result = body();
    set_limit(libc::RLIMIT_AS, old);
    result
}

/// Runs `body` when `malloc` has nothing left, of any size.
fn with_nothing<T>(body: impl FnOnce() -> T) -> T {
    with_spare(0, || unsafe {
        let mut last = null_mut::<c_void>();
        for size in [MIB, 1 << 14].into_iter().chain((8..=1032).rev().step_by(16)) {
            while let Some(block) = libc::malloc(size).cast::<*mut c_void>().as_mut() {
                (*block, last) = (last, std::ptr::from_mut(block).cast());
            }
        }
        let result = body();
        while !last.is_null() {
            let next = last.cast::<*mut c_void>().read();
            libc::free(std::mem::replace(&mut last, next));
        }
        result
    })
}

fn is_want_of_memory(status: i32) -> bool {
    [sys::CL_OUT_OF_HOST_MEMORY, sys::CL_MEM_OBJECT_ALLOCATION_FAILURE, sys::CL_OUT_OF_RESOURCES]
        .contains(&status)
}

#[test]
fn every_entry_point_returns_when_there_is_no_memory_at_all() {
    isolated(ONE_ARENA, || {
        let fixture = Fixture::new();
        let mut refusals = 0;
        for call in supported_calls(&fixture.cl) {
            println!("{}", call.name);
            let [first, second, later] = [(); 3].map(|()| fixture.prepare(&call, None));
            let queue = fixture.cl.queue();
            let statuses =
                with_nothing(|| [first.run(), second.run(), unsafe { sys::clFinish(queue) }]);
            let good = number(call.outcome).unwrap_or(0) as i32;
            let always_works =
                ["clRelease", "clFinish", "clWait"].iter().any(|it| call.name.starts_with(it));
            let failures = [-1, sys::CL_BUILD_PROGRAM_FAILURE, sys::CL_COMPILE_PROGRAM_FAILURE];
            for status in statuses[..2].iter().filter(|&&status| status != good) {
                let is_refusal = is_want_of_memory(*status) || failures.contains(status);
                assert!(is_refusal && !always_works, "{}: {status}", call.name);
                refusals += 1;
            }
            assert!(statuses[2] == 0 || is_want_of_memory(statuses[2]), "{}", call.name);
            assert_eq!(later.run(), good, "{} once there is memory again", call.name);
            fixture.cl.finish();
        }
        assert!(refusals > 50, "{refusals}");
    });
}

#[test]
fn leaked_objects_end_in_an_error() {
    isolated(ONE_ARENA, || {
        let cl = Session::new();
        let context = cl.context();
        let buffer =
            |size| move |e| unsafe { sys::clCreateBuffer(context, 0, size, null_mut(), e) };
        let event = |e| unsafe { sys::clCreateUserEvent(context, e) };
        type Make<'a> = &'a dyn Fn(*mut i32) -> *mut c_void;
        let kinds: [(Make, unsafe extern "system" fn(_) -> _); 3] = [
            (&buffer(4 * MIB), sys::clReleaseMemObject),
            (&buffer(1), sys::clReleaseMemObject),
            (&event, sys::clReleaseEvent),
        ];
        for (make, release) in kinds {
            let mut made = Vec::with_capacity(MIB);
            let error = with_spare(32 * MIB, || {
                let error = (0..MIB).find_map(|_| try_create(make).map(|it| made.push(it)).err());
                made.iter().for_each(|&it| check(unsafe { release(it) }));
                check(unsafe { release(raw::create(make)) });
                error
            });
            assert!(made.len() > 3 && error.is_some_and(is_want_of_memory), "{error:?}");
        }
    });
}

#[test]
fn commands_that_pile_up_end_in_an_error_and_then_run() {
    isolated(ONE_ARENA, || {
        let cl = Session::new();
        let (kernel, total) = (cl.build(crate::ADD, "").kernel("add"), cl.zeros::<i32>(1));
        kernel.run(&[&total, &1], &[1], None);
        let mut refusal = None;
        with_spare(48 * MIB, || {
            cl.hold_back(|| {
                let mut statuses =
                    (1..1 << 20).map(|count| (count, kernel.enqueue(None, &[1], None)));
                refusal = statuses.find(|it| it.1 != 0);
            });
            cl.finish();
        });
        assert_eq!(refusal, Some((total.read()[0], sys::CL_OUT_OF_HOST_MEMORY)));
    });
}

/// Each step is tried with more and more room, so that each of its copies is the one that fails.
#[test]
fn a_large_program_needs_room_or_gets_an_error() {
    // Left to itself glibc comes to keep large blocks that are freed, and they may be room enough.
    isolated(&[ONE_ARENA[0], ("MALLOC_MMAP_THRESHOLD_", "131072")], || {
        let cl = Session::new();
        // The comment makes the request large, and the table the response.
        let comment = format!("//{}\n{}", "x".repeat(6 * MIB), crate::ADD);
        let table = "constant char t[6 << 20] = {[(6 << 20) - 1] = 1};
            kernel void k(global int *p) { *p = t[*p]; }";
        let until_it_works = |name: &str, step: &dyn Fn() -> i32| {
            // A worker that starts under the limit would have it too.
            evaluate(&cl, "", &fastrand::i32(..).to_string(), "");
            let mut statuses = (0..200).map(|spare| with_spare(spare * 2 * MIB, step));
            let failures = Vec::from_iter(statuses.by_ref().take_while(|&status| status != 0));
            let is_refusal =
                |&it: &i32| is_want_of_memory(it) || it == sys::CL_BUILD_PROGRAM_FAILURE;
            assert!(
                statuses.next().is_some() && failures.iter().all(is_refusal),
                "{name}: {failures:?}"
            );
            failures.len()
        };
        let (text, length) = (comment.as_ptr().cast(), comment.len());
        let status = |made: Result<_, i32>| {
            made.map_or_else(|error| error, |it| unsafe { sys::clReleaseProgram(it) })
        };
        let create = || {
            try_create(|e| unsafe {
                sys::clCreateProgramWithSource(cl.context(), 1, &text, &length, e)
            })
        };
        assert!(until_it_works("create", &|| status(create())) > 0);
        for source in [&comment, table] {
            let program = cl.source(source);
            program.build("").unwrap();
            let build = || unsafe {
                sys::clBuildProgram(program.raw(), 0, null(), null(), None, null_mut())
            };
            assert!(until_it_works("build", &build) > 0);
            let query = || unsafe {
                sys::clGetProgramInfo(
                    program.raw(),
                    sys::CL_PROGRAM_BINARY_SIZES,
                    0,
                    null_mut(),
                    &mut 0,
                )
            };
            assert!(until_it_works("query", &query) > 0);
            let binary = program.binary();
            let load = || {
                cl.binary(&binary).map_or_else(
                    |error| error,
                    |it| it.build("").map_or_else(|it| it.status, |()| 0),
                )
            };
            assert!(until_it_works("load", &load) > 0);
        }
    });
}

#[test]
fn a_launch_with_no_room_for_its_arrays_fails_and_the_next_runs() {
    isolated(ONE_ARENA, || {
        let cl = Session::new();
        let source =
            "kernel void k(global int *p) { volatile int a[1 << 24]; a[*p] = 7; *p = a[0]; }";
        let (kernel, out) = (cl.build(source, "").kernel("k"), cl.zeros::<i32>(1));
        kernel.set_args(&[&out]);
        let statuses = with_spare(16 * MIB, || {
            [kernel.enqueue(None, &[1], None), unsafe { sys::clFinish(cl.queue()) }]
        });
        assert!(statuses[0] == 0 && is_want_of_memory(statuses[1]), "{statuses:?}");
        kernel.run(&[], &[1], None);
        assert_eq!(out.read(), [7]);
    });
}
