//! The render engine's registers that batches write or read.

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
/// [`L3Control`], from Gen8.
pub const L3CNTLREG: u32 = 0x7034;
/// [`L3Queue`], before Gen8.
pub const L3SQCREG1: u32 = 0xB010;
/// [`L3Control2`], before Gen8.
pub const L3CNTLREG2: u32 = 0xB020;
/// [`L3Control3`], before Gen8.
pub const L3CNTLREG3: u32 = 0xB024;
/// [`Scratch1`], on Haswell.
pub const SCRATCH1: u32 = 0xB038;
/// [`RowChicken3`], on Haswell.
pub const ROW_CHICKEN3: u32 = 0xE49C;
/// [`PreemptionDebug`], on Gen8.
pub const PREEMPT_DEBUG: u32 = 0x2248;
/// [`BarrierMode`], on Gemini Lake.
pub const SLICE_COMMON_ECO_CHICKEN1: u32 = 0x731C;
/// [`DebugControl2`], on Gen9.
pub const DEBUG_CONTROL2: u32 = 0xE404;

layout! {
    pub struct PreemptionControl "CS_CHICKEN1": 1 dwords {
        gpgpu: GpgpuPreemption = dw 0, bits 2:1,
        /// Which of the low sixteen bits take effect.
        mask: u16 = dw 0, bits 31:16,
    }

    pub struct BarrierMode "SLICE_COMMON_ECO_CHICKEN1": 1 dwords {
        /// Barriers serve the 3D pipeline's hull shaders, and not GPGPU threads.
        hull_shader: bool = dw 0, bit 7,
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

    /// A client with no ways in the L3 must be made to bypass it.
    pub struct L3Queue "L3SQCREG1": 1 dwords {
        /// The credits of requests of general and of high priority. Each part has its own default.
        credits: u16 = dw 0, bits 23:14,
        dc_uncached: bool = dw 0, bit 24,
        instruction_uncached: bool = dw 0, bit 25,
        constant_uncached: bool = dw 0, bit 26,
        texture_uncached: bool = dw 0, bit 27,
    }

    /// How the ways of the L3 cache are shared out before Gen8.
    pub struct L3Control2 "L3CNTLREG2": 1 dwords {
        slm_enable: bool = dw 0, bit 0,
        /// On Bay Trail, the ways beyond the 32 that the URB always has.
        urb_allocation: u8 = dw 0, bits 6:1,
        /// The URB takes the ways of the two banks that SLM leaves.
        urb_low_bandwidth: bool = dw 0, bit 7,
        all_allocation: u8 = dw 0, bits 13:8 [until Gen7],
        read_only_allocation: u8 = dw 0, bits 19:14,
        read_only_low_bandwidth: bool = dw 0, bit 20,
        dc_allocation: u8 = dw 0, bits 26:21,
        dc_low_bandwidth: bool = dw 0, bit 27,
    }

    /// The ways of each read-only client, if they do not share those of [`L3Control2`].
    pub struct L3Control3 "L3CNTLREG3": 1 dwords {
        instruction_allocation: u8 = dw 0, bits 6:1,
        instruction_low_bandwidth: bool = dw 0, bit 7,
        constant_allocation: u8 = dw 0, bits 13:8,
        constant_low_bandwidth: bool = dw 0, bit 14,
        texture_allocation: u8 = dw 0, bits 20:15,
        texture_low_bandwidth: bool = dw 0, bit 21,
    }

    pub struct Scratch1 "SCRATCH1": 1 dwords {
        l3_atomic_disable: bool = dw 0, bit 27,
    }

    pub struct RowChicken3 "ROW_CHICKEN3": 1 dwords {
        l3_atomic_disable: bool = dw 0, bit 6,
        /// Which of the low sixteen bits take effect.
        mask: u16 = dw 0, bits 31:16,
    }

    pub struct PreemptionDebug "PREEMPT_DEBUG": 1 dwords {
        /// A walker is not interrupted. Otherwise it can be, between thread groups.
        command_level: bool = dw 0, bit 2,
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
