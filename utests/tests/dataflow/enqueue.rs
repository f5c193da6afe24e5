//! Kernels that enqueue kernels.

use std::ptr::{null, null_mut};

use cruller_utests::raw::{self, Owned, check};
use cruller_utests::{Program, Session, Shape, sys};

use crate::queues::{DEFAULT, session, try_queue};
use crate::{OPTIONS, arg, both_forms};

const PRELUDE: &str = "#define Q get_default_queue()
                       #define ONE ndrange_1D(1)\n";

/// A session with a default queue.
fn with_queue() -> Option<(Session, Owned)> {
    let cl = session()?;
    let queue = try_queue(&cl, DEFAULT, None).unwrap();
    Some((cl, queue))
}

/// What one work-item of `k` and its descendants leave in `count` zeros.
fn output(cl: &Session, program: &Program, count: usize) -> Vec<i32> {
    let out = cl.zeros(count);
    program.kernel("k").run(&[&out], &[1], None);
    out.read()
}

#[track_caller]
fn check_source(source: &str, expected: &[i32]) {
    let Some((cl, _queue)) = with_queue() else { return };
    let program = cl.build(PRELUDE.to_owned() + source, OPTIONS);
    assert_eq!(output(&cl, &program, expected.len()), expected);
}

#[track_caller]
fn check_both_forms(source: &str, expected: &[i32]) {
    let Some((cl, _queue)) = with_queue() else { return };
    for program in both_forms(&cl, &(PRELUDE.to_owned() + source)) {
        assert_eq!(output(&cl, &program, expected.len()), expected);
    }
}

#[test]
fn a_child_gets_its_range_and_what_it_captured() {
    let source = "
        typedef struct { char c; long4 v; int list[3]; } Values;
        kernel void k(global int *out) {
            Values values = {1, (long4)(0, 0, 0, 20), {300, 400, 500}};
            size_t offset[] = {7, 9}, size[] = {3, 2}, group[] = {2, 2};
            global int *rest = out + 1;
            out[0] = 5 + enqueue_kernel(Q, 0, ndrange_2D(offset, size, group), ^{
                int x = get_global_id(0) - 7, y = get_global_id(1) - 9;
                rest[3 * y + x] = values.c + values.v.w + values.list[x] + 1000 * get_local_size(0);
            });
            values.c = 2;
        }";
    check_both_forms(source, &[5, 2321, 2421, 1521, 2321, 2421, 1521]);
}

#[test]
fn local_arguments_are_apart() {
    let source = "
        kernel void k(global int *out) {
            enqueue_kernel(Q, 0, ndrange_1D(4, 4), ^(local void *first, local void *second) {
                local int *a = first, *b = second;
                int id = get_local_id(0);
                a[id] = id + 1;
                b[id] = 10 * (id + 1);
                barrier(CLK_LOCAL_MEM_FENCE);
                out[id] = a[3 - id] + b[(id + 1) % 4];
            }, 16u, 16u);
        }";
    check_both_forms(source, &[24, 33, 42, 11]);
}

#[test]
fn recursion_through_the_queue_counts_a_tree() {
    let source = "
        global int calls;
        void visit(global int *out, int depth) {
            atomic_inc(out + depth);
            atomic_inc(&calls);
            if (depth < 4) enqueue_kernel(Q, 1, ndrange_1D(3), ^{ visit(out, depth + 1); });
        }
        kernel void k(global int *out) {
            clk_event_t done;
            enqueue_kernel(Q, 1, ONE, 0, NULL, &done, ^{ visit(out, 0); });
            enqueue_kernel(Q, 1, ONE, 1, &done, NULL, ^{ out[5] = calls; });
            release_event(done);
        }";
    check_both_forms(source, &[1, 3, 9, 27, 81, 121]);
}

#[test]
fn events_order_commands_against_the_order_of_their_calls() {
    let source = "
        kernel void k(global int *out) {
            clk_event_t gate = create_user_event(), events[2], marker;
            enqueue_kernel(Q, 0, ONE, 1, &gate, &events[0], ^{ *out = 10 * *out + 2; });
            enqueue_kernel(Q, 0, ndrange_1D(0), 0, NULL, &events[1], ^{ *out = -1; });
            enqueue_marker(Q, 2, events, &marker);
            enqueue_kernel(Q, 0, ONE, 1, &marker, NULL, ^{ *out = 10 * *out + 3; });
            retain_event(gate);
            enqueue_kernel(Q, 0, ONE, ^{
                *out = is_valid_event(gate);
                set_user_event_status(gate, CL_COMPLETE);
                release_event(gate);
            });
            release_event(gate);
            release_event(events[0]);
            release_event(events[1]);
            release_event(marker);
        }";
    check_both_forms(source, &[123]);
}

#[test]
fn released_events_are_used_again() {
    let Some((cl, _queue)) = with_queue() else { return };
    let most: u32 = cl.device_value(sys::CL_DEVICE_MAX_ON_DEVICE_EVENTS);
    let source = format!(
        "void step(global int *out, int left) {{
             clk_event_t event = create_user_event();
             if (event != CLK_NULL_EVENT) atomic_inc(out);
             release_event(event);
             if (left > 1 && get_global_id(0) == 0)
                 enqueue_kernel(Q, 0, ndrange_1D({most}), ^{{ step(out, left - 1); }});
         }}
         kernel void k(global int *out) {{ step(out, 3); }}"
    );
    check_source(&source, &[1 + 2 * most as i32]);

    let source = format!(
        "kernel void k(global int *out) {{
             enqueue_kernel(Q, 0, ndrange_1D({most} + 100), ^{{
                 atomic_inc(out + is_valid_event(create_user_event()));
             }});
         }}"
    );
    check_source(&source, &[100, most as i32]);
}

#[test]
fn bad_requests_fail_and_run_nothing() {
    let source = "
        kernel void k(global int *out) {
            void (^block)(void) = ^{ *out = 1; };
            void (^with_local)(local void *) = ^(local void *p) { *out = 1; };
            clk_event_t none = CLK_NULL_EVENT;
            queue_t no_queue = CLK_NULL_QUEUE;
            size_t too_many = get_kernel_work_group_size(block) + 1;
            out[1] = enqueue_kernel(no_queue, 0, ONE, block);
            out[2] = enqueue_kernel(Q, 0, ndrange_1D(too_many, too_many), block);
            out[3] = enqueue_kernel(Q, 0, ndrange_1D(ULONG_MAX, 2, 1), block);
            out[4] = enqueue_kernel(Q, 0, ONE, 1, &none, NULL, block);
            out[5] = enqueue_kernel(Q, 0, ONE, 1, NULL, NULL, block);
            out[6] = enqueue_kernel(Q, 0, ONE, with_local, 0u);
            out[7] = enqueue_kernel(Q, 0, ONE, with_local, 1u << 30);
            out[8] = enqueue_marker(Q, 0, NULL, &none);
        }";
    check_source(source, &[0, -101, -101, -101, -101, -101, -101, -101, -101]);
}

#[test]
fn uneven_groups_are_refused_if_the_options_say_so() {
    let Some((cl, _queue)) = with_queue() else { return };
    let source = PRELUDE.to_owned()
        + "kernel void k(global int *out) { *out = enqueue_kernel(Q, 0, ndrange_1D(3, 2), ^{}); }";
    let program = cl.build(source, "-cl-std=CL3.0 -cl-uniform-work-group-size");
    assert_eq!(output(&cl, &program, 1), [-101]);
}

#[test]
fn a_full_queue_refuses_more_and_runs_the_rest() {
    let Some((cl, _queue)) = with_queue() else { return };
    let source = PRELUDE.to_owned()
        + "kernel void k(global int *out) {
               long16 ballast[4] = {(long16)get_global_id(0)};
               struct { long16 a, b, c, d; } big = {ballast[0], ballast[1]};
               int status = enqueue_kernel(Q, 0, ONE, ^{ atomic_add(out + 2, 1 + big.d.s0); });
               atomic_inc(out + (status == CLK_SUCCESS));
           }";
    let out = cl.zeros::<i32>(3);
    cl.build(source, OPTIONS).kernel("k").run(&[&out], &[1000], None);
    let [refused, accepted, run] = out.read()[..] else { unreachable!() };
    assert!(refused > 0 && accepted > 0, "{refused} and {accepted}");
    assert_eq!([refused + accepted, run], [1000, accepted]);
}

#[test]
fn queries_describe_the_launch_of_a_block() {
    let source = "
        #pragma OPENCL EXTENSION cl_khr_subgroups : enable
        kernel void k(global int *out) {
            void (^block)(void) = ^{
                if (get_global_id(0) == 0) {
                    out[0] -= get_local_size(0);
                    out[1] -= get_num_sub_groups();
                    out[2] -= get_max_sub_group_size();
                }
            };
            out[0] = get_kernel_work_group_size(block);
            ndrange_t range = ndrange_1D(out[0], out[0]);
            out[1] = get_kernel_sub_group_count_for_ndrange(range, block);
            out[2] = get_kernel_max_sub_group_size_for_ndrange(range, block);
            out[3] = get_kernel_preferred_work_group_size_multiple(block) > 0 && out[0] > 0;
            enqueue_kernel(Q, 1, range, block);
        }";
    check_both_forms(source, &[0, 0, 0, 1]);
}

#[test]
fn times_arrive_whether_asked_for_before_or_after() {
    let source = "
        global ulong early[2];
        kernel void k(global int *out) {
            clk_event_t event;
            enqueue_kernel(Q, 0, ONE, 0, NULL, &event, ^{
                enqueue_kernel(Q, 0, ONE, ^{ out[2] = 1; });
            });
            capture_event_profiling_info(event, CLK_PROFILING_COMMAND_EXEC_TIME, early);
            enqueue_kernel(Q, 0, ONE, 1, &event, NULL, ^{
                static global ulong late[2];
                capture_event_profiling_info(event, CLK_PROFILING_COMMAND_EXEC_TIME, late);
                out[0] = 0 < early[0] && early[0] < early[1];
                out[1] = early[0] == late[0] && early[1] == late[1];
                release_event(event);
            });
        }";
    check_both_forms(source, &[1, 1, 1]);
}

#[test]
fn a_grandchild_uses_captured_images_samplers_and_pipes() {
    let Some((cl, queue)) = with_queue() else { return };
    let source = "
        kernel void k(queue_t q, read_only image2d_t a, read_only image2d_t b, sampler_t edge,
                      write_only image2d_t to, write_only pipe int p) {
            sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
            enqueue_kernel(q, 0, ndrange_1D(1), ^{
                enqueue_kernel(q, 0, ndrange_1D(2), ^{
                    int x = get_global_id(0);
                    int4 sum = read_imagei(b, edge, (int2)(x + 1, 0))
                             + read_imagei(a, border, (int2)(x + 1, 0));
                    write_imagei(to, (int2)(x, 0), sum);
                    write_pipe(p, &x);
                });
            });
        }
        kernel void count(read_only pipe int p, global int *out) { *out = get_pipe_num_packets(p); }";
    let image =
        |texels: &[i32]| cl.image(Shape::D2(2, 1), (sys::CL_R, sys::CL_SIGNED_INT32), texels);
    let [a, b, to] = [[1, 2], [10, 20], [0, 0]].map(|texels| image(&texels));
    let edge = cl.sampler(false, sys::CL_ADDRESS_CLAMP_TO_EDGE, sys::CL_FILTER_NEAREST);
    let pipe = raw::create(|e| unsafe { sys::clCreatePipe(cl.context(), 0, 4, 8, null(), e) });
    let pipe = unsafe { Owned::new(pipe, sys::clReleaseMemObject) };
    let (program, out) = (cl.build(source, OPTIONS), cl.zeros::<i32>(1));
    program.kernel("k").run(&[&arg(&queue), &a, &b, &edge, &to, &arg(&pipe)], &[1], None);
    program.kernel("count").run(&[&arg(&pipe), &out], &[1], None);
    assert_eq!((to.read(), out.read()), (vec![22, 20], vec![2]));
}

#[test]
fn blocks_are_hidden_and_survive_linking_and_binaries() {
    let Some((cl, _queue)) = with_queue() else { return };
    let unit = |text: &str| {
        let header =
            "static void add(global int *p) { enqueue_kernel(Q, 0, ONE, ^{ atomic_add(p, N); }); }";
        let unit = cl.source(format!("{PRELUDE}{}", text.replace("HEADER", header)));
        check(unit.compile(OPTIONS, &[]));
        unit
    };
    let first = unit("#define N 1\n HEADER void other(global int *p) { add(p); }");
    let second = unit(
        "#define N 20\n HEADER void other(global int *p);
         kernel void k(global int *p) { add(p); other(p); }",
    );
    let linked = cl.link(&[&first, &second], "").0.unwrap();
    let stored = cl.binary(&linked.binary()).unwrap();
    stored.build("").unwrap();
    for program in [linked, stored] {
        let name = sys::CL_PROGRAM_KERNEL_NAMES;
        let names = raw::text(|n, p, size| unsafe {
            sys::clGetProgramInfo(program.raw(), name, n, p, size)
        });
        assert_eq!((&*names, output(&cl, &program, 1)), ("k", vec![21]));
    }
}

#[test]
fn a_program_that_made_no_queue_can_use_the_default_one() {
    let Some(cl) = session() else { return };
    let source = "kernel void k(global int *out) { enqueue_kernel(Q, 1, ONE, ^{ *out = 4; }); }";
    assert_eq!(output(&cl, &cl.build(PRELUDE.to_owned() + source, OPTIONS), 1), [4]);
}

#[test]
fn a_child_that_can_never_run_fails_its_parent() {
    let Some((cl, _queue)) = with_queue() else { return };
    for ending in ["", "set_user_event_status(gate, -5);"] {
        let source = format!(
            "{PRELUDE} kernel void k(global int *out) {{
                 clk_event_t gate = create_user_event();
                 enqueue_kernel(Q, 0, ONE, 1, &gate, NULL, ^{{ *out = 1; }});
                 {ending}
             }}"
        );
        let out = cl.zeros::<i32>(1);
        check(cl.build(source, OPTIONS).kernel("k").set_args(&[&out]).enqueue(None, &[1], None));
        assert_eq!(unsafe { sys::clFinish(cl.queue()) }, sys::CL_OUT_OF_RESOURCES);
        assert_eq!(out.read(), [0]);
    }
}

#[test]
fn a_parent_ends_before_it_completes() {
    let Some((cl, _queue)) = with_queue() else { return };
    let cl = cl.with_queue(sys::CL_QUEUE_PROFILING_ENABLE);
    let source = "kernel void k(global int *out) { enqueue_kernel(Q, 1, ONE, ^{ *out = 4; }); }";
    let (kernel, out) =
        (cl.build(PRELUDE.to_owned() + source, OPTIONS).kernel("k"), cl.zeros::<i32>(1));
    kernel.set_args(&[&out]);
    let mut event = null_mut();
    let event = unsafe {
        let (queue, kernel) = (cl.queue(), kernel.raw());
        check(sys::clEnqueueNDRangeKernel(
            queue,
            kernel,
            1,
            null(),
            &1,
            &1,
            0,
            null(),
            &raw mut event,
        ));
        Owned::new(event, sys::clReleaseEvent)
    };
    assert_eq!(out.read(), [4]);
    let [start, end, complete] = [
        sys::CL_PROFILING_COMMAND_START,
        sys::CL_PROFILING_COMMAND_END,
        sys::CL_PROFILING_COMMAND_COMPLETE,
    ]
    .map(|name| -> u64 {
        raw::value(|n, p, size| unsafe {
            sys::clGetEventProfilingInfo(event.raw(), name, n, p, size)
        })
    });
    assert!(start < end && end < complete, "{start}, {end} and {complete}");
}
