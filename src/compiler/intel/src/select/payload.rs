//! The registers that a thread starts with, laid out as [`GenCode`] describes.
//!
//! [`GenCode`]: cruller_binary::gen_code::GenCode

use std::cmp::Reverse;

use cruller_binary::{Axis, Param, ParamTable};
use cruller_hw::eu::{self, Grf};
use cruller_ir::{CompileError, Function, Op, Type};

use super::int_type;
use crate::mir::{Class, GRF_BYTES, Reg, Var, Vars};

/// The most registers of cross-thread data. They cannot be spilled, so enough others must be left
/// for the largest instruction.
const MAX_PARAM_REGISTERS: u32 = 64;

/// The dwords of r0 that hold the group's id, by axis.
const GROUP_ID_DWORDS: [u32; 3] = [1, 6, 7];

pub struct Payload {
    /// r0.
    pub header: Var,
    pub params: ParamTable,
    param_registers: Vec<Var>,
    pub local_ids: [Option<Var>; 3],
}

impl Payload {
    pub fn new(func: &Function, vars: &mut Vars) -> Result<Self, CompileError> {
        let mut wanted = Vec::new();
        let mut reads_id = [false; 3];
        func.body.for_each_inst(&mut |inst| match inst.op {
            Op::Param(param) => wanted.push((param, func.values.ty(inst.results[0]).bytes())),
            Op::LocalId(axis) => reads_id[axis.index()] = true,
            _ => {}
        });
        // Largest first, so that alignment leaves no gaps.
        wanted.sort_by_key(|&(_, size)| Reverse(size));
        let mut params = ParamTable::default();
        for (param, size) in wanted {
            params.slot(param, size);
            if params.size() > MAX_PARAM_REGISTERS * GRF_BYTES {
                return Err(CompileError::Unsupported(format!(
                    "the kernel reads more than {} bytes of arguments",
                    MAX_PARAM_REGISTERS * GRF_BYTES
                )));
            }
        }

        let mut taken = 0;
        let mut next = || {
            taken += 1;
            vars.add(Class::Payload(Grf(taken - 1)), GRF_BYTES)
        };
        let header = next();
        let param_registers = (0..params.size().div_ceil(GRF_BYTES)).map(|_| next()).collect();
        let local_ids = reads_id.map(|reads| reads.then(&mut next));
        Ok(Self { header, params, param_registers, local_ids })
    }

    pub fn param(&mut self, param: Param, ty: Type) -> Reg {
        let offset = self.params.slot(param, ty.bytes());
        let var = self.param_registers[(offset / GRF_BYTES) as usize];
        Reg { var, offset: offset % GRF_BYTES, stride: 0, ty: int_type(ty, false) }
    }

    /// A dword of r0.
    pub fn header_dword(&self, dword: u32) -> Reg {
        Reg { var: self.header, offset: 4 * dword, stride: 0, ty: eu::Type::UD }
    }

    pub fn group_id(&self, axis: Axis) -> Reg {
        self.header_dword(GROUP_ID_DWORDS[axis.index()])
    }

    pub fn local_id(&self, axis: Axis) -> Reg {
        let var = self.local_ids[axis.index()].expect("every axis that is read has a register");
        Reg { var, offset: 0, stride: 2, ty: eu::Type::UW }
    }
}
