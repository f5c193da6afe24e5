//! Chooses between a kernel's two widths, by what only a launch can tell.

use cruller_core::driver::{Kernel as _, Launch, Result};
use cruller_hw::Generation;
use cruller_hw::state::SlmSize;

use crate::part::Part;
use crate::program::Kernel;

/// The local memory of a subslice.
const SUBSLICE_LOCAL_BYTES: u32 = 64 << 10;
/// The least of it that a group gets before Gen9, if it has any.
const GEN8_LEAST: u32 = 4 << 10;

/// `kernel` or its narrower form, whichever should finish a group of `launch` sooner.
pub fn faster<'a>(kernel: &'a Kernel, launch: &Launch, part: &Part) -> Result<&'a Kernel> {
    let items = launch.range.group_size();
    let narrower = kernel.narrower.as_deref().filter(|it| items <= it.group_limits().max_size);
    let Some(narrower) = narrower else { return Ok(kernel) };
    let local_bytes = SlmSize::holding(launch.local_bytes).map_or(0, SlmSize::bytes);
    let least =
        if local_bytes > 0 && part.generation() < Generation::Gen9 { GEN8_LEAST } else { 1 };
    let groups = f64::from(SUBSLICE_LOCAL_BYTES / local_bytes.max(least));
    let eus = f64::from(part.group_threads) / f64::from(part.model.threads_per_eu);
    let time = |form: &Kernel| -> Result<f64> {
        let threads = items.div_ceil(form.simd.lanes() as usize) as f64;
        let resident = (groups * threads / eus).clamp(1.0, part.model.threads_per_eu.into());
        Ok(threads * form.form()?.estimate.cycles(resident))
    };
    Ok(if time(narrower)? < time(kernel)? { narrower } else { kernel })
}
