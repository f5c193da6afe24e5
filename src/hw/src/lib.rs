//! Facts about Intel Gen GPUs, as data.
