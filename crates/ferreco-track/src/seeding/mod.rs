//! Seeds from hits alone: triplets of measurements in the precise layers, which start track candidates.
//!
//! The stage runs in *passes*, each among the measurements that no accepted track uses. The prompt passes look for
//! particles from the beam, and the displaced one for those made on the way. In a pass, each measurement on a chosen
//! surface is tried as the middle of a triplet.
//!
//! 1. Its *neighbours* are the surfaces just inside and just outside it (`neighbours.rs`). They come from the sensor
//!    table, by shooting straight lines from the luminous region.
//! 2. It makes a *doublet* with each measurement on them that is near enough in azimuth for `pt_min`, and in line with
//!    the luminous region (`rules/doublets.rs`). Only the bins in that range of azimuth are read. While one surface gives
//!    over `limits.seed_neighbours` doublets, the range is narrowed, and the event is counted as limited.
//! 3. An inner and an outer doublet of about the same slope make a triplet, which is scored by how well it lies on a
//!    helix from the beam (`rules/triplets.rs`). The best two are kept. Ties go to the earlier outer measurement in the
//!    bins, and then to the earlier inner one.
//! 4. Each of those starts a candidate, unless it only carries on the best triplet of its inner measurement.
//!
//! Seeding about a middle hit is common practice, as in X. Ai et al., *A Common Tracking Software Project*, Comput.
//! Softw. Big Sci. 6 (2022) 8. The cuts and the score are our own. Upstream takes its seeds as input.

pub mod cpu;
#[cfg(feature = "gpu")]
pub mod gpu;
mod neighbours;
pub mod rules;

pub use neighbours::{Pass, PassKind, usual_depth};
