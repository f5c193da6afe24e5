//! SPIR 1.2, written out as clang 3.2 would have.

use cruller_utests::offline::assemble_bitcode;
use cruller_utests::{Program, Session, Shape, device, raw, sys};

const OPTIONS: &str = "-x spir -spir-std=1.2 -cl-kernel-arg-info";

fn module(cl: &Session, text: &str) -> Program {
    let header = r#"
        target triple = "spir64-unknown-unknown"
        target datalayout = "e-p:64:64:64-i64:64:64-v96:128:128-v128:128:128"
        %opencl.image2d_t = type opaque
        %opencl.event_t = type opaque"#;
    cl.binary(&assemble_bitcode(&format!("{header}\n{text}"))).unwrap()
}

fn binary_type(program: &Program) -> u32 {
    raw::value(|n, p, size| unsafe {
        sys::clGetProgramBuildInfo(program.raw(), device(), sys::CL_PROGRAM_BINARY_TYPE, n, p, size)
    })
}

const IMAGES: &str = r#"
    @clamping = addrspace(2) constant i32 18
    declare spir_func <4 x i32> @_Z11read_imagei11ocl_image2d11ocl_samplerDv2_i(
        %opencl.image2d_t addrspace(1)*, i32, <2 x i32>)
    declare spir_func void @_Z12write_imagei11ocl_image2dDv2_iDv4_i(
        %opencl.image2d_t addrspace(1)*, <2 x i32>, <4 x i32>)
    declare spir_func i32 @_Z15get_image_width11ocl_image2d(%opencl.image2d_t addrspace(1)*)

    define spir_kernel void @k(%opencl.image2d_t addrspace(1)* %from, i32 %given,
                               %opencl.image2d_t addrspace(1)* %to) {
        %width = call spir_func i32 @_Z15get_image_width11ocl_image2d(
            %opencl.image2d_t addrspace(1)* %from)
        %beyond = insertelement <2 x i32> zeroinitializer, i32 %width, i32 0
        %clamping = load i32, i32 addrspace(2)* @clamping
        %edge = call spir_func <4 x i32> @_Z11read_imagei11ocl_image2d11ocl_samplerDv2_i(
            %opencl.image2d_t addrspace(1)* %from, i32 %clamping, <2 x i32> %beyond)
        %first = call spir_func <4 x i32> @_Z11read_imagei11ocl_image2d11ocl_samplerDv2_i(
            %opencl.image2d_t addrspace(1)* %from, i32 %given, <2 x i32> <i32 -3, i32 0>)
        %sum = add <4 x i32> %edge, %first
        call spir_func void @_Z12write_imagei11ocl_image2dDv2_iDv4_i(
            %opencl.image2d_t addrspace(1)* %to, <2 x i32> zeroinitializer, <4 x i32> %sum)
        ret void
    }

    !opencl.kernels = !{!0}
    !0 = !{void (%opencl.image2d_t addrspace(1)*, i32, %opencl.image2d_t addrspace(1)*)* @k,
           !1, !2, !3, !4, !5, !6}
    !1 = !{!"kernel_arg_access_qual", !"read_only", !"none", !"write_only"}
    !2 = !{!"kernel_arg_type", !"picture", !"sampler_t", !"image2d_t"}
    !3 = !{!"kernel_arg_base_type", !"image2d_t", !"sampler_t", !"image2d_t"}
    !4 = !{!"kernel_arg_name", !"from", !"given", !"to"}
    !5 = !{!"work_group_size_hint", i32 64, i32 1, i32 1}
    !6 = !{!"vec_type_hint", <4 x i32> undef, i32 0}"#;

#[test]
fn images_are_pointers_and_samplers_are_integers() {
    let cl = Session::new();
    let program = module(&cl, IMAGES);
    program.build(OPTIONS).unwrap();
    let format = (sys::CL_RGBA, sys::CL_SIGNED_INT32);
    let from = cl.image(Shape::D2(2, 1), format, &[[1, 2, 3, 4], [10, 20, 30, 40]]);
    let to = cl.image(Shape::D2(1, 1), format, &[[0; 4]]);
    let sampler = cl.sampler(false, sys::CL_ADDRESS_CLAMP_TO_EDGE, sys::CL_FILTER_NEAREST);
    let kernel = program.kernel("k");
    kernel.run(&[&from, &sampler, &to], &[1], None);
    assert_eq!(to.read(), [[11, 22, 33, 44]]);

    let query = |index, name| {
        let kernel = kernel.raw();
        move |n, p, size| unsafe { sys::clGetKernelArgInfo(kernel, index, name, n, p, size) }
    };
    assert_eq!(raw::text(query(0, sys::CL_KERNEL_ARG_TYPE_NAME)), "picture");
    let access = raw::value::<u32>(query(2, sys::CL_KERNEL_ARG_ACCESS_QUALIFIER));
    assert_eq!(access, sys::CL_KERNEL_ARG_ACCESS_WRITE_ONLY);
    let attributes = raw::text(|n, p, size| unsafe {
        sys::clGetKernelInfo(kernel.raw(), sys::CL_KERNEL_ATTRIBUTES, n, p, size)
    });
    assert_eq!(attributes, "work_group_size_hint(64,1,1) vec_type_hint(uint4)");
}

/// The kernel `k` calls the kernel `sum`, which adds 100 and the second number to the first.
const OLD_NAMES: &str = "
    @tile = internal addrspace(3) global i32 undef
    @hundred = addrspace(1) global i32 100
    declare spir_func %opencl.event_t* @_Z21async_work_group_copyPU3AS3iPKU3AS1im9ocl_event(
        i32 addrspace(3)*, i32 addrspace(1)*, i64, %opencl.event_t*)
    declare spir_func void @_Z17wait_group_eventsiP9ocl_event(i32, %opencl.event_t**)
    declare spir_func i32 @_Z10atomic_addPVU3AS1ii(i32 addrspace(1)*, i32)

    define spir_kernel void @sum(i32 addrspace(1)* %p) {
        %events = alloca %opencl.event_t*
        %second = getelementptr i32, i32 addrspace(1)* %p, i64 1
        %event = call spir_func %opencl.event_t*
            @_Z21async_work_group_copyPU3AS3iPKU3AS1im9ocl_event(
                i32 addrspace(3)* @tile, i32 addrspace(1)* %second, i64 1, %opencl.event_t* null)
        store %opencl.event_t* %event, %opencl.event_t** %events
        call spir_func void @_Z17wait_group_eventsiP9ocl_event(i32 1, %opencl.event_t** %events)
        %copied = load i32, i32 addrspace(3)* @tile
        %hundred = load i32, i32 addrspace(1)* @hundred
        %more = add i32 %copied, %hundred
        call spir_func i32 @_Z10atomic_addPVU3AS1ii(i32 addrspace(1)* %p, i32 %more)
        ret void
    }

    define spir_kernel void @k(i32 addrspace(1)* %p) {
        call spir_kernel void @sum(i32 addrspace(1)* %p)
        ret void
    }";

#[test]
fn old_names_and_events_reach_the_library() {
    let cl = Session::new();
    let program = module(&cl, OLD_NAMES);
    program.build(OPTIONS).unwrap();
    assert_eq!(crate::run(&cl, &program, &[1, 20]), [121, 20]);
}

#[test]
fn it_is_intermediate_until_it_is_compiled() {
    let cl = Session::new();
    assert_eq!(cl.device_text(sys::CL_DEVICE_SPIR_VERSIONS), "1.2");
    let program = cl.binary(&module(&cl, OLD_NAMES).binary()).unwrap();
    assert_eq!(binary_type(&program), sys::CL_PROGRAM_BINARY_TYPE_INTERMEDIATE);
    assert_eq!(cl.link(&[&program], "").1, sys::CL_INVALID_OPERATION);
    for options in ["-x c", "-x", "-x spir -spir-std=2.0"] {
        assert_eq!(program.compile(options, &[]), sys::CL_INVALID_COMPILER_OPTIONS);
    }
    assert_eq!(program.compile(OPTIONS, &[]), sys::CL_SUCCESS);
    assert_eq!(binary_type(&program), sys::CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT);
    let linked = cl.link(&[&program], "").0.unwrap();
    assert_eq!(binary_type(&linked), sys::CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
    assert_eq!(crate::run(&cl, &linked, &[1, 20]), [121, 20]);
    let object = cl.binary(&program.binary()).unwrap();
    assert_eq!(object.compile(OPTIONS, &[]), sys::CL_INVALID_OPERATION);
}
