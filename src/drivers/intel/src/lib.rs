//! The Intel GPU device: state, CURBE and dispatch.
//!
//! Every buffer is soft-pinned, and kernels reach memory by flat addresses. A queue has a hardware
//! context of its own, and each batch programs all the state that it needs, so that a reset of the
//! GPU loses nothing but the batch.

mod batch;
mod caps;
mod connection;
mod curbe;
mod device;
mod dispatch;
mod fence;
mod image;
mod pipeline;
mod probe;
mod program;
mod queue;
mod walk;

pub use probe::probe;
