//! The filter for one track.

mod covariance;
mod filter;
mod kinks;
mod material;
mod medium;
mod parameters;
mod projection;
mod propagation;
mod scatterers;

pub use filter::*;
pub use kinks::*;
pub use material::*;
pub use medium::*;
pub use parameters::*;
pub use scatterers::*;
#[cfg(test)]
pub use {covariance::Deviation, propagation::Jacobian};
