//! Modules that are damaged, or that need what the device lacks.

use cruller_utests::offline::{self, assemble_spirv};
use cruller_utests::{Session, sys};

use crate::{kernel_text, specialisable};

#[test]
fn every_cut_of_a_module_gets_an_error() {
    let (cl, module) = (Session::new(), specialisable());
    for length in 0..module.len() {
        match cl.il(&module[..length]) {
            Err(status) => assert_eq!(status, sys::CL_INVALID_VALUE),
            // What ends before OpEntryPoint is an empty program.
            Ok(program) if program.build("").is_ok() => assert_eq!(length, 4 * 18),
            Ok(program) => assert!(program.log().contains("its function is not defined")),
        }
    }
}

#[test]
fn the_log_says_what_is_wrong() {
    let (cl, good) = (Session::new(), kernel_text("", "", "OpStore %out %2"));
    for (old, new, message) in [
        ("Physical64", "Physical32", "the device is Physical64"),
        ("OpCapability Int8", "OpCapability PipeStorage", "the capability PipeStorage"),
        ("OpEntryPoint Kernel", "OpEntryPoint GLCompute", "is not Kernel"),
        ("OpTypeInt 8 0", "OpTypeInt 7 0", "integers of 7 bits"),
        ("OpStore %out %2", "OpStore %out %missing", "has no value"),
        ("OpStore %out %2", "OpStore %2 %2", "must be a pointer"),
        ("OpStore %out %2", "%r = OpIAdd %long %1 %2", "is declared as i64"),
        ("OpStore %out %2", "%r = OpCompositeExtract %int %1 0", "has no member"),
        ("OpStore %out %2", "%r = OpFunctionCall %void %k %1", "do not suit"),
        ("OpStore %out %2", "%r = OpFunctionCall %void %k %out", "recursive"),
        ("OpStore %out %2", "OpBranch %nowhere\n%next = OpLabel", "undefined"),
        ("OpReturn", "", "has no end"),
    ] {
        let program = cl.il(&assemble_spirv(&good.replace(old, new), "1.2")).unwrap();
        let error = program.build("").expect_err(new);
        assert_eq!(error.status, sys::CL_BUILD_PROGRAM_FAILURE);
        assert!(error.log.contains(message), "no '{message}' in: {}", error.log);
    }
}

#[test]
fn damaged_and_foreign_bitcode_fails_the_build() {
    let source = "kernel void k(global int *p) { *p = 1; }";
    let (good, narrow) = (offline::bitcode(source, ""), offline::bitcode(source, "-target spir"));
    let cl = Session::new();
    for (bitcode, message) in [(&good[..good.len() / 2], "not valid"), (&narrow, "is spir64")] {
        let error = cl.binary(bitcode).unwrap().build("-x spir").unwrap_err();
        assert_eq!(error.status, sys::CL_BUILD_PROGRAM_FAILURE);
        assert!(error.log.contains(message), "{}", error.log);
    }
}
