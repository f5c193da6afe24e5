//! OpenCL C, feature by feature: small kernels against the same computation in Rust.

mod aggregates;
mod atomics;
mod barriers;
mod control_flow;
mod floats;
mod generic;
mod halves;
mod images;
mod integers;
mod memory;
mod neighbours;
mod pressure;
mod ranges;
mod support;
mod variables;
mod vectors;
