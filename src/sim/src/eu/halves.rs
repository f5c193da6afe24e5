//! Doubles on Ivy Bridge and Bay Trail.
//!
//! There an instruction with a double counts its execution size and regions in 32-bit halves
//! (Ivy Bridge PRM vol. 4 part 3, 3.3.9 rule 5). An operand of another type has an element for
//! each half too: odd ones are ignored in a source, and undefined in the destination. Masks and
//! flags count whole doubles. The manual is silent on these last points, which follow Mesa.

use cruller_hw::eu::{Alu, DstRegion, ExecSize, Inst, Op, Region, Sources, Src, Type};
use cruller_hw::{Generation, Platform};

/// Whether any operand is a double.
pub fn has_double(alu: &Alu) -> bool {
    alu.dst.ty == Type::DF || alu.sources.iter().any(|src| src.ty() == Type::DF)
}

/// The operation of `inst`, if it counts halves.
pub fn counted_in_halves<'a>(platform: &Platform, inst: &'a Inst) -> Option<&'a Alu> {
    match &inst.op {
        Op::Alu(alu) if platform.generation == Generation::Gen7 && has_double(alu) => Some(alu),
        _ => None,
    }
}

/// `inst` as later parts would spell it, with a channel for each double.
pub fn in_whole_elements(platform: &Platform, inst: &Inst) -> Inst {
    let Some(mut alu) = counted_in_halves(platform, inst).copied() else { return *inst };
    let exec_size = ExecSize::from_channels(inst.exec_size.channels() / 2);
    let exec_size = exec_size.unwrap_or(ExecSize::Simd1);
    let whole = |src: Src| match src {
        Src::Reg(mut src) => {
            src.region = match src.region {
                Region::Strided { .. } if exec_size == ExecSize::Simd1 => Region::SCALAR,
                region => even_channels(region, src.ty),
            };
            Src::Reg(src)
        }
        Src::Imm(_) => src,
    };
    alu.sources = match alu.sources {
        Sources::One(sources) => Sources::One(sources.map(whole)),
        Sources::Two(sources) => Sources::Two(sources.map(whole)),
        Sources::Three(sources) => Sources::Three(sources.map(whole)),
    };
    if let DstRegion::Stride(stride) = &mut alu.dst.region
        && alu.dst.ty != Type::DF
    {
        *stride *= 2;
    }
    Inst { op: Op::Alu(alu), exec_size, ..*inst }
}

/// The region that gives channel `n` what `region` gives channel `2n`.
fn even_channels(region: Region, ty: Type) -> Region {
    let Region::Strided { vertical, width, horizontal } = region else { return region };
    let halves = if ty == Type::DF { 2 } else { 1 };
    match width {
        1 => Region::new(2 * vertical / halves, 1, 0),
        2 => Region::new(vertical / halves, 1, 0),
        _ => Region::new(vertical / halves, width / 2, 2 * horizontal / halves),
    }
}
