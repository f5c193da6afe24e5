//! The render engine's registers that batches write or read, on Gen8 and Gen9.

use crate::codes::codes;
use crate::layout::layout;

/// The low half of the timestamp; the high half follows.
pub const TIMESTAMP: u32 = 0x2358;
/// The bits that the timestamp has.
pub const TIMESTAMP_BITS: u32 = 36;
/// The time for which the context has run.
pub const CTX_TIMESTAMP: u32 = 0x23A8;
/// The X, Y and Z dimensions of a walker with indirect parameters.
pub const GPGPU_DISPATCHDIM: [u32; 3] = [0x2500, 0x2504, 0x2508];
/// [`PreemptionControl`], on Gen9.
pub const CS_CHICKEN1: u32 = 0x2580;
/// [`L3Control`].
pub const L3CNTLREG: u32 = 0x7034;
/// [`DebugControl2`].
pub const DEBUG_CONTROL2: u32 = 0xE404;

layout! {
    pub struct PreemptionControl "CS_CHICKEN1": 1 dwords {
        gpgpu: GpgpuPreemption = dw 0, bits 2:1,
        /// Which of the low sixteen bits take effect.
        mask: u16 = dw 0, bits 31:16,
    }

    pub struct DebugControl2 "DEBUG_CONTROL2": 1 dwords {
        /// An EU's threads take turns. Otherwise the oldest goes first.
        round_robin: bool = dw 0, bit 8,
    }

    /// How the ways of the L3 cache are shared out.
    pub struct L3Control "L3CNTLREG": 1 dwords {
        slm_enable: bool = dw 0, bit 0,
        urb_allocation: u8 = dw 0, bits 7:1,
        gpgpu_credit_mode: bool = dw 0, bit 8,
        error_detection_behavior: bool = dw 0, bit 9,
        read_only_allocation: u8 = dw 0, bits 17:11,
        dc_allocation: u8 = dw 0, bits 24:18,
        all_allocation: u8 = dw 0, bits 31:25,
    }
}

codes! {
    /// Where a walker can be interrupted.
    pub enum GpgpuPreemption {
        MidThread = 0 "mid-thread",
        ThreadGroup = 1 "thread group",
        Command = 2 "command",
    }
}
