//! How a kernel's work-items are laid across tiles and lanes.

use cruller_binary::cpu_code::{Known, MAX_LANES, NARROW};
use cruller_binary::{Axis, CpuTarget, Param};
use cruller_ir::{Function, debug};

use crate::survey::Survey;
use crate::vectorise::Tally;
use crate::walks::suits_one_lane;

/// The private memory of a chunk above which it gets fewer lanes.
const CHUNK_PRIVATE_BYTES: u32 = 32 << 20;

/// The part of a tile that `LocalId(X)` and the lanes run through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Row {
    /// A line along X.
    Line,
    /// An XY plane, because lines are too short for lanes.
    Plane,
    /// The whole group, because a sub-group may span several lines.
    Group,
}

/// The size of a sub-group of `func`, in all its variants.
pub fn sub_group_size(func: &Function, machine: CpuTarget) -> u32 {
    func.signature.fixed_sub_group_size().unwrap_or((machine.vector_bytes() / 4).max(8))
}

/// The decisions that come before the passes.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The level whose instructions the code may use.
    pub machine: CpuTarget,
    /// The level that the code is shaped for. It is higher only in tests.
    pub target: CpuTarget,
    pub known: Known,
    /// The code serves every launch, and compile time counts for more than speed.
    pub is_general: bool,
    /// A tile may have many groups. `LocalId` is then the place in the tile, and `GroupId` that of
    /// the tile's first group; `lower_ids` makes the kernel's own ids from them.
    pub is_fused: bool,
    pub row: Row,
    /// The lanes that the code must have, if a chunk is a sub-group.
    pub sub_group: Option<u32>,
    /// The most lanes that it may otherwise have.
    pub max_lanes: u32,
    /// See [`Survey::has_foreign_pointers`].
    pub has_foreign_pointers: bool,
    /// Lanes run along the launch's Y, so the lowered kernel and `size` have X and Y exchanged.
    pub is_swapped: bool,
    /// The size of a tile, where it is known.
    pub size: [Option<u32>; 3],
    pub tally: Option<Tally>,
    /// See [`crate::llvm::Writer::parts_selects`].
    pub parts_selects: bool,
}

impl Plan {
    pub fn new(
        func: &Function,
        survey: &Survey,
        machine: CpuTarget,
        known: Option<&Known>,
    ) -> Self {
        let is_general = known.is_none();
        let mut known = known.cloned().unwrap_or_default();
        let signature = &func.signature;
        let required = signature.required_group_size.filter(|_| !signature.allows_uneven_groups);
        for (axis, size) in Axis::ALL.into_iter().zip(required.iter().flatten()) {
            known.params.push((Param::LocalSize(axis), (*size).into()));
        }
        let size_of = |param| known.param(param).map(|size| size as u32);
        let local = Axis::ALL.map(|axis| size_of(Param::LocalSize(axis)));
        let is_narrow = |width: Option<u32>| width.is_some_and(|width| width < NARROW);
        let is_fused = !survey.cooperates && (!survey.sees_groups || is_narrow(local[0]));
        let [width, height, depth] = Axis::ALL.map(|axis| size_of(Param::GlobalSize(axis)));
        let single = |size: Option<u32>| size.filter(|&size| size == 1);
        let size = if is_fused { [width, single(height), single(depth)] } else { local };
        let sub_group = survey.sees_sub_groups.then(|| sub_group_size(func, machine));
        let row = match (sub_group, size) {
            (Some(lanes), [Some(width), ..]) if width % lanes == 0 => Row::Line,
            (Some(_), [_, Some(1), Some(1)]) => Row::Line,
            (Some(_), _) => Row::Group,
            (None, [width, height, _]) if is_narrow(width) && height != Some(1) => Row::Plane,
            (None, _) => Row::Line,
        };
        let walks_alone = known.long_rows && !survey.cooperates && suits_one_lane(func);
        let max_lanes = match CHUNK_PRIVATE_BYTES / func.private_bytes.max(1) {
            room @ NARROW.. if !survey.waits_within_chunk && !walks_alone => {
                1 << room.min(MAX_LANES as u32).ilog2()
            }
            _ => 1,
        };
        let counted = survey.counted_arg.zip(known.counted_bytes).filter(|_| known.distinct_memory);
        let tally = counted.map(|(arg, bytes)| Tally { arg, bytes });
        let target = if debug::flag("cpu-wide") { CpuTarget::Avx512 } else { machine };
        Self {
            machine,
            target,
            known,
            is_general,
            is_fused,
            row,
            sub_group,
            max_lanes,
            has_foreign_pointers: survey.has_foreign_pointers,
            is_swapped: false,
            size,
            tally,
            parts_selects: false,
        }
    }

    /// The same plan with lanes along Y, if the launch is known to be tall enough.
    pub fn swapped(&self) -> Option<Self> {
        let [width, height, depth] = self.size;
        let known_height = height.map(u64::from).or(self.known.param(Param::GlobalSize(Axis::Y)));
        let is_tall = known_height.is_none_or(|height| height >= NARROW.into());
        let size = [height, width, depth];
        let is_free = !self.is_general && !self.is_flat() && self.sub_group.is_none();
        (is_tall && is_free).then(|| Self { is_swapped: true, size, ..self.clone() })
    }

    /// Whether a row has several lines.
    pub fn is_flat(&self) -> bool {
        self.row != Row::Line
    }

    /// How many axes a row runs through.
    pub fn row_axes(&self) -> usize {
        match self.row {
            Row::Line => 1,
            Row::Plane => 2,
            Row::Group => 3,
        }
    }

    /// Whether a 32-bit offset reaches all that a pointer may. `origin` is the launch value that it
    /// is an offset from, if that is known.
    pub fn is_in_small_memory(&self, origin: Option<Param>) -> bool {
        let is_object = origin.is_some_and(|param| !matches!(param, Param::Value { .. }));
        self.known.small_memory && (is_object || !self.has_foreign_pointers)
    }

    /// The launch's axis that the lowered kernel calls `axis`, and the reverse.
    pub fn launch_axis(&self, axis: Axis) -> Axis {
        match axis {
            Axis::X if self.is_swapped => Axis::Y,
            Axis::Y if self.is_swapped => Axis::X,
            _ => axis,
        }
    }

    /// The work-items that lanes run along, if that is known.
    pub fn row_length(&self) -> Option<u32> {
        self.size[..self.row_axes()].iter().copied().product()
    }
}
