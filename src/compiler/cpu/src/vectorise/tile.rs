//! The function around the kernel: its arguments, its loops over a tile's chunks, and the order
//! of its phases.
//!
//! The first phase starts at the top of the kernel, and each barrier starts another. A phase runs
//! every chunk until its lanes return or reach a barrier. The next phase is one that has lanes
//! waiting, so nothing depends on proving that a barrier is uniform.

use std::collections::{BTreeSet, HashMap};
use std::mem::offset_of;

use cruller_binary::cpu_code::Frame;
use cruller_binary::{Axis, Param, ParamTable};
use cruller_ir::{Inst, Op, Type, Value};

use super::barriers::Barriers;
use super::{Emitter, Held, scalar_ty};
use crate::llvm::{BlockId, Odds, Ty, Val, Writer};

const FLAG: Ty = Ty::int(8);

/// What holds for a whole call.
pub struct Tile {
    frame: Val,
    pub params: ParamTable,
    loaded: HashMap<(Param, Type), Val>,
    /// For each barrier, whether any lane waits at it.
    pending: Val,
    /// The barriers that the current phase can reach.
    reached: BTreeSet<usize>,
    pub image_lanes: Option<Val>,
}

impl Tile {
    pub fn new(ir: &mut Writer, frame: Val, barriers: usize) -> Self {
        let (params, loaded, reached, image_lanes) = Default::default();
        Self { frame, params, loaded, pending: ir.stack(FLAG, barriers), reached, image_lanes }
    }
}

/// The chunk that the current phase is running.
#[derive(Clone, Copy)]
pub struct Chunk {
    /// The place of its first lane in the tile.
    position: [Val; 3],
    pub scratch: Val,
    /// The block that restores values, before any of the phase's own code.
    prologue: BlockId,
    /// Where it goes when no lane is left.
    pub end: BlockId,
}

impl Chunk {
    /// Stands in until the first phase starts.
    pub const NONE: Self = Self {
        position: [Ty::I32.undef(); 3],
        scratch: Ty::PTR.undef(),
        prologue: Writer::ENTRY,
        end: Writer::ENTRY,
    };
}

impl<'a> Emitter<'a> {
    pub(super) fn function(&mut self) {
        let sites = &self.barriers.sites;
        let phases: Vec<_> = sites.iter().map(|_| self.ir.block()).collect();
        let search = self.ir.block();
        self.clear(self.tile.pending, sites.len());
        self.ir.fall_through();
        self.chunks(|this| {
            this.clear(this.chunk.scratch, sites.len() * Barriers::MASK_BYTES as usize);
            this.start_phase();
            this.region(&this.func.body, 0);
        });
        self.choose_phase(&phases);
        self.ir.jump(search);

        for (index, site) in sites.iter().enumerate() {
            self.ir.switch_to(phases[index]);
            let pending = self.ir.offset(self.tile.pending, index as i64);
            self.ir.store(pending, FLAG.constant(0), false);
            self.chunks(|this| {
                let waiting = this.waiting_mask(index);
                this.mask = this.ir.load(this.mask.ty, waiting, false);
                this.ir.store(waiting, this.mask.ty.constant(0), false);
                this.skip_if_idle(this.chunk.end);
                this.start_phase();
                this.resume(&site.path);
            });
            self.choose_phase(&phases);
            self.ir.jump(search);
        }

        // Only a group whose lanes disagree about barriers finds anything here.
        self.ir.switch_to(search);
        self.tile.reached = (0..sites.len()).collect();
        self.choose_phase(&phases);
        self.ir.ret();
    }

    fn clear(&mut self, address: Val, bytes: usize) {
        if bytes > 0 {
            let args =
                [address, FLAG.constant(0), Ty::I64.constant(bytes as i64), Ty::BOOL.constant(0)];
            self.ir.overloaded_effect("memset", &[Ty::PTR, Ty::I64], &args);
        }
    }

    /// Goes to the phase of the first barrier in `reached` that has lanes waiting, if any has.
    fn choose_phase(&mut self, phases: &[BlockId]) {
        for index in std::mem::take(&mut self.tile.reached) {
            let pending = self.ir.offset(self.tile.pending, index as i64);
            let pending = self.ir.load(FLAG, pending, false);
            let is_idle = self.ir.compare_imm("icmp eq", pending, 0);
            self.ir.continue_if(is_idle, phases[index]);
        }
    }

    fn start_phase(&mut self) {
        self.table = vec![None; self.func.values.count()];
        self.chunk.prologue = self.ir.fall_through();
        self.ir.fall_through();
    }

    /// Emits the loops that run `body` for each chunk.
    fn chunks(&mut self, body: impl FnOnce(&mut Self)) {
        let [width, height, depth] = self.tile_size();
        let scratch = self.field(Ty::PTR, offset_of!(Frame, scratch));
        let scratch = self.ir.var(scratch);
        self.count(depth, 1, |this, z| {
            this.count(height, 1, |this, y| {
                this.count(width, this.lanes, |this, x| {
                    let (own, end) = (this.ir.get(scratch), this.ir.block());
                    if !this.barriers.sites.is_empty() {
                        let next = this.ir.offset(own, this.barriers.chunk_bytes.cast_signed());
                        this.ir.set(scratch, next);
                    }
                    this.chunk = Chunk { position: [x, y, z], scratch: own, prologue: end, end };
                    this.mask = this.lanes_in_row(x, width);
                    body(this);
                    this.ir.switch_to(end);
                });
            });
        });
    }

    fn tile_size(&mut self) -> [Val; 3] {
        let [width, height, depth] = Axis::ALL.map(|axis| match self.plan.size[axis.index()] {
            Some(size) => Ty::I32.constant(size.into()),
            None => self.field(Ty::I32, offset_of!(Frame, size) + 4 * axis.index()),
        });
        if !self.plan.is_flat {
            return [width, height, depth];
        }
        let area = match (width.as_const(), height.as_const()) {
            (Some(width), Some(height)) => Ty::I32.constant(width * height),
            _ => self.ir.binary("mul", width, height),
        };
        [area, Ty::I32.constant(1), depth]
    }

    /// Emits a loop that runs `body` with each multiple of `step` below `end`, which is not 0.
    fn count(&mut self, end: Val, step: u32, body: impl FnOnce(&mut Self, Val)) {
        if end.as_const().is_some_and(|end| end <= step.into()) {
            return body(self, Ty::I32.constant(0));
        }
        let counter = self.ir.var(Ty::I32.constant(0));
        let head = self.ir.fall_through();
        let current = self.ir.get(counter);
        body(self, current);
        let next = self.ir.binary_imm("add nuw nsw", current, step.into());
        self.ir.set(counter, next);
        let (more, done) = (self.ir.compare("icmp ult", next, end), self.ir.block());
        self.ir.branch(more, Odds::Unknown, head, done);
        self.ir.switch_to(done);
    }

    /// The mask of the chunk at `x` in a row of `width` work-items.
    fn lanes_in_row(&mut self, x: Val, width: Val) -> Val {
        let (ty, lanes) = (Ty::int(self.lanes), i64::from(self.lanes));
        if lanes == 1 || width.as_const().is_some_and(|width| width % lanes == 0) {
            return ty.constant(-1);
        }
        let end = self.ir.binary_imm("add", x, lanes);
        let excess = self.ir.intrinsic("usub.sat", &[end, width]);
        let excess = self.ir.resize(excess, self.lanes);
        self.ir.binary("lshr", ty.constant(-1), excess)
    }

    /// Emits `body` at the start of the function.
    fn on_entry(&mut self, body: impl FnOnce(&mut Self) -> Val) -> Val {
        let current = self.ir.switch_to(Writer::ENTRY);
        let value = body(self);
        self.ir.switch_to(current);
        value
    }

    /// The field of the [`Frame`] at `offset`.
    pub(super) fn field(&mut self, ty: Ty, offset: usize) -> Val {
        self.on_entry(|this| {
            let address = this.ir.offset(this.tile.frame, offset as i64);
            this.ir.load(ty, address, false)
        })
    }

    pub(super) fn param(&mut self, param: Param, ty: Type) -> Val {
        if let Some(&value) = self.tile.loaded.get(&(param, ty)) {
            return value;
        }
        let offset = self.tile.params.slot(param, ty.bytes());
        let block = self.field(Ty::PTR, offset_of!(Frame, params));
        let value = self.on_entry(|this| {
            let address = this.ir.offset(block, offset);
            this.ir.load(scalar_ty(ty), address, false)
        });
        self.tile.loaded.insert((param, ty), value);
        value
    }

    /// What lane 0 gets from `op`, if that has no operands.
    pub(super) fn launch_value(&mut self, op: &Op, ty: Type) -> Option<Val> {
        let group = |axis: Axis| offset_of!(Frame, group) + 4 * axis.index();
        Some(match *op {
            Op::Param(param) => self.param(param, ty),
            Op::LocalId(axis) => self.chunk.position[axis.index()],
            Op::GroupId(axis) => self.field(Ty::I32, group(axis)),
            Op::GlobalId(axis) => {
                let origin = self.on_entry(|this| {
                    let group = this.field(Ty::I32, group(axis));
                    let group = this.ir.resize(group, 64);
                    let size = this.param(Param::LocalSize(axis), Type::I64);
                    let offset = this.param(Param::GlobalOffset(axis), Type::I64);
                    let before = this.ir.binary("mul", group, size);
                    this.ir.binary("add", offset, before)
                });
                let position = self.ir.resize(self.chunk.position[axis.index()], 64);
                self.ir.binary("add", origin, position)
            }
            _ => return None,
        })
    }

    fn waiting_mask(&mut self, barrier: usize) -> Val {
        self.ir.offset(self.chunk.scratch, barrier as u32 * Barriers::MASK_BYTES)
    }

    /// Leaves the active lanes at the barrier `inst`.
    pub(super) fn wait_at_barrier(&mut self, inst: &Inst) {
        let index = self.barriers.sites.iter().position(|site| std::ptr::eq(site.inst, inst));
        let index = index.expect("every barrier is a site");
        let waiting = self.waiting_mask(index);
        let earlier = self.ir.load(self.mask.ty, waiting, false);
        let all = self.ir.binary("or", earlier, self.mask);
        self.ir.store(waiting, all, false);
        let pending = self.ir.offset(self.tile.pending, index as i64);
        self.ir.store(pending, FLAG.constant(1), false);
        self.tile.reached.insert(index);
    }

    /// Stores the newly defined `value`, if a later phase needs it.
    pub(super) fn save(&mut self, value: Value) {
        if let Some(&offset) = self.barriers.slots.get(&value) {
            let packed = self.pack(value, value);
            let address = self.ir.offset(self.chunk.scratch, offset);
            self.ir.store(address, packed, false);
        }
    }

    /// Loads or recomputes a value that an earlier phase defined.
    pub(super) fn restore(&mut self, value: Value) -> Held<'a> {
        let current = self.ir.switch_to(self.chunk.prologue);
        let held = match self.barriers.slots.get(&value) {
            Some(&offset) => {
                let address = self.ir.offset(self.chunk.scratch, offset);
                let packed = self.ir.load(self.packed_ty(value), address, false);
                self.unpack(value, packed)
            }
            None => self.pure(self.defs.op(value).expect("what is not stored has an op"), value),
        };
        self.ir.switch_to(current);
        self.table[value.index()] = Some(held);
        held
    }
}
