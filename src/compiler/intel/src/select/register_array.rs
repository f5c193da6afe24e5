//! A little private memory, kept in registers: a row of them holds one dword of every lane.

use cruller_hw::eu::Type::{UD, UW};
use cruller_hw::eu::{self, AluOp, CondMod, Imm, Predicate};
use cruller_ir::{Function, MemoryAccess, Op, Space, Value};

use super::Selector;
use crate::emit::SPARE_FLAG;
use crate::mir::{Alu, GRF_BYTES, Opcode, Reg, Src};

/// The most private memory that is tried in registers.
const MAX_BYTES: u32 = 160;
const DWORD: u32 = 4;

/// Whether `func` has so little private memory, and uses it only as whole dwords.
pub fn fits_in_registers(func: &Function) -> bool {
    let (mut is_used, mut is_plain) = (false, true);
    func.body.for_each_inst(&mut |inst| {
        let (access, components) = match &inst.op {
            Op::Load(access) => (access, &inst.results),
            Op::Store(access, values) => (access, values),
            _ => return,
        };
        if func.values.ty(access.ptr).space() == Some(Space::Private) {
            is_used = true;
            is_plain &= !access.volatile && func.values.ty(components[0]).bytes() == DWORD;
        }
    });
    is_used && is_plain && (DWORD..=MAX_BYTES).contains(&func.private_bytes)
}

/// The registers that stand for private memory.
#[derive(Clone, Copy)]
pub struct RegisterArray {
    /// The first row.
    rows: Reg,
    /// The last address at which a dword starts. One beyond it gets that dword.
    last: u32,
    /// How far into a row each lane's dword is.
    columns: Reg,
}

impl Selector<'_> {
    pub(super) fn lay_out_register_array(&mut self) -> RegisterArray {
        let bytes = self.func.private_bytes.next_multiple_of(DWORD);
        let var = self.raw(bytes * u32::from(self.program.simd) / GRF_BYTES);
        let rows = Reg { var, offset: 0, stride: DWORD, ty: UD };
        // Every later write changes a part, so one has to start the array's life.
        self.mov_to(self.lanes(false), rows, Imm::UD(0), false);
        let lane = self.lane_numbers();
        let columns = self.operate(AluOp::Shl, UD, lane.into(), Imm::UD(DWORD.ilog2()).into());
        RegisterArray { rows, last: bytes - DWORD, columns }
    }

    /// The array, if `access` goes there.
    pub(super) fn register_array(&self, access: MemoryAccess) -> Option<RegisterArray> {
        self.array.filter(|_| self.space(access.ptr) == Space::Private)
    }

    fn row(&self, array: RegisterArray, address: u32) -> Reg {
        array.rows.part((address.min(array.last) & !(DWORD - 1)) * u32::from(self.program.simd), UD)
    }

    /// The address `offset` bytes past `ptr`.
    fn array_address(&mut self, ptr: Value, offset: u32) -> Src {
        match self.constant(ptr) {
            Some(start) => Imm::UD((start as u32).wrapping_add(offset)).into(),
            None if offset == 0 => self.reg(ptr, UD).into(),
            None => {
                let start = self.reg(ptr, UD);
                self.operate(AluOp::Add, UD, start.into(), Imm::UD(offset).into()).into()
            }
        }
    }

    /// The bytes from the first row to that of `address`, which never lead out of the array.
    fn row_distance(&mut self, array: RegisterArray, address: Src) -> Reg {
        let inside = self.extreme(eu::Condition::Lt, UD, address, Imm::UD(array.last).into());
        self.operate(AluOp::Shl, UD, inside.into(), Imm::UD(self.program.simd.ilog2()).into())
    }

    pub(super) fn load_from_array(&mut self, array: RegisterArray, ptr: Value, results: &[Value]) {
        for (offset, &result) in (0..).step_by(DWORD as usize).zip(results) {
            let reg = match self.array_address(ptr, offset) {
                Src::Imm(Imm::UD(address)) => self.mov(UD, self.row(array, address)),
                address => {
                    let row = self.row_distance(array, address);
                    let distance = self.operate(AluOp::Add, UD, array.columns.into(), row.into());
                    let srcs = [array.rows.into(), distance.retype(UW).into()];
                    self.compute(Opcode::Shuffle, UD, &srcs)
                }
            };
            self.define(result, reg);
        }
    }

    pub(super) fn store_to_array(&mut self, array: RegisterArray, ptr: Value, values: &[Value]) {
        let lanes = self.lanes(false);
        for (offset, &value) in (0..).step_by(DWORD as usize).zip(values) {
            let value = self.src(value, UD);
            match self.array_address(ptr, offset) {
                Src::Imm(Imm::UD(address)) => {
                    self.mov_to(lanes, self.row(array, address), value, true);
                }
                address if address.is_uniform() => {
                    let srcs = [value, self.row_distance(array, address).retype(UW).into()];
                    let store = Alu::new(Opcode::MoveToRow, lanes, Some(array.rows), &srcs);
                    self.push(Alu { merges: true, ..store });
                }
                address => self.store_to_each_row(array, address, value),
            }
        }
    }

    /// No instruction has a destination for each lane, so every row takes the lanes that name it.
    fn store_to_each_row(&mut self, array: RegisterArray, address: Src, value: Src) {
        let lanes = self.lanes(false);
        let cond = Some(CondMod { condition: eu::Condition::Ne, flag: SPARE_FLAG });
        for own in (0..=array.last).step_by(DWORD as usize) {
            let test = Alu::new(AluOp::Cmp, lanes, None, &[address, Imm::UD(own).into()]);
            self.push(Alu { cond, ..test });
            let row = self.row(array, own);
            let choice = Alu::new(AluOp::Sel, lanes, Some(row), &[row.into(), value]);
            self.push(Alu { merges: true, predicate: Some(Predicate::new(SPARE_FLAG)), ..choice });
        }
    }
}
