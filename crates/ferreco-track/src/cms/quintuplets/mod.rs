//! Quintuplets (T5): two triplets that share a mini-doublet and lie on one helix.
//!
//! Each triplet that starts in one of the first two barrel layers or on the first disk is tried with those that start
//! where it ends. Its first segment must [agree](super::tracklet) with both segments of the outer triplet. The inner
//! and the middle three points must curve alike, and all five must fit a helix in the rz plane and a circle in xy.
//!
//! Quintuplets are in the order of their inner and then their outer triplets. Beyond the limits, an inner one keeps
//! those of lowest score, and the earlier outer one on a tie.
//!
//! The stage belongs to Line Segment Tracking (arXiv:2407.18231), with the cuts of upstream's `Quintuplet.h`.
//!
//! | Here | Upstream | Meaning |
//! |---|---|---|
//! | `segments_agree` | `runQuintupletAlgoSelector`: `betaIn`, `betaOut`, `dBeta` | two segments on one circle |
//! | `is_stiff_enough` | the cut on `innerRadius` | the inner triplet is nearly above `pt_min` |
//! | `radii_agree` | `matchRadiiBBBBB` to `matchRadiiEEEEE` | the inner and the middle curvature |
//! | `strip_range` and its kin | `computeErrorInRadius` | how far the ends of strips move a curvature |
//! | `fits_helix` | `passT5RZConstraint`: `rzChiSquared`, `TightCutFlag` | the fit in the rz plane |
//! | `round` in `quintuplet_cost` | `passChiSquaredConstraint` | the fit to a circle, which replaces the network |
//! | `Quintuplet::score` | `score_rphisum` | the chi-squared of all ten hits about that circle |

mod agreements;
mod bridges;
mod cpu;
#[cfg(feature = "gpu")]
pub mod gpu;
pub mod radii;
mod rules;

pub use cpu::Quintuplets;
pub use rules::Quintuplet;
