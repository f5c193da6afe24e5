//! The GPU's view of memory during one submission.
//!
//! The application and the simulator's threads share these bytes with no lock, as they would with
//! a GPU. So they are reached through raw pointers, never through references.

use std::sync::atomic::{AtomicU8, Ordering};

use bytemuck::Pod;
use cruller_hw::{Generation, Layout};

use crate::report::Fault;

/// The bits of an address that count. The others repeat bit 47 or are zero.
pub const ADDRESS_MASK: u64 = (1 << 48) - 1;

/// The path that an access takes, which decides what must be flushed before and after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// A read through the data cache, or by the command streamer.
    Read = 1,
    /// A write through the data cache.
    Write = 2,
    Sampler = 4,
    Constant = 8,
}

/// Consecutive GPU addresses, and the host memory behind them.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    pub start: u64,
    pub length: u64,
    pub host: *mut u8,
}

// SAFETY: a region only names memory; see the module's comment.
unsafe impl Send for Region {}
// SAFETY: as above.
unsafe impl Sync for Region {}

impl Region {
    /// Holds nothing.
    pub const EMPTY: Self = Self { start: 0, length: 0, host: std::ptr::null_mut() };

    /// The host address of `length` bytes at `address`, if they are all inside.
    #[inline(always)]
    pub fn locate(&self, address: u64, length: u64) -> Option<*mut u8> {
        let offset = address.wrapping_sub(self.start);
        let inside = offset < self.length && length <= self.length - offset;
        inside.then(|| self.host.wrapping_add(offset as usize))
    }
}

/// An object of the submission.
#[derive(Debug)]
pub struct Mapping {
    pub handle: u32,
    pub region: Region,
    pub writable: bool,
    /// The kinds of [`Access`] that threads have made since they were last collected.
    pub accesses: AtomicU8,
}

/// The objects of a submission, in order of address. Nothing else exists.
///
/// Whoever makes one keeps the host memory mapped for as long as it is used.
pub struct AddressSpace {
    generation: Generation,
    mappings: Vec<Mapping>,
}

impl AddressSpace {
    /// The space made of mappings that do not overlap.
    pub fn new(generation: Generation, mut mappings: Vec<Mapping>) -> Self {
        mappings.sort_by_key(|mapping| mapping.region.start);
        Self { generation, mappings }
    }

    /// The generation whose structures it holds.
    pub fn generation(&self) -> Generation {
        self.generation
    }

    /// The objects.
    pub fn mappings(&self) -> &[Mapping] {
        &self.mappings
    }

    /// The index of the object that holds `address`.
    pub fn index_of(&self, address: u64) -> Option<usize> {
        let index =
            self.mappings.partition_point(|at| at.region.start <= address).checked_sub(1)?;
        self.mappings[index].region.locate(address, 1).map(|_| index)
    }

    /// The object that holds `address`, if it allows the access, which is recorded.
    pub fn region(&self, address: u64, access: Access) -> Option<Region> {
        let mapping = &self.mappings[self.index_of(address)?];
        if mapping.accesses.load(Ordering::Relaxed) & access as u8 == 0 {
            mapping.accesses.fetch_or(access as u8, Ordering::Relaxed);
        }
        (mapping.writable || access != Access::Write).then_some(mapping.region)
    }

    /// Says what is at an address that could not be accessed.
    pub fn explain(&self, address: u64) -> String {
        let before = self.mappings.iter().rfind(|mapping| mapping.region.start <= address);
        match before.map(|at| (at, (address - at.region.start).checked_sub(at.region.length))) {
            Some((at, None)) if !at.writable => {
                format!("{address:#x}, in read-only object {}", at.handle)
            }
            Some((at, Some(past @ ..0x10_0000))) => {
                format!("{address:#x}, {past} bytes past the end of object {}", at.handle)
            }
            _ => format!("{address:#x}"),
        }
    }

    fn locate(
        &self,
        address: u64,
        length: usize,
        what: &str,
    ) -> Result<(&Mapping, *mut u8), Fault> {
        let address = address & ADDRESS_MASK;
        let mapping = self.index_of(address).map(|index| &self.mappings[index]);
        mapping.and_then(|at| Some((at, at.region.locate(address, length as u64)?))).ok_or_else(
            || {
                let place = self.explain(address);
                Fault::illegal(format!("{what} is outside the objects of the submission ({place})"))
            },
        )
    }

    /// Reads `count` values, which `what` names if they do not exist.
    pub fn read<T: Pod>(&self, address: u64, count: usize, what: &str) -> Result<Vec<T>, Fault> {
        let mut values = vec![T::zeroed(); count];
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut values);
        if count != 0 {
            let (_, host) = self.locate(address, bytes.len(), what)?;
            // SAFETY: the bytes are inside an object.
            unsafe { host.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        }
        Ok(values)
    }

    /// Reads a hardware structure.
    pub fn read_state<T: Layout>(&self, address: u64, what: &str) -> Result<T, Fault> {
        let dwords = self.read(address, T::dwords(self.generation), what)?;
        T::decode(self.generation, &dwords).map_err(Fault::illegal)
    }

    /// Writes a dword or a qword, after everything written before it.
    pub fn write<T: Pod>(&self, address: u64, value: T, what: &str) -> Result<(), Fault> {
        let (mapping, host) = self.locate(address, size_of::<T>(), what)?;
        if !mapping.writable || !host.cast::<T>().is_aligned() {
            return Err(Fault::illegal(format!("{what} is read-only or not aligned")));
        }
        std::sync::atomic::fence(Ordering::Release);
        // SAFETY: the value is aligned and inside a writable object.
        unsafe { host.cast::<T>().write_volatile(value) };
        Ok(())
    }

    /// The bytes from `address` to the end of its object, for decoding at once.
    pub fn code(&self, address: u64) -> Result<&[u8], Fault> {
        let (mapping, host) = self.locate(address, 1, "the kernel")?;
        let length = mapping.region.start + mapping.region.length - (address & ADDRESS_MASK);
        // SAFETY: the bytes are inside an object. The decoder reads only the kernel's own, which
        // nothing may change while it runs.
        Ok(unsafe { std::slice::from_raw_parts(host, length as usize) })
    }
}
