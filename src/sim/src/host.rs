//! What the simulator asks of the host processor: vector code and rounding modes.

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
use std::sync::LazyLock;

use libc::c_int;

/// Whether the processor has the extensions that the quick copies of the code use.
#[inline(always)]
pub fn has_avx2() -> bool {
    static HAS: LazyLock<bool> = LazyLock::new(|| {
        is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("popcnt")
    });
    *HAS
}

/// Starts to fetch the memory that a stream of accesses near `address` will reach soon. The
/// interpreter runs too many instructions between them for the processor to overlap the misses.
#[inline(always)]
pub fn prefetch_ahead(address: *const u8) {
    // SAFETY: a prefetch is only a hint, for any address.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.wrapping_add(512).cast()) };
}

/// A rounding direction, in the order of the field in `cr0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    Up,
    Down,
    TowardZero,
}

unsafe extern "C" {
    safe fn fesetround(mode: c_int) -> c_int;
    fn fesetenv(environment: *const libc::c_void) -> c_int;
}

impl Rounding {
    /// Makes this thread's arithmetic round this way.
    ///
    /// The compiler assumes the default, so only code behind an indirect call, working on values
    /// that it loads from memory, may run under another mode.
    pub fn apply(self) {
        fesetround(match self {
            Self::NearestEven => 0,
            Self::Down => 0x400,
            Self::Up => 0x800,
            Self::TowardZero => 0xC00,
        });
    }
}

/// Undoes what a new thread inherits from the application: its floating-point modes, and a
/// share of its signals.
pub fn isolate_thread() {
    // SAFETY: the all-ones pointer is FE_DFL_ENV, and the signal set is filled before its use.
    unsafe {
        fesetenv(std::ptr::without_provenance(usize::MAX));
        let mut signals = std::mem::zeroed();
        libc::sigfillset(&mut signals);
        libc::pthread_sigmask(libc::SIG_BLOCK, &signals, std::ptr::null_mut());
    }
}

/// Calls `function`, compiled for AVX2 and FMA if the processor has them.
///
/// It and what it calls must be `#[inline(always)]`: only inlined code gets those instructions.
#[inline(always)]
pub fn with_vectors<R>(function: impl FnOnce() -> R) -> R {
    #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,popcnt")]
    fn wide<R>(function: impl FnOnce() -> R) -> R {
        function()
    }
    // SAFETY: the processor has the features.
    if has_avx2() { unsafe { wide(function) } } else { function() }
}
