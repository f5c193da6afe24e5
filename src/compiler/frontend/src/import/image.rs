//! The image functions, which are imported from their calls. The type of the kernel's argument says
//! what kind of image each concerns.

use cruller_binary::{ArgKind, Binding, ImageDim, ImageQuery, Param, SamplerState};
use cruller_ir::{Builder, Coords, ImageAccess, Op, TexelKind, Type, ValueList};
use cruller_llvm::sys::LLVMOpcode::{LLVMFreeze, LLVMPHI, LLVMSelect};
use cruller_llvm::{self as llvm, Shape};
use rustc_hash::FxHashSet;
use smallvec::smallvec;

use super::types::lane_type;
use super::{Importer, Result, half, unsupported};
use crate::unmangled;

/// The function through which clang makes a sampler from its initialiser.
pub const MAKE_SAMPLER: &str = "__translate_sampler_initializer";

/// The one argument or sampler constant that an image or sampler can be.
pub fn origin(handle: llvm::Value) -> Result<llvm::Value> {
    let (mut pending, mut seen) = (vec![handle], FxHashSet::default());
    let mut found: Option<llvm::Value> = None;
    while let Some(value) = pending.pop() {
        let is_same_constant =
            |other: llvm::Value| value.called().is_some() && value.operands().eq(other.operands());
        match value.opcode() {
            _ if value.is_undefined() || !seen.insert(value) => {}
            Some(LLVMPHI | LLVMFreeze) => pending.extend(value.operands()),
            Some(LLVMSelect) => pending.extend(value.operands().skip(1)),
            _ if found.is_none_or(is_same_constant) => found = Some(value),
            _ => return unsupported("an image or sampler that is chosen at run time"),
        }
    }
    found.ok_or_else(|| "uses a sampler that has no value".to_owned())
}

impl<'m> Importer<'_, 'm> {
    /// A call of `symbol`, if that is an image function.
    pub(super) fn image_call(
        &mut self,
        b: &mut Builder,
        call: llvm::Value<'m>,
        symbol: &str,
    ) -> Result<Option<ValueList>> {
        if symbol == MAKE_SAMPLER {
            let bits = self.scalar(b, call.operand(0))?;
            return Ok(Some(smallvec![b.resize_unsigned(lane_type(call.ty())?, bits)]));
        }
        let args = call.args();
        // In SPIR, an image is a pointer.
        let is_handle =
            |arg: &llvm::Value| matches!(arg.ty().shape(), Shape::Opaque | Shape::Pointer(_));
        let takes_handle = symbol.contains("ocl_image") && args.first().is_some_and(is_handle);
        let Some((name, _)) = unmangled(symbol).filter(|_| takes_handle) else { return Ok(None) };
        let Some((image, ArgKind::Image(ty))) = self.argument(origin(args[0])?) else {
            return Ok(None);
        };
        if let Some(what) = name.strip_prefix("get_image_") {
            return query(b, call, image, ty.dim, what);
        }

        let Some((verb, kind)) = name.split_once("_image") else { return Ok(None) };
        let is_half = kind == "h";
        let Some(kind) = TexelKind::from_name(if is_half { "f" } else { kind }) else {
            return Ok(None);
        };
        let mut access = |b: &mut Builder, coords| {
            let coords = self.get(b, coords)?;
            match coords.get(..ty.dim.coords()).and_then(|coords| Coords::new(ty.dim, coords)) {
                Some(coords) => Ok(ImageAccess { image, coords, kind }),
                None => unsupported(format_args!("{name} with too few coordinates")),
            }
        };
        let op = match (verb, &args[1..]) {
            ("read", &[coords]) => Op::ImageRead(access(b, coords)?),
            ("read", &[sampler, coords]) => {
                Op::ImageSample(access(b, coords)?, self.sampler(sampler)?)
            }
            ("write", &[coords, texel]) => {
                let access = access(b, coords)?;
                let texel = match self.get(b, texel)?[..] {
                    [depth] => [depth; 4],
                    [red, green, blue, alpha] => {
                        [red, green, blue, alpha].map(|it| half::widen(b, it))
                    }
                    _ => return Ok(None),
                };
                b.effect(Op::ImageWrite(access, texel));
                return Ok(Some(ValueList::new()));
            }
            _ => return Ok(None),
        };
        let ty = if kind == TexelKind::Float { Type::F32 } else { Type::I32 };
        let mut texel = b.emit_many(ty, 4, op);
        // A depth image gives one component.
        texel.truncate(call.ty().lanes().1 as usize);
        if is_half {
            texel.iter_mut().for_each(|it| *it = half::narrow(b, *it));
        }
        Ok(Some(texel))
    }

    /// The index and kind of the argument that `value` is.
    pub(super) fn argument(&self, value: llvm::Value<'m>) -> Option<(u32, ArgKind)> {
        let index = self.kernel.params().position(|param| param == value)?;
        Some((index as u32, self.signature.args[index].kind))
    }

    fn sampler(&self, handle: llvm::Value<'m>) -> Result<Binding<SamplerState>> {
        let origin = origin(handle)?;
        if let Some((arg, ArgKind::Sampler)) = self.argument(origin) {
            return Ok(Binding::Arg(arg));
        }
        let is_made = origin.called().is_some_and(|callee| callee.name() == MAKE_SAMPLER);
        // In SPIR, a sampler is its initialiser.
        let Some(bits) = (if is_made { origin.operand(0) } else { origin }).as_int() else {
            return unsupported("a sampler that is chosen at run time");
        };
        let invalid = || format!("has a sampler whose initialiser, {bits:#x}, is not valid");
        SamplerState::from_bits(bits as u32).map(Binding::Const).ok_or_else(invalid)
    }
}

/// `get_image_WHAT`. Each fact is a slot that the runtime fills.
fn query(
    b: &mut Builder,
    call: llvm::Value,
    arg: u32,
    dim: ImageDim,
    what: &str,
) -> Result<Option<ValueList>> {
    let queries: &[_] = match what {
        "width" => &[ImageQuery::Width],
        "height" => &[ImageQuery::Height],
        "depth" => &[ImageQuery::Depth],
        "array_size" => &[ImageQuery::ArraySize],
        "channel_order" => &[ImageQuery::ChannelOrder],
        "channel_data_type" => &[ImageQuery::ChannelType],
        "dim" => {
            &[ImageQuery::Width, ImageQuery::Height, ImageQuery::Depth][..dim.spatial_coords()]
        }
        _ => return Ok(None),
    };
    let ty = lane_type(call.ty())?;
    let ask = |&query| {
        let answer = b.param(Type::I32, Param::Image { arg, query });
        b.resize_unsigned(ty, answer)
    };
    let mut parts: ValueList = queries.iter().map(ask).collect();
    parts.resize(call.ty().lanes().1 as usize, b.int(ty, 0));
    Ok(Some(parts))
}
