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
            let size = func.values.ty(components[0]).bytes();
            let fills_dwords =
                access.align >= DWORD && (size * components.len() as u32).is_multiple_of(DWORD);
            is_plain &= !access.volatile && (size == DWORD || size < DWORD && fills_dwords);
        }
    });
    is_used && is_plain && (DWORD..=MAX_BYTES).contains(&func.private_bytes)
}

/// The `components`, of `size` bytes each, in each dword of an access, and where that dword is.
fn by_dwords(components: &[Value], size: u32) -> impl Iterator<Item = (u32, &[Value])> {
    (0..).step_by(DWORD as usize).zip(components.chunks((DWORD / size) as usize))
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
        let size = self.ty(results[0]).bytes();
        for (offset, parts) in by_dwords(results, size) {
            let reg = match self.array_address(ptr, offset) {
                Src::Imm(Imm::UD(address)) => self.mov(UD, self.row(array, address)),
                address => {
                    let row = self.row_distance(array, address);
                    let distance = self.operate(AluOp::Add, UD, array.columns.into(), row.into());
                    let srcs = [array.rows.into(), distance.retype(UW).into()];
                    self.compute(Opcode::Shuffle, UD, &srcs)
                }
            };
            for (at, &part) in (0..).step_by(size as usize).zip(parts) {
                self.define(part, reg.part(at, UD));
            }
        }
    }

    pub(super) fn store_to_array(
        &mut self,
        array: RegisterArray,
        access: MemoryAccess,
        values: &[Value],
    ) {
        let lanes = self.lanes(false);
        let size = self.ty(values[0]).bytes();
        let dword = |(offset, parts): (u32, &[Value])| match *parts {
            [whole] => (offset, self.src(whole, UD)),
            _ => (offset, self.pack_into_dword(lanes, parts).into()),
        };
        let dwords = Vec::from_iter(by_dwords(values, size).map(dword));
        if !self.is_uniform(access.ptr) {
            return self.store_to_each_row(array, access, &dwords);
        }
        for (offset, value) in dwords {
            match self.array_address(access.ptr, offset) {
                Src::Imm(Imm::UD(address)) => {
                    self.mov_to(lanes, self.row(array, address), value, true);
                }
                address => {
                    let srcs = [value, self.row_distance(array, address).retype(UW).into()];
                    let store = Alu::new(Opcode::MoveToRow, lanes, Some(array.rows), &srcs);
                    self.push(Alu { merges: true, ..store });
                }
            }
        }
    }

    /// No instruction has a destination for each lane, so every place where `access` might start
    /// takes the lanes that name it.
    fn store_to_each_row(
        &mut self,
        array: RegisterArray,
        access: MemoryAccess,
        dwords: &[(u32, Src)],
    ) {
        let (lanes, address) = (self.lanes(false), self.reg(access.ptr, UD).into());
        let cond = Some(CondMod { condition: eu::Condition::Ne, flag: SPARE_FLAG });
        let predicate = Some(Predicate::new(SPARE_FLAG));
        let last = array.last.saturating_sub(dwords[dwords.len() - 1].0);
        for start in (0..=last).step_by(access.align as usize) {
            let test = Alu::new(AluOp::Cmp, lanes, None, &[address, Imm::UD(start).into()]);
            self.push(Alu { cond, ..test });
            for &(offset, value) in dwords {
                let row = self.row(array, start + offset);
                let choice = Alu::new(AluOp::Sel, lanes, Some(row), &[row.into(), value]);
                self.push(Alu { merges: true, predicate, ..choice });
            }
        }
    }
}
