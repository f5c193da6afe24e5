//! Building, binaries, and separate compilation.

use std::fs;

use cruller_utests::raw::{check, try_create};
use cruller_utests::{Program, Session, sys};

use crate::ADD;

/// What the kernel `k` of `program` stores.
fn result(cl: &Session, program: &Program) -> i32 {
    let out = cl.zeros::<i32>(1);
    program.kernel("k").run(&[&out], &[1], None);
    out.read()[0]
}

fn compile(cl: &Session, source: &str, header: &str) -> Program {
    let program = cl.source(source);
    check(program.compile("", &[(c"dir/header.h", &cl.source(header))]));
    program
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
    let mut bytes = cl.build("kernel void k(global int *out) { *out = N; }", "-DN=5").binary();
    let program = cl.binary(&bytes).unwrap();
    program.build("").unwrap();
    assert_eq!(result(&cl, &program), 5);
    assert_eq!(program.binary(), bytes);
    assert_eq!(result(&cl, &cl.binary(&bytes).unwrap()), 5, "without a build");

    *bytes.last_mut().unwrap() ^= 1;
    for bad in [&bytes[..], &bytes[..20], b"\x7fELF"] {
        assert_eq!(cl.binary(bad).err(), Some(sys::CL_INVALID_BINARY));
    }
}

#[test]
fn objects_and_libraries_link() {
    let cl = Session::new();
    let caller = "#include \"dir/header.h\"\nkernel void k(global int *out) { *out = twice(21); }";
    let caller = compile(&cl, caller, "int twice(int);");
    let callee = compile(&cl, "int twice(int n) { return 2 * n; }", "\n");
    let library = cl.link(&[&callee], "-create-library").0.unwrap();
    let library = cl.binary(&library.binary()).unwrap();
    let (program, status) = cl.link(&[&caller, &library], "");
    assert_eq!((status, result(&cl, &program.unwrap())), (sys::CL_SUCCESS, 42));

    let (program, status) = cl.link(&[&caller], "");
    assert_eq!(status, sys::CL_LINK_PROGRAM_FAILURE);
    assert!(program.unwrap().log().contains("twice"));
    assert_eq!(cl.link(&[&callee], "-no-such-option").1, sys::CL_INVALID_LINKER_OPTIONS);
    assert_eq!(cl.link(&[&cl.source(ADD)], "").1, sys::CL_INVALID_OPERATION);
    let kernel = try_create(|e| unsafe { sys::clCreateKernel(caller.raw(), c"k".as_ptr(), e) });
    assert_eq!(kernel, Err(sys::CL_INVALID_PROGRAM_EXECUTABLE));
}
