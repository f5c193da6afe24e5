//! Changes to code. None that a view makes frees an instruction: what becomes unused is left for a pass.

use std::ffi::CStr;

use llvm_sys::LLVMCallConv::LLVMSPIRFUNCCallConv;
use llvm_sys::LLVMIntPredicate::LLVMIntEQ;
use llvm_sys::LLVMOpcode::{LLVMAddrSpaceCast, LLVMSDiv, LLVMSRem, LLVMUDiv, LLVMURem};
use llvm_sys::debuginfo::LLVMStripModuleDebugInfo;
use llvm_sys::{LLVMAttributeFunctionIndex, core as api};

use crate::{Function, Module, Shape, Value, c_string};

impl Module<'_> {
    /// Declares a function that gives a truth value, of which LLVM knows only that it never changes.
    pub fn declare_unknown(&self, name: &CStr) -> Function<'_> {
        // SAFETY: the module is live, and the list of no parameters is not read.
        let function = Function(Value::new(unsafe {
            let truth = api::LLVMInt1TypeInContext(api::LLVMGetModuleContext(self.raw()));
            let ty = api::LLVMFunctionType(truth, std::ptr::null_mut(), 0, 0);
            api::LLVMAddFunction(self.raw(), name.as_ptr(), ty)
        }));
        function.limit_memory(false);
        ["nounwind", "speculatable", "willreturn"].iter().for_each(|it| function.add_attribute(it));
        function
    }
}

impl Value<'_> {
    /// Makes every user of this instruction use `other`.
    fn replace_uses(self, other: Self) {
        assert!(self.is_instruction() && self.ty() == other.ty());
        // SAFETY: both values are live, and have one type.
        unsafe { api::LLVMReplaceAllUsesWith(self.0, other.0) }
    }

    /// Gives this instruction another operand of the same type, which must be available there.
    pub fn set_operand(self, index: usize, new: Self) {
        assert!(self.is_instruction() && self.operand(index).ty() == new.ty());
        // SAFETY: the values are live, and the operand exists and keeps its type.
        unsafe { api::LLVMSetOperand(self.0, index as _, new.0) }
    }

    /// Makes every user of this integer instruction use a constant.
    pub fn replace_with_int(self, number: u64) {
        assert!(matches!(self.ty().shape(), Shape::Int(_)));
        // SAFETY: the type is a live integer type.
        self.replace_uses(Self::new(unsafe { api::LLVMConstInt(self.ty().0, number, 0) }));
    }

    /// Keeps this integer division or remainder from having the divisors that LLVM leaves undefined.
    /// It divides by 1 in place of 0 and, if it is signed, of -1, whose quotient it then negates.
    /// The new divisor depends only on the old, so it is uniform or constant if that was.
    /// -1 is replaced only if `switch`, a function of no arguments, gives true.
    pub fn make_division_total(self, switch: Option<Function>) {
        let is_signed = self.is(LLVMSDiv) || self.is(LLVMSRem);
        assert!(self.is_instruction() && (is_signed || self.is(LLVMUDiv) || self.is(LLVMURem)));
        let (old, name) = (self.operand(1), c"".as_ptr());
        // SAFETY: everything is of one live function, in which a terminator follows the division.
        // Each new value has the type of the one whose place it takes.
        unsafe {
            let builder = api::LLVMCreateBuilderInContext(self.context());
            api::LLVMPositionBuilderBefore(builder, self.0);
            let minus_one = api::LLVMConstAllOnes(old.ty().0);
            let equals = |value| api::LLVMBuildICmp(builder, LLVMIntEQ, old.0, value, name);
            let mut is_undefined = equals(api::LLVMConstNull(old.ty().0));
            let mut negates = equals(minus_one);
            if let Some(switch) = switch.filter(|_| is_signed && !Self::new(negates).is_zero()) {
                let (ty, args) = (api::LLVMGlobalGetValueType(switch.0.0), std::ptr::null_mut());
                let is_on = api::LLVMBuildCall2(builder, ty, switch.0.0, args, 0, name);
                let never = api::LLVMConstNull(api::LLVMTypeOf(negates));
                negates = api::LLVMBuildSelect(builder, is_on, negates, never, name);
            }
            if is_signed {
                is_undefined = api::LLVMBuildOr(builder, is_undefined, negates, name);
            }
            let one = api::LLVMConstNeg(minus_one);
            let new = api::LLVMBuildSelect(builder, is_undefined, one, old.0, name);
            api::LLVMSetOperand(self.0, 1, new);
            if self.is(LLVMSDiv) {
                api::LLVMPositionBuilderBefore(builder, api::LLVMGetNextInstruction(self.0));
                if !Self::new(negates).is_zero() {
                    let negated = api::LLVMBuildNeg(builder, self.operand(0).0, name);
                    let quotient = api::LLVMBuildSelect(builder, negates, negated, self.0, name);
                    api::LLVMReplaceAllUsesWith(self.0, quotient);
                    api::LLVMSetOperand(quotient, 2, self.0);
                }
            }
            api::LLVMDisposeBuilder(builder);
        }
    }

    /// Puts 0 in the place of an operand that is a `poison` number, or of such lanes of one.
    pub fn zero_poison(self, index: usize) {
        let old = self.operand(index);
        assert!(self.is_instruction());
        // SAFETY: the values are live, and each new constant has the type of the old one.
        unsafe {
            let is_poison = |value: &Self| {
                api::LLVMIsPoison(value.0) != 0
                    && matches!(value.ty().shape(), Shape::Int(_) | Shape::Float(_))
            };
            let mend = |it: &Self| if is_poison(it) { api::LLVMConstNull(it.ty().0) } else { it.0 };
            if is_poison(&old) {
                api::LLVMSetOperand(self.0, index as _, mend(&old));
            } else if old.is_constant() && matches!(old.ty().shape(), Shape::Vector(..)) {
                let lanes: Vec<_> = (0..api::LLVMGetVectorSize(old.ty().0).into())
                    .map_while(|lane| old.member(lane))
                    .collect();
                if lanes.iter().any(is_poison) {
                    let mut lanes: Vec<_> = lanes.iter().map(mend).collect();
                    let new = api::LLVMConstVector(lanes.as_mut_ptr(), lanes.len() as _);
                    api::LLVMSetOperand(self.0, index as _, new);
                }
            }
        }
    }

    /// Makes every user of this instruction use a new call, with the arguments of `model`, of a
    /// function `name` that has the attributes of `model`'s.
    pub fn replace_with_call(self, name: &str, model: Self) {
        assert!(self.is_instruction());
        let callee: Function = model.callee().expect("the model is a direct call");
        let name = c_string(name).expect("function names have no NUL");
        let mut args: Vec<_> = model.args().iter().map(|arg| arg.0).collect();
        let mut types: Vec<_> = model.args().iter().map(|arg| arg.ty().0).collect();
        // SAFETY: everything is of one live module, and each list has the stated length.
        let call = unsafe {
            let module = api::LLVMGetGlobalParent(callee.0.0);
            let ty = api::LLVMFunctionType(self.ty().0, types.as_mut_ptr(), types.len() as _, 0);
            let mut function = api::LLVMGetNamedFunction(module, name.as_ptr());
            if function.is_null() {
                function = api::LLVMAddFunction(module, name.as_ptr(), ty);
                let whole = LLVMAttributeFunctionIndex;
                let count = api::LLVMGetAttributeCountAtIndex(callee.0.0, whole);
                let mut attributes = vec![std::ptr::null_mut(); count as usize];
                api::LLVMGetAttributesAtIndex(callee.0.0, whole, attributes.as_mut_ptr());
                for attribute in attributes {
                    api::LLVMAddAttributeAtIndex(function, whole, attribute);
                }
            }
            let builder = api::LLVMCreateBuilderInContext(self.context());
            api::LLVMPositionBuilderBefore(builder, model.0);
            let (args, count) = (args.as_mut_ptr(), args.len() as _);
            let call = api::LLVMBuildCall2(builder, ty, function, args, count, c"".as_ptr());
            api::LLVMDisposeBuilder(builder);
            call
        };
        self.replace_uses(Self::new(call));
    }

    /// Replaces an operand of this instruction with what a function `name` makes of it: an `i64`.
    pub fn pass_operand_through(self, index: usize, name: &CStr) {
        assert!(self.is_instruction());
        let old = self.operand(index);
        // SAFETY: everything is of one live module, and each list has one member.
        unsafe {
            let caller = api::LLVMGetBasicBlockParent(api::LLVMGetInstructionParent(self.0));
            let module = api::LLVMGetGlobalParent(caller);
            let result = api::LLVMInt64TypeInContext(self.context());
            let ty = api::LLVMFunctionType(result, [old.ty().0].as_mut_ptr(), 1, 0);
            let mut function = api::LLVMGetNamedFunction(module, name.as_ptr());
            if function.is_null() {
                function = api::LLVMAddFunction(module, name.as_ptr(), ty);
                api::LLVMSetFunctionCallConv(function, LLVMSPIRFUNCCallConv as _);
            }
            let builder = api::LLVMCreateBuilderInContext(self.context());
            api::LLVMPositionBuilderBefore(builder, self.0);
            let call =
                api::LLVMBuildCall2(builder, ty, function, [old.0].as_mut_ptr(), 1, c"".as_ptr());
            api::LLVMSetInstructionCallConv(call, LLVMSPIRFUNCCallConv as _);
            api::LLVMDisposeBuilder(builder);
            api::LLVMSetOperand(self.0, index as _, call);
        }
    }

    /// Replaces an operand of this instruction that is a pointer with one whose bits are `address`.
    pub fn set_operand_address(self, index: usize, address: u64) {
        let ty = self.operand(index).ty();
        assert!(self.is_instruction() && matches!(ty.shape(), Shape::Pointer(_)));
        // SAFETY: the instruction is live, and the new operand has the type of the old.
        unsafe {
            let bits = api::LLVMConstInt(api::LLVMInt64TypeInContext(self.context()), address, 0);
            api::LLVMSetOperand(self.0, index as _, api::LLVMConstIntToPtr(bits, ty.0));
        }
    }
}

impl Function<'_> {
    /// Gives it the calling convention of a function that is no kernel.
    pub fn make_callable(self) {
        // SAFETY: the function is live.
        unsafe { api::LLVMSetFunctionCallConv(self.0.0, LLVMSPIRFUNCCallConv as _) }
    }

    /// Puts null in the place of each constant that casts its address to another space.
    pub fn nullify_address(self) {
        for cast in self.0.users() {
            if cast.is(LLVMAddrSpaceCast) && cast.is_constant() {
                // SAFETY: both constants are live, and have one type.
                unsafe { api::LLVMReplaceAllUsesWith(cast.0, api::LLVMConstNull(cast.ty().0)) }
            }
        }
    }
}

impl Module<'_> {
    /// Renames the function `old`, if there is one. If a function like it has the name `new`, that
    /// one takes over its uses; otherwise LLVM changes a name that is taken.
    pub fn rename_function(&mut self, old: &str, new: &str) {
        let Some(function) = self.function(old).filter(|_| old != new) else { return };
        // SAFETY: the functions and the name are live, and no view of the old name is.
        unsafe {
            let ty = |it: Function| api::LLVMGlobalGetValueType(it.0.0);
            match self.function(new).filter(|&other| ty(other) == ty(function)) {
                Some(other) => api::LLVMReplaceAllUsesWith(function.0.0, other.0.0),
                None => api::LLVMSetValueName2(function.0.0, new.as_ptr().cast(), new.len()),
            }
        }
    }

    /// Removes what only debuggers read.
    pub fn strip_debug_info(&mut self) {
        // SAFETY: the module is live, and no view of it is.
        unsafe { LLVMStripModuleDebugInfo(self.raw()) };
    }

    /// Adds `specifications`, such as `-n32`, to the end of the data layout.
    pub fn extend_layout(&mut self, specifications: &CStr) {
        // SAFETY: the module is live, and copies the new text, which ends in a NUL.
        unsafe {
            let old = CStr::from_ptr(api::LLVMGetDataLayoutStr(self.raw()));
            let new = [old.to_bytes(), specifications.to_bytes_with_nul()].concat();
            api::LLVMSetDataLayout(self.raw(), new.as_ptr().cast());
        }
    }
}
