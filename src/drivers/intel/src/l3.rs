//! Sharing out the ways of the L3 between shared local memory, the URB and the caches.

use cruller_hw::reg::{self, L3Control, L3Control2, L3Control3, L3Queue, RowChicken3, Scratch1};
use cruller_hw::{Device as Model, Generation};

use crate::batch::Batch;

/// The part of the L3 that caches buffers while shared local memory is off.
pub fn data_bytes(model: &Model) -> u64 {
    /// The share of one way in one bank.
    const WAY_BYTES: u64 = 2 << 10;
    let (ways, banks) = match (model.generation(), model.platform.has_llc) {
        (Generation::Gen7, false) => (16, 1),
        (Generation::Gen7 | Generation::Gen75, _) => (16, 1 << model.gt),
        _ if has_one_bank(model) => (48, 1),
        (Generation::Gen8, false) => (48, 2),
        _ if model.subslices == 2 || !model.platform.has_llc => (64, 2),
        _ => (64, 4 * u64::from(model.slices)),
    };
    ways * banks * WAY_BYTES
}

/// The smaller Broxton and Gemini Lake.
fn has_one_bank(model: &Model) -> bool {
    model.generation() == Generation::Gen9 && !model.platform.has_llc && model.subslices == 2
}

/// Programs the partitions. The L3 has to be idle and clean.
pub fn partition(batch: &mut Batch, has_slm: bool) {
    if batch.part.generation() >= Generation::Gen8 {
        partition_gen8(batch, has_slm);
    } else {
        partition_gen7(batch, has_slm);
    }
}

/// The values are those of Intel's runtime, and Beignet's on Cherryview, which it does not serve.
fn partition_gen8(batch: &mut Batch, has_slm: bool) {
    let model = batch.part.model;
    // Intel's runtime and Mesa disagree on how many ways a single bank has, but not with SLM.
    let has_slm = has_slm || has_one_bank(&model);
    let is_cherryview = model.generation() == Generation::Gen8 && !model.platform.has_llc;
    let (urb_allocation, all_allocation) = match (has_slm, is_cherryview) {
        (true, _) => (16, 48),
        (false, true) => (48, 48),
        (false, false) => (32, 64),
    };
    let partition = L3Control {
        slm_enable: has_slm,
        urb_allocation,
        all_allocation,
        gpgpu_credit_mode: true,
        error_detection_behavior: !is_cherryview,
        ..L3Control::default()
    };
    batch.load_register(reg::L3CNTLREG, &partition);
}

/// With shared local memory the shares are Beignet's. Without, they are a row of Mesa's validated
/// tables that Beignet uses on Bay Trail. Every client has ways, so none has to bypass the L3.
fn partition_gen7(batch: &mut Batch, has_slm: bool) {
    let is_bay_trail = !batch.part.platform().has_llc;
    let shares = |urb_allocation, dc_allocation, read_only_allocation| L3Control2 {
        slm_enable: has_slm,
        urb_allocation,
        urb_low_bandwidth: has_slm && !is_bay_trail,
        dc_allocation,
        read_only_allocation,
        ..L3Control2::default()
    };
    let separate = L3Control3 {
        instruction_allocation: 8,
        constant_allocation: 8,
        texture_allocation: 8,
        ..L3Control3::default()
    };
    let (shares, read_only) = match (has_slm, is_bay_trail) {
        (false, _) => (shares(32, 16, 16), L3Control3::default()),
        (true, false) => (shares(16, 8, 0), separate),
        (true, true) => (shares(16, 8, 8), L3Control3::default()),
    };
    // Each part's default, as Mesa has it.
    let credits = match batch.part.generation() {
        Generation::Gen75 => 0x184,
        _ if is_bay_trail => 0x34C,
        _ => 0x1CC,
    };
    batch.load_register(reg::L3SQCREG1, &L3Queue { credits, ..L3Queue::default() });
    batch.load_register(reg::L3CNTLREG2, &shares);
    batch.load_register(reg::L3CNTLREG3, &read_only);
}

/// Has Haswell do atomics in the L3, or beyond it as i915 has it. In an L3 with no ways for data
/// they would hang the machine.
pub fn set_haswell_atomics(batch: &mut Batch, in_l3: bool) {
    if batch.part.generation() == Generation::Gen75 {
        let l3_atomic_disable = !in_l3;
        batch.load_register(reg::SCRATCH1, &Scratch1 { l3_atomic_disable });
        batch.load_register(reg::ROW_CHICKEN3, &RowChicken3 { l3_atomic_disable, mask: 1 << 6 });
    }
}
