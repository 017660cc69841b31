//! Lets each block of a launch learn the sum over the blocks before it, so that a scan or a pass of a sort is one
//! launch. This is the *decoupled look-back* of Merrill and Garland.
//!
//! A card may start blocks in any order. So a block takes its *tile* of the items by drawing a number when it starts,
//! and only ever waits for lower numbers: those blocks are running, and post their sums before they wait themselves.
//! A post is a single atomic word, so nothing depends on the order in which writes become visible.

use ferreco_core::prelude::*;

use crate::{Buffer, Result, Stream};

// The two low bits of a post say what the rest is the sum of. They are 0 until it is made.
const OWN_TILE: u64 = 1;
const ALL_SO_FAR: u64 = 2;
const KIND_BITS: u64 = 2;

/// The words that the tiles share, if each has so many sums: the number of tiles drawn, and then the posts.
pub(super) fn new(stream: &Stream, tiles: usize, sums: usize) -> Result<Buffer<u64>> {
    stream.zeros(1 + tiles * sums)
}

/// The tile of this block. Every thread must call it, once.
#[cube]
pub(super) fn draw_tile(chain: &mut [Atomic<u64>]) -> usize {
    let mut tile = Shared::<[u32]>::new_slice(1usize);
    if UNIT_POS == 0 {
        tile[0] = chain[0].fetch_add(1u64) as u32;
    }
    sync_cube();
    tile[0] as usize
}

/// Posts one of a tile's `sums`, and gives the total of that one over the earlier tiles.
#[cube]
pub(super) fn sum_before(chain: &mut [Atomic<u64>], tile: usize, sums: usize, which: usize, own: u32) -> u64 {
    let own_post = 1 + tile * sums + which;
    chain[own_post].store(((own as u64) << KIND_BITS) | OWN_TILE);
    let mut before = 0u64;
    let mut tiles_left = tile;
    while tiles_left > 0 {
        let post = chain[1 + (tiles_left - 1) * sums + which].load();
        before += post >> KIND_BITS;
        if (post & ALL_SO_FAR) != 0u64 {
            tiles_left = 0usize;
        } else if (post & OWN_TILE) != 0u64 {
            tiles_left -= 1;
        }
    }
    chain[own_post].store(((before + own as u64) << KIND_BITS) | ALL_SO_FAR);
    before
}
