//! The CPU back end: IR to vectorised host code.
