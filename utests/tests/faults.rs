//! Whatever the kernel or the GPU does wrong, an application gets right answers or OpenCL errors.
//! Each test runs a small application on a simulator that has faults on demand.

use std::panic;

use cruller_utests::raw::check;
use cruller_utests::sim::{self, Outcome, Simulation};
use cruller_utests::{Session, Shape, sys};

const ITEMS: usize = 16;
/// How often the application runs its kernels, in one process.
const ROUNDS: usize = 3;
const ROUND_IS_OVER: &str = "a round is over";
/// One that relocates, and one that pins and shares no cache.
const GPUS: [&str; 2] = ["ivb", "bxt"];

/// Prints `R` for each round with the right answer and `E` for each with an OpenCL error.
#[test]
fn application() {
    if sim::task().is_none() {
        // It needs no simulator of its own to be right.
        return assert_eq!(round(&Session::new()), expected());
    }
    let mut session = None;
    let mut outcome = || {
        let attempt = panic::AssertUnwindSafe(|| {
            let profiled = || Session::new().with_queue(sys::CL_QUEUE_PROFILING_ENABLE);
            round(session.get_or_insert_with(profiled))
        });
        let result = panic::catch_unwind(attempt);
        eprintln!("{ROUND_IS_OVER}");
        match result {
            Ok(answer) => {
                assert_eq!(answer, expected(), "a wrong answer");
                'R'
            }
            Err(panic) => {
                let message = panic.downcast::<String>().expect("a message");
                let is_opencls =
                    ["an OpenCL call failed", "the build failed", "the image is valid"];
                assert!(is_opencls.iter().any(|text| message.contains(text)), "{message}");
                // An application that has seen an error waits for the rest of its commands.
                // SAFETY: the queue is live.
                session.as_ref().map(|cl: &Session| unsafe { sys::clFinish(cl.queue()) });
                'E'
            }
        }
    };
    println!("rounds: {}", (0..ROUNDS).map(|_| outcome()).collect::<String>());
}

/// A read of an image, then two dependent kernels in batches of their own, which
/// nothing waits for but the final read.
fn round(cl: &Session) -> Vec<u32> {
    let source = "
        kernel void mix(global uint *p, read_only image2d_t image) {
            uint id = get_global_id(0);
            volatile uint own[80];
            own[id] = p[id] * 3;
            p[id] = own[id] + read_imageui(image, (int2)(id, 0)).x;
        }";
    let numbers: Vec<_> = (1..=ITEMS as u32).collect();
    let image = cl.image(Shape::D2(ITEMS, 1), (sys::CL_R, sys::CL_UNSIGNED_INT32), &numbers);
    let (kernel, data) = (cl.build(source, "").kernel("mix"), cl.buffer(&image.read()));
    kernel.set_args(&[&data, &image]);
    for _ in 0..2 {
        check(kernel.enqueue(None, &[ITEMS], None));
        // SAFETY: the queue is live.
        check(unsafe { sys::clFlush(cl.queue()) });
    }
    data.read()
}

fn expected() -> Vec<u32> {
    (1..=ITEMS as u32).map(|n| (n * 3 + n) * 3 + n).collect()
}

/// The rounds' outcomes, and the run, which has neither crashed nor got a wrong answer.
fn run(gpu: &str, faults: &str) -> (String, Outcome) {
    let simulation = Simulation::of_test(gpu, "application").env("CRULLER_SIM_FAULTS", faults);
    let run = simulation.env("CRULLER_SIM_TRACE", "ioctls").env("CRULLER_LOG", "warn").run();
    assert!(run.passed && !run.log.contains("has a bug"), "{faults} on {gpu}: {run}");
    let rounds = run.output.split_once("rounds: ").expect("the application ran").1;
    (rounds[..ROUNDS].to_owned(), run)
}

/// The names of a run's ioctls, in order, and whether each got its fault.
fn ioctls(log: &str, errno: i32) -> Vec<(&str, bool)> {
    let calls = log.lines().filter_map(|line| line.strip_prefix("cruller sim: ioctl "));
    let calls = calls.filter_map(|call| call.split_once('(')?.1.split_once("): "));
    calls.map(|(name, result)| (name, result.contains(&format!("({errno})")))).collect()
}

/// Fails each ioctl of the first round in turn, and calls `judge` with its name and the outcomes,
/// starting at the round that had the fault. That can be the second: a queue that is behind joins
/// batches, and so makes fewer ioctls.
fn at_every_ioctl(gpu: &str, error: &str, errno: i32, judge: impl Fn(&str, &str) -> bool) {
    let (rounds, clean) = run(gpu, "");
    assert_eq!(rounds, "RRR");
    let first_round = ioctls(clean.log.split(ROUND_IS_OVER).next().unwrap_or_default(), errno);
    assert!(first_round.iter().any(|call| call.0 == "wait"), "{clean}");
    for number in 1..=first_round.len() {
        let (rounds, run) = run(gpu, &format!("any:{error}@{number}"));
        let calls = ioctls(&run.log, errno);
        let (name, has_failed) = calls[number - 1];
        let logs = run.log.split(ROUND_IS_OVER);
        let spared = logs.take_while(|log| ioctls(log, errno).iter().all(|call| !call.1)).count();
        let (before, from_the_fault) = rounds.split_at(spared.min(1));
        let rounds = [from_the_fault, before].concat();
        // The host stands in for a copy that the GPU cannot be given.
        let was_stood_in_for = rounds == "RRR" && run.log.contains("the host copies");
        assert!(
            has_failed && (judge(name, &rounds) || was_stood_in_for),
            "{error} at {number} on {gpu}: {run}"
        );
    }
}

/// Listing the GPUs happens once, so a GPU that was missed then stays missing.
fn is_reported_and_survived(ioctl: &str, rounds: &str) -> bool {
    match ioctl {
        "version" | "getparam" | "context_getparam" => ["ERR", "EEE"].contains(&rounds),
        "wait" | "close" | "context_destroy" => rounds == "RRR",
        _ => rounds == "ERR",
    }
}

#[test]
fn an_interrupted_ioctl_is_retried() {
    at_every_ioctl("ivb", "EINTR", libc::EINTR, |_, rounds| rounds == "RRR");
}

#[test]
fn an_ioctl_that_is_turned_away_is_retried() {
    at_every_ioctl("bxt", "EAGAIN", libc::EAGAIN, |_, rounds| rounds == "RRR");
}

#[test]
fn retrying_has_no_limit() {
    let faults = "any:EINTR@/2,execbuffer2:EAGAIN@1-300,wait:EINTR@1-300";
    for gpu in GPUS {
        assert_eq!(run(gpu, faults).0, "RRR", "{gpu}");
    }
}

#[test]
fn want_of_memory_is_an_error() {
    at_every_ioctl("bxt", "ENOMEM", libc::ENOMEM, is_reported_and_survived);
}

#[test]
fn want_of_addresses_is_an_error() {
    at_every_ioctl("ivb", "ENOSPC", libc::ENOSPC, is_reported_and_survived);
}

#[test]
fn a_fault_that_lasts_is_an_error_each_time() {
    // The second is a GPU that i915 could not reset.
    for fault in ["execbuffer2:ENOSPC@1-", "execbuffer2:EIO@1-", "create:ENOMEM@1-", "hang@1-"] {
        assert_eq!(run("ivb", fault).0, "EEE", "{fault}");
    }
}

#[test]
fn a_wait_that_keeps_failing_is_given_up() {
    assert_eq!(run("bxt", "wait:ENOMEM@1-11").0, "ERR");
}

#[test]
fn a_hung_batch_fails_all_that_depends_on_it() {
    for gpu in GPUS {
        let (rounds, run) = run(gpu, "hang@2");
        assert!(rounds == "ERR" && run.log.contains("this queue hung"), "{gpu}: {run}");
    }
}

#[test]
fn a_banned_context_is_replaced() {
    for gpu in GPUS {
        let (rounds, run) = run(gpu, "ban@2");
        assert!(rounds == "ERR" && run.log.contains("banned a GPU context"), "{gpu}: {run}");
    }
    // A failure to make the new one is an error, and the next batch tries again.
    let rounds = run("ivb", "ban@2,context_create:ENOMEM@3").0;
    assert!(["ERR", "EER"].contains(&rounds.as_str()), "{rounds}");
}
