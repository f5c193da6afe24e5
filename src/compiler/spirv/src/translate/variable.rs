//! Variables: a function's, the module's, and the built-in ones.

use std::mem;

use spirv::{BuiltIn, Decoration, LinkageType, Op, StorageClass};

use super::call::Arg::Unsigned;
use super::types::{Kind, Type, space};
use super::value::Value;
use super::{Operation, Translator, quoted};
use crate::module::Words;
use crate::{Id, Result, require, unsupported};

/// How a function makes one of the module's values.
#[derive(Clone)]
pub enum Recipe {
    /// A pointer of this type to the answers of a work-item function.
    BuiltIn(Type, &'static str),
    /// The sampler that OpenCL C initialises with this number.
    Sampler(u32),
}

fn work_item_function(variable: BuiltIn) -> Result<&'static str> {
    Ok(match variable {
        BuiltIn::WorkDim => "get_work_dim",
        BuiltIn::GlobalSize => "get_global_size",
        BuiltIn::GlobalInvocationId => "get_global_id",
        BuiltIn::GlobalOffset => "get_global_offset",
        BuiltIn::GlobalLinearId => "get_global_linear_id",
        BuiltIn::WorkgroupSize => "get_local_size",
        BuiltIn::EnqueuedWorkgroupSize => "get_enqueued_local_size",
        BuiltIn::LocalInvocationId => "get_local_id",
        BuiltIn::LocalInvocationIndex => "get_local_linear_id",
        BuiltIn::NumWorkgroups => "get_num_groups",
        BuiltIn::WorkgroupId => "get_group_id",
        BuiltIn::SubgroupSize => "get_sub_group_size",
        BuiltIn::SubgroupMaxSize => "get_max_sub_group_size",
        BuiltIn::NumSubgroups => "get_num_sub_groups",
        BuiltIn::NumEnqueuedSubgroups => "get_enqueued_num_sub_groups",
        BuiltIn::SubgroupId => "get_sub_group_id",
        BuiltIn::SubgroupLocalInvocationId => "get_sub_group_local_id",
        BuiltIn::SubgroupEqMask => "get_sub_group_eq_mask",
        BuiltIn::SubgroupGeMask => "get_sub_group_ge_mask",
        BuiltIn::SubgroupGtMask => "get_sub_group_gt_mask",
        BuiltIn::SubgroupLeMask => "get_sub_group_le_mask",
        BuiltIn::SubgroupLtMask => "get_sub_group_lt_mask",
        _ => return unsupported(format_args!("the built-in variable {variable:?}")),
    })
}

/// Whether a work-item function gives a whole vector. The others take an axis, or give a scalar.
pub fn is_mask(function: &str) -> bool {
    function.ends_with("_mask")
}

impl Translator<'_> {
    pub(super) fn global_variable(&mut self, mut operands: Words) -> Result<()> {
        let (pointer, id) = (self.ty(operands.word()?)?, operands.word()?);
        let class = operands.named(StorageClass::from_u32)?;
        if let Some(mut variable) = self.notes.find(id, Decoration::BuiltIn) {
            let function = work_item_function(variable.named(BuiltIn::from_u32)?)?;
            // It should be an Input, but older Khronos translators chose other storage classes.
            self.recipes.insert(id, Recipe::BuiltIn(pointer.in_private_space(), function));
            return Ok(());
        }
        require(class != StorageClass::Input, "an Input is not a built-in variable")?;

        let (ty, space) = (self.pointee(&pointer)?, pointer.space()?);
        let contents = match operands.optional() {
            Some(initializer) => self.known(initializer)?,
            None if space == space::LOCAL => Value::undefined(&ty),
            None => Value::zero(&ty),
        };
        require(contents.ty == ty, "its initialiser does not suit its type")?;
        let (symbol, linkage, contents) = match self.notes.linkage(id)? {
            None => (self.notes.private_symbol(id), "internal", contents.to_string()),
            Some((name, linkage)) => {
                let symbol = format!("@{}", quoted(&name));
                match linkage {
                    LinkageType::Import => (symbol, "external", ty.to_string()),
                    LinkageType::Export => (symbol, "", contents.to_string()),
                    LinkageType::LinkOnceODR => (symbol, "weak_odr", contents.to_string()),
                }
            }
        };
        let is_read_only = space == space::CONSTANT || self.notes.has(id, Decoration::Constant);
        let kind = if is_read_only { "constant" } else { "global" };
        let align = self.notes.alignment(id).max(ty.align());
        self.write(format_args!(
            "{symbol} = {linkage} addrspace({space}) {kind} {contents}, align {align}"
        ));
        self.define(id, pointer.clone(), Value::new(&pointer, symbol))
    }

    pub(super) fn function_variable(&mut self, operation: &mut Operation) -> Result<Value> {
        let class = operation.operands.named(StorageClass::from_u32)?;
        require(class == StorageClass::Function, "its storage class is not Function")?;
        let ty = self.pointee(&operation.ty)?;
        let align = self.notes.alignment(operation.id).max(ty.align());
        let pointer = self.in_prologue(|this| this.allocate(&ty, align));
        if !operation.operands.is_empty() {
            let contents = self.operand(operation)?;
            require(contents.ty == ty, "its initialiser does not suit its type")?;
            self.effect(format_args!("store {contents}, {pointer}, align {align}"));
        }
        Ok(pointer)
    }

    /// Keeps a pointer that is derived from a built-in variable in private memory, where the
    /// function's copy is, whatever its type says.
    pub(super) fn follow_built_in(&self, operation: &mut Operation) {
        use Op::{
            AccessChain, Bitcast, InBoundsAccessChain, InBoundsPtrAccessChain, PtrAccessChain,
        };
        let (
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain | Bitcast,
            [base, ..],
        ) = (operation.op, operation.operands.0)
        else {
            return;
        };
        let is_private = self.known(*base).is_ok_and(|it| it.ty.space() == Ok(space::PRIVATE));
        if is_private || self.recipes.contains_key(base) {
            operation.ty = operation.ty.in_private_space();
        }
    }

    pub(super) fn allocate(&mut self, ty: impl std::fmt::Display, align: u64) -> Value {
        self.emit(&Type::pointer(space::PRIVATE), format_args!("alloca {ty}, align {align}"))
    }

    /// Runs `write`, whose code goes to the start of the function.
    pub(super) fn in_prologue<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let code = mem::take(&mut self.body.code);
        let result = write(self);
        self.body.prologue += &mem::replace(&mut self.body.code, code);
        result
    }

    /// The current function's copy of the value `id`.
    pub(super) fn prepare(&mut self, id: Id, recipe: Recipe) -> Result<Value> {
        if let Some(value) = self.body.prepared.get(&id) {
            return Ok(value.clone());
        }
        let value = self.in_prologue(|this| match recipe {
            Recipe::BuiltIn(pointer, function) => this.built_in(&pointer, function),
            Recipe::Sampler(bits) => {
                let (ty, bits) = (Kind::Sampler.into(), Value::int(32, bits.into()));
                Ok(this.external("__translate_sampler_initializer", &ty, &[&bits]))
            }
        })?;
        self.body.prepared.insert(id, value.clone());
        Ok(value)
    }

    /// A private variable with the answers of `function`. LLVM removes it, and the unused answers.
    fn built_in(&mut self, pointer: &Type, function: &str) -> Result<Value> {
        let ty = self.pointee(pointer)?;
        let contents = if is_mask(function) {
            require(ty.lanes() == 4 && ty.bits()? == 32, "a mask is not four words")?;
            self.builtin(function, &ty, &[])?
        } else {
            let axes =
                (0..ty.lanes()).map(|axis| (ty.lanes() > 1).then(|| Value::int(32, axis.into())));
            let answers =
                axes.map(|axis| self.ask_work_item(function, axis, &ty)).collect::<Result<_>>()?;
            self.vector_of(&ty, answers)?
        };
        let copy = self.allocate(&ty, ty.align());
        self.effect(format_args!("store {contents}, {copy}, align {}", ty.align()));
        Ok(Value::new(pointer, copy.text))
    }

    /// The answer of a work-item function, as a lane of `ty`.
    pub(super) fn ask_work_item(
        &mut self,
        function: &str,
        axis: Option<Value>,
        ty: &Type,
    ) -> Result<Value> {
        let is_narrow = function == "get_work_dim" || function.contains("sub_group");
        let result = Type::int(if is_narrow { 32 } else { 64 });
        let axis = axis.map(|axis| self.resize(&axis, 32, false)).transpose()?;
        let answer = self.builtin(function, &result, axis.as_ref().map(Unsigned).as_slice())?;
        self.resize(&answer, ty.bits()?, false)
    }
}
