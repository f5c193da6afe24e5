//! Feeds commands to a driver's queue, and finishes their events.

use std::collections::VecDeque;
use std::mem;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use smallvec::SmallVec;

use super::Shared;
use crate::driver::{self, DriverError, Fence, Launch, Progress};
use crate::family::Spare;
use crate::recording::Step;
use crate::{Command, Event, Failure, Recording, Stage, Times, Work, host_transfer, printf};

/// The most commands in one flush, so that the device starts while the rest are recorded.
const BATCH_COMMANDS: usize = 64;
/// The most flushes that the device may be behind.
const BATCHES_IN_FLIGHT: usize = 3;

/// A command on its way through a queue.
pub(super) struct Job {
    pub id: u64,
    pub command: Command,
    pub wait_list: SmallVec<[Arc<Event>; 2]>,
    pub times: Times,
    pub event: Promise,
    /// How many commands of the driver it has been recorded as.
    pub recorded: usize,
    /// Why the driver refused the rest of those.
    pub refusal: Option<DriverError>,
    /// The nanoseconds for which the kernels that it enqueued ran after it.
    pub aftermath: u64,
}

/// An event that fails if its job is dropped, so that nobody waits for ever.
pub(super) struct Promise(pub Arc<Event>);

impl Drop for Promise {
    fn drop(&mut self) {
        self.0.finish(Err(Failure::Device));
    }
}

struct Batch {
    fence: Option<Box<dyn Fence>>,
    jobs: Vec<Job>,
}

/// A driver's queue, and the jobs that it has.
pub(super) struct Engine {
    driver: Box<dyn driver::Queue>,
    recorded: Vec<Job>,
    in_flight: VecDeque<Batch>,
    spare: Spare,
}

impl Engine {
    pub fn new(driver: Box<dyn driver::Queue>) -> Self {
        Self { driver, recorded: Vec::new(), in_flight: VecDeque::new(), spare: Spare::default() }
    }

    /// Whether the driver has jobs that are not finished.
    pub fn is_busy(&self) -> bool {
        !self.recorded.is_empty() || !self.in_flight.is_empty()
    }

    /// Hands `job` to the driver or, given none, moves those that it has along.
    pub fn step(&mut self, queue: &Shared, job: Option<Job>) {
        match job {
            Some(job) => self.issue(queue, job),
            None if self.recorded.is_empty() => self.retire(queue),
            None => self.flush(queue),
        }
    }

    fn issue(&mut self, queue: &Shared, mut job: Job) {
        job.times.submitted = queue.now();
        if job.inherited_failure(queue).is_some() {
            // It still finishes in its turn.
            job.command.work = Work::Nothing;
        } else {
            job.event.0.advance(Ok(Stage::Running), None);
        }
        if let Work::Nothing = job.command.work {
            return match self.in_flight.back_mut() {
                _ if !self.recorded.is_empty() => self.recorded.push(job),
                Some(batch) => batch.jobs.push(job),
                None => job.finish(queue, Ok(None)),
            };
        }
        let mut started = queue.now();
        let outcome = contain(|| self.run(queue, &mut job, &mut started));
        if job.recorded == 0 {
            let span = started..queue.now();
            self.drain(queue);
            let outcome = outcome.map_err(|error| queue.fault(&error));
            return job.finish(queue, outcome.and(Ok(Some(span))));
        }
        let Err(error) = outcome else {
            self.recorded.push(job);
            if self.recorded.iter().map(|job| job.recorded.max(1)).sum::<usize>() >= BATCH_COMMANDS
            {
                self.flush(queue);
            }
            return;
        };
        // The device has to be done with the parts that it took before the job can fail.
        job.refusal = Some(error);
        self.recorded.push(job);
        self.drain(queue);
    }

    /// Runs `job` or, if that leaves [`Job::recorded`] above 0, records it.
    fn run(&mut self, queue: &Shared, job: &mut Job, started: &mut u64) -> driver::Result<()> {
        let mut note = |progress| job.recorded += usize::from(progress == Progress::Recorded);
        let work = &mut job.command.work;
        match work {
            Work::Launch(launch, _) => {
                if launch.prints() {
                    launch.printf = Some(printf::new_buffer(queue.device)?);
                }
                return self.driver.launch_parts(launch, &mut note);
            }
            Work::Replay(recording) if !recording.needs_host => {
                return recording.steps.iter().try_for_each(|step| match step {
                    Step::Launches(sequence) => self.driver.replay(sequence, &mut note),
                    _ => unreachable!("any other step may need the host"),
                });
            }
            Work::Transfer(transfer) if self.driver.transfer(transfer)?.map(note).is_some() => {
                return Ok(());
            }
            _ => self.drain(queue),
        }
        *started = queue.now();
        match mem::replace(work, Work::Nothing) {
            Work::Transfer(transfer) => host_transfer::run(&transfer, queue.device)?,
            Work::Map(memory, access) => memory.begin_host_access(access)?,
            Work::Unmap(memory, access) => memory.end_host_access(access)?,
            Work::Replay(recording) => self.replay(queue, &recording)?,
            Work::Family(family) => {
                let root_ended = family.run(queue.device, &mut *self.driver, &mut self.spare)?;
                job.aftermath = queue.now().saturating_sub(root_ended);
            }
            Work::Call(function) => function(),
            Work::Nothing | Work::Launch(..) => {}
        }
        Ok(())
    }

    /// Runs a recording to its end, on a driver that has nothing else.
    fn replay(&mut self, queue: &Shared, recording: &Recording) -> driver::Result<()> {
        let outcome = recording.steps.iter().try_for_each(|step| match step {
            Step::Printing(launch, program) => {
                let buffer = printf::new_buffer(queue.device)?;
                let launch = Launch { printf: Some(buffer.clone()), ..launch.clone() };
                self.driver.launch_parts(&launch, &mut drop).and(self.driver.finish())?;
                printf::print(&buffer, program)
            }
            Step::Launches(sequence) => self.driver.replay(sequence, &mut drop),
            Step::Transfer(transfer) if self.driver.transfer(transfer)?.is_some() => Ok(()),
            Step::Transfer(transfer) => {
                self.driver.finish().and_then(|()| host_transfer::run(transfer, queue.device))
            }
        });
        outcome.and(self.driver.finish())
    }

    fn flush(&mut self, queue: &Shared) {
        let jobs = mem::take(&mut self.recorded);
        match contain(|| self.driver.flush()) {
            Ok(fence) => self.in_flight.push_back(Batch { fence, jobs }),
            Err(error) => {
                self.drain(queue);
                fail_all(queue, jobs, &error);
            }
        }
        if self.in_flight.len() > BATCHES_IN_FLIGHT {
            self.retire(queue);
        }
    }

    /// Waits for the oldest batch.
    fn retire(&mut self, queue: &Shared) {
        let Some(Batch { fence, jobs }) = self.in_flight.pop_front() else { return };
        let mut spans = match contain(|| fence.map_or(Ok(Vec::new()), Fence::wait)) {
            Ok(spans) => spans.into_iter(),
            Err(error) => return fail_all(queue, jobs, &error),
        };
        for job in jobs {
            let span =
                spans.by_ref().take(job.recorded).reduce(|first, last| first.start..last.end);
            let outcome = job.refusal.as_ref().map_or(Ok(span), |error| Err(queue.fault(error)));
            job.finish(queue, outcome);
        }
    }

    fn drain(&mut self, queue: &Shared) {
        if !self.recorded.is_empty() {
            self.flush(queue);
        }
        while !self.in_flight.is_empty() {
            self.retire(queue);
        }
    }
}

impl Job {
    fn inherited_failure(&self, queue: &Shared) -> Option<Failure> {
        if self.wait_list.iter().any(|event| event.status().is_err()) {
            return Some(Failure::Dependency);
        }
        queue.follows_fault(self.id).then_some(Failure::Device)
    }

    fn print(&self, queue: &Shared) -> Result<(), Failure> {
        let Work::Launch(Launch { printf: Some(buffer), .. }, program) = &self.command.work else {
            return Ok(());
        };
        printf::print(buffer, program).map_err(|error| queue.fault(&error))
    }

    /// Finishes the event. The outcome is when the job ran, if it took any time.
    fn finish(self, queue: &Shared, outcome: Result<Option<Range<u64>>, Failure>) {
        let outcome = outcome.and_then(|span| self.inherited_failure(queue).map_or(Ok(span), Err));
        let outcome = outcome.and_then(|span| self.print(queue).and(Ok(span)));
        let Self { command, wait_list, times, event, aftermath, .. } = self;
        // Whoever sees the event finish may count on a release being the last.
        drop((command, wait_list));
        match outcome {
            Ok(span) => event.0.advance(Ok(Stage::Complete), queue.profile(times, span, aftermath)),
            Err(failure) => event.0.finish(Err(failure)),
        };
    }
}

fn fail_all(queue: &Shared, jobs: Vec<Job>, error: &DriverError) {
    let failure = queue.fault(error);
    jobs.into_iter().for_each(|job| job.finish(queue, Err(failure)));
}

/// Turns a driver's panic into an error.
fn contain<T>(call: impl FnOnce() -> driver::Result<T>) -> driver::Result<T> {
    panic::catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(|_| Err(DriverError::Failed("the driver has a bug".to_owned())))
}
