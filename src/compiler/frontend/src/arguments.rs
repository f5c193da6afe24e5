//! Finds the by-value arguments that a kernel can read where they are, with no private copy.

use cruller_llvm::sys::LLVMOpcode::{LLVMAlloca, LLVMGetElementPtr, LLVMLoad};
use cruller_llvm::{Module, Value};

/// Whether `inst` is a call of a function whose name starts with `prefix`.
pub fn is_call_of(inst: Value, prefix: &str) -> bool {
    inst.called().is_some_and(|callee| callee.name().starts_with(prefix))
}

/// Whether all that `user` does with a pointer is to load from there, or from an element there.
pub fn only_loads(user: Value) -> bool {
    user.is(LLVMLoad) || user.is(LLVMGetElementPtr) && user.users().into_iter().all(only_loads)
}

/// Whether a pointer to a by-value argument is only read: at offsets that are known or, with
/// `may_index`, by loads at any.
pub fn is_read_in_place(pointer: Value, may_index: bool) -> bool {
    pointer.users().into_iter().all(|user| {
        if user.is(LLVMGetElementPtr) && user.operands().skip(1).all(|it| it.as_int().is_some()) {
            is_read_in_place(user, may_index)
        } else if is_call_of(user, "llvm.memcpy.") {
            user.operand(0) != pointer && user.operand(2).as_int().is_some()
        } else {
            user.is(LLVMLoad) || may_index && only_loads(user)
        }
    })
}

/// Makes the loads from a copy of an argument read the argument, if nothing else writes either.
/// Inlining makes such a copy for each function that takes a structure, a kernel's own body too.
pub fn skip_copies(module: &Module) {
    let params = module.functions().filter(|it| it.is_kernel()).flat_map(|kernel| {
        let numbered = kernel.params().zip(0..);
        numbered.filter(move |it| kernel.by_value_type(it.1).is_some()).map(|it| it.0)
    });
    for param in params.filter(|&param| is_read_in_place(param, true)) {
        for copying in param.users().into_iter().filter(|&it| is_call_of(it, "llvm.memcpy.")) {
            let copy = copying.operand(0);
            let mut others = copy.users();
            others.retain(|&user| user != copying && !is_call_of(user, "llvm.lifetime."));
            if copy.is(LLVMAlloca) && others.iter().copied().all(only_loads) {
                others.iter().for_each(|user| user.set_operand(0, param));
            }
        }
    }
}
