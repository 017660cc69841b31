//! Compiles and launches ferreco's kernels. It knows no physics, and without the `gpu` feature it only says so.
//!
//! A kernel is a `#[cube]` function, which [`launch!`] starts on a [`Stream`]. A driver describes a whole batch of
//! events in the closure that it gives to [`Gpu::run`]: uploads, launches, [`Stream::count`] wherever a size depends on
//! the data, and [`Stream::downloads`] at the end. Nothing waits for the device before that.
//!
//! On CUDA, CubeCL only generates the source; its own runtime is not used. That runtime fixes the compiler's options,
//! so it cannot forbid the fused multiply-adds that would change the bits of results. Its build also downloads LLVM, it
//! needs CUDA's headers, and it waits for the device whenever the size of a launch depends on the data.

// `#[rule(device)]` names this crate as the others do.
#[cfg(feature = "gpu")]
extern crate self as ferreco_gpu;

#[cfg(not(feature = "gpu"))]
mod absent;
mod error;
#[cfg(feature = "gpu")]
mod launcher;
mod packages;

#[cfg(not(feature = "gpu"))]
pub use absent::Gpu;
pub use error::{Error, Result};
#[cfg(feature = "gpu")]
pub use launcher::*;
pub use packages::set_package_folders;
