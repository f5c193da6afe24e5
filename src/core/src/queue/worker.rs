//! The thread that runs a queue's commands while nobody waits for them.
//!
//! Waking a thread takes longer than a small launch, and most launches are waited for at once. So
//! while commands keep coming, an enqueue wakes nobody: the thread looks in at each tick, and takes
//! over what has lain there since the tick before. It sleeps when the commands stop, at once if
//! another thread is waiting for them, and later ends.

use std::sync::{Arc, MutexGuard, PoisonError};
use std::time::Duration;

use super::{Shared, State};
use crate::process;

const TICK: Duration = Duration::from_micros(250);
const TICKS_BEFORE_SLEEP: u32 = 8;
const SLEEP_BEFORE_EXIT: Duration = Duration::from_secs(5);

/// What the thread is doing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Worker {
    Absent,
    /// It will look at the queue again without being told to.
    Awake,
    Asleep,
}

/// Makes sure that the queue's work starts soon.
pub(super) fn rouse(queue: &Arc<Shared>, state: &mut State) {
    match state.worker {
        Worker::Awake => return,
        Worker::Asleep => queue.wake_worker.notify_one(),
        Worker::Absent => {
            let queue = queue.clone();
            if let Err(error) = process::spawn("cruller-queue", move || run(&queue)) {
                return log::warn!("commands run only while they are waited for: {error}");
            }
        }
    }
    state.worker = Worker::Awake;
}

/// Makes sure that the queue's work starts now.
pub(super) fn hurry(queue: &Arc<Shared>, state: &mut State) {
    if state.waiters == 0 && !state.hurried && !state.is_idle() {
        state.hurried = true;
        match state.worker {
            Worker::Awake => queue.wake_worker.notify_one(),
            Worker::Asleep | Worker::Absent => rouse(queue, state),
        }
    }
}

fn run(queue: &Shared) {
    let mut state = queue.lock();
    // Commands with lower ids were there at the last tick.
    let mut seen = 0;
    let mut quiet_ticks = 0;
    loop {
        if state.hurried || state.graph.peek().is_none_or(|job| job.id < seen) {
            while state.waiters == 0 && state.can_step() {
                state = queue.step(state);
            }
            state.hurried = false;
        }
        let quiet = seen == state.graph.next_id();
        quiet_ticks = if quiet { quiet_ticks + 1 } else { 0 };
        seen = state.graph.next_id();
        if quiet && state.closed {
            break;
        } else if quiet_ticks < TICKS_BEFORE_SLEEP && !(quiet && state.waiters > 0) {
            state = pause(queue, state, TICK);
        } else {
            state.worker = Worker::Asleep;
            state = pause(queue, state, SLEEP_BEFORE_EXIT);
            if state.worker == Worker::Asleep {
                break;
            }
        }
    }
    state.worker = Worker::Absent;
}

fn pause<'a>(
    queue: &Shared,
    state: MutexGuard<'a, State>,
    time: Duration,
) -> MutexGuard<'a, State> {
    queue.wake_worker.wait_timeout(state, time).unwrap_or_else(PoisonError::into_inner).0
}
