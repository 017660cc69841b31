//! Vector instructions, chosen at run time.
//!
//! A hot loop is a `#[simd]` function, generic over [`Simd`], entered by `dispatch!(level, simd => ...)`. The level is
//! passed in from outside, so that tests can run each of [`levels`] and compare the bits.

use std::sync::LazyLock;

#[cfg(not(target_arch = "x86_64"))]
pub use fearless_simd::dispatch;
pub use fearless_simd::{Level, Simd};
pub use fearless_simd_macros::simd;

#[cfg(target_arch = "x86_64")]
pub use crate::dispatch;

/// fearless_simd's macro of this name, without its copy for SSE4.2, which would only lengthen the build.
#[cfg(target_arch = "x86_64")]
#[macro_export]
macro_rules! dispatch {
    (@with $token:expr, $simd:pat => $work:expr) => {{
        let token = $token;
        let $simd = token;
        $crate::simd::Simd::vectorize(token, #[inline(always)] || $work)
    }};
    ($level:expr, $simd:pat => $work:expr) => {
        match $level {
            $crate::simd::Level::Avx512(token) => $crate::dispatch!(@with token, $simd => $work),
            $crate::simd::Level::Avx2(token) => $crate::dispatch!(@with token, $simd => $work),
            other => $crate::dispatch!(@with other.as_sse2().expect("x86-64 has SSE2"), $simd => $work),
        }
    };
}

/// The environment variable that caps the instruction set: `avx2` or `baseline`. It changes speed, never results.
pub const LEVEL_VARIABLE: &str = "FERRECO_SIMD";

/// Each instruction set that this processor has, by name, narrowest first.
pub fn levels() -> Vec<(&'static str, Level)> {
    #[allow(unused_mut)]
    let mut levels = vec![("baseline", Level::baseline())];
    #[cfg(target_arch = "x86_64")]
    {
        levels.extend(Level::new().as_avx2().map(|avx2| ("avx2", Level::Avx2(avx2))));
        levels.extend(Level::new().as_avx512().map(|avx512| ("avx512", Level::Avx512(avx512))));
    }
    levels
}

static CHOSEN: LazyLock<(&str, Level)> = LazyLock::new(|| {
    let (levels, wanted) = (levels(), std::env::var(LEVEL_VARIABLE).unwrap_or_default());
    *levels.iter().find(|(name, _)| *name == wanted).unwrap_or(&levels[levels.len() - 1])
});

/// The instruction set in use: the widest, unless [`LEVEL_VARIABLE`] names another of [`levels`].
#[inline]
pub fn level() -> Level {
    CHOSEN.1
}

/// The name of [`level`].
pub fn level_name() -> &'static str {
    CHOSEN.0
}

/// Starts to bring `items[index]` into the cache, so that several misses are waited for at once. Any index will do.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    let _address = items.as_ptr().wrapping_add(index).cast::<i8>();
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it is a hint that reads nothing and cannot fault.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address);
    }
}
