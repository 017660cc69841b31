//! Finds the blocks that may be in reach of some seeds, by the boxes round them.

use fearless_simd::prelude::*;
use ferreco_core::math::max;

use super::layout::{Block, Seed};
use crate::rules::{Bounds, Point};

/// This many consecutive seeds search together.
pub const PARTY: usize = 8;
/// This many consecutive blocks have a box round their boxes, which rules them all out at once.
const RUN: usize = 32;
/// Up to this many blocks, trying them all is quicker than a search.
const FEW_BLOCKS: usize = 2;

#[derive(Debug, Default)]
pub struct Search {
    /// Each block's box and number; nothing if there are few.
    boxes: Vec<(Bounds, u32)>,
    runs: Vec<Bounds>,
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
                self.boxes.push((bounds_of(simd, &blocks[block as usize]), block));
            }
        }
        self.runs.clear();
        for run in self.boxes.chunks(RUN) {
            let bounds = self.runs.push_mut(run[0].0);
            for (block, _) in run {
                bounds.include(block.low);
                bounds.include(block.high);
            }
        }
    }

    #[inline(always)]
    pub fn near(&mut self, party: &[Seed]) -> &[u32] {
        if self.boxes.is_empty() {
            return &self.found;
        }
        let (mut bounds, mut reach_squared) = (Bounds::of(party[0].anchor), 0.0);
        for seed in party {
            bounds.include(seed.anchor);
            reach_squared = max(reach_squared, seed.reach_squared);
        }
        let (found, mut count) = (&mut self.found[..], 0);
        let is_near = |other: Bounds| bounds.gap_squared(other) < reach_squared;
        for (&run, boxes) in self.runs.iter().zip(self.boxes.chunks(RUN)) {
            if is_near(run) {
                for &(other, block) in boxes {
                    found[count] = block;
                    count += usize::from(is_near(other));
                }
            }
        }
        &found[..count]
    }
}

#[inline(always)]
fn bounds_of<S: Simd>(simd: S, block: &Block) -> Bounds {
    let (x, y, z) = (block.x.vector(simd), block.y.vector(simd), block.z.vector(simd));
    Bounds {
        low: Point { x: x.reduce_min(), y: y.reduce_min(), z: z.reduce_min() },
        high: Point { x: x.reduce_max(), y: y.reduce_max(), z: z.reduce_max() },
    }
}
