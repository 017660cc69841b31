use ferreco_core::simd::{Simd, simd};

use super::*;
use crate::Finder;
use crate::doublets::{Doublets, place};
use crate::hits::Run;
use crate::join::{Join, Pairs, Quotas, Scratch, picks, quota};
use crate::lanes::{Fields, LANES, Tile, lanes, run_of, tile};
use crate::segments::Segments;

/// An event's triplets, in the order of their inner and then their outer segments.
#[derive(Clone, Debug, Default)]
pub struct Triplets {
    /// The triplets.
    pub all: Vec<Triplet>,
    /// Those that start with segment `i` are `offsets[i]..offsets[i + 1]`.
    pub offsets: Vec<u32>,
    /// The number of segments that had too many.
    pub limited: u32,
    /// Where each segment ends.
    ends: Fields<Rz, 4>,
    pairs: Pairs,
}

impl Triplets {
    /// The triplets that start at these mini-doublets.
    #[inline(always)]
    pub fn starting_at(&self, doublets: Run, segments: &Segments) -> Run {
        doublets.children(&segments.offsets).children(&self.offsets)
    }

    /// Finds the triplets among these segments.
    #[simd]
    pub fn find<S: Simd>(
        &mut self,
        simd: S,
        finder: &Finder,
        doublets: &Doublets,
        segments: &Segments,
        scratch: &mut Scratch,
    ) {
        let (points, all) = (&doublets.all[..], &segments.all[..]);
        self.ends.reset(all.len());
        for start in (0..all.len()).step_by(LANES) {
            let places = run_of(start, all.len());
            let ends = Tile::gather(simd, points, &lanes!(|lane| all[places[lane] as usize].outer));
            self.ends.push(&tile!(|lane| rz(ends.at(lane))), all.len() - start);
        }
        self.pair_up(simd, finder, doublets, segments, scratch);
        self.pairs.offsets(all.len(), &mut self.offsets);
        self.all.clear();
        for start in (0..self.pairs.count()).step_by(LANES) {
            let (first, second, left) = self.pairs.at(simd, start);
            let (inner, last) = (Tile::gather(simd, all, &first), lanes!(|lane| all[second[lane] as usize].outer));
            let a = Tile::gather(simd, points, &lanes!(|lane| inner.at(lane).inner));
            let b = Tile::gather(simd, points, &lanes!(|lane| inner.at(lane).outer));
            let c = Tile::gather(simd, points, &last);
            tile!(|lane| {
                let (a, b, c) = (place(a.at(lane)), place(b.at(lane)), place(c.at(lane)));
                triplet(inner.at(lane), last[lane], first[lane], second[lane], a, b, c)
            })
            .append_to(simd, &mut self.all, left);
        }
    }

    #[inline(always)]
    fn pair_up<S: Simd>(
        &mut self,
        simd: S,
        finder: &Finder,
        doublets: &Doublets,
        segments: &Segments,
        scratch: &mut Scratch,
    ) {
        let (points, all, cuts, limits) = (&doublets.all[..], &segments.all[..], finder.cuts, finder.config.limits);
        let parents = |module| doublets.of(module).children(&segments.offsets).count();
        let share = |parents| quota(limits.t3_per_module, parents, limits.per_parent);
        let quotas = Quotas {
            lowest: share(doublets.modules.iter().copied().map(parents).max().unwrap_or(0)),
            of: |inner: u32| share(parents(points[all[inner as usize].inner as usize].module)),
        };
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
                        let inner = Tile::gather(simd, all, inner);
                        let a = Tile::gather(simd, points, &lanes!(|lane| inner.at(lane).inner));
                        let b = Tile::gather(simd, points, &lanes!(|lane| inner.at(lane).outer));
                        let c = Tile::gather(simd, points, &lanes!(|lane| all[outer[lane] as usize].outer));
                        lanes!(|lane| triplet_cost(a.at(lane), b.at(lane), c.at(lane), inner.at(lane), cuts))
                    },
                );
            },
        );
        for (place, inner) in all.iter().enumerate() {
            let (a, b) = (rz(points[inner.inner as usize]), rz(points[inner.outer as usize]));
            let onwards = Run { start: inner.outer, end: inner.outer + 1 }.children(&segments.offsets);
            join.scan(
                place as u32,
                onwards.range(),
                #[inline(always)]
                |start| {
                    let ends = self.ends.tile(start);
                    picks!(|lane| (start + lane) as u32, is_straight(a, b, ends.at(lane), cuts))
                },
            );
            join.end_parent();
        }
        self.limited = join.finish();
    }
}
