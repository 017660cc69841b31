//! Triplets: two segments that share a mini-doublet and lie on one helix.

mod cpu;
#[cfg(feature = "gpu")]
mod gpu;
mod rules;

pub use cpu::Triplets;
pub use rules::*;
