//! The instructions that the work-items of a group or sub-group run together. Each is a function of
//! OpenCL C, by the table at the end of that specification's chapter on sub-groups.

use spirv::{GroupOperation, Op, Scope};

use super::call::Arg::{self, Signed, Unsigned};
use super::types::Type;
use super::value::Value;
use super::{Operation, Translator};
use crate::{Id, Result, require, unsupported};

/// How the name of a reduction or scan ends, and whether it takes integers as signed.
fn uniform_arithmetic(op: Op) -> Option<(&'static str, bool)> {
    Some(match op {
        Op::GroupIAdd | Op::GroupFAdd => ("add", false),
        Op::GroupSMin | Op::GroupUMin | Op::GroupFMin => ("min", op == Op::GroupSMin),
        Op::GroupSMax | Op::GroupUMax | Op::GroupFMax => ("max", op == Op::GroupSMax),
        _ => return None,
    })
}

/// The same, for those that some work-items may stay out of.
fn non_uniform_arithmetic(op: Op) -> Option<(&'static str, bool)> {
    Some(match op {
        Op::GroupNonUniformIAdd | Op::GroupNonUniformFAdd => ("add", false),
        Op::GroupNonUniformIMul | Op::GroupNonUniformFMul => ("mul", false),
        Op::GroupNonUniformUMin | Op::GroupNonUniformFMin => ("min", false),
        Op::GroupNonUniformUMax | Op::GroupNonUniformFMax => ("max", false),
        Op::GroupNonUniformSMin => ("min", true),
        Op::GroupNonUniformSMax => ("max", true),
        Op::GroupNonUniformBitwiseAnd => ("and", false),
        Op::GroupNonUniformBitwiseOr => ("or", false),
        Op::GroupNonUniformBitwiseXor => ("xor", false),
        Op::GroupNonUniformLogicalAnd => ("logical_and", true),
        Op::GroupNonUniformLogicalOr => ("logical_or", true),
        Op::GroupNonUniformLogicalXor => ("logical_xor", true),
        _ => return None,
    })
}

/// The function that gives a work-item another's value.
fn movement(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::GroupBroadcast => "broadcast",
        Op::GroupNonUniformBroadcast => "non_uniform_broadcast",
        Op::GroupNonUniformBroadcastFirst => "broadcast_first",
        Op::GroupNonUniformShuffle => "shuffle",
        Op::GroupNonUniformShuffleXor => "shuffle_xor",
        Op::GroupNonUniformShuffleUp => "shuffle_up",
        Op::GroupNonUniformShuffleDown => "shuffle_down",
        Op::GroupNonUniformRotateKHR => "rotate",
        _ => return None,
    })
}

/// The function that votes, or that reads a ballot.
fn question(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::GroupAll => "all",
        Op::GroupAny => "any",
        Op::GroupNonUniformElect => "elect",
        Op::GroupNonUniformAll => "non_uniform_all",
        Op::GroupNonUniformAny => "non_uniform_any",
        Op::GroupNonUniformAllEqual => "non_uniform_all_equal",
        Op::GroupNonUniformBallot => "ballot",
        Op::GroupNonUniformInverseBallot => "inverse_ballot",
        Op::GroupNonUniformBallotBitExtract => "ballot_bit_extract",
        Op::GroupNonUniformBallotBitCount => "ballot_bit_count",
        Op::GroupNonUniformBallotFindLSB => "ballot_find_lsb",
        Op::GroupNonUniformBallotFindMSB => "ballot_find_msb",
        _ => return None,
    })
}

fn is_boolean(ty: &Type) -> bool {
    ty.bits() == Ok(1)
}

impl<'a> Translator<'a> {
    /// How the names of OpenCL C's functions start for a scope of execution.
    pub(super) fn group_name(&self, scope: Id) -> Result<&'static str> {
        match self.known(scope)?.bits()?.try_into().ok().and_then(Scope::from_u32) {
            Some(Scope::Workgroup) => Ok("work_group"),
            Some(Scope::Subgroup) => Ok("sub_group"),
            _ => unsupported("a scope of execution other than Workgroup or Subgroup"),
        }
    }

    pub(super) fn group(&mut self, operation: &mut Operation<'a>) -> Result<Option<Value>> {
        let op = operation.op;
        let mut scope = || self.group_name(operation.operands.word()?);
        Ok(Some(if let Some((name, is_signed)) = uniform_arithmetic(op) {
            let stem = format!("{}_", scope()?);
            self.reduce_or_scan(&stem, name, is_signed, operation)?
        } else if let Some((name, is_signed)) = non_uniform_arithmetic(op) {
            let stem = format!("{}_non_uniform_", scope()?);
            self.reduce_or_scan(&stem, name, is_signed, operation)?
        } else if let Some(name) = movement(op) {
            let group = scope()?;
            self.move_value(group, name, operation)?
        } else if let Some(name) = question(op) {
            let group = scope()?;
            self.ask(group, name, operation)?
        } else {
            return Ok(None);
        }))
    }

    fn reduce_or_scan(
        &mut self,
        stem: &str,
        name: &str,
        is_signed: bool,
        operation: &mut Operation,
    ) -> Result<Value> {
        let name = match operation.operands.named(GroupOperation::from_u32)? {
            GroupOperation::Reduce => format!("{stem}reduce_{name}"),
            GroupOperation::InclusiveScan => format!("{stem}scan_inclusive_{name}"),
            GroupOperation::ExclusiveScan => format!("{stem}scan_exclusive_{name}"),
            GroupOperation::ClusteredReduce => format!("sub_group_clustered_reduce_{name}"),
            other => return unsupported(format_args!("the group operation {other:?}")),
        };
        let (x, cluster) = (self.operand(operation)?, self.numbers(operation, 32)?);
        self.on_lanes(&name, &x, is_signed, &cluster.iter().map(Unsigned).collect::<Vec<_>>())
    }

    fn move_value(&mut self, group: &str, name: &str, operation: &mut Operation) -> Result<Value> {
        let x = self.operand(operation)?;
        // A local id has up to three coordinates, each a `size_t`.
        let place = self.numbers(operation, if group == "work_group" { 64 } else { 32 })?;
        let (name, args) = match &place[..] {
            [delta] if name == "rotate" => (name, vec![Signed(delta)]),
            [delta, size] if name == "rotate" => {
                ("clustered_rotate", vec![Signed(delta), Unsigned(size)])
            }
            _ => (name, place.iter().map(Unsigned).collect()),
        };
        self.on_lanes(&format!("{group}_{name}"), &x, true, &args)
    }

    fn ask(&mut self, group: &str, mut name: &str, operation: &mut Operation) -> Result<Value> {
        if operation.op == Op::GroupNonUniformBallotBitCount {
            match operation.operands.named(GroupOperation::from_u32)? {
                GroupOperation::InclusiveScan => name = "ballot_inclusive_scan",
                GroupOperation::ExclusiveScan => name = "ballot_exclusive_scan",
                kind => require(kind == GroupOperation::Reduce, "bits are not counted that way")?,
            }
        }
        let (name, ty) = (format!("{group}_{name}"), operation.ty.clone());
        let result = ty.with_lane(Type::int(32));
        let subject = operation.operands.optional().map(|id| self.value(id)).transpose()?;
        let answer = match subject {
            None => self.builtin(&name, &result, &[])?,
            Some(x) if operation.op == Op::GroupNonUniformAllEqual => {
                let mut all = Value::int(32, 1);
                for lane in self.lanes(&x)? {
                    let lane = self.number_for(&lane)?;
                    let equal = self.builtin(&name, &result, &[Signed(&lane)])?;
                    let differs = self.compare("icmp eq", &equal, &Value::zero(&result));
                    all = self.select(&differs, &equal, &all);
                }
                all
            }
            Some(x) => {
                let (number, index) = (self.number_for(&x)?, self.numbers(operation, 32)?);
                let first = Arg::number(&number, is_boolean(&x.ty));
                let args: Vec<_> = [first].into_iter().chain(index.iter().map(Unsigned)).collect();
                self.builtin(&name, &result, &args)?
            }
        };
        self.answer_as(&answer, &ty)
    }

    /// Calls `name` on each lane of `x`, with `rest` as its other arguments.
    fn on_lanes(&mut self, name: &str, x: &Value, is_signed: bool, rest: &[Arg]) -> Result<Value> {
        let mut results = Vec::new();
        for lane in self.lanes(x)? {
            let number = self.number_for(&lane)?;
            let args = [&[Arg::number(&number, is_signed)], rest].concat();
            let answer = self.builtin(name, &number.ty, &args)?;
            results.push(self.answer_as(&answer, &lane.ty)?);
        }
        self.vector_of(&x.ty, results)
    }

    /// The lanes of the remaining operands, as integers of so many bits.
    pub(super) fn numbers(&mut self, operation: &mut Operation, bits: u32) -> Result<Vec<Value>> {
        let values = self.values(operation.operands.rest())?;
        self.all_lanes(&values)?.iter().map(|lane| self.resize(lane, bits, false)).collect()
    }

    /// OpenCL C passes a Boolean as an `int`.
    fn number_for(&mut self, x: &Value) -> Result<Value> {
        if is_boolean(&x.ty) { self.resize(x, 32, false) } else { Ok(x.clone()) }
    }

    fn answer_as(&mut self, answer: &Value, ty: &Type) -> Result<Value> {
        if is_boolean(ty) {
            return Ok(self.compare("icmp ne", answer, &Value::zero(&answer.ty)));
        }
        self.resize(answer, ty.bits()?, false)
    }
}
