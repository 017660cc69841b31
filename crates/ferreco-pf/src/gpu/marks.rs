//! A bit for each cell of each event. Counting the bits before a mark both sorts the marks and finds one.

use ferreco_core::prelude::*;
use ferreco_gpu::{Buffer, Grid, Len, Result, Stream, launch};

use super::NONE;

#[rule(device)]
pub struct Marks<'a> {
    pub bits: &'a [u32],
    /// By word, and one more: the marks before it.
    pub before: &'a [u32],
    pub cells: u32,
}

/// The bits of a batch, with no marks.
pub fn blank(stream: &Stream, events: usize, cells: u32) -> Result<Buffer<u32>> {
    stream.zeros(events * words_for(cells) as usize)
}

/// Counts the marks. `name` is as for [`Stream::count`].
pub fn tally(stream: &Stream, name: &'static str, bits: Buffer<u32>, cells: u32) -> Result<(MarksOnDevice, Len)> {
    let counts = stream.empty::<u32>(bits.count())?;
    launch!(stream, Grid::threads(bits.count()), count_marks(bits, counts))?;
    let (before, total) = stream.count(name, &counts)?;
    Ok((MarksOnDevice { bits, before, cells }, total))
}

#[rule]
fn words_for(cells: u32) -> u32 {
    cells / 32 + 1
}

#[cube]
fn word_of(cells: u32, event: u32, key: u32) -> usize {
    (event * words_for(cells) + key / 32) as usize
}

#[cube]
fn count_marks(bits: &[u32], counts: &mut [u32]) {
    counts[ABSOLUTE_POS] = bits[ABSOLUTE_POS].count_ones();
}

#[cube]
pub fn mark(bits: &mut [Atomic<u32>], cells: u32, event: u32, key: u32) {
    bits[word_of(cells, event, key)].fetch_or(1u32 << (key % 32));
}

/// The number of a mark in the batch, or [`NONE`].
#[cube]
pub fn number_of(marks: &Marks<'_>, event: u32, key: u32) -> u32 {
    let (word, bit) = (word_of(marks.cells, event, key), 1u32 << (key % 32));
    let mut number = NONE.runtime();
    if (marks.bits[word] & bit) != 0 {
        number = marks.before[word] + (marks.bits[word] & (bit - 1)).count_ones();
    }
    number
}

/// The number of marks in the events before this one.
#[cube]
pub fn first_of(marks: &Marks<'_>, event: u32) -> u32 {
    marks.before[word_of(marks.cells, event, 0u32)]
}
