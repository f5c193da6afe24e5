//! Modules that are damaged, or that need what the device lacks.

use cruller_binary::{CompileError, CpuTarget, Isa, Request, UnitSource};
use cruller_compiler_table::{Compiler, Files};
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
        ("OpCapability Int8", "OpCapability Pipes", "the capability Pipes"),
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

/// A changed module may be another valid one. What it may not do is make the compiler fail.
#[test]
fn changed_words_never_crash_the_compiler() {
    let source = "
        typedef struct { char c; float4 v[2]; } record;
        constant int table[] = {1, 2, 3};
        kernel void k(global record *p, local int *l, image2d_t image, int n) {
            for (int i = get_local_id(0); i < n; i++)
                switch (p[i].c) {
                    case 1: p->v[i & 1] = read_imagef(image, (int2)(n, i)); break;
                    case 5: barrier(CLK_LOCAL_MEM_FENCE); break;
                    default: atomic_add(l, table[i] + convert_char_sat(fabs(p->v[0].y)));
                }
        }";
    let original = offline::spirv(source, "-O1");
    let compiler = Compiler::with_files(Files::new(cruller_utests::build_dir()));
    let (mut rng, mut refused) = (fastrand::Rng::with_seed(1), 0);
    const ROUNDS: usize = 400;
    for round in 0..ROUNDS {
        let mut module = original.clone();
        let place = 4 * rng.usize(5..module.len() / 4) + [0, 0, 0, 2][round % 4];
        module[place] = if rng.bool() { rng.u8(..) } else { module[place] ^ 1 << rng.u8(..3) };
        let response = compiler.run(&Request::Module {
            target: Isa::Cpu(CpuTarget::Avx2).into(),
            source: UnitSource::SpirV { module, constants: Default::default() },
            options: Vec::new(),
            link: true,
        });
        if let Err(error) = response.result {
            assert_eq!(error, CompileError::Program, "round {round}: {}", response.log);
            refused += 1;
        }
    }
    assert!(refused > ROUNDS / 2, "only {refused} were refused");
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
