//! Sorts the measurements of one event.

use ferreco_core::Jagged;
use ferreco_core::lanes::{LANES, Tile, consecutive, lanes};
use ferreco_core::simd::{Simd, simd};

use super::rules::*;
use crate::fit_model::MeasurementTile;
use crate::measurements::cpu::EventMeasurements;

#[derive(Clone, Debug, Default)]
pub struct Bins {
    pub per_surface: u32,
    /// The indices of the measurements in each bin of each surface.
    pub all: Jagged<u32>,
    bin_of: Vec<u32>,
}

impl Bins {
    #[simd]
    pub fn fill<S: Simd>(&mut self, simd: S, measurements: &EventMeasurements, surfaces: usize) {
        let count = measurements.sources.len();
        let bins = bins_per_surface(count as u32, surfaces as u32);
        self.per_surface = bins;
        self.bin_of.clear();
        for start in (0..count).step_by(LANES) {
            let indices = consecutive(start, count);
            let gathered = MeasurementTile::gather(simd, &measurements.all, &indices);
            let sources = Tile::gather(simd, &measurements.sources, &indices);
            let own = lanes!(|lane| sources.at(lane).surface * bins + bin_of(gathered.at(lane).position, bins));
            self.bin_of.extend_from_slice(&own);
        }
        self.all.group(surfaces * bins as usize, self.bin_of[..count].iter().copied().zip(0..));
    }

    #[inline(always)]
    pub fn entries(&self, surface: u32, range: BinRange) -> Entries {
        entries_in(range, &self.all.offsets, surface * self.per_surface, self.per_surface)
    }
}

impl Entries {
    /// Calls `visit` with the first entry of each run of up to sixteen, and with the number left from there on.
    #[inline(always)]
    pub fn in_tiles(self, mut visit: impl FnMut(usize, usize)) {
        let mut start = self.start as usize;
        let mut end = self.end as usize;
        let mut wraps = self.wrap_end > self.wrap_start;
        loop {
            while start < end {
                visit(start, end - start);
                start += LANES;
            }
            if !std::mem::take(&mut wraps) {
                return;
            }
            start = self.wrap_start as usize;
            end = self.wrap_end as usize;
        }
    }
}
