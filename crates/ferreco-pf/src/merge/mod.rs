//! An optional stage merges the clusters of one shower. Which those are is decided by [`crate::link`], or else as CMS
//! does with the depths of its hadron calorimeter.
//!
//! In CMS's way, a cluster's *spread* in η or φ is the mean distance of its energy from its position, but at least `least_spread`. A
//! cluster may link to one in front of it, by their depths rounded to whole numbers, if they are close in both η and φ,
//! in units of their spreads. Of those it takes the deepest, then the closest, then the one with most energy, and then
//! the one whose seed is in the lowest cell.
//!
//! Each set of linked clusters becomes one, with all their members, and all of these enter its position. Its seed is
//! the most energetic of theirs, or the lowest cell among equals. That follows CMS's `PFMultiDepthClusterizer`, which
//! lists a hit once for each cluster that has a part of it. After `link` the first such entry has the sum of them all.
//!
//! | Ours | CMS's |
//! |---|---|
//! | `eta_sigmas`, `phi_sigmas` | `nSigmaEta`, `nSigmaPhi` |
//! | `least_spread`, `least_depth_gap` | none: they are fixed |

pub mod cpu;
#[cfg(feature = "gpu")]
pub mod gpu;
mod rules;
