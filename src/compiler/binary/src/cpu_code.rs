//! What the CPU back end hands to the CPU driver.

use serde::{Deserialize, Serialize};

/// Host code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CpuCode {
    /// A relocatable ELF object.
    pub object: Vec<u8>,
    /// The work-items that run side by side.
    pub lanes: u32,
}
