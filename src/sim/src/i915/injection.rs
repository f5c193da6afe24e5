//! Counts calls and batches, to give the faults that were asked for.

use std::sync::atomic::{AtomicU64, Ordering};

use cruller_sim_options::{Failure, Injection};

use super::Errno;

/// Each fault, with the calls so far at which it could have happened.
pub struct Injector(Vec<(Injection, AtomicU64)>);

impl Injector {
    pub fn new(injections: &[Injection]) -> Self {
        Self(injections.iter().map(|&injection| (injection, AtomicU64::new(0))).collect())
    }

    /// Counts a call for every fault that `applies` to it, and returns the first that is due.
    fn count(&self, applies: impl Fn(Failure) -> bool) -> Option<Failure> {
        let mut due = None;
        for (injection, calls) in self.0.iter().filter(|entry| applies(entry.0.failure)) {
            if injection.calls.contains(calls.fetch_add(1, Ordering::Relaxed) + 1) {
                due.get_or_insert(injection.failure);
            }
        }
        due
    }

    /// The error that an ioctl must fail with, if any.
    pub fn ioctl(&self, called: u8) -> Option<Errno> {
        let applies = |failure| matches!(failure, Failure::Ioctl { number, .. } if number.is_none_or(|it| it == called));
        match self.count(applies)? {
            Failure::Ioctl { errno, .. } => Some(Errno(errno)),
            Failure::Hang | Failure::Ban => None,
        }
    }

    /// [`Failure::Hang`] or [`Failure::Ban`], if the next batch must hang.
    pub fn batch(&self) -> Option<Failure> {
        self.count(|failure| matches!(failure, Failure::Hang | Failure::Ban))
    }
}
