//! The Gen back end: IR to EU machine code.
