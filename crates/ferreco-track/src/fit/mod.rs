//! The helix fit, and the selection of tracks by it.
//!
//! A Kalman filter follows each seed outwards through the mini-doublets, and then each triplet that the seeded tracks
//! left free. Every mini-doublet is weighed against the chance that it lies there by accident; the sum of those weights
//! accepts and ranks the tracks. The same filter, run inwards, gives each candidate of either selection its parameters.

mod config;
mod covariance;
mod cpu;
mod filter;
#[cfg(feature = "gpu")]
pub(crate) mod gpu;
mod helix;
mod layout;
mod model;
mod parameters;
mod point;
mod seed_hits;
#[cfg(test)]
mod tests;
mod trail;
mod twins;
mod vector;
mod window;

pub use config::FitConfig;
pub(crate) use cpu::{Input, Stages};
pub(crate) use layout::Layout;
pub use parameters::Fitted;
