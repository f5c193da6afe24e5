//! What a GPU tells applications that it can do.

use cruller_binary::Isa;
use cruller_core::driver::{Caps, DeviceKind, FloatCaps};
use cruller_hw::Device as Model;

use crate::surface;

/// At SIMD8 this takes 32 threads, which every subslice has.
pub const MAX_GROUP_SIZE: usize = 256;
/// Every offset within a buffer fits a signed 32-bit number.
const MAX_ALLOC_BYTES: u64 = (2 << 30) - (1 << 20);
/// The part of a slice's L3 that caches data while shared local memory is off.
const L3_BYTES_PER_SLICE: u64 = 512 << 10;

/// `model` has the EUs that are really enabled.
pub fn of(model: &Model, clock_mhz: u32) -> Caps {
    let system = rustix::system::sysinfo();
    // The GPU's pages cannot be swapped while it runs, so the host keeps half.
    let global_bytes = system.totalram as u64 * u64::from(system.mem_unit) / 2;
    let global_bytes = global_bytes.min(4 * MAX_ALLOC_BYTES);
    Caps {
        kind: DeviceKind::Gpu,
        name: format!("Intel(R) {}", model.name),
        vendor: "Intel(R) Corporation".to_owned(),
        vendor_id: Model::VENDOR_ID.into(),
        target: Isa::Gen { pci_id: model.pci_id }.into(),
        compute_units: model.eus,
        clock_mhz,
        vector_bytes: 0,
        max_group_size: MAX_GROUP_SIZE,
        max_global_size: u64::MAX,
        global_bytes,
        max_alloc_bytes: (global_bytes / 2).min(MAX_ALLOC_BYTES),
        cache_bytes: L3_BYTES_PER_SLICE * u64::from(model.slices),
        local_bytes: Model::MAX_SLM_BYTES,
        float: FloatCaps { denormals: true, correctly_rounded_divide_sqrt: false },
        images: surface::image_caps(),
        timer_resolution_ns: (1_000_000_000 / model.platform.timestamp_hz) as usize,
    }
}
