//! The CPU device: a thread pool and a code loader.
