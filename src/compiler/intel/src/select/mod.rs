//! Instruction selection: lowered IR to machine IR.
//!
//! Every value gets a [`Reg`]. One that is computed from uniform values alone is a scalar, computed
//! once for the thread. Otherwise each lane has 8 bytes for a 64-bit value and 4 for any other, unless it
//! is [`packed`]. A narrow value is always read as its own type, so the bits above it are of no account. A `Bool` is
//! 0 or -1.
//!
//! Each value is computed where the IR defines it. A user may fold the definition into itself
//! instead, and [`opt_dead`](crate::opt_dead) then removes the original.

mod address;
mod arithmetic;
mod atomic;
mod block;
mod control;
mod convert;
mod fuse;
mod image;
mod legalise;
mod memory;
mod message;
mod multiply;
mod operand;
mod packed;
mod payload;
mod predicate;
mod private;
mod register_array;
mod sub_group;
mod synchronise;
mod uses;

use cruller_binary::ParamTable;
use cruller_hw::device::Platform;
use cruller_hw::eu::{self, AluOp};
use cruller_ir::analysis::{self, Shapes};
use cruller_ir::{CompileError, Function, Op, Type, Value};
use rustc_hash::FxHashMap;

use crate::mir::{Alu, Class, Inst, Label, Lanes, Opcode, Program, Reg, Src, Var, VarList, Vars};
use crate::surfaces::Tables;
use control::Destination;
use operand::Pool;
use payload::Payload;
use predicate::Flags;
use private::PrivateLayout;
use register_array::RegisterArray;
pub use register_array::fits_in_registers;
use uses::Uses;

/// Machine IR, and what it needs from the driver.
pub struct Selected {
    /// The code.
    pub program: Program,
    /// The cross-thread data.
    pub params: ParamTable,
    /// The register of each axis whose local ids it reads.
    pub local_ids: [Option<Var>; 3],
    /// The bytes that a thread's private arrays take.
    pub private_bytes: u64,
    /// The surfaces and samplers that it names.
    pub tables: Tables,
}

/// What code gives up, in order to fit.
#[derive(Clone, Copy, Default)]
pub struct Style {
    /// It repeats some sums so as not to hold the results in registers.
    pub thrifty: bool,
    /// It leaves `f0.1` to the upper lanes that [`widen`](crate::widen) adds.
    pub for_widening: bool,
    /// It keeps private memory in registers, which [`fits_in_registers`] must allow.
    pub arrays_in_registers: bool,
}

/// Selects instructions for threads of `simd` work-items.
pub fn select(
    func: &Function,
    platform: &'static Platform,
    simd: u8,
    style: Style,
) -> Result<Selected, CompileError> {
    let mut vars = Vars::default();
    let mut selector = Selector {
        func,
        platform,
        style,
        shapes: Shapes::analyse(func, &analysis::Lanes::ANY),
        uses: Uses::new(func),
        payload: Payload::new(func, &mut vars)?,
        program: Program { platform, simd, insts: Vec::new(), vars, labels: 0 },
        defs: vec![None; func.values.count()],
        regs: vec![None; func.values.count()],
        destinations: FxHashMap::default(),
        tuples: FxHashMap::default(),
        loop_depth: 0,
        flags: Flags::default(),
        pool: Pool::default(),
        private: None,
        private_addresses: FxHashMap::default(),
        array: None,
        tables: Tables::default(),
    };
    match style.arrays_in_registers {
        true => selector.array = Some(selector.lay_out_register_array()),
        false => selector.private = selector.lay_out_private_memory(),
    }
    selector.kernel()?;
    let Selector { program, payload, private, tables, .. } = selector;
    Ok(Selected {
        program,
        local_ids: payload.local_ids,
        params: payload.params,
        private_bytes: private.map_or(0, |layout| layout.thread_bytes),
        tables,
    })
}

/// Where an instruction defined a value.
#[derive(Clone, Copy)]
struct Def<'a> {
    op: &'a Op,
    loop_depth: u32,
}

struct Selector<'a> {
    func: &'a Function,
    platform: &'static Platform,
    style: Style,
    shapes: Shapes,
    uses: Uses,
    payload: Payload,
    program: Program,
    defs: Vec<Option<Def<'a>>>,
    regs: Vec<Option<Reg>>,
    destinations: FxHashMap<cruller_ir::Label, Destination>,
    /// The list of each register that a message needs beside others.
    tuples: FxHashMap<Var, VarList>,
    loop_depth: u32,
    flags: Flags,
    pool: Pool,
    private: Option<PrivateLayout>,
    /// Those computed since the last label, by their pointers and the bytes past them.
    private_addresses: FxHashMap<(Value, u32), Var>,
    array: Option<RegisterArray>,
    tables: Tables,
}

impl<'a> Selector<'a> {
    fn inst(&mut self, inst: &'a cruller_ir::Inst) -> Result<(), CompileError> {
        let results = &inst.results;
        match inst.op {
            Op::Load(access) => {
                if let Some(array) = self.register_array(access) {
                    self.load_from_array(array, access.ptr, results);
                    return Ok(());
                }
                let location = self.locate(inst, access.ptr);
                self.load(access, location, results);
            }
            Op::Store(access, ref values) => {
                if let Some(array) = self.register_array(access) {
                    self.store_to_array(array, access, values);
                    return Ok(());
                }
                let location = self.locate(inst, access.ptr);
                self.store(access, location, values);
            }
            Op::Atomic(op, ptr, operand) => {
                let location = self.locate(inst, ptr);
                self.atomic(op, location, operand, results[0]);
            }
            Op::CompareExchange { ptr, expected, new } => {
                let location = self.locate(inst, ptr);
                self.compare_exchange(location, [expected, new], results[0]);
            }
            Op::Fence(fences) => self.fence(fences),
            Op::Barrier(fences) => self.barrier(fences),
            Op::ImageRead(access) => self.read_image(access, None, results)?,
            Op::ImageSample(access, sampler) => self.read_image(access, Some(sampler), results)?,
            Op::ImageWrite(access, texel) => self.write_image(access, texel)?,
            Op::BlockLoad(access) => self.load_block(inst, access)?,
            Op::BlockStore(access, ref values) => self.store_block(inst, access, values)?,
            Op::Shuffle(value, lane) => {
                let reg = self.shuffle(value, lane);
                self.define(results[0], reg);
            }
            Op::Ballot(cond) => {
                let reg = self.ballot(cond);
                self.define(results[0], reg);
            }
            ref op => {
                let start = self.program.insts.len();
                let reg = self.pure(op, results[0])?;
                let reg = self.packed(op, results[0], reg, start);
                self.define(results[0], reg);
                self.defs[results[0].index()] = Some(Def { op, loop_depth: self.loop_depth });
            }
        }
        Ok(())
    }

    fn pure(&mut self, op: &Op, result: Value) -> Result<Reg, CompileError> {
        let ty = self.ty(result);
        Ok(match *op {
            Op::Param(param) => self.param(param, ty),
            Op::GroupId(axis) => self.payload.group_id(axis),
            Op::LocalId(axis) => self.mov(eu::Type::D, self.payload.local_id(axis)),
            Op::SubGroupLane => {
                let lane = self.lane_numbers();
                self.mov(eu::Type::D, lane)
            }
            Op::Unary(op, a) => self.unary(op, a),
            Op::Binary(op, a, b) => self.binary(op, a, b),
            Op::PtrAdd(a, b) => self.binary(cruller_ir::BinaryOp::Add, a, b),
            Op::Fma(a, b, c) | Op::Mad(a, b, c) => self.multiply_add(a, b, c),
            Op::Compare(condition, a, b) => self.compare(condition, a, b),
            Op::Select(cond, a, b) => self.select(cond, a, b),
            Op::Convert(conversion, a) => self.convert(conversion, a, ty),
            Op::Join(low, high) => {
                let halves = [low, high].map(|half| self.int(half, false));
                self.join(halves)
            }
            _ => return Err(CompileError::Internal(format!("{op:?} was not lowered"))),
        })
    }

    fn ty(&self, value: Value) -> Type {
        self.func.values.ty(value)
    }

    fn constant(&self, value: Value) -> Option<u64> {
        self.func.values.as_const(value)
    }

    /// The pure operation that defines `value`.
    fn def(&self, value: Value) -> Option<&'a Op> {
        self.defs[value.index()].map(|def| def.op)
    }

    fn define(&mut self, value: Value, reg: Reg) {
        self.regs[value.index()] = Some(reg);
    }

    fn is_uniform(&self, value: Value) -> bool {
        self.regs[value.index()].is_none_or(Reg::is_uniform)
    }

    /// The lanes that compute a uniform or a varying value.
    fn lanes(&self, uniform: bool) -> Lanes {
        if uniform { Lanes::ONE } else { Lanes::active(0, self.program.simd) }
    }

    fn lanes_for(&self, srcs: &[Src]) -> Lanes {
        self.lanes(srcs.iter().all(|src| src.is_uniform()))
    }

    /// A new register with an element for each of `lanes`.
    fn temp(&mut self, lanes: Lanes, ty: eu::Type) -> Reg {
        let bytes = ty.bytes().max(4) as u32;
        let (class, stride) = match lanes {
            Lanes::ONE => (Class::Scalar, 0),
            _ if lanes == self.lanes(false) => (Class::Varying, bytes),
            _ => (Class::Raw, bytes),
        };
        let var = self.program.vars.add(class, bytes * u32::from(lanes.count));
        Reg { var, offset: 0, stride, ty }
    }

    /// New registers for a message.
    fn raw(&mut self, registers: u32) -> Var {
        self.program.vars.add(Class::Raw, registers * crate::mir::GRF_BYTES)
    }

    fn label(&mut self) -> Label {
        self.program.labels += 1;
        Label(self.program.labels - 1)
    }

    fn push(&mut self, mut alu: Alu) {
        self.legalise(&mut alu);
        self.program.insts.push(Inst::Alu(alu));
    }

    /// Emits an operation into a new register, after `adjust` has seen it.
    fn compute_with(
        &mut self,
        opcode: impl Into<Opcode>,
        ty: eu::Type,
        srcs: &[Src],
        adjust: impl FnOnce(&mut Alu),
    ) -> Reg {
        let lanes = self.lanes_for(srcs);
        let dst = self.temp(lanes, ty);
        let mut alu = Alu::new(opcode, lanes, Some(dst), srcs);
        adjust(&mut alu);
        self.push(alu);
        dst
    }

    /// Emits an operation into a new register.
    fn compute(&mut self, opcode: impl Into<Opcode>, ty: eu::Type, srcs: &[Src]) -> Reg {
        self.compute_with(opcode, ty, srcs, |_| {})
    }

    /// Moves or converts `src` into a new register.
    fn mov(&mut self, ty: eu::Type, src: impl Into<Src>) -> Reg {
        self.compute(AluOp::Mov, ty, &[src.into()])
    }

    /// Moves `src` into `dst`. With `merges`, the rest of that register keeps its contents.
    fn mov_to(&mut self, lanes: Lanes, dst: Reg, src: impl Into<Src>, merges: bool) {
        self.push(Alu { merges, ..Alu::new(AluOp::Mov, lanes, Some(dst), &[src.into()]) });
    }
}

/// The signed or unsigned integer type of a value's size.
fn int_type(ty: Type, signed: bool) -> eu::Type {
    use eu::Type::{B, D, Q, UB, UD, UQ, UW, W};
    let pair = match ty.bits() {
        8 => [UB, B],
        16 => [UW, W],
        64 => [UQ, Q],
        _ => [UD, D],
    };
    pair[usize::from(signed)]
}

/// The integer type that fills a value's place in a register.
fn slot_type(ty: Type, signed: bool) -> eu::Type {
    int_type(if ty.bits() == 64 { Type::I64 } else { Type::I32 }, signed)
}

/// The floating-point type of a value's size.
fn float_type(ty: Type) -> eu::Type {
    match ty.bits() {
        16 => eu::Type::HF,
        32 => eu::Type::F,
        _ => eu::Type::DF,
    }
}
