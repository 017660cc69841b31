//! Sums of floats in a fixed order, over rows of any length.
//!
//! Only one thread can add up a row, if the sum is to have the CPU's bits. It need not fetch the terms, though, which
//! takes fifty times longer than adding them. A block fetches a tile at a time, and its threads then take a row each.

use ferreco_core::prelude::*;

use crate::{Buffer, Grid, Len, Result, Stream, first_row_from, launch};

const THREADS: usize = 128;
const PER_THREAD: usize = 8;
const TILE: usize = THREADS * PER_THREAD;
/// A block takes the rows that start among so many items.
const SPAN: usize = 2 * TILE;

impl Stream {
    /// Adds up the items of each row in their order, starting from 0. `terms` has a whole list of items for each of
    /// some `quantities`, one list after another. The result has such a list of rows for each.
    pub fn sum_rows(
        &self,
        rows: Len,
        offsets: &Buffer<u32>,
        terms: &Buffer<f64>,
        quantities: usize,
    ) -> Result<Buffer<f64>> {
        let sums = self.zeros(rows * quantities)?;
        let spans = (terms.count().bound() / quantities).div_ceil(SPAN);
        let grid = Grid::blocks(spans * quantities, THREADS as u32);
        launch!(self, grid, sum_rows(offsets, terms, quantities, sums)).map(|()| sums)
    }
}

#[cube]
fn sum_rows(offsets: &[u32], terms: &[f64], quantities: usize, sums: &mut [f64]) {
    let thread = UNIT_POS as usize;
    let first_term = CUBE_POS % quantities * (terms.len() / quantities);
    let first_sum = CUBE_POS % quantities * (offsets.len() - 1);
    let first_row = first_row_from(offsets, CUBE_POS / quantities * SPAN);
    let end_row = first_row_from(offsets, (CUBE_POS / quantities + 1) * SPAN);
    let end = offsets[end_row] as usize;
    let mut in_tile = Shared::<[f64]>::new_slice(TILE);
    let mut row = first_row + thread;
    let mut sum = 0.0f64;
    for tile_start in range_stepped(offsets[first_row] as usize, end, TILE) {
        let mut fetched = Array::<f64>::new(PER_THREAD);
        #[unroll]
        for step in 0..PER_THREAD {
            fetched[step] = terms[first_term + (tile_start + step * THREADS + thread).min(end - 1)];
        }
        #[unroll]
        for step in 0..PER_THREAD {
            in_tile[step * THREADS + thread] = fetched[step];
        }
        sync_cube();
        while row < end_row {
            let row_end = offsets[row + 1] as usize;
            for item in (offsets[row] as usize).max(tile_start)..row_end.min(tile_start + TILE) {
                sum += in_tile[item - tile_start];
            }
            if row_end > tile_start + TILE {
                break;
            }
            sums[first_sum + row] = sum;
            sum = 0.0f64;
            row += THREADS;
        }
        sync_cube();
    }
}
