//! Where the parts of a full instruction are, and the numbers that they hold. The constants hold
//! for every generation; [`Fields`] has what Gen8 moved.

use super::{AluOp, Arf, Type};
use crate::Generation;
use crate::bits::{Field, bit, bits};

pub const OPCODE: Field = bits(6, 0);
pub const ALIGN16: Field = bit(8);
pub const THREAD_CONTROL: Field = bits(15, 14);
pub const PREDICATE_CONTROL: Field = bits(19, 16);
pub const PREDICATE_INVERT: Field = bit(20);
pub const EXEC_SIZE: Field = bits(23, 21);
/// The conditional modifier, math function or shared function, as the opcode has it.
pub const FUNCTION: Field = bits(27, 24);
/// `AccWrEn`, or `BranchCtrl` in a branch.
pub const ACC_WRITE: Field = bit(28);
pub const COMPACT: Field = bit(29);
pub const BREAKPOINT: Field = bit(30);
pub const SATURATE: Field = bit(31);
pub const IMM32: Field = bits(127, 96);
pub const IMM64: Field = bits(127, 64);

/// The opcodes that have no enumeration of their own.
pub mod opcode {
    /// Haswell only. Gen8 gives the number to `smov`.
    pub const DIM: u32 = 0x0A;
    pub const JMPI: u32 = 0x20;
    pub const CALLA: u32 = 0x2B;
    pub const CALL: u32 = 0x2C;
    pub const RET: u32 = 0x2D;
    pub const WAIT: u32 = 0x30;
    pub const SEND: u32 = 0x31;
    pub const SENDC: u32 = 0x32;
    pub const SENDS: u32 = 0x33;
    pub const SENDSC: u32 = 0x34;
    pub const MATH: u32 = 0x38;
    pub const NOP: u32 = 0x7E;
}

pub const FILE_ARF: u32 = 0;
pub const FILE_GRF: u32 = 1;
pub const FILE_IMM: u32 = 3;
/// The vertical stride that gives each row an address of its own.
pub const VERTICAL_ROWS: u32 = 0xF;
/// The macro accumulator number that names none.
pub const NO_MACRO_ACC: u8 = 8;
/// What the codes of Align16's own predicate controls exceed their field's value by.
pub const ALIGN16_PREDICATE: u32 = 16;

/// The fields that differ between generations.
pub struct Fields {
    pub no_dd_clear: Field,
    pub no_dd_check: Field,
    /// Quarter and nibble control, which together count groups of four channels.
    pub channel_group: [Field; 2],
    pub flag: Field,
    pub no_mask: Field,
    pub jip: Field,
    pub uip: Field,
    pub dst: OperandFields,
    pub src: [SrcFields; 2],
    pub ternary: ternary::Fields,
}

impl Fields {
    pub fn of(generation: Generation) -> &'static Self {
        if generation < Generation::Gen8 { &GEN7 } else { &GEN8 }
    }

    /// Where the instruction in `word` names its flag.
    pub fn flag_in(&self, word: u128) -> Field {
        if is_ternary(word) { self.ternary.flag } else { self.flag }
    }
}

pub fn is_ternary(word: u128) -> bool {
    AluOp::from_code(OPCODE.get(word)).is_some_and(|op| op.sources() == 3)
}

/// What all operands of one- and two-source instructions have.
pub struct OperandFields {
    pub file: Field,
    pub ty: Field,
    /// The types of register operands, by their numbers.
    pub types: &'static [Type],
    pub indirect: Field,
    pub reg: Field,
    pub offset: Field,
    pub address_word: Field,
    pub address_offset: [Field; 2],
    /// Align16: a write mask, half a swizzle or a macro accumulator, in the offset's low bits.
    pub channels: Field,
    pub horizontal: Field,
}

pub struct SrcFields {
    pub operand: OperandFields,
    pub abs: Field,
    pub negate: Field,
    pub width: Field,
    pub vertical: Field,
    pub swizzle: [Field; 2],
}

pub const GEN7: Fields = Fields {
    no_dd_clear: bit(10),
    no_dd_check: bit(11),
    channel_group: [bits(13, 12), bit(47)],
    flag: bits(90, 89),
    no_mask: bit(9),
    jip: bits(111, 96),
    uip: bits(127, 112),
    dst: OperandFields {
        file: bits(33, 32),
        ty: bits(36, 34),
        types: GEN7_TYPES,
        address_word: bits(60, 58),
        address_offset: [bit(57), bits(56, 48)],
        ..GEN8.dst
    },
    src: [gen7_source(64, bits(38, 37), bits(41, 39)), gen7_source(96, bits(43, 42), bits(46, 44))],
    ternary: ternary::GEN7,
};

pub const GEN8: Fields = Fields {
    no_dd_clear: bit(9),
    no_dd_check: bit(10),
    channel_group: [bits(13, 12), bit(11)],
    flag: bits(33, 32),
    no_mask: bit(34),
    jip: IMM32,
    uip: bits(95, 64),
    dst: OperandFields {
        file: bits(36, 35),
        ty: bits(40, 37),
        types: GEN8_TYPES,
        indirect: bit(63),
        reg: bits(60, 53),
        offset: bits(52, 48),
        address_word: bits(60, 57),
        address_offset: [bit(47), bits(56, 48)],
        channels: bits(51, 48),
        horizontal: bits(62, 61),
    },
    src: [source(64, bits(42, 41), bits(46, 43), 95), source(96, bits(90, 89), bits(94, 91), 121)],
    ternary: ternary::GEN8,
};

const GEN8_TYPES: &[Type] = {
    use Type::*;
    &[UD, D, UW, W, UB, B, DF, F, UQ, Q, HF]
};
const GEN7_TYPES: &[Type] = GEN8_TYPES.split_at(8).0;

const fn source(at: u32, file: Field, ty: Field, address_sign: u32) -> SrcFields {
    SrcFields {
        operand: OperandFields {
            file,
            ty,
            types: GEN8_TYPES,
            indirect: bit(at + 15),
            reg: bits(at + 12, at + 5),
            offset: bits(at + 4, at),
            address_word: bits(at + 12, at + 9),
            address_offset: [bit(address_sign), bits(at + 8, at)],
            channels: bits(at + 3, at),
            horizontal: bits(at + 17, at + 16),
        },
        abs: bit(at + 13),
        negate: bit(at + 14),
        width: bits(at + 20, at + 18),
        vertical: bits(at + 24, at + 21),
        swizzle: [bits(at + 19, at + 16), bits(at + 3, at)],
    }
}

/// Gen7 has half as many address words, and keeps the offset's sign in the bit that this frees.
const fn gen7_source(at: u32, file: Field, ty: Field) -> SrcFields {
    let mut fields = source(at, file, ty, at + 9);
    fields.operand.types = GEN7_TYPES;
    fields.operand.address_word = bits(at + 12, at + 10);
    fields
}

/// The fields of three-source instructions.
pub mod ternary {
    use super::{Field, Type, bit, bits};

    pub const DST_MASK: Field = bits(52, 49);
    pub const DST_DWORD: Field = bits(55, 53);
    pub const DST_REG: Field = bits(63, 56);

    pub struct Fields {
        pub flag: Field,
        pub src_type: Field,
        pub dst_type: Field,
        /// The types, by their numbers.
        pub types: &'static [Type],
        /// For `src1` and `src2` of a float operation: whether it is a half.
        pub is_half: &'static [Field],
        pub src: [SrcFields; 3],
    }

    pub struct SrcFields {
        pub abs: Field,
        pub negate: Field,
        pub replicate: Field,
        pub swizzle: Field,
        /// The offset, in 16-bit words. On Gen7 the last bit is reserved.
        pub word: [Field; 2],
        pub reg: Field,
    }

    pub const GEN7: Fields = Fields {
        flag: bits(34, 33),
        src_type: bits(43, 42),
        dst_type: bits(45, 44),
        types: &[Type::F, Type::D, Type::UD, Type::DF],
        is_half: &[],
        src: [source(0, 36), source(1, 38), source(2, 40)],
    };

    pub const GEN8: Fields = Fields {
        flag: bits(33, 32),
        src_type: bits(45, 43),
        dst_type: bits(48, 46),
        types: &[Type::F, Type::D, Type::UD, Type::DF, Type::HF],
        is_half: &[bit(36), bit(35)],
        src: [source(0, 37), source(1, 39), source(2, 41)],
    };

    const fn source(index: u32, modifiers: u32) -> SrcFields {
        let at = 64 + 21 * index;
        SrcFields {
            abs: bit(modifiers),
            negate: bit(modifiers + 1),
            replicate: bit(at),
            swizzle: bits(at + 8, at + 1),
            word: [bits(at + 11, at + 9), bit(at + 20)],
            reg: bits(at + 19, at + 12),
        }
    }
}

/// The fields of `send` and `sends` that other instructions lack.
pub mod send {
    use super::{Field, bit, bits};

    pub const DESCRIPTOR: Field = bits(126, 96);
    pub const END_OF_THREAD: Field = bit(127);
    /// Gen9 keeps a `send`'s extended function where other instructions have regions and types.
    pub const FUNCTION: [Field; 4] = [bits(94, 91), bits(88, 85), bits(83, 80), bits(67, 64)];

    pub const SPLIT_DST_IS_GRF: Field = bit(35);
    pub const SPLIT_SECOND_IS_GRF: Field = bit(36);
    pub const SPLIT_SECOND_REG: Field = bits(51, 44);
    pub const SPLIT_EXTENDED_IN_ADDRESS: Field = bit(61);
    pub const SPLIT_LENGTH: Field = bits(67, 64);
    pub const SPLIT_DESCRIPTOR_IN_ADDRESS: Field = bit(77);
    pub const SPLIT_ADDRESS_DWORD: Field = bits(82, 80);
    pub const SPLIT_FUNCTION: Field = bits(95, 80);
}

/// The bytes that one step of the distance of a `jmpi` or `call` stands for.
pub fn jump_unit(generation: Generation) -> i32 {
    if generation == Generation::Gen7 { 8 } else { 1 }
}

/// The bytes that one step of a JIP or UIP stands for.
pub fn branch_unit(generation: Generation) -> i32 {
    if generation < Generation::Gen8 { 8 } else { 1 }
}

/// Where a `jmpi` or `call` holds its distance.
pub fn jump_distance(generation: Generation) -> Field {
    if generation == Generation::Gen7 { GEN7.jip } else { IMM32 }
}

/// The numbers of the types of immediates.
pub mod imm {
    pub const UD: u32 = 0;
    pub const D: u32 = 1;
    pub const UW: u32 = 2;
    pub const W: u32 = 3;
    pub const UV: u32 = 4;
    pub const VF: u32 = 5;
    pub const V: u32 = 6;
    pub const F: u32 = 7;
    pub const UQ: u32 = 8;
    pub const Q: u32 = 9;
    pub const DF: u32 = 10;
    pub const HF: u32 = 11;
}

impl Arf {
    /// The number that an operand names it by, if there is such a register.
    pub(super) fn number(self) -> Option<u8> {
        let (kind, index) = match self {
            Self::Address => (0x10, 0),
            Self::Accumulator(index) => (0x20, index),
            Self::Flag(index) => (0x30, index),
            Self::ChannelEnable => (0x40, 0),
            Self::MessageControl(index) => (0x50, index),
            Self::StackPointer => (0x60, 0),
            Self::State(index) => (0x70, index),
            Self::Control => (0x80, 0),
            Self::Notification => (0x90, 0),
            Self::Ip => (0xA0, 0),
            Self::ThreadDependency => (0xB0, 0),
            Self::Timestamp => (0xC0, 0),
            Self::FlowControl(index) => (0xD0, index),
            Self::Debug => (0xF0, 0),
        };
        (Self::from_number(kind | index) == Some(self)).then_some(kind | index)
    }

    pub(super) fn from_number(number: u8) -> Option<Self> {
        let index = number & 0xF;
        Some(match number {
            0x10 => Self::Address,
            0x20..=0x29 => Self::Accumulator(index),
            0x30..=0x31 => Self::Flag(index),
            0x40 => Self::ChannelEnable,
            0x50..=0x57 => Self::MessageControl(index),
            0x60 => Self::StackPointer,
            0x70..=0x71 => Self::State(index),
            0x80 => Self::Control,
            0x90 => Self::Notification,
            0xA0 => Self::Ip,
            0xB0 => Self::ThreadDependency,
            0xC0 => Self::Timestamp,
            0xD0..=0xD4 => Self::FlowControl(index),
            0xF0 => Self::Debug,
            _ => return None,
        })
    }
}
