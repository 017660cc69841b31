//! Which seeds are followed in each round, and how many hits a track may share.

use ferreco_core::prelude::*;

use crate::fit_model::{BARE_ESCAPED, BARE_STOPPED, Candidate, Model};

// The first rounds in which candidates are found and accepted. Those without a given seed count on from there.
pub const LEADING_SEEDS: u32 = 0;
pub const OTHER_SEEDS: u32 = 1;

/// Two hits all but fix a track from the beam, so a seed that shares as many is taken for the same particle.
const HITS_OF_A_DUPLICATE: u32 = 2;

/// Whether a seed is followed in a round, if so many of its hits are `preceded`, which means that they are also in a
/// seed that takes precedence, and so many are `used` by accepted tracks.
#[rule]
pub fn is_followed(round: u32, preceded: u32, used: u32) -> bool {
    let is_leading = preceded < HITS_OF_A_DUPLICATE;
    if round == LEADING_SEEDS { is_leading } else { !is_leading & (used < HITS_OF_A_DUPLICATE) }
}

/// Whether a candidate of this class is decided in this round, if it has not been yet. A bare seed that stopped waits
/// for the other seeds, since one of those may take its particle further.
#[rule]
pub fn is_due(round: u32, class: u32) -> bool {
    (class <= BARE_ESCAPED) | ((class == BARE_STOPPED) & (round != LEADING_SEEDS))
}

/// Whether a candidate is accepted if better tracks use so many of its hits. A bare seed has none to spare.
#[rule]
pub fn may_share(candidate: Candidate, used: u32, model: Model) -> bool {
    if candidate.is_bare() { used == 0u32 } else { used as f32 <= model.most_shared * candidate.length as f32 }
}
