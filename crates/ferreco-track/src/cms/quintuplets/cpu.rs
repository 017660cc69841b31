use ferreco_core::Span;
use ferreco_core::lanes::{LANES, Tile, lanes, tile};
use ferreco_core::simd::{Simd, simd};

use super::agreements::Agreements;
use super::bridges::Bridges;
use super::radii::radii_agree;
use super::rules::*;
use crate::Limits;
use crate::cms::entry::EventList;
use crate::cms::outer::Outer;
use crate::cms::tables::pattern_of_five;
use crate::join::cost;
use crate::join::cpu::{Join, Pairs, Scratch, cut};
use crate::mini_doublets::MiniDoublets;

/// Bridges are found for about this many triplets at a time, which fills the vectors and bounds the memory.
const TRIPLETS_TOGETHER: u32 = 4096;

/// An event's quintuplets.
#[derive(Clone, Debug, Default)]
pub struct Quintuplets {
    pub all: Vec<Quintuplet>,
    /// Those that start with triplet `i` are `offsets[i]..offsets[i + 1]`.
    pub offsets: Vec<u32>,
    /// The inner triplets whose bridges are at hand, module by module.
    together: Vec<Span>,
    bridges: Bridges,
    pairs: Pairs,
    agreements: Agreements,
}

impl Quintuplets {
    /// Pairs the triplets, and gives the number of inner ones that had too many.
    #[simd]
    pub fn pair_up<S: Simd>(
        &mut self,
        simd: S,
        objects: &Outer,
        mds: &MiniDoublets,
        limits: Limits,
        scratch: &mut Scratch,
    ) -> u32 {
        let all = objects.triplets.0;
        let cuts = objects.cuts;
        self.bridges.start_event(simd, objects);
        self.agreements.reset(objects.segments.count());
        let mut join = Join::new(
            simd,
            scratch,
            &mut self.pairs,
            limits.per_parent,
            #[inline(always)]
            |pairs: &mut Pairs| {
                self.agreements.cut(simd, objects, pairs);
                cut!(simd, pairs, |inner, next| {
                    let five = objects.gather_five(simd, inner, next);
                    let rows = objects.limit_rows(&lanes!(|lane| pattern_of_five(five.at(lane))));
                    let limits = Tile::gather(simd, &objects.limits, &rows);
                    let alike = lanes!(|lane| u32::from(radii_agree(five.at(lane), five.inner.at(lane), cuts)));
                    let costs =
                        lanes!(|lane| quintuplet_cost(five.at(lane), five.inner.at(lane), limits.at(lane), cuts));
                    lanes!(|lane| cost(alike[lane] == 1, costs[lane]))
                })
            },
        );
        let code = |module: u32| mds.all[mds.of(module).start as usize].code;
        let starting = mds.modules.iter().filter(|&&module| starts_quintuplets(code(module)));
        let mut by_module = starting.map(|&module| objects.triplets_from(mds.of(module))).peekable();
        while by_module.peek().is_some() {
            self.together.clear();
            let mut count = 0;
            while let Some(parents) = by_module.next_if(|_| count < TRIPLETS_TOGETHER) {
                self.together.push(parents);
                count += parents.count();
            }
            let bridges = self.bridges.find(simd, objects, &self.together, limits.per_parent);
            let mut bridges = bridges.parents().iter().zip(bridges.partners()).peekable();
            for &parents in &self.together {
                join.try_each(
                    parents,
                    // A mini-doublet starts at most `per_parent` segments, and each of those as many triplets.
                    all.len().min((limits.per_parent as usize).pow(2)),
                    #[inline(always)]
                    |picker, parent| {
                        while let Some((_, &bridge)) = bridges.next_if(|&(&inner, _)| inner == parent) {
                            let outer = Span::only(bridge).children(objects.triplet_offsets);
                            picker.scan(parent, outer.range(), |start| lanes!(|lane| (start + lane) as u32));
                        }
                    },
                );
                join.end_group(limits.t5_per_module, parents);
            }
        }
        let limited = join.finish();
        self.pairs.offsets(all.len(), &mut self.offsets);
        limited
    }

    /// Makes a quintuplet of each pair, and replaces `list` by their entries.
    #[simd]
    pub fn build<S: Simd>(&mut self, simd: S, objects: &Outer, list: &mut EventList) {
        let cuts = objects.cuts;
        self.all.clear();
        for start in (0..self.pairs.count()).step_by(LANES) {
            let (inner, next, left) = self.pairs.at(simd, start);
            let scores = self.pairs.costs_at(start);
            let five = objects.gather_five(simd, &inner, &next);
            let rows = objects.limit_rows(&lanes!(|lane| pattern_of_five(five.at(lane))));
            let limits = Tile::gather(simd, &objects.limits, &rows);
            tile!(|lane| {
                let paired =
                    Paired { inner: inner[lane], outer: next[lane], score: scores[lane], limit_row: rows[lane] };
                quintuplet(paired, five.at(lane), five.inner.at(lane), limits.at(lane), cuts)
            })
            .append_to(simd, &mut self.all, left);
        }
        list.clear();
        for &own in &self.all {
            list.push(quintuplet_entry(objects, own), own.flags);
        }
    }
}
