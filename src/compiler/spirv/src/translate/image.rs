//! Images and samplers.

use spirv::{Dim, ImageOperands, Op, SamplerAddressingMode, SamplerFilterMode};

use super::call::Arg::Signed;
use super::types::{Image, Kind, Type};
use super::value::Value;
use super::variable::Recipe;
use super::{Operation, Translator};
use crate::module::Words;
use crate::{Result, error, require, unsupported};

/// OpenCL's first channel order and first channel type. SPIR-V counts both from 0.
const CL_R: u64 = 0x10B0;
const CL_SNORM_INT8: u64 = 0x10D0;

fn image_type(image: &Value) -> Result<Image> {
    match image.ty.kind() {
        Kind::Image(ty) => Ok(*ty),
        _ => Err(error(format!("an image is needed, not {}", image.ty))),
    }
}

/// How the name of the function that reads or writes such a texel ends. Before version 1.4, SPIR-V
/// cannot say whether an integer is signed, so the back ends ask the image's format.
fn texel_suffix(image: &Value, texel: &Type) -> Result<&'static str> {
    let lanes = texel.lanes();
    let suits = lanes == 4 || lanes == 1 && image_type(image)?.is_depth;
    require(suits, "its texel has the wrong number of components")?;
    match texel.lane().kind() {
        Kind::Float(16) if lanes == 4 => Ok("h"),
        Kind::Float(32) => Ok("f"),
        Kind::Int(32) if lanes == 4 => Ok("i"),
        _ => unsupported(format_args!("texels of {texel}")),
    }
}

impl<'a> Translator<'a> {
    pub(super) fn constant_sampler(&mut self, mut operands: Words) -> Result<()> {
        let [_type, id] = operands.array()?;
        let addressing = operands.named(SamplerAddressingMode::from_u32)?;
        let is_normalized = operands.word()? != 0;
        let filter = operands.named(SamplerFilterMode::from_u32)?;
        // OpenCL C's `CLK_ADDRESS_*` and `CLK_FILTER_*` are in the same order.
        let bits = u32::from(is_normalized) | (addressing as u32) << 1 | 0x10 << filter as u32;
        self.recipes.insert(id, Recipe::Sampler(bits));
        Ok(())
    }

    pub(super) fn image(&mut self, operation: &mut Operation<'a>) -> Result<Option<Value>> {
        let ty = operation.ty.clone();
        Ok(Some(match operation.op {
            Op::SampledImage => {
                let parts = vec![self.operand(operation)?, self.operand(operation)?];
                self.compose(&ty, parts)?
            }
            Op::Image => {
                let pair = self.operand(operation)?;
                self.extract(&pair, 0)?
            }
            Op::ImageSampleExplicitLod => {
                let pair = self.operand(operation)?;
                let (image, sampler) = (self.extract(&pair, 0)?, self.extract(&pair, 1)?);
                let coords = self.coordinates(&mut operation.operands, true)?;
                self.check_image_operands(operation.operands)?;
                let name = format!("read_image{}", texel_suffix(&image, &ty)?);
                self.builtin(&name, &ty, &[Signed(&image), Signed(&sampler), Signed(&coords)])?
            }
            Op::ImageRead => {
                let image = self.operand(operation)?;
                let coords = self.coordinates(&mut operation.operands, false)?;
                self.check_image_operands(operation.operands)?;
                let name = format!("read_image{}", texel_suffix(&image, &ty)?);
                self.builtin(&name, &ty, &[Signed(&image), Signed(&coords)])?
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let image = self.operand(operation)?;
                if operation.op == Op::ImageQuerySizeLod {
                    self.check_level(&mut operation.operands)?;
                }
                self.image_size(&image, &ty)?
            }
            op @ (Op::ImageQueryOrder | Op::ImageQueryFormat) => {
                let (what, first) = match op {
                    Op::ImageQueryOrder => ("channel_order", CL_R),
                    _ => ("channel_data_type", CL_SNORM_INT8),
                };
                let image = self.operand(operation)?;
                let answer = self.image_query(&image, what, &ty)?;
                self.binary("sub", &answer, &Value::number(&answer.ty, first)?)
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn image_write(&mut self, mut operands: Words) -> Result<()> {
        let image = self.value(operands.word()?)?;
        let coords = self.coordinates(&mut operands, false)?;
        let texel = self.value(operands.word()?)?;
        self.check_image_operands(operands)?;
        let name = format!("write_image{}", texel_suffix(&image, &texel.ty)?);
        let args = [Signed(&image), Signed(&coords), Signed(&texel)];
        self.builtin(&name, &Kind::Void.into(), &args).map(drop)
    }

    fn coordinates(&mut self, operands: &mut Words, may_be_float: bool) -> Result<Value> {
        let coords = self.value(operands.word()?)?;
        match coords.ty.lane().kind() {
            Kind::Int(32) => Ok(coords),
            Kind::Float(32) if may_be_float => Ok(coords),
            _ => unsupported(format_args!("coordinates of {} here", coords.ty)),
        }
    }

    fn check_level(&mut self, operands: &mut Words) -> Result<()> {
        let is_first = self.value(operands.word()?)?.bits() == Ok(0);
        if is_first { Ok(()) } else { unsupported("mipmaps") }
    }

    fn check_image_operands(&mut self, mut operands: Words) -> Result<()> {
        let mask = ImageOperands::from_bits_retain(operands.optional().unwrap_or(0));
        let harmless = ImageOperands::LOD
            | ImageOperands::SIGN_EXTEND
            | ImageOperands::ZERO_EXTEND
            | ImageOperands::NONTEMPORAL;
        if !harmless.contains(mask) {
            return unsupported(format_args!("{:?}", mask - harmless));
        }
        if mask.contains(ImageOperands::LOD) { self.check_level(&mut operands) } else { Ok(()) }
    }

    /// `get_image_WHAT`, as a lane of `ty`.
    fn image_query(&mut self, image: &Value, what: &str, ty: &Type) -> Result<Value> {
        image_type(image)?;
        let result = Type::int(if what == "array_size" { 64 } else { 32 });
        let answer = self.builtin(&format!("get_image_{what}"), &result, &[Signed(image)])?;
        self.resize(&answer, ty.bits()?, false)
    }

    fn image_size(&mut self, image: &Value, ty: &Type) -> Result<Value> {
        let Image { dim, is_array, .. } = image_type(image)?;
        let axes: &[_] = match dim {
            Dim::Dim2D => &["width", "height"],
            Dim::Dim3D => &["width", "height", "depth"],
            _ => &["width"],
        };
        let names = axes.iter().copied().chain(is_array.then_some("array_size"));
        let sizes = names.map(|what| self.image_query(image, what, ty)).collect::<Result<_>>()?;
        self.vector_of(ty, sizes)
    }
}
