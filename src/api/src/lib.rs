//! The OpenCL entry points of libcl.so.
