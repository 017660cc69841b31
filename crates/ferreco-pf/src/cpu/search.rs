//! Finds the blocks that may be in reach of some seeds, by the boxes round them.

use fearless_simd::prelude::*;
use ferreco_core::math::{max, min};

use super::layout::{Block, Seed};
use crate::rules::Point;

/// This many consecutive seeds search together.
pub const PARTY: usize = 8;
/// Up to this many blocks, trying them all is quicker than a search.
const FEW_BLOCKS: usize = 2;

#[derive(Debug, Default)]
pub struct Search {
    /// Each block's box and number; nothing if there are few.
    boxes: Vec<(Bounds, u32)>,
    found: Vec<u32>,
}

impl Search {
    /// Prepares to search the blocks from `first` on.
    #[inline(always)]
    pub fn start<S: Simd>(&mut self, simd: S, blocks: &[Block], first: usize) {
        self.boxes.clear();
        self.found.clear();
        self.found.extend(first as u32..blocks.len() as u32);
        if self.found.len() > FEW_BLOCKS {
            for &block in &self.found {
                self.boxes.push((Bounds::of_block(simd, &blocks[block as usize]), block));
            }
        }
    }

    #[inline(always)]
    pub fn near(&mut self, party: &[Seed]) -> &[u32] {
        if self.boxes.is_empty() {
            return &self.found;
        }
        let (mut bounds, mut reach_squared) = (Bounds { low: [f32::MAX; 3], high: [f32::MIN; 3] }, 0.0);
        for seed in party {
            bounds.include(seed.anchor);
            reach_squared = max(reach_squared, seed.reach_squared);
        }
        let (found, mut count) = (&mut self.found[..], 0);
        for (other, block) in &self.boxes {
            found[count] = *block;
            count += usize::from(bounds.gap(other).square() < reach_squared);
        }
        &found[..count]
    }
}

/// A box along the axes.
#[derive(Clone, Copy, Debug)]
struct Bounds {
    low: [f32; 3],
    high: [f32; 3],
}

impl Bounds {
    #[inline(always)]
    fn of_block<S: Simd>(simd: S, block: &Block) -> Self {
        let (x, y, z) = (block.x.vector(simd), block.y.vector(simd), block.z.vector(simd));
        Self {
            low: [x.reduce_min(), y.reduce_min(), z.reduce_min()],
            high: [x.reduce_max(), y.reduce_max(), z.reduce_max()],
        }
    }

    #[inline(always)]
    fn include(&mut self, point: Point) {
        for (axis, value) in [point.x, point.y, point.z].into_iter().enumerate() {
            (self.low[axis], self.high[axis]) = (min(self.low[axis], value), max(self.high[axis], value));
        }
    }

    #[inline(always)]
    fn gap(&self, other: &Self) -> Point {
        let along = |axis: usize| max(max(self.low[axis] - other.high[axis], other.low[axis] - self.high[axis]), 0.0);
        Point { x: along(0), y: along(1), z: along(2) }
    }
}
