//! Narrows the address of each global access to 32 bits, on a part whose addresses have no more.
//!
//! The address becomes `bitcast(zext(low))`, of which selection reads only `low`. The high half of
//! the arithmetic behind it is then dead code. An access that `opt_offsets` has tied to a buffer
//! has a 32-bit offset already.

use cruller_binary::Param;
use cruller_hw::device::Platform;
use cruller_ir::Type::{I32, I64};
use cruller_ir::{CompileError, Conversion, Function, MemoryAccess, Op, Rewrite, rewrite};
use rustc_hash::FxHashSet;

use crate::surfaces::{has_address_space, has_room_for_buffers};

/// Runs the pass.
pub fn run(func: &mut Function, platform: &Platform) -> Result<bool, CompileError> {
    if !has_address_space(platform) {
        return Ok(false);
    }
    let binds_buffers = has_room_for_buffers(&func.signature);
    let [mut buffers, mut offsets, mut within_buffers] = [(); 3].map(|()| FxHashSet::default());
    Ok(rewrite(func, |b, inst| {
        let mut op = inst.op.clone();
        match &mut op {
            Op::Param(Param::Buffer { .. } | Param::ConstantData) if binds_buffers => {
                buffers.insert(inst.results[0]);
            }
            Op::Convert(Conversion::ZeroExtend, low) if b.ty(*low) == I32 => {
                offsets.insert(inst.results[0]);
            }
            Op::PtrAdd(start, offset) if buffers.contains(start) && offsets.contains(offset) => {
                within_buffers.insert(inst.results[0]);
            }
            Op::Load(MemoryAccess { ptr, .. })
            | Op::Store(MemoryAccess { ptr, .. }, _)
            | Op::Atomic(_, ptr, _)
            | Op::CompareExchange { ptr, .. }
                if b.ty(*ptr).is_address() && !within_buffers.contains(ptr) =>
            {
                let whole = b.bitcast(I64, *ptr);
                let low = b.resize_unsigned(I32, whole);
                let extended = b.resize_unsigned(I64, low);
                *ptr = b.bitcast(b.ty(*ptr), extended);
                let ty = inst.results.first().map_or(I32, |&result| b.ty(result));
                return Rewrite::With(b.emit_many(ty, inst.results.len(), op));
            }
            _ => {}
        }
        Rewrite::Keep
    }))
}
