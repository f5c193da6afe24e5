//! Kernels ask, the runtime fills: the values that a kernel needs at launch, and where it reads
//! them. On a GPU the block of values is the CURBE; on the CPU it is passed by address.

use serde::{Deserialize, Serialize};

use crate::ImageQuery;

/// One dimension of an NDRange.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Axis {
    /// Dimension 0.
    X,
    /// Dimension 1.
    Y,
    /// Dimension 2.
    Z,
}

impl Axis {
    /// The axes in order.
    pub const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];

    /// OpenCL's number for the dimension.
    pub fn index(self) -> usize {
        self as usize
    }
}

/// A fact about all of the range that an application enqueued. If its groups differ in size, the
/// runtime cuts it into several launches, and every other [`Param`] describes one of those.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum WholeQuery {
    /// `get_global_size`.
    Size,
    /// `get_global_offset`.
    Offset,
    /// `get_num_groups`.
    Groups,
    /// `get_enqueued_local_size`.
    LocalSize,
    /// The id in it of this launch's first group.
    FirstGroup,
}

/// A value that is the same for a whole launch. `arg` is the index of a kernel argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the variants describe their fields")]
pub enum Param {
    /// The bytes of a by-value argument, from `offset` on.
    Value { arg: u32, offset: u32 },
    /// The device address of a global or constant pointer argument, or a pipe; 0 for a null one.
    Buffer { arg: u32 },
    /// Where a local pointer argument starts, in bytes from the start of the group's local memory.
    LocalOffset { arg: u32 },
    /// A fact about an image argument.
    Image { arg: u32, query: ImageQuery },
    /// The device address of the first texel of an image argument.
    ImageData { arg: u32 },
    /// The [`SamplerState::bits`](crate::SamplerState::bits) of a sampler argument.
    Sampler { arg: u32 },
    /// `get_work_dim`.
    WorkDim,
    /// `get_global_size`.
    GlobalSize(Axis),
    /// `get_global_offset`.
    GlobalOffset(Axis),
    /// `get_local_size`.
    LocalSize(Axis),
    /// `get_num_groups`.
    NumGroups(Axis),
    /// A fact about the range that the launch is part of.
    Whole(WholeQuery, Axis),
    /// The device address of the program's [constant data](crate::Executable::constant_data).
    ConstantData,
    /// The device address of the launch's printf buffer.
    PrintfBuffer,
    /// The device address of the [ledger](crate::ledger).
    Ledger,
    /// What tells the launch from the others that are writing to that.
    LaunchNumber,
    /// A constant pointer to a by-value argument of whole dwords. It only serves to load from, by
    /// sums with it. A back end makes it from [`Param::Value`], so it has no slot.
    ValueBytes { arg: u32 },
}

/// Where a kernel reads one [`Param`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slot {
    /// The value.
    pub param: Param,
    /// Its place in the block, in bytes; a multiple of `size`.
    pub offset: u32,
    /// 1, 2, 4 or 8 bytes. A number is stored little-endian, and truncated to fit.
    pub size: u32,
}

/// The slots of one kernel. A value that the kernel does not use has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ParamTable {
    slots: Vec<Slot>,
    size: u32,
}

impl ParamTable {
    /// The offset of the slot that holds `size` bytes of `param`, assigned now if it has none.
    pub fn slot(&mut self, param: Param, size: u32) -> u32 {
        if let Some(slot) = self.slots.iter().find(|s| s.param == param && s.size == size) {
            return slot.offset;
        }
        let offset = self.size.next_multiple_of(size);
        self.slots.push(Slot { param, offset, size });
        self.size = offset + size;
        offset
    }

    /// The slots, by rising offset.
    pub fn slots(&self) -> &[Slot] {
        &self.slots
    }

    /// The size of the block, in bytes.
    pub fn size(&self) -> u32 {
        self.size
    }
}
