//! Loads and stores: the choice between whole vectors, rows and single lanes.
//!
//! Each lane accesses a *row* of neighbouring components. Where the rows' addresses are linear and
//! every lane is active, [`rows`](super::rows) moves them with vector accesses and shuffles. Global
//! memory is never touched for an inactive lane. Local and private memory belong to the thread and
//! are padded, so there an inactive lane may read, and write back what it read.

use std::mem::offset_of;

use cruller_binary::CpuTarget;
use cruller_binary::cpu_code::{Frame, LOCAL_PADDING};
use cruller_ir::{Conversion, MemoryAccess, Op, Space, Type, Value};

use super::affine::Affine;
use super::rows::{Row, Starts};
use super::{Emitter, scalar_ty};
use crate::llvm::{Ty, Val};

const BYTE: Ty = Ty::int(8);
/// The alignment that the masked intrinsics are promised.
const UNALIGNED: i64 = 1;

/// An address, as `root + displacement + index`. A 32-bit index has a sign.
#[derive(Clone, Copy)]
pub struct Address {
    root: Val,
    displacement: i64,
    index: Value,
    space: Space,
    /// Whether a row can be read at `root`, given that one can be at the address.
    root_is_readable: bool,
}

impl Address {
    /// Whether only this thread uses the memory.
    pub fn is_own(&self) -> bool {
        matches!(self.space, Space::Local | Space::Private)
    }
}

impl Emitter<'_> {
    pub(super) fn address(&mut self, ptr: Value) -> Address {
        let space = self.ty(ptr).space().expect("a verified access is through a pointer");
        let (index, displacement) = self.parts_in_phase(ptr);
        let of = |root, index, root_is_readable| Address {
            root,
            displacement,
            index,
            space,
            root_is_readable,
        };
        match space {
            Space::Local => of(self.field(Ty::PTR, offset_of!(Frame, local)), index, true),
            Space::Private => {
                let root = self.ir.offset(self.chunk.scratch, self.barriers.private_offset);
                let displacement = displacement * i64::from(self.lanes);
                Address { displacement, ..of(root, index, true) }
            }
            Space::Global | Space::Constant => match self.narrow_parts(index) {
                Some((base, offset)) => {
                    let root = self.scalar(base);
                    let root = self.ir.cast("inttoptr", root, Ty::PTR);
                    of(root, offset, matches!(self.defs.op(base), Some(Op::Param(_))))
                }
                None => of(Ty::PTR.constant(0), index, false),
            },
        }
    }

    /// Whether this phase can get at `value` without its having been saved for the purpose.
    fn is_at_hand(&self, value: Value) -> bool {
        self.table[value.index()].is_some() || self.func.values.as_const(value).is_some()
    }

    /// `ptr` as another pointer and a constant.
    fn parts_in_phase(&mut self, ptr: Value) -> (Value, i64) {
        self.held(ptr);
        let (base, displacement) = self.defs.split_displacement(ptr);
        if self.is_at_hand(base) { (base, displacement) } else { (ptr, 0) }
    }

    /// `ptr` as a uniform pointer and a 32-bit offset. In small memory, the offsets of active lanes
    /// are too far from wrapping for any lane of a short stride to do so.
    fn narrow_parts(&self, ptr: Value) -> Option<(Value, Value)> {
        let &Op::PtrAdd(base, wide) = self.defs.op(ptr)? else { return None };
        let &Op::Convert(Conversion::SignExtend, offset) = self.defs.op(wide)? else { return None };
        let fits = self.plan.known.small_memory && self.ty(offset) == Type::I32;
        let usable =
            self.shapes.is_uniform(base) && self.is_at_hand(base) && self.is_at_hand(offset);
        (fits && usable).then_some((base, offset))
    }

    /// The index, if it is linear with a stride so short that a chunk spans little memory.
    fn linear_index(&mut self, address: &Address) -> Option<Affine> {
        let index = self.affine(address.index)?;
        if address.space == Space::Private {
            let base = self.ir.binary_imm("mul", index.base, self.lanes.into());
            return (index.stride == 0).then_some(Affine { base, stride: 4, ..index });
        }
        let span = index.stride.unsigned_abs().saturating_mul(self.lanes.into());
        (span <= LOCAL_PADDING as u64 / 2).then_some(index)
    }

    /// Every lane's index. Private memory is interleaved: each word is followed by the same word of
    /// the next lane.
    pub(super) fn indices(&mut self, address: &Address, is_cold: bool) -> Val {
        let index =
            if is_cold { self.cold_vector(address.index) } else { self.vector(address.index) };
        if address.space != Space::Private {
            return index;
        }
        let word = self.ir.binary_imm("mul", index, self.lanes.into());
        self.ir.binary("add", word, word.ty.series(0, 4))
    }

    /// The pointer, or vector of them, for `index`.
    pub(super) fn pointer(&mut self, address: &Address, index: Val, extra: u32) -> Val {
        let displacement = address.displacement + i64::from(extra);
        if index.ty.lanes.is_some() {
            let start = self.ir.offset(address.root, displacement);
            return self.ir.element(BYTE, start, index);
        }
        let start = match address.root.as_const() {
            Some(_) => self.ir.cast("inttoptr", index, Ty::PTR),
            None => self.ir.element(BYTE, address.root, index),
        };
        self.ir.offset(start, displacement)
    }

    /// The pointer that all lanes share, if they are known to.
    pub(super) fn uniform_pointer(&mut self, address: &Address) -> Option<Val> {
        let index = self.linear_index(address)?;
        (index.stride == 0 && index.guard.is_none()).then(|| self.pointer(address, index.base, 0))
    }

    fn starts(&mut self, address: &Address, indices: Val) -> Starts {
        let spilled = self.spill(indices);
        let start = |lane: u32| {
            let index = self.read_lane(spilled, Ty::I64.constant(lane.into()));
            self.pointer(address, index, 0)
        };
        Starts::Each((0..indices.ty.count()).map(start).collect())
    }

    /// Whether the target has masked accesses to elements of type `ty`.
    fn has_masked(&self, ty: Ty) -> bool {
        self.plan.target == CpuTarget::Avx512 || self.has_gather(ty)
    }

    fn has_gather(&self, ty: Ty) -> bool {
        self.plan.target >= CpuTarget::Avx2 && ty.bits() >= 32 && self.lanes >= 4
    }

    pub(super) fn load(&mut self, access: MemoryAccess, results: &[Value]) -> Vec<Val> {
        let ty = scalar_ty(self.ty(results[0]));
        let row = Row { ty, count: results.len() as u32, volatile: access.volatile };
        let address = self.address(access.ptr);
        if let Some(pointer) = self.uniform_pointer(&address) {
            return self.load_scalars(pointer, row);
        }
        let Some(index) = self.linear_index(&address) else {
            self.note_by_lane(&address, row.pieces());
            return self.gather(&address, row);
        };
        self.note_linear(&address, row, index.stride);
        let needs_all = !address.is_own() && index.stride != 0;
        let is_full = if needs_all { self.test_full() } else { None };
        let cond = self.both(index.guard, is_full);
        let first = self.pointer(&address, index.base, 0);
        let can_mask =
            index.guard.is_none() && row.is_contiguous(index.stride) && self.has_masked(ty);
        if can_mask && needs_all && self.plan.target == CpuTarget::Avx512 && !row.volatile {
            return self.load_masked(first, row);
        }
        self.usually(
            cond,
            |this| this.load_rows(&Starts::Strided(first, index.stride), row),
            |this| match can_mask {
                true => this.load_masked(first, row),
                false => {
                    let indices = this.indices(&address, true);
                    this.gather_compactly(&address, indices, row)
                }
            },
        )
    }

    pub(super) fn note_by_lane(&mut self, address: &Address, accesses: u32) {
        let accesses = self.weight * f64::from(accesses);
        self.profile.lane_accesses += accesses;
        self.profile.crosses_rows |= address.space == Space::Global;
        if self.in_divergent_loop {
            self.profile.divergent_lane_accesses += accesses;
        }
    }

    fn note_linear(&mut self, address: &Address, row: Row, stride: i64) {
        match row.is_sparse(stride) {
            true => self.note_by_lane(address, row.pieces()),
            false => self.profile.vector_accesses += self.weight * f64::from(row.count),
        }
    }

    fn load_masked(&mut self, first: Val, row: Row) -> Vec<Val> {
        let (ty, active) = (row.ty.times(self.lanes), self.active());
        let component = |offset| {
            let pointer = self.ir.offset(first, offset);
            let args = [pointer, Ty::I32.constant(UNALIGNED), active, ty.constant(0)];
            self.ir.overloaded("masked.load", &[ty, Ty::PTR], ty, &args)
        };
        row.offsets().map(component).collect()
    }

    /// Loads from any addresses, quickly. Inactive lanes read a row that is known to exist.
    fn gather(&mut self, address: &Address, row: Row) -> Vec<Val> {
        let mut indices = self.indices(address, false);
        if self.plan.known.fast_gather && row.count == 1 && self.has_gather(row.ty)
            || self.plan.is_general
        {
            return self.gather_compactly(address, indices, row);
        }
        if !self.is_full() {
            let safe = match address.root_is_readable {
                true => indices.ty.lane().constant(-address.displacement),
                false => {
                    let lane = self.first_lane(self.mask);
                    self.ir.extract(indices, lane)
                }
            };
            let safe = self.ir.splat(safe, self.lanes);
            indices = self.blend(indices, safe);
        }
        let starts = self.starts(address, indices);
        self.load_rows(&starts, row)
    }

    /// Loads from any addresses, with little code.
    fn gather_compactly(&mut self, address: &Address, indices: Val, row: Row) -> Vec<Val> {
        let ty = row.ty.times(self.lanes);
        if self.has_gather(ty) && !row.volatile {
            let active = self.active();
            let component = |offset| {
                let pointers = self.pointer(address, indices, offset);
                let args = [pointers, Ty::I32.constant(UNALIGNED), active, ty.constant(0)];
                self.ir.overloaded("masked.gather", &[ty, pointers.ty], ty, &args)
            };
            return row.offsets().map(component).collect();
        }
        let indices = self.spill(indices);
        let components: Vec<_> = row.offsets().map(|_| self.spill(ty.constant(0))).collect();
        self.for_each_lane(|this, lane| {
            let index = this.read_lane(indices, lane);
            let pointer = this.pointer(address, index, 0);
            for (&component, value) in components.iter().zip(this.load_scalars(pointer, row)) {
                this.write_lane(component, lane, value);
            }
        });
        components.into_iter().map(|component| self.reload(component)).collect()
    }

    pub(super) fn store(&mut self, access: MemoryAccess, values: &[Value]) {
        let ty = scalar_ty(self.ty(values[0]));
        let row = Row { ty, count: values.len() as u32, volatile: access.volatile };
        let address = self.address(access.ptr);
        if let Some(pointer) = self.uniform_pointer(&address) {
            let scalars: Vec<_> = values.iter().map(|&value| self.any_lane(value)).collect();
            return self.store_scalars(pointer, row, &scalars);
        }
        let vectors: Vec<_> = values.iter().map(|&value| self.vector(value)).collect();
        let Some(index) = self.linear_index(&address).filter(|index| index.stride != 0) else {
            self.note_by_lane(&address, row.pieces());
            return self.scatter(&address, row, &vectors);
        };
        self.note_linear(&address, row, index.stride);
        let first = self.pointer(&address, index.base, 0);
        let can_mask = row.is_contiguous(index.stride) && (address.is_own() || self.has_masked(ty));
        let whole = |this: &mut Self| {
            this.store_rows(&Starts::Strided(first, index.stride), row, &vectors);
            Vec::new()
        };
        let masked = |this: &mut Self| {
            this.store_masked(&address, first, row, &vectors);
            Vec::new()
        };
        let by_lane = |this: &mut Self| {
            let indices = this.indices(&address, true);
            this.scatter_compactly(&address, indices, row, &vectors);
            Vec::new()
        };
        let is_full = self.test_full();
        if can_mask {
            self.usually(index.guard, |this| this.usually(is_full, whole, masked), by_lane);
        } else {
            let cond = self.both(index.guard, is_full);
            self.usually(cond, whole, by_lane);
        }
    }

    /// What one of the active lanes holds of `value`.
    fn any_lane(&mut self, value: Value) -> Val {
        if self.shapes.is_uniform(value) {
            return self.scalar(value);
        }
        let (vector, lane) = (self.vector(value), self.first_lane(self.mask));
        self.ir.extract(vector, lane)
    }

    fn store_masked(&mut self, address: &Address, first: Val, row: Row, vectors: &[Val]) {
        let active = self.active();
        for (offset, &vector) in row.offsets().zip(vectors) {
            let pointer = self.ir.offset(first, offset);
            if address.is_own() {
                let old = self.ir.load(vector.ty, pointer, row.volatile);
                let merged = self.ir.select(active, vector, old);
                self.ir.store(pointer, merged, row.volatile);
            } else {
                let args = [vector, pointer, Ty::I32.constant(UNALIGNED), active];
                self.ir.overloaded_effect("masked.store", &[vector.ty, Ty::PTR], &args);
            }
        }
    }

    /// Stores at any addresses, quickly if every lane is active.
    fn scatter(&mut self, address: &Address, row: Row, vectors: &[Val]) {
        let indices = self.indices(address, false);
        if self.plan.is_general {
            return self.scatter_compactly(address, indices, row, vectors);
        }
        let is_full = self.test_full();
        let unrolled = |this: &mut Self| {
            let starts = this.starts(address, indices);
            this.store_rows(&starts, row, vectors);
            Vec::new()
        };
        self.usually(is_full, unrolled, |this| {
            this.scatter_compactly(address, indices, row, vectors);
            Vec::new()
        });
    }

    fn scatter_compactly(&mut self, address: &Address, indices: Val, row: Row, vectors: &[Val]) {
        let indices = self.spill(indices);
        let components: Vec<_> = vectors.iter().map(|&vector| self.spill(vector)).collect();
        self.for_each_lane(|this, lane| {
            let index = this.read_lane(indices, lane);
            let pointer = this.pointer(address, index, 0);
            let scalars: Vec<_> = components.iter().map(|&c| this.read_lane(c, lane)).collect();
            this.store_scalars(pointer, row, &scalars);
        });
    }
}
