//! The function around the kernel: its arguments, its loops over a tile's chunks, and the order
//! of its phases.
//!
//! The first phase starts at the top of the kernel, and each barrier starts another. A phase runs
//! every chunk until its lanes return or reach a barrier. The next phase is one that has lanes
//! waiting, so nothing depends on proving that a barrier is uniform.
//!
//! Where that is proved, a phase stops a row at its first *idle* chunk: one that changed nothing,
//! and took only branches that all later chunks take too. A tree reduction then visits only the
//! work-items that it has not retired.
//!
//! A yield starts a phase too. No barrier's phase runs while a chunk waits at one.

use std::collections::{BTreeSet, HashMap};
use std::mem::offset_of;

use cruller_binary::cpu_code::{Frame, SMALL_IDS};
use cruller_binary::{Axis, Param, ParamTable};
use cruller_ir::{Inst, Op, Type, Value};

use super::barriers::Barriers;
use super::masks::Mask;
use super::{Emitter, Held, scalar_ty};
use crate::llvm::{BlockId, Odds, Ty, Val, Var, Writer};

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
    /// The values that are stored once for the group, in a word each.
    shared: Val,
    pub image_lanes: Option<Val>,
}

impl Tile {
    pub fn new(ir: &mut Writer, frame: Val, barriers: &Barriers) -> Self {
        let (params, loaded, reached, image_lanes) = Default::default();
        let pending = ir.stack(FLAG, barriers.sites.len());
        let shared = ir.stack(Ty::I64, barriers.shared.len());
        Self { frame, params, loaded, pending, reached, shared, image_lanes }
    }
}

/// The chunk that the current phase is running.
#[derive(Clone, Copy)]
pub struct Chunk {
    /// The place of its first lane in the tile.
    position: [Val; 3],
    pub scratch: Val,
    /// The last of the blocks that restore values, before any of the phase's own code.
    pub prologue: BlockId,
    /// The first block of that code.
    start: BlockId,
    /// The block before the phase's loops.
    preheader: BlockId,
    /// Whether it is not idle, if idle chunks end a row.
    busy: Option<Var>,
    /// Where it goes when no lane is left.
    pub end: BlockId,
}

impl Chunk {
    /// Stands in until the first phase starts.
    pub const NONE: Self = Self {
        position: [Ty::I32.undef(); 3],
        scratch: Ty::PTR.undef(),
        prologue: Writer::ENTRY,
        start: Writer::ENTRY,
        preheader: Writer::ENTRY,
        busy: None,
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
        if let Some(tally) = self.plan.tally {
            self.start_tally(tally);
        }
        let keeps_masks = !self.barriers.is_convergent;
        self.chunks(|this| {
            if keeps_masks {
                this.clear(this.chunk.scratch, sites.len() * Barriers::MASK_BYTES as usize);
            }
            this.start_phase();
            this.region(&this.func.body, 0);
        });
        self.choose_phase(&phases, 0);
        self.ir.jump(search);

        for (index, site) in sites.iter().enumerate() {
            self.ir.switch_to(phases[index]);
            let pending = self.ir.offset(self.tile.pending, index as i64);
            self.ir.store(pending, FLAG.constant(0), false);
            self.chunks(|this| {
                if keeps_masks {
                    let waiting = this.waiting_mask(index);
                    this.mask = Mask::of(this.ir.load(this.mask_ty(), waiting, false));
                    this.ir.store(waiting, this.mask_ty().constant(0), false);
                    this.skip_if_idle(this.chunk.end);
                }
                this.start_phase();
                this.resume(&site.path, site.yields());
            });
            self.choose_phase(&phases, index + 1);
            self.ir.jump(search);
        }

        // Only a group whose lanes disagree about barriers finds anything here.
        self.ir.switch_to(search);
        if keeps_masks {
            self.tile.reached = (0..sites.len()).collect();
            self.choose_phase(&phases, 0);
        }
        if let Some(tally) = self.plan.tally {
            self.finish_tally(tally);
        }
        self.finish_streams();
        self.ir.ret();
    }

    pub(super) fn clear(&mut self, address: Val, bytes: usize) {
        if bytes > 0 {
            let args =
                [address, FLAG.constant(0), Ty::I64.constant(bytes as i64), Ty::BOOL.constant(0)];
            self.ir.overloaded_effect("memset", &[Ty::PTR, Ty::I64], &args);
        }
    }

    /// Goes to the phase of the first barrier in `reached` that has lanes waiting, if any has. All
    /// yields come before those, in turn from the site `next` on.
    fn choose_phase(&mut self, phases: &[BlockId], next: usize) {
        let sites = &self.barriers.sites;
        let yields = (next..sites.len()).chain(0..next).filter(|&index| sites[index].yields());
        for index in yields.chain(std::mem::take(&mut self.tile.reached)) {
            let pending = self.ir.offset(self.tile.pending, index as i64);
            let pending = self.ir.load(FLAG, pending, false);
            let is_idle = self.ir.compare_imm("icmp eq", pending, 0);
            self.ir.continue_if(is_idle, phases[index]);
        }
    }

    fn start_phase(&mut self) {
        self.table = vec![None; self.func.values.count()];
        self.weight = 1.0;
        self.pack_table = vec![None; self.packs.list.len()];
        self.chunk.prologue = self.ir.fall_through();
        self.chunk.start = self.ir.fall_through();
    }

    /// Emits the loops that run `body` for each chunk.
    fn chunks(&mut self, body: impl FnOnce(&mut Self)) {
        let [width, height, depth] = self.tile_size();
        let scratch = self.field(Ty::PTR, offset_of!(Frame, scratch));
        let step = if self.barriers.sites.is_empty() {
            0
        } else {
            self.barriers.chunk_bytes.cast_signed()
        };
        let row_bytes = self.on_entry(|this| {
            let padded = this.ir.binary_imm("add", width, i64::from(this.lanes) - 1);
            let chunks = this.ir.binary_imm("udiv", padded, this.lanes.into());
            let chunks = this.ir.resize(chunks, 64);
            this.ir.binary_imm("mul", chunks, step)
        });
        let (next_row, preheader) = (self.ir.var(scratch), self.ir.fall_through());
        self.ir.fall_through();
        self.count(depth, 1, |this, z| {
            this.count(height, 1, |this, y| {
                let row = this.ir.get(next_row);
                let (next, after) = (this.ir.var(row), this.ir.element(FLAG, row, row_bytes));
                this.ir.set(next_row, after);
                this.count(width, this.lanes, |this, x| {
                    let (scratch, end) = (this.ir.get(next), this.ir.block());
                    let after = this.ir.offset(scratch, step);
                    this.ir.set(next, after);
                    // What is uniform in a sub-group may differ in the next.
                    let is_alike = this.lanes > 1 && this.plan.sub_group.is_none();
                    let stops_early = this.barriers.is_convergent && is_alike;
                    let busy = stops_early.then(|| this.ir.var(Ty::BOOL.constant(0)));
                    this.chunk = Chunk {
                        position: [x, y, z],
                        scratch,
                        prologue: end,
                        start: end,
                        preheader,
                        busy,
                        end,
                    };
                    this.mask = Mask::of(this.lanes_in_row(x, width));
                    body(this);
                    this.ir.switch_to(end);
                    busy.map(|busy| this.ir.get(busy))
                });
                None
            });
            None
        });
    }

    /// Notes that the chunk is not idle.
    pub(super) fn mark_busy(&mut self) {
        if let Some(busy) = self.chunk.busy {
            self.ir.set(busy, Ty::BOOL.constant(1));
        }
    }

    fn tile_size(&mut self) -> [Val; 3] {
        let mut size = Axis::ALL.map(|axis| match self.plan.size[axis.index()] {
            Some(size) => Ty::I32.constant(size.into()),
            None => self
                .field(Ty::I32, offset_of!(Frame, size) + 4 * self.plan.launch_axis(axis).index()),
        });
        for axis in 1..self.plan.row_axes() {
            let (row, rows) = (size[0], std::mem::replace(&mut size[axis], Ty::I32.constant(1)));
            size[0] = match (row.as_const(), rows.as_const()) {
                (Some(row), Some(rows)) => Ty::I32.constant(row * rows),
                _ => self.on_entry(|this| this.ir.binary("mul", row, rows)),
            };
        }
        size
    }

    /// Emits a loop that runs `body` with each multiple of `step` below `end`, which is not 0. If
    /// `body` gives a condition, the loop also ends when that is false.
    pub(super) fn count(
        &mut self,
        end: Val,
        step: u32,
        body: impl FnOnce(&mut Self, Val) -> Option<Val>,
    ) {
        if end.as_const().is_some_and(|end| end <= step.into()) {
            body(self, Ty::I32.constant(0));
            return;
        }
        let counter = self.ir.var(Ty::I32.constant(0));
        let (head, done) = (self.ir.fall_through(), self.ir.block());
        let current = self.ir.get(counter);
        if let Some(goes_on) = body(self, current) {
            self.ir.continue_if(goes_on, done);
        }
        let next = self.ir.binary_imm("add nuw nsw", current, step.into());
        self.ir.set(counter, next);
        let more = self.ir.compare("icmp ult", next, end);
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
        let plan = self.plan;
        let group = |axis: Axis| offset_of!(Frame, group) + 4 * plan.launch_axis(axis).index();
        Some(match *op {
            Op::Param(param) => self.param(param, ty),
            Op::LocalId(axis) => self.chunk.position[axis.index()],
            Op::SubGroupLane => Ty::I32.constant(0),
            Op::GroupId(axis) => self.field(Ty::I32, group(axis)),
            Op::GlobalId(axis) => {
                let origin = self.on_entry(|this| {
                    let group = this.field(Ty::I32, group(axis));
                    let group = this.ir.resize(group, 64);
                    let size = this.param(Param::LocalSize(plan.launch_axis(axis)), Type::I64);
                    let offset = this.param(Param::GlobalOffset(plan.launch_axis(axis)), Type::I64);
                    let before = this.ir.binary("mul", group, size);
                    this.ir.binary("add", offset, before)
                });
                let position = self.ir.resize(self.chunk.position[axis.index()], 64);
                let id = self.ir.binary("add", origin, position);
                // This changes nothing, but lets LLVM drop the guards against wrapping.
                self.ir.binary_imm(
                    "and",
                    id,
                    if plan.known.small_ids { SMALL_IDS as i64 - 1 } else { -1 },
                )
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
        if !self.barriers.is_convergent {
            let waiting = self.waiting_mask(index);
            let earlier = self.ir.load(self.mask_ty(), waiting, false);
            let all = self.ir.binary("or", earlier, self.mask.bits);
            self.ir.store(waiting, all, false);
        }
        let pending = self.ir.offset(self.tile.pending, index as i64);
        self.ir.store(pending, FLAG.constant(1), false);
        self.tile.reached.insert(index);
    }

    /// Where `value` is stored, if it is.
    pub(super) fn slot(&mut self, value: Value) -> Option<Val> {
        match self.barriers.shared.get(&value) {
            Some(&word) => Some(self.ir.offset(self.tile.shared, 8 * word as i64)),
            None => Some(self.ir.offset(self.chunk.scratch, *self.barriers.slots.get(&value)?)),
        }
    }

    /// Stores the newly defined `value`, if a later phase needs it.
    pub(super) fn save(&mut self, value: Value) {
        if let Some(slot) = self.slot(value) {
            let stowed = self.stow(value, value);
            self.ir.store(slot, stowed, false);
        }
        if self.barriers.slots.contains_key(&value) {
            self.mark_busy();
        }
    }

    /// Loads or recomputes a value that an earlier phase defined. One that the group shares is
    /// loaded before any chunk can replace it.
    pub(super) fn restore(&mut self, value: Value) -> Held<'a> {
        let is_shared = self.barriers.shared.contains_key(&value);
        let place = if is_shared { self.chunk.preheader } else { self.chunk.prologue };
        let mut current = self.ir.switch_to(place);
        let held = match self.slot(value) {
            Some(slot) => {
                let stowed = self.ir.load(self.stowed_ty(value), slot, false);
                self.unstow(value, stowed)
            }
            None => self.pure(self.defs.op(value).expect("what is not stored has an op"), value),
        };
        // A division branches, and so moves the prologue's end. What it is an operand of follows.
        if !is_shared {
            self.ir.jump(self.chunk.start);
            self.chunk.prologue = self.ir.switch_to(current);
            if current == place {
                current = self.chunk.prologue;
            }
        }
        self.ir.switch_to(current);
        self.table[value.index()] = Some(held);
        held
    }
}
