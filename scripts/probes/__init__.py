"""Kernels with checked results that make a driver use many forms of instruction."""
