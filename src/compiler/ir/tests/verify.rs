//! The parser and the verifier refuse what the IR forbids, and say why.

use cruller_ir::{parse, verify};

fn kernel(body: &str) -> String {
    format!("kernel @k(global, value(4), image(2d, read)) {{\n{body}\n}}")
}

#[test]
fn verifier_names_the_broken_rule() {
    let cases = [
        ("if 1:bool { %a: i32 = local_id x return } %b: i32 = abs %a return", "out of its scope"),
        ("%a: i32 = abs %a return", "out of its scope"),
        ("block ^b { jump ^b() } jump ^b()", "does not enclose"),
        ("block ^b { jump ^b() } block ^b { return } return", "defined twice"),
        ("%a: i32 = block ^b { jump ^b(1:i64) } return", "do not fit the label"),
        ("loop ^l(%i: i32 = 0:i32) { jump ^l() }", "do not fit the label"),
        ("if 1:i32 { return } return", "not a bool"),
        ("%a: i32 = add 1:i32, 1:i64 return", "types do not fit"),
        ("%a: f16 = fadd 1:f16, 1:f16 return", "types do not fit"),
        ("%a: i8 = zext 1:i32 return", "types do not fit"),
        ("%a: f16 = fresize 1:f64 return", "types do not fit"),
        ("%a: ptr.local = ptr_add 0:ptr.local, 1:i64 return", "types do not fit"),
        ("store 0:ptr.constant, 1:i32 align=4 return", "types do not fit"),
        ("%a: i32 = load 0:ptr.global align=2 return", "bad alignment"),
        ("%a: i32, %b: f32 = load 0:ptr.global align=4 return", "mixed"),
        ("%a: i32 = param value(1, 2) return", "no such value"),
        ("%a: ptr.global = param buffer(3) return", "no such argument"),
        ("image_write i 2 2d(0:i32, 0:i32), 0:i32, 0:i32, 0:i32, 0:i32 return", "forbids"),
        ("%a: i32, %b: i32, %c: i32, %d: i32 = image_read i 2 1d(0:i32) return", "dimension"),
    ];
    for (body, problem) in cases {
        let error = verify(&parse(&kernel(body)).unwrap()).expect_err(body);
        assert!(error.problem.contains(problem), "{body}: {error}");
    }
}

#[test]
fn parser_names_the_line() {
    let cases = [
        ("%a: i32 = frobnicate\nreturn", 2, "an operation"),
        ("\n%a: i32 = abs %b\nreturn", 3, "a defined value"),
        ("%a: i33 = local_id x\nreturn", 2, "one of bool"),
        ("%a: i32 = local_id x\n%a: i32 = local_id y\nreturn", 3, "a new name"),
        ("%a: i32 = local_id x", 3, "an operation"),
    ];
    for (body, line, expected) in cases {
        let error = parse(&kernel(body)).expect_err(body);
        assert!(error.line == line && error.message.contains(expected), "{body}: {error}");
    }
}
