//! Barriers, atomics and asynchronous copies.

use spirv::{MemorySemantics, Op, Scope};

use super::call::Arg::{self, Signed, Unsigned};
use super::types::{Kind, Type, space};
use super::value::Value;
use super::{Operation, Translator};
use crate::module::Words;
use crate::{Id, Result, require, unsupported};

/// OpenCL C's `CLK_*_MEM_FENCE` flags, with the memory that each orders.
const FENCE_FLAGS: [(u64, MemorySemantics); 3] = [
    (1, MemorySemantics::WORKGROUP_MEMORY),
    (2, MemorySemantics::CROSS_WORKGROUP_MEMORY),
    (4, MemorySemantics::IMAGE_MEMORY),
];

fn update_name(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::AtomicExchange | Op::AtomicFlagTestAndSet => "xchg",
        Op::AtomicIAdd | Op::AtomicIIncrement => "add",
        Op::AtomicISub | Op::AtomicIDecrement => "sub",
        Op::AtomicSMin => "min",
        Op::AtomicUMin => "umin",
        Op::AtomicSMax => "max",
        Op::AtomicUMax => "umax",
        Op::AtomicAnd => "and",
        Op::AtomicOr => "or",
        Op::AtomicXor => "xor",
        _ => return None,
    })
}

impl<'a> Translator<'a> {
    fn require_group_scope(&self, scope: Id) -> Result<()> {
        match self.known(scope)?.bits()? {
            scope if scope == Scope::Workgroup as u64 => Ok(()),
            _ => unsupported("a scope of execution other than Workgroup"),
        }
    }

    pub(super) fn barrier(&mut self, op: Op, mut operands: Words) -> Result<()> {
        if op == Op::ControlBarrier {
            self.require_group_scope(operands.word()?)?;
        }
        let [_memory_scope, semantics] = operands.array()?;
        // Semantics that are not constant fence everything.
        let semantics = self.value(semantics)?.bits().unwrap_or(u64::MAX);
        let flags = FENCE_FLAGS.iter().filter(|it| semantics & u64::from(it.1.bits()) != 0);
        let flags = Value::int(32, flags.map(|it| it.0).sum());
        let name = if op == Op::ControlBarrier { "barrier" } else { "mem_fence" };
        self.builtin(name, &Kind::Void.into(), &[Unsigned(&flags)]).map(drop)
    }

    /// The pointer of an atomic instruction. As in libocl, every order gets the strongest.
    fn atomic_pointer(&mut self, operands: &mut Words) -> Result<Value> {
        let [pointer, _scope, _semantics] = operands.array()?;
        self.value(pointer)
    }

    pub(super) fn atomic(&mut self, operation: &mut Operation<'a>) -> Result<Option<Value>> {
        let (op, ty) = (operation.op, operation.ty.clone());
        Ok(Some(match op {
            _ if let Some(name) = update_name(op) => {
                let pointer = self.atomic_pointer(&mut operation.operands)?;
                let value = match op {
                    Op::AtomicFlagTestAndSet => Value::int(32, 1),
                    Op::AtomicIIncrement | Op::AtomicIDecrement => Value::number(&ty, 1)?,
                    _ => self.operand(operation)?,
                };
                let old = self
                    .emit(&value.ty, format_args!("atomicrmw {name} {pointer}, {value} seq_cst"));
                match op {
                    Op::AtomicFlagTestAndSet => {
                        self.compare("icmp ne", &old, &Value::zero(&old.ty))
                    }
                    _ => old,
                }
            }
            Op::AtomicLoad => {
                let (pointer, align) = (self.atomic_pointer(&mut operation.operands)?, ty.align());
                self.emit(&ty, format_args!("load atomic {ty}, {pointer} seq_cst, align {align}"))
            }
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                let pointer = self.atomic_pointer(&mut operation.operands)?;
                let [_semantics_if_unequal] = operation.operands.array()?;
                let (new, expected) = self.pair(operation)?;
                let fields = vec![new.ty.clone(), Type::int(1)];
                let outcome = self.emit(
                    &Kind::Struct { id: None, fields, is_packed: false }.into(),
                    format_args!("cmpxchg {pointer}, {expected}, {new} seq_cst seq_cst"),
                );
                self.extract(&outcome, 0)?
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn atomic_store(&mut self, op: Op, mut operands: Words) -> Result<()> {
        let pointer = self.atomic_pointer(&mut operands)?;
        let value = match op {
            Op::AtomicFlagClear => Value::int(32, 0),
            _ => self.value(operands.word()?)?,
        };
        let align = value.ty.align();
        self.effect(format_args!("store atomic {value}, {pointer} seq_cst, align {align}"));
        Ok(())
    }

    pub(super) fn async_copy(&mut self, operation: &mut Operation) -> Result<Value> {
        self.require_group_scope(operation.operands.word()?)?;
        let ids = operation.operands.array::<5>()?;
        let [to, from, count, stride, event] = ids.map(|id| self.value(id));
        let (to, from, event) = (to?, from?, event?);
        let (count, stride) = (self.resize(&count?, 64, false)?, self.resize(&stride?, 64, false)?);
        require(matches!(event.ty.kind(), Kind::Event), "its last operand is not an event")?;
        // Only the size matters, and libocl has no copy of halves.
        let element = self.pointee(&to.ty)?;
        let element = element.with_lane(Type::int(element.bits()?));
        let args = [
            Arg::Pointer { value: &to, to: &element, is_const: false },
            Arg::Pointer { value: &from, to: &element, is_const: true },
            Unsigned(&count),
            Unsigned(&stride),
            Signed(&event),
        ];
        self.builtin("async_work_group_strided_copy", &event.ty, &args)
    }

    /// Events carry nothing, so their list is left out. It is often behind a generic pointer.
    pub(super) fn wait_events(&mut self, mut operands: Words) -> Result<()> {
        self.require_group_scope(operands.word()?)?;
        let none = Value::zero(&Kind::Pointer { space: space::PRIVATE, to: None }.into());
        let list = Arg::Pointer { value: &none, to: &Kind::Event.into(), is_const: false };
        let args = [Signed(&Value::int(32, 0)), list];
        self.builtin("wait_group_events", &Kind::Void.into(), &args).map(drop)
    }
}
