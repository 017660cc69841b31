//! Seeding for one middle measurement.

mod doublets;
mod triplets;

pub use doublets::*;
pub use triplets::*;
