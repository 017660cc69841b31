//! The selection by CMS's tables of cuts: quintuplets, their joins to seeds, and cleaning.

pub(crate) mod cleaning;
mod contest;
mod cpu;
pub(crate) mod entries;
#[cfg(feature = "gpu")]
pub(crate) mod gpu;
pub(crate) mod helix;
pub(crate) mod link;
pub(crate) mod point;
pub(crate) mod quintuplet;
pub(crate) mod tables;
pub(crate) mod tracklet;

pub(crate) use cpu::Stages;
