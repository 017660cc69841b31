//! Binary search within a kernel.

// CubeCL generates undocumented public items beside a public function.
#![allow(missing_docs)]

use ferreco_core::prelude::*;

/// Finds the first index at which a condition, which holds up to some point, fails. Kernels have no closures, so the
/// caller runs the loop:
///
/// ```text
/// let mut search = Bisection::new(0, count);
/// while search.is_open() {
///     search.narrow(key_at(search.middle()) < wanted);
/// }
/// search.found()
/// ```
#[derive(CubeType, CubeTypeMut)]
pub struct Bisection {
    start: usize,
    end: usize,
}

#[cube]
impl Bisection {
    /// A search from `start` up to, but not including, `end`.
    pub fn new(start: usize, end: usize) -> Bisection {
        Bisection { start, end }
    }

    pub fn is_open(&self) -> bool {
        self.start < self.end
    }

    /// The index to try next.
    pub fn middle(&self) -> usize {
        (self.start + self.end) / 2
    }

    /// Takes whether the condition holds at the middle.
    pub fn narrow(&mut self, holds: bool) {
        let middle = (self.start + self.end) / 2;
        if holds {
            self.start = middle + 1;
        } else {
            self.end = middle;
        }
    }

    /// The first index at which the condition fails, or the end if there is none.
    pub fn found(&self) -> usize {
        self.start
    }
}

/// The row of a jagged array that holds `item`, given where each row starts and where the last one ends.
#[cube]
pub fn row_of(offsets: &[u32], item: usize) -> usize {
    let mut search = Bisection::new(1usize, offsets.len() - 1);
    while search.is_open() {
        let middle = search.middle();
        search.narrow(offsets[middle] as usize <= item);
    }
    search.found() - 1
}

/// The first index at which an ascending list has at least `value`, or its length if there is none.
#[cube]
pub fn first_not_below(list: &[u32], value: usize) -> usize {
    let mut search = Bisection::new(0usize, list.len());
    while search.is_open() {
        let middle = search.middle();
        search.narrow((list[middle] as usize) < value);
    }
    search.found()
}

/// The first row of a jagged array that starts at `item` or later, or the number of rows if there is none. It deals
/// whole rows to blocks by their work: block `b` takes the rows that start among the items from `b * span` on.
#[cube]
pub fn first_row_from(offsets: &[u32], item: usize) -> usize {
    first_not_below(offsets, item).min(offsets.len() - 1)
}
