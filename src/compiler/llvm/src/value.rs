//! A safe view of a module's contents.
//!
//! Views borrow their module. Whatever frees a value needs the module mutably, so none dangles.
//! LLVM's C API does not check what kind of value it is handed; here the wrong kind is a panic.

use std::borrow::Cow;
use std::ffi::c_uint;
use std::marker::PhantomData;
use std::{fmt, iter, slice};

use llvm_sys::LLVMOpcode::{
    LLVMAdd, LLVMAtomicCmpXchg, LLVMAtomicRMW, LLVMLoad, LLVMMul, LLVMOr, LLVMShl, LLVMStore,
    LLVMSub, LLVMZExt,
};
use llvm_sys::prelude::{LLVMBasicBlockRef, LLVMValueRef};
use llvm_sys::{
    LLVMAtomicOrdering, LLVMAtomicRMWBinOp, LLVMCallConv, LLVMIntPredicate, LLVMOpcode,
    LLVMRealPredicate, core as api,
};

use crate::{Module, Shape, Type, take_message};

/// Any value. It displays as LLVM spells it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value<'m>(pub(crate) LLVMValueRef, PhantomData<&'m ()>);

/// A function, with or without a body.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Function<'m>(pub(crate) Value<'m>);

/// A basic block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Block<'m>(LLVMBasicBlockRef, PhantomData<&'m ()>);

/// Defines methods that check the kind of a value with an `LLVMIsA` function, and then query it.
macro_rules! queries {
    ($($(#[$doc:meta])* $name:ident($is:ident) -> $result:ty = |$raw:ident| $body:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(self) -> $result {
            let $raw = self.0;
            // SAFETY: the value is live, and of the kind that the query needs.
            unsafe {
                assert!(!api::$is($raw).is_null(), "{} of {self}", stringify!($name));
                $body
            }
        }
    )*};
}

/// Defines methods that tell whether a value is of some kind.
macro_rules! kinds {
    ($($(#[$doc:meta])* $name:ident = $is:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name(self) -> bool {
            // SAFETY: the value is live.
            !unsafe { api::$is(self.0) }.is_null()
        }
    )*};
}

/// Walks one of LLVM's lists.
///
/// # Safety
///
/// `first` is null or live, `next` suits it, and the list outlives the iterator.
unsafe fn list<T>(
    first: *mut T,
    next: unsafe extern "C" fn(*mut T) -> *mut T,
) -> impl Iterator<Item = *mut T> {
    let present = |item: *mut T| (!item.is_null()).then_some(item);
    // SAFETY: by the contract above.
    iter::successors(present(first), move |&item| present(unsafe { next(item) }))
}

impl<'m> Value<'m> {
    pub(crate) fn new(raw: LLVMValueRef) -> Self {
        assert!(!raw.is_null(), "no such value");
        Self(raw, PhantomData)
    }

    pub(crate) fn optional(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw, PhantomData))
    }

    kinds! {
        /// Whether it is a constant of any kind, the address of a global included.
        is_constant = LLVMIsAConstant;
        /// Whether it is an instruction.
        is_instruction = LLVMIsAInstruction;
        /// Whether it is a global variable.
        is_variable = LLVMIsAGlobalVariable;
        /// Whether it is `undef` or `poison`.
        is_undefined = LLVMIsAUndefValue;
    }

    queries! {
        /// The block that holds an instruction.
        block(LLVMIsAInstruction) -> Block<'m> =
            |raw| Block(api::LLVMGetInstructionParent(raw), PhantomData);
        /// An integer comparison's predicate.
        int_predicate(LLVMIsAICmpInst) -> LLVMIntPredicate = |raw| api::LLVMGetICmpPredicate(raw);
        /// A float comparison's predicate.
        float_predicate(LLVMIsAFCmpInst) -> LLVMRealPredicate =
            |raw| api::LLVMGetFCmpPredicate(raw);
        /// What an `atomicrmw` does.
        atomic_op(LLVMIsAAtomicRMWInst) -> LLVMAtomicRMWBinOp =
            |raw| api::LLVMGetAtomicRMWBinOp(raw);
        /// The type that an `alloca` makes room for.
        allocated_type(LLVMIsAAllocaInst) -> Type<'m> =
            |raw| Type(api::LLVMGetAllocatedType(raw), PhantomData);
        /// The type of a global variable's contents.
        variable_type(LLVMIsAGlobalVariable) -> Type<'m> =
            |raw| Type(api::LLVMGlobalGetValueType(raw), PhantomData);
        /// A global variable's first contents; `None` if it is only declared.
        initializer(LLVMIsAGlobalVariable) -> Option<Self> =
            |raw| Self::optional(api::LLVMGetInitializer(raw));
        /// Whether a global variable is never written.
        is_read_only(LLVMIsAGlobalVariable) -> bool = |raw| api::LLVMIsGlobalConstant(raw) != 0;
        /// Promises that a global variable is never written.
        set_read_only(LLVMIsAGlobalVariable) -> () = |raw| api::LLVMSetGlobalConstant(raw, 1);
        /// Gives a call the calling convention of OpenCL's ordinary functions.
        use_function_convention(LLVMIsACallInst) -> () =
            |raw| api::LLVMSetInstructionCallConv(raw, LLVMCallConv::LLVMSPIRFUNCCallConv as _);
        /// The function that a call names; `None` for an indirect call or assembly.
        callee(LLVMIsACallInst) -> Option<Function<'m>> =
            |raw| Self::optional(api::LLVMIsAFunction(api::LLVMGetCalledValue(raw))).map(Function);
        /// A call's arguments.
        args(LLVMIsACallInst) -> Vec<Self> =
            |raw| Self::new(raw).operands().take(api::LLVMGetNumArgOperands(raw) as _).collect();
        /// The source of each lane of a `shufflevector`; `None` where it does not matter.
        shuffle_mask(LLVMIsAShuffleVectorInst) -> Vec<Option<usize>> =
            |raw| (0..api::LLVMGetNumMaskElements(raw))
                .map(|lane| usize::try_from(api::LLVMGetMaskValue(raw, lane)).ok())
                .collect();
    }

    /// Its type.
    pub fn ty(self) -> Type<'m> {
        // SAFETY: the value is live.
        Type(unsafe { api::LLVMTypeOf(self.0) }, PhantomData)
    }

    /// Its name, which may be empty.
    pub fn name(self) -> Cow<'m, str> {
        let mut length = 0;
        // SAFETY: the name lives until the value is renamed, which needs the module mutably.
        unsafe { text(api::LLVMGetValueName2(self.0, &mut length).cast(), length) }
    }

    /// What an instruction or constant expression does.
    pub fn opcode(self) -> Option<LLVMOpcode> {
        // SAFETY: the value is live, and each query suits its kind.
        unsafe {
            if self.is_instruction() {
                Some(api::LLVMGetInstructionOpcode(self.0))
            } else {
                Self::optional(api::LLVMIsAConstantExpr(self.0))
                    .map(|_| api::LLVMGetConstOpcode(self.0))
            }
        }
    }

    /// Whether it is an instruction or constant expression that does `opcode`.
    pub fn is(self, opcode: LLVMOpcode) -> bool {
        self.opcode() == Some(opcode)
    }

    fn is_instruction_among(self, opcodes: &[LLVMOpcode]) -> bool {
        self.is_instruction() && self.opcode().is_some_and(|opcode| opcodes.contains(&opcode))
    }

    /// The operands of an instruction or constant expression, or the members of a metadata node.
    pub fn operands(self) -> impl ExactSizeIterator<Item = Self> {
        // SAFETY: the value is live and has operands, and each index is in range.
        unsafe {
            let has_any = self.opcode().is_some() || !api::LLVMIsAMDNode(self.0).is_null();
            let count = if has_any { api::LLVMGetNumOperands(self.0) as c_uint } else { 0 };
            (0..count).map(move |index| Self::new(api::LLVMGetOperand(self.0, index)))
        }
    }

    /// One of [`Self::operands`].
    pub fn operand(self, index: usize) -> Self {
        assert!(index < self.operands().len(), "operand {index} of {self}");
        // SAFETY: the value is live, and the index is in range.
        Self::new(unsafe { api::LLVMGetOperand(self.0, index as c_uint) })
    }

    /// The value that a `phi` has when it is reached from `block`.
    pub fn incoming_from(self, block: Block<'m>) -> Option<Self> {
        assert!(self.is(LLVMOpcode::LLVMPHI));
        // SAFETY: the value is a live phi, which has a block for each operand.
        let is_from =
            |&index: &usize| unsafe { api::LLVMGetIncomingBlock(self.0, index as _) } == block.0;
        (0..self.operands().len()).find(is_from).map(|index| self.operand(index))
    }

    /// The user in each of its uses.
    pub fn users(self) -> Vec<Self> {
        // SAFETY: the value is live, and nothing changes its uses during the walk.
        unsafe {
            list(api::LLVMGetFirstUse(self.0), api::LLVMGetNextUse)
                .map(|it| Self::new(api::LLVMGetUser(it)))
                .collect()
        }
    }

    /// The function that it is, if it is one.
    pub fn as_function(self) -> Option<Function<'m>> {
        // SAFETY: the value is live.
        Self::optional(unsafe { api::LLVMIsAFunction(self.0) }).map(Function)
    }

    /// The function that it calls, if it is a direct call.
    pub fn called(self) -> Option<Function<'m>> {
        if self.is(LLVMOpcode::LLVMCall) { self.callee() } else { None }
    }

    /// The stated alignment of a load, store, `alloca` or global variable; 0 if there is none.
    pub fn alignment(self) -> u32 {
        let accesses = [LLVMLoad, LLVMStore, LLVMOpcode::LLVMAlloca];
        assert!(self.is_variable() || self.is_instruction_among(&accesses));
        // SAFETY: the value is live, and of a kind that has an alignment.
        unsafe { api::LLVMGetAlignment(self.0) }
    }

    /// Whether it is a volatile or atomic access to memory.
    pub fn is_volatile_or_atomic(self) -> bool {
        // SAFETY: the value is live, and accesses memory.
        self.is_instruction_among(&[LLVMAtomicRMW, LLVMAtomicCmpXchg])
            || self.is_instruction_among(&[LLVMLoad, LLVMStore])
                && unsafe {
                    api::LLVMGetVolatile(self.0) != 0
                        || api::LLVMGetOrdering(self.0)
                            != LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic
                }
    }

    /// Whether it is arithmetic marked `nsw`.
    pub fn has_no_signed_wrap(self) -> bool {
        // SAFETY: the value is live, and can have the flag.
        self.is_instruction_among(&[LLVMAdd, LLVMSub, LLVMMul, LLVMShl])
            && unsafe { api::LLVMGetNSW(self.0) != 0 }
    }

    /// Whether it is arithmetic marked `nuw`.
    pub fn has_no_unsigned_wrap(self) -> bool {
        // SAFETY: the value is live, and can have the flag.
        self.is_instruction_among(&[LLVMAdd, LLVMSub, LLVMMul, LLVMShl])
            && unsafe { api::LLVMGetNUW(self.0) != 0 }
    }

    /// Whether it is `or disjoint`, which is an addition that cannot carry.
    pub fn is_disjoint_or(self) -> bool {
        // SAFETY: the value is live, and can have the flag.
        self.is_instruction_among(&[LLVMOr]) && unsafe { api::LLVMGetIsDisjoint(self.0) != 0 }
    }

    /// Whether it is a `zext` or `uitofp` whose operand is known not to be negative.
    pub fn extends_non_negative(self) -> bool {
        // SAFETY: the value is live, and can have the flag.
        self.is_instruction_among(&[LLVMZExt, LLVMOpcode::LLVMUIToFP])
            && unsafe { api::LLVMGetNNeg(self.0) != 0 }
    }

    /// Whether it is an instruction with one of `flags`, which are `LLVMFastMath` constants.
    pub fn has_fast_math(self, flags: c_uint) -> bool {
        // SAFETY: the value is live, and can have the flags.
        self.is_instruction()
            && unsafe {
                api::LLVMCanValueUseFastMathFlags(self.0) != 0
                    && api::LLVMGetFastMathFlags(self.0) & flags != 0
            }
    }

    /// The type that a `getelementptr` starts from.
    pub fn indexed_type(self) -> Type<'m> {
        assert!(self.is(LLVMOpcode::LLVMGetElementPtr));
        // SAFETY: the value is live, and of the right kind.
        Type(unsafe { api::LLVMGetGEPSourceElementType(self.0) }, PhantomData)
    }

    /// The path to the member that an `extractvalue` or `insertvalue` concerns.
    pub fn member_path(self) -> &'m [c_uint] {
        assert!(self.is(LLVMOpcode::LLVMExtractValue) || self.is(LLVMOpcode::LLVMInsertValue));
        // SAFETY: the value is live and of the right kind, and owns the list.
        unsafe {
            slice::from_raw_parts(api::LLVMGetIndices(self.0), api::LLVMGetNumIndices(self.0) as _)
        }
    }

    /// Whether it is a constant with every bit clear.
    pub fn is_zero(self) -> bool {
        // SAFETY: the value is live.
        unsafe { api::LLVMIsNull(self.0) != 0 }
    }

    /// A scalar integer constant of at most 64 bits, sign-extended.
    pub fn as_int(self) -> Option<i64> {
        let is_narrow = matches!(self.ty().shape(), Shape::Int(..=64));
        // SAFETY: the value is live, and an integer constant that fits.
        unsafe {
            (is_narrow && !api::LLVMIsAConstantInt(self.0).is_null())
                .then(|| api::LLVMConstIntGetSExtValue(self.0))
        }
    }

    /// The bits of a scalar integer or float constant of any width, least significant word first.
    /// Those above its width are unspecified.
    pub fn as_words(self) -> Option<Vec<u64>> {
        // SAFETY: the value is live, and each cast is between constants of one size.
        unsafe {
            let context = api::LLVMGetTypeContext(self.ty().0);
            let int = |bits| api::LLVMIntTypeInContext(context, bits);
            match self.ty().shape() {
                Shape::Int(..=64) => Some(vec![self.as_int()?.cast_unsigned()]),
                // Going through a `double` would quieten a signalling NaN.
                Shape::Float(bits) if !api::LLVMIsAConstantFP(self.0).is_null() => {
                    Self::new(api::LLVMConstBitCast(self.0, int(bits))).as_words()
                }
                Shape::Int(bits) if !api::LLVMIsAConstantInt(self.0).is_null() => {
                    Some(decimal_words(self.to_string().split(' ').nth(1)?, bits.div_ceil(64)))
                }
                _ => None,
            }
        }
    }

    /// An element or field of a constant vector, array or structure.
    pub fn member(self, index: u64) -> Option<Self> {
        let is_compound =
            matches!(self.ty().shape(), Shape::Vector(..) | Shape::Array(..) | Shape::Struct(_));
        assert!(self.is_constant() && is_compound);
        // SAFETY: the value is live and a compound constant. A bad index gives null.
        Self::optional(unsafe { api::LLVMGetAggregateElement(self.0, index.try_into().ok()?) })
    }

    /// The text of a metadata string.
    pub fn as_string(self) -> Option<Cow<'m, str>> {
        let mut length = 0;
        // SAFETY: the value is live, and the context owns the text. Other kinds give null.
        unsafe {
            let start = api::LLVMGetMDString(self.0, &mut length);
            (!start.is_null()).then(|| text(start.cast(), length as usize))
        }
    }
}

/// The two's complement of a decimal number. The C API has no other way to read a wide integer.
fn decimal_words(decimal: &str, count: u32) -> Vec<u64> {
    let sign = if decimal.starts_with('-') { -1 } else { 1 };
    let mut words = vec![0u64; count as usize];
    for digit in decimal.chars().filter_map(|digit| digit.to_digit(10)) {
        let mut carry = i128::from(digit) * sign;
        for word in &mut words {
            carry += i128::from(*word) * 10;
            *word = carry as u64;
            carry >>= 64;
        }
    }
    words
}

/// # Safety
///
/// `length` is 0, or `start` points to that many bytes that last for `'m`.
unsafe fn text<'m>(start: *const u8, length: usize) -> Cow<'m, str> {
    if length == 0 {
        return Cow::Borrowed("");
    }
    // SAFETY: by the contract above.
    String::from_utf8_lossy(unsafe { slice::from_raw_parts(start, length) })
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // SAFETY: the value is live, and the text is ours to free.
        f.write_str(unsafe { take_message(api::LLVMPrintValueToString(self.0)) }.trim())
    }
}

impl<'m> Function<'m> {
    /// The function as a value.
    pub fn value(self) -> Value<'m> {
        self.0
    }

    /// Its name.
    pub fn name(self) -> Cow<'m, str> {
        self.0.name()
    }

    /// Whether it has a body, even one that has not been read yet.
    pub fn is_defined(self) -> bool {
        // SAFETY: the function is live.
        unsafe { api::LLVMIsDeclaration(self.0.0) == 0 }
    }

    /// Whether it has the calling convention of a kernel.
    pub fn is_kernel(self) -> bool {
        // SAFETY: the function is live.
        unsafe {
            api::LLVMGetFunctionCallConv(self.0.0) == LLVMCallConv::LLVMSPIRKERNELCallConv as c_uint
        }
    }

    /// The type that it returns.
    pub fn result(self) -> Type<'m> {
        // SAFETY: the function is live, and its value type is a function's.
        Type(unsafe { api::LLVMGetReturnType(api::LLVMGlobalGetValueType(self.0.0)) }, PhantomData)
    }

    /// Its parameters.
    pub fn params(self) -> impl Iterator<Item = Value<'m>> {
        // SAFETY: the function is live.
        unsafe { list(api::LLVMGetFirstParam(self.0.0), api::LLVMGetNextParam) }.map(Value::new)
    }

    /// Its blocks, the entry first.
    pub fn blocks(self) -> impl Iterator<Item = Block<'m>> {
        // SAFETY: the function is live.
        unsafe { list(api::LLVMGetFirstBasicBlock(self.0.0), api::LLVMGetNextBasicBlock) }
            .map(|raw| Block(raw, PhantomData))
    }

    /// The instructions of all its blocks.
    pub fn instructions(self) -> impl Iterator<Item = Value<'m>> {
        self.blocks().flat_map(Block::instructions)
    }

    /// The direct calls of it.
    pub fn calls(self) -> Vec<Value<'m>> {
        let mut users = self.0.users();
        users.retain(|user| user.called() == Some(self));
        users
    }
}

impl<'m> Block<'m> {
    /// Its instructions.
    pub fn instructions(self) -> impl Iterator<Item = Value<'m>> {
        // SAFETY: the block is live.
        unsafe { list(api::LLVMGetFirstInstruction(self.0), api::LLVMGetNextInstruction) }
            .map(Value::new)
    }

    /// The `phi` instructions that it starts with.
    pub fn phis(self) -> impl Iterator<Item = Value<'m>> {
        self.instructions().take_while(|inst| inst.is(LLVMOpcode::LLVMPHI))
    }

    /// Its last instruction.
    pub fn terminator(self) -> Value<'m> {
        // SAFETY: the block is live.
        Value::new(unsafe { api::LLVMGetBasicBlockTerminator(self.0) })
    }

    /// Where it goes. A conditional branch's first successor is for when the condition holds.
    pub fn successors(self) -> impl Iterator<Item = Self> {
        let last = self.terminator().0;
        // SAFETY: the instruction is a live terminator, and each index is in range.
        unsafe {
            (0..api::LLVMGetNumSuccessors(last))
                .map(move |index| Self(api::LLVMGetSuccessor(last, index), PhantomData))
        }
    }

    /// The condition of the branch that ends it, if that is conditional.
    pub fn condition(self) -> Option<Value<'m>> {
        let last = self.terminator();
        // SAFETY: the instruction is a live branch.
        unsafe {
            (last.is(LLVMOpcode::LLVMBr) && api::LLVMIsConditional(last.0) != 0)
                .then(|| Value::new(api::LLVMGetCondition(last.0)))
        }
    }
}

impl Module<'_> {
    /// Its functions, in order.
    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        // SAFETY: the module is live.
        unsafe { list(api::LLVMGetFirstFunction(self.raw()), api::LLVMGetNextFunction) }
            .map(|raw| Function(Value::new(raw)))
    }

    /// Its global variables, in order.
    pub fn variables(&self) -> impl Iterator<Item = Value<'_>> {
        // SAFETY: the module is live.
        unsafe { list(api::LLVMGetFirstGlobal(self.raw()), api::LLVMGetNextGlobal) }.map(Value::new)
    }

    /// The direct calls of the function `name`, if there is one.
    pub fn calls_of(&self, name: &str) -> Vec<Value<'_>> {
        self.function(name).map(Function::calls).unwrap_or_default()
    }

    /// The function called `name`.
    pub fn function(&self, name: &str) -> Option<Function<'_>> {
        let name = crate::c_string(name).ok()?;
        // SAFETY: the module and the name are live.
        Value::optional(unsafe { api::LLVMGetNamedFunction(self.raw(), name.as_ptr()) })
            .map(Function)
    }
}
