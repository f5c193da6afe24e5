//! Hardware contexts, and the submission of batches.

use std::io;

use super::{Buffer, Device, uapi};
use crate::abi::{Relocation, Resets};

/// A hardware context.
pub struct Context {
    device: Device,
    id: u32,
}

/// A buffer that a batch uses.
pub struct Use<'a> {
    pub buffer: &'a Buffer,
    pub write: bool,
    pub relocations: &'a [Relocation],
}

impl Context {
    pub(crate) fn create(device: &Device) -> io::Result<Self> {
        // SAFETY: the request holds no address.
        let id = unsafe { device.node().call(uapi::GemContextCreate::default()) }?.context;
        Ok(Self { device: device.clone(), id })
    }

    pub(crate) fn resets(&self) -> io::Result<Resets> {
        let request = uapi::GetResetStats { context: self.id, ..Default::default() };
        // SAFETY: the request holds no address.
        let stats = unsafe { self.device.node().call(request) }?;
        Ok(Resets { guilty: stats.batch_active, innocent: stats.batch_pending })
    }

    pub(crate) fn submit(&self, uses: &[Use<'_>], length: u32) -> io::Result<()> {
        // Another file's handle would name some other buffer in this one.
        if !uses.iter().all(|used| used.buffer.device.is_same(&self.device)) {
            return Err(io::Error::from_raw_os_error(libc::EINVAL));
        }
        // The kernel writes the addresses that it chose into both kinds of entry.
        let mut relocations: Vec<Vec<_>> =
            uses.iter().map(|used| used.relocations.iter().map(relocation).collect()).collect();
        let mut objects: Vec<_> =
            uses.iter().zip(&mut relocations).map(|(used, list)| object(used, list)).collect();
        let request = uapi::GemExecbuffer2 {
            buffers: objects.as_mut_ptr().expose_provenance() as u64,
            buffer_count: objects.len() as u32,
            batch_length: length,
            flags: uapi::EXEC_RENDER | uapi::EXEC_HANDLE_LUT,
            context: self.id.into(),
            ..Default::default()
        };
        // SAFETY: the arrays are writable, as long as they are said to be, and outlive the call.
        unsafe { self.device.node().call(request) }.map(drop)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the request holds no address.
        let _ = unsafe {
            self.device.node().call(uapi::GemContextDestroy { context: self.id, pad: 0 })
        };
    }
}

fn relocation(relocation: &Relocation) -> uapi::RelocationEntry {
    uapi::RelocationEntry {
        target: relocation.target,
        delta: relocation.delta,
        offset: relocation.offset,
        // No buffer is at this address, so the kernel never skips the write.
        presumed_offset: u64::MAX,
        read_domains: uapi::DOMAIN_RENDER,
        write_domain: 0,
    }
}

fn object(used: &Use<'_>, relocations: &mut [uapi::RelocationEntry]) -> uapi::ExecObject2 {
    let address = used.buffer.address();
    let pinned = uapi::EXEC_OBJECT_PINNED | uapi::EXEC_OBJECT_SUPPORTS_48B_ADDRESS;
    let write = if used.write { uapi::EXEC_OBJECT_WRITE } else { 0 };
    uapi::ExecObject2 {
        handle: used.buffer.handle,
        relocation_count: relocations.len() as u32,
        relocations: relocations.as_mut_ptr().expose_provenance() as u64,
        offset: address.unwrap_or(0),
        flags: write | address.map_or(0, |_| pinned),
        ..Default::default()
    }
}
