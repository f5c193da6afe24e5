//! The 8-byte form of Gen8 and Gen9 instructions, in which indices into fixed tables stand for
//! the commonest values of groups of fields.

use super::AluOp;
use super::fields::{self, DST, FILE_IMM, IMM32, OPCODE, SRC, ternary};
use crate::bits::{Field, bit, bits, gather, scatter, sign_extend};

/// A field of the compact form, and the fields of the full form that it stands for.
struct Part {
    compact: Field,
    full: &'static [Field],
    /// The values that it selects from, or `None` if it is copied as it is.
    table: Option<&'static [u64]>,
}

const fn copy(compact: Field, full: &'static [Field]) -> Part {
    Part { compact, full, table: None }
}

const fn index(compact: Field, full: &'static [Field], table: &'static [u64]) -> Part {
    Part { compact, full, table: Some(table) }
}

const COMMON: &[Part] = &[
    copy(OPCODE, &[OPCODE]),
    copy(bit(7), &[fields::BREAKPOINT]),
    index(bits(12, 8), &[bits(33, 31), bits(23, 12), bits(10, 9), bit(34), bit(8)], &CONTROLS),
    index(bits(17, 13), &[bits(63, 61), bits(94, 89), bits(46, 35)], &DATA_TYPES),
    index(bits(22, 18), &[bits(100, 96), bits(68, 64), bits(52, 48)], &OFFSETS),
    copy(bit(23), &[fields::ACC_WRITE]),
    copy(bits(27, 24), &[fields::FUNCTION]),
    index(bits(34, 30), &[bits(88, 77)], &REGIONS),
    copy(bits(47, 40), &[DST.reg]),
    copy(bits(55, 48), &[SRC[0].operand.reg]),
];

const SRC1: &[Part] =
    &[index(bits(39, 35), &[bits(120, 109)], &REGIONS), copy(bits(63, 56), &[SRC[1].operand.reg])];

/// A 13-bit signed immediate takes the place of [`SRC1`].
const IMMEDIATE: [Field; 2] = [bits(39, 35), bits(63, 56)];

const TERNARY: &[Part] = &[
    copy(OPCODE, &[OPCODE]),
    index(bits(9, 8), &[bits(34, 32), bits(28, 8)], &[0x80_6001, 0x6001, 0x8001, 0x8021]),
    index(
        bits(11, 10),
        &[ternary::SRC[2].swizzle, ternary::SRC[1].swizzle, ternary::SRC[0].swizzle, bits(55, 37)],
        &[0x727_2720_F000, 0x727_2720_F002, 0x727_2720_F008, 0x727_2720_F020],
    ),
    copy(bits(18, 12), &[bits(62, 56)]),
    copy(bit(28), &[ternary::SRC[0].replicate]),
    copy(bit(30), &[fields::BREAKPOINT]),
    copy(bit(31), &[fields::SATURATE]),
    copy(bit(32), &[ternary::SRC[1].replicate]),
    copy(bit(33), &[ternary::SRC[2].replicate]),
    copy(bits(42, 34), &[bits(117, 115), bits(96, 94), bits(75, 73)]),
    copy(bits(63, 43), &[bits(124, 118), bits(103, 97), bits(82, 76)]),
];

const CONTROLS: [u64; 32] = [
    0x00002, 0x04000, 0x04001, 0x04002, 0x04003, 0x04004, 0x04005, 0x04007, 0x04008, 0x04009,
    0x0400D, 0x06000, 0x06001, 0x06002, 0x06003, 0x06004, 0x06005, 0x06007, 0x06009, 0x0600D,
    0x06010, 0x06100, 0x08000, 0x08002, 0x08004, 0x08100, 0x16000, 0x16010, 0x18000, 0x18100,
    0x28000, 0x28100,
];

const DATA_TYPES: [u64; 32] = [
    0x40001, 0x40040, 0x40041, 0x400C1, 0x4015D, 0x405DD, 0x40741, 0x40745, 0x4075D, 0x41041,
    0x43040, 0x43041, 0x45145, 0x47144, 0x47145, 0x5C75D, 0x5D71D, 0x5D75C, 0x5D75D, 0x5F75C,
    0x0040C, 0x4005D, 0x40145, 0x41040, 0x45144, 0x47104, 0x49209, 0x5775D, 0x5F75D, 0x4F34C,
    0x49248, 0x4B248,
];

const OFFSETS: [u64; 32] = [
    0x0000, 0x0001, 0x0008, 0x000F, 0x0010, 0x0080, 0x0100, 0x0180, 0x0200, 0x0210, 0x0280, 0x1000,
    0x1001, 0x1081, 0x1082, 0x1083, 0x1084, 0x1087, 0x1088, 0x108E, 0x108F, 0x1180, 0x11E8, 0x2000,
    0x2180, 0x3000, 0x3C87, 0x4000, 0x5000, 0x6000, 0x7000, 0x701C,
];

const REGIONS: [u64; 32] = [
    0x000, 0x002, 0x010, 0x012, 0x018, 0x020, 0x028, 0x048, 0x050, 0x070, 0x078, 0x300, 0x302,
    0x308, 0x310, 0x312, 0x320, 0x328, 0x338, 0x340, 0x342, 0x348, 0x350, 0x360, 0x368, 0x370,
    0x371, 0x378, 0x468, 0x469, 0x46A, 0x588,
];

/// The full instruction that a compact one stands for.
pub fn expand(compact: u64) -> u128 {
    if is_ternary(compact.into()) {
        return expand_parts(TERNARY, compact);
    }
    let full = expand_parts(COMMON, compact);
    if has_immediate(full) {
        let value = sign_extend(gather(&IMMEDIATE, compact.into()), 13);
        without_immediate(full) | IMM32.place(value as u32)
    } else {
        full | expand_parts(SRC1, compact)
    }
}

/// The compact form of an instruction, if it has one.
pub fn compact(full: u128) -> Option<u64> {
    let parts = if is_ternary(full) {
        compact_parts(TERNARY, full)?
    } else if has_immediate(full) {
        compact_parts(COMMON, without_immediate(full))? | scatter(&IMMEDIATE, IMM32.get_wide(full))
    } else {
        compact_parts(COMMON, full)? | compact_parts(SRC1, full)?
    };
    let compact = (parts | fields::COMPACT.place(true)) as u64;
    // Bits that no part covers, and immediates that are too large, show up here.
    (expand(compact) == full).then_some(compact)
}

fn is_ternary(word: u128) -> bool {
    AluOp::from_code(OPCODE.get(word)).is_some_and(|op| op.sources() == 3)
}

fn has_immediate(full: u128) -> bool {
    SRC.iter().any(|src| src.operand.file.get(full) == FILE_IMM)
}

fn without_immediate(full: u128) -> u128 {
    full & !IMM32.place(u32::MAX)
}

fn expand_parts(parts: &[Part], compact: u64) -> u128 {
    parts.iter().fold(0, |full, part| {
        let value = part.compact.get_wide(compact);
        full | scatter(part.full, part.table.map_or(value, |table| table[value as usize]))
    })
}

fn compact_parts(parts: &[Part], full: u128) -> Option<u128> {
    parts.iter().try_fold(0, |compact, part| {
        let value = gather(part.full, full);
        let stored = match part.table {
            Some(table) => table.iter().position(|&entry| entry == value)? as u64,
            None => value,
        };
        Some(compact | part.compact.place(stored))
    })
}
