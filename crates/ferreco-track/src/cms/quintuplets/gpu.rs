use ferreco_core::prelude::*;
use ferreco_gpu::{Buffer, Result, launch};

use super::radii::{continuation, end_bit, might_curve_alike, radii_agree};
use super::rules::*;
use crate::cms::entry::Entry;
use crate::cms::entry::gpu::BatchList;
use crate::cms::outer::gpu::{five_of, limit_row};
use crate::cms::outer::{Outer, OuterOnDevice, first_triplet};
use crate::cms::tables::pattern_of_five;
use crate::cms::tracklet::segments_agree;
use crate::gpu::Context;
use crate::join::gpu::{Found, Home, Pairs, Picker, Search, pick};
use crate::join::{REJECTED, cost};

impl Context<'_> {
    /// Finds the quintuplets of the triplets with these homes.
    pub fn quintuplets(
        &self,
        objects: &OuterOnDevice,
        parents: &Buffer<Home>,
    ) -> Result<(Found<Quintuplet>, BatchList)> {
        let stream = self.stream;
        let budget = self.per_module(self.detector.config.limits.t5_per_module);
        let (kept, homes) = self.join(
            Search { name: "quintuplets", picked_name: "pairs of triplets", parents, budget },
            |grid, picker| launch!(stream, grid, pick_continuations(objects, picker)),
            |grid, pairs| launch!(stream, grid, give_costs(objects, pairs)),
        )?;
        let all = stream.empty(homes.count())?;
        let list = self.list(&homes)?;
        launch!(stream, kept.grid(), build_quintuplets(objects, kept, all, list.entries.all, list.flags))?;
        Ok((Found { all, homes, offsets: kept.offsets }, list))
    }
}

#[cube]
fn pick_continuations(objects: &Outer<'_>, picker: &mut Picker<'_>) {
    let inner = objects.triplets.get(ABSOLUTE_POS);
    if starts_quintuplets(objects.mds.get(inner.first as usize).code) & is_stiff_enough(inner, objects.cuts) {
        let (b, c) = (objects.mds.get(inner.middle as usize), objects.mds.get(inner.last as usize));
        for other in first_triplet(objects, inner.last)..first_triplet(objects, inner.last + 1u32) {
            let next = objects.triplets.get(other as usize);
            let seen =
                continuation(objects.mds.get(next.middle as usize), end_bit(objects.mds.get(next.last as usize).code));
            if might_curve_alike(inner, b.position(), c.position(), seen, objects.cuts) {
                pick(picker, other);
            }
        }
    }
}

#[cube]
fn give_costs(objects: &Outer<'_>, pairs: &mut Pairs<'_>) {
    let inner = objects.triplets.get(pairs.parents[ABSOLUTE_POS] as usize);
    let next = objects.triplets.get(pairs.partners[ABSOLUTE_POS] as usize);
    let ab = objects.segments.get(inner.inner as usize);
    let (a, b) = (objects.mds.get(ab.inner as usize), objects.mds.get(ab.outer as usize));
    // A loop, so that the kernel holds one copy of the long rule.
    let mut agreeing = 0u32;
    for round in 0..2u32 {
        if agreeing == round {
            let cd = objects.segments.get((if round == 0u32 { next.outer } else { next.inner }) as usize);
            let (c, d) = (objects.mds.get(cd.inner as usize), objects.mds.get(cd.outer as usize));
            agreeing += u32::cast_from(segments_agree(a, b, c, d, ab, cd, objects.cuts));
        }
    }
    pairs.costs[ABSOLUTE_POS] = REJECTED;
    if agreeing == 2u32 {
        let five = five_of(objects, inner, next);
        let limits = objects.limits.get(limit_row(objects, pattern_of_five(five)) as usize);
        pairs.costs[ABSOLUTE_POS] =
            cost(radii_agree(five, inner, objects.cuts), quintuplet_cost(five, inner, limits, objects.cuts));
    }
}

#[cube]
fn build_quintuplets(
    objects: &Outer<'_>,
    pairs: &Pairs<'_>,
    all: &mut RecordsMut<'_, Quintuplet>,
    entries: &mut RecordsMut<'_, Entry>,
    flags: &mut [u32],
) {
    let (first, second) = (pairs.parents[ABSOLUTE_POS], pairs.partners[ABSOLUTE_POS]);
    let inner = objects.triplets.get(first as usize);
    let five = five_of(objects, inner, objects.triplets.get(second as usize));
    let row = limit_row(objects, pattern_of_five(five));
    let paired = Paired { inner: first, outer: second, score: pairs.costs[ABSOLUTE_POS], limit_row: row };
    let made = quintuplet(paired, five, inner, objects.limits.get(row as usize), objects.cuts);
    all.set(ABSOLUTE_POS, made);
    entries.set(ABSOLUTE_POS, quintuplet_entry(objects, made));
    flags[ABSOLUTE_POS] = made.flags;
}
