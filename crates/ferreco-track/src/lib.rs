//! Track finding in silicon trackers, of single sensors, stacked modules or both.
//!
//! The stages for stacked modules are Line Segment Tracking (LST), whose algorithm and cuts are those of the CMS LST
//! group. It is published as "Line Segment Tracking in the HL-LHC" (arXiv:2207.08207) and in arXiv:2407.18231.
//! *Upstream* means its program, SegmentLinking/TrackLooper, at commit 6105af0. Lengths are in cm, momenta in GeV and
//! angles in radians.
//!
//! In stacks, hits make mini-doublets (`md`), those make line segments (`ls`), and those make triplets (`t3`). A
//! [`Selection`] makes tracks of them and of the given pixel seeds (`pls`). The `cms` one is upstream's, and goes by
//! quintuplets (`t5`) and seeded objects (`pt3`, `pt5`). The `fit` one is the default and our own: it follows seeds and
//! triplets with a Kalman filter, and where there are single sensors it finds its own seeds among the hits.
//!
//! Make a [`Tracker`] and from it a [`Finder`]. Then check each event with [`Event::new`], and give it to
//! [`Workspace::run`]. To read the code, start at `pipeline/mod.rs`, which lists the stages. Each stage has a folder,
//! where `mod.rs` describes it, `rules.rs` has its cuts, and `cpu.rs` and `gpu.rs` apply them.

#![deny(unsafe_code)]
// CubeCL generates undocumented public items beside each rule.
#![cfg_attr(feature = "gpu", allow(missing_docs))]

mod beam_spot;
mod bins;
mod cms;
mod config;
mod cuts;
mod details;
mod detector;
mod duplicates;
mod event;
mod fit_config;
mod fit_model;
mod fit_pipeline;
mod follow;
pub mod geometry;
mod given;
#[cfg(feature = "gpu")]
mod gpu;
mod hits;
mod join;
mod kalman;
mod measurements;
mod mini_doublets;
mod objects;
mod overlaps;
mod pipeline;
mod plausible;
mod results;
mod seeding;
mod seeds;
mod segments;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod toy;
mod triplets;
mod vertices;

pub use beam_spot::beam_of_tracks;
pub use config::{Config, Keep, LengthUnit, Limits, Selection};
pub use details::{Details, Residual, TrackPoint};
pub use event::{Columns, Event, HitNames, SeedColumns, XyzColumns};
pub use fit_config::FitConfig;
pub use geometry::Tracker;
pub use kalman::rules::Fitted;
#[cfg(feature = "gpu")]
pub use pipeline::{Batch, OnGpu};
pub use pipeline::{Finder, Workspace};
pub use plausible::{ENOUGH_SEEDS, excess_track_scatter, lie_on_no_helices};
pub use results::{Candidates, Counts, Kind, Objects, Results};
pub use seeds::Skipped;
pub use vertices::{Vertex, Vertices};
