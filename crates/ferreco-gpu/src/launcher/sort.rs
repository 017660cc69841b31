//! Stable sorting and grouping by integer keys: a radix sort, eight bits at a time. One launch counts the digits of all
//! passes, and each pass is one more.

use ferreco_core::prelude::*;

use super::chain::{self, draw_tile, sum_before};
use super::scan::{THREADS, block_scan};
use crate::{Bisection, Buffer, Grid, Len, Result, Stream, launch};

/// A block has a thread for each digit.
const DIGITS: usize = THREADS;
const DIGIT_BITS: u32 = DIGITS.ilog2();
const MOST_PASSES: usize = (u64::BITS / DIGIT_BITS) as usize;
/// A block takes its tile in rounds of an item for each thread.
const ROUNDS: usize = 8;
const TILE: usize = ROUNDS * THREADS;
const WORDS_OF_ROUND: usize = THREADS / 32;

/// Items in rows: row `r` holds `items[offsets[r]..offsets[r + 1]]`.
pub struct Groups {
    /// Where each row starts, and where the last one ends.
    pub offsets: Buffer<u32>,
    /// The numbers of the items. Those in no row come last.
    pub items: Buffer<u32>,
}

/// The parts of each item's whole key: its row, and then the low `bits` of its own key. Either list may be empty.
#[rule(device)]
struct Parts<'a> {
    rows: &'a [u32],
    last_row: u32,
    keys: &'a [u64],
    bits: u32,
}

/// The items in their order so far, with their whole keys.
#[rule(device)]
struct Order<'a> {
    items: &'a mut [u32],
    keys: &'a mut [u64],
}

impl Stream {
    /// The numbers of the items in the order of the lowest `bits` of their keys. Equal keys keep their order.
    pub fn sort(&self, keys: &Buffer<u64>, bits: u32) -> Result<Buffer<u32>> {
        let parts = PartsOnDevice { rows: self.empty(0)?, last_row: 0, keys: keys.clone(), bits };
        Ok(self.radix_sort(&parts, keys.count())?.items)
    }

    /// Puts each item in the row that it names, in ascending order. A row of `rows` or more is none.
    pub fn group(&self, row_of_item: &Buffer<u32>, rows: impl Into<Len>) -> Result<Groups> {
        self.group_sorted(row_of_item, rows, &self.empty(0)?, 0)
    }

    /// The same, with each row sorted as by [`Self::sort`]. Panics unless a row and a key fit 64 bits together.
    pub fn group_sorted(
        &self,
        row_of_item: &Buffer<u32>,
        rows: impl Into<Len>,
        keys: &Buffer<u64>,
        bits: u32,
    ) -> Result<Groups> {
        let rows = rows.into();
        let offsets = self.empty(rows + 1)?;
        let parts =
            PartsOnDevice { rows: row_of_item.clone(), last_row: rows.bound() as u32, keys: keys.clone(), bits };
        let OrderOnDevice { items, keys } = self.radix_sort(&parts, row_of_item.count())?;
        launch!(self, Grid::threads(offsets.count()), find_row(keys, bits, offsets))?;
        Ok(Groups { offsets, items })
    }

    fn radix_sort(&self, parts: &PartsOnDevice, count: Len) -> Result<OrderOnDevice> {
        let bits = parts.bits + (u32::BITS - parts.last_row.leading_zeros());
        assert!(parts.bits < u64::BITS && bits <= u64::BITS, "a whole key has 64 bits");
        let passes = bits.div_ceil(DIGIT_BITS) as usize;
        let tiles = count.bound().div_ceil(TILE);
        let each_tile = Grid::blocks(tiles, THREADS as u32);
        let new_order = || -> Result<_> { Ok(OrderOnDevice { items: self.empty(count)?, keys: self.empty(count)? }) };
        let (mut order, mut next) = (new_order()?, new_order()?);
        let totals = self.zeros::<u32>(passes * DIGITS)?;
        launch!(self, each_tile, count_digits(parts, order, totals))?;
        for pass in 0..passes {
            let chain = chain::new(self, tiles, DIGITS)?;
            launch!(self, each_tile, sort_by_digit(order.items, order.keys, pass, totals, chain, next))?;
            std::mem::swap(&mut order, &mut next);
        }
        Ok(order)
    }
}

#[cube]
fn whole_key(parts: &Parts<'_>, item: usize) -> u64 {
    let mut key = 0u64;
    if item < parts.rows.len() {
        key = (parts.rows[item].min(parts.last_row) as u64) << (parts.bits as u64);
    }
    if item < parts.keys.len() {
        key |= parts.keys[item] & ((1u64 << (parts.bits as u64)) - 1u64);
    }
    key
}

#[cube]
fn digit_of(key: u64, pass: usize) -> usize {
    (key >> ((pass as u32 * DIGIT_BITS) as u64)) as usize % DIGITS
}

/// Starts the order, and counts the items that have each digit in each pass.
#[cube]
fn count_digits(parts: &Parts<'_>, order: &mut Order<'_>, totals: &mut [Atomic<u32>]) {
    let thread = UNIT_POS as usize;
    let passes = totals.len() / DIGITS;
    let in_tile = Shared::<[Atomic<u32>]>::new_slice(MOST_PASSES * DIGITS);
    for pass in 0..passes {
        in_tile[pass * DIGITS + thread].store(0u32);
    }
    sync_cube();
    for item in range_stepped(CUBE_POS * TILE + thread, ((CUBE_POS + 1) * TILE).min(order.items.len()), THREADS) {
        let key = whole_key(parts, item);
        order.items[item] = item as u32;
        order.keys[item] = key;
        for pass in 0..passes {
            in_tile[pass * DIGITS + digit_of(key, pass)].fetch_add(1u32);
        }
    }
    sync_cube();
    for pass in 0..passes {
        let count = in_tile[pass * DIGITS + thread].load();
        if count > 0u32 {
            totals[pass * DIGITS + thread].fetch_add(count);
        }
    }
}

/// An item goes behind all those of lesser digits, and behind those of its own digit that come before it.
#[cube]
fn sort_by_digit(
    items: &[u32],
    keys: &[u64],
    pass: usize,
    totals: &[u32],
    chain: &mut [Atomic<u64>],
    sorted: &mut Order<'_>,
) {
    let thread = UNIT_POS as usize;
    let tile = draw_tile(chain);
    let mut own_items = Array::<u32>::new(ROUNDS);
    let mut own_keys = Array::<u64>::new(ROUNDS);
    #[unroll]
    for round in 0..ROUNDS {
        let index = tile * TILE + round * THREADS + thread;
        own_items[round] = 0u32;
        own_keys[round] = 0u64;
        if index < items.len() {
            own_items[round] = items[index];
            own_keys[round] = keys[index];
        }
    }

    // Under each digit, a round has a bit for each thread. Each word of those knows how many items come before it.
    let has_digit = Shared::<[Atomic<u32>]>::new_slice(WORDS_OF_ROUND * DIGITS);
    let mut before_word = Shared::<[u32]>::new_slice(WORDS_OF_ROUND * DIGITS);
    let own_bit = 1u32 << (UNIT_POS % 32);
    let mut ranks = Array::<u32>::new(ROUNDS);
    let mut in_tile = 0u32;
    #[unroll]
    for word in 0..WORDS_OF_ROUND {
        has_digit[word * DIGITS + thread].store(0u32);
    }
    sync_cube();
    #[unroll]
    for round in 0..ROUNDS {
        let own_word = thread / 32 * DIGITS + digit_of(own_keys[round], pass);
        if tile * TILE + round * THREADS + thread < items.len() {
            has_digit[own_word].fetch_or(own_bit);
        }
        sync_cube();
        let in_word = (has_digit[own_word].load() & (own_bit - 1)).count_ones();
        sync_cube();
        #[unroll]
        for word in 0..WORDS_OF_ROUND {
            before_word[word * DIGITS + thread] = in_tile;
            in_tile += has_digit[word * DIGITS + thread].exchange(0u32).count_ones();
        }
        sync_cube();
        ranks[round] = before_word[own_word] + in_word;
    }

    let in_earlier_tiles = sum_before(chain, tile, DIGITS, thread, in_tile) as u32;
    let (of_lesser_digits, _) = block_scan(totals[pass * DIGITS + thread]);
    let mut starts = Shared::<[u32]>::new_slice(DIGITS);
    starts[thread] = of_lesser_digits + in_earlier_tiles;
    sync_cube();
    #[unroll]
    for round in 0..ROUNDS {
        if tile * TILE + round * THREADS + thread < items.len() {
            let index = (starts[digit_of(own_keys[round], pass)] + ranks[round]) as usize;
            sorted.items[index] = own_items[round];
            sorted.keys[index] = own_keys[round];
        }
    }
}

#[cube]
fn find_row(sorted_keys: &[u64], bits: u32, offsets: &mut [u32]) {
    let mut search = Bisection::new(0usize, sorted_keys.len());
    while search.is_open() {
        let middle = search.middle();
        search.narrow(((sorted_keys[middle] >> (bits as u64)) as usize) < ABSOLUTE_POS);
    }
    offsets[ABSOLUTE_POS] = search.found() as u32;
}
