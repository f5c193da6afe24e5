//! Tests that use the driver as an application does.
