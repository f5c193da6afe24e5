"""Runs benchmark cases on OpenCL drivers, each in a process of its own."""
