//! Triplets: two segments that share a mini-doublet and lie on one helix.

mod cpu;
mod rules;

pub use cpu::Triplets;
pub use rules::*;
