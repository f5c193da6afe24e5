//! Memory interface commands, which the command streamer carries out itself.

use crate::codes::codes;
use crate::layout::layout;

layout! {
    pub struct MiNoop "MI_NOOP": 1 dwords, header 0x0000_0000 {}

    /// A point at which the batch may be preempted.
    pub struct MiArbCheck "MI_ARB_CHECK": 1 dwords, header 0x0280_0000 {}

    pub struct MiBatchBufferEnd "MI_BATCH_BUFFER_END": 1 dwords, header 0x0500_0000 {}

    pub struct MiBatchBufferStart "MI_BATCH_BUFFER_START":
        3 dwords [Gen7 | Gen75: 2], header 0x1880_0000
    {
        /// The address is in the context's own address space.
        ppgtt: bool = dw 0, bit 8,
        /// The batch returns here when it ends.
        second_level: bool = dw 0, bit 22 [since Gen75],
        address: u64 = dw 1, aligned 63:2 [before Gen8: dw 1, aligned 31:2],
    }

    /// More pairs of a register and its data may follow.
    pub struct MiLoadRegisterImm "MI_LOAD_REGISTER_IMM": 3 dwords, header 0x1100_0000 {
        register: u32 = dw 1, aligned 22:2,
        data: u32 = dw 2, bits 31:0,
    }

    pub struct MiLoadRegisterMem "MI_LOAD_REGISTER_MEM":
        4 dwords [Gen7 | Gen75: 3], header 0x1480_0000
    {
        use_global_gtt: bool = dw 0, bit 22,
        register: u32 = dw 1, aligned 22:2,
        address: u64 = dw 2, aligned 63:2 [before Gen8: dw 2, aligned 31:2],
    }

    pub struct MiLoadRegisterReg "MI_LOAD_REGISTER_REG": 3 dwords [Gen7: 0], header 0x1500_0000 {
        source: u32 = dw 1, aligned 22:2,
        destination: u32 = dw 2, aligned 22:2,
    }

    pub struct MiStoreRegisterMem "MI_STORE_REGISTER_MEM":
        4 dwords [Gen7 | Gen75: 3], header 0x1200_0000
    {
        use_global_gtt: bool = dw 0, bit 22,
        register: u32 = dw 1, aligned 22:2,
        address: u64 = dw 2, aligned 63:2 [before Gen8: dw 2, aligned 31:2],
    }

    /// A fifth dword may hold the high half of the data. From Gen8, `store_qword` says so.
    pub struct MiStoreDataImm "MI_STORE_DATA_IMM": 4 dwords, header 0x1000_0000 {
        store_qword: bool = dw 0, bit 21 [since Gen8],
        use_global_gtt: bool = dw 0, bit 22,
        address: u64 = dw 1, aligned 63:2 [before Gen8: dw 2, aligned 31:2],
        data: u32 = dw 3, bits 31:0,
    }

    pub struct MiSemaphoreWait "MI_SEMAPHORE_WAIT":
        4 dwords [Gen7 | Gen75: 0], header 0x0E00_0000
    {
        compare: SemaphoreCompare = dw 0, bits 14:12,
        polling: bool = dw 0, bit 15,
        use_global_gtt: bool = dw 0, bit 22,
        data: u32 = dw 1, bits 31:0,
        address: u64 = dw 2, aligned 63:2,
    }
}

codes! {
    /// How the dword in memory must compare with the command's for a wait to end.
    pub enum SemaphoreCompare {
        Greater = 0 "SAD_GREATER_THAN_SDD",
        GreaterOrEqual = 1 "SAD_GREATER_THAN_OR_EQUAL_SDD",
        Less = 2 "SAD_LESS_THAN_SDD",
        LessOrEqual = 3 "SAD_LESS_THAN_OR_EQUAL_SDD",
        Equal = 4 "SAD_EQUAL_SDD",
        NotEqual = 5 "SAD_NOT_EQUAL_SDD",
    }
}
