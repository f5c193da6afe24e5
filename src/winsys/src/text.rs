//! The short strings in the structures of `winsys.h`.

use std::ffi::{OsStr, c_char};
use std::os::unix::ffi::OsStrExt;

/// As much of `text` as fits, and a NUL.
pub fn to_c<const N: usize>(text: &OsStr) -> [c_char; N] {
    let mut field = [0; N];
    for (slot, &byte) in field[..N - 1].iter_mut().zip(text.as_bytes()) {
        *slot = byte as c_char;
    }
    field
}

/// The text before the NUL.
pub fn from_c(field: &[c_char]) -> String {
    field.iter().take_while(|&&byte| byte != 0).map(|&byte| char::from(byte as u8)).collect()
}
