//! The process that keeps the compiler out of the application.

fn main() {}
