//! Prefix sums.

// CubeCL generates undocumented public items beside a public function.
#![allow(missing_docs)]

use ferreco_core::prelude::*;

use crate::{Buffer, Grid, Result, Stream, launch};

const THREADS: u32 = 256;
const PER_THREAD: usize = 4;
const TILE: usize = THREADS as usize * PER_THREAD;
/// Enough for 1024 threads in planes of four.
const MOST_PLANES: usize = 256;

/// The sum of `value` over the threads before this one in its block, and over all of them. Every thread must call it.
#[cube]
pub fn block_scan(value: u32) -> (u32, u32) {
    let mut plane_totals = Shared::<[u32]>::new_slice(MOST_PLANES);
    let plane = UNIT_POS / PLANE_DIM;
    let inclusive = plane_inclusive_sum(value);
    if UNIT_POS_PLANE == PLANE_DIM - 1 {
        plane_totals[plane as usize] = inclusive;
    }
    sync_cube();
    let mut before = inclusive - value;
    let mut total = 0u32;
    for other in 0..CUBE_DIM / PLANE_DIM {
        let sum = plane_totals[other as usize];
        total += sum;
        if other < plane {
            before += sum;
        }
    }
    sync_cube();
    (before, total)
}

impl Stream {
    /// The sum of the counts before each one, and last the sum of all.
    pub fn scan(&self, counts: &Buffer<u32>) -> Result<Buffer<u32>> {
        let offsets = self.empty(counts.count() + 1)?;
        let tiles = self.empty::<u32>(offsets.count().bound().div_ceil(TILE))?;
        let each_tile = Grid::blocks(tiles.count(), THREADS);
        if tiles.count().bound() > 1 {
            launch!(self, each_tile, sum_tiles(counts, tiles))?;
            launch!(self, Grid::blocks(1, THREADS), scan_tiles(tiles))?;
        }
        launch!(self, each_tile, scan_within_tiles(counts, tiles, offsets)).map(|()| offsets)
    }
}

#[cube]
fn first_of_thread() -> usize {
    CUBE_POS * TILE + UNIT_POS as usize * PER_THREAD
}

#[cube]
fn sum_of_thread(counts: &[u32]) -> u32 {
    let mut sum = 0u32;
    for item in first_of_thread()..(first_of_thread() + PER_THREAD).min(counts.len()) {
        sum += counts[item];
    }
    sum
}

#[cube]
fn sum_tiles(counts: &[u32], tiles: &mut [u32]) {
    let (_, total) = block_scan(sum_of_thread(counts));
    if UNIT_POS == 0 {
        tiles[CUBE_POS] = total;
    }
}

/// Sums stop growing a little past 2^31, so that a total that is too large never passes for a small one.
#[cube]
fn scan_tiles(tiles: &mut [u32]) {
    let mut carried = 0u32;
    for round in 0..tiles.len().div_ceil(CUBE_DIM as usize) {
        let tile = round * CUBE_DIM as usize + UNIT_POS as usize;
        let mut sum = 0u32;
        if tile < tiles.len() {
            sum = tiles[tile];
        }
        let (before, total) = block_scan(sum);
        if tile < tiles.len() {
            tiles[tile] = carried + before;
        }
        carried = (carried + total).min(0x8000_0001u32);
    }
}

#[cube]
fn scan_within_tiles(counts: &[u32], tiles: &[u32], offsets: &mut [u32]) {
    let (before, _) = block_scan(sum_of_thread(counts));
    let mut offset = before;
    if CUBE_POS > 0 {
        offset += tiles[CUBE_POS];
    }
    for item in first_of_thread()..(first_of_thread() + PER_THREAD).min(offsets.len()) {
        offsets[item] = offset;
        if item < counts.len() {
            offset += counts[item];
        }
    }
}
