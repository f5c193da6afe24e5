//! A safe view of types and their layout in memory.

use std::fmt;
use std::marker::PhantomData;

use llvm_sys::LLVMTypeKind as Kind;
use llvm_sys::core as api;
use llvm_sys::prelude::LLVMTypeRef;
use llvm_sys::target::{self, LLVMTargetDataRef};

use crate::{Module, take_message};

/// A type. It displays as LLVM spells it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type<'m>(pub(crate) LLVMTypeRef, pub(crate) PhantomData<&'m ()>);

/// What a type is made of.
pub enum Shape<'m> {
    /// No value.
    Void,
    /// An integer with this many bits.
    Int(u32),
    /// An IEEE number with this many bits: 16, 32 or 64.
    Float(u32),
    /// A pointer into the address space with this number.
    Pointer(u32),
    /// A vector of so many elements.
    Vector(Type<'m>, u32),
    /// An array of so many elements.
    Array(Type<'m>, u64),
    /// A structure with these fields.
    Struct(Vec<Type<'m>>),
    /// A type that only the target understands, such as an image.
    Opaque,
    /// Anything else.
    Other,
}

impl<'m> Type<'m> {
    /// What it is made of.
    pub fn shape(self) -> Shape<'m> {
        let (raw, wrap) = (self.0, |raw| Self(raw, PhantomData));
        // SAFETY: the type is live, and each query suits its kind.
        unsafe {
            match api::LLVMGetTypeKind(raw) {
                Kind::LLVMVoidTypeKind => Shape::Void,
                Kind::LLVMIntegerTypeKind => Shape::Int(api::LLVMGetIntTypeWidth(raw)),
                Kind::LLVMHalfTypeKind => Shape::Float(16),
                Kind::LLVMFloatTypeKind => Shape::Float(32),
                Kind::LLVMDoubleTypeKind => Shape::Float(64),
                Kind::LLVMPointerTypeKind => Shape::Pointer(api::LLVMGetPointerAddressSpace(raw)),
                Kind::LLVMVectorTypeKind => {
                    Shape::Vector(wrap(api::LLVMGetElementType(raw)), api::LLVMGetVectorSize(raw))
                }
                Kind::LLVMArrayTypeKind => {
                    Shape::Array(wrap(api::LLVMGetElementType(raw)), api::LLVMGetArrayLength2(raw))
                }
                Kind::LLVMStructTypeKind => Shape::Struct(
                    (0..api::LLVMCountStructElementTypes(raw))
                        .map(|index| wrap(api::LLVMStructGetTypeAtIndex(raw, index)))
                        .collect(),
                ),
                Kind::LLVMTargetExtTypeKind => Shape::Opaque,
                _ => Shape::Other,
            }
        }
    }

    /// A vector's element and length, or the type itself and 1.
    pub fn lanes(self) -> (Self, u32) {
        match self.shape() {
            Shape::Vector(element, count) => (element, count),
            _ => (self, 1),
        }
    }

    /// The width of an integer, or of the elements of a vector of them.
    pub fn int_bits(self) -> Option<u32> {
        match self.lanes().0.shape() {
            Shape::Int(bits) => Some(bits),
            _ => None,
        }
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // SAFETY: the type is live, and the text is ours to free.
        f.write_str(&unsafe { take_message(api::LLVMPrintTypeToString(self.0)) })
    }
}

/// How a module lays types out in memory. Sizes are in bytes.
#[derive(Clone, Copy)]
pub struct Layout<'m>(LLVMTargetDataRef, PhantomData<&'m ()>);

impl<'m> Layout<'m> {
    /// The layout of `module`.
    pub fn of(module: &'m Module) -> Self {
        // SAFETY: the module is live.
        Self(unsafe { target::LLVMGetModuleDataLayout(module.raw()) }, PhantomData)
    }

    /// The distance between neighbours in an array.
    pub fn size(self, ty: Type) -> u64 {
        // SAFETY: both handles are live, and the type has a size.
        unsafe { target::LLVMABISizeOfType(self.0, sized(ty)) }
    }

    /// The least alignment.
    pub fn align(self, ty: Type) -> u32 {
        // SAFETY: both handles are live, and the type has a size.
        unsafe { target::LLVMABIAlignmentOfType(self.0, sized(ty)) }
    }

    /// Where a field of a structure starts.
    pub fn offset(self, ty: Type, field: usize) -> u64 {
        assert!(matches!(ty.shape(), Shape::Struct(fields) if field < fields.len()));
        // SAFETY: both handles are live, and the field exists.
        unsafe { target::LLVMOffsetOfElement(self.0, sized(ty), field as u32) }
    }
}

fn sized(ty: Type) -> LLVMTypeRef {
    // SAFETY: the type is live.
    assert!(unsafe { api::LLVMTypeIsSized(ty.0) } != 0, "{ty} has no size");
    ty.0
}
