//! Particle-flow clustering of calorimeter hits, after the algorithm of the CMS collaboration.
//!
//! Local maxima become *seeds*, touching hits form *topo-clusters*, and within each of those the seeds share the
//! energy by a fit of one fixed-width Gaussian each. A [`Detector`] is prepared once, a [`Checker`] turns [`Hits`] into
//! an [`Event`], and a [`Workspace`] appends the event's result to [`Clusters`].

// CubeCL generates undocumented public items beside each rule.
#![cfg_attr(feature = "gpu", allow(missing_docs))]

mod clusters;
mod config;
mod cpu;
mod detector;
mod event;
#[cfg(feature = "gpu")]
mod gpu;
mod rules;

pub use clusters::Clusters;
pub use config::{
    Config, DepthCorrection, Keep, Merging, Neighbours, Preset, Region, Sharing, Thresholds, TimeResolution,
};
pub use cpu::Workspace;
pub use detector::{Cells, Detector, MOST_CELLS, MOST_NEIGHBOURS, ThresholdColumns};
pub use event::{Checker, Event, Hits, MOST_ENERGY};
#[cfg(feature = "gpu")]
pub use gpu::GpuDetector;
pub use rules::NO_TIME;
