//! A kernel that never ends. The test runs itself again on a simulator of its own, so that it hangs
//! no real device and does not count against the simulator that the other tests share.

use std::env;
use std::process::Command;
use std::ptr::{null, null_mut};

use cruller_utests::raw::{Owned, check};
use cruller_utests::{Kernel, Session, build_dir, sys};

const HANG_LIMIT: &str = "CRULLER_SIM_HANG_MS";
const FINISHED: &str = "every hang was reported";
/// More than it takes for i915 to ban a context.
const HANGS: u32 = 6;

#[test]
fn a_hang_fails_its_event_and_the_queue_goes_on() {
    if env::var_os(HANG_LIMIT).is_some() {
        return hang_and_recover();
    }
    let mut command = Command::new(build_dir().join("cruller"));
    command.args(["sim", "--gpu", "skl", "--"]).arg(env::current_exe().unwrap()).arg("--nocapture");
    command.env(HANG_LIMIT, "1").env("CRULLER_DEVICES", "gpu").env("CRULLER_LOG", "warn");
    let output = command.output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(String::from_utf8_lossy(&output.stdout).contains(FINISHED), "{log}");
    assert!(log.contains("a kernel of this queue hung"), "{log}");
    assert!(log.contains("banned"), "{log}");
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
