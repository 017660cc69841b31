//! Lists of cells with a tag each, and the two steps of a search that run on vectors: following links, and sifting.
//!
//! Between the two lies a flat loop that looks up each cell. None of the three branches on a cell's number of links.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u32x4;
use ferreco_core::simd::prefetch;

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
    rows: Sieve<Row>,
}

/// Where the links of one cell of a front are.
#[derive(Clone, Copy, Debug, Default)]
struct Row {
    anchors: [u32; GROUPS],
    start: u32,
    len: u32,
    tag: u32,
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
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u32, u32)> + Clone {
        self.part(0..self.len())
    }

    #[inline(always)]
    pub fn part(&self, range: Range<usize>) -> impl ExactSizeIterator<Item = (u32, u32)> + Clone {
        self.cells.items()[range.clone()].iter().copied().zip(self.tags.items()[range].iter().copied())
    }

    /// Replaces the list by the cells that the `front` lists, each with the tag of its lister.
    #[inline(always)]
    pub fn follow<S: Simd>(&mut self, simd: S, graph: Graph, front: impl ExactSizeIterator<Item = (u32, u32)>) {
        // The look-ups have a loop of their own, so that many are under way at once.
        let (rows, mut total) = (self.rows.refill(front.len()), 0);
        for (row, (cell, tag)) in rows.iter_mut().zip(front) {
            let (&anchors, start, end) = graph.row(cell);
            prefetch(graph.steps, start);
            prefetch(graph.steps, start + READ_AHEAD - 1);
            *row = Row { anchors, start: start as u32, len: (end - start) as u32, tag };
            total += end - start;
        }
        let (lanes, mut done) = (S::u32s::LEN, 0);
        let (cells, tags) =
            (self.cells.refill_with_room(total, READ_AHEAD), self.tags.refill_with_room(total, READ_AHEAD));
        for row in rows {
            let anchors = S::u32s::block_splat(u32x4::load_array_ref(simd, &row.anchors));
            let mut skipped = 0;
            loop {
                let turn = ..USUAL_LINKS.next_multiple_of(lanes);
                let steps = graph.steps[row.start as usize + skipped..][turn].chunks_exact(lanes);
                let cells = cells[done + skipped..][turn].chunks_exact_mut(lanes);
                let tags = tags[done + skipped..][turn].chunks_exact_mut(lanes);
                for ((steps, cells), tags) in steps.zip(cells).zip(tags) {
                    let steps = S::u32s::from_slice(simd, steps);
                    let bytes = (steps & (GROUPS as u32 - 1)) * 0x0404_0404 + u32::from_ne_bytes([0, 1, 2, 3]);
                    let distance = (steps.cast_signed() >> GROUP_BITS).cast_unsigned();
                    (anchors.swizzle_dyn_within_blocks(bytes.to_bytes()) + distance).store_slice(cells);
                    S::u32s::splat(simd, row.tag).store_slice(tags);
                }
                skipped += turn.end;
                if skipped >= row.len as usize {
                    break;
                }
            }
            done += row.len as usize;
        }
    }

    /// Appends those of another list whose `keys` lie in `wanted`.
    #[inline(always)]
    pub fn sift<S: Simd>(&mut self, simd: S, from: &Self, keys: &Sieve<u32>, wanted: Range<u32>) {
        let (lanes, len) = (S::u32s::LEN, from.len());
        let (cells, tags, mut count) = (self.cells.room(len + lanes), self.tags.room(len + lanes), 0);
        let from = from.cells.padded(lanes).chunks_exact(lanes).zip(from.tags.padded(lanes).chunks_exact(lanes));
        let mut places = S::u32s::from_fn(simd, |lane| lane as u32);
        for (keys, (from_cells, from_tags)) in keys.padded(lanes).chunks_exact(lanes).zip(from) {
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
