//! Orders points of a plane into blocks, so that those in a window are found without trying the rest.
//!
//! The points are cut into *strips* along the first coordinate, and each strip into blocks along the second.

use std::ops::Range;

use ferreco_core::lanes::LANES;
use ferreco_core::sort_key::{key, key_tie, key_value};

/// There are this many times as many strips as a strip has blocks. It affects only the speed.
const STRIPS_PER_BLOCK: usize = 4;

/// The least and the greatest value of a coordinate.
type Extent = [f32; 2];

#[derive(Debug, Default)]
pub struct Windows {
    strips: Vec<Extent>,
    /// By strip.
    blocks_of: Vec<Range<usize>>,
    blocks: Vec<Extent>,
}

impl Windows {
    pub fn clear(&mut self) {
        self.strips.clear();
        self.blocks_of.clear();
        self.blocks.clear();
    }

    /// Adds a set of points, and gives its strips. The tie-break of each key is a point's index, and the keys are sorted
    /// so that each [`LANES`] of them are the next block.
    #[inline(always)]
    pub fn add(&mut self, keys: &mut [u64], coordinate: impl Fn(u32, usize) -> f32) -> Range<usize> {
        let sort = |keys: &mut [u64], axis| {
            keys.iter_mut().for_each(|own| *own = key(coordinate(key_tie(*own), axis), key_tie(*own)));
            keys.sort_unstable();
        };
        let extent = |keys: &[u64]| [keys[0], keys[keys.len() - 1]].map(key_value);
        let first_strip = self.strips.len();
        let strip_points = LANES * (keys.len() / LANES / STRIPS_PER_BLOCK).isqrt().max(1);
        sort(keys, 0);
        for strip in keys.chunks_mut(strip_points) {
            self.strips.push(extent(strip));
            sort(strip, 1);
            let first_block = self.blocks.len();
            self.blocks.extend(strip.chunks(LANES).map(extent));
            self.blocks_of.push(first_block..self.blocks.len());
        }
        first_strip..self.strips.len()
    }

    /// For each of these `strips` that comes within `reach` of `centre` in the first coordinate, its blocks.
    #[inline(always)]
    pub fn strips_near(&self, strips: Range<usize>, centre: f32, reach: f32) -> &[Range<usize>] {
        &self.blocks_of[overlapping(&self.strips, strips, centre, reach)]
    }

    /// Those `blocks` of a strip that do so in the second.
    #[inline(always)]
    pub fn blocks_near(&self, blocks: Range<usize>, centre: f32, reach: f32) -> Range<usize> {
        overlapping(&self.blocks, blocks, centre, reach)
    }
}

#[inline(always)]
fn overlapping(extents: &[Extent], among: Range<usize>, centre: f32, reach: f32) -> Range<usize> {
    let first = among.start + extents[among.clone()].partition_point(|&[_, high]| high < centre - reach);
    first..first + extents[first..among.end].iter().take_while(|&&[low, _]| low <= centre + reach).count()
}

#[test]
fn a_window_has_all_its_points_and_few_others() {
    // A grid of 100 by 100 points.
    let coordinate = |index: u32, axis| [index % 100, index / 100][axis] as f32;
    let (mut windows, mut keys) = (Windows::default(), Vec::from_iter(0..10_000));
    let strips = windows.add(&mut keys, coordinate);
    let blocks =
        windows.strips_near(strips, 40.0, 2.0).iter().flat_map(|own| windows.blocks_near(own.clone(), 7.0, 1.0));
    let found = Vec::from_iter(blocks.flat_map(|block| &keys[block * LANES..][..LANES]).map(|&own| key_tie(own)));
    assert!((6..=8).all(|row| (38..=42).all(|column| found.contains(&(100 * row + column)))));
    assert!(found.len() <= 8 * LANES);
}
