//! Track finding: candidates are followed with the Kalman filter, and scored.
//!
//! A candidate starts from a given seed, from a triplet of hits that [seeding](crate::seeding) has found, or from the
//! triplet of mini-doublets with the most evidence among those that begin at one. The filter takes in those first
//! measurements, and then repeats these steps outwards (`rules/layers.rs`).
//!
//! 1. The next surface is the one that the helix reaches after the shortest arc.
//! 2. The measurements inside a search window on it are listed (`rules/window.rs`). If there are too many, only the
//!    nearest to the track are kept, and the event is counted as limited if the track takes one of those.
//! 3. The filter tries each, and keeps the one with the most evidence, unless that is negative. A track never branches.
//! 4. If none is kept, and the track cannot have passed outside the layer, it has a *hole*, which costs evidence. It is
//!    followed no further once it has more than `most_holes`. A triplet of hits is given up sooner.
//!
//! The candidate is then cut back to where its evidence was highest. In a tracker with single sensors, one without a given
//! seed is then fitted backwards and followed inwards in the same way. Last, it gets a class and a rank
//! (`rules/score.rs`). One that has stopped at a hole, and is accepted, is then followed on as a kinked track.
//! Every tie goes to the earlier triplet, surface or measurement.
//!
//! The published description of following with a filter is P. Billoir, *Progressive track recognition with a
//! Kalman-like fitting procedure*, Comput. Phys. Commun. 57 (1989) 390. The score is our own. Upstream has no such
//! stage, and so no names for its cuts. A constant that is called *tuned*, here or in another stage of the `fit`
//! selection, was chosen on the simulated samples of docs/track-fit.md and
//! docs/tracks-from-hits.md, and has no derivation.

pub mod cpu;
#[cfg(feature = "gpu")]
pub mod gpu;
pub mod rules;
