//! Vector instructions, chosen at run time.
//!
//! A hot loop is a `#[simd]` function, generic over [`Simd`], entered by `dispatch!(level, simd => ...)`. The level is
//! passed in from outside, so that tests can run each of [`levels`] and compare the bits.

use std::sync::LazyLock;

pub use fearless_simd::{Level, Simd, dispatch};
pub use fearless_simd_macros::simd;

/// The environment variable that caps the instruction set: `avx2` or `baseline`. It changes speed, never results.
pub const LEVEL_VARIABLE: &str = "FERRECO_SIMD";

/// Each instruction set that this processor has, by name, narrowest first.
pub fn levels() -> Vec<(&'static str, Level)> {
    #[allow(unused_mut)]
    let mut levels = vec![("baseline", Level::baseline())];
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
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
