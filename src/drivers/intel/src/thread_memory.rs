//! Memory of which each hardware thread has a share. A queue's launches take turns with it.

use std::sync::Arc;

use cruller_core::driver::Result;
use cruller_hw::state::ScratchSize;
use cruller_winsys::PAGE;

use crate::connection::{Connection, Object};

/// The scratch space of every hardware thread.
#[derive(Clone)]
pub struct Scratch {
    pub buffer: Arc<Object>,
    pub per_thread: ScratchSize,
}

impl Scratch {
    /// Where the first thread's space starts. Like Intel's runtime, this avoids a pointer of 0.
    pub const OFFSET: usize = PAGE;
}

/// The largest of each kind that a kernel has needed so far.
#[derive(Default)]
pub struct ThreadMemory {
    scratch: Option<Scratch>,
    private: Option<Arc<Object>>,
}

impl ThreadMemory {
    /// Scratch space of at least this size.
    pub fn scratch(
        &mut self,
        connection: &Arc<Connection>,
        per_thread: ScratchSize,
    ) -> Result<Scratch> {
        if let Some(scratch) = self.scratch.as_ref().filter(|it| it.per_thread >= per_thread) {
            return Ok(scratch.clone());
        }
        // The old one gives up its addresses first, which are scarce on the older parts.
        self.scratch = None;
        let part = connection.part;
        let bytes = part.thread_slots() * per_thread.bytes(part.generation()) as usize;
        let buffer = Arc::new(connection.allocate(Scratch::OFFSET + bytes)?);
        Ok(self.scratch.insert(Scratch { buffer, per_thread }).clone())
    }

    /// A buffer for private arrays, with at least this much for each thread.
    pub fn private(
        &mut self,
        connection: &Arc<Connection>,
        thread_bytes: u32,
    ) -> Result<Arc<Object>> {
        let bytes = connection.part.thread_slots() * thread_bytes as usize;
        let buffer = match self.private.take().filter(|it| it.size >= bytes) {
            Some(buffer) => buffer,
            None => Arc::new(connection.allocate(bytes.max(PAGE))?),
        };
        Ok(self.private.insert(buffer).clone())
    }
}
