//! Barriers, atomics and asynchronous copies.

use spirv::{MemorySemantics, Op, Scope};

use super::call::Arg::{self, Enum, Signed, Unsigned};
use super::types::{Kind, Type, space};
use super::value::Value;
use super::{Operation, Translator};
use crate::module::Words;
use crate::{Id, Result, require};

/// OpenCL C's `CLK_*_MEM_FENCE` flags, with the memory that each orders.
const FENCE_FLAGS: [(u64, MemorySemantics); 3] = [
    (1, MemorySemantics::WORKGROUP_MEMORY),
    (2, MemorySemantics::CROSS_WORKGROUP_MEMORY),
    (4, MemorySemantics::IMAGE_MEMORY),
];

/// What an instruction orders, and for whom.
struct Ordering {
    /// A `memory_scope`.
    scope: Value,
    semantics: MemorySemantics,
}

impl Ordering {
    fn flags(&self) -> Value {
        let flags = FENCE_FLAGS.iter().filter(|it| self.semantics.contains(it.1));
        Value::int(32, flags.map(|it| it.0).sum())
    }
}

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
        require(self.group_name(scope)? == "work_group", "its scope is not Workgroup")
    }

    /// Reads a memory scope and semantics. What is not constant is taken at its strongest.
    fn ordering(&mut self, operands: &mut Words) -> Result<Ordering> {
        let [scope, semantics] = operands.array()?;
        let scope = self.value(scope)?.bits().ok().and_then(|bits| Scope::from_u32(bits as u32));
        // OpenCL C's numbers.
        let scope = match scope {
            Some(Scope::Invocation) => 0,
            Some(Scope::Workgroup) => 1,
            Some(Scope::Device) => 2,
            Some(Scope::Subgroup) => 4,
            _ => 3,
        };
        Ok(Ordering { scope: Value::int(32, scope), semantics: self.semantics(semantics)? })
    }

    fn semantics(&mut self, id: Id) -> Result<MemorySemantics> {
        Ok(MemorySemantics::from_bits_retain(self.value(id)?.bits().unwrap_or(u64::MAX) as u32))
    }

    pub(super) fn barrier(&mut self, op: Op, mut operands: Words) -> Result<()> {
        if op == Op::MemoryBarrier {
            let ordering = self.ordering(&mut operands)?;
            return self.fence(&ordering);
        }
        let name = format!("{}_barrier", self.group_name(operands.word()?)?);
        let ordering = self.ordering(&mut operands)?;
        let args = [Unsigned(&ordering.flags()), Enum("memory_scope", &ordering.scope)];
        self.builtin(&name, &Kind::Void.into(), &args).map(drop)
    }

    fn fence(&mut self, ordering: &Ordering) -> Result<()> {
        // `memory_order_seq_cst`, or else `memory_order_acq_rel`.
        let is_total = ordering.semantics.contains(MemorySemantics::SEQUENTIALLY_CONSISTENT);
        let (flags, order) = (ordering.flags(), Value::int(32, if is_total { 5 } else { 4 }));
        let args =
            [Unsigned(&flags), Enum("memory_order", &order), Enum("memory_scope", &ordering.scope)];
        self.builtin("atomic_work_item_fence", &Kind::Void.into(), &args).map(drop)
    }

    /// Writes a relaxed atomic `access`, between the fences that give it its order.
    fn ordered(&mut self, mut ordering: Ordering, ty: &Type, access: &str) -> Result<Value> {
        let both = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::SEQUENTIALLY_CONSISTENT;
        // The memory that the pointer is to counts too, whether or not it is listed.
        ordering.semantics |=
            MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::CROSS_WORKGROUP_MEMORY;
        if ordering.semantics.intersects(both | MemorySemantics::RELEASE) {
            self.fence(&ordering)?;
        }
        let result = self.emit(ty, access);
        if ordering.semantics.intersects(both | MemorySemantics::ACQUIRE) {
            self.fence(&ordering)?;
        }
        Ok(result)
    }

    /// The operands that every atomic instruction starts with.
    fn atomic_pointer(&mut self, operands: &mut Words) -> Result<(Value, Ordering)> {
        Ok((self.value(operands.word()?)?, self.ordering(operands)?))
    }

    pub(super) fn atomic(&mut self, operation: &mut Operation<'a>) -> Result<Option<Value>> {
        let (op, ty) = (operation.op, operation.ty.clone());
        Ok(Some(match op {
            _ if let Some(name) = update_name(op) => {
                let (pointer, ordering) = self.atomic_pointer(&mut operation.operands)?;
                let value = match op {
                    Op::AtomicFlagTestAndSet => Value::int(32, 1),
                    Op::AtomicIIncrement | Op::AtomicIDecrement => Value::number(&ty, 1)?,
                    _ => self.operand(operation)?,
                };
                let update = format!("atomicrmw {name} {pointer}, {value} monotonic");
                let old = self.ordered(ordering, &value.ty, &update)?;
                match op {
                    Op::AtomicFlagTestAndSet => {
                        self.compare("icmp ne", &old, &Value::zero(&old.ty))
                    }
                    _ => old,
                }
            }
            Op::AtomicLoad => {
                let (pointer, ordering) = self.atomic_pointer(&mut operation.operands)?;
                let load =
                    format!("load atomic volatile {ty}, {pointer} monotonic, align {}", ty.align());
                self.ordered(ordering, &ty, &load)?
            }
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                let (pointer, mut ordering) = self.atomic_pointer(&mut operation.operands)?;
                ordering.semantics |= self.semantics(operation.operands.word()?)?;
                let (new, expected) = self.pair(operation)?;
                let fields = vec![new.ty.clone(), Type::int(1)];
                let outcome = self.ordered(
                    ordering,
                    &Kind::Struct { id: None, fields, is_packed: false }.into(),
                    &format!("cmpxchg {pointer}, {expected}, {new} monotonic monotonic"),
                )?;
                self.extract(&outcome, 0)?
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn atomic_store(&mut self, op: Op, mut operands: Words) -> Result<()> {
        let (pointer, ordering) = self.atomic_pointer(&mut operands)?;
        let value = match op {
            Op::AtomicFlagClear => Value::int(32, 0),
            _ => self.value(operands.word()?)?,
        };
        let align = value.ty.align();
        let store = format!("store atomic volatile {value}, {pointer} monotonic, align {align}");
        self.ordered(ordering, &Kind::Void.into(), &store).map(drop)
    }

    pub(super) fn async_copy(&mut self, operation: &mut Operation) -> Result<Value> {
        self.require_group_scope(operation.operands.word()?)?;
        let ids = operation.operands.array::<5>()?;
        let [to, from, count, stride, event] = ids.map(|id| self.value(id));
        let (to, from, event) = (to?, from?, event?);
        let (count, stride) = (self.resize(&count?, 64, false)?, self.resize(&stride?, 64, false)?);
        require(matches!(event.ty.kind(), Kind::Event), "its last operand is not an event")?;
        // Only the size matters.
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
