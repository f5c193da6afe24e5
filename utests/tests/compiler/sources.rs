//! Sources, options and included files as people write them.

use std::fs;
use std::path::Path;

use cruller_binary::{CompileError, Header, Request, Response};
use tempfile::TempDir;

use crate::{COMPILER, assert_fails, clean, compile, kernel, request, target};

/// A program whose group size shows the value of `N`.
const SHOWS_N: &str = "__attribute__((reqd_work_group_size(N, 1, 1))) kernel void k() {}\n";

#[track_caller]
fn shown(response: Response) -> u32 {
    kernel(response).signature.required_group_size.unwrap()[0]
}

/// Compiles to an object, and links that with no files in reach.
#[track_caller]
fn in_two_steps(request: &Request) -> Response {
    let units = clean(COMPILER.run(request)).units;
    COMPILER.run(&Request::Link { target: target(), units, options: Vec::new() })
}

#[test]
fn macros_are_defined_in_any_spelling() {
    for options in [
        "-DN=3",
        "  -D N=3\r\n",
        "-D\"N=1 + 2\"",
        "-DN=\"1 + 2\" -w -Werror",
        "-D 'F(x)=(x + 1)' -D N=F(2)",
        "-DN=9 -UN -DN=sizeof(S) -DS=\\\"ab\\\"",
        "-DN=('d'-C) -DC='a'",
        "-DN=3 -cl-std=cl1.1 -cl-intel-greater-than-4GB-buffer-required -cl-opt-disable -g",
        "-DN=3 -s a.cl -ze-opt-level=2 -cl-intel-num-thread-per-eu 4 -igc_opts 'A=1,B=2'",
    ] {
        assert_eq!(
            shown(in_two_steps(&request(SHOWS_N, options, Path::new("/"), false))),
            3,
            "{options}"
        );
    }
}

#[test]
fn a_bad_option_is_named() {
    for (options, named) in [
        ("-cl-fast", "-cl-fast"),
        ("-w stray", "stray"),
        ("-D", "-D"),
        ("-D -w", "-D"),
        ("-w -I", "-I"),
        ("-I -DX", "-I"),
        ("-cl-std=CL9", "CL9"),
        ("-I \"/open", "/open"),
        ("-create-library", "-create-library"),
        ("-cl-intel-turbo", "-cl-intel-turbo"),
        ("-cl-intel-num-thread-per-eu -w", "-cl-intel-num-thread-per-eu"),
        ("-g -s", "-s"),
        ("-load plugin.so", "-load"),
    ] {
        assert_fails(compile("", options), CompileError::Options, named);
    }
}

#[test]
fn text_is_taken_as_it_was_saved() {
    let plain = format!("// note\n#define N \\\n 5\n{SHOWS_N}");
    for source in [
        plain.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{plain}").into_bytes(),
        format!("\u{feff}// One file.\n\u{feff}{plain}").into_bytes(),
        format!("{plain}\0").into_bytes(),
        plain.trim_end().into(),
        plain.replace("note", "größe 大小").into_bytes(),
        [b"/* gr\xf6\xdfe */", plain.as_bytes()].concat(),
    ] {
        assert_eq!(shown(in_two_steps(&request(source, "", Path::new("/"), false))), 5);
    }
}

#[test]
fn messages_have_a_place_and_follow_the_options() {
    let warns = "kernel void k(global int *p) {\n  *p == 1;\n}";
    let response = compile(warns, "");
    assert!(response.result.is_ok() && response.log.contains(":2:6: warning"), "{}", response.log);
    clean(compile(warns, "-w"));
    assert_fails(compile(warns, "-Werror"), CompileError::Program, ":2:6: error");
}

#[test]
fn the_warnings_of_the_lenient_dialect_follow_the_options_too() {
    for body in ["const n = 1; *p = n;", "*p = p;", "global float *q = p; *q = 1;"] {
        let source = format!("kernel void k(global int *p) {{ {body} }}");
        let response = compile(&source, "");
        assert!(response.result.is_ok() && response.log.contains("warning"), "{}", response.log);
        clean(compile(&source, "-w"));
        clean(compile(&source, "-Werror -w"));
        assert_fails(compile(&source, "-Werror"), CompileError::Program, "error");
    }
}

#[test]
fn only_the_device_has_macros() {
    let source = "
        #if !defined(cl_khr_fp64) || !__IMAGE_SUPPORT__ || !__ENDIAN_LITTLE__
        #error missing
        #elif defined(cl_khr_mipmap_image) || defined(cl_intel_subgroups_long)
        #error extra
        #elif __OPENCL_C_VERSION__ != V || defined(__opencl_c_images) != (V >= 200)
        #error version
        #endif";
    for options in [
        "-DV=120",
        "-DV=110 -cl-std=CL1.1",
        "-DV=200 -cl-std=CL2.0",
        "-DV=300 -cl-std=CL3.0",
        "-DV=CL_VERSION_3_1 -cl-std=CL3.1",
    ] {
        clean(compile(source, options));
    }
}

#[test]
fn included_files_are_tracked_and_kept() {
    let root = TempDir::new().unwrap();
    let library = root.path().join("my lib's");
    fs::create_dir(&library).unwrap();
    let outer = "\u{feff}#pragma once\r\n#include \"inner.h\"\r\nconstant int once = 1;\r\n";
    fs::write(library.join("outer.h"), outer).unwrap();
    fs::write(library.join("inner.h"), "#if !__has_include(<absent.h>)\n#define N 7\n#endif")
        .unwrap();
    let source = format!("#include <outer.h>\n#include \"my lib's/outer.h\"\n{SHOWS_N}");
    let request = request(source, "-I missing -I \"my lib's\"", root.path(), false);

    let includes = COMPILER.run(&request).includes;
    let found = |path: &str| {
        let path = root.path().join(path);
        includes
            .iter()
            .find(|(tried, _)| Path::new(tried) == path)
            .map(|(_, digest)| digest.is_some())
    };
    assert_eq!(found("my lib's/outer.h"), Some(true));
    assert_eq!(found("my lib's/inner.h"), Some(true));
    assert_eq!(found("missing/outer.h"), Some(false));
    assert_eq!(found("absent.h"), Some(false));
    assert_eq!(shown(in_two_steps(&request)), 7);
}

#[test]
fn embedded_headers_come_first() {
    let root = TempDir::new().unwrap();
    fs::write(root.path().join("n.h"), "#define N 1").unwrap();
    let mut request = request(format!("#include \"a/b.h\"\n{SHOWS_N}"), "-I.", root.path(), false);
    let Request::Source { headers, .. } = &mut request else { unreachable!() };
    for (name, source) in
        [("a/b.h", "#include \"n.h\""), ("./n.h", "#define N 2"), ("n.h", "#define N 3")]
    {
        headers.push(Header { name: name.into(), source: source.into() });
    }
    assert_eq!(shown(in_two_steps(&request)), 2);
}

#[test]
fn a_device_is_not_read_as_a_header() {
    assert_fails(compile("#include \"/dev/zero\"", ""), CompileError::Program, "not found");
}

#[test]
fn old_programs_may_call_or_define_ctz() {
    let user = "kernel void k(global uint *p) { *p = ctz(*p); }";
    for own in ["", "uint ctz(uint x) { return 31 - clz(x & -x); }"] {
        kernel(in_two_steps(&request(format!("{own}{user}"), "", Path::new("/"), false)));
    }
}

#[test]
fn a_pragma_may_name_any_extension_of_the_device() {
    let pragma = |name: &str| format!("#pragma OPENCL EXTENSION {name} : enable\n");
    let mut source: String = target().language.extensions.iter().map(|name| pragma(name)).collect();
    source += "_Pragma(\"OPENCL EXTENSION cl_khr_subgroup_shuffle : disable\")\n";
    for options in ["-Werror", "-Werror -cl-std=CL3.1"] {
        clean(compile(&source, options));
        let absent = source.clone() + &pragma("cl_khr_gl_msaa_sharing");
        assert_fails(compile(absent, options), CompileError::Program, "cl_khr_gl_msaa_sharing");
    }
}
