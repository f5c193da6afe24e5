//! Tests that need a simulator of their own: another model of GPU, or one that they may hang. Each
//! runs itself again inside one, and so never touches a real device.

use std::env;
use std::process::{Command, Output};
use std::ptr::{null, null_mut};

use cruller_utests::raw::{Owned, check};
use cruller_utests::{Kernel, Session, build_dir, sys};

/// Set in the inner run.
const INSIDE: &str = "CRULLER_UTEST_INSIDE";
const FINISHED: &str = "every hang was reported";
/// More than it takes for i915 to ban a context.
const HANGS: u32 = 6;

/// Runs `test` again on the simulated `gpu`, and returns its status, its output and its log.
fn simulate(test: &str, gpu: &str, settings: &[(&str, &str)]) -> (bool, String, String) {
    let mut command = Command::new(build_dir().join("cruller"));
    command.args(["sim", "--gpu", gpu, "--"]).arg(env::current_exe().unwrap());
    command.args(["--nocapture", "--exact", test]).env(INSIDE, "1").env("CRULLER_DEVICES", "gpu");
    let Output { status, stdout, stderr } =
        command.envs(settings.iter().copied()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (status.success(), text(stdout), text(stderr))
}

#[test]
fn each_size_and_platform_runs_kernels() {
    if env::var_os(INSIDE).is_some() {
        return fill_the_gpu();
    }
    for (gpu, description) in [
        ("0x1902", "Intel(R) HD Graphics 510 has 12 EUs"),
        ("0x1926", "Intel(R) Iris(R) Graphics 540 has 48 EUs"),
        ("0x193b", "Intel(R) Iris(R) Pro Graphics 580 has 72 EUs"),
        ("kbl", "Intel(R) HD Graphics 620 has 24 EUs"),
        ("cfl", "Intel(R) UHD Graphics 630 has 24 EUs"),
    ] {
        let (passed, output, log) = simulate("each_size_and_platform_runs_kernels", gpu, &[]);
        assert!(passed && output.contains(description), "{gpu}: {output}{log}");
    }
}

/// Runs more threads than any GPU has, each with scratch space and local memory.
fn fill_the_gpu() {
    const ITEMS: u32 = 40 * 256;
    let cl = Session::new();
    let source = "
        kernel void k(global uint *out) {
            local uint shared[256];
            uint id = get_global_id(0);
            volatile uint own[96];
            for (uint i = 0; i < 96; i += 8) own[i] = id + i;
            shared[id % 256] = own[id % 12 * 8];
            barrier(CLK_LOCAL_MEM_FENCE);
            out[id] = shared[id % 256 ^ 255] + own[88];
        }";
    let out = cl.zeros::<u32>(ITEMS as usize);
    cl.build(source, "").kernel("k").run(&[&out], &[ITEMS as usize], Some(&[256]));
    let expected = (0..ITEMS).map(|id| (id ^ 255) + (id ^ 255) % 12 * 8 + id + 88);
    assert!(out.read().into_iter().eq(expected));
    let eus: u32 = cl.device_value(sys::CL_DEVICE_MAX_COMPUTE_UNITS);
    println!("{} has {eus} EUs", cl.device_text(sys::CL_DEVICE_NAME));
}

#[test]
fn a_hang_fails_its_event_and_the_queue_goes_on() {
    if env::var_os(INSIDE).is_some() {
        return hang_and_recover();
    }
    let settings = [("CRULLER_SIM_HANG_MS", "1"), ("CRULLER_LOG", "warn")];
    // The simulator counts a hang as a broken rule, so the status says nothing here.
    let (_, output, log) =
        simulate("a_hang_fails_its_event_and_the_queue_goes_on", "skl", &settings);
    assert!(output.contains(FINISHED), "{log}");
    assert!(log.contains("a kernel of this queue hung"), "{log}");
    assert!(log.contains("banned a GPU context"), "{log}");
}

fn hang_and_recover() {
    let cl = Session::new();
    let source = "
        kernel void count(volatile global uint *p, uint spin) {
            while (p[1] != spin) {}
            p[0]++;
        }";
    let (kernel, data) = (cl.build(source, "").kernel("count"), cl.zeros::<u32>(2));
    for round in 1..=HANGS {
        let hung = wait_status(&cl, kernel.set_args(&[&data, &1u32]));
        assert_eq!(hung, sys::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        check(wait_status(&cl, kernel.set_args(&[&data, &0u32])));
        assert_eq!(data.read(), [round, 0]);
    }
    println!("{FINISHED}");
}

/// Runs one work-item, and returns the status of the wait for it.
fn wait_status(cl: &Session, kernel: &Kernel) -> sys::cl_int {
    let (queue, kernel, mut event) = (cl.queue(), kernel.raw(), null_mut());
    // SAFETY: the range has one axis, and the event is owned once it is made.
    unsafe {
        check(sys::clEnqueueNDRangeKernel(
            queue,
            kernel,
            1,
            null(),
            &1,
            null(),
            0,
            null(),
            &raw mut event,
        ));
        let _owner = Owned::new(event, sys::clReleaseEvent);
        sys::clWaitForEvents(1, &event)
    }
}
