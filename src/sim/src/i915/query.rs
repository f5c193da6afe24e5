//! The ioctls that describe the device and its contexts.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use cruller_hw::{Generation, reg};

use super::engine::Context;
use super::uapi::*;
use super::{Client, Errno, INVALID, user};
use crate::config::{Config, REVISION};

const QUERY_TOPOLOGY: u64 = 1;

const CONTEXT_GTT_SIZE: u64 = 3;
const CONTEXT_NO_ERROR_CAPTURE: u64 = 4;
const CONTEXT_BANNABLE: u64 = 5;
const CONTEXT_PRIORITY: u64 = 6;
const CONTEXT_RECOVERABLE: u64 = 8;
const CONTEXT_PERSISTENCE: u64 = 11;
const CREATE_USES_EXTENSIONS: u32 = 1;

/// # Safety
/// The addresses in `args` have room for as many bytes as their lengths say.
pub unsafe fn version(config: &Config, args: &mut Version) -> Result<(), Errno> {
    args.numbers = [1, 6, 0, 0];
    let defects: Vec<_> = config.defects.iter().map(ToString::to_string).collect();
    // It is short, as real ones are, and readers may keep only 31 bytes.
    let description = match defects.join("+").as_str() {
        "" => "Cruller simulator".into(),
        list => format!("Cruller simulator, bad {list}"),
    };
    let texts = [config.driver.as_deref().unwrap_or_default(), "20201103", &description];
    for (string, text) in args.strings.iter_mut().zip(texts) {
        if string.address != 0 {
            let fitting = &text.as_bytes()[..text.len().min(string.length as usize)];
            // SAFETY: the caller's promise.
            unsafe { user::write(string.address, fitting) }?;
        }
        string.length = text.len() as u64;
    }
    Ok(())
}

fn set_context_param(context: &Context, args: &ContextParam) -> Result<(), Errno> {
    match (args.param, args.value) {
        _ if args.size != 0 => return Err(INVALID),
        (CONTEXT_RECOVERABLE, on) => context.unrecoverable.store(on == 0, Ordering::Relaxed),
        (CONTEXT_BANNABLE, 0) => return Err(Errno(libc::EPERM)),
        (CONTEXT_BANNABLE | CONTEXT_NO_ERROR_CAPTURE | CONTEXT_PERSISTENCE, _) => {}
        // There is no scheduler, as parameter 41 says.
        (CONTEXT_PRIORITY, _) => return Err(Errno(libc::ENODEV)),
        _ => return Err(INVALID),
    }
    Ok(())
}

impl Client {
    /// The answer to GETPARAM.
    pub(super) fn param(&self, param: i32) -> Result<u32, Errno> {
        let device = &self.device.config.device;
        let generation = device.generation();
        Ok(match param {
            // The kernel knows no more about Ivy Bridge's and Bay Trail's EUs than their id says.
            33 | 34 | 46 | 47 if generation == Generation::Gen7 => return Err(Errno(libc::ENODEV)),
            4 => device.pci_id.into(),
            6 => 32, // NUM_FENCES_AVAIL
            17 => device.platform.has_llc.into(),
            // HAS_ALIASING_PPGTT: 1 if it is shared, 2 if it is full.
            18 => 1 + u32::from(device.platform.has_private_address_space),
            22 => (generation >= Generation::Gen75).into(), // HAS_VEBOX
            28 if generation != Generation::Gen8 => 10,     // CMD_PARSER_VERSION
            32 => REVISION.into(),
            33 => device.subslices,
            34 => device.eus,
            35 => 2, // HAS_GPU_RESET: of one engine
            40 => 4, // MMAP_GTT_VERSION: with MMAP_OFFSET
            46 => (1 << device.slices) - 1,
            47 => (1 << (device.subslices / device.slices)) - 1,
            51 => device.platform.timestamp_hz,
            52 => device.platform.has_llc.into(), // MMAP_GTT_COHERENT
            // GEM, EXECBUF2, BSD, BLT, RELAXED_FENCING, COHERENT_RINGS, RELAXED_DELTA,
            // WAIT_TIMEOUT, EXEC_NO_RELOC, EXEC_HANDLE_LUT, MMAP_VERSION, EXEC_SOFTPIN,
            // EXEC_ASYNC, EXEC_BATCH_FIRST, CONTEXT_ISOLATION, USERPTR_PROBE.
            5 | 9..=13 | 15 | 19 | 25 | 26 | 30 | 37 | 43 | 48 | 50 | 56 => 1,
            1..=56 => 0,
            _ => return Err(INVALID),
        })
    }

    /// The reply to `DRM_I915_QUERY_TOPOLOGY_INFO`: a header, then masks of what exists.
    fn topology(&self) -> Vec<u8> {
        let device = &self.device.config.device;
        let (slices, per_slice) = (device.slices as u16, (device.subslices / device.slices) as u16);
        let eus = device.eus / device.subslices;
        let (room, stride) = (eus.max(8) as u16, eus.div_ceil(8) as usize);
        let header = [0, slices, per_slice, room, 1, 1, 1 + slices, stride as u16];
        let mask = |count: u32| ((1u32 << count) - 1) as u8;
        let mut bytes = bytemuck::cast_slice(&header).to_vec();
        bytes.push(mask(device.slices));
        bytes.extend((0..slices).map(|_| mask(per_slice.into())));
        for _ in 0..device.subslices {
            bytes.extend(&((1u32 << eus) - 1).to_le_bytes()[..stride]);
        }
        bytes
    }

    /// # Safety
    /// The pointers in `args` are as the ioctl requires.
    pub(super) unsafe fn query(&self, args: &Query) -> Result<(), Errno> {
        let topology = self.topology();
        // SAFETY: the caller's promise.
        unsafe {
            let mut items: Vec<QueryItem> = user::read(args.items, args.count as usize)?;
            for item in &mut items {
                let has_room = item.length == 0 || item.length >= topology.len() as i32;
                if item.id != QUERY_TOPOLOGY || !has_room {
                    item.length = -libc::EINVAL;
                    continue;
                }
                if self.device.config.device.generation() == Generation::Gen7 {
                    item.length = -libc::ENODEV;
                    continue;
                }
                if item.length != 0 {
                    user::write(item.data, &topology)?;
                }
                item.length = topology.len() as i32;
            }
            user::write(args.items, &items)
        }
    }

    pub(super) fn read_register(&self, args: &mut RegRead) -> Result<(), Errno> {
        // Bit 0 asks for two 32-bit reads in place of one of 64.
        if args.offset & !1 != u64::from(reg::TIMESTAMP) {
            return Err(INVALID);
        }
        // One read of 64 bits gives the low half in the high one. Second-hand: Beignet expects so
        // of all parts but these.
        let name = self.device.config.device.platform.short_name;
        let is_shifted = args.offset & 1 == 0 && !matches!(name, "byt" | "chv" | "glk");
        args.value = self.device.clock.now() << if is_shifted { 32 } else { 0 };
        Ok(())
    }

    /// # Safety
    /// The pointers in `args` are as the ioctl requires.
    pub(super) unsafe fn create_context(&self, args: &mut ContextCreate) -> Result<(), Errno> {
        let context = Context::default();
        let mut next = if args.flags & CREATE_USES_EXTENSIONS == 0 { 0 } else { args.extensions };
        while next != 0 {
            // SAFETY: the caller's promise.
            let extension = unsafe { user::read::<SetParamExtension>(next, 1) }?[0];
            if extension.name != 0 {
                return Err(INVALID);
            }
            set_context_param(&context, &extension.param)?;
            next = extension.next;
        }
        args.id = self.contexts.lock().insert(Arc::new(context));
        Ok(())
    }

    pub(super) fn get_context_param(&self, args: &mut ContextParam) -> Result<(), Errno> {
        let context = self.context(args.id)?;
        args.size = 0;
        args.value = match args.param {
            CONTEXT_GTT_SIZE => 1 << self.device.config.device.platform.address_bits,
            CONTEXT_RECOVERABLE => (!context.unrecoverable.load(Ordering::Relaxed)).into(),
            CONTEXT_BANNABLE | CONTEXT_PERSISTENCE => 1,
            CONTEXT_PRIORITY => 0,
            _ => return Err(INVALID),
        };
        Ok(())
    }

    pub(super) fn set_context_param(&self, args: &ContextParam) -> Result<(), Errno> {
        set_context_param(&*self.context(args.id)?, args)
    }

    pub(super) fn reset_stats(&self, args: &mut ResetStats) -> Result<(), Errno> {
        let batch_active = self.context(args.id)?.hangs.load(Ordering::Relaxed);
        *args = ResetStats { id: args.id, batch_active, ..ResetStats::default() };
        Ok(())
    }
}
