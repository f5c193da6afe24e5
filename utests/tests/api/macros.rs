//! The macros of extensions and features, against the device's queries.

use std::collections::BTreeSet;
use std::env;
use std::process::Command;

use cruller_utests::{Session, device, platform, raw, sys};

/// Clang's switch for the overloads on named address spaces, which is no feature of OpenCL.
const CLANGS_OWN: &str = "__opencl_c_named_address_space_builtins";

/// A `cl_name_version`.
type NameVersion = [u8; 68];

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// The names that the driver's clang defines when it is left to itself.
fn clangs_defaults() -> BTreeSet<String> {
    let llvm_config = env::var("LLVM_CONFIG").unwrap_or("llvm-config-22".into());
    let clang = format!("{}/clang", output(Command::new(llvm_config).arg("--bindir")).trim());
    let args = "-target spir64 -cl-std=CL3.0 -E -dM -x cl /dev/null".split(' ');
    let macros = output(Command::new(clang).args(args));
    let names = macros.lines().filter_map(|line| line.split(' ').nth(1));
    let is_optional =
        |name: &&str| ["cl_", "cles_", "__opencl_c_"].iter().any(|it| name.starts_with(it));
    names.filter(is_optional).filter(|&name| name != CLANGS_OWN).map(str::to_owned).collect()
}

fn listed(query: sys::cl_device_info) -> BTreeSet<String> {
    let entries = raw::list::<NameVersion>(|n, p, size| unsafe {
        sys::clGetDeviceInfo(device(), query, n, p, size)
    });
    let name = |entry: &NameVersion| {
        String::from_utf8_lossy(&entry[4..]).trim_end_matches('\0').to_owned()
    };
    entries.iter().map(name).collect()
}

#[test]
fn the_platform_lists_the_languages_extensions_too() {
    let names = raw::text(|n, p, size| unsafe {
        sys::clGetPlatformInfo(platform(), sys::CL_PLATFORM_EXTENSIONS, n, p, size)
    });
    let names = BTreeSet::from_iter(names.split(' ').map(str::to_owned));
    assert!(names.contains("cl_khr_icd") && names.contains("cl_khr_image2d_from_buffer"));
    assert!(names.is_subset(&listed(sys::CL_DEVICE_EXTENSIONS_WITH_VERSION)));
}

#[test]
fn a_kernel_sees_just_what_the_device_lists() {
    let cl = Session::new();
    let extensions = listed(sys::CL_DEVICE_EXTENSIONS_WITH_VERSION);
    assert_eq!(
        extensions,
        cl.device_text(sys::CL_DEVICE_EXTENSIONS).split(' ').map(str::to_owned).collect()
    );
    let everything = &extensions | &listed(sys::CL_DEVICE_OPENCL_C_FEATURES);
    let names = &everything | &clangs_defaults();
    assert!(names.len() > everything.len() + 10, "clang has more than the device");

    let tests =
        names.iter().zip(0..).map(|(name, n)| format!("#ifdef {name}\np[{n}] = 1;\n#endif\n"));
    let source = format!("kernel void k(global int *p) {{\n{}}}", tests.collect::<String>());
    // Features need macros only from OpenCL C 3.0 on.
    for (options, needed) in
        [("", &extensions), ("-cl-std=CL1.1", &extensions), ("-cl-std=CL3.0", &everything)]
    {
        let flags = cl.zeros::<i32>(names.len());
        cl.build(&source, options).kernel("k").run(&[&flags], &[1], None);
        let defined = names.iter().zip(flags.read()).filter(|it| it.1 == 1).map(|it| it.0.clone());
        let defined: BTreeSet<_> = defined.collect();
        assert_eq!(needed - &defined, BTreeSet::new(), "missing with '{options}'");
        assert_eq!(&defined - &everything, BTreeSet::new(), "extra with '{options}'");
    }
}
