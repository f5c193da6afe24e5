//! Building, binaries, and separate compilation.

use std::ffi::CStr;
use std::fs;
use std::ptr::{null, null_mut};

use cruller_utests::raw::{self, check, try_create};
use cruller_utests::{Program, Session, device, sys};

use crate::ADD;

/// What the kernel `k` of `program` stores.
fn result(cl: &Session, program: &Program) -> i32 {
    let out = cl.zeros::<i32>(1);
    program.kernel("k").run(&[&out], &[1], None);
    out.read()[0]
}

fn binary(program: &Program) -> Vec<u8> {
    let size = raw::value(|n, p, size| unsafe {
        sys::clGetProgramInfo(program.raw(), sys::CL_PROGRAM_BINARY_SIZES, n, p, size)
    });
    let mut bytes = vec![0; size];
    let mut list = [bytes.as_mut_ptr()];
    check(unsafe {
        sys::clGetProgramInfo(
            program.raw(),
            sys::CL_PROGRAM_BINARIES,
            size_of_val(&list),
            list.as_mut_ptr().cast(),
            null_mut(),
        )
    });
    bytes
}

fn from_binary(cl: &Session, bytes: &[u8]) -> Result<Program, i32> {
    let made = try_create(|e| unsafe {
        sys::clCreateProgramWithBinary(
            cl.context(),
            1,
            &device(),
            &bytes.len(),
            &bytes.as_ptr(),
            null_mut(),
            e,
        )
    });
    made.map(|program| unsafe { cl.adopt(program) })
}

fn compile(cl: &Session, source: &str, header: &str) -> Program {
    let (program, header) = (cl.source(source), cl.source(header));
    check(unsafe {
        sys::clCompileProgram(
            program.raw(),
            0,
            null(),
            null(),
            1,
            &header.raw(),
            &c"dir/header.h".as_ptr(),
            None,
            null_mut(),
        )
    });
    program
}

fn link(cl: &Session, inputs: &[&Program], options: &CStr) -> (Option<Program>, i32) {
    let (inputs, mut status): (Vec<_>, _) = (inputs.iter().map(|it| it.raw()).collect(), 1);
    let program = unsafe {
        sys::clLinkProgram(
            cl.context(),
            0,
            null(),
            options.as_ptr(),
            inputs.len() as u32,
            inputs.as_ptr(),
            None,
            null_mut(),
            &raw mut status,
        )
    };
    ((!program.is_null()).then(|| unsafe { cl.adopt(program) }), status)
}

#[test]
fn the_log_is_empty_or_says_what_is_wrong() {
    let cl = Session::new();
    assert_eq!(cl.build(ADD, "").log(), "");
    let error = cl.try_build("kernel void k() { undeclared = 1; }", "").err().unwrap();
    assert_eq!(error.status, sys::CL_BUILD_PROGRAM_FAILURE);
    assert!(error.log.contains("undeclared"), "{}", error.log);
    let error = cl.try_build(ADD, "-no-such-option").err().unwrap();
    assert_eq!(error.status, sys::CL_INVALID_BUILD_OPTIONS);
    assert!(error.log.contains("-no-such-option"), "{}", error.log);
}

#[test]
fn a_program_is_rebuilt_only_when_it_has_no_kernels() {
    let cl = Session::new();
    let program = cl.build("kernel void k(global int *out) { *out = N; }\0", "-DN=1");
    let kernel = program.kernel("k");
    assert_eq!(program.build("-DN=2").unwrap_err().status, sys::CL_INVALID_OPERATION);
    assert_eq!(result(&cl, &program), 1);
    drop(kernel);
    program.build("-DN=2").unwrap();
    assert_eq!(result(&cl, &program), 2);
}

#[test]
fn the_cache_notices_an_edited_header() {
    let cl = Session::new();
    let directory = tempfile::tempdir().unwrap();
    let options = format!("-I \"{}\"", directory.path().display());
    for number in [1, 2, 2, 1] {
        fs::write(directory.path().join("n.h"), format!("#define N {number}\n")).unwrap();
        let program =
            cl.build("#include <n.h>\nkernel void k(global int *out) { *out = N; }", &options);
        assert_eq!(result(&cl, &program), number);
    }
}

#[test]
fn a_binary_runs_unless_it_is_damaged() {
    let cl = Session::new();
    let mut bytes = binary(&cl.build("kernel void k(global int *out) { *out = N; }", "-DN=5"));
    let program = from_binary(&cl, &bytes).unwrap();
    program.build("").unwrap();
    assert_eq!(result(&cl, &program), 5);
    assert_eq!(binary(&program), bytes);
    assert_eq!(result(&cl, &from_binary(&cl, &bytes).unwrap()), 5, "without a build");

    *bytes.last_mut().unwrap() ^= 1;
    for bad in [&bytes[..], &bytes[..20], b"\x7fELF"] {
        assert_eq!(from_binary(&cl, bad).err(), Some(sys::CL_INVALID_BINARY));
    }
}

#[test]
fn objects_and_libraries_link() {
    let cl = Session::new();
    let caller = "#include \"dir/header.h\"\nkernel void k(global int *out) { *out = twice(21); }";
    let caller = compile(&cl, caller, "int twice(int);");
    let callee = compile(&cl, "int twice(int n) { return 2 * n; }", "\n");
    let library = link(&cl, &[&callee], c"-create-library").0.unwrap();
    let library = from_binary(&cl, &binary(&library)).unwrap();
    let (program, status) = link(&cl, &[&caller, &library], c"");
    assert_eq!((status, result(&cl, &program.unwrap())), (sys::CL_SUCCESS, 42));

    let (program, status) = link(&cl, &[&caller], c"");
    assert_eq!(status, sys::CL_LINK_PROGRAM_FAILURE);
    assert!(program.unwrap().log().contains("twice"));
    assert_eq!(link(&cl, &[&callee], c"-no-such-option").1, sys::CL_INVALID_LINKER_OPTIONS);
    assert_eq!(link(&cl, &[&cl.source(ADD)], c"").1, sys::CL_INVALID_OPERATION);
    let kernel = try_create(|e| unsafe { sys::clCreateKernel(caller.raw(), c"k".as_ptr(), e) });
    assert_eq!(kernel, Err(sys::CL_INVALID_PROGRAM_EXECUTABLE));
}
