use ferreco_core::prelude::*;
use ferreco_gpu::{Result, launch};

use super::*;
use crate::cuts::Cuts;
use crate::gpu::Context;
use crate::join::gpu::{Found, Pairs, Picker, Search, pick};
use crate::mini_doublets::MiniDoublet;
use crate::segments::Segment;

impl Context<'_> {
    pub fn triplets(&self, mds: &Found<MiniDoublet>, segments: &Found<Segment>) -> Result<Found<Triplet>> {
        let stream = self.stream;
        let cuts = self.detector.cuts;
        let budget = self.per_module(self.detector.config.triplets_per_module());
        let (kept, homes) = self.join(
            Search { name: "triplets", picked_name: "pairs of segments", parents: &segments.homes, budget },
            |grid, picker| launch!(stream, grid, pick_straight(mds.all, segments.all, segments.offsets, cuts, picker)),
            |grid, pairs| launch!(stream, grid, give_costs(mds.all, segments.all, cuts, pairs)),
        )?;
        let all = stream.empty(homes.count())?;
        launch!(stream, kept.grid(), build_triplets(mds.all, segments.all, kept, all))?;
        Ok(Found { all, homes, offsets: kept.offsets })
    }
}

#[cube]
fn pick_straight(
    mds: Records<'_, MiniDoublet>,
    segments: Records<'_, Segment>,
    offsets: &[u32],
    cuts: Cuts,
    picker: &mut Picker<'_>,
) {
    let inner = segments.get(ABSOLUTE_POS);
    let (a, b) = (rz(mds.get(inner.inner as usize)), rz(mds.get(inner.outer as usize)));
    for outer in offsets[inner.outer as usize]..offsets[inner.outer as usize + 1] {
        if is_straight(a, b, rz(mds.get(segments.get(outer as usize).outer as usize)), cuts) {
            pick(picker, outer);
        }
    }
}

#[cube]
fn give_costs(mds: Records<'_, MiniDoublet>, segments: Records<'_, Segment>, cuts: Cuts, pairs: &mut Pairs<'_>) {
    let inner = segments.get(pairs.parents[ABSOLUTE_POS] as usize);
    let last = segments.get(pairs.partners[ABSOLUTE_POS] as usize).outer;
    let (a, b, c) = (mds.get(inner.inner as usize), mds.get(inner.outer as usize), mds.get(last as usize));
    pairs.costs[ABSOLUTE_POS] = triplet_cost(a, b, c, inner, cuts);
}

#[cube]
fn build_triplets(
    mds: Records<'_, MiniDoublet>,
    segments: Records<'_, Segment>,
    pairs: &Pairs<'_>,
    all: &mut RecordsMut<'_, Triplet>,
) {
    let (first, second) = (pairs.parents[ABSOLUTE_POS], pairs.partners[ABSOLUTE_POS]);
    let inner = segments.get(first as usize);
    let last = segments.get(second as usize).outer;
    let (a, b, c) = (mds.get(inner.inner as usize), mds.get(inner.outer as usize), mds.get(last as usize));
    all.set(ABSOLUTE_POS, triplet(inner, last, first, second, a.position(), b.position(), c.position()));
}
