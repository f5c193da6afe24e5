//! The commands of a family.

use std::array;
use std::sync::Arc;

use cruller_binary::ledger::{self, MARKER, NO_EVENT};
use cruller_binary::{ArgKind, SamplerState};
use smallvec::SmallVec;

use super::ledger::Request;
use super::{Family, damaged};
use crate::Device;
use crate::driver::{ArgValue, Kernel, Launch, NdRange, Result};
use crate::kernel::LocalMemory;

/// A launch or a marker. Events are named by their places in the ledger.
pub struct Child {
    /// `None` for a marker, or a range with no work-items.
    pub launch: Option<Launch>,
    pub event: Option<usize>,
    /// The event of the nearest ancestor that has one.
    pub ancestor: Option<usize>,
    pub waits: SmallVec<[usize; 2]>,
    /// The size of its request.
    pub bytes: usize,
}

impl Child {
    /// A launch that nothing waits for.
    pub fn root(launch: Launch) -> Self {
        Self { launch: Some(launch), event: None, ancestor: None, waits: SmallVec::new(), bytes: 0 }
    }

    /// What `parent` has asked for.
    pub fn new(family: &Family, device: &Device, parent: &Self, request: &Request) -> Result<Self> {
        let head = &request.head;
        let mut launch = None;
        if head.block != MARKER {
            let block = family.blocks.get(head.block as usize).ok_or_else(damaged)?;
            let parent = parent.launch.as_ref().ok_or_else(damaged)?;
            let (args, local_bytes) = arguments(&**block, parent, request).ok_or_else(damaged)?;
            let range = range(&**block, head).filter(|_| local_bytes <= device.caps().local_bytes);
            launch = range.ok_or_else(damaged)?.map(|range| Launch {
                local_bytes,
                whole: (!range.is_uniform()).then_some(range),
                ..Launch::new(block.clone(), range, args)
            });
        }
        Ok(Self {
            launch,
            event: (head.event != NO_EVENT).then_some(head.event as usize),
            ancestor: parent.scope(),
            waits: request.waits.iter().map(|&word| u32::from_le_bytes(word) as usize).collect(),
            bytes: head.bytes(),
        })
    }

    /// A launch of `block`, which stores the times of `event` where a kernel wants them.
    pub fn delivery(block: &Arc<dyn Kernel>, event: ledger::Event) -> Self {
        let words = [0, event.times_to, event.times[0], event.times[1]];
        let literal = ArgValue::Value(words.into_iter().flat_map(u64::to_le_bytes).collect());
        let range = NdRange { work_dim: 1, offset: [0; 3], global: [1; 3], local: [1; 3] };
        Self::root(Launch::new(block.clone(), range, vec![literal]))
    }

    /// The first event that cannot complete before this command and its descendants have.
    pub fn scope(&self) -> Option<usize> {
        self.event.or(self.ancestor)
    }
}

/// The arguments of `block` and the size of its local memory, if the request suits it.
fn arguments(
    block: &dyn Kernel,
    parent: &Launch,
    request: &Request,
) -> Option<(Vec<ArgValue>, u32)> {
    let signature = &block.metadata().signature;
    let (mut handles, mut local_sizes) =
        (signature.block.as_ref()?.handles.iter(), request.local_sizes.iter());
    let mut handle = || {
        let bytes = request.literal.get(*handles.next()? as usize..)?;
        Some(u32::from_le_bytes(*bytes.first_chunk()?))
    };
    let mut local = LocalMemory(signature.local_bytes as usize);
    let args = signature.args.iter().map(|arg| match arg.kind {
        ArgKind::Value { size } if size as usize == request.literal.len() => {
            Some(ArgValue::Value(SmallVec::from_slice(request.literal)))
        }
        ArgKind::Image(ty) => {
            let image = parent.image(handle()?).filter(|image| image.layout.dim == ty.dim);
            image.cloned().map(ArgValue::Image)
        }
        ArgKind::Sampler => SamplerState::from_bits(handle()?).map(ArgValue::Sampler),
        ArgKind::Local { .. } => {
            let size = u32::from_le_bytes(*local_sizes.next()?);
            Some(ArgValue::Local { offset: local.place(arg.kind, size as usize) as u32 })
        }
        _ => None,
    });
    Some((args.collect::<Option<_>>()?, local.0.try_into().ok()?))
}

/// The range of a request, if `block` can run it. One with no work-items is `Some(None)`.
fn range(block: &dyn Kernel, head: &ledger::Request) -> Option<Option<NdRange>> {
    let work_dim = Some(head.work_dim).filter(|dims| (1..=3).contains(dims))?;
    let fill = |sizes: [u64; 3], rest| {
        array::from_fn(|axis| if axis < work_dim as usize { sizes[axis] as usize } else { rest })
    };
    let [offset, global, local] = [fill(head.offset, 0), fill(head.global, 1), fill(head.local, 1)];
    if global.contains(&0) {
        return Some(None);
    }
    let product = |sizes: [usize; 3]| sizes.into_iter().try_fold(1, usize::checked_mul);
    product(global)?;
    let local = if local.contains(&0) { block.local_size(global) } else { local };
    let range = NdRange { work_dim, offset, global, local };
    let is_valid = (0..3).all(|axis| offset[axis].checked_add(global[axis]).is_some())
        && product(local)? <= block.group_limits().max_size
        && (block.metadata().signature.allows_uneven_groups || range.is_uniform());
    is_valid.then_some(Some(range))
}
