//! Types, with their spelling in LLVM and their layout in memory.

use std::fmt;
use std::rc::Rc;

use spirv::{AccessQualifier, Decoration, Dim, Op, StorageClass};

use super::{Translator, joined};
use crate::module::Words;
use crate::{Id, Result, error, require, unsupported};

/// The most bytes in a type, so that sums of sizes cannot overflow.
const MAX_BYTES: u64 = 1 << 40;

/// SPIR-V's limit for structures. It also keeps LLVM's recursion shallow.
const MAX_DEPTH: u32 = 255;

/// SPIR's numbers for the address spaces.
pub mod space {
    pub const PRIVATE: u32 = 0;
    pub const GLOBAL: u32 = 1;
    pub const CONSTANT: u32 = 2;
    pub const LOCAL: u32 = 3;
    pub const GENERIC: u32 = 4;
}

/// A type. It displays as LLVM spells it, and two are equal if LLVM cannot tell them apart.
#[derive(Clone)]
pub struct Type(Rc<Details>);

struct Details {
    kind: Kind,
    text: String,
    size: u64,
    align: u64,
    depth: u32,
}

pub enum Kind {
    Void,
    /// An integer with so many bits; 1 is a Boolean.
    Int(u32),
    Float(u32),
    Vector(Type, u32),
    Array(Type, u64),
    /// `id` is `None` for a pair that the translation makes.
    Struct {
        id: Option<Id>,
        fields: Vec<Type>,
        is_packed: bool,
    },
    /// A structure without a body, and its name.
    Opaque(String),
    /// `to` is `None` until a forward pointer is declared in full.
    Pointer {
        space: u32,
        to: Option<Id>,
    },
    Function {
        result: Type,
        params: Vec<Type>,
    },
    Image(Image),
    Sampler,
    Event,
    Pipe(AccessQualifier),
    Reservation,
    DeviceEvent,
    Queue,
}

#[derive(Clone, Copy)]
pub struct Image {
    pub dim: Dim,
    pub is_depth: bool,
    pub is_array: bool,
    pub access: AccessQualifier,
}

impl Image {
    /// OpenCL C's name for it, without `_t`.
    pub fn name(self) -> String {
        let dim = match self.dim {
            Dim::Dim1D => "1d",
            Dim::Dim2D => "2d",
            Dim::Dim3D => "3d",
            _ => "1d_buffer",
        };
        let array = if self.is_array { "_array" } else { "" };
        format!("image{dim}{array}{}", if self.is_depth { "_depth" } else { "" })
    }
}

impl Kind {
    fn spelling(&self) -> String {
        match self {
            Self::Void => "void".into(),
            Self::Int(bits) => format!("i{bits}"),
            Self::Float(16) => "half".into(),
            Self::Float(32) => "float".into(),
            Self::Float(_) => "double".into(),
            Self::Vector(element, count) => format!("<{count} x {element}>"),
            Self::Array(element, count) => format!("[{count} x {element}]"),
            Self::Struct { id: Some(id), .. } => format!("%struct.{id}s"),
            Self::Struct { fields, .. } => format!("{{ {} }}", joined(fields)),
            Self::Opaque(_) => "{}".into(),
            Self::Pointer { space, .. } => format!("ptr addrspace({space})"),
            Self::Function { result, params } => format!("{result} ({})", joined(params)),
            &Self::Image(Image { dim, is_depth, is_array, access }) => {
                let numbers = [dim as u32, is_depth.into(), is_array.into(), 0, 0, 0];
                format!("target(\"spirv.Image\", void, {}, {})", joined(numbers), access as u32)
            }
            Self::Sampler => "target(\"spirv.Sampler\")".into(),
            Self::Event => "target(\"spirv.Event\")".into(),
            Self::Pipe(access) => format!("target(\"spirv.Pipe\", {})", *access as u32),
            Self::Reservation => "target(\"spirv.ReserveId\")".into(),
            Self::DeviceEvent => "target(\"spirv.DeviceEvent\")".into(),
            Self::Queue => "target(\"spirv.Queue\")".into(),
        }
    }

    /// The size, which saturates, and the alignment.
    fn layout(&self) -> (u64, u64) {
        let aligned = |size| (size, size);
        match self {
            Self::Void | Self::Opaque(_) | Self::Function { .. } => (0, 1),
            Self::Int(bits) | Self::Float(bits) => aligned(bits.div_ceil(8).into()),
            Self::Vector(element, count) => aligned(
                (element.bits().unwrap_or(1) * count.next_power_of_two()).div_ceil(8).into(),
            ),
            Self::Array(element, count) => (element.size().saturating_mul(*count), element.align()),
            Self::Struct { fields, is_packed, .. } => {
                let (end, align) = fields.iter().fold((0u64, 1), |(end, most), field| {
                    let align = if *is_packed { 1 } else { field.align() };
                    (end.next_multiple_of(align) + field.size(), align.max(most))
                });
                (end.next_multiple_of(align), align)
            }
            Self::Pointer { .. } | Self::Image(_) | Self::Sampler | Self::Event => aligned(8),
            Self::Pipe(_) | Self::Reservation | Self::DeviceEvent | Self::Queue => aligned(8),
        }
    }
}

impl From<Kind> for Type {
    fn from(kind: Kind) -> Self {
        let depth = match &kind {
            Kind::Array(element, _) => element.0.depth + 1,
            Kind::Struct { fields, .. } => fields.iter().map(|it| it.0.depth + 1).fold(1, u32::max),
            _ => 0,
        };
        let (text, (size, align)) = (kind.spelling(), kind.layout());
        Self(Rc::new(Details { kind, text, size, align, depth }))
    }
}

impl Type {
    pub fn int(bits: u32) -> Self {
        Kind::Int(bits).into()
    }

    /// A pointer to anything in `space`.
    pub fn pointer(space: u32) -> Self {
        Kind::Pointer { space, to: None }.into()
    }

    pub fn kind(&self) -> &Kind {
        &self.0.kind
    }

    pub fn size(&self) -> u64 {
        self.0.size
    }

    pub fn align(&self) -> u64 {
        self.0.align
    }

    /// A vector's element, or else the type itself.
    pub fn lane(&self) -> &Self {
        if let Kind::Vector(element, _) = self.kind() { element } else { self }
    }

    pub fn lanes(&self) -> u32 {
        if let Kind::Vector(_, count) = self.kind() { *count } else { 1 }
    }

    /// A scalar or vector with as many lanes as this, each of them a `lane`.
    pub fn with_lane(&self, lane: Self) -> Self {
        if let Kind::Vector(_, count) = self.kind() {
            Kind::Vector(lane, *count).into()
        } else {
            lane
        }
    }

    /// The width of a number, or of each in a vector.
    pub fn bits(&self) -> Result<u32> {
        match self.lane().kind() {
            Kind::Int(bits) | Kind::Float(bits) => Ok(*bits),
            _ => Err(error(format!("a number is needed, not {self}"))),
        }
    }

    pub fn is_float(&self) -> bool {
        matches!(self.lane().kind(), Kind::Float(_))
    }

    /// The address space of a pointer.
    pub fn space(&self) -> Result<u32> {
        match self.kind() {
            Kind::Pointer { space, .. } => Ok(*space),
            _ => Err(error(format!("a pointer is needed, not {self}"))),
        }
    }

    /// A pointer to the same type in private memory. Anything else is unchanged.
    pub fn in_private_space(&self) -> Self {
        match *self.kind() {
            Kind::Pointer { to, .. } => Kind::Pointer { space: space::PRIVATE, to }.into(),
            _ => self.clone(),
        }
    }

    /// The number of members in a composite; `None` for anything else.
    pub fn member_count(&self) -> Option<u64> {
        match self.kind() {
            Kind::Vector(_, count) => Some((*count).into()),
            Kind::Array(_, count) => Some(*count),
            Kind::Struct { fields, .. } => Some(fields.len() as u64),
            _ => None,
        }
    }

    pub fn member(&self, index: u64) -> Result<&Self> {
        match self.kind() {
            _ if self.member_count().is_none_or(|count| index >= count) => {
                Err(error(format!("{self} has no member {index}")))
            }
            Kind::Struct { fields, .. } => Ok(&fields[index as usize]),
            Kind::Array(element, _) => Ok(element),
            _ => Ok(self.lane()),
        }
    }

    /// OpenCL C's name for a scalar or vector.
    pub fn number_name(&self, is_signed: bool) -> Result<String> {
        let name = match (self.is_float(), self.bits()?) {
            (true, _) => self.lane().to_string(),
            (_, 1) => "bool".into(),
            (_, bits) => {
                let name = ["char", "short", "int", "long"][bits.ilog2() as usize - 3];
                format!("{}{name}", if is_signed { "" } else { "u" })
            }
        };
        Ok(name + &self.lane_suffix())
    }

    /// The number of lanes as it ends a name in OpenCL C.
    pub fn lane_suffix(&self) -> String {
        if self.lanes() == 1 { String::new() } else { self.lanes().to_string() }
    }
}

impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        self.0.text == other.0.text
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.text)
    }
}

fn address_space(operands: &mut Words) -> Result<u32> {
    match operands.named(StorageClass::from_u32)? {
        // Each function copies the built-in variables that it uses.
        StorageClass::Function | StorageClass::Input => Ok(space::PRIVATE),
        StorageClass::CrossWorkgroup => Ok(space::GLOBAL),
        StorageClass::UniformConstant => Ok(space::CONSTANT),
        StorageClass::Workgroup => Ok(space::LOCAL),
        StorageClass::Generic => Ok(space::GENERIC),
        class => unsupported(format_args!("the storage class {class:?}")),
    }
}

fn image(mut operands: Words) -> Result<Image> {
    let [_sampled_type] = operands.array()?;
    let dim = operands.named(Dim::from_u32)?;
    let [depth, arrayed, multisampled, _sampled, _format] = operands.array()?;
    let access = operands.named(AccessQualifier::from_u32)?;
    match (dim, multisampled) {
        (Dim::Dim1D | Dim::Dim2D | Dim::Dim3D | Dim::DimBuffer, 0) => {
            Ok(Image { dim, is_depth: depth == 1, is_array: arrayed == 1, access })
        }
        _ => unsupported("this kind of image"),
    }
}

impl Translator<'_> {
    pub(super) fn ty(&self, id: Id) -> Result<Type> {
        self.types.get(&id).cloned().ok_or_else(|| error(format!("%{id} is not a type")))
    }

    /// The type that a pointer points to.
    pub(super) fn pointee(&self, pointer: &Type) -> Result<Type> {
        match pointer.kind() {
            Kind::Pointer { to: Some(id), .. } => self.ty(*id),
            _ => Err(error(format!("a pointer to a known type is needed, not {pointer}"))),
        }
    }

    pub(super) fn forward_pointer(&mut self, mut operands: Words) -> Result<()> {
        let (id, space) = (operands.word()?, address_space(&mut operands)?);
        self.types.entry(id).or_insert_with(|| Kind::Pointer { space, to: None }.into());
        Ok(())
    }

    pub(super) fn declare_type(&mut self, op: Op, mut operands: Words) -> Result<()> {
        let id = operands.word()?;
        let ty = Type::from(self.kind(op, id, operands)?);
        require(ty.size() <= MAX_BYTES && ty.0.depth <= MAX_DEPTH, "the type is too large")?;
        if let Kind::Struct { id: Some(_), fields, is_packed } = ty.kind() {
            let [open, close] = if *is_packed { ["<{", "}>"] } else { ["{", "}"] };
            self.write(format_args!("{ty} = type {open} {} {close}", joined(fields)));
        }
        let earlier = self.types.insert(id, ty.clone());
        let is_announcement =
            |it: Type| matches!(it.kind(), Kind::Pointer { to: None, .. }) && it == ty;
        require(earlier.is_none_or(is_announcement), "its result is defined twice")
    }

    fn kind(&self, op: Op, id: Id, mut operands: Words) -> Result<Kind> {
        let all = |ids: &[Id]| ids.iter().map(|&id| self.ty(id)).collect::<Result<Vec<_>>>();
        Ok(match op {
            Op::TypeVoid => Kind::Void,
            Op::TypeBool => Kind::Int(1),
            Op::TypeInt => match operands.word()? {
                bits @ (8 | 16 | 32 | 64) => Kind::Int(bits),
                bits => return unsupported(format_args!("integers of {bits} bits")),
            },
            Op::TypeFloat => match operands.rest() {
                &[bits @ (16 | 32 | 64)] => Kind::Float(bits),
                _ => return unsupported("this floating-point type"),
            },
            Op::TypeVector => {
                let (element, count) = (self.ty(operands.word()?)?, operands.word()?);
                let is_scalar = element.bits().is_ok() && element.lanes() == 1;
                require(is_scalar && matches!(count, 2..=4 | 8 | 16), "OpenCL has no such vector")?;
                Kind::Vector(element, count)
            }
            Op::TypeArray => {
                let [element, length] = operands.array()?;
                Kind::Array(self.ty(element)?, self.known(length)?.bits()?)
            }
            Op::TypeStruct => {
                let is_packed = self.notes.has(id, Decoration::CPacked);
                Kind::Struct { id: Some(id), fields: all(operands.rest())?, is_packed }
            }
            Op::TypeOpaque => Kind::Opaque(operands.string()?),
            Op::TypePointer => {
                Kind::Pointer { space: address_space(&mut operands)?, to: Some(operands.word()?) }
            }
            Op::TypeFunction => {
                Kind::Function { result: self.ty(operands.word()?)?, params: all(operands.rest())? }
            }
            Op::TypeImage => Kind::Image(image(operands)?),
            Op::TypeSampler => Kind::Sampler,
            Op::TypeSampledImage => {
                let fields = vec![self.ty(operands.word()?)?, Kind::Sampler.into()];
                Kind::Struct { id: None, fields, is_packed: false }
            }
            Op::TypeEvent => Kind::Event,
            Op::TypePipe => match operands.named(AccessQualifier::from_u32)? {
                AccessQualifier::ReadWrite => {
                    return unsupported("a pipe that is read and written");
                }
                access => Kind::Pipe(access),
            },
            Op::TypeReserveId => Kind::Reservation,
            Op::TypeDeviceEvent => Kind::DeviceEvent,
            Op::TypeQueue => Kind::Queue,
            _ => return unsupported("this type"),
        })
    }
}
