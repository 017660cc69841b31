//! Sorts by distinct small keys without comparing: an item's place is the number of marks before its own in a bitmap.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::lanes::{ones, room};

const WORD: usize = u64::BITS as usize;

/// The bitmaps are empty between calls.
#[derive(Debug, Default)]
pub struct Sorter {
    marks: Vec<u64>,
    /// A flag for each word of `marks` that is in use, so that a few items cost little however many keys there are.
    used: Vec<u8>,
    /// By word of `marks`: the marks before it.
    before: Vec<u32>,
}

impl Sorter {
    /// Copies `items`, whose keys are below `keys`, to `sorted`.
    #[inline(always)]
    pub fn sort<S: Simd, T: Copy>(
        &mut self,
        simd: S,
        keys: usize,
        items: &[T],
        key: impl Fn(T) -> u32,
        sorted: &mut [T],
    ) {
        let words = keys.div_ceil(WORD);
        let (marks, before) = (room(&mut self.marks, words), room(&mut self.before, words));
        let used = room(&mut self.used, words.next_multiple_of(WORD));
        let word_and_bit = |item| (key(item) as usize / WORD, 1u64 << (key(item) as usize % WORD));
        for &item in items {
            let (word, bit) = word_and_bit(item);
            marks[word] |= bit;
            used[word] = 1;
        }
        let mut count = 0;
        for (group, used) in used.as_chunks_mut::<WORD>().0.iter_mut().enumerate() {
            let flags = u8x64::load_array(simd, std::mem::replace(used, [0; WORD]));
            for word in ones(flags.simd_eq(1).to_bitmask()).map(|word| group * WORD + word) {
                before[word] = count;
                count += marks[word].count_ones();
            }
        }
        for &item in items {
            let (word, bit) = word_and_bit(item);
            sorted[(before[word] + (marks[word] & (bit - 1)).count_ones()) as usize] = item;
        }
        for &item in items {
            marks[word_and_bit(item).0] = 0;
        }
    }
}
