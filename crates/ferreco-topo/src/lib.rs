//! Topological clustering of calorimeter cells, with cluster moments, after the algorithm of the ATLAS experiment.
//!
//! A [`Detector`] is prepared once from [`Cells`] and a [`Config`]. Each thread then checks its [`Hits`] into an
//! [`Event`], and has a [`Workspace`] append the event's clusters to [`Clusters`].

// CubeCL generates undocumented public items beside each rule.
#![cfg_attr(feature = "gpu", allow(missing_docs))]

mod clusters;
pub mod config;
mod cpu;
mod detector;
mod event;
#[cfg(feature = "gpu")]
pub mod gpu;
mod moments;
mod rules;

pub use clusters::{Clusters, SAMPLING_VALUES};
pub use config::Config;
pub use cpu::Workspace;
pub use detector::{ByGain, Cells, Detector, LINK_COLUMNS, Neighbours, SetupError, TWO_GAUSSIAN_COLUMNS};
pub use event::{Event, GivenClusters, Hits};
pub use moments::{KINEMATICS, Moment};
