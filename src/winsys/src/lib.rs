//! Buffer objects, batches and waits on i915.
