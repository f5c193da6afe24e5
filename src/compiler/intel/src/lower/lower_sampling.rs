//! Gives the sampler the coordinates that it needs.
//!
//! It takes only floats. It also rounds a coordinate to fixed point before it picks the nearest
//! texel, so one just below zero would read the first texel where OpenCL wants the border colour.
//! Intel's compiler replaces negative coordinates with -1 for such a sampler, and so does this.

use cruller_binary::{AddressMode, Binding, Filter, Param, SamplerState};
use cruller_ir::{
    BinaryOp, Builder, Condition, Conversion, Coords, Function, ImageAccess, Op, Rewrite, Type,
    Value, ValueList, rewrite,
};

/// Runs the pass.
pub fn run(func: &mut Function) -> bool {
    rewrite(func, |b, inst| {
        let Op::ImageSample(access, sampler) = inst.op else { return Rewrite::Keep };
        let dim = access.coords.dim();
        let mut coords = ValueList::from(access.coords.values());
        if b.ty(coords[0]).is_int() {
            coords
                .iter_mut()
                .for_each(|it| *it = b.convert(Conversion::SignedToFloat, Type::F32, *it));
        } else if let Some(limit) = snap_limit(b, sampler) {
            for coord in &mut coords[..dim.spatial_coords()] {
                let is_below = b.compare(Condition::FLt, *coord, limit);
                let outside = b.float(Type::F32, -1.0);
                *coord = b.select(is_below, outside, *coord);
            }
        } else {
            return Rewrite::Keep;
        }
        let coords = Coords::new(dim, &coords).expect("there are as many as before");
        let op = Op::ImageSample(ImageAccess { coords, ..access }, sampler);
        Rewrite::With(b.emit_many(b.ty(inst.results[0]), inst.results.len(), op))
    })
}

/// The value below which a coordinate has to be replaced, unless none ever has.
fn snap_limit(b: &mut Builder, sampler: Binding<SamplerState>) -> Option<Value> {
    let zero = b.float(Type::F32, 0.0);
    match sampler {
        Binding::Const(SamplerState { address, filter, .. }) => {
            (address == AddressMode::Clamp && filter == Filter::Nearest).then_some(zero)
        }
        Binding::Arg(arg) => {
            let bits = b.param(Type::I32, Param::Sampler { arg });
            let mask = SamplerState::ADDRESS_MASK | SamplerState::FILTER_MASK;
            let mode = b.binary_imm(BinaryOp::And, bits, mask.into());
            let snapping = AddressMode::Clamp as u32 | Filter::Nearest as u32;
            let snaps = b.compare_imm(Condition::Eq, mode, snapping.into());
            let never = b.float(Type::F32, f64::NEG_INFINITY);
            Some(b.select(snaps, zero, never))
        }
    }
}
