//! Duplicate removal for a run of events.

mod parameters;
mod shared_hits;

pub use parameters::kept_tracks;
pub use shared_hits::{HitSharing, accepted_slots, ranked_slots};
