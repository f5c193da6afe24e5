//! The batches of a [`Sequence`](cruller_core::driver::Sequence), kept to be submitted again.
//!
//! A batch programs all its state, and gives the kernel its relocations at each submission, so it
//! stays good wherever its buffers move. But it reports back through its own state, so it runs
//! once at a time; and it names its queue's scratch space, so it serves no other queue. A sequence
//! therefore has several sets of batches.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::batch::{Closed, Pool};

/// A shorter sequence is cheaper to add to an open batch than to submit by itself.
pub const LEAST_LAUNCHES: usize = 8;
/// The most batches that one sequence keeps.
pub const MAX_BATCHES: usize = 64;

/// The batches of one run through the sequence.
pub type Set = Arc<[Arc<Closed>]>;

/// Each set, with the pool that stands for its queue. The newest is last.
#[derive(Default)]
pub struct Sets(Mutex<Vec<(Weak<Pool>, Set)>>);

impl Sets {
    /// One that the queue of `pool` can submit now.
    pub fn find(&self, pool: &Arc<Pool>) -> Option<Set> {
        let is_free = |(owner, set): &&(Weak<Pool>, Set)| {
            owner.as_ptr() == Arc::as_ptr(pool) && set.iter().all(|batch| batch.is_at_rest())
        };
        self.0.lock().iter().rfind(is_free).map(|(_, set)| set.clone())
    }

    /// Adds one, in place of the oldest if there are too many.
    pub fn keep(&self, pool: &Arc<Pool>, set: Set) {
        let mut sets = self.0.lock();
        sets.retain(|(owner, _)| owner.strong_count() > 0);
        sets.push((Arc::downgrade(pool), set));
        while sets.iter().map(|(_, set)| set.len()).sum::<usize>() > MAX_BATCHES {
            sets.remove(0);
        }
    }
}
