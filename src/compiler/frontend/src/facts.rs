//! Tells LLVM what OpenCL promises, and hides what it would misuse.

use cruller_ir::Space;
use cruller_llvm::sys::LLVMOpcode::{
    LLVMInsertElement, LLVMLoad, LLVMSDiv, LLVMSRem, LLVMShuffleVector, LLVMStore, LLVMTrunc,
    LLVMUDiv, LLVMURem,
};
use cruller_llvm::{Function, Module};

use crate::Settings;
use crate::arguments::only_loads;
use crate::import::{LOW_HALF_SUFFIX, required_group_size, required_sub_group_size, space_of};

/// The work-item functions that give 64 bits.
const WIDE_QUERIES: &[&str] =
    &["__cruller_global_id", "__cruller_global_size", "__cruller_global_offset"];

/// More than any device has in a group. With a limit of 16 bits, LLVM would narrow divisions to
/// them.
const GROUP_SIZE_BOUND: u64 = 1 << 20;

/// Annotates kernels that have every call inlined.
pub fn state(module: &Module, settings: Settings) {
    fold_required_sizes(module, settings);
    bound_local_ids(module);
    keep_ids_narrow(module);
    separate_spaces(module);
    freeze_unwritten_variables(module);
}

/// Says of a module that clang did not make what clang says of every function: that it may reach a
/// barrier, and that it is not the C library's function of the same name.
pub fn mark_as_opencl(module: &Module) {
    for function in module.functions().filter(|it| !it.name().starts_with("llvm.")) {
        function.add_attribute("convergent");
        function.add_attribute("nobuiltin");
    }
}

/// Compilers of SPIR leave some constants as variables that could be written.
fn freeze_unwritten_variables(module: &Module) {
    for variable in module.variables().filter(|&it| space_of(it) != Some(Space::Local)) {
        if variable.users().into_iter().all(only_loads) {
            variable.set_read_only();
        }
    }
}

/// In OpenCL C, a division by zero, or of the lowest value by -1, only has an unspecified result.
/// LLVM would conclude that it never happens, and delete the code around it. This must precede
/// every pass.
pub fn define_divisions(module: &Module, settings: Settings) {
    // A GPU can divide by -1, so there the importer takes that precaution out again.
    let switch =
        settings.has_native_math.then(|| module.declare_unknown(c"__cruller_avoids_minus_one"));
    for inst in Vec::from_iter(module.functions().flat_map(Function::instructions)) {
        // Clang has already folded such a division of constants to `poison`. It also uses that for
        // a vector whose lanes do not matter.
        let unused = match inst.opcode() {
            Some(LLVMInsertElement) => Some(0),
            Some(LLVMShuffleVector) => Some(1),
            _ => None,
        };
        for index in (0..inst.operands().len()).filter(|&index| Some(index) != unused) {
            inst.zero_poison(index);
        }
        if matches!(inst.opcode(), Some(LLVMSDiv | LLVMUDiv | LLVMSRem | LLVMURem)) {
            inst.make_division_total(switch);
        }
    }
}

/// Lets signed arithmetic on local ids become unsigned, and `size_t` arithmetic become narrow.
fn bound_local_ids(module: &Module) {
    for (name, range) in [
        ("__cruller_local_id", 0..GROUP_SIZE_BOUND),
        ("__cruller_local_size", 1..GROUP_SIZE_BOUND),
        ("__cruller_enqueued_local_size", 1..GROUP_SIZE_BOUND),
    ] {
        for call in module.calls_of(name) {
            call.set_range(range.clone());
        }
    }
}

/// Without a target, LLVM assumes that address spaces overlap.
fn separate_spaces(module: &Module) {
    for inst in module.functions().flat_map(Function::instructions) {
        let pointer = match inst.opcode() {
            Some(LLVMLoad) => inst.operand(0),
            Some(LLVMStore) => inst.operand(1),
            _ => continue,
        };
        if let Some(space) = space_of(pointer) {
            inst.set_alias_class(&format!("{space:?}"), space == Space::Constant);
        }
    }
}

/// Answers the queries of sizes that a kernel's attributes fix.
fn fold_required_sizes(module: &Module, settings: Settings) {
    for kernel in module.functions().filter(|function| function.is_kernel()) {
        let (group, sub_group) = (required_group_size(kernel), required_sub_group_size(kernel));
        if group.is_none() && sub_group.is_none() {
            continue;
        }
        for call in kernel.instructions() {
            let along_axis =
                || group?.get(usize::try_from(call.operand(0).as_int()?).ok()?).copied();
            let size = match call.called().map(Function::name).as_deref() {
                Some("__cruller_local_size") if !settings.allows_uneven_groups => along_axis(),
                Some("__cruller_enqueued_local_size") => along_axis(),
                Some("__cruller_sub_group_size") => sub_group,
                _ => None,
            };
            if let Some(size) = size {
                call.replace_with_int(size.into());
            }
        }
    }
}

/// Hides the fact that `(int)get_global_id(0)` is part of a 64-bit value. LLVM would redo its later
/// extension as 64-bit shifts, which are slow, and in which the back ends see no stride.
fn keep_ids_narrow(module: &Module) {
    for name in WIDE_QUERIES {
        for call in module.calls_of(name) {
            for user in call.users() {
                if user.is(LLVMTrunc) && user.ty().int_bits() == Some(32) {
                    user.replace_with_call(&format!("{name}{LOW_HALF_SUFFIX}"), call);
                }
            }
        }
    }
}
