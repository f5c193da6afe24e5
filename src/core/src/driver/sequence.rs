//! Launches that run in turn, any number of times.

use std::any::Any;
use std::sync::OnceLock;

use super::Launch;

/// Launches of one device that never change, so a driver may keep what it works out for them. They
/// are uniform, and none prints. Several queues may be running them at once.
#[derive(Default)]
pub struct Sequence {
    kept: OnceLock<Box<dyn Any + Send + Sync>>,
    pub(crate) launches: Vec<Launch>,
}

impl Sequence {
    /// The launches, in order.
    pub fn launches(&self) -> &[Launch] {
        &self.launches
    }

    /// What the driver keeps with them. `make` is asked until it has given something.
    pub fn kept<T: Any + Send + Sync>(&self, make: impl FnOnce() -> Option<T>) -> Option<&T> {
        if self.kept.get().is_none() {
            // Another thread's is as good.
            _ = self.kept.set(Box::new(make()?));
        }
        self.kept.get()?.downcast_ref()
    }
}
