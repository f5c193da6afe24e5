//! A kernel's arguments and attributes, from the metadata that SPIR 1.2 defines.

use cruller_binary::{Access, Arg, ArgKind, ImageDim, ImageType, Param, Signature, TypeQualifiers};
use cruller_ir::{Builder, Space, Type};
use cruller_llvm::{self as llvm, Layout, Shape};
use smallvec::smallvec;

use super::memory::Address;
use super::types::{lane_type, space_of};
use super::{Importer, Result, unsupported};
use crate::{Settings, blocks, handles};

/// The most bytes in a by-value argument; far more than any device passes to a kernel.
const MAX_VALUE_BYTES: u64 = 1 << 16;

pub fn of<'m>(
    kernel: llvm::Function<'m>,
    layout: Layout<'m>,
    settings: Settings,
) -> Result<Signature> {
    let lists = ["name", "type", "base_type", "type_qual", "access_qual"]
        .map(|list| kernel.metadata(&format!("kernel_arg_{list}")));
    let mut args = Vec::new();
    for (param, index) in kernel.params().zip(0..) {
        let [name, type_name, base_type, qualifiers, access] = lists
            .each_ref()
            .map(|list| list.get(index as usize).and_then(|it| it.as_string()).unwrap_or_default());
        let value = |ty| match layout.size(ty) {
            size @ ..=MAX_VALUE_BYTES => Ok(ArgKind::Value { size: size as u32 }),
            size => unsupported(format_args!("an argument of {size} bytes")),
        };
        let kind = match (kernel.by_value_type(index), space_of(param), param.ty().shape()) {
            (Some(ty), ..) => value(ty)?,
            _ if let Some(kind) = handles::kind_of(param.ty()) => kind,
            // In SPIR, an image is a pointer and a sampler is an integer.
            _ if let Some(kind) = opaque_kind(&base_type, &access) => kind,
            (_, Some(Space::Global), _) => ArgKind::Global,
            (_, Some(Space::Constant), _) => ArgKind::Constant,
            (_, Some(Space::Local), _) => ArgKind::Local { align: local_align(kernel, index) },
            (.., Shape::Opaque | Shape::Pointer(_)) => {
                return unsupported(format_args!("an argument of type {type_name}"));
            }
            _ => value(param.ty())?,
        };
        let has = |word| qualifiers.split(' ').any(|it| it == word);
        let qualifiers = TypeQualifiers {
            is_const: has("const"),
            is_restrict: has("restrict"),
            is_volatile: has("volatile"),
        };
        args.push(Arg { kind, name: name.into(), type_name: type_name.into(), qualifiers });
    }
    let required_sub_group_size = required_sub_group_size(kernel);
    if let Some(size) = required_sub_group_size.filter(|size| !matches!(size, 8 | 16 | 32)) {
        return unsupported(format_args!("sub-groups of {size} work-items"));
    }
    Ok(Signature {
        name: kernel.name().into(),
        args,
        required_group_size: required_group_size(kernel),
        required_sub_group_size,
        assumed_sub_group_size: has_intel_shuffles(kernel).then_some(8),
        required_sub_groups: number(kernel, "required_num_sub_groups"),
        allows_uneven_groups: settings.allows_uneven_groups,
        attributes: attributes(kernel),
        local_bytes: 0,
        block: blocks::block_of(kernel),
    })
}

/// Kernels with these were written for Intel's compiler, which gives the large ones sub-groups of
/// 8. Many rely on that, and do not say so.
fn has_intel_shuffles(kernel: llvm::Function) -> bool {
    let mut callees = kernel.instructions().filter_map(|inst| inst.called());
    callees.any(|callee| callee.name() == "__cruller_lane_of_eight")
}

/// Kernels take `local void *` or `local char *` as room for anything, so they get at least what
/// a `float4` needs.
fn local_align(kernel: llvm::Function, index: u32) -> u32 {
    kernel.param_alignment(index).max(16)
}

fn opaque_kind(type_name: &str, access: &str) -> Option<ArgKind> {
    let dim = match type_name {
        "sampler_t" => return Some(ArgKind::Sampler),
        "image1d_t" => ImageDim::D1,
        "image1d_buffer_t" => ImageDim::D1Buffer,
        "image1d_array_t" => ImageDim::D1Array,
        "image2d_t" | "image2d_depth_t" => ImageDim::D2,
        "image2d_array_t" | "image2d_array_depth_t" => ImageDim::D2Array,
        "image3d_t" => ImageDim::D3,
        _ => return None,
    };
    let access = match access {
        "write_only" => Access::Write,
        "read_write" => Access::ReadWrite,
        _ => Access::Read,
    };
    Some(ArgKind::Image(ImageType { dim, access }))
}

/// The size that a kernel's `reqd_work_group_size` states.
pub fn required_group_size(kernel: llvm::Function) -> Option<[u32; 3]> {
    group_size(kernel, "reqd_work_group_size")
}

/// The size that a kernel's `intel_reqd_sub_group_size` states.
pub fn required_sub_group_size(kernel: llvm::Function) -> Option<u32> {
    number(kernel, "intel_reqd_sub_group_size")
}

fn number(kernel: llvm::Function, attribute: &str) -> Option<u32> {
    Some(kernel.metadata(attribute).first()?.as_int()? as u32)
}

fn group_size(kernel: llvm::Function, attribute: &str) -> Option<[u32; 3]> {
    let sizes = kernel.metadata(attribute).into_iter().map(|size| Some(size.as_int()? as u32));
    sizes.collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn attributes(kernel: llvm::Function) -> String {
    let sizes = ["reqd_work_group_size", "work_group_size_hint"].into_iter().filter_map(|name| {
        group_size(kernel, name).map(|[x, y, z]| format!("{name}({x},{y},{z})"))
    });
    let sub_group =
        required_sub_group_size(kernel).map(|size| format!("intel_reqd_sub_group_size({size})"));
    sizes.chain(vector_hint(kernel)).chain(sub_group).collect::<Vec<_>>().join(" ")
}

fn vector_hint(kernel: llvm::Function) -> Option<String> {
    let [example, is_signed] = kernel.metadata("vec_type_hint")[..] else { return None };
    let (element, count) = example.ty().lanes();
    let sign = if example.ty().int_bits().is_some() && is_signed.is_zero() { "u" } else { "" };
    let name = match element.shape() {
        Shape::Int(8) => "char",
        Shape::Int(16) => "short",
        Shape::Int(32) => "int",
        Shape::Int(64) => "long",
        Shape::Float(16) => "half",
        Shape::Float(32) => "float",
        Shape::Float(64) => "double",
        _ => return None,
    };
    let count = if count == 1 { String::new() } else { count.to_string() };
    Some(format!("vec_type_hint({sign}{name}{count})"))
}

impl Importer<'_, '_> {
    /// Gives the kernel's parameters their values.
    pub(super) fn arguments(&mut self, b: &mut Builder) -> Result<()> {
        for (param, arg) in self.kernel.params().zip(0..) {
            let contents = Address::Argument { arg, offset: 0 };
            let parts = match self.signature.args[arg as usize].kind {
                ArgKind::Global | ArgKind::Pipe(_) => {
                    smallvec![b.param(Type::Ptr(Space::Global), Param::Buffer { arg })]
                }
                ArgKind::Constant => {
                    smallvec![b.param(Type::Ptr(Space::Constant), Param::Buffer { arg })]
                }
                ArgKind::Local { .. } => {
                    smallvec![b.param(Type::Ptr(Space::Local), Param::LocalOffset { arg })]
                }
                ArgKind::Queue => smallvec![b.param(Type::I64, Param::Value { arg, offset: 0 })],
                ArgKind::Sampler if let ty @ (Type::I32 | Type::I64) = lane_type(param.ty())? => {
                    let bits = b.param(Type::I32, Param::Sampler { arg });
                    smallvec![b.resize_unsigned(ty, bits)]
                }
                ArgKind::Image(_) if lane_type(param.ty())? == Type::I64 => {
                    smallvec![b.int(Type::I64, arg.into())]
                }
                ArgKind::Image(_) | ArgKind::Sampler => smallvec![b.int(lane_type(param.ty())?, 0)],
                ArgKind::Value { .. } if self.kernel.by_value_type(arg).is_none() => {
                    self.load(b, contents, param.ty())?
                }
                ArgKind::Value { size } => {
                    let Some(copy) = self.variables.address(b, param) else {
                        self.in_arguments.insert(param, contents);
                        continue;
                    };
                    let to = Address::memory(copy, self.kernel.param_alignment(arg), false);
                    super::copy::straight(b, to, contents, size.into())?;
                    smallvec![copy]
                }
            };
            self.parts.insert(param, parts);
        }
        Ok(())
    }
}
