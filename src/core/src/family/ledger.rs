//! The host's side of a family's ledger. Kernels can write anything into it, so nothing that is
//! read from it is trusted.

use std::slice;

use cruller_binary::ledger::{self, BlockFacts, LOCAL_ALIGN, Ledger as Table};

use super::{Family, damaged};
use crate::Device;
use crate::driver::{HostAccess, MemoryRef, Result};

pub struct Ledger {
    memory: MemoryRef,
    requests_offset: usize,
    /// The bytes for requests, of which those that are still waiting keep their share.
    room: usize,
}

/// A request, with what follows it.
pub struct Request<'a> {
    pub head: ledger::Request,
    pub waits: &'a [[u8; 4]],
    pub local_sizes: &'a [[u8; 4]],
    pub literal: &'a [u8],
}

/// The requests of one round.
pub struct Requests<'a>(&'a [u8]);

impl Ledger {
    /// An empty ledger. It uses `spare` if that is large enough, and leaves its memory there.
    pub fn new(
        family: &Family,
        device: &Device,
        room: u32,
        spare: &mut Option<MemoryRef>,
    ) -> Result<Self> {
        let blocks_end = size_of::<Table>() + family.blocks.len() * size_of::<BlockFacts>();
        let requests_offset = blocks_end.next_multiple_of(8);
        let size = requests_offset + room as usize;
        let memory = match spare.take().filter(|memory| memory.size >= size) {
            Some(memory) => memory,
            None => MemoryRef { memory: device.driver.allocate(size, None)?, offset: 0, size },
        };
        memory.access(HostAccess::Write, |start| {
            // SAFETY: the memory is aligned and has room for both, any bytes are valid for them,
            // and no launch is using it.
            let (table, facts) = unsafe {
                let facts = start.add(size_of::<Table>()).cast::<BlockFacts>();
                (&mut *start.cast::<Table>(), slice::from_raw_parts_mut(facts, family.blocks.len()))
            };
            table.default_queue = family.default_queue.map_or(0, |queue| queue.id);
            (table.requests_offset, table.capacity) = (requests_offset as u32, room);
            (table.reserved, table.end) = (0, 0);
            (table.events_taken, table.recycled_count, table.first_fresh) = (0, 0, 0);
            for (facts, block) in facts.iter_mut().zip(&*family.blocks) {
                let (metadata, limits) = (block.metadata(), block.group_limits());
                let own_bytes = metadata.signature.local_bytes.next_multiple_of(LOCAL_ALIGN);
                *facts = BlockFacts {
                    max_group_size: limits.max_size as u32,
                    group_multiple: limits.preferred_multiple as u32,
                    sub_group_size: metadata.sub_group_size,
                    local_room: device.caps().local_bytes.saturating_sub(own_bytes),
                    allows_uneven_groups: metadata.signature.allows_uneven_groups.into(),
                };
            }
        })?;
        *spare = Some(memory.clone());
        Ok(Self { memory, requests_offset, room: room as usize })
    }

    pub fn memory(&self) -> &MemoryRef {
        &self.memory
    }

    /// Hands `read` the requests, and then clears them. Besides its result, it gives the bytes that
    /// commands still hold. No launch may be using the ledger.
    pub fn update<T>(
        &mut self,
        read: impl FnOnce(&mut Table, Requests) -> Result<(T, usize)>,
    ) -> Result<T> {
        self.memory.access(HostAccess::Write, |start| {
            // SAFETY: as in `new`. The two do not overlap.
            let (table, requests) = unsafe {
                let requests = slice::from_raw_parts(start.add(self.requests_offset), self.room);
                (&mut *start.cast::<Table>(), requests)
            };
            let requests = requests.get(..table.end as usize).ok_or_else(damaged)?;
            let (result, held) = read(table, Requests(requests))?;
            (table.reserved, table.end) = (0, 0);
            table.capacity = self.room.saturating_sub(held) as u32;
            Ok(result)
        })?
    }
}

impl<'a> Requests<'a> {
    fn split_first(&mut self) -> Option<Request<'a>> {
        let (head, _) = self.0.split_at_checked(size_of::<ledger::Request>())?;
        // SAFETY: there are enough bytes, and any are valid.
        let head = unsafe { head.as_ptr().cast::<ledger::Request>().read_unaligned() };
        let rest = &self.0.split_off(..head.bytes())?[size_of_val(&head)..];
        let (waits, rest) = rest.split_at(4 * head.wait_count as usize);
        let (local_sizes, rest) = rest.split_at(4 * head.local_count as usize);
        let [waits, local_sizes] = [waits, local_sizes].map(|words| words.as_chunks().0);
        Some(Request { head, waits, local_sizes, literal: &rest[..head.literal_bytes as usize] })
    }
}

impl<'a> Iterator for Requests<'a> {
    type Item = Result<Request<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.0.is_empty()).then(|| self.split_first().ok_or_else(damaged))
    }
}
