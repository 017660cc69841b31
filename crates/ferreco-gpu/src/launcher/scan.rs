//! Prefix sums, in one launch each.

use ferreco_core::prelude::*;

use super::chain::{self, draw_tile, sum_before};
use super::stream::{Status, Tally, record};
use crate::{Buffer, Grid, Len, Result, Stream, launch};

/// The threads of a block that calls [`block_scan`]. They add up in a square of this side.
pub(super) const THREADS: usize = SIDE * SIDE;
const SIDE: usize = 16;
/// Odd, so that neighbouring threads use different banks of the shared memory.
const PER_THREAD: usize = 15;
const TILE: usize = THREADS * PER_THREAD;
/// Sums stop growing a little past 2^31, so that a total that is too large never passes for a small one.
const TOO_LARGE: u64 = 0x8000_0001;

// What a scan adds up, and what it writes.
const COUNTS_TO_OFFSETS: u32 = 0;
const BITS_TO_OFFSETS: u32 = 1;
const FLAGS_TO_ITEMS: u32 = 2;

impl Stream {
    /// The sum of the counts before each one, and last the sum of all.
    pub fn scan(&self, counts: &Buffer<u32>) -> Result<Buffer<u32>> {
        let offsets = self.empty(counts.count() + 1)?;
        self.launch_scan(COUNTS_TO_OFFSETS, counts, &offsets, Tally::NONE).map(|()| offsets)
    }

    /// Turns each item's count of outputs into offsets (one more than there are items) and their total.
    ///
    /// The total stays on the device. Buffers of that length get the capacity that `name` needed in earlier batches,
    /// with a margin; if that is too little, the kernels that follow do nothing, and the batch is run again.
    pub fn count(&self, name: &'static str, counts: &Buffer<u32>) -> Result<(Buffer<u32>, Len)> {
        let offsets = self.empty(counts.count() + 1)?;
        let total = self.tally(name, |tally| self.launch_scan(COUNTS_TO_OFFSETS, counts, &offsets, tally))?;
        Ok((offsets, total))
    }

    /// The same for the bits that are set in each word.
    pub(super) fn count_bits(&self, name: &'static str, words: &Buffer<u32>) -> Result<(Buffer<u32>, Len)> {
        let offsets = self.empty(words.count() + 1)?;
        let total = self.tally(name, |tally| self.launch_scan(BITS_TO_OFFSETS, words, &offsets, tally))?;
        Ok((offsets, total))
    }

    /// The numbers of the items whose flag is 1 rather than 0, in ascending order. `name` is as for [`Self::count`].
    pub fn select(&self, name: &'static str, flags: &Buffer<u32>) -> Result<Buffer<u32>> {
        let chosen = self.empty(flags.count())?;
        let total = self.tally(name, |tally| self.launch_scan(FLAGS_TO_ITEMS, flags, &chosen, tally))?;
        Ok(chosen.slice(0, Len { bound: total.bound.min(flags.count().bound), ..total }))
    }

    fn launch_scan(&self, kind: u32, input: &Buffer<u32>, output: &Buffer<u32>, tally: Tally) -> Result<()> {
        let tiles = input.count().bound() / TILE + 1;
        let chain = chain::new(self, tiles, 1)?;
        launch!(self, Grid::blocks(tiles, THREADS as u32), scan((), kind, input, chain, tally, output))
    }
}

/// The sum of `value` over the threads before this one in its block, and over all of them. Every thread must call it.
///
/// It uses no shuffles: CubeCL has them act on whichever threads of a warp happen to be together.
#[cube]
pub(super) fn block_scan(value: u32) -> (u32, u32) {
    // Each row of the square has one more entry, for its total.
    let mut square = Shared::<[u32]>::new_slice(SIDE * (SIDE + 1));
    let thread = UNIT_POS as usize;
    let own_row = thread / SIDE;
    square[thread + own_row] = value;
    sync_cube();
    if thread < SIDE {
        let mut sum = 0u32;
        #[unroll]
        for column in 0..SIDE {
            let entry = square[thread * (SIDE + 1) + column];
            square[thread * (SIDE + 1) + column] = sum;
            sum = sum.saturating_add(entry);
        }
        square[thread * (SIDE + 1) + SIDE] = sum;
    }
    sync_cube();
    let mut before = square[thread + own_row];
    let mut total = 0u32;
    #[unroll]
    for row in 0..SIDE {
        let sum = square[row * (SIDE + 1) + SIDE];
        total = total.saturating_add(sum);
        before += select(row < own_row, sum, 0u32);
    }
    sync_cube();
    (before, total)
}

/// Neighbouring threads read and write neighbouring items. In between, each sums a stretch of the tile.
#[cube]
fn scan(
    status: &mut Status<'_>,
    kind: u32,
    input: &[u32],
    chain: &mut [Atomic<u64>],
    tally: Tally,
    output: &mut [u32],
) {
    let thread = UNIT_POS as usize;
    let tile = draw_tile(chain);
    let mut in_tile = Shared::<[u32]>::new_slice(TILE);
    let mut before_tile = Shared::<[u32]>::new_slice(1usize);

    let mut values = Array::<u32>::new(PER_THREAD);
    #[unroll]
    for step in 0..PER_THREAD {
        let item = tile * TILE + step * THREADS + thread;
        values[step] = 0u32;
        if item < input.len() {
            values[step] = input[item];
        }
    }
    #[unroll]
    for step in 0..PER_THREAD {
        in_tile[step * THREADS + thread] = select(kind == BITS_TO_OFFSETS, values[step].count_ones(), values[step]);
    }
    sync_cube();

    let mut stretch = 0u32;
    #[unroll]
    for step in 0..PER_THREAD {
        stretch = stretch.saturating_add(in_tile[thread * PER_THREAD + step]);
    }
    let (before, total) = block_scan(stretch);
    if thread == 0 {
        let earlier = sum_before(chain, tile, 1usize, 0usize, total);
        before_tile[0] = earlier.min(TOO_LARGE) as u32;
        // All threads of the launch have begun by now, so it is safe to stop later kernels.
        if tile + 2 == chain.len() {
            record(status, tally, (earlier + total as u64).min(TOO_LARGE) as u32);
        }
    }
    let mut offset = before;
    #[unroll]
    for step in 0..PER_THREAD {
        let count = in_tile[thread * PER_THREAD + step];
        in_tile[thread * PER_THREAD + step] = offset;
        offset += count;
    }
    sync_cube();

    #[unroll]
    for step in 0..PER_THREAD {
        let item = tile * TILE + step * THREADS + thread;
        let offset = before_tile[0] + in_tile[step * THREADS + thread];
        if kind == FLAGS_TO_ITEMS {
            if values[step] != 0u32 {
                output[offset as usize] = item as u32;
            }
        } else if item < output.len() {
            output[item] = offset;
        }
    }
}
