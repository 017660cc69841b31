//! A local hadronic calibration: a weight for each cell of a cluster, fitted to the energies of single particles.
//!
//! A [`Shower`] is what the calibration sees of a cluster. The `classifier` gives its probability of being
//! electromagnetic, and the `weights` of its cells follow from that, their density, and its energy and direction.
//! [`train`] makes a [`Model`] of both, and judges it on events that it kept back.
//!
//! Energies are in GeV and lengths in mm. All sums are serial and all functions are the core's, so the bits are the same
//! on every machine.

mod classifier;
mod coverage;
mod fit;
mod knots;
mod least_squares;
mod model;
mod report;
mod shower;
mod statistics;
mod training;
mod weights;

pub use model::{Calibrated, Model};
pub use report::{Bin, Figures, Report};
pub use shower::{Cell, Shower};
pub use training::{Example, Refusal, ShowerKind, train};
