//! Where a kernel's private and local variables lie.

use std::ops::RangeInclusive;

use cruller_binary::{Axis, Param};
use cruller_ir::{Builder, Condition, Exit, Fences, Op, Space, Type, Value};
use cruller_llvm::sys::LLVMOpcode::{LLVMAlloca, LLVMPtrToAddr, LLVMPtrToInt, LLVMStore};
use cruller_llvm::{self as llvm, Layout};
use rustc_hash::{FxHashMap, FxHashSet};

use super::constant::is_zero;
use super::generic::needs_tag;
use super::types::space_of;
use super::{Result, unsupported};
use crate::Settings;
use crate::arguments::{is_call_of, is_read_in_place};
use crate::cfg::{BlockId, Cfg};

/// The most bytes in either space, so that offsets stay positive.
const MAX_BYTES: u64 = 1 << 30;

/// The positions, in the order of the [`Cfg`], between which a variable may hold something.
type Lifetime = RangeInclusive<usize>;

const ALWAYS: Lifetime = 0..=usize::MAX;

struct Variable<'m> {
    pointer: llvm::Value<'m>,
    size: u64,
    align: u32,
    lifetime: Lifetime,
}

#[derive(Default)]
pub struct Variables<'m> {
    offsets: FxHashMap<llvm::Value<'m>, (Space, u64)>,
    pub private_bytes: u32,
    pub local_bytes: u32,
    /// Whether a local variable starts as zeros, as all do in SPIR-V from Julia.
    has_local_zeros: bool,
    /// The spaces whose pointers become generic ones.
    pub tagged: FxHashSet<Space>,
}

impl<'m> Variables<'m> {
    pub fn lay_out(
        kernel: llvm::Function<'m>,
        cfg: &Cfg<'m>,
        layout: Layout<'m>,
        settings: Settings,
    ) -> Result<Self> {
        let mut uses = Uses::default();
        kernel.instructions().for_each(|inst| uses.visit(inst));
        let variable = |pointer, ty, count: u64, align: u32, lifetime| {
            let size = layout.size(ty).saturating_mul(count);
            Variable { pointer, size, align: align.max(1), lifetime }
        };

        let mut private = Vec::new();
        for (param, index) in kernel.params().zip(0..) {
            let may_index = |ty| settings.indexes_arguments && layout.size(ty).is_multiple_of(4);
            if let Some(ty) = kernel.by_value_type(index)
                && !is_read_in_place(param, may_index(ty))
            {
                private.push(variable(param, ty, 1, kernel.param_alignment(index), ALWAYS));
            }
        }
        let positions = Positions::new(cfg);
        for alloca in kernel.instructions().filter(|inst| inst.is(LLVMAlloca)) {
            let Some(count) = alloca.operand(0).as_int() else {
                return unsupported("an array of variable length");
            };
            let (ty, lifetime) = (alloca.allocated_type(), positions.lifetime(cfg, alloca));
            private.push(variable(alloca, ty, count.cast_unsigned(), alloca.alignment(), lifetime));
        }
        let local = uses.locals.iter().map(|&global| {
            let ty = global.variable_type();
            variable(global, ty, 1, global.alignment().max(layout.align(ty)), ALWAYS)
        });

        let mut this = Self { tagged: uses.tagged.clone(), ..Self::default() };
        for contents in uses.locals.iter().filter_map(|global| global.initializer()) {
            this.has_local_zeros |= contents.is_zero();
            if !contents.is_zero() && !contents.is_undefined() {
                return unsupported("a local variable that starts as anything but zeros");
            }
        }
        this.private_bytes = this.place(Space::Private, private, &uses)?;
        this.local_bytes = this.place(Space::Local, local.collect(), &uses)?;
        Ok(this)
    }

    /// The address of a variable, or of the copy of a by-value argument.
    pub fn address(&self, b: &mut Builder, pointer: llvm::Value<'m>) -> Option<Value> {
        let &(space, offset) = self.offsets.get(&pointer)?;
        Some(b.values.constant(Type::Ptr(space), offset))
    }

    /// Has the group's work-items clear the local variables together, if any needs that.
    pub fn initialise(&self, b: &mut Builder) {
        if !self.has_local_zeros {
            return;
        }
        let (mut first, mut step) = (b.int(Type::I32, 0), b.int(Type::I32, 4));
        for axis in Axis::ALL {
            let id = b.emit(Type::I32, Op::LocalId(axis));
            let size = b.param(Type::I32, Param::LocalSize(axis));
            let offset = b.mul(id, step);
            (first, step) = (b.add(first, offset), b.mul(step, size));
        }
        let (start, zero) = (b.int(Type::Ptr(Space::Local), 0), b.int(Type::I32, 0));
        let end = b.int(Type::I32, self.local_bytes.into());
        b.block(&[], |b, done| {
            b.repeat(&[first], |b, again, offset| {
                let is_done = b.compare(Condition::LeU, end, offset[0]);
                b.exit_if(is_done, |_| Exit::jump(done, &[]));
                let word = b.ptr_add(start, offset[0]);
                b.store(word, &[zero]);
                Exit::jump(again, &[b.add(offset[0], step)])
            })
        });
        b.effect(Op::Barrier(Fences { local: true, ..Fences::default() }));
    }

    /// Puts each variable at the lowest offset that is free throughout its lifetime.
    fn place(
        &mut self,
        space: Space,
        mut variables: Vec<Variable<'m>>,
        uses: &Uses,
    ) -> Result<u32> {
        variables.sort_by_key(|it| (*it.lifetime.start(), std::cmp::Reverse(it.align)));
        let start = u64::from(uses.may_notice_null.contains(&space));
        // The variables that are still alive, by rising offset, with the end of their lifetimes.
        let mut alive: Vec<(std::ops::Range<u64>, usize)> = Vec::new();
        let mut total = start;
        for Variable { pointer, size, align, lifetime } in variables {
            alive.retain(|(_, last)| last >= lifetime.start());
            let size = size.clamp(1, MAX_BYTES + 1);
            let mut offset = start.next_multiple_of(align.into());
            let mut index = 0;
            while let Some((taken, _)) = alive.get(index).filter(|(it, _)| it.start < offset + size)
            {
                offset = taken.end.next_multiple_of(align.into());
                index += 1;
            }
            alive.insert(index, (offset..offset + size, *lifetime.end()));
            self.offsets.insert(pointer, (space, offset));
            total = total.max(offset + size);
        }
        check_bytes(total).map(|()| total.next_multiple_of(4) as u32)
    }
}

fn check_bytes(bytes: u64) -> Result<()> {
    if bytes > MAX_BYTES {
        return unsupported(format_args!("over {MAX_BYTES} bytes of private or local variables"));
    }
    Ok(())
}

/// Refuses a variable that is too large by itself. This precedes LLVM's optimiser, which has 32-bit
/// offsets in these spaces, and may take the size that wraps round for the true one.
pub fn check_variable_sizes(module: &llvm::Module) -> Result<()> {
    let layout = Layout::of(module);
    let instructions = module.functions().flat_map(llvm::Function::instructions);
    let private = instructions.filter(|inst| inst.is(LLVMAlloca)).map(llvm::Value::allocated_type);
    let local = module.variables().filter(|&variable| space_of(variable) == Some(Space::Local));
    private
        .chain(local.map(llvm::Value::variable_type))
        .try_for_each(|ty| check_bytes(layout.size(ty)))
}

/// What a kernel's instructions do with local and private pointers.
#[derive(Default)]
struct Uses<'m> {
    locals: Vec<llvm::Value<'m>>,
    seen: FxHashSet<llvm::Value<'m>>,
    /// The spaces in which offset 0, which is NULL, must stay unused.
    may_notice_null: FxHashSet<Space>,
    tagged: FxHashSet<Space>,
}

impl<'m> Uses<'m> {
    fn visit(&mut self, user: llvm::Value<'m>) {
        if user.is(LLVMPtrToInt) || user.is(LLVMPtrToAddr) || user.is(LLVMStore) {
            self.may_notice_null.extend(space_of(user.operand(0)));
        }
        if needs_tag(user) {
            self.may_notice_null.extend(space_of(user.operand(0)));
            self.tagged.extend(space_of(user.operand(0)));
        }
        for operand in user.operands().filter(|operand| operand.is_constant()) {
            if is_zero(operand) {
                self.may_notice_null.extend(space_of(operand));
            } else if operand.opcode().is_some() && self.seen.insert(operand) {
                self.visit(operand);
            } else if operand.is_variable()
                && space_of(operand) == Some(Space::Local)
                && self.seen.insert(operand)
            {
                self.locals.push(operand);
            }
        }
    }
}

/// A numbering of a kernel's instructions.
struct Positions<'m> {
    blocks: Vec<Lifetime>,
    markers: FxHashMap<llvm::Value<'m>, (BlockId, usize)>,
}

impl<'m> Positions<'m> {
    fn new(cfg: &Cfg<'m>) -> Self {
        let mut this = Self { blocks: Vec::new(), markers: FxHashMap::default() };
        let mut position = 0;
        for (id, block) in cfg.blocks.iter().enumerate() {
            let first = position;
            for marker in block.instructions().filter(|&inst| is_call_of(inst, "llvm.lifetime.")) {
                position += 1;
                this.markers.insert(marker, (id, position));
            }
            this.blocks.push(first..=position + 1);
            position += 2;
        }
        this
    }

    /// The span of all that can be reached from a start of the lifetime without passing an end.
    fn lifetime(&self, cfg: &Cfg<'m>, alloca: llvm::Value<'m>) -> Lifetime {
        let users = alloca.users();
        let markers = |name| -> Vec<_> {
            let calls = users.iter().filter(|&&user| is_call_of(user, name));
            calls.filter_map(|call| self.markers.get(call).copied()).collect()
        };
        let (mut pending, mut ends) =
            (markers("llvm.lifetime.start"), markers("llvm.lifetime.end"));
        if pending.is_empty() {
            return ALWAYS;
        }
        ends.sort_unstable();
        let (mut first, mut last) = (usize::MAX, 0);
        let mut entered = FxHashSet::default();
        while let Some((block, from)) = pending.pop() {
            let next_end = ends.get(ends.partition_point(|&end| end < (block, from)));
            let end = next_end.filter(|end| end.0 == block).map(|end| end.1);
            (first, last) = (first.min(from), last.max(end.unwrap_or(*self.blocks[block].end())));
            if end.is_none() {
                let successors = cfg.successors[block].iter().filter(|&&next| entered.insert(next));
                pending.extend(successors.map(|&next| (next, *self.blocks[next].start())));
            }
        }
        first..=last
    }
}
