//! Pairs each inner triplet with the segments that may carry it on, its *bridges*. In a jet, a segment starts many outer
//! triplets, so one verdict on it settles all of those.

use ferreco_core::Span;
use ferreco_core::lanes::{Indices, LANES, RecordColumns, Tile, consecutive, gather_field, load, tile};
use ferreco_core::simd::{Simd, simd};

use super::agreements::agreement;
use super::radii::{Continuation, continuation, end_bit, might_curve_alike};
use super::rules::is_stiff_enough;
use crate::cms::outer::Outer;
use crate::join::cpu::{Pairs, Scratch, join, picks};

#[derive(Clone, Debug, Default)]
pub struct Bridges {
    /// One of each for each segment.
    ends: Vec<u32>,
    continuations: RecordColumns<Continuation, 4>,
    pairs: Pairs,
    scratch: Scratch,
}

impl Bridges {
    #[inline(always)]
    pub fn start_event<S: Simd>(&mut self, simd: S, objects: &Outer) {
        let segments = objects.segments.0;
        self.ends.clear();
        self.ends.resize(segments.len(), 0);
        for triplet in objects.triplets.0 {
            self.ends[triplet.inner as usize] |= end_bit(objects.mds.0[triplet.last as usize].code);
        }
        self.continuations.reset(segments.len());
        for start in (0..segments.len()).step_by(LANES) {
            let outer = gather_field(simd, segments, &consecutive(start, segments.len()), |segment| segment.outer);
            let (middles, ends) = (Tile::gather(simd, &objects.mds, &outer), load(&self.ends, start));
            self.continuations.push(&tile!(|lane| continuation(middles.at(lane), ends[lane])), segments.len() - start);
        }
    }

    /// The bridges of these triplets. No mini-doublet has more than `per_parent` segments, so that limit drops none.
    #[simd]
    pub fn find<S: Simd>(&mut self, simd: S, objects: &Outer, triplets: &[Span], per_parent: u32) -> &Pairs {
        let (all, mds, cuts) = (objects.triplets.0, objects.mds.0, objects.cuts);
        let mut join = join!(simd, &mut self.scratch, &mut self.pairs, per_parent, |inner, bridges| {
            let firsts: Indices = gather_field(simd, all, inner, |triplet| triplet.inner);
            agreement(simd, objects, &firsts, bridges)
        });
        for &parents in triplets {
            join.try_each(
                parents,
                self.ends.len().min(per_parent as usize),
                #[inline(always)]
                |picker, parent| {
                    let inner = all[parent as usize];
                    let (b, c) = (mds[inner.middle as usize].position(), mds[inner.last as usize].position());
                    let shared = if is_stiff_enough(inner, cuts) { Span::only(inner.last) } else { Span::default() };
                    picker.scan(
                        parent,
                        shared.children(objects.segment_offsets).range(),
                        #[inline(always)]
                        |start| {
                            let next = self.continuations.tile(start);
                            picks!(|lane| (start + lane) as u32, might_curve_alike(inner, b, c, next.at(lane), cuts))
                        },
                    );
                },
            );
        }
        let limited = join.finish();
        debug_assert_eq!(limited, 0);
        &self.pairs
    }
}
