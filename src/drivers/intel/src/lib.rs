//! The Intel GPU device: state, CURBE and dispatch.
//!
//! Buffers are soft-pinned where contexts have their own addresses, and otherwise relocated.
//! Kernels reach them by address or through a surface. A queue has a hardware context of its own,
//! and each batch programs all the state that it needs, so that a reset of the GPU loses nothing
//! but the batch.

mod batch;
mod caps;
mod connection;
mod curbe;
mod device;
mod dispatch;
mod dma_buf;
mod fence;
mod flush;
mod l3;
mod pace;
mod part;
mod pipeline;
mod probe;
mod program;
mod queue;
mod replay;
mod surface;
mod thread_memory;
mod tiled;
mod transfer;
mod walk;
mod width;

pub use probe::probe;
