//! Optimised LLVM IR to Cruller IR.
//!
//! Each LLVM value becomes a flat list of scalars, its *parts*: see [`types`]. The kernels must
//! have no calls left but those of intrinsics, only two-way branches, and loops in LCSSA form.

mod address;
mod atomic;
mod block;
mod builtin;
mod constant;
mod control;
mod copy;
mod float;
mod generic;
mod half;
mod image;
mod instruction;
mod int;
mod intrinsic;
mod memory;
mod printf;
mod signature;
#[cfg(test)]
mod tests;
mod types;
mod variables;

use std::fmt::Display;

use cruller_binary::{Access, Arg, ArgKind, Signature};
use cruller_ir::{Builder, Function, Module, Value, ValueList, Values};
use cruller_llvm::{self as llvm, Layout};
use rustc_hash::FxHashMap;

pub use self::block::moves_block;
pub use self::builtin::LOW_HALF_SUFFIX;
use self::constant::ConstantData;
pub use self::constant::variable_bytes;
pub use self::generic::{GENERIC, NARROWING_FUNCTIONS};
pub use self::image::MAKE_SAMPLER;
use self::int::Int;
use self::memory::Address;
pub use self::signature::{required_group_size, required_sub_group_size};
pub use self::types::space_of;
use self::variables::Variables;
pub use self::variables::check_variable_sizes;
use crate::cfg::Cfg;
use crate::{Failure, Settings};

/// What a kernel does that cannot be imported, worded to follow the kernel's name.
type Refusal = String;
type Result<T> = std::result::Result<T, Refusal>;

fn unsupported<T>(what: impl Display) -> Result<T> {
    Err(format!("uses {what}, which this device does not support"))
}

pub fn run(module: &llvm::Module, settings: Settings) -> std::result::Result<Module, Failure> {
    let layout = Layout::of(module);
    let constants = ConstantData::new(module, settings)
        .map_err(|why| Failure::program(format!("the program {why}")))?;
    let mut kernels = Vec::new();
    for kernel in module.functions().filter(|it| it.is_kernel() && it.is_defined()) {
        let refused = |why| Failure::program(format!("kernel '{}' {why}", kernel.name()));
        kernels.push(import_kernel(kernel, layout, &constants, settings).map_err(refused)?);
    }
    Ok(Module {
        kernels,
        constant_data: constants.bytes,
        constant_relocations: constants.relocations,
        zeroed_bytes: constants.zeroed_bytes as u32,
        variable_bytes: settings.variable_bytes,
    })
}

fn import_kernel<'m>(
    kernel: llvm::Function<'m>,
    layout: Layout<'m>,
    constants: &ConstantData<'m>,
    settings: Settings,
) -> Result<Function> {
    let cfg = Cfg::new(kernel);
    let mut signature = signature::of(kernel, layout, settings)?;
    // Clang checks this of OpenCL C, but nothing has checked SPIR.
    let is_read_write =
        |arg: &Arg| matches!(arg.kind, ArgKind::Image(ty) if ty.access == Access::ReadWrite);
    if !settings.has_read_write_images && signature.args.iter().any(is_read_write) {
        return unsupported("a read_write image");
    }
    let variables = Variables::lay_out(kernel, &cfg, layout, settings)?;
    signature.local_bytes = variables.local_bytes;
    let private_bytes = variables.private_bytes;

    let mut values = Values::default();
    let mut b = Builder::new(&mut values);
    let mut importer = Importer {
        kernel,
        signature: &signature,
        layout,
        settings,
        constants,
        variables,
        parts: FxHashMap::default(),
        in_arguments: FxHashMap::default(),
    };
    importer.arguments(&mut b)?;
    importer.variables.initialise(&mut b);
    let exit = control::import(&mut importer, &mut b, &cfg)?;
    let body = b.finish(exit);
    Ok(Function { signature, private_bytes, values, body })
}

/// The state of one kernel's import.
struct Importer<'a, 'm> {
    kernel: llvm::Function<'m>,
    signature: &'a Signature,
    layout: Layout<'m>,
    settings: Settings,
    constants: &'a ConstantData<'m>,
    variables: Variables<'m>,
    /// The arguments, and the instructions imported so far.
    parts: FxHashMap<llvm::Value<'m>, ValueList>,
    /// The pointers into by-value arguments that are read in place. They have no parts.
    in_arguments: FxHashMap<llvm::Value<'m>, Address>,
}

impl<'m> Importer<'_, 'm> {
    /// The parts of an operand.
    fn get(&mut self, b: &mut Builder, value: llvm::Value<'m>) -> Result<ValueList> {
        match self.parts.get(&value) {
            Some(parts) => Ok(parts.clone()),
            None => self.constant(b, value),
        }
    }

    /// An operand that has one part.
    fn scalar(&mut self, b: &mut Builder, value: llvm::Value<'m>) -> Result<Value> {
        match self.get(b, value)?[..] {
            [part] => Ok(part),
            _ => unsupported(format_args!("the type {} here", value.ty())),
        }
    }

    /// The lanes of an operand that is an integer or a vector of them.
    fn ints(&mut self, b: &mut Builder, value: llvm::Value<'m>) -> Result<Vec<Int>> {
        let parts = self.get(b, value)?;
        let bits = value.ty().int_bits().expect("the operand is an integer");
        Ok(Int::split(bits, &parts))
    }
}
