use ferreco_core::Span;
use ferreco_core::lanes::{Indices, LANES, RecordColumns, Tile, consecutive, gather_field, lanes, tile};
use ferreco_core::simd::{Simd, simd};

use super::*;
use crate::detector::Detector;
use crate::join::cpu::{Pairs, Scratch, join, picks};
use crate::mini_doublets::{MiniDoublet, MiniDoublets};
use crate::segments::{Segment, Segments};

/// An event's triplets.
#[derive(Clone, Debug, Default)]
pub struct Triplets {
    pub all: Vec<Triplet>,
    /// Those that start with segment `i` are `offsets[i]..offsets[i + 1]`.
    pub offsets: Vec<u32>,
    md_positions: Vec<Rz>,
    segment_ends: RecordColumns<Rz, 4>,
    pairs: Pairs,
}

/// The mini-doublets of sixteen inner segments, and the `last` ones.
#[inline(always)]
fn gather_three<S: Simd>(
    simd: S,
    mds: &[MiniDoublet],
    inner: &Tile<Segment, 8>,
    last: &Indices,
) -> [Tile<MiniDoublet, 16>; 3] {
    let a = Tile::gather(simd, mds, &lanes!(|lane| inner.at(lane).inner));
    let b = Tile::gather(simd, mds, &lanes!(|lane| inner.at(lane).outer));
    [a, b, Tile::gather(simd, mds, last)]
}

impl Triplets {
    /// Finds them, and gives the number of segments that had too many.
    #[simd]
    pub fn find<S: Simd>(
        &mut self,
        simd: S,
        detector: &Detector,
        mds: &MiniDoublets,
        segments: &Segments,
        scratch: &mut Scratch,
    ) -> u32 {
        let all = &segments.all[..];
        self.md_positions.clear();
        self.md_positions.extend(mds.all.iter().map(|&md| rz(md)));
        self.segment_ends.reset(all.len());
        for start in (0..all.len()).step_by(LANES) {
            let ends = gather_field(simd, all, &consecutive(start, all.len()), |segment| segment.outer);
            self.segment_ends.push(&Tile::gather(simd, &self.md_positions, &ends), all.len() - start);
        }
        let limited = self.pair_up(simd, detector, mds, segments, scratch);
        self.pairs.offsets(all.len(), &mut self.offsets);
        self.all.clear();
        for start in (0..self.pairs.count()).step_by(LANES) {
            let (first, second, left) = self.pairs.at(simd, start);
            let inner = Tile::gather(simd, all, &first);
            let last = gather_field(simd, all, &second, |segment| segment.outer);
            let [a, b, c] = &gather_three(simd, &mds.all, &inner, &last);
            tile!(|lane| {
                let (a, b, c) = (a.at(lane).position(), b.at(lane).position(), c.at(lane).position());
                triplet(inner.at(lane), last[lane], first[lane], second[lane], a, b, c)
            })
            .append_to(simd, &mut self.all, left);
        }
        limited
    }

    #[inline(always)]
    fn pair_up<S: Simd>(
        &mut self,
        simd: S,
        detector: &Detector,
        mds: &MiniDoublets,
        segments: &Segments,
        scratch: &mut Scratch,
    ) -> u32 {
        let all = &segments.all[..];
        let offsets = &segments.offsets[..];
        let cuts = detector.cuts;
        let limits = detector.config.limits;
        let mut join = join!(simd, scratch, &mut self.pairs, limits.per_parent, |inner, outer| {
            let inner = Tile::gather(simd, all, inner);
            let [a, b, c] =
                &gather_three(simd, &mds.all, &inner, &gather_field(simd, all, outer, |segment| segment.outer));
            lanes!(|lane| triplet_cost(a.at(lane), b.at(lane), c.at(lane), inner.at(lane), cuts))
        });
        let positions = &self.md_positions[..];
        for &module in &mds.modules {
            let parents = mds.of(module).children(offsets);
            join.try_each(
                parents,
                all.len().min(limits.per_parent as usize),
                #[inline(always)]
                |picker, parent| {
                    let Segment { inner, outer, .. } = all[parent as usize];
                    let (a, b) = (positions[inner as usize], positions[outer as usize]);
                    picker.scan(
                        parent,
                        Span::only(outer).children(offsets).range(),
                        #[inline(always)]
                        |start| {
                            let ends = self.segment_ends.tile(start);
                            picks!(|lane| (start + lane) as u32, is_straight(a, b, ends.at(lane), cuts))
                        },
                    );
                },
            );
            join.end_group(detector.config.triplets_per_module(), parents);
        }
        join.finish()
    }
}
