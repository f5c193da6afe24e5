//! The libc functions that this library replaces.
//!
//! Each one answers for the simulated device and passes everything else to the next library.
//! Until a process names a simulated path they take no lock and allocate nothing.
//!
//! C declares `open`, `ioctl` and `mremap` variadic. The x86 calling conventions pass such
//! arguments like fixed ones, so they are defined here with the optional one always present.

mod directory;
mod node;
mod paths;
mod tree;

use libc::c_int;

/// Defines replacements for libc functions that share one signature.
///
/// The body sees `next`, the replaced function. It is an unsafe context whose callers keep the
/// C contract of the function.
macro_rules! replace {
    ([$($name:ident),+] $args:tt -> $ret:ty, |$next:ident| $body:expr) => {
        $(replace!(@one $name $args -> $ret, |$next| $body);)+
    };
    (@one $name:ident ($($arg:ident: $type:ty),*) -> $ret:ty, |$next:ident| $body:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($arg: $type),*) -> $ret {
            use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
            type Next = unsafe extern "C" fn($($type),*) -> $ret;
            static NEXT: AtomicPtr<libc::c_void> = AtomicPtr::new(std::ptr::null_mut());
            // SAFETY: the symbol is libc's function of this name and signature, which exists
            // because the caller was linked against it. The caller keeps its contract.
            unsafe {
                if NEXT.load(Relaxed).is_null() {
                    let name = concat!(stringify!($name), "\0");
                    NEXT.store(libc::dlsym(libc::RTLD_NEXT, name.as_ptr().cast()), Relaxed);
                }
                let $next = std::mem::transmute::<*mut libc::c_void, Next>(NEXT.load(Relaxed));
                $body
            }
        }
    };
}
use replace;

/// Sets `errno` and returns the function's failure value.
fn fail<T>(errno: c_int, value: T) -> T {
    // SAFETY: libc returns the address of this thread's errno.
    unsafe { *libc::__errno_location() = errno };
    value
}
