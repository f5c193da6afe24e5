//! Linker options for libcl.so.

fn main() {
    for option in [
        "-soname,libcl.so",
        // The ICD loader has functions of the same names. Without this the dispatch table would
        // point at those, and each call would recurse.
        "-Bsymbolic-functions",
        // Threads and a fork handler may outlive a `dlclose`.
        "-z,nodelete",
    ] {
        println!("cargo::rustc-cdylib-link-arg=-Wl,{option}");
    }
}
