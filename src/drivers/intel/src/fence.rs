//! Waiting for batches, and learning how and when they ran.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use cruller_core::clock;
use cruller_core::driver::{self, DriverError, Result};
use cruller_hw::reg::TIMESTAMP_BITS;
use cruller_winsys::Context;

use crate::batch::{Closed, Pool};
use crate::connection::{Connection, Object, failed};
use crate::replay::MAX_BATCHES;
use crate::transfer::Delivery;

/// A batch that has been submitted.
pub struct Running {
    pub batch: Arc<Closed>,
    /// Its [`Closed::other_memory`].
    pub others: Vec<Arc<Object>>,
    pub context: Arc<Context>,
}

/// The batches of one flush.
pub struct Fence {
    connection: Arc<Connection>,
    pool: Arc<Pool>,
    running: VecDeque<Running>,
    /// The batches so far of a sequence, while they are fit to be submitted again.
    pub reusable: Option<Vec<Arc<Closed>>>,
    /// The start and the end of each profiled command, in the GPU's ticks.
    timestamps: Vec<u64>,
    /// What the host copies when they have run.
    pub deliveries: Vec<Delivery>,
    /// The first thing that went wrong.
    outcome: Result<()>,
}

impl Fence {
    pub fn new(connection: &Arc<Connection>, pool: &Arc<Pool>) -> Self {
        Self {
            connection: connection.clone(),
            pool: pool.clone(),
            running: VecDeque::new(),
            reusable: None,
            timestamps: Vec::new(),
            deliveries: Vec::new(),
            outcome: Ok(()),
        }
    }

    pub fn add(&mut self, running: Running) {
        self.reusable.take_if(|batches| batches.len() == MAX_BATCHES);
        if let Some(batches) = &mut self.reusable {
            batches.push(running.batch.clone());
        }
        self.running.push_back(running);
    }

    pub fn fail(&mut self, error: DriverError) {
        self.reusable = None;
        if self.outcome.is_ok() {
            self.outcome = Err(error);
        }
    }

    /// Waits until no more than `count` batches are running, and says whether all is still well.
    pub fn retire_until(&mut self, count: usize) -> Result<()> {
        while self.running.len() > count
            && let Some(Running { batch, others, context }) = self.running.pop_front()
        {
            match batch.retire(others, &self.pool) {
                Ok(report) if report.completed => self.timestamps.extend(report.timestamps),
                Ok(_) => self.fail(lost_to_reset(&context)),
                Err(error) => self.fail(error),
            }
        }
        self.outcome.clone()
    }

    /// Waits for every batch, and gives the time between the last two timestamps. They are around
    /// the first walk of a command, whose own start is the first of them if it `is_profiled`.
    pub fn time_last_walk(&mut self, is_profiled: bool) -> Result<Duration> {
        // The next run needs no timing.
        self.reusable = None;
        self.retire_until(0)?;
        let &[start, end] = self.timestamps.last_chunk().expect("the walk has timestamps");
        self.timestamps.truncate(self.timestamps.len() - 2 + usize::from(is_profiled));
        Ok(Duration::from_nanos(nanoseconds(start, end, self.connection.part.timestamp_hz)))
    }
}

impl driver::Fence for Fence {
    fn wait(mut self: Box<Self>) -> Result<Vec<Range<u64>>> {
        self.retire_until(0)?;
        self.deliveries.iter().try_for_each(Delivery::deliver)?;
        if self.timestamps.is_empty() {
            return Ok(Vec::new());
        }
        let ticks = self.connection.device.timestamp().map_err(failed("read the GPU's clock"))?;
        let now = Moment { ticks, host_ns: clock::now() };
        let hz = self.connection.part.timestamp_hz;
        let span = |&[start, end]: &[u64; 2]| now.host_ns_of(start, hz)..now.host_ns_of(end, hz);
        Ok(self.timestamps.as_chunks().0.iter().map(span).collect())
    }
}

/// i915 lets a wait succeed when a reset has cut the batch short; only its statistics tell why.
fn lost_to_reset(context: &Context) -> DriverError {
    let cause = match context.resets() {
        Ok(resets) if resets.guilty > 0 => "a kernel of this queue hung or ran for too long",
        Ok(resets) if resets.innocent > 0 => "some other work hung",
        _ => "i915 gives no reason",
    };
    DriverError::Failed(format!("the GPU abandoned a batch: {cause}"))
}

/// One instant on both clocks.
#[derive(Clone, Copy)]
struct Moment {
    ticks: u64,
    host_ns: u64,
}

impl Moment {
    /// The host's time at an earlier GPU timestamp.
    fn host_ns_of(self, ticks: u64, hz: u32) -> u64 {
        self.host_ns.saturating_sub(nanoseconds(ticks, self.ticks, hz))
    }
}

/// The time between two timestamps. The counter may have wrapped meanwhile.
fn nanoseconds(start: u64, end: u64, hz: u32) -> u64 {
    let elapsed = end.wrapping_sub(start) % (1 << TIMESTAMP_BITS);
    (u128::from(elapsed) * 1_000_000_000 / u128::from(hz)) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_survive_the_counter_wrapping() {
        let now = Moment { ticks: 6, host_ns: 5000 };
        assert_eq!(now.host_ns_of(0, 12_000_000), 4500);
        assert_eq!(now.host_ns_of((1 << 36) - 6, 12_000_000), 4000);
    }
}
