//! Lists of cells with a tag each, and the two steps of a search that run on vectors: following links, and sifting.
//!
//! Between the two lies a flat loop that looks up each cell. None of the three branches on a cell's number of links.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u32x4;

use super::scratch::Sieve;
use crate::detector::graph::{GROUP_BITS, GROUPS, Graph, READ_AHEAD};

/// The cells of a front whose links are followed at once, so that those stay in the nearest cache.
pub const AT_ONCE: usize = 128;
/// The links that are written for every cell. Only one with more takes another turn.
const USUAL_LINKS: usize = 20;

#[derive(Debug, Default)]
pub struct Tagged {
    pub cells: Sieve<u32>,
    pub tags: Sieve<u32>,
}

impl Tagged {
    pub fn clear(&mut self) {
        self.cells.clear();
        self.tags.clear();
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.cells.items().len()
    }

    #[inline(always)]
    pub fn push(&mut self, cell: u32, tag: u32) {
        self.cells.push_if(true, cell);
        self.tags.push_if(true, tag);
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (u32, u32)> + Clone {
        self.part(0..self.len())
    }

    #[inline(always)]
    pub fn part(&self, range: Range<usize>) -> impl Iterator<Item = (u32, u32)> + Clone {
        self.cells.items()[range.clone()].iter().copied().zip(self.tags.items()[range].iter().copied())
    }

    /// Replaces the list by the cells that the `front` lists, each with the tag of its lister.
    #[inline(always)]
    pub fn follow<S: Simd>(&mut self, simd: S, graph: Graph, front: impl Iterator<Item = (u32, u32)>) {
        let (lanes, mut len) = (S::u32s::LEN, 0);
        let turn = USUAL_LINKS.next_multiple_of(lanes);
        self.clear();
        for (cell, tag) in front {
            let (anchors, mut start, end) = graph.row(cell);
            let (anchors, tag) =
                (S::u32s::block_splat(u32x4::load_array_ref(simd, anchors)), S::u32s::splat(simd, tag));
            loop {
                let steps = &graph.steps[start..][..READ_AHEAD];
                let (cells, tags) = (self.cells.room_at(len, READ_AHEAD), self.tags.room_at(len, READ_AHEAD));
                for first in (0..turn).step_by(lanes) {
                    let steps = S::u32s::from_slice(simd, &steps[first..][..lanes]);
                    let bytes = (steps & (GROUPS as u32 - 1)) * 0x0404_0404 + u32::from_ne_bytes([0, 1, 2, 3]);
                    let distance = (steps.cast_signed() >> GROUP_BITS).cast_unsigned();
                    (anchors.swizzle_dyn_within_blocks(bytes.to_bytes()) + distance)
                        .store_slice(&mut cells[first..][..lanes]);
                    tag.store_slice(&mut tags[first..][..lanes]);
                }
                len += turn.min(end - start);
                start += turn;
                if start >= end {
                    break;
                }
            }
        }
        self.cells.keep(len);
        self.tags.keep(len);
    }

    /// Appends those of another list whose `keys` lie in `wanted`.
    #[inline(always)]
    pub fn sift<S: Simd>(&mut self, simd: S, from: &Self, keys: &Sieve<u32>, wanted: Range<u32>) {
        let (lanes, len) = (S::u32s::LEN, from.len());
        let (cells, tags, mut count) = (self.cells.room(len + lanes), self.tags.room(len + lanes), 0);
        let [keys, from_cells, from_tags] =
            [keys, &from.cells, &from.tags].map(|list| list.padded(lanes).chunks_exact(lanes));
        let mut places = S::u32s::from_fn(simd, |lane| lane as u32);
        for ((keys, from_cells), from_tags) in keys.zip(from_cells).zip(from_tags) {
            let is_wanted = (S::u32s::from_slice(simd, keys) - wanted.start).simd_lt(wanted.end - wanted.start);
            let passes = is_wanted & places.simd_lt(len as u32);
            S::u32s::from_slice(simd, from_cells).compress(passes).store_slice(&mut cells[count..][..lanes]);
            S::u32s::from_slice(simd, from_tags).compress(passes).store_slice(&mut tags[count..][..lanes]);
            count += passes.to_bitmask().count_ones() as usize;
            places += lanes as u32;
        }
        self.cells.keep(count);
        self.tags.keep(count);
    }
}
