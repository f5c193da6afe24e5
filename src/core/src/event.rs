//! Events. One knows nothing of those that it waited for, so a chain takes no more memory than its
//! unfinished part.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::driver::DriverError;
use crate::queue::Place;

/// Why a command did not complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// There was no memory for it.
    OutOfMemory,
    /// There was no memory to put it in its queue.
    QueueFull,
    /// The device could not run it, or an earlier command of its in-order queue.
    Device,
    /// An event in its wait list failed.
    Dependency,
    /// The application failed a user event, with this status.
    User(i32),
}

impl From<&DriverError> for Failure {
    fn from(error: &DriverError) -> Self {
        match error {
            DriverError::OutOfMemory => Self::OutOfMemory,
            DriverError::Failed(_) => Self::Device,
        }
    }
}

/// A point in a command's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// It is in a queue.
    Queued,
    /// It has left the queue.
    Submitted,
    /// The device has it.
    Running,
    /// It is done.
    Complete,
}

/// The stage that a command has reached, or why it will reach no other.
pub type Status = Result<Stage, Failure>;

/// When a command reached each stage, by [`clock::now`](crate::clock::now).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Times {
    /// When it was enqueued.
    pub queued: u64,
    /// When it left the queue.
    pub submitted: u64,
    /// When it started to run.
    pub started: u64,
    /// When it ended.
    pub ended: u64,
    /// When the kernels that it enqueued had ended too.
    pub completed: u64,
}

type Callback = Box<dyn FnOnce(Status) + Send>;

/// The progress of a command, or a user event.
pub struct Event(Mutex<State>);

struct State {
    status: Status,
    times: Option<Times>,
    callbacks: Vec<(Stage, Callback)>,
    /// Where the command is, until it has finished.
    place: Option<Place>,
}

impl State {
    fn has_passed(&self, stage: Stage) -> bool {
        self.status.map_or(true, |reached| reached >= stage)
    }
}

impl Event {
    /// An event that only [`Self::finish`] ends.
    pub fn user() -> Arc<Self> {
        Self::new(Stage::Submitted, None)
    }

    pub(crate) fn queued(place: Place) -> Arc<Self> {
        Self::new(Stage::Queued, Some(place))
    }

    fn new(stage: Stage, place: Option<Place>) -> Arc<Self> {
        let state = State { status: Ok(stage), times: None, callbacks: Vec::new(), place };
        Arc::new(Self(Mutex::new(state)))
    }

    /// How far it has come.
    pub fn status(&self) -> Status {
        self.0.lock().status
    }

    /// Whether it has completed or failed.
    pub fn is_finished(&self) -> bool {
        self.0.lock().has_passed(Stage::Complete)
    }

    /// Its times, once it is complete, if its queue does profiling.
    pub fn times(&self) -> Option<Times> {
        self.0.lock().times
    }

    /// Calls `callback` with `stage` once that is reached, or with the failure that came first.
    pub fn on(&self, stage: Stage, callback: impl FnOnce(Status) + Send + 'static) {
        let mut state = self.0.lock();
        if state.has_passed(stage) {
            let status = state.status;
            drop(state);
            callback(status.and(Ok(stage)));
        } else {
            state.callbacks.push((stage, Box::new(callback)));
        }
    }

    /// Ends it. Returns false if it had ended already.
    pub fn finish(&self, outcome: Result<(), Failure>) -> bool {
        self.advance(outcome.and(Ok(Stage::Complete)), None)
    }

    pub(crate) fn advance(&self, status: Status, times: Option<Times>) -> bool {
        let mut state = self.0.lock();
        if state.has_passed(Stage::Complete) {
            return false;
        }
        (state.status, state.times) = (status, times);
        let place = if state.has_passed(Stage::Complete) { state.place.take() } else { None };
        let is_due = |(stage, _): &mut (Stage, _)| status.map_or(true, |reached| reached >= *stage);
        let mut due: Vec<_> = state.callbacks.extract_if(.., is_due).collect();
        drop(state);
        drop(place);
        due.sort_by_key(|(stage, _)| *stage);
        for (stage, callback) in due {
            callback(status.and(Ok(stage)));
        }
        true
    }

    pub(crate) fn place(&self) -> Option<Place> {
        self.0.lock().place.clone()
    }

    /// Has its queue start work, if it is still in one.
    pub fn flush(&self) {
        if let Some(place) = self.place() {
            place.flush();
        }
    }

    /// Blocks until it has finished. The thread runs the commands of its queue meanwhile.
    pub fn wait(&self) -> Result<(), Failure> {
        if let Some(place) = self.place() {
            place.serve_until(self)?;
        } else if !self.is_finished() {
            let finished = Arc::new(OnceLock::new());
            let signal = finished.clone();
            self.on(Stage::Complete, move |_| _ = signal.set(()));
            finished.wait();
        }
        self.status().map(drop)
    }
}
