//! The filter for one track.

mod covariance;
mod filter;
mod guess;
mod kinks;
mod linearised;
mod material;
mod medium;
mod parameters;
mod projection;
mod propagation;
mod scatterers;

pub use covariance::{Covariance, Deviation};
pub use filter::*;
pub use guess::*;
pub use kinks::*;
pub use linearised::*;
pub use material::*;
pub use medium::*;
pub use parameters::*;
pub use projection::project;
#[cfg(test)]
pub use propagation::Jacobian;
pub use propagation::arc_to_sensor;
pub use scatterers::*;
