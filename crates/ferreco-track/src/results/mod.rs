//! The flat arrays that events are appended to.

mod hit_list;

use ferreco_core::Jagged;
#[cfg(feature = "gpu")]
pub use hit_list::CmsCandidate;
pub use hit_list::HitList;

use crate::seeds::Skipped;
use crate::{Details, Fitted, Keep, Vertices};

/// What a candidate is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A seed with more than three outer layers.
    Pt5,
    /// A seed with three outer layers.
    Pt3,
    /// Outer layers without a seed.
    T5,
    /// A bare seed.
    Pls,
}

impl Kind {
    /// Every kind, in the order of their counts.
    pub const ALL: [Self; 4] = [Self::Pt5, Self::Pt3, Self::T5, Self::Pls];

    /// Its name in a result.
    pub fn name(self) -> &'static str {
        ["pT5", "pT3", "T5", "pLS"][self as usize]
    }
}

/// The track candidates of some events.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Candidates {
    /// A row for each event, with the kind of each of its candidates.
    pub kinds: Jagged<Kind>,
    /// The index of each one's seed in its event's input, or -1.
    pub seeds: Vec<i32>,
    /// The indices of each one's hits in its event's input, from the inside out. The anchor of a pair comes first.
    pub hits: Jagged<i32>,
    /// The pixel hits of each one's given seed, as the seed names them, from the inside out.
    pub pixel_hits: Jagged<i32>,
    /// The fit of each.
    pub fitted: Vec<Fitted>,
}

impl Candidates {
    /// Appends a candidate to the present event.
    #[inline]
    pub fn push(&mut self, kind: Kind, seed: Option<u32>, hits: impl IntoIterator<Item = u32>) {
        self.kinds.values.push(kind);
        self.seeds.push(seed.map_or(-1, |seed| seed as i32));
        // A nested iterator is several times faster when it drives the loop.
        hits.into_iter().for_each(|hit| self.hits.values.push(hit as i32));
        self.hits.end_row();
    }
}

/// How many objects an event had, before duplicate removal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Seeds that were wanted and stiff enough.
    pub pls: u32,
    /// Seeds that were not.
    pub skipped_seeds: Skipped,
    /// Seeded triplets.
    pub pt3: u32,
    /// Seeded quintuplets.
    pub pt5: u32,
    /// Objects that had more combinations or possible duplicates than the limits allow.
    pub limited: u32,
}

/// The intermediate objects of one kind. Each has as many hits and parts as [`Keep::hits`] and [`Keep::parts`] say.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Objects {
    /// The number of objects in each event.
    pub counts: Vec<u32>,
    /// Their hits, as for [`Candidates::hits`].
    pub hits: Vec<i32>,
    /// The indices of their parts among the event's objects of the next smaller kind.
    pub parts: Vec<i32>,
    /// For those that have seeds, the index of each in the event's input.
    pub seeds: Vec<i32>,
}

/// The results of some events.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Results {
    /// The candidates.
    pub candidates: Candidates,
    /// What was asked for about them.
    pub details: Details,
    /// The counts of each event.
    pub counts: Vec<Counts>,
    /// For each event and each layer, the mini-doublets, segments, triplets and quintuplets that start in it.
    pub by_layer: Vec<[u32; 4]>,
    /// The objects of each kind in [`Config::keep`](crate::Config::keep), at the index that `as usize` gives the kind.
    pub kept: [Objects; Keep::ALL.len()],
    /// The primary vertices, if [`Keep::Vertices`] asks for them.
    pub vertices: Vertices,
}
