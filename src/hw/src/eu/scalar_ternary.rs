//! Three-source instructions on one channel.
//!
//! Align16 cannot address a single element, so the hardware runs a whole 16-byte row under a write
//! mask that keeps one. That is the same as one channel only if no execution mask or flag is
//! involved, since the row's channels take different bits of those.

use super::{
    Alu, DstRegion, ExecSize, Inst, Op, Place, RegSrc, Region, Sources, Src, Swizzle, Type,
};
use crate::Generation;

const ROW_BYTES: u8 = 16;
/// The swizzles that repeat the first and the second double of a row.
const DOUBLE_SWIZZLES: [Swizzle; 2] = [Swizzle([0, 1, 0, 1]), Swizzle([2, 3, 2, 3])];

/// The masked row that does the work of a one-channel instruction, if `inst` is one that has it.
pub fn widen(generation: Generation, inst: &Inst) -> Option<Inst> {
    let (mut alu, mut sources) = parts(inst).filter(|_| inst.exec_size == ExecSize::Simd1)?;
    let (exec_size, mask) =
        row(generation, alu.dst.ty).filter(|_| alu.dst.region == DstRegion::Stride(1))?;
    alu.dst.region = DstRegion::Mask(mask << (align_to_row(&mut alu.dst.place)? / 4));
    for src in &mut sources {
        let Src::Reg(src @ RegSrc { region: Region::Strided { .. }, .. }) = src else {
            return None;
        };
        src.region = if src.ty == Type::DF {
            let swizzle = DOUBLE_SWIZZLES[usize::from(align_to_row(&mut src.place)? / 8)];
            Region::Swizzled { vertical: 2, swizzle }
        } else {
            Region::SCALAR
        };
    }
    Some(Inst { op: Op::Alu(Alu { sources: Sources::Three(sources), ..alu }), exec_size, ..*inst })
}

/// The inverse of [`widen`].
pub fn narrow(generation: Generation, inst: &Inst) -> Option<Inst> {
    let (mut alu, mut sources) = parts(inst)?;
    let DstRegion::Mask(mask @ 1..) = alu.dst.region else { return None };
    advance(&mut alu.dst.place, mask.trailing_zeros() as u8 * 4);
    alu.dst.region = DstRegion::Stride(1);
    for src in &mut sources {
        let Src::Reg(src) = src else { return None };
        if let Region::Swizzled { swizzle, .. } = src.region {
            advance(&mut src.place, swizzle.0[0] * 4);
        }
        src.region = Region::SCALAR;
    }
    let op = Op::Alu(Alu { sources: Sources::Three(sources), ..alu });
    let narrowed = Inst { op, exec_size: ExecSize::Simd1, ..*inst };
    (widen(generation, &narrowed)? == *inst).then_some(narrowed)
}

fn parts(inst: &Inst) -> Option<(Alu, [Src; 3])> {
    let Op::Alu(alu @ Alu { sources: Sources::Three(sources), cond_mod: None, .. }) = inst.op
    else {
        return None;
    };
    (inst.no_mask && inst.predicate.is_none()).then_some((alu, sources))
}

/// The channels in a row, and the write mask of the first.
fn row(generation: Generation, ty: Type) -> Option<(ExecSize, u8)> {
    match ty.bytes() {
        4 => Some((ExecSize::Simd4, 0b1)),
        // On Ivy Bridge a channel is half a double, so no instruction on doubles has only one.
        8 if generation > Generation::Gen7 => Some((ExecSize::Simd2, 0b11)),
        _ => None,
    }
}

/// Moves `place` back to the start of its row, and returns the distance.
fn align_to_row(place: &mut Place) -> Option<u8> {
    let Place::Grf { offset, .. } = place else { return None };
    let within = *offset % ROW_BYTES;
    *offset -= within;
    Some(within)
}

fn advance(place: &mut Place, bytes: u8) {
    if let Place::Grf { offset, .. } = place {
        *offset += bytes;
    }
}
