//! Command queues.
//!
//! The [`Graph`] puts commands in a line, and the [`Engine`] feeds that line to the driver.
//! Whichever thread has taken the engine runs the queue for one step: a thread that waits for one
//! of its events, or else the queue's [`worker`]. No lock is held during a step, so a callback may
//! enqueue.
//!
//! When the device fails a command, what follows it in an in-order queue would work on wrong data.
//! All that fails too, until the application has been told.

mod backlog;
mod engine;
mod graph;
#[cfg(test)]
mod tests;
mod worker;

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};

use engine::{Engine, Job, Promise};
use graph::Graph;
use smallvec::SmallVec;
use worker::Worker;

use crate::driver::{self, DriverError};
use crate::{Command, Context, Device, Event, Failure, Order, Stage, Times, clock, process};

/// The properties of a queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QueueMode {
    /// Commands wait only for their wait lists and for barriers.
    pub out_of_order: bool,
    /// Events have times.
    pub profiling: bool,
}

/// A command queue. Its commands still run after it is dropped.
pub struct Queue(Arc<Shared>);

/// The queues of a context that may have work, and some that have gone.
#[derive(Default)]
pub(crate) struct Roll(Mutex<Vec<Weak<Shared>>>);

impl Roll {
    fn lock(&self) -> MutexGuard<'_, Vec<Weak<Shared>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Shared {
    state: Mutex<State>,
    wake_worker: Condvar,
    wake_waiters: Condvar,
    /// Commands with lower ids follow a fault. It is `u64::MAX` until the fault has been reported.
    faulty_below: AtomicU64,
    /// When the latest command ended, with profiling.
    last_end: AtomicU64,
    mode: QueueMode,
    generation: u32,
    device: &'static Device,
    context: Arc<Context>,
}

struct State {
    graph: Graph<Job>,
    /// The length of the line from which an enqueue waits.
    backlog_limit: usize,
    /// `None` while a thread is taking a step.
    engine: Option<Engine>,
    /// The application's threads that are waiting for this queue's events.
    waiters: usize,
    /// Those of them that are asleep.
    sleepers: usize,
    worker: Worker,
    /// The worker is to start without waiting for its tick.
    hurried: bool,
    /// No more commands will come.
    closed: bool,
}

/// Where an unfinished command is.
#[derive(Clone)]
pub(crate) struct Place {
    queue: Arc<Shared>,
    id: u64,
}

impl Queue {
    /// A queue on `device`, which is in `context`.
    pub fn new(
        context: Arc<Context>,
        device: &'static Device,
        mode: QueueMode,
    ) -> driver::Result<Self> {
        let state = State {
            graph: Graph::new(!mode.out_of_order),
            backlog_limit: backlog::COMMANDS,
            engine: Some(Engine::new(device.driver.create_queue(mode.profiling)?)),
            waiters: 0,
            sleepers: 0,
            worker: Worker::Absent,
            hurried: false,
            closed: false,
        };
        let queue = Arc::new(Shared {
            state: Mutex::new(state),
            wake_worker: Condvar::new(),
            wake_waiters: Condvar::new(),
            faulty_below: AtomicU64::new(0),
            last_end: AtomicU64::new(0),
            mode,
            generation: process::generation(),
            device,
            context,
        });
        let mut roll = queue.context.queues.lock();
        if roll.len() == roll.capacity() {
            roll.retain(|queue| queue.strong_count() > 0);
        }
        roll.push(Arc::downgrade(&queue));
        drop(roll);
        Ok(Self(queue))
    }

    /// Waits for the commands of every queue of `context`. Their failures are left to be reported.
    pub fn wait_for_all(context: &Context) {
        let queues: Vec<_> = context.queues.lock().iter().filter_map(Weak::upgrade).collect();
        for queue in queues {
            let marker = Command::ordering(Order { after_all: true, before_all: false });
            _ = queue.add(marker, SmallVec::new(), true).and_then(|event| event.wait());
        }
    }

    /// Its device.
    pub fn device(&self) -> &'static Device {
        self.0.device
    }

    /// Its properties.
    pub fn mode(&self) -> QueueMode {
        self.0.mode
    }

    /// Adds a command that runs after `wait_list`. If `blocking`, waits for it too.
    pub fn enqueue(
        &self,
        command: Command,
        wait_list: SmallVec<[Arc<Event>; 2]>,
        blocking: bool,
    ) -> Result<Arc<Event>, Failure> {
        let event = self.0.add(command, wait_list, blocking)?;
        if blocking {
            event.wait().inspect_err(|_| _ = self.acknowledge_fault())?;
        }
        Ok(event)
    }

    /// Starts the commands without waiting for them.
    pub fn flush(&self) {
        Shared::flush(&self.0);
    }

    /// Waits for all the commands. Fails if the device failed one, and nothing has said so yet.
    pub fn finish(&self) -> Result<(), Failure> {
        self.0.check_process()?;
        let state = self.0.lock();
        let finished = state.graph.is_empty() && state.is_idle();
        drop(state);
        if !finished {
            let marker = Command::ordering(Order { after_all: true, before_all: false });
            self.enqueue(marker, SmallVec::new(), true)?;
        }
        if self.acknowledge_fault() { Err(Failure::Device) } else { Ok(()) }
    }

    /// Notes that the application has seen a failure, so that its next commands run. Returns
    /// whether there was a fault that it had not seen.
    pub fn acknowledge_fault(&self) -> bool {
        let queue = &self.0;
        let unseen = queue.faulty_below.load(Ordering::Acquire) == u64::MAX;
        if unseen && queue.check_process().is_ok() {
            queue.faulty_below.store(queue.lock().graph.next_id(), Ordering::Release);
        }
        unseen
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if self.0.check_process().is_ok() {
            self.0.lock().closed = true;
            self.0.wake_worker.notify_one();
            self.flush();
        }
    }
}

impl State {
    /// Whether a thread could take a step now.
    fn can_step(&self) -> bool {
        self.engine.as_ref().is_some_and(|engine| engine.is_busy() || self.graph.peek().is_some())
    }

    /// Whether no step is being taken, and none could be.
    fn is_idle(&self) -> bool {
        self.engine.is_some() && !self.can_step()
    }
}

impl Shared {
    /// Adds a command, which the caller is about to wait for if it is `blocking`.
    fn add(
        self: &Arc<Self>,
        command: Command,
        wait_list: SmallVec<[Arc<Event>; 2]>,
        blocking: bool,
    ) -> Result<Arc<Event>, Failure> {
        let queue = self;
        queue.check_process()?;
        let mut inside = SmallVec::<[u64; 2]>::new();
        let mut outside = Vec::new();
        for event in wait_list.iter().filter(|event| !event.is_finished()) {
            match event.place() {
                Some(place) if Arc::ptr_eq(&place.queue, queue) => inside.push(place.id),
                _ => outside.push(event.clone()),
            }
        }
        let (order, times) = (command.order, Times { queued: queue.now(), ..Times::default() });

        let mut state = if blocking { queue.lock() } else { backlog::admit(queue)? };
        let id = state.graph.next_id();
        let event = Event::queued(Place { queue: queue.clone(), id });
        let promise = Promise(event.clone());
        let (recorded, refusal, aftermath) = Default::default();
        let job =
            Job { id, command, wait_list, times, event: promise, recorded, refusal, aftermath };
        state.graph.add(job, order, &inside, outside.len());
        queue.notify_sleepers(&state);
        if !blocking {
            worker::rouse(queue, &mut state);
        }
        drop(state);

        for blocker in outside {
            let place = Place { queue: queue.clone(), id };
            blocker.on(Stage::Complete, move |_| place.unblock());
            blocker.flush();
        }
        Ok(event)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Fails in a forked child, where the lock or the engine may be with a thread that is gone.
    fn check_process(&self) -> Result<(), Failure> {
        if self.generation == process::generation() {
            return Ok(());
        }
        log::warn!("a forked child cannot use a queue of its parent");
        Err(Failure::Device)
    }

    fn flush(self: &Arc<Self>) {
        if self.check_process().is_ok() {
            worker::hurry(self, &mut self.lock());
        }
    }

    fn notify_sleepers(&self, state: &State) {
        if state.sleepers > 0 {
            self.wake_waiters.notify_all();
        }
    }

    fn step<'a>(&'a self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        let Some(mut engine) = state.engine.take() else { return state };
        let job = state.graph.pop();
        drop(state);
        if panic::catch_unwind(AssertUnwindSafe(|| engine.step(self, job))).is_err() {
            self.fault(&DriverError::Failed("the runtime has a bug".to_owned()));
        }
        let mut state = self.lock();
        state.engine = Some(engine);
        self.notify_sleepers(&state);
        state
    }

    /// The time, if the queue does profiling.
    fn now(&self) -> u64 {
        if self.mode.profiling { clock::now() } else { 0 }
    }

    /// Completes `times` with the `span` in which the device says that it ran the command. One
    /// with no span, such as a marker, happens as soon as the command before it has ended. The
    /// last `aftermath` of the span belongs to the kernels that the command enqueued.
    fn profile(&self, times: Times, span: Option<Range<u64>>, aftermath: u64) -> Option<Times> {
        self.mode.profiling.then(|| {
            let earliest = times.submitted.max(self.last_end.load(Ordering::Relaxed));
            let (span, now) = (span.unwrap_or_default(), clock::now());
            let length = span.end.saturating_sub(span.start).min(now - earliest);
            let started = span.start.clamp(earliest, now - length);
            let completed = started + length;
            self.last_end.store(completed, Ordering::Relaxed);
            Times { started, ended: completed - aftermath.min(length), completed, ..times }
        })
    }

    /// Notes that the device failed a command.
    fn fault(&self, error: &DriverError) -> Failure {
        self.faulty_below.store(u64::MAX, Ordering::Release);
        self.context.report(&format!("a command failed on {}: {error}", self.device.caps().name));
        error.into()
    }

    fn follows_fault(&self, id: u64) -> bool {
        !self.mode.out_of_order && id < self.faulty_below.load(Ordering::Acquire)
    }
}

impl Place {
    pub fn flush(&self) {
        self.queue.flush();
    }

    fn unblock(&self) {
        if self.queue.check_process().is_ok() {
            let mut state = self.queue.lock();
            state.graph.unblock(self.id);
            self.queue.notify_sleepers(&state);
            worker::hurry(&self.queue, &mut state);
        }
    }

    /// Runs the queue, or waits for the thread that does, until `event` has finished.
    pub fn serve_until(&self, event: &Event) -> Result<(), Failure> {
        let queue = &self.queue;
        queue.check_process()?;
        let mut state = queue.lock();
        state.waiters += 1;
        state.hurried = false;
        while !event.is_finished() {
            if state.can_step() {
                state = queue.step(state);
            } else {
                state.sleepers += 1;
                state = queue.wake_waiters.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.sleepers -= 1;
            }
        }
        state.waiters -= 1;
        worker::hurry(queue, &mut state);
        Ok(())
    }
}
