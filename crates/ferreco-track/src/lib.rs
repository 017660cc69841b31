//! Line Segment Tracking in a tracker of stacked modules.
//!
//! The algorithm and its cuts are those of the CMS LST group (SegmentLinking/TrackLooper). Lengths are in cm, momenta
//! in GeV and angles in radians.

// CubeCL generates undocumented public items beside each rule.
#![cfg_attr(feature = "gpu", allow(missing_docs))]

mod config;
mod event;
pub mod record;
#[cfg(test)]
mod toy;
pub mod tracker;

pub use config::{Config, Keep, Limits, Selection};
pub use event::{Columns, Event, Points, SeedColumns};
pub use tracker::Tracker;
