//! The stage that decides which clusters are one shower, with lengths that come from the cells. [`crate::merge`] then
//! puts their members together.
//!
//! A *piece* is a cluster or a set of them. It has their energy, and the energy-weighted means of their positions and of
//! their seeds' spacings. Showers point away from the origin and are much longer than wide. So the *distance* from a
//! piece to another adds, in quadrature, how far apart they are across that line, at the first one's depth, and how far
//! along it divided by an *elongation*.
//!
//! In each of two passes, every piece looks for a *host* among those with more energy, or with the same energy and a
//! lower seed, that are within its *reach*. It takes the one of least squared distance over the root of its energy, and
//! among equals the lower seed. A piece and all that lead to it become one.
//!
//! 1. **Linking** follows a shower's core from layer to layer. The reach is less than a spacing, so cores side by side
//!    stay apart.
//! 2. **Absorbing** gathers the fragments round a core. A shower throws soft fragments far and hard ones not, so the
//!    reach falls with the root of the piece's own energy. Only a calorimeter that resolves a shower into many clusters
//!    also sees its fragments on their own, so a host with few takes only those that are near and soft.
//!
//! Both drivers search a window in one component of the direction.

pub mod cpu;
#[cfg(feature = "gpu")]
pub mod gpu;
mod rules;
