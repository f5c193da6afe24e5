//! The Intel GPU device: state, CURBE and dispatch.
