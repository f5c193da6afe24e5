//! Code generation for x86-64.

use std::sync::Once;
use std::{ptr, slice};

use llvm_sys::core::{
    LLVMDisposeMemoryBuffer, LLVMGetBufferSize, LLVMGetBufferStart, LLVMSetTarget,
};
use llvm_sys::target::{
    LLVMDisposeTargetData, LLVMInitializeX86AsmPrinter, LLVMInitializeX86Target,
    LLVMInitializeX86TargetInfo, LLVMInitializeX86TargetMC, LLVMSetModuleDataLayout,
};
use llvm_sys::target_machine::{
    LLVMCodeGenFileType, LLVMCodeGenOptLevel, LLVMCodeModel, LLVMCreateTargetDataLayout,
    LLVMCreateTargetMachine, LLVMDisposeTargetMachine, LLVMGetTargetFromTriple, LLVMRelocMode,
    LLVMTargetMachineEmitToMemoryBuffer, LLVMTargetMachineRef,
};

use crate::{Error, Module, c_string, take_message};

const TRIPLE: &std::ffi::CStr = c"x86_64-unknown-linux-gnu";

/// How hard the code generator tries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OptLevel {
    /// `llc -O0`.
    None,
    /// `llc -O1`.
    Less,
    /// `llc -O2`.
    Default,
    /// `llc -O3`.
    Aggressive,
}

/// A generator of position-independent x86-64 Linux code, in the small code model.
pub struct TargetMachine {
    raw: LLVMTargetMachineRef,
}

impl TargetMachine {
    /// A generator for `cpu` and `features`, written as for `llc -mcpu` and `-mattr`.
    pub fn new(cpu: &str, features: &str, level: OptLevel) -> Result<Self, Error> {
        static REGISTER: Once = Once::new();
        // SAFETY: registration must not race with itself.
        REGISTER.call_once(|| unsafe {
            LLVMInitializeX86TargetInfo();
            LLVMInitializeX86Target();
            LLVMInitializeX86TargetMC();
            LLVMInitializeX86AsmPrinter();
        });
        let (cpu, features) = (c_string(cpu)?, c_string(features)?);
        let level = match level {
            OptLevel::None => LLVMCodeGenOptLevel::LLVMCodeGenLevelNone,
            OptLevel::Less => LLVMCodeGenOptLevel::LLVMCodeGenLevelLess,
            OptLevel::Default => LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault,
            OptLevel::Aggressive => LLVMCodeGenOptLevel::LLVMCodeGenLevelAggressive,
        };
        let (mut target, mut message) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the strings are live, and the message is ours to free.
        let raw = unsafe {
            if LLVMGetTargetFromTriple(TRIPLE.as_ptr(), &mut target, &mut message) != 0 {
                return Err(Error(take_message(message)));
            }
            LLVMCreateTargetMachine(
                target,
                TRIPLE.as_ptr(),
                cpu.as_ptr(),
                features.as_ptr(),
                level,
                LLVMRelocMode::LLVMRelocPIC,
                LLVMCodeModel::LLVMCodeModelSmall,
            )
        };
        if raw.is_null() {
            return Err(Error("LLVM has no x86-64 code generator".into()));
        }
        Ok(Self { raw })
    }

    /// The handle for [`sys`](crate::sys).
    pub fn raw(&self) -> LLVMTargetMachineRef {
        self.raw
    }

    /// Gives `module` this machine's triple and data layout.
    pub fn adopt(&self, module: &mut Module) {
        // SAFETY: both handles are live, and the module copies the layout.
        unsafe {
            let layout = LLVMCreateTargetDataLayout(self.raw);
            LLVMSetTarget(module.raw(), TRIPLE.as_ptr());
            LLVMSetModuleDataLayout(module.raw(), layout);
            LLVMDisposeTargetData(layout);
        }
    }

    /// Compiles `module` to a relocatable ELF object.
    pub fn emit_object(&self, module: &mut Module) -> Result<Vec<u8>, Error> {
        self.emit(module, LLVMCodeGenFileType::LLVMObjectFile)
    }

    /// Compiles `module` to assembly text.
    pub fn emit_assembly(&self, module: &mut Module) -> Result<String, Error> {
        let text = self.emit(module, LLVMCodeGenFileType::LLVMAssemblyFile)?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }

    fn emit(&self, module: &mut Module, kind: LLVMCodeGenFileType) -> Result<Vec<u8>, Error> {
        let (mut message, mut buffer) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: both handles are live, and the message and the buffer are ours to free.
        let bytes = unsafe {
            let emit = LLVMTargetMachineEmitToMemoryBuffer;
            if emit(self.raw, module.raw(), kind, &mut message, &mut buffer) != 0 {
                return Err(Error(take_message(message)));
            }
            let start = LLVMGetBufferStart(buffer).cast();
            let bytes = slice::from_raw_parts(start, LLVMGetBufferSize(buffer)).to_vec();
            LLVMDisposeMemoryBuffer(buffer);
            bytes
        };
        module.context().check().map(|()| bytes)
    }
}

impl Drop for TargetMachine {
    fn drop(&mut self) {
        // SAFETY: this is the machine's only owner.
        unsafe { LLVMDisposeTargetMachine(self.raw) }
    }
}
