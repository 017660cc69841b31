use ferreco_core::simd::{Simd, simd};

use super::*;
use crate::Finder;
use crate::doublets::Doublets;
use crate::join::{Join, Pairs, Quotas, Scratch, picks, quota};
use crate::lanes::{Fields, LANES, Tile, lanes, run_of, tile};

/// An event's line segments, in the order of their inner and then their outer mini-doublets.
#[derive(Clone, Debug, Default)]
pub struct Segments {
    /// The segments.
    pub all: Vec<Segment>,
    /// Those that start at mini-doublet `i` are `offsets[i]..offsets[i + 1]`.
    pub offsets: Vec<u32>,
    /// The number of mini-doublets that had too many.
    pub limited: u32,
    wedges: Fields<Wedge, 5>,
    /// The wedges of all the modules that one module is connected to.
    targets: Fields<Wedge, 5>,
    pairs: Pairs,
}

impl Segments {
    /// Finds the segments among these mini-doublets.
    #[simd]
    pub fn find<S: Simd>(&mut self, simd: S, finder: &Finder, doublets: &Doublets, scratch: &mut Scratch) {
        let (all, cuts) = (&doublets.all[..], finder.cuts);
        self.wedges.reset(all.len());
        self.targets.reset(all.len());
        for start in (0..all.len()).step_by(LANES) {
            let places = run_of(start, all.len());
            let outer = Tile::gather(simd, all, &places);
            self.wedges.push(&tile!(|lane| wedge(outer.at(lane), places[lane], cuts)), all.len() - start);
        }
        self.pair_up(simd, finder, doublets, scratch);
        self.pairs.offsets(all.len(), &mut self.offsets);
        self.all.clear();
        for start in (0..self.pairs.count()).step_by(LANES) {
            let (first, second, left) = self.pairs.at(simd, start);
            let (inner, outer) = (Tile::gather(simd, all, &first), Tile::gather(simd, all, &second));
            tile!(|lane| segment(inner.at(lane), outer.at(lane), first[lane], second[lane])).append_to(
                simd,
                &mut self.all,
                left,
            );
        }
    }

    #[inline(always)]
    fn pair_up<S: Simd>(&mut self, simd: S, finder: &Finder, doublets: &Doublets, scratch: &mut Scratch) {
        let (all, cuts, limits) = (&doublets.all[..], finder.cuts, finder.config.limits);
        let share = |module| quota(limits.ls_per_module, doublets.of(module).count(), limits.per_parent);
        let fullest = doublets.modules.iter().copied().max_by_key(|&module| doublets.of(module).count());
        let quotas = Quotas { lowest: fullest.map_or(1, share), of: |inner: u32| share(all[inner as usize].module) };
        let mut join = Join::new(
            simd,
            scratch,
            &mut self.pairs,
            quotas,
            #[inline(always)]
            |pairs: &mut Pairs| {
                pairs.sift(
                    simd,
                    #[inline(always)]
                    |inner, outer| {
                        let (inner, outer) = (Tile::gather(simd, all, inner), Tile::gather(simd, all, outer));
                        let modules =
                            Tile::gather(simd, &finder.tracker.modules, &lanes!(|lane| inner.at(lane).module));
                        lanes!(|lane| {
                            let module = modules.at(lane);
                            segment_cost(inner.at(lane), outer.at(lane), module.gap, module.scattering, cuts)
                        })
                    },
                );
            },
        );
        for &module in &doublets.modules {
            self.targets.clear();
            for &target in &finder.tracker.connections[module as usize] {
                self.targets.extend_from(&self.wedges, doublets.of(target).range());
            }
            for place in doublets.of(module).range() {
                let inner = all[place];
                join.scan(
                    place as u32,
                    0..self.targets.count(),
                    #[inline(always)]
                    |start| {
                        let wedges = self.targets.tile(start);
                        picks!(|lane| wedges.at(lane).index, is_in_wedge(inner, wedges.at(lane)))
                    },
                );
                join.end_parent();
            }
        }
        self.limited = join.finish();
    }
}
