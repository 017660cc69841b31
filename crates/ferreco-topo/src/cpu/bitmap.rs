//! A set of cells. Listing it puts them in ascending order.

use fearless_simd::prelude::*;
use fearless_simd::u64x8;
use ferreco_core::simd::simd;

use super::scratch::Sieve;
use crate::detector::patterns::BLOCK;

#[derive(Debug, Default)]
pub struct Bitmap {
    pub words: Vec<u64>,
}

/// The words that are looked at together, so that the empty parts of a detector cost next to nothing.
const STRIDE: usize = 8;

impl Bitmap {
    pub fn reset(&mut self, cells: usize) {
        self.words.clear();
        self.words.resize(cells.div_ceil(BLOCK).next_multiple_of(STRIDE), 0);
    }

    #[inline(always)]
    pub fn insert(&mut self, cell: u32) {
        self.words[cell as usize / BLOCK] |= 1 << (cell as usize % BLOCK);
    }

    pub fn remove(&mut self, cell: u32) {
        self.words[cell as usize / BLOCK] &= !(1 << (cell as usize % BLOCK));
    }
}

/// Lists a set that has `count` cells.
#[simd]
pub fn list<S: Simd>(simd: S, set: &Bitmap, count: usize, cells: &mut Sieve<u32>) {
    cells.clear();
    let (lanes, mut done) = (S::u32s::LEN, 0);
    let (room, places) = (cells.room(count + lanes), S::u32s::from_fn(simd, |lane| lane as u32));
    for (stretch, words) in set.words.as_chunks::<STRIDE>().0.iter().enumerate() {
        let mut used = u64x8::load_array_ref(simd, words).simd_ne(0).to_bitmask();
        while used != 0 {
            let word = used.trailing_zeros() as usize % STRIDE;
            used &= used - 1;
            for first in (0..BLOCK).step_by(lanes) {
                let bits = words[word] >> first & ((1 << lanes) - 1);
                let cells = places + ((stretch * STRIDE + word) * BLOCK + first) as u32;
                cells.compress(S::mask32s::from_bitmask(simd, bits)).store_slice(&mut room[done..][..lanes]);
                done += bits.count_ones() as usize;
            }
        }
    }
    cells.keep(count);
}
