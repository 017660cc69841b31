//! Particle-flow clustering of calorimeter hits. Its published description is in: CMS Collaboration, "Particle-flow
//! reconstruction and global event description with the CMS detector", JINST 12 (2017) P10003, arXiv:1706.04965.
//!
//! Local maxima become *seeds*, touching hits form *topo-clusters*, and within each of those the seeds share the
//! energy by a fit of one fixed-width Gaussian each. A [`Detector`] is prepared once, [`Event::new`] checks an event's
//! [`Hits`], and [`Workspace::run`] appends its result to [`Clusters`].
//!
//! To read the source, start at `pipeline.rs`. Each stage has a folder, in which `mod.rs` describes it and gives
//! CMSSW's name for each parameter, `rules` has its formulas, and `cpu` and `gpu` apply them to the data. A cell is
//! named by its row in the cell table, and a list "by hit" or "by cell" has an entry for each.

// CubeCL generates undocumented public items beside each rule.
#![cfg_attr(feature = "gpu", allow(missing_docs))]
#![cfg_attr(not(feature = "gpu"), forbid(unsafe_code))]

mod clusters;
mod config;
mod detector;
mod event;
mod geometry;
mod link;
mod measure;
mod members;
mod merge;
#[cfg(feature = "gpu")]
mod on_gpu;
mod pipeline;
mod position;
mod seed;
mod select;
mod share;
mod windows;
mod workspace;

pub use clusters::Clusters;
pub use config::{
    Config, DepthCorrection, Keep, Linking, Merging, Neighbours, Preset, Region, Samplings, Sharing, Thresholds,
    TimeResolution,
};
pub use detector::{Cells, Detector, ThresholdColumns, Use};
pub use event::{Event, Hits, NO_TIME};
#[cfg(feature = "gpu")]
pub use on_gpu::OnGpu;
pub use workspace::Workspace;
