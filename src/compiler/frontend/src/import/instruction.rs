//! LLVM's instructions, and the constant expressions that look like them.

use cruller_ir::{BinaryOp, Builder, Condition, Fences, Op, UnaryOp, Value, ValueList};
use cruller_llvm::sys::LLVMIntPredicate as Predicate;
use cruller_llvm::sys::LLVMOpcode::{self, *};
use cruller_llvm::{self as llvm, Shape};
use smallvec::smallvec;

use super::int::Int;
use super::memory::{is_offset, to_integer, to_pointer};
use super::types::{lane_type, pieces, repack, shift};
use super::{Importer, Result, generic, unsupported};

impl<'m> Importer<'_, 'm> {
    /// Imports an instruction that is neither a phi nor a terminator.
    pub(super) fn instruction(&mut self, b: &mut Builder, inst: llvm::Value<'m>) -> Result<()> {
        let opcode = inst.opcode().expect("an instruction has an opcode");
        if opcode == LLVMGetElementPtr
            && let Some(&base) = self.in_arguments.get(&inst.operand(0))
        {
            let address = self.element_of_argument(b, inst, base)?;
            self.in_arguments.insert(inst, address);
            return Ok(());
        }
        let parts = self.operation(b, inst, opcode)?;
        self.parts.insert(inst, parts);
        Ok(())
    }

    pub(super) fn operation(
        &mut self,
        b: &mut Builder,
        inst: llvm::Value<'m>,
        opcode: LLVMOpcode,
    ) -> Result<ValueList> {
        let operand = |index| inst.operand(index);
        Ok(match opcode {
            LLVMAShr if let Some(value) = self.extension_by_shifts(b, inst)? => smallvec![value],
            LLVMOr if inst.is_disjoint_or() && inst.ty().int_bits() != Some(1) => {
                self.int_binary(b, BinaryOp::Add, inst)?
            }
            _ if let Some(op) = int_op(opcode) => self.int_binary(b, op, inst)?,
            LLVMICmp => self.int_compare(b, inst)?,
            LLVMTrunc | LLVMZExt | LLVMSExt => {
                let bits = inst.ty().int_bits().expect("the result is an integer");
                // Indices are signed, so this is the form that other extensions are likely to
                // share.
                let signed = opcode == LLVMSExt || bits == 64 && inst.extends_non_negative();
                let lanes = self.ints(b, operand(0))?;
                lanes.iter().flat_map(|lane| lane.resize(b, bits, signed).parts).collect()
            }

            LLVMFNeg => self.float_unary(b, UnaryOp::FNeg, inst)?,
            LLVMFAdd | LLVMFSub => self.float_sum(b, inst)?,
            LLVMFMul => self.float_binary(b, BinaryOp::FMul, inst)?,
            LLVMFDiv => self.float_binary(b, BinaryOp::FDiv, inst)?,
            LLVMFCmp => self.float_compare(b, inst)?,
            LLVMFPExt | LLVMFPTrunc => self.float_resize(b, inst)?,
            LLVMFPToSI | LLVMFPToUI => self.float_to_int(b, inst, opcode == LLVMFPToSI)?,
            LLVMSIToFP | LLVMUIToFP => self.int_to_float(b, inst, opcode == LLVMSIToFP)?,

            LLVMFreeze => self.get(b, operand(0))?,
            LLVMBitCast => {
                let parts = self.get(b, operand(0))?;
                repack(b, &parts, &pieces(operand(0).ty())?, &pieces(inst.ty())?)
            }
            LLVMSelect => self.select(b, inst)?,
            LLVMExtractElement => self.extract_lane(b, inst)?,
            LLVMInsertElement => self.insert_lane(b, inst)?,
            LLVMShuffleVector => self.shuffle(b, inst)?,
            LLVMExtractValue => self.get(b, operand(0))?[member_range(inst)?].into(),
            LLVMInsertValue => {
                let mut parts = self.get(b, operand(0))?;
                parts[member_range(inst)?].copy_from_slice(&self.get(b, operand(1))?);
                parts
            }

            LLVMAlloca => self.variables.address(b, inst).into_iter().collect(),
            LLVMGetElementPtr => smallvec![self.element_pointer(b, inst)?],
            LLVMPtrToInt | LLVMPtrToAddr | LLVMIntToPtr | LLVMAddrSpaceCast => {
                self.pointer_cast(b, inst)?
            }
            LLVMLoad => {
                let manner = (inst.alignment(), inst.is_volatile_or_atomic());
                let types: Vec<_> = pieces(inst.ty())?.iter().map(|piece| piece.ty).collect();
                self.through(b, operand(0), manner, &types, &mut |this, b, from| {
                    this.load(b, from, inst.ty())
                })?
            }
            LLVMStore => {
                let manner = (inst.alignment(), inst.is_volatile_or_atomic());
                let parts = self.get(b, operand(0))?;
                self.through(b, operand(1), manner, &[], &mut |this, b, to| {
                    this.store(b, to, operand(0).ty(), &parts).map(|()| ValueList::new())
                })?
            }
            LLVMAtomicRMW => smallvec![self.atomic_update(b, inst)?],
            LLVMAtomicCmpXchg => self.compare_exchange(b, inst)?,
            LLVMFence => {
                b.effect(Op::Fence(Fences {
                    local: true,
                    global: true,
                    device: true,
                    sub_group: false,
                }));
                ValueList::new()
            }
            LLVMCall => self.call(b, inst)?,
            _ => return unsupported(format_args!("the operation '{inst}'")),
        })
    }

    /// Applies `each` to the lanes of the first `N` operands, which are integers.
    pub(super) fn map_ints<const N: usize>(
        &mut self,
        b: &mut Builder,
        inst: llvm::Value<'m>,
        mut each: impl FnMut(&mut Builder, [&Int; N]) -> Int,
    ) -> Result<ValueList> {
        let operands: Vec<_> =
            inst.operands().take(N).map(|it| self.ints(b, it)).collect::<Result<_>>()?;
        let lane = |index: usize| each(b, std::array::from_fn(|n| &operands[n][index])).parts;
        Ok((0..operands[0].len()).flat_map(lane).collect())
    }

    pub(super) fn int_binary(
        &mut self,
        b: &mut Builder,
        op: BinaryOp,
        inst: llvm::Value<'m>,
    ) -> Result<ValueList> {
        self.map_ints(b, inst, |b, [x, y]| x.binary(b, op, y))
    }

    /// LLVM spells the sign extension of a long's low half, scaled or not, as two shifts.
    fn extension_by_shifts(
        &mut self,
        b: &mut Builder,
        inst: llvm::Value<'m>,
    ) -> Result<Option<Value>> {
        let raised = inst.operand(0);
        let is_raised = raised.is(LLVMShl) && raised.operand(1).as_int() == Some(32);
        let (true, Some(down @ 0..=32), Shape::Int(64)) =
            (is_raised, inst.operand(1).as_int(), inst.ty().shape())
        else {
            return Ok(None);
        };
        let extended = self.ints(b, raised.operand(0))?[0].resize(b, 32, false).resize(b, 64, true);
        Ok(Some(shift(b, BinaryOp::Shl, extended.parts[0], 32 - down as u32)))
    }

    fn int_compare(&mut self, b: &mut Builder, inst: llvm::Value<'m>) -> Result<ValueList> {
        let (condition, swap) = match inst.int_predicate() {
            Predicate::LLVMIntEQ => (Condition::Eq, false),
            Predicate::LLVMIntNE => (Condition::Ne, false),
            Predicate::LLVMIntSLT => (Condition::LtS, false),
            Predicate::LLVMIntSLE => (Condition::LeS, false),
            Predicate::LLVMIntSGT => (Condition::LtS, true),
            Predicate::LLVMIntSGE => (Condition::LeS, true),
            Predicate::LLVMIntULT => (Condition::LtU, false),
            Predicate::LLVMIntULE => (Condition::LeU, false),
            Predicate::LLVMIntUGT => (Condition::LtU, true),
            Predicate::LLVMIntUGE => (Condition::LeU, true),
        };
        let (xs, ys) = (inst.operand(swap.into()), inst.operand((!swap).into()));
        if xs.ty().int_bits().is_none() {
            let (xs, ys) = (self.get(b, xs)?, self.get(b, ys)?);
            let condition = match condition {
                Condition::LtU if is_offset(b.ty(xs[0])) => Condition::LtS,
                Condition::LeU if is_offset(b.ty(xs[0])) => Condition::LeS,
                other => other,
            };
            return Ok(xs.into_iter().zip(ys).map(|(x, y)| b.compare(condition, x, y)).collect());
        }
        let (xs, ys) = (self.ints(b, xs)?, self.ints(b, ys)?);
        Ok(xs.iter().zip(&ys).map(|(x, y)| x.compare(b, condition, y)).collect())
    }

    fn select(&mut self, b: &mut Builder, inst: llvm::Value<'m>) -> Result<ValueList> {
        let conds = self.get(b, inst.operand(0))?;
        let (xs, ys) = (self.get(b, inst.operand(1))?, self.get(b, inst.operand(2))?);
        let per_lane = xs.len() / conds.len();
        let pick = |(index, (x, y)): (usize, _)| {
            let cond = conds[index / per_lane];
            // Nothing is poison in the IR, so LLVM's short-circuit forms are plain logic.
            match (inst.ty().int_bits(), b.values.as_const(x), b.values.as_const(y)) {
                (Some(1), Some(1), _) => b.or(cond, y),
                (Some(1), _, Some(0)) => b.and(cond, x),
                _ => b.select(cond, x, y),
            }
        };
        Ok(xs.into_iter().zip(ys).enumerate().map(pick).collect())
    }

    /// For each of `count` lanes, whether `index` names it.
    fn lane_tests(
        &mut self,
        b: &mut Builder,
        index: llvm::Value<'m>,
        count: usize,
    ) -> Result<ValueList> {
        let index = self.ints(b, index)?[0].resize(b, 32, false).parts[0];
        Ok((0..count as i64).map(|lane| b.compare_imm(Condition::Eq, index, lane)).collect())
    }

    fn extract_lane(&mut self, b: &mut Builder, inst: llvm::Value<'m>) -> Result<ValueList> {
        let vector = self.get(b, inst.operand(0))?;
        let lanes: Vec<_> = vector.chunks(pieces(inst.ty())?.len()).collect();
        if let Some(lane) = known_lane(inst.operand(1), lanes.len()) {
            return Ok(lanes[lane].into());
        }
        // Each bit of the index halves the lanes that are left.
        let index = self.ints(b, inst.operand(1))?[0].resize(b, 32, false).parts[0];
        let mut left = Vec::from_iter(lanes.into_iter().map(ValueList::from));
        for bit in 0..left.len().next_power_of_two().ilog2() {
            let is_set = b.binary_imm(BinaryOp::And, index, 1 << bit);
            let is_set = b.compare_imm(Condition::Ne, is_set, 0);
            let choose = |pair: &[ValueList]| match pair {
                [even, odd] => {
                    odd.iter().zip(even).map(|(&x, &y)| b.select(is_set, x, y)).collect()
                }
                _ => pair[0].clone(),
            };
            left = left.chunks(2).map(choose).collect();
        }
        Ok(left.swap_remove(0))
    }

    fn insert_lane(&mut self, b: &mut Builder, inst: llvm::Value<'m>) -> Result<ValueList> {
        let (mut vector, new) = (self.get(b, inst.operand(0))?, self.get(b, inst.operand(1))?);
        let mut lanes: Vec<_> = vector.chunks_mut(new.len()).collect();
        if let Some(lane) = known_lane(inst.operand(2), lanes.len()) {
            lanes[lane].copy_from_slice(&new);
            return Ok(vector);
        }
        let tests = self.lane_tests(b, inst.operand(2), lanes.len())?;
        for (lane, is_it) in lanes.into_iter().zip(tests) {
            lane.iter_mut().zip(&new).for_each(|(old, &new)| *old = b.select(is_it, new, *old));
        }
        Ok(vector)
    }

    fn shuffle(&mut self, b: &mut Builder, inst: llvm::Value<'m>) -> Result<ValueList> {
        let mut both = self.get(b, inst.operand(0))?;
        both.extend(self.get(b, inst.operand(1))?);
        let unused: ValueList =
            pieces(inst.ty().lanes().0)?.iter().map(|it| b.int(it.ty, 0)).collect();
        let lanes: Vec<_> = both.chunks(unused.len()).collect();
        let mask = inst.shuffle_mask().into_iter();
        Ok(mask.flat_map(|lane| lane.map_or(&unused[..], |lane| lanes[lane])).copied().collect())
    }

    fn pointer_cast(&mut self, b: &mut Builder, inst: llvm::Value<'m>) -> Result<ValueList> {
        let (from, to) = (inst.operand(0), inst.ty());
        let addresses: ValueList = if from.ty().int_bits().is_some() {
            self.ints(b, from)?.iter().map(|lane| lane.resize(b, 64, false).parts[0]).collect()
        } else if generic::is_generic(inst) {
            self.get(b, from)?.into_iter().map(|pointer| generic::widen(b, from, pointer)).collect()
        } else {
            self.get(b, from)?.into_iter().map(|pointer| to_integer(b, pointer)).collect()
        };
        if let Some(bits) = to.int_bits() {
            let lanes = Int::split(64, &addresses);
            return Ok(lanes.iter().flat_map(|lane| lane.resize(b, bits, false).parts).collect());
        }
        let ty = lane_type(to)?;
        Ok(addresses.into_iter().map(|address| to_pointer(b, ty, address)).collect())
    }
}

fn int_op(opcode: LLVMOpcode) -> Option<BinaryOp> {
    Some(match opcode {
        LLVMAdd => BinaryOp::Add,
        LLVMSub => BinaryOp::Sub,
        LLVMMul => BinaryOp::Mul,
        LLVMSDiv => BinaryOp::DivS,
        LLVMUDiv => BinaryOp::DivU,
        LLVMSRem => BinaryOp::RemS,
        LLVMURem => BinaryOp::RemU,
        LLVMAnd => BinaryOp::And,
        LLVMOr => BinaryOp::Or,
        LLVMXor => BinaryOp::Xor,
        LLVMShl => BinaryOp::Shl,
        LLVMAShr => BinaryOp::ShrS,
        LLVMLShr => BinaryOp::ShrU,
        _ => return None,
    })
}

fn known_lane(index: llvm::Value, count: usize) -> Option<usize> {
    usize::try_from(index.as_int()?).ok().filter(|&lane| lane < count)
}

/// The parts of the aggregate that an `extractvalue` or `insertvalue` concerns.
fn member_range(inst: llvm::Value) -> Result<std::ops::Range<usize>> {
    let (mut ty, mut start) = (inst.operand(0).ty(), 0);
    for index in inst.member_path().iter().map(|&index| index as usize) {
        match ty.shape() {
            Shape::Array(element, _) => {
                (ty, start) = (element, start + index * pieces(element)?.len())
            }
            Shape::Struct(fields) => {
                for &earlier in &fields[..index] {
                    start += pieces(earlier)?.len();
                }
                ty = fields[index];
            }
            _ => unreachable!("only an aggregate has members"),
        }
    }
    Ok(start..start + pieces(ty)?.len())
}
