//! The Intel GPU device: state, CURBE and dispatch.
//!
//! Every buffer is soft-pinned, and kernels reach it by address or through a surface. A queue has a
//! hardware context of its own, and each batch programs all the state that it needs, so that a
//! reset of the GPU loses nothing but the batch.

mod batch;
mod caps;
mod connection;
mod curbe;
mod device;
mod dispatch;
mod fence;
mod pipeline;
mod probe;
mod program;
mod queue;
mod surface;
mod walk;

pub use probe::probe;
