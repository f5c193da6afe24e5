//! The calls that make, specialise, link and describe programs from SPIR-V.

use std::ptr::{null, null_mut};

use cruller_utests::offline::{self, assemble_spirv};
use cruller_utests::raw::{self, try_create};
use cruller_utests::{Session, sys};

use crate::{built, kernel_module, kernel_text, result, run, specialisable};

#[test]
fn the_versions_that_are_listed_run_and_no_other() {
    let cl = Session::new();
    let listed = cl.device_text(sys::CL_DEVICE_IL_VERSION);
    assert_eq!(
        listed,
        (0..=6).map(|minor| format!("SPIR-V_1.{minor}")).collect::<Vec<_>>().join(" ")
    );
    let text = kernel_text("", "", "OpStore %out %2");
    for version in listed.split(' ').map(|name| name.trim_start_matches("SPIR-V_")) {
        assert_eq!(result(&cl, &built(cl.il(&assemble_spirv(&text, version)).unwrap())), 2);
    }
    let mut later = assemble_spirv(&text, "1.6");
    // The second word holds the version.
    later[5] = 7;
    assert_eq!(cl.il(&later).err(), Some(sys::CL_INVALID_VALUE));
}

#[test]
fn a_module_may_be_in_either_byte_order_and_is_given_back() {
    let (cl, mut module) = (Session::new(), specialisable());
    module.chunks_mut(4).for_each(<[u8]>::reverse);
    let program = built(cl.il(&module).unwrap());
    assert_eq!(result(&cl, &program), 5);
    let given = raw::list::<u8>(|n, p, size| unsafe {
        sys::clGetProgramInfo(program.raw(), sys::CL_PROGRAM_IL, n, p, size)
    });
    assert_eq!(given, module);
}

#[test]
fn each_build_takes_the_latest_values_of_constants() {
    let cl = Session::new();
    let program = built(cl.il(&specialisable()).unwrap());
    for value in [-3i32, 9] {
        let before = result(&cl, &program);
        assert_eq!(program.specialise(7, &value), sys::CL_SUCCESS);
        assert_eq!(result(&cl, &program), before);
        program.build("").unwrap();
        assert_eq!(result(&cl, &program), value);
    }
}

#[test]
fn constants_of_each_kind_size_arrays_and_feed_expressions() {
    let module = kernel_module(
        "OpDecorate %flag SpecId 0
         OpDecorate %count SpecId 1
         OpDecorate %wide SpecId 2
         OpDecorate %scale SpecId 3
         OpExecutionModeId %k LocalSizeId %1 %1 %1",
        "%flag = OpSpecConstantFalse %bool
         %count = OpSpecConstant %char 1
         %wide = OpSpecConstant %long 0
         %scale = OpSpecConstant %float 1
         %32 = OpConstant %int 32
         %length = OpSpecConstantOp %int UConvert %count
         %array = OpTypeArray %long %length
         %array_pointer = OpTypePointer Function %array
         %high = OpSpecConstantOp %long ShiftRightLogical %wide %32
         %top = OpSpecConstantOp %int UConvert %high
         %square = OpSpecConstantOp %float FMul %scale %scale
         %whole = OpSpecConstantOp %int ConvertFToS %square
         %pair = OpSpecConstantComposite %int2 %top %whole
         %twice = OpSpecConstantOp %int2 IAdd %pair %pair
         %first = OpSpecConstantOp %int CompositeExtract %twice 0
         %second = OpSpecConstantOp %int CompositeExtract %twice 1
         %chosen = OpSpecConstantOp %int Select %flag %first %0",
        "%variable = OpVariable %array_pointer Function
         %size = OpSizeOf %int %variable
         %out1 = OpPtrAccessChain %int_pointer %out %1
         %out2 = OpPtrAccessChain %int_pointer %out %2
         OpStore %out %size
         OpStore %out1 %chosen
         OpStore %out2 %second",
    );
    let cl = Session::new();
    let program = built(cl.il(&module).unwrap());
    assert_eq!(run(&cl, &program, &[0; 3]), [8, 0, 2]);
    let statuses = [
        program.specialise(0, &2u8),
        program.specialise(1, &200u8),
        program.specialise(2, &(21u64 << 32)),
        program.specialise(3, &-2.5f32),
    ];
    assert_eq!(statuses, [sys::CL_SUCCESS; 4]);
    assert_eq!(run(&cl, &built(program), &[0; 3]), [1600, 42, 12]);
}

#[test]
fn bad_calls() {
    let (cl, module) = (Session::new(), specialisable());
    let create = |context, start: *const u8, length| {
        try_create(|e| unsafe { sys::clCreateProgramWithIL(context, start.cast(), length, e) })
    };
    assert_eq!(create(cl.context(), null(), 20), Err(sys::CL_INVALID_VALUE));
    assert_eq!(create(cl.context(), module.as_ptr(), 0), Err(sys::CL_INVALID_VALUE));
    assert_eq!(create(cl.queue(), module.as_ptr(), module.len()), Err(sys::CL_INVALID_CONTEXT));

    let program = cl.il(&module).unwrap();
    assert_eq!(program.specialise(8, &1i32), sys::CL_INVALID_SPEC_ID);
    assert_eq!(program.specialise(7, &1i64), sys::CL_INVALID_VALUE);
    let no_value =
        unsafe { sys::clSetProgramSpecializationConstant(program.raw(), 7, 4, null_mut()) };
    assert_eq!(no_value, sys::CL_INVALID_VALUE);
    assert_eq!(cl.source("\n").specialise(7, &1i32), sys::CL_INVALID_PROGRAM);
    assert_eq!(program.build("-no-such").unwrap_err().status, sys::CL_INVALID_BUILD_OPTIONS);
    program.build("-cl-std=CL2.0 -DUNUSED -cl-fast-relaxed-math").unwrap();
}

#[test]
fn the_three_forms_link_with_each_other() {
    let header = "typedef struct { char c; long l; } pair; int f(pair); int g(int);
                  extern constant int table[2];";
    let sources = [
        "kernel void k(global int *out) { pair p = {3, 40}; *out = f(p) + p.c; }",
        "int f(pair p) { p.c += 2; return g(p.c) + p.l; }",
        "constant int table[2] = {100, 700}; int g(int n) { return n + table[n & 1]; }",
    ];
    let cl = Session::new();
    for turn in 0..3 {
        let source = |index: usize| format!("{header} {}", sources[(turn + index) % 3]);
        let units = [
            cl.source(source(0)),
            cl.il(&offline::spirv(source(1), "")).unwrap(),
            cl.binary(&offline::bitcode(source(2), "")).unwrap(),
        ];
        assert_eq!(units.each_ref().map(|unit| unit.compile("", &[])), [sys::CL_SUCCESS; 3]);
        let (program, status) = cl.link(&units.each_ref(), "");
        assert_eq!(status, sys::CL_SUCCESS, "{}", program.unwrap().log());
        assert_eq!(result(&cl, &program.unwrap()), 748);
    }
}

#[test]
fn arguments_and_attributes_are_described() {
    let source = "__attribute__((reqd_work_group_size(4, 2, 1), vec_type_hint(float4)))
                  kernel void k(global volatile uint *restrict p, constant float2 *c,
                                write_only image2d_t image, sampler_t s) {}";
    let cl = Session::new();
    for (options, first_type) in
        [("", "int*"), ("--preserve-ocl-kernel-arg-type-metadata-through-string", "uint*")]
    {
        let module = offline::translate(&offline::bitcode(source, ""), options);
        let kernel = built(cl.il(&module).unwrap()).kernel("k");
        let query = |index, name| {
            let kernel = kernel.raw();
            move |n, p, size| unsafe { sys::clGetKernelArgInfo(kernel, index, name, n, p, size) }
        };
        let texts = |name| [0, 1, 2, 3].map(|index| raw::text(query(index, name)));
        assert_eq!(texts(sys::CL_KERNEL_ARG_NAME), ["p", "c", "image", "s"]);
        let types = texts(sys::CL_KERNEL_ARG_TYPE_NAME);
        assert_eq!(types, [first_type, "float2*", "image2d_t", "sampler_t"]);
        let qualifiers =
            [0, 1].map(|index| raw::value::<u64>(query(index, sys::CL_KERNEL_ARG_TYPE_QUALIFIER)));
        let first = sys::CL_KERNEL_ARG_TYPE_VOLATILE | sys::CL_KERNEL_ARG_TYPE_RESTRICT;
        assert_eq!(qualifiers, [first, sys::CL_KERNEL_ARG_TYPE_CONST].map(u64::from));
        let access = raw::value::<u32>(query(2, sys::CL_KERNEL_ARG_ACCESS_QUALIFIER));
        assert_eq!(access, sys::CL_KERNEL_ARG_ACCESS_WRITE_ONLY);
        let attributes = raw::text(|n, p, size| unsafe {
            sys::clGetKernelInfo(kernel.raw(), sys::CL_KERNEL_ATTRIBUTES, n, p, size)
        });
        assert_eq!(attributes, "reqd_work_group_size(4,2,1) vec_type_hint(float4)");
    }
}
