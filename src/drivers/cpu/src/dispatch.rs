//! Runs a launch: fills in what its code reads, and calls that code for each tile.

use std::arch::asm;
use std::cell::{Cell, RefCell};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use cruller_binary::cpu_code::{Frame, LOCAL_PADDING};
use cruller_binary::limits;
use cruller_core::driver::{Address, DriverError, HostMemory, Launch, Result};
use smallvec::{SmallVec, smallvec};

use crate::image::{self, Images};
use crate::kernel::{Program, Variant};
use crate::pool;
use crate::tiles::Tiles;

/// A launch that takes less than this is not worth a helper.
const SHORT: Duration = Duration::from_micros(20);
/// The stack that is left for the functions that a kernel calls, and for signal handlers.
const CALLEE_STACK_BYTES: usize = 32 << 10;
/// The most working memory that a thread keeps between launches.
const KEPT_BYTES: usize = 64 << 20;

/// The work-items of `launch`, at most `u64::MAX`.
pub fn items(launch: &Launch) -> u64 {
    launch.range.global.iter().fold(1, |items, &size| items.saturating_mul(size as u64))
}

/// What a variant needs to run a launch. It holds addresses within the launch's memory.
pub struct Plan {
    tiles: Tiles,
    params: SmallVec<[u8; 128]>,
    images: Images,
    threads: usize,
}

impl Plan {
    /// For up to `threads` threads.
    pub fn new(
        program: &Program,
        variant: &Variant,
        launch: &Launch,
        threads: usize,
    ) -> Result<Self> {
        let tiles = Tiles::new(&launch.range, &variant.code, threads)
            .ok_or_else(|| DriverError::Failed("the launch has too many work-groups".to_owned()))?;
        let params = params(program, variant, launch)?;
        Ok(Self { tiles, params, images: Images::of(launch)?, threads })
    }
}

/// Runs `launch` with the code of `variant`, by the `plan` for both. Returns how long it took.
pub fn run(variant: &Variant, launch: &Launch, plan: &Plan) -> Result<Duration> {
    let &Plan { ref tiles, ref params, ref images, threads } = plan;
    let local_bytes = (launch.local_bytes as usize).next_multiple_of(HostMemory::PAGE);
    let scratch_start = LOCAL_PADDING + local_bytes + LOCAL_PADDING;
    let scratch_bytes = variant.code.scratch_bytes as usize
        + variant.code.chunk_bytes as usize * tiles.chunks(variant.code.lanes);
    // A long kernel's spilled vectors may not fit the thread's own stack.
    let stack_bytes = variant.code.stack_bytes as usize + CALLEE_STACK_BYTES;

    let failure = OnceLock::new();
    let run_part = |part| {
        let outcome = with_memory(scratch_start + scratch_bytes, |memory| {
            let mut frame = Frame {
                params: params.as_ptr(),
                local: memory.wrapping_add(LOCAL_PADDING),
                scratch: memory.wrapping_add(scratch_start),
                image_routine: image::routine,
                image_context: ptr::from_ref(images).cast(),
                group: [0; 3],
                size: [0; 3],
            };
            let _mode = DefaultFloatMode::enter();
            stacker::maybe_grow(stack_bytes, stack_bytes, || {
                for tile in tiles.of_part(part) {
                    (frame.group, frame.size) = (tile.group, tile.size);
                    // SAFETY: the frame is what this code was compiled for, and `launch` keeps its
                    // memory alive. OpenCL leaves it to the application that a kernel stays in bounds.
                    unsafe { variant.loaded.entry()(&frame) };
                }
            });
        });
        if let Err(error) = outcome {
            failure.get_or_init(|| error);
        }
    };

    // A launch that is expected to be short starts alone, and calls for help if it is not.
    let expected = variant.item_cost.load(Ordering::Relaxed).saturating_mul(items(launch)) / 1000;
    let patience = if Duration::from_nanos(expected) < SHORT { SHORT } else { Duration::ZERO };
    let (start, mut parts) = (Instant::now(), 0..tiles.parts());
    while parts.len() > 1 && start.elapsed() < patience {
        run_part(parts.start);
        parts.start += 1;
    }
    let workers = threads.min(parts.len()).max(1) as u64;
    pool::run(threads, parts, &run_part);
    let time = start.elapsed();
    let picos = (time.as_nanos() as u64).saturating_mul(1000 * workers);
    variant.item_cost.store(picos / items(launch), Ordering::Relaxed);
    failure.into_inner().map_or(Ok(time), Err)
}

fn params(program: &Program, variant: &Variant, launch: &Launch) -> Result<SmallVec<[u8; 128]>> {
    let mut block = smallvec![0; variant.params.size() as usize];
    launch.write_params(&variant.params, &mut block, |target, _| {
        let address = match target {
            Address::Memory(memory) => memory.host_address()?,
            Address::ConstantData => program
                .constant_data
                .as_ref()
                .map_or(ptr::null_mut(), |data| data.address().as_ptr()),
        };
        Ok(address.expose_provenance() as u64)
    })?;
    Ok(block)
}

/// Calls `work` with `bytes` of memory that no other thread uses. Kernels keep their arrays there,
/// and not on the stack, which may be an application's small one.
fn with_memory(bytes: usize, work: impl FnOnce(*mut u8)) -> Result<()> {
    thread_local!(static KEPT: RefCell<Option<HostMemory>> = const { RefCell::new(None) });
    thread_local!(static HAS_RUN: Cell<bool> = const { Cell::new(false) });
    // The C library ends the process if it has no memory to note the destructor of `KEPT`.
    if !HAS_RUN.get() && !limits::has_room(HostMemory::PAGE) {
        return Err(DriverError::OutOfMemory);
    }
    HAS_RUN.set(true);
    let kept = KEPT.try_with(RefCell::take).ok().flatten().filter(|kept| kept.size() >= bytes);
    let memory = kept.map_or_else(|| HostMemory::new(bytes), Ok)?;
    work(memory.address().as_ptr());
    if memory.size() <= KEPT_BYTES {
        // A thread that is exiting has nowhere to keep it.
        let _ = KEPT.try_with(|kept| kept.replace(Some(memory)));
    }
    Ok(())
}

/// Rounds to nearest, keeps denormals and masks exceptions, whatever the thread had chosen.
struct DefaultFloatMode {
    saved: u32,
}

impl DefaultFloatMode {
    const MXCSR: u32 = 0x1F80;

    fn enter() -> Self {
        let mut saved = 0;
        // SAFETY: both operands are live words, and this is the mode that Rust's own code assumes.
        unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut saved, in(reg) &Self::MXCSR) };
        Self { saved }
    }
}

impl Drop for DefaultFloatMode {
    fn drop(&mut self) {
        // SAFETY: the operand is a live word, and the thread ran in this mode before.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &self.saved) };
    }
}
