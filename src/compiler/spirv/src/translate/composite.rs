//! Taking vectors, arrays and structures apart, and putting them together.

use spirv::Op;

use super::types::{Kind, Type};
use super::value::Value;
use super::{Operation, Translator};
use crate::{Result, require};

/// The most bytes in a composite that is handled member by member.
const MAX_SPLIT_BYTES: u64 = 1 << 18;

/// The component of `OpVectorShuffle` that has no source.
const NO_LANE: u32 = u32::MAX;

impl<'a> Translator<'a> {
    pub(super) fn composite(&mut self, operation: &mut Operation<'a>) -> Result<Option<Value>> {
        let ty = operation.ty.clone();
        Ok(Some(match operation.op {
            Op::CompositeExtract => {
                let whole = self.operand(operation)?;
                let mut path = operation.operands.rest().iter();
                path.try_fold(whole, |whole, &index| self.extract(&whole, index.into()))?
            }
            Op::CompositeInsert => {
                let (part, whole) = (self.operand(operation)?, self.operand(operation)?);
                self.insert_at(&whole, operation.operands.rest(), part)?
            }
            Op::CompositeConstruct => {
                let mut parts = self.values(operation.operands.rest())?;
                if ty.lanes() > 1 {
                    parts = self.all_lanes(&parts)?;
                }
                self.compose(&ty, parts)?
            }
            Op::VectorShuffle => {
                let sources = [self.operand(operation)?, self.operand(operation)?];
                let lanes = self.all_lanes(&sources)?;
                let picks = operation.operands.rest();
                let exists = |&pick: &u32| pick == NO_LANE || (pick as usize) < lanes.len();
                require(picks.iter().all(exists), "a component is out of range")?;
                let unused = Value::undefined(ty.lane());
                let pick = |&pick: &u32| lanes.get(pick as usize).unwrap_or(&unused).clone();
                self.compose(&ty, picks.iter().map(pick).collect())?
            }
            // The Khronos translator loses OpenCL C's answer for an axis beyond the third.
            Op::VectorExtractDynamic
                if let &[vector, axis] = operation.operands.0
                    && let Some(&function) = self.body.answers.get(&vector) =>
            {
                let axis = self.value(axis)?;
                self.ask_work_item(function, Some(axis), &ty)?
            }
            Op::VectorExtractDynamic => {
                let (vector, index) = (self.operand(operation)?, self.operand(operation)?);
                let lane = self.emit(&ty, format_args!("extractelement {vector}, {index}"));
                // An index out of range gives some value, not LLVM's poison.
                self.emit(&ty, format_args!("freeze {lane}"))
            }
            Op::VectorInsertDynamic => {
                let (vector, lane) = (self.operand(operation)?, self.operand(operation)?);
                let index = self.operand(operation)?;
                self.emit(&vector.ty, format_args!("insertelement {vector}, {lane}, {index}"))
            }
            Op::CopyLogical => {
                let value = self.operand(operation)?;
                self.copy_members(value, &ty)?
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn extract(&mut self, whole: &Value, index: u64) -> Result<Value> {
        let ty = whole.ty.member(index)?;
        Ok(match (whole.known_member(index), whole.ty.kind()) {
            (Some(member), _) => member,
            (_, Kind::Vector(..)) => {
                self.emit(ty, format_args!("extractelement {whole}, i32 {index}"))
            }
            _ => self.emit(ty, format_args!("extractvalue {whole}, {index}")),
        })
    }

    fn members(&mut self, whole: &Value) -> Result<Vec<Value>> {
        let count = whole.ty.member_count().unwrap_or(0);
        require(whole.ty.size().max(count) <= MAX_SPLIT_BYTES, "the composite is too large")?;
        (0..count).map(|index| self.extract(whole, index)).collect()
    }

    /// The lanes of a vector, or a scalar alone.
    pub(super) fn lanes(&mut self, value: &Value) -> Result<Vec<Value>> {
        if value.ty.lanes() == 1 { Ok(vec![value.clone()]) } else { self.members(value) }
    }

    pub(super) fn all_lanes(&mut self, values: &[Value]) -> Result<Vec<Value>> {
        Ok(values.iter().map(|it| self.lanes(it)).collect::<Result<Vec<_>>>()?.concat())
    }

    /// A composite of `members`, which is a constant if they all are.
    pub(super) fn compose(&mut self, ty: &Type, members: Vec<Value>) -> Result<Value> {
        let fits =
            |(member, index): (&Value, u64)| ty.member(index).is_ok_and(|it| *it == member.ty);
        let is_whole = ty.member_count() == Some(members.len() as u64);
        require(is_whole && members.iter().zip(0..).all(fits), "its members do not suit its type")?;
        if members.iter().all(Value::is_constant) {
            return Value::composite(ty, members);
        }
        let add = |whole, (member, index)| self.insert(&whole, index, member);
        Ok(members.iter().zip(0..).fold(Value::undefined(ty), add))
    }

    /// The vector or scalar that has these lanes.
    pub(super) fn vector_of(&mut self, ty: &Type, lanes: Vec<Value>) -> Result<Value> {
        match &lanes[..] {
            [only] if only.ty == *ty => Ok(only.clone()),
            _ => self.compose(ty, lanes),
        }
    }

    fn insert(&mut self, whole: &Value, index: u64, member: &Value) -> Value {
        let instruction = match whole.ty.kind() {
            Kind::Vector(..) => format!("insertelement {whole}, {member}, i32 {index}"),
            _ => format!("insertvalue {whole}, {member}, {index}"),
        };
        self.emit(&whole.ty, instruction)
    }

    fn insert_at(&mut self, whole: &Value, path: &[u32], part: Value) -> Result<Value> {
        let Some((&index, rest)) = path.split_first() else { return Ok(part) };
        let member = self.extract(whole, index.into())?;
        let member = self.insert_at(&member, rest, part)?;
        if self.body.is_in_block() {
            return Ok(self.insert(whole, index.into(), &member));
        }
        let mut members = self.members(whole)?;
        members[index as usize] = member;
        self.compose(&whole.ty, members)
    }

    /// `value` as another type that has the same members.
    fn copy_members(&mut self, value: Value, ty: &Type) -> Result<Value> {
        if value.ty == *ty {
            return Ok(value);
        }
        require(ty.size() > 0, "its operand does not match its type")?;
        let members = self.members(&value)?.into_iter().zip(0..);
        let members = members.map(|(member, index)| self.copy_members(member, ty.member(index)?));
        let members = members.collect::<Result<_>>()?;
        self.compose(ty, members)
    }
}
