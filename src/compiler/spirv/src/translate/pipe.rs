//! Pipes. Each instruction has the operands of the function that clang calls for it.

use spirv::{AccessQualifier, Op};

use super::types::{Kind, Type, space};
use super::value::Value;
use super::{Operation, Translator};
use crate::module::Words;
use crate::{Result, error, require};

/// What an instruction has between its pipe and the size and alignment of a packet.
#[derive(Clone, Copy)]
enum Operand {
    Reservation,
    Number,
    Packet,
}

/// The function for an instruction, without the name of a group, and its operands.
fn function(op: Op) -> Option<(&'static str, &'static [Operand])> {
    use Operand::{Number, Packet, Reservation};
    Some(match op {
        Op::ReadPipe => ("read_pipe_2", &[Packet]),
        Op::WritePipe => ("write_pipe_2", &[Packet]),
        Op::ReservedReadPipe => ("read_pipe_4", &[Reservation, Number, Packet]),
        Op::ReservedWritePipe => ("write_pipe_4", &[Reservation, Number, Packet]),
        Op::ReserveReadPipePackets | Op::GroupReserveReadPipePackets => {
            ("reserve_read_pipe", &[Number])
        }
        Op::ReserveWritePipePackets | Op::GroupReserveWritePipePackets => {
            ("reserve_write_pipe", &[Number])
        }
        Op::CommitReadPipe | Op::GroupCommitReadPipe => ("commit_read_pipe", &[Reservation]),
        Op::CommitWritePipe | Op::GroupCommitWritePipe => ("commit_write_pipe", &[Reservation]),
        Op::GetNumPipePackets => ("get_pipe_num_packets", &[]),
        Op::GetMaxPipePackets => ("get_pipe_max_packets", &[]),
        _ => return None,
    })
}

impl<'a> Translator<'a> {
    pub(super) fn pipe(&mut self, operation: &mut Operation<'a>) -> Result<Option<Value>> {
        let result = match function(operation.op) {
            None if operation.op == Op::IsValidReserveId => {
                let (name, id) =
                    ("_Z19is_valid_reserve_id13ocl_reserveid", self.operand(operation)?);
                let is_valid =
                    self.checked_call(name, &Type::int(1), &[id], &[Kind::Reservation.into()]);
                return is_valid.map(Some);
            }
            None => return Ok(None),
            Some((name, _)) if name.starts_with("reserve") => Kind::Reservation.into(),
            Some(_) => Type::int(32),
        };
        self.pipe_call(operation.op, &result, operation.operands).map(Some)
    }

    pub(super) fn pipe_call(
        &mut self,
        op: Op,
        result: &Type,
        mut operands: Words,
    ) -> Result<Value> {
        let (name, middle) = function(op).ok_or_else(|| error("it is not about a pipe"))?;
        let group = match op {
            Op::GroupReserveReadPipePackets
            | Op::GroupReserveWritePipePackets
            | Op::GroupCommitReadPipe
            | Op::GroupCommitWritePipe => format!("{}_", self.group_name(operands.word()?)?),
            _ => String::new(),
        };
        let args = self.values(operands.rest())?;
        let Some(&Kind::Pipe(access)) = args.first().map(|pipe| pipe.ty.kind()) else {
            return Err(error("it names no pipe"));
        };
        let reads = access == AccessQualifier::ReadOnly;
        require(
            !name.contains(if reads { "write" } else { "read" }),
            "the pipe goes the other way",
        )?;
        let suffix = if !middle.is_empty() {
            ""
        } else if reads {
            "_ro"
        } else {
            "_wo"
        };
        let middle = middle.iter().map(|operand| match operand {
            Operand::Reservation => Kind::Reservation.into(),
            Operand::Number => Type::int(32),
            Operand::Packet => Type::pointer(space::GENERIC),
        });
        let types: Vec<_> =
            [args[0].ty.clone()].into_iter().chain(middle).chain([32, 32].map(Type::int)).collect();
        self.checked_call(&format!("__{group}{name}{suffix}"), result, &args, &types)
    }
}
