//! Names the library, and gives it the digest by which the driver tells builds apart.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libcruller-compiler.so.0");
    println!("cargo::rustc-cdylib-link-arg=-Wl,--build-id=sha1");
}
