//! A bit for each possible key in each event. The number of bits set before a key's own is its *rank*, so one bitmap
//! both sorts the keys that are present and looks them up.

// CubeCL generates undocumented public items beside a public function.
#![allow(missing_docs)]

use ferreco_core::NONE;
use ferreco_core::prelude::*;

use crate::{Buffer, Len, Result, Stream};

/// A bitmap whose bits have been counted.
#[rule(device)]
pub struct Ranks<'a> {
    pub bits: &'a [u32],
    /// For each word, and for the end, the number of bits set in the words before it.
    pub before: &'a [u32],
    /// The number of possible keys in an event.
    pub keys: u32,
}

/// A bitmap with no bit set.
pub fn blank(stream: &Stream, events: usize, keys: u32) -> Result<Buffer<u32>> {
    stream.zeros(events * words_for(keys) as usize)
}

/// The ranks, and the number of bits set. `name` is as for [`Stream::count`].
pub fn count(stream: &Stream, name: &'static str, bits: Buffer<u32>, keys: u32) -> Result<(RanksOnDevice, Len)> {
    let (before, total) = stream.count_bits(name, &bits)?;
    Ok((RanksOnDevice { bits, before, keys }, total))
}

/// The words of one event.
#[rule]
pub fn words_for(keys: u32) -> u32 {
    keys / 32 + 1
}

/// The word that has the bit of a key.
#[cube]
pub fn word_of(keys: u32, event: u32, key: u32) -> usize {
    (event * words_for(keys) + key / 32) as usize
}

#[cube]
pub fn set(bits: &mut [Atomic<u32>], keys: u32, event: u32, key: u32) {
    bits[word_of(keys, event, key)].fetch_or(1u32 << (key % 32));
}

/// The number of bits set before that of a key, in the whole batch.
#[cube]
pub fn count_before(ranks: &Ranks<'_>, event: u32, key: u32) -> u32 {
    let word = word_of(ranks.keys, event, key);
    ranks.before[word] + (ranks.bits[word] & ((1u32 << (key % 32)) - 1)).count_ones()
}

/// The rank of a key in the whole batch, or [`NONE`] if its bit is not set.
#[cube]
pub fn rank_of(ranks: &Ranks<'_>, event: u32, key: u32) -> u32 {
    let is_set = (ranks.bits[word_of(ranks.keys, event, key)] & (1u32 << (key % 32))) != 0;
    select(is_set, count_before(ranks, event, key), NONE)
}

/// The number of bits set in the events before this one.
#[cube]
pub fn first_rank(ranks: &Ranks<'_>, event: u32) -> u32 {
    ranks.before[word_of(ranks.keys, event, 0u32)]
}

/// The position of the lowest bit that is set.
#[cube]
pub fn lowest_bit(bits: u32) -> u32 {
    (!bits & (bits - 1u32)).count_ones()
}
