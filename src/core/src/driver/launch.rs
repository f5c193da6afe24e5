//! One run of a kernel, and the values that it asks for.

use std::any::Any;
use std::sync::Arc;

use cruller_binary::{Param, ParamTable, SamplerState, Slot, WholeQuery};
use smallvec::SmallVec;

use super::{DriverError, ImageRef, Kernel, MemoryRef, Result};

/// The work-items of a launch. An axis past `work_dim` has offset 0 and sizes 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    /// The number of axes: 1 to 3.
    pub work_dim: u32,
    /// The first global id.
    pub offset: [usize; 3],
    /// The work-items; never 0.
    pub global: [usize; 3],
    /// The work-items of a group. In [`Launch::range`], each divides that of `global`.
    pub local: [usize; 3],
}

impl NdRange {
    /// The groups along each axis.
    pub fn groups(&self) -> [usize; 3] {
        std::array::from_fn(|axis| self.global[axis].div_ceil(self.local[axis]))
    }

    /// The work-items in a group.
    pub fn group_size(&self) -> usize {
        self.local.iter().product()
    }

    /// Whether all its groups have one size.
    pub fn is_uniform(&self) -> bool {
        (0..3).all(|axis| self.global[axis].is_multiple_of(self.local[axis]))
    }

    /// The same groups as up to eight uniform ranges: along each axis, the full groups and the rest.
    pub(crate) fn uniform_parts(self) -> impl Iterator<Item = Self> {
        (0..8).filter_map(move |corner: usize| {
            let mut part = self;
            for axis in 0..3 {
                let rest = self.global[axis] % self.local[axis];
                part.global[axis] -= rest;
                if corner >> axis & 1 == 1 {
                    part.offset[axis] += part.global[axis];
                    (part.global[axis], part.local[axis]) = (rest, rest);
                }
            }
            (!part.global.contains(&0)).then_some(part)
        })
    }
}

/// The value of a kernel's argument.
#[derive(Clone)]
pub enum ArgValue {
    /// The bytes of a scalar, vector or structure.
    Value(SmallVec<[u8; 16]>),
    /// A pointer to global or constant memory; `None` is a null pointer.
    Buffer(Option<MemoryRef>),
    /// A pointer to shared virtual memory.
    Shared {
        /// Its value, on the host and on the device.
        address: u64,
        /// All of the allocation that it points into; `None` for other memory of the process.
        memory: Option<MemoryRef>,
    },
    /// A pointer to local memory.
    Local {
        /// Bytes from the start of the group's local memory.
        offset: u32,
    },
    /// An image.
    Image(ImageRef),
    /// A sampler.
    Sampler(SamplerState),
}

/// One run of a kernel.
#[derive(Clone)]
pub struct Launch {
    /// The kernel.
    pub kernel: Arc<dyn Kernel>,
    /// The work-items.
    pub range: NdRange,
    /// The range that `range` is a part of, if the application's had groups of several sizes.
    pub whole: Option<NdRange>,
    /// The arguments, each of the kind that the signature gives.
    pub args: Vec<ArgValue>,
    /// The shared virtual memory that the kernel reaches through pointers that are no arguments.
    pub indirect: Vec<MemoryRef>,
    /// The local memory of a group: the kernel's variables, then its arguments.
    pub local_bytes: u32,
    /// Where `printf` writes, if the kernel asks for that. Core prepares and reads it.
    pub printf: Option<MemoryRef>,
    /// Set by core, if the kernel enqueues others or has been enqueued by one.
    pub member: Option<Box<Member>>,
}

/// A launch's place in a [`Family`](crate::Family).
#[derive(Clone)]
pub struct Member {
    pub(crate) ledger: MemoryRef,
    pub(crate) number: u32,
    /// The memory of the application's own launch, to which a captured pointer may lead.
    pub(crate) inherited: Arc<[MemoryRef]>,
    pub(crate) has_system_pointers: bool,
}

/// Something whose device address only the driver knows.
#[derive(Clone, Copy)]
pub enum Address<'a> {
    /// The start of a buffer, of an image's texels, or of the printf buffer.
    Memory(&'a MemoryRef),
    /// The program's constant data.
    ConstantData,
}

/// What goes into a [`Slot`].
#[derive(Clone, Copy)]
pub enum ParamValue<'a> {
    /// A number.
    Number(u64),
    /// A device address.
    Address(Address<'a>),
}

impl Launch {
    /// Whether its kernel calls `printf`.
    pub(crate) fn prints(&self) -> bool {
        self.asks_for(Param::PrintfBuffer)
    }

    pub(crate) fn asks_for(&self, param: Param) -> bool {
        self.kernel.metadata().params.slots().iter().any(|slot| slot.param == param)
    }

    /// A launch that has no local arguments, and no memory but its `args`.
    pub fn new(kernel: Arc<dyn Kernel>, range: NdRange, args: Vec<ArgValue>) -> Self {
        let local_bytes = kernel.metadata().signature.local_bytes;
        let (whole, indirect, printf, member) = Default::default();
        Self { kernel, range, whole, args, indirect, local_bytes, printf, member }
    }

    /// The kernel as the driver's own type.
    pub fn kernel_as<T: Kernel>(&self) -> Option<&T> {
        (&*self.kernel as &dyn Any).downcast_ref()
    }

    /// Writes every slot of `table` into `block`, which is at least as large. `address` gives the
    /// device address that goes into a slot, and may note a relocation there.
    pub fn write_params<'a>(
        &'a self,
        table: &ParamTable,
        block: &mut [u8],
        mut address: impl FnMut(Address<'a>, &Slot) -> Result<u64>,
    ) -> Result<()> {
        for slot in table.slots() {
            let place = &mut block[slot.offset as usize..][..slot.size as usize];
            if let Param::Value { arg, offset: 0 } = slot.param
                && let Some(ArgValue::Value(bytes)) = self.args.get(arg as usize)
                && bytes.len() == place.len()
            {
                // All of an argument, which may be a large structure.
                place.copy_from_slice(bytes);
                continue;
            }
            let value = match self.param(slot.param) {
                Some(ParamValue::Number(number)) => number,
                Some(ParamValue::Address(target)) => address(target, slot)?,
                None => return Err(DriverError::Failed(format!("no value for {:?}", slot.param))),
            };
            place.copy_from_slice(&value.to_le_bytes()[..place.len()]);
        }
        Ok(())
    }

    /// The value of `param`, or `None` if the kernel's signature has no such thing.
    /// [`Param::Value`] gives eight bytes, padded with zeros past the argument's end.
    pub fn param(&self, param: Param) -> Option<ParamValue<'_>> {
        let (range, whole) = (&self.range, self.whole.as_ref().unwrap_or(&self.range));
        let number = |number: usize| Some(ParamValue::Number(number as u64));
        let memory = |memory| Some(ParamValue::Address(Address::Memory(memory)));
        let argument = |index: u32| self.args.get(index as usize);
        match param {
            Param::Value { arg, offset } => match argument(arg)? {
                ArgValue::Value(bytes) => {
                    let word = bytes.get(offset as usize..)?.iter().take(8).rev();
                    Some(ParamValue::Number(word.fold(0, |sum, &byte| sum << 8 | u64::from(byte))))
                }
                _ => None,
            },
            Param::Buffer { arg } => match argument(arg)? {
                ArgValue::Buffer(buffer) => buffer.as_ref().map_or(number(0), memory),
                ArgValue::Shared { address, .. } => Some(ParamValue::Number(*address)),
                _ => None,
            },
            Param::LocalOffset { arg } => match argument(arg)? {
                ArgValue::Local { offset } => number(*offset as usize),
                _ => None,
            },
            Param::Image { arg, query } => number(self.image(arg)?.layout.query(query)),
            Param::ImageData { arg } => memory(&self.image(arg)?.data),
            Param::Sampler { arg } => number(self.sampler(arg)?.bits() as usize),
            Param::WorkDim => number(range.work_dim as usize),
            Param::GlobalSize(axis) => number(range.global[axis.index()]),
            Param::GlobalOffset(axis) => number(range.offset[axis.index()]),
            Param::LocalSize(axis) => number(range.local[axis.index()]),
            Param::NumGroups(axis) => number(range.groups()[axis.index()]),
            Param::Whole(query, axis) => number(match query {
                WholeQuery::Size => whole.global[axis.index()],
                WholeQuery::Offset => whole.offset[axis.index()],
                WholeQuery::Groups => whole.groups()[axis.index()],
                WholeQuery::LocalSize => whole.local[axis.index()],
                WholeQuery::FirstGroup => {
                    let axis = axis.index();
                    (range.offset[axis] - whole.offset[axis]) / whole.local[axis]
                }
            }),
            Param::ConstantData => Some(ParamValue::Address(Address::ConstantData)),
            Param::PrintfBuffer => memory(self.printf.as_ref()?),
            Param::Ledger => memory(&self.member.as_ref()?.ledger),
            Param::ValueBytes { .. } => None,
            Param::LaunchNumber => number(self.member.as_ref()?.number as usize),
        }
    }

    /// Argument `arg`, if it is an image.
    pub fn image(&self, arg: u32) -> Option<&ImageRef> {
        match self.args.get(arg as usize)? {
            ArgValue::Image(image) => Some(image),
            _ => None,
        }
    }

    /// Argument `arg`, if it is a sampler.
    pub fn sampler(&self, arg: u32) -> Option<SamplerState> {
        match self.args.get(arg as usize)? {
            ArgValue::Sampler(sampler) => Some(*sampler),
            _ => None,
        }
    }

    /// All the memory that the kernel was given, whether or not a slot holds its address.
    pub fn memory(&self) -> impl Iterator<Item = &MemoryRef> {
        let args = self.args.iter().filter_map(|arg| match arg {
            ArgValue::Buffer(memory) | ArgValue::Shared { memory, .. } => memory.as_ref(),
            ArgValue::Image(image) => Some(&image.data),
            ArgValue::Value(_) | ArgValue::Local { .. } | ArgValue::Sampler(_) => None,
        });
        let family = self.member.iter().flat_map(|it| it.inherited.iter().chain([&it.ledger]));
        args.chain(&self.indirect).chain(&self.printf).chain(family)
    }

    /// Whether an argument points to memory of unknown extent, which [`Self::memory`] leaves out.
    pub fn has_system_pointers(&self) -> bool {
        self.args.iter().any(|arg| matches!(arg, ArgValue::Shared { memory: None, .. }))
            || self.member.as_ref().is_some_and(|it| it.has_system_pointers)
    }
}
