//! SPIR-V to the LLVM IR that clang would make of the same program for `spir64`.
//!
//! The result is text. Every LLVM reads it, and LLVM's parser and verifier then check the types,
//! scopes and dominance of a module that nothing else has validated. Built-in functions become
//! calls of their OpenCL C names, so libocl and the importer serve both languages.

mod arithmetic;
mod bits;
mod call;
mod composite;
mod constant;
mod convert;
mod enqueue;
mod function;
mod group;
mod image;
mod kernel;
mod library;
mod memory;
mod notes;
mod pipe;
mod synchronise;
mod types;
mod value;
mod variable;

use std::collections::BTreeMap;
use std::fmt::Display;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{AddressingModel, Capability, MemoryModel, Op};

use self::function::Body;
use self::kernel::EntryPoint;
use self::notes::Notes;
use self::types::{Kind, Type};
use self::value::Value;
use self::variable::Recipe;
use crate::module::{Instruction, Words};
use crate::{Id, Module, Result, error, require, support, unsupported};

const HEADER: &str = "target triple = \"spir64\"\ntarget datalayout = \"e-i64:64-v16:16-v24:32-\
                      v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1\"\n";

/// The module in LLVM's assembly language.
///
/// `specialised` has the bits of specialisation constants by their `SpecId`. `has` says whether the
/// device has an extension or a feature of OpenCL C.
pub fn translate(
    module: &Module,
    specialised: &BTreeMap<u32, u64>,
    has: &dyn Fn(&str) -> bool,
) -> Result<String> {
    let mut translator = Translator {
        specialised,
        has,
        notes: Notes::default(),
        types: FxHashMap::default(),
        values: FxHashMap::default(),
        recipes: FxHashMap::default(),
        signatures: FxHashMap::default(),
        entry_points: Vec::new(),
        body: Body::default(),
        text: HEADER.to_owned(),
        declarations: BTreeMap::new(),
        definitions: FxHashSet::default(),
        counter: 0,
    };
    for Instruction { op, operands, .. } in module.instructions() {
        if let (Op::Function, &[_, id, _, signature]) = (op, operands.0) {
            translator.signatures.insert(id, signature);
        }
    }
    let instructions: Vec<_> = module.instructions().collect();
    for part in instructions.split_inclusive(|it| it.op == Op::FunctionEnd) {
        let is_label = |it: &Instruction| it.op == Op::Label;
        let start = part.iter().position(is_label).unwrap_or(part.len() - 1);
        let (blocks, end) = part[start..].split_at(part.len() - start - 1);
        translator.run(&part[..start])?;
        translator.blocks(blocks)?;
        translator.run(end)?;
    }
    translator.finish()
}

struct Translator<'a> {
    specialised: &'a BTreeMap<u32, u64>,
    has: &'a dyn Fn(&str) -> bool,
    notes: Notes<'a>,
    types: FxHashMap<Id, Type>,
    values: FxHashMap<Id, Value>,
    /// The values that SPIR-V declares once, and that each function has to make for itself.
    recipes: FxHashMap<Id, Recipe>,
    /// The type of each function, including those further on.
    signatures: FxHashMap<Id, Id>,
    entry_points: Vec<EntryPoint<'a>>,
    /// The function that is being translated.
    body: Body<'a>,
    /// What is finished.
    text: String,
    /// The declaration of each function that is called, by its symbol.
    declarations: BTreeMap<String, String>,
    /// The symbols that need no declaration.
    definitions: FxHashSet<String>,
    counter: u64,
}

/// An instruction that has a result.
struct Operation<'a> {
    op: Op,
    ty: Type,
    id: Id,
    operands: Words<'a>,
}

impl<'a> Translator<'a> {
    fn run(&mut self, instructions: &[Instruction<'a>]) -> Result<()> {
        instructions.iter().try_for_each(|&Instruction { op, operands, position }| {
            let located = |why| error(format!("Op{op:?} at word {position}: {why}"));
            self.instruction(op, operands).map_err(located)
        })
    }

    fn instruction(&mut self, op: Op, mut operands: Words<'a>) -> Result<()> {
        match op {
            _ if self.notes.read(op, operands)? => Ok(()),
            Op::Capability => self.capability(operands.named(Capability::from_u32)?),
            Op::MemoryModel => memory_model(operands),
            Op::EntryPoint => self.entry_point(operands),
            Op::ExecutionMode | Op::ExecutionModeId => self.execution_mode(operands),
            // A pointer's type in LLVM does not depend on what it points to.
            Op::TypeForwardPointer => self.forward_pointer(operands),
            _ if op.is_type() => self.declare_type(op, operands),
            Op::Function => self.begin_function(operands),
            Op::FunctionParameter => self.parameter(operands),
            Op::Label => self.begin_block(operands.word()?),
            Op::FunctionEnd => self.end_function(),
            Op::ExtInst if self.notes.is_debug_info(operands) => Ok(()),
            Op::ConstantSampler => self.constant_sampler(operands),
            Op::Variable if !self.body.is_in_block() => self.global_variable(operands),
            _ if op.is_constant() || op == Op::Undef => {
                let operation = self.operation(op, operands)?;
                let (id, ty) = (operation.id, operation.ty.clone());
                let value = self.constant(operation)?;
                self.define(id, ty, value)
            }
            _ => {
                require(self.body.is_in_block(), "it is outside any block")?;
                self.statement(op, operands)
            }
        }
    }

    fn statement(&mut self, op: Op, operands: Words<'a>) -> Result<()> {
        match op {
            Op::Branch
            | Op::BranchConditional
            | Op::Switch
            | Op::Return
            | Op::ReturnValue
            | Op::Unreachable => self.end_block(op, operands),
            Op::LoopMerge => self.loop_merge(operands),
            // The inliner marks lifetimes, and the importer finds the structure itself.
            Op::SelectionMerge | Op::LifetimeStart | Op::LifetimeStop | Op::AssumeTrueKHR => Ok(()),
            Op::Store => self.store(operands),
            Op::CopyMemory | Op::CopyMemorySized => self.copy_memory(op, operands),
            Op::ImageWrite => self.image_write(operands),
            Op::ControlBarrier | Op::MemoryBarrier => self.barrier(op, operands),
            Op::GroupWaitEvents => self.wait_events(operands),
            Op::AtomicStore | Op::AtomicFlagClear => self.atomic_store(op, operands),
            Op::CommitReadPipe
            | Op::CommitWritePipe
            | Op::GroupCommitReadPipe
            | Op::GroupCommitWritePipe => {
                self.pipe_call(op, &Kind::Void.into(), operands).map(drop)
            }
            Op::RetainEvent
            | Op::ReleaseEvent
            | Op::SetUserEventStatus
            | Op::CaptureEventProfilingInfo => self.change_event(op, operands),
            _ => {
                let mut operation = self.operation(op, operands)?;
                self.follow_built_in(&mut operation);
                let value = self.evaluate(&mut operation)?;
                self.define(operation.id, operation.ty, value)
            }
        }
    }

    fn operation(&self, op: Op, mut operands: Words<'a>) -> Result<Operation<'a>> {
        let [ty, id] = operands.array()?;
        Ok(Operation { op, ty: self.ty(ty)?, id, operands })
    }

    fn evaluate(&mut self, operation: &mut Operation<'a>) -> Result<Value> {
        // Each gives `None`, and reads no operand, for an instruction that is not of its kind.
        let kinds = [
            Self::arithmetic,
            Self::memory,
            Self::composite,
            Self::conversion,
            Self::image,
            Self::atomic,
            Self::bits,
            Self::group,
            Self::pipe,
            Self::enqueue,
        ];
        for kind in kinds {
            if let Some(value) = kind(self, operation)? {
                return Ok(value);
            }
        }
        match operation.op {
            Op::Phi => Ok(self.phi(operation)),
            Op::FunctionCall => self.function_call(operation),
            Op::ExtInst => self.library_call(operation),
            Op::GroupAsyncCopy => self.async_copy(operation),
            Op::CopyObject | Op::ExpectKHR => self.operand(operation),
            _ => unsupported("this instruction"),
        }
    }

    fn capability(&self, capability: Capability) -> Result<()> {
        let is_present = support::accepts(capability, self.has);
        if is_present { Ok(()) } else { unsupported(format_args!("the capability {capability:?}")) }
    }

    /// A number that no other name in the module has.
    fn unique(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }

    /// Adds a line outside any function.
    fn write(&mut self, line: impl Display) {
        self.text += &format!("{line}\n");
    }

    fn finish(mut self) -> Result<String> {
        for entry_point in std::mem::take(&mut self.entry_points) {
            let name = &entry_point.name;
            self.kernel(&entry_point).map_err(|why| error(format!("kernel '{name}': {why}")))?;
        }
        for (symbol, declaration) in std::mem::take(&mut self.declarations) {
            if !self.definitions.contains(&symbol) {
                self.write(declaration);
            }
        }
        Ok(self.text)
    }
}

fn memory_model(mut operands: Words) -> Result<()> {
    match (operands.named(AddressingModel::from_u32)?, operands.named(MemoryModel::from_u32)?) {
        (AddressingModel::Physical64, MemoryModel::OpenCL) => Ok(()),
        (addressing, memory) => Err(error(format!(
            "the module is for {addressing:?} {memory:?}, and the device is Physical64 OpenCL"
        ))),
    }
}

/// `text` as LLVM quotes a name or a string.
fn quoted(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

fn joined(items: impl IntoIterator<Item: Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
