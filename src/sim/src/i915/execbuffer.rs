//! EXECBUFFER2: gives objects their addresses, applies relocations and queues the batch.
//!
//! A strict simulator usually moves the objects that are not pinned, so that an address without
//! a relocation goes stale at once.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use cruller_hw::Generation;

use super::engine::Request;
use super::object::{Object, PAGE};
use super::uapi::{self, ExecObject, Execbuffer, Relocation};
use super::{Client, Errno, INVALID, parser, user};
use crate::memory::{ADDRESS_MASK, AddressSpace, Mapping, Region};
use crate::streamer::Privilege;

const LOW_LIMIT: u64 = 1 << 32;
/// Unmapped space around each object, so that an overrun is caught.
const GUARD: u64 = 16 * PAGE;

/// Repeats bit 47 in the bits above it.
fn canonical(address: u64) -> u64 {
    ((address << 16) as i64 >> 16) as u64
}

/// The addresses taken so far in one submission: each start, with its end.
#[derive(Default)]
struct Placement(BTreeMap<u64, u64>);

impl Placement {
    /// Takes a range if nothing is within `guard` of it. Otherwise returns where to look next.
    fn take(&mut self, start: u64, size: u64, guard: u64) -> Result<(), u64> {
        match self.0.range(..start + size + guard).next_back() {
            Some((_, &end)) if end + guard > start => Err(end + guard),
            _ => {
                self.0.insert(start, start + size);
                Ok(())
            }
        }
    }

    /// Takes the first free range from `start` that ends by `limit`.
    fn find(&mut self, mut start: u64, limit: u64, size: u64, alignment: u64) -> Option<u64> {
        loop {
            start = start.checked_next_multiple_of(alignment)?;
            start.checked_add(size).filter(|&end| end <= limit)?;
            match self.take(start, size, GUARD) {
                Ok(()) => return Some(start),
                Err(next) => start = next,
            }
        }
    }
}

/// An entry of the submission's list.
struct Entry {
    exec: ExecObject,
    object: Arc<Object>,
    address: u64,
}

impl Entry {
    /// Where it must end, in a space with addresses of `bits` bits.
    fn limit(&self, bits: u32) -> u64 {
        let is_low = self.exec.flags & uapi::OBJECT_48_BIT == 0;
        if is_low { (LOW_LIMIT - PAGE).min(1 << bits) } else { 1 << bits }
    }

    fn is_pinned(&self) -> bool {
        self.exec.flags & uapi::OBJECT_PINNED != 0
    }
}

impl Client {
    /// # Safety
    /// The pointers in `args` are as the ioctl requires.
    pub(super) unsafe fn execbuffer(&self, args: &Execbuffer) -> Result<(), Errno> {
        let known = uapi::EXEC_NO_RELOC | uapi::EXEC_HANDLE_LUT | uapi::EXEC_BATCH_FIRST;
        if args.flags & uapi::EXEC_RING_MASK > uapi::EXEC_RENDER
            || args.flags & !(known | uapi::EXEC_RING_MASK) != 0
            || args.object_count == 0
            || args.cliprect_count != 0
            || !(args.batch_start | args.batch_length).is_multiple_of(8)
        {
            return Err(INVALID);
        }
        let context = self.context(args.context as u32)?;
        if context.is_banned() {
            return Err(Errno(libc::EIO));
        }
        // SAFETY: the caller's promise.
        let list: Vec<ExecObject> =
            unsafe { user::read(args.objects, args.object_count as usize) }?;
        let entries: Result<Vec<_>, _> = list.into_iter().map(|exec| self.entry(exec)).collect();
        let mut entries = entries?;
        let batch = if args.flags & uapi::EXEC_BATCH_FIRST == 0 { entries.len() - 1 } else { 0 };
        let batch_end = u64::from(args.batch_start) + u64::from(args.batch_length.max(1));
        let by_handle: HashMap<u32, usize> =
            entries.iter().enumerate().map(|(index, entry)| (entry.exec.handle, index)).collect();
        if by_handle.len() != entries.len()
            || batch_end > entries[batch].object.size
            || entries[batch].exec.flags & uapi::OBJECT_WRITE != 0
        {
            return Err(INVALID);
        }
        self.place(&mut entries)?;

        let generation = self.device.config.device.generation();
        let moved = entries.iter().any(|entry| entry.exec.offset != canonical(entry.address));
        let mut patches = Vec::new();
        for index in 0..entries.len() {
            if moved || args.flags & uapi::EXEC_NO_RELOC == 0 {
                let by_handle = (args.flags & uapi::EXEC_HANDLE_LUT == 0).then_some(&by_handle);
                // SAFETY: the caller's promise.
                unsafe { relocate(generation, &mut entries, index, by_handle, &mut patches) }?;
            }
            if entries[index].exec.offset != canonical(entries[index].address) {
                let field =
                    index * size_of::<ExecObject>() + std::mem::offset_of!(ExecObject, offset);
                // SAFETY: the caller's promise.
                unsafe {
                    user::write(args.objects + field as u64, &[canonical(entries[index].address)])
                }?;
            }
        }

        for Entry { exec, object, .. } in &entries {
            object.enter_domain(false, exec.flags & uapi::OBJECT_WRITE != 0);
        }
        let request = Request {
            context,
            privilege: self.privilege(&entries[batch].object, args)?,
            failure: self.device.injector.batch(),
            objects: entries.iter().map(|entry| entry.object.clone()).collect(),
            space: AddressSpace::new(generation, entries.iter().map(mapping).collect()),
            patches,
            batch: entries[batch].address + u64::from(args.batch_start),
        };
        self.device.submit(request, |number| {
            for Entry { exec, object, .. } in &entries {
                object.last_use.store(number, Ordering::Relaxed);
                if exec.flags & uapi::OBJECT_WRITE != 0 {
                    object.last_write.store(number, Ordering::Relaxed);
                }
            }
        })
    }

    /// What the batch may do, which before Gen8 the command parser decides.
    fn privilege(&self, batch: &Object, args: &Execbuffer) -> Result<Privilege, Errno> {
        let generation = self.device.config.device.generation();
        if generation >= Generation::Gen8 {
            return Ok(Privilege::Listed);
        }
        batch.settle();
        let start = batch.host() as u64 + u64::from(args.batch_start);
        // SAFETY: the range has been checked against the object, whose pages are pinned.
        let dwords = unsafe { user::read(start, args.batch_length as usize / 4) }?;
        parser::parse(generation, &dwords)
    }

    fn entry(&self, exec: ExecObject) -> Result<Entry, Errno> {
        let object = self.object(exec.handle)?;
        let alignment_is_valid = exec.alignment == 0 || exec.alignment.is_power_of_two();
        if exec.flags & !uapi::OBJECT_FLAGS != 0 || !alignment_is_valid {
            return Err(INVALID);
        }
        object.pin()?;
        Ok(Entry { exec, object, address: exec.offset & ADDRESS_MASK })
    }

    fn place(&self, entries: &mut [Entry]) -> Result<(), Errno> {
        let config = &self.device.config;
        let bits = config.device.platform.address_bits;
        let mut placement = Placement::default();
        for entry in entries.iter().filter(|entry| entry.is_pinned()) {
            if entry.exec.offset != canonical(entry.address)
                || !entry.address.is_multiple_of(entry.exec.alignment.max(PAGE))
                || entry.address + entry.object.size > entry.limit(bits)
            {
                return Err(INVALID);
            }
            // In a shared space any fixed address may be another process's, so here every one is.
            if config.has_neighbours && config.is_strict() {
                return Err(Errno(libc::ENOSPC));
            }
            placement.take(entry.address, entry.object.size, 0).map_err(|_| Errno(libc::ENOSPC))?;
        }
        // Every fourth submission moves nothing, to show a presumed address that was never true.
        let submission = self.submissions.fetch_add(1, Ordering::Relaxed);
        let moves = config.is_strict() && submission % 4 != 3;
        let shift = GUARD * (1 + submission % 251);
        let mut cursors = [shift, LOW_LIMIT + shift];
        for entry in entries.iter_mut().filter(|entry| !entry.is_pinned()) {
            let (size, limit) = (entry.object.size, entry.limit(bits));
            let alignment = entry.exec.alignment.max(PAGE);
            let previous = &mut entry.object.properties.lock().address;
            let kept = previous.filter(|&at| !moves && at % alignment == 0 && at + size <= limit);
            let cursor = &mut cursors[usize::from(limit > LOW_LIMIT)];
            *previous = kept.filter(|&at| placement.take(at, size, GUARD).is_ok()).or_else(|| {
                *cursor = placement.find(*cursor, limit, size, alignment)?;
                Some(*cursor)
            });
            entry.address = previous.ok_or(Errno(libc::ENOSPC))?;
        }
        Ok(())
    }
}

fn mapping(entry: &Entry) -> Mapping {
    Mapping {
        handle: entry.exec.handle,
        region: Region {
            start: entry.address,
            length: entry.object.size,
            host: entry.object.host(),
        },
        writable: entry.object.is_writable(),
        accesses: Default::default(),
    }
}

/// Adds the patches for the relocations of one entry. Targets are indices unless `by_handle` is
/// given. As in i915, a relocation whose presumed address is right is not written.
///
/// # Safety
/// The entry's relocations are readable and writable.
unsafe fn relocate(
    generation: Generation,
    entries: &mut [Entry],
    index: usize,
    by_handle: Option<&HashMap<u32, usize>>,
    patches: &mut Vec<(u64, u32)>,
) -> Result<(), Errno> {
    let (exec, start, size) =
        (entries[index].exec, entries[index].address, entries[index].object.size);
    // SAFETY: the caller's promise.
    let mut list: Vec<Relocation> =
        unsafe { user::read(exec.relocations, exec.relocation_count as usize) }?;
    for relocation in &mut list {
        let target = match by_handle {
            Some(indices) => indices.get(&relocation.target).copied(),
            None => Some(relocation.target as usize),
        };
        let target = target.and_then(|at| entries.get_mut(at)).ok_or(Errno(libc::ENOENT))?;
        if (relocation.read_domains | relocation.write_domain) & !uapi::GPU_DOMAINS != 0
            || relocation.write_domain.count_ones() > 1
        {
            return Err(INVALID);
        }
        if relocation.write_domain != 0 {
            target.exec.flags |= uapi::OBJECT_WRITE;
        }
        if relocation.presumed_offset != canonical(target.address) {
            let dwords = if generation < Generation::Gen8 { 1 } else { 2 };
            if relocation.offset > size - 4 * dwords || !relocation.offset.is_multiple_of(4) {
                return Err(INVALID);
            }
            let value = canonical(target.address.wrapping_add_signed(relocation.delta.into()));
            let at = start + relocation.offset;
            patches
                .extend((0..dwords).map(|index| (at + 4 * index, (value >> (32 * index)) as u32)));
            relocation.presumed_offset = canonical(target.address);
        }
    }
    // SAFETY: the caller's promise.
    unsafe { user::write(exec.relocations, &list) }
}
