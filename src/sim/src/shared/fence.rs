//! Fences. Messages take effect at once here, so what is left is to check that a fence is whole.
//!
//! Ivy Bridge keeps a thread's writes to images in the render cache, which has a fence of its own.
//! This is second-hand, from Mesa's `brw_memory_fence`.

use std::sync::atomic::{Ordering, fence};

use cruller_hw::Generation;
use cruller_hw::message::Message;

use super::{Call, L3_LATENCY};
use crate::eu::timing::MessageCost;

/// The state of a thread's writes through the render cache.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RenderWrites {
    /// A fence has followed them all, or there are none.
    Fenced,
    Pending,
    /// The data cache's fence has followed them, so the render cache's must come next.
    PassedOver,
}

impl Call<'_, '_> {
    /// Notes that the message writes to an image.
    pub(super) fn wrote_image(&mut self) {
        if self.generation() == Generation::Gen7 {
            self.scratch.render_writes = RenderWrites::Pending;
        }
    }

    pub(super) fn data_fence(&mut self) -> MessageCost {
        if self.scratch.render_writes == RenderWrites::Pending {
            self.scratch.render_writes = RenderWrites::PassedOver;
        }
        fence(Ordering::SeqCst);
        MessageCost { issue: 0, latency: L3_LATENCY }
    }

    pub(super) fn render_fence(&mut self) -> MessageCost {
        self.scratch.render_writes = RenderWrites::Fenced;
        self.data_fence()
    }

    /// Checks the message that follows a fence which passed over writes to images.
    #[cold]
    pub(super) fn check_render_fence(&mut self) {
        if !matches!(self.request.message, Message::Fence { .. } | Message::RenderFence { .. }) {
            self.broke("on Ivy Bridge, a fence after a typed write must cover the render cache");
            self.scratch.render_writes = RenderWrites::Pending;
        }
    }
}
