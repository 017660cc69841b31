//! Remembers which pairs of segments agree. In a jet, several pairs of triplets ask about the same two.

use ferreco_core::NONE;
use ferreco_core::lanes::{Indices, LANES, Tile, gather_field, lanes, load};
use ferreco_core::scratch::ScratchList;
use ferreco_core::simd::{Simd, simd};

use crate::cms::outer::Outer;
use crate::cms::tracklet::segments_agree;
use crate::join::cost;
use crate::join::cpu::Pairs;

#[derive(Clone, Debug, Default)]
pub struct Agreements {
    /// For each segment, the latest first segment that it was tried with, and the index of that verdict. Triplets come in
    /// the order of their first segments, so no earlier one is asked about again.
    latest: Vec<[u32; 2]>,
    /// The cost of each pair of segments that the present cut has judged.
    verdicts: Vec<f32>,
    /// The pairs of segments that are to be judged.
    firsts: ScratchList<u32>,
    others: ScratchList<u32>,
    /// The index of the verdict on each pair of triplets.
    asked: ScratchList<u32>,
}

impl Agreements {
    pub fn reset(&mut self, segments: usize) {
        self.latest.clear();
        self.latest.resize(segments, [NONE; 2]);
    }

    /// Keeps the pairs of triplets whose very first segment agrees with the very last.
    #[inline(always)]
    pub fn cut<S: Simd>(&mut self, simd: S, objects: &Outer, pairs: &mut Pairs) {
        let all = objects.triplets.0;
        let asked = self.asked.refill(pairs.count(), 0);
        let [firsts, others] = [&mut self.firsts, &mut self.others].map(|list| list.refill(pairs.count(), 0));
        let mut new = 0;
        for ((&inner, &outer), asked) in pairs.parents().iter().zip(pairs.partners()).zip(asked) {
            let (first, other) = (all[inner as usize].inner, all[outer as usize].outer);
            let [known, verdict] = self.latest[other as usize];
            *asked = std::hint::select_unpredictable(known == first, verdict, new as u32);
            self.latest[other as usize] = [first, *asked];
            (firsts[new], others[new]) = (first, other);
            new += usize::from(known != first);
        }
        others[..new].iter().for_each(|&other| self.latest[other as usize] = [NONE; 2]);
        self.verdicts.clear();
        for start in (0..new).step_by(LANES) {
            let costs = agreement(simd, objects, &load(&firsts[..new], start), &load(&others[..new], start));
            self.verdicts.extend(&costs[..LANES.min(new - start)]);
        }
        let Self { asked, verdicts, .. } = self;
        pairs.cut_by_place(
            simd,
            #[inline(always)]
            |start, _, _| gather_field(simd, verdicts, &load(asked.items(), start), |&cost| cost),
        );
    }
}

/// The cost of each pair of segments.
#[simd]
pub fn agreement<S: Simd>(simd: S, objects: &Outer, firsts: &Indices, others: &Indices) -> [f32; LANES] {
    let cuts = objects.cuts;
    // A function that returned several tiles would copy them, which takes a tenth more instructions here.
    let ab = Tile::gather(simd, &objects.segments, firsts);
    let cd = Tile::gather(simd, &objects.segments, others);
    let a = Tile::gather(simd, &objects.mds, &lanes!(|lane| ab.at(lane).inner));
    let b = Tile::gather(simd, &objects.mds, &lanes!(|lane| ab.at(lane).outer));
    let c = Tile::gather(simd, &objects.mds, &lanes!(|lane| cd.at(lane).inner));
    let d = Tile::gather(simd, &objects.mds, &lanes!(|lane| cd.at(lane).outer));
    lanes!(|lane| {
        cost(segments_agree(a.at(lane), b.at(lane), c.at(lane), d.at(lane), ab.at(lane), cd.at(lane), cuts), 0.0)
    })
}
