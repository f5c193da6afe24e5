//! The 8-byte form of instructions, in which indices into fixed tables stand for the commonest
//! values of groups of fields (Ivy Bridge PRM vol. 4 part 3, section 5.3).

use super::DecodeError;
use super::fields::{self, FILE_IMM, Fields, GEN8, IMM32, OPCODE, is_ternary, ternary};
use crate::Generation;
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

/// The parts that every one- and two-source instruction has, given the two that Gen8 changed.
const fn common(controls: Part, data_types: Part) -> [Part; 10] {
    [
        copy(OPCODE, &[OPCODE]),
        copy(bit(7), &[fields::BREAKPOINT]),
        controls,
        data_types,
        index(bits(22, 18), const { &[bits(100, 96), bits(68, 64), bits(52, 48)] }, &OFFSETS),
        copy(bit(23), &[fields::ACC_WRITE]),
        copy(bits(27, 24), &[fields::FUNCTION]),
        index(bits(34, 30), const { &[bits(88, 77)] }, &REGIONS),
        copy(bits(47, 40), &[GEN8.dst.reg]),
        copy(bits(55, 48), &[GEN8.src[0].operand.reg]),
    ]
}

const GEN7_COMMON: &[Part] = &common(
    index(bits(12, 8), &[bits(90, 89), bit(31), bits(23, 8)], &CONTROLS),
    index(bits(17, 13), &[bits(63, 61), bits(46, 32)], &GEN7_DATA_TYPES),
);

const GEN8_COMMON: &[Part] = &common(
    index(bits(12, 8), &[bits(33, 31), bits(23, 12), bits(10, 9), bit(34), bit(8)], &CONTROLS),
    index(bits(17, 13), &[bits(63, 61), bits(94, 89), bits(46, 35)], &GEN8_DATA_TYPES),
);

const SRC1: &[Part] = &[
    index(bits(39, 35), &[bits(120, 109)], &REGIONS),
    copy(bits(63, 56), &[GEN8.src[1].operand.reg]),
];

/// A 13-bit signed immediate takes the place of [`SRC1`].
const IMMEDIATE: [Field; 2] = [bits(39, 35), bits(63, 56)];

/// From Gen8 on.
const TERNARY: &[Part] = &[
    copy(OPCODE, &[OPCODE]),
    index(bits(9, 8), &[bits(34, 32), bits(28, 8)], &[0x80_6001, 0x6001, 0x8001, 0x8021]),
    index(
        bits(11, 10),
        &[
            ternary::GEN8.src[2].swizzle,
            ternary::GEN8.src[1].swizzle,
            ternary::GEN8.src[0].swizzle,
            bits(55, 37),
        ],
        &[0x727_2720_F000, 0x727_2720_F002, 0x727_2720_F008, 0x727_2720_F020],
    ),
    copy(bits(18, 12), &[bits(62, 56)]),
    copy(bit(28), &[ternary::GEN8.src[0].replicate]),
    copy(bit(30), &[fields::BREAKPOINT]),
    copy(bit(31), &[fields::SATURATE]),
    copy(bit(32), &[ternary::GEN8.src[1].replicate]),
    copy(bit(33), &[ternary::GEN8.src[2].replicate]),
    copy(bits(42, 34), &[bits(117, 115), bits(96, 94), bits(75, 73)]),
    copy(bits(63, 43), &[bits(124, 118), bits(103, 97), bits(82, 76)]),
];

const CONTROLS: [u64; 32] = [
    0x00002, 0x04000, 0x04001, 0x04002, 0x04003, 0x04004, 0x04005, 0x04007, 0x04008, 0x04009,
    0x0400D, 0x06000, 0x06001, 0x06002, 0x06003, 0x06004, 0x06005, 0x06007, 0x06009, 0x0600D,
    0x06010, 0x06100, 0x08000, 0x08002, 0x08004, 0x08100, 0x16000, 0x16010, 0x18000, 0x18100,
    0x28000, 0x28100,
];

const GEN7_DATA_TYPES: [u64; 32] = [
    0x08001, 0x08020, 0x08021, 0x08061, 0x080BD, 0x082FD, 0x083A1, 0x083A5, 0x083BD, 0x08421,
    0x08C20, 0x08C21, 0x094A5, 0x09CA4, 0x09CA5, 0x0F3BD, 0x0F79D, 0x0F7BC, 0x0F7BD, 0x0FFBC,
    0x0020C, 0x0803D, 0x080A5, 0x08420, 0x094A4, 0x09C84, 0x0A509, 0x0DFBD, 0x0FFBD, 0x0BDAC,
    0x0A528, 0x0AD28,
];

const GEN8_DATA_TYPES: [u64; 32] = [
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
pub fn expand(generation: Generation, compact: u64) -> Result<u128, DecodeError> {
    if is_ternary(compact.into()) {
        let reserved = DecodeError::Reserved("compact opcode", OPCODE.get(compact));
        return (generation >= Generation::Gen8)
            .then(|| expand_parts(TERNARY, compact))
            .ok_or(reserved);
    }
    let full = expand_parts(common_parts(generation), compact);
    Ok(if has_immediate(generation, full) {
        let value = sign_extend(gather(&IMMEDIATE, compact.into()), 13);
        without_immediate(full) | IMM32.place(value as u32)
    } else {
        full | expand_parts(SRC1, compact)
    })
}

/// The compact form of an instruction, if it has one.
pub fn compact(generation: Generation, full: u128) -> Option<u64> {
    let common = common_parts(generation);
    let parts = if is_ternary(full) {
        compact_parts(TERNARY, full)?
    } else if has_immediate(generation, full) {
        compact_parts(common, without_immediate(full))? | scatter(&IMMEDIATE, IMM32.get_wide(full))
    } else {
        compact_parts(common, full)? | compact_parts(SRC1, full)?
    };
    let compact = (parts | fields::COMPACT.place(true)) as u64;
    // Bits that no part covers, and immediates that are too large, show up here.
    (expand(generation, compact) == Ok(full)).then_some(compact)
}

fn common_parts(generation: Generation) -> &'static [Part] {
    if generation < Generation::Gen8 { GEN7_COMMON } else { GEN8_COMMON }
}

fn has_immediate(generation: Generation, full: u128) -> bool {
    Fields::of(generation).src.iter().any(|src| src.operand.file.get(full) == FILE_IMM)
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
