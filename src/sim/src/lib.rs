//! A simulated i915 and GPU, as an LD_PRELOAD library.
