//! Sorts an event's measurements by surface and by azimuth, so that a search looks only at those near a track.
//!
//! Every surface has the same number of equal bins, and within a bin the measurements keep their order. A place in
//! that order is an *entry*. The stage makes no cut, and upstream has none like it.

pub mod cpu;
#[cfg(feature = "gpu")]
pub mod gpu;
pub mod rules;
