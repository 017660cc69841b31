//! Tables with a row for each cell, in which blocks of cells that look alike share their rows.
//!
//! A calorimeter repeats itself, so its links shrink from many megabytes to a size that stays in the cache. A detector
//! with no regularity just keeps a row for each cell.

use std::collections::HashMap;
use std::hash::Hash;

use ferreco_core::Jagged;

/// The cells in a block: as many as a word of a bitmap has bits.
pub const BLOCK: usize = u64::BITS as usize;

#[derive(Default)]
pub(super) struct Patterns<T> {
    pub rows: Jagged<T>,
    known: HashMap<Jagged<T>, u32>,
}

impl<T: Copy + Eq + Hash> Patterns<T> {
    /// Where the rows of a block start. They are added if they are new.
    pub fn first_row(&mut self, block: &Jagged<T>) -> u32 {
        self.known.get(block).copied().unwrap_or_else(|| {
            let first = self.rows.len() as u32;
            block.rows().for_each(|row| self.rows.push(row.iter().copied()));
            self.known.insert(block.clone(), first);
            first
        })
    }
}

/// The cells of each block.
pub(super) fn blocks(cells: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    (0..cells).step_by(BLOCK).map(move |first| first..cells.min(first + BLOCK))
}
