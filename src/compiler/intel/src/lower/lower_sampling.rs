//! Gives the sampler the coordinates that it needs, and does without it where it is wrong.
//!
//! It takes only floats. Both of its faults concern a *bordered* sampler, one with
//! `CLK_ADDRESS_CLAMP` and the nearest filter. A sampler that is an argument is tested at run time.

use cruller_binary::{AddressMode, Binding, Filter, ImageQuery, Param, SamplerState};
use cruller_hw::device::Platform;
use cruller_hw::workaround::code::{LOAD_BORDERED_INTEGERS, SNAP_NEGATIVE_COORDINATES};
use cruller_ir::Type::{Bool, F32, I32};
use cruller_ir::{
    BinaryOp, Builder, CompileError, Condition, Conversion, Coords, Function, ImageAccess, Op,
    Rewrite, TexelKind, UnaryOp, Value, ValueList, rewrite,
};

/// A coordinate that is outside every image.
const OUTSIDE: i64 = 16384;

/// The sizes that the spatial coordinates run over.
const SIZES: [ImageQuery; 3] = [ImageQuery::Width, ImageQuery::Height, ImageQuery::Depth];

/// Runs the pass.
pub fn run(func: &mut Function, platform: &Platform) -> Result<bool, CompileError> {
    let snaps = !SNAP_NEGATIVE_COORDINATES.is_switched_off();
    Ok(rewrite(func, |b, inst| {
        let Op::ImageSample(access, sampler) = inst.op else { return Rewrite::Keep };
        if access.kind == TexelKind::Float || !LOAD_BORDERED_INTEGERS.is_on(platform) {
            return Rewrite::With(sample(b, access, sampler, snaps));
        }
        let bordered = is_bordered(b, sampler);
        Rewrite::With(match b.values.as_const(bordered) {
            Some(0) => sample(b, access, sampler, false),
            Some(_) => load(b, access, sampler),
            None => b.if_else(
                bordered,
                &[I32; 4],
                |b| load(b, access, sampler),
                |b| sample(b, access, sampler, false),
            ),
        })
    }))
}

/// Whether the bits of `sampler` that are in `mask` are `wanted`.
fn has_bits(b: &mut Builder, sampler: Binding<SamplerState>, mask: u32, wanted: u32) -> Value {
    match sampler {
        Binding::Const(state) => b.int(Bool, (state.bits() & mask == wanted).into()),
        Binding::Arg(arg) => {
            let bits = b.param(I32, Param::Sampler { arg });
            let bits = b.binary_imm(BinaryOp::And, bits, mask.into());
            b.compare_imm(Condition::Eq, bits, wanted.into())
        }
    }
}

fn is_bordered(b: &mut Builder, sampler: Binding<SamplerState>) -> Value {
    let mask = SamplerState::ADDRESS_MASK | SamplerState::FILTER_MASK;
    has_bits(b, sampler, mask, AddressMode::Clamp as u32 | Filter::Nearest as u32)
}

fn with_coords(access: ImageAccess, coords: &[Value]) -> ImageAccess {
    let coords = Coords::new(access.coords.dim(), coords).expect("there are as many as before");
    ImageAccess { coords, ..access }
}

/// Reads through the sampler. With `snaps`, a bordered one gets -1 for a negative coordinate.
fn sample(
    b: &mut Builder,
    access: ImageAccess,
    sampler: Binding<SamplerState>,
    snaps: bool,
) -> ValueList {
    let mut coords = ValueList::from(access.coords.values());
    let bordered = is_bordered(b, sampler);
    if b.ty(coords[0]).is_int() {
        coords.iter_mut().for_each(|it| *it = b.convert(Conversion::SignedToFloat, F32, *it));
    } else if snaps && b.values.as_const(bordered) != Some(0) {
        let [zero, never, outside] = [0.0, f64::NEG_INFINITY, -1.0].map(|it| b.float(F32, it));
        let limit = b.select(bordered, zero, never);
        for coord in &mut coords[..access.coords.dim().spatial_coords()] {
            let is_below = b.compare(Condition::FLt, *coord, limit);
            *coord = b.select(is_below, outside, *coord);
        }
    }
    let ty = if access.kind == TexelKind::Float { F32 } else { I32 };
    b.emit_many(ty, 4, Op::ImageSample(with_coords(access, &coords), sampler))
}

/// Reads the integer texel that a bordered `sampler` picks. Outside the image, the message for a
/// plain read gives the border colour.
fn load(b: &mut Builder, access: ImageAccess, sampler: Binding<SamplerState>) -> ValueList {
    let fact = |b: &mut Builder, query| b.param(I32, Param::Image { arg: access.image, query });
    let mut coords = ValueList::from(access.coords.values());
    let (spatial, layer) = coords.split_at_mut(access.coords.dim().spatial_coords());
    for (coord, query) in spatial.iter_mut().zip(SIZES) {
        *coord = if b.ty(*coord).is_int() {
            b.binary_imm(BinaryOp::MinU, *coord, OUTSIDE)
        } else {
            let mask = SamplerState::NORMALIZED_MASK;
            let (is_normalised, size) = (has_bits(b, sampler, mask, mask), fact(b, query));
            let size = b.convert(Conversion::SignedToFloat, F32, size);
            let scaled = b.fmul(*coord, size);
            let position = b.select(is_normalised, scaled, *coord);
            whole(b, UnaryOp::Floor, position)
        };
    }
    if let [layer] = layer {
        let nearest =
            if b.ty(*layer) == F32 { whole(b, UnaryOp::RoundToEven, *layer) } else { *layer };
        let layers = fact(b, ImageQuery::ArraySize);
        let last = b.binary_imm(BinaryOp::Add, layers, -1);
        let above = b.binary_imm(BinaryOp::MaxS, nearest, 0);
        *layer = b.binary(BinaryOp::MinS, above, last);
    }
    b.emit_many(I32, 4, Op::ImageRead(with_coords(access, &coords)))
}

/// The integer that `round` makes of `position`, kept between -1 and [`OUTSIDE`].
fn whole(b: &mut Builder, round: UnaryOp, position: Value) -> Value {
    let [lowest, highest] = [-1.0, OUTSIDE as f64].map(|limit| b.float(F32, limit));
    let rounded = b.unary(round, position);
    let above = b.binary(BinaryOp::FMax, rounded, lowest);
    let within = b.binary(BinaryOp::FMin, above, highest);
    b.convert(Conversion::FloatToSigned, I32, within)
}
