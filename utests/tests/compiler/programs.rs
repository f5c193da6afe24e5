//! Linking, metadata, and the programs that are refused.

use cruller_binary::{
    Access, ArgKind, CompileError, ImageDim, ImageType, ProgramKind, Request, Response,
};

use crate::{COMPILER, assert_fails, build, clean, compile, kernel, target};

fn link(sources: &[&str], options: &str) -> Response {
    let units = sources.iter().flat_map(|source| clean(compile(source, "")).units).collect();
    COMPILER.run(&Request::Link { target: target(), units, options: options.into() })
}

#[test]
fn units_link_by_their_exported_names() {
    let user = "int f(int); extern constant int c; static int g(void) { return 1; }
                kernel void k(global int *p) { *p = f(g()) + c; }";
    let library = "constant int c = 3; static int g(void) { return 2; }
                   int f(int x) { return x + g(); }";
    assert_eq!(kernel(link(&[user, library], "-cl-fast-relaxed-math")).signature.name, "k");
    assert_eq!(clean(link(&[user], "-create-library")).kind, ProgramKind::Library);
    assert_fails(link(&[user], ""), CompileError::Program, "'f', which is not defined");
    assert_fails(link(&[user, library, library], ""), CompileError::Program, "multiply defined");
    assert_fails(
        link(&[library], "-enable-link-options"),
        CompileError::Options,
        "-create-library",
    );
}

#[test]
fn units_may_share_an_inline_function() {
    let header = "inline int twice(int x) { return 2 * x; }\n";
    let first = format!("{header} int f(int x) {{ return twice(x); }}");
    let second =
        format!("{header} int f(int); kernel void k(global int *p) {{ *p = twice(f(*p)); }}");
    kernel(link(&[&first, &second], ""));
}

#[test]
fn arguments_and_attributes_are_described() {
    let source = "
        typedef struct { char c; long l; } pair;
        __attribute__((vec_type_hint(uint4))) __attribute__((work_group_size_hint(8, 4, 1)))
        kernel void k(global const float *restrict in, local volatile double8 *tile, float3 v,
                      pair p, constant int *c, write_only image2d_array_t image, sampler_t s) {}";
    let signature = kernel(build(source, "")).signature;
    assert_eq!(signature.attributes, "work_group_size_hint(8,4,1) vec_type_hint(uint4)");
    let image = ImageType { dim: ImageDim::D2Array, access: Access::Write };
    let args: Vec<_> =
        signature.args.iter().map(|it| (&*it.name, &*it.type_name, it.kind)).collect();
    assert_eq!(
        args,
        [
            ("in", "float*", ArgKind::Global),
            ("tile", "double8*", ArgKind::Local { align: 64 }),
            ("v", "float3", ArgKind::Value { size: 16 }),
            ("p", "pair", ArgKind::Value { size: 16 }),
            ("c", "int*", ArgKind::Constant),
            ("image", "image2d_array_t", ArgKind::Image(image)),
            ("s", "sampler_t", ArgKind::Sampler),
        ]
    );
    let [first, second] = [0, 1].map(|index| signature.args[index].qualifiers);
    assert!(first.is_const && first.is_restrict && !first.is_volatile && second.is_volatile);
}

#[test]
fn kernels_keep_their_order() {
    // Clang 19 would put a kernel that is called before its definition at that call.
    let source = "kernel void c(); kernel void b() {} kernel void a() {} kernel void c() { b(); }";
    let kernels = clean(build(source, "")).executable.unwrap().kernels;
    let names: Vec<_> = kernels.iter().map(|kernel| &kernel.signature.name).collect();
    assert_eq!(names, ["b", "a", "c"]);
}

#[test]
fn refusals_say_why() {
    let doubling: String = (1..40)
        .map(|n| format!("int f{n}(int x) {{ return f{0}(x) * f{0}(x + 1); }}", n - 1))
        .collect();
    let doubling = format!("int f0(int x) {{ return x; }} {doubling}");
    for (helpers, body, message) in [
        (
            "int f(int x) { return x > 1 ? f(x - 1) + f(x - 2) : 1; }",
            "*p = f(*p);",
            "'f' is recursive",
        ),
        ("__attribute__((overloadable)) int f(float4);", "*p = f(1.0f);", "'f(float"),
        ("extern constant int c[];", "*p = c[*p];", "'c', which is not defined"),
        (&doubling, "*p = f39(*p);", "too large"),
        ("", "int a[1L << 32]; a[*p] = 1; *p = a[p[1]];", "bytes of private or local"),
        ("constant int c[1L << 32] = {0};", "*p = (long)c;", "bytes of constant"),
    ] {
        let source = format!("{helpers} kernel void k(global int *p) {{ {body} }}");
        assert_fails(build(source, ""), CompileError::Program, message);
    }
}

#[test]
fn groups_may_be_uneven_if_every_unit_allows_it() {
    let allows = |options: [&str; 2]| {
        let sources = ["kernel void k() {}", "void f(void) {}"].into_iter().zip(options);
        let units = sources.flat_map(|(source, own)| clean(compile(source, own)).units).collect();
        let request = Request::Link { target: target(), units, options: Vec::new() };
        kernel(COMPILER.run(&request)).signature.allows_uneven_groups
    };
    assert!(allows(["-cl-std=CL2.0", "-cl-std=CL3.1"]));
    assert!(!allows(["-cl-std=CL3.0", ""]));
    assert!(!allows(["-cl-std=CL3.0 -cl-uniform-work-group-size", "-cl-std=CL3.0"]));
}

#[test]
fn a_kernel_may_ask_for_a_size_of_sub_group() {
    let asking = |size| {
        build(
            format!("__attribute__((intel_reqd_sub_group_size({size}))) kernel void k() {{}}"),
            "",
        )
    };
    let kernel = kernel(asking(16));
    assert_eq!(kernel.sub_group_size, 16);
    assert_eq!(kernel.signature.attributes, "intel_reqd_sub_group_size(16)");
    assert_fails(asking(12), CompileError::Program, "sub-groups of 12");
}

#[test]
fn opencl_c_2_0_has_blocks() {
    let build = |source| build(source, "-cl-std=CL2.0");
    kernel(build(
        "kernel void k(global int *p) {
             int n = p[0], (^add)(int) = ^(int x) { return x + n; }, (^one)(void) = ^{ return 1; };
             p[1] = add(p[2]) + one();
         }",
    ));
}
