//! Line segments: two mini-doublets in connected modules, which point at each other and at the luminous region.

mod cpu;
#[cfg(feature = "gpu")]
mod gpu;
mod rules;

pub use cpu::Segments;
pub use rules::*;
