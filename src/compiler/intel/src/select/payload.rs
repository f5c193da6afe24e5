//! The registers that a thread starts with, laid out as [`GenCode`] describes.
//!
//! [`GenCode`]: cruller_binary::gen_code::GenCode

use std::cmp::Reverse;

use cruller_binary::gen_code::{PUSHED_BYTES, Surface};
use cruller_binary::{ArgKind, Axis, Param, ParamTable};
use cruller_hw::eu::{self, Grf, Imm};
use cruller_ir::{CompileError, Function, Op, Type};

use super::{Selector, int_type};
use crate::mir::{Class, GRF_BYTES, Reg, Var, Vars};

/// The most parameters that a batch has room for. OpenCL lets the arguments take an eighth of it.
const MAX_PARAM_BYTES: u32 = 8 << 10;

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
        let (mut wanted, mut indexed) = (Vec::new(), Vec::new());
        let mut reads_id = [false; 3];
        func.body.for_each_inst(&mut |inst| match inst.op {
            Op::Param(Param::ValueBytes { arg }) => indexed.push(whole_argument(func, arg)),
            Op::Param(param) => wanted.push((param, func.values.ty(inst.results[0]).bytes())),
            Op::LocalId(axis) => reads_id[axis.index()] = true,
            _ => {}
        });
        // Largest first, so that alignment leaves no gaps.
        wanted.sort_by_key(|&(_, size)| Reverse(size));
        let mut params = ParamTable::default();
        for (param, size) in wanted.into_iter().chain(indexed) {
            params.slot(param, size);
            if params.size() > MAX_PARAM_BYTES {
                return Err(CompileError::Unsupported(format!(
                    "the kernel reads more than {MAX_PARAM_BYTES} bytes of arguments"
                )));
            }
        }

        let mut taken = 0;
        let mut next = || {
            taken += 1;
            vars.add(Class::Payload(Grf(taken - 1)), GRF_BYTES)
        };
        let header = next();
        let pushed = params.size().min(PUSHED_BYTES);
        let param_registers = (0..pushed.div_ceil(GRF_BYTES)).map(|_| next()).collect();
        let local_ids = reads_id.map(|reads| reads.then(&mut next));
        Ok(Self { header, params, param_registers, local_ids })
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

/// The parameter that has all the bytes of a by-value argument, and their number.
fn whole_argument(func: &Function, arg: u32) -> (Param, u32) {
    let ArgKind::Value { size } = func.signature.args[arg as usize].kind else {
        unreachable!("the verifier has seen that it is passed by value");
    };
    (Param::Value { arg, offset: 0 }, size)
}

impl Selector<'_> {
    /// A parameter, which is read from memory if the thread does not start with it.
    pub(super) fn param(&mut self, param: Param, ty: Type) -> Reg {
        if let Param::ValueBytes { arg } = param {
            let (whole, size) = whole_argument(self.func, arg);
            let offset = self.payload.params.slot(whole, size);
            return self.constant_register(Imm::UQ(offset.into()));
        }
        let offset = self.payload.params.slot(param, ty.bytes());
        let (index, within) = (offset / GRF_BYTES, offset % GRF_BYTES);
        let pushed = self.payload.param_registers.get(index as usize).copied();
        let var = pushed.unwrap_or_else(|| self.read_register(Surface::Params, offset - within));
        Reg { var, offset: within, stride: 0, ty: int_type(ty, false) }
    }
}
