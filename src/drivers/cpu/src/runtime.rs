//! The functions that LLVM calls where the processor has no instruction.

use half::f16;

/// The address of the function `name`.
pub fn resolve(name: &str) -> Option<usize> {
    macro_rules! function {
        (|$($arg:ident),*| -> $ty:ty $body:block) => {{
            extern "C" fn function($($arg: $ty),*) -> $ty $body
            function as *const ()
        }};
    }
    let address = match name {
        "memcpy" => libc::memcpy as *const (),
        "memmove" => libc::memmove as *const (),
        "memset" => libc::memset as *const (),
        "fmaf" => function!(|a, b, c| -> f32 { a.mul_add(b, c) }),
        "fma" => function!(|a, b, c| -> f64 { a.mul_add(b, c) }),
        // A `_Float16` travels in the low bits of the register that a `float` would.
        "__extendhfsf2" => function!(|a| -> f32 { f16::from_bits(a.to_bits() as u16).to_f32() }),
        "__truncsfhf2" => {
            function!(|a| -> f32 { f32::from_bits(f16::from_f32(a).to_bits().into()) })
        }
        _ => return None,
    };
    Some(address.expose_provenance())
}
