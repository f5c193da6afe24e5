//! libcl.so: OpenCL's entry points. Each checks its arguments, then calls core.
//!
//! # Safety
//!
//! Every entry point has one contract, the specification's: a pointer is null, or points to as much
//! as the call says, and a callback may be called with its user data on any thread. Handles are not
//! part of it. They are checked, and may have any value.

mod absent;
mod accelerator;
mod beignet;
mod buffer;
mod buffer_commands;
mod build;
mod command_buffer;
mod context;
mod device;
mod device_info;
mod device_queue;
mod dispatch;
mod enqueue;
mod entry;
mod error;
mod event;
mod ext;
mod external;
mod handle;
mod il;
mod image;
mod image_commands;
mod image_format;
mod info;
mod kernel;
mod kernel_info;
mod language_info;
mod libva;
mod memory;
mod motion;
mod native;
mod ndrange;
mod pipe;
mod planar;
mod platform;
mod pointers;
mod program;
mod queue;
mod room;
mod sampler;
mod sub_device;
mod sub_group;
mod svm;
mod tables;
mod usm;
mod va_api;
