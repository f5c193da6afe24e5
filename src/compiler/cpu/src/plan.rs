//! How a kernel's work-items are laid across tiles and lanes.

use cruller_binary::cpu_code::{Known, NARROW};
use cruller_binary::{Axis, CpuTarget, Param};
use cruller_ir::{Function, debug};

use crate::survey::Survey;
use crate::vectorise::Tally;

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
    /// Rows are too short for lanes, so `LocalId(X)` runs through a whole XY plane of the tile.
    pub is_flat: bool,
    /// Lanes run along the launch's Y, so the lowered kernel and `size` have X and Y exchanged.
    pub is_swapped: bool,
    /// The size of a tile, where it is known.
    pub size: [Option<u32>; 3],
    pub tally: Option<Tally>,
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
        for (axis, size) in
            Axis::ALL.into_iter().zip(func.signature.required_group_size.iter().flatten())
        {
            known.params.push((Param::LocalSize(axis), (*size).into()));
        }
        let size_of = |param| known.param(param).map(|size| size as u32);
        let local = Axis::ALL.map(|axis| size_of(Param::LocalSize(axis)));
        let is_narrow = |width: Option<u32>| width.is_some_and(|width| width < NARROW);
        let is_fused = !survey.cooperates && (!survey.sees_groups || is_narrow(local[0]));
        let size = if is_fused { [size_of(Param::GlobalSize(Axis::X)), None, None] } else { local };
        let is_flat = is_narrow(size[0]) && size[1] != Some(1);
        let counted = survey.counted_arg.zip(known.counted_bytes).filter(|_| known.distinct_memory);
        let tally = counted.map(|(arg, bytes)| Tally { arg, bytes });
        let target = if debug::flag("cpu-wide") { CpuTarget::Avx512 } else { machine };
        Self {
            machine,
            target,
            known,
            is_general,
            is_fused,
            is_flat,
            is_swapped: false,
            size,
            tally,
        }
    }

    /// The same plan with lanes along Y, if the launch is known to be tall enough.
    pub fn swapped(&self) -> Option<Self> {
        let [width, height, depth] = self.size;
        let known_height = height.map(u64::from).or(self.known.param(Param::GlobalSize(Axis::Y)));
        let is_tall = known_height.is_none_or(|height| height >= NARROW.into());
        let size = [height, width, depth];
        (is_tall && !self.is_general && !self.is_flat).then(|| Self {
            is_swapped: true,
            size,
            ..self.clone()
        })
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
        if self.is_flat { Some(self.size[0]? * self.size[1]?) } else { self.size[0] }
    }
}
