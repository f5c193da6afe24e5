//! Turns the image operations whose format and sampler are known into loads, stores and arithmetic,
//! by "Image Addressing and Filtering" in the OpenCL C specification. No access leaves the image.

use std::collections::HashMap;

use cruller_binary::cpu_code::Known;
use cruller_binary::{
    AddressMode, Binding, ChannelOrder, ChannelType, Filter, ImageDim, ImageFormat, ImageQuery,
    Param, SamplerState,
};
use cruller_ir::BinaryOp::{Add, And, FAdd, FMax, FMin, MaxS, MinS, MinU, ShrU};
use cruller_ir::Conversion::{FloatToSigned, SignedToFloat, UnsignedToFloat};
use cruller_ir::{
    Builder, CompileError, Condition, Exit, Function, ImageAccess, Op, Rewrite, Space, Type,
    UnaryOp, Value, ValueList, rewrite,
};

use super::texel;
use crate::plan::Plan;

/// Beyond every image, and far from overflow.
const FAR: i64 = 1 << 30;

/// Reads without a sampler behave as with this one.
const NO_SAMPLER: SamplerState =
    SamplerState { normalized: false, address: AddressMode::None, filter: Filter::Nearest };

/// Runs the pass.
pub fn run(func: &mut Function, plan: &Plan) -> Result<bool, CompileError> {
    let mut wholes = Wholes::default();
    Ok(rewrite(func, |b, inst| {
        let (access, sampler) = match inst.op {
            Op::ImageRead(access) | Op::ImageWrite(access, _) => (access, Some(NO_SAMPLER)),
            Op::ImageSample(access, Binding::Const(sampler)) => (access, Some(sampler)),
            Op::ImageSample(access, Binding::Arg(arg)) => {
                let bits = plan.known.param(Param::Sampler { arg });
                (access, bits.and_then(|bits| SamplerState::from_bits(bits as u32)))
            }
            _ => {
                wholes.note(b, &inst.op, &inst.results);
                return Rewrite::Keep;
            }
        };
        let (Some(format), Some(sampler)) = (format(&plan.known, access.image), sampler) else {
            return Rewrite::Keep;
        };
        let mut image = Image { b, access, format, wholes: &wholes };
        if let Op::ImageWrite(_, texel) = inst.op {
            image.write(texel);
            return Rewrite::With(ValueList::new());
        }
        let ty = image.b.ty(inst.results[0]);
        Rewrite::With(image.sample(sampler).into_iter().map(|c| b.bitcast(ty, c)).collect())
    }))
}

fn format(known: &Known, arg: u32) -> Option<ImageFormat> {
    let fact = |query| known.param(Param::Image { arg, query }).map(|value| value as u32);
    let order = ChannelOrder::from_raw(fact(ImageQuery::ChannelOrder)?)?;
    Some(ImageFormat { order, ty: ChannelType::from_raw(fact(ImageQuery::ChannelType)?)? })
}

/// The floats that are an integer plus a constant, such as `x + 0.5f`. Sampling at one needs no
/// float arithmetic, and keeps the integer's stride. The sum is exact within any image.
#[derive(Default)]
struct Wholes(HashMap<Value, Whole>);

#[derive(Clone, Copy)]
struct Whole {
    integer: Value,
    is_signed: bool,
    constant: f32,
}

impl Wholes {
    fn note(&mut self, b: &Builder, op: &Op, results: &[Value]) {
        let whole = match *op {
            Op::Convert(conversion @ (SignedToFloat | UnsignedToFloat), integer) => {
                Some(Whole { integer, is_signed: conversion == SignedToFloat, constant: 0.0 })
            }
            Op::Binary(FAdd, a, addend) => self.0.get(&a).and_then(|&whole| {
                let addend = f32::from_bits(b.values.as_const(addend)? as u32);
                let constant = whole.constant + addend;
                let is_short = (addend * 64.0).fract() == 0.0 && constant.abs() <= 1024.0;
                is_short.then_some(Whole { constant, ..whole })
            }),
            _ => None,
        };
        if let Some(whole) = whole.filter(|_| b.ty(results[0]) == Type::F32) {
            self.0.insert(results[0], whole);
        }
    }
}

/// A coordinate's texel, brought inside the image.
#[derive(Clone, Copy)]
struct Tap {
    index: Value,
    /// Whether it was inside already, if the border colour is read otherwise.
    inside: Option<Value>,
}

/// What a coordinate reads: a texel and, with its weight, perhaps the next.
#[derive(Clone, Copy)]
struct Taps {
    low: Tap,
    high: Option<(Tap, Value)>,
}

struct Image<'a, 'b> {
    b: &'a mut Builder<'b>,
    access: ImageAccess,
    format: ImageFormat,
    wholes: &'a Wholes,
}

impl Image<'_, '_> {
    fn query(&mut self, ty: Type, query: ImageQuery) -> Value {
        self.b.param(ty, Param::Image { arg: self.access.image, query })
    }

    fn is_layer(&self, axis: usize) -> bool {
        axis == self.access.coords.dim().spatial_coords()
    }

    fn size(&mut self, axis: usize) -> Value {
        let spatial = [ImageQuery::Width, ImageQuery::Height, ImageQuery::Depth];
        self.query(
            Type::I32,
            if self.is_layer(axis) { ImageQuery::ArraySize } else { spatial[axis] },
        )
    }

    fn pointer(&mut self, indices: &[Value]) -> Value {
        let data = Param::ImageData { arg: self.access.image };
        let mut pointer = self.b.param(Type::Ptr(Space::Global), data);
        for (axis, &index) in indices.iter().enumerate().rev() {
            let pitch = match (axis, self.access.coords.dim()) {
                (0, _) => self.b.int(Type::I64, self.format.texel_bytes() as i64),
                (2, _) | (_, ImageDim::D1Array) => self.query(Type::I64, ImageQuery::SlicePitch),
                _ => self.query(Type::I64, ImageQuery::RowPitch),
            };
            let index = self.b.resize_unsigned(Type::I64, index);
            let offset = self.b.mul(index, pitch);
            pointer = self.b.ptr_add(pointer, offset);
        }
        pointer
    }

    fn write(&mut self, components: [Value; 4]) {
        let coords = self.access.coords;
        let mut inside = self.b.int(Type::Bool, 1);
        for (axis, &index) in coords.values().iter().enumerate() {
            let size = self.size(axis);
            let within = self.b.compare(Condition::LtU, index, size);
            inside = self.b.and(inside, within);
        }
        let (pointer, format) = (self.pointer(coords.values()), self.format);
        self.b.block(&[], |b, done| {
            b.exit_if(inside, |b| {
                let sources = format.order.component_of_channel().iter();
                let channels: Vec<_> = sources
                    .map(|&source| texel::encode(b, format.ty, components[source]))
                    .collect();
                b.store(pointer, &channels);
                Exit::jump(done, &[])
            });
            Exit::jump(done, &[])
        });
    }

    fn sample(&mut self, sampler: SamplerState) -> [Value; 4] {
        let coords = self.access.coords;
        let taps = coords.values().iter().enumerate().map(|(axis, &c)| self.taps(axis, c, sampler));
        let mut taps: Vec<_> = taps.collect();
        let ty = self.format.ty;
        let channels = self.filter(&mut taps);
        let channels: Vec<_> =
            channels.into_iter().map(|c| texel::normalise(self.b, ty, c)).collect();
        let zero = self.b.int(texel::component_type(ty), 0);
        let one =
            if ty.is_integer() { self.b.int(Type::I32, 1) } else { self.b.float(Type::F32, 1.0) };
        let sources = self.format.order.channel_of_component();
        std::array::from_fn(|i| sources[i].map_or(if i == 3 { one } else { zero }, |c| channels[c]))
    }

    /// The widened channels at `taps`, interpolated along each axis that has two.
    fn filter(&mut self, taps: &mut [Taps]) -> Vec<Value> {
        let Some((axis, (high, weight))) =
            taps.iter().enumerate().rev().find_map(|(axis, taps)| Some((axis, taps.high?)))
        else {
            return self.fetch(taps);
        };
        let both = taps[axis];
        let [low, high] = [both.low, high].map(|low| {
            taps[axis] = Taps { low, high: None };
            self.filter(taps)
        });
        taps[axis] = both;
        let one = self.b.float(Type::F32, 1.0);
        let rest = self.b.fsub(one, weight);
        let mix = |(low, high)| {
            let share = self.b.fmul(low, rest);
            self.b.mad(high, weight, share)
        };
        low.into_iter().zip(high).map(mix).collect()
    }

    fn fetch(&mut self, taps: &[Taps]) -> Vec<Value> {
        let indices: Vec<_> = taps.iter().map(|taps| taps.low.index).collect();
        let inside = taps.iter().filter_map(|taps| taps.low.inside).reduce(|a, b| self.b.and(a, b));
        let (pointer, ImageFormat { order, ty }) = (self.pointer(&indices), self.format);
        let channels = match indices[..] {
            [x, y] if self.format.is_planar() => self.load_planes(pointer, x, y),
            _ => self.b.load(texel::stored_type(ty), order.channels(), pointer),
        };
        let zero = self.b.int(texel::component_type(ty), 0);
        let widen = |(index, channel)| {
            let mut widened = texel::widen(self.b, ty, channel);
            if order.is_srgb(index) {
                widened = texel::linearise(self.b, widened);
            }
            inside.map_or(widened, |inside| self.b.select(inside, widened, zero))
        };
        channels.into_iter().enumerate().map(widen).collect()
    }

    /// The Y at `luma`, and the U and V that go with it.
    fn load_planes(&mut self, luma: Value, x: Value, y: Value) -> ValueList {
        let indices = [self.b.binary_imm(And, x, !1), self.b.binary_imm(ShrU, y, 1)];
        let (pointer, plane) =
            (self.pointer(&indices), self.query(Type::I64, ImageQuery::SlicePitch));
        let chroma = self.b.ptr_add(pointer, plane);
        self.b.load(Type::I8, 1, luma).into_iter().chain(self.b.load(Type::I8, 2, chroma)).collect()
    }

    fn taps(&mut self, axis: usize, coord: Value, sampler: SamplerState) -> Taps {
        let (size, is_float) = (self.size(axis), self.b.ty(coord).is_float());
        let mode = match sampler.address {
            _ if self.is_layer(axis) => AddressMode::ClampToEdge,
            // The specification defines the repeating modes only for normalised floats.
            AddressMode::Repeat if !(sampler.normalized && is_float) => AddressMode::ClampToEdge,
            AddressMode::None if is_float => AddressMode::ClampToEdge,
            mode => mode,
        };
        let (low, weight) = if !is_float {
            (coord, None)
        } else if self.is_layer(axis) {
            let layer = self.b.unary(UnaryOp::RoundToEven, coord);
            (self.index(layer), None)
        } else {
            let coord = if sampler.normalized { self.scale(coord, size, mode) } else { coord };
            self.split(coord, sampler.filter == Filter::Linear && !self.format.ty.is_integer())
        };
        let high = weight.map(|weight| {
            let next = self.b.binary_imm(Add, low, 1);
            (self.tap(next, size, mode), weight)
        });
        Taps { low: self.tap(low, size, mode), high }
    }

    /// A normalised coordinate, in texels.
    fn scale(&mut self, coord: Value, size: Value, mode: AddressMode) -> Value {
        let b = &mut *self.b;
        let folded = match mode {
            AddressMode::Repeat => {
                let whole = b.unary(UnaryOp::Floor, coord);
                b.fsub(coord, whole)
            }
            AddressMode::MirroredRepeat => {
                let [half, minus_two] = [0.5, -2.0].map(|number| b.float(Type::F32, number));
                let halved = b.fmul(coord, half);
                let periods = b.unary(UnaryOp::RoundToEven, halved);
                let offset = b.mad(periods, minus_two, coord);
                b.unary(UnaryOp::FAbs, offset)
            }
            _ => coord,
        };
        let size = b.convert(SignedToFloat, Type::F32, size);
        b.fmul(folded, size)
    }

    /// The first texel that `coord` reads, and the weight of the next if it reads that too.
    fn split(&mut self, coord: Value, is_linear: bool) -> (Value, Option<Value>) {
        let centre = if is_linear { 0.5 } else { 0.0 };
        if let Some(&Whole { integer, is_signed, constant }) = self.wholes.0.get(&coord) {
            let (b, offset) = (&mut *self.b, constant - centre);
            let near = match (is_signed, b.ty(integer).bits() < 32) {
                (true, true) => integer,
                (false, true) => b.resize_unsigned(Type::I32, integer),
                (true, false) => {
                    let raised = b.binary_imm(MaxS, integer, -FAR);
                    b.binary_imm(MinS, raised, FAR)
                }
                (false, false) => b.binary_imm(MinU, integer, FAR),
            };
            let near = b.resize_signed(Type::I32, near);
            let weight = offset - offset.floor();
            let weight = (is_linear && weight != 0.0).then(|| b.float(Type::F32, weight.into()));
            return (b.binary_imm(Add, near, offset.floor() as i64), weight);
        }
        let centre = self.b.float(Type::F32, centre.into());
        let coord = if is_linear { self.b.fsub(coord, centre) } else { coord };
        let whole = self.b.unary(UnaryOp::Floor, coord);
        (self.index(whole), is_linear.then(|| self.b.fsub(coord, whole)))
    }

    fn index(&mut self, whole: Value) -> Value {
        let [low, high] = [-FAR, FAR].map(|limit| self.b.float(Type::F32, limit as f64));
        let raised = self.b.binary(FMax, whole, low);
        let near = self.b.binary(FMin, raised, high);
        self.b.convert(FloatToSigned, Type::I32, near)
    }

    fn tap(&mut self, index: Value, size: Value, mode: AddressMode) -> Tap {
        let b = &mut *self.b;
        let last = b.binary_imm(Add, size, -1);
        let (index, inside) = match mode {
            AddressMode::None => (b.binary(MinU, index, last), None),
            AddressMode::Clamp => {
                (b.binary(MinU, index, last), Some(b.compare(Condition::LtU, index, size)))
            }
            AddressMode::ClampToEdge | AddressMode::MirroredRepeat => {
                let raised = b.binary_imm(MaxS, index, 0);
                (b.binary(MinS, raised, last), None)
            }
            // The index runs from -1, which is the largest without a sign, to `size`.
            AddressMode::Repeat => {
                let (is_past, zero) = (b.compare(Condition::Eq, index, size), b.int(Type::I32, 0));
                let lowered = b.binary(MinU, index, last);
                (b.select(is_past, zero, lowered), None)
            }
        };
        Tap { index, inside }
    }
}
