//! Keeps the hits that reach their thresholds, in the order of their cells' ranks.

use fearless_simd::prelude::*;
use ferreco_core::simd::simd;

use super::NONE;
use super::lanes::{Lanes, ones, room};
use super::sorter::Sorter;
use crate::rules::{self, Hit, LANES, NO_TIME, RANK_WORD};
use crate::{Detector, Event};

/// A hit before it has its record.
#[derive(Clone, Copy, Debug, Default)]
struct Source {
    /// The place in the input.
    input: u32,
    rank: u32,
}

/// The hits of an event. The lists by hit may be longer than `count`.
#[derive(Debug, Default)]
pub struct Selection {
    count: usize,
    /// By hit.
    sources: Vec<Source>,
    records: Vec<Lanes<u32>>,
    /// By hit, and then a zero.
    pub energies: Vec<f32>,
    /// By cell: its hit, or [`NONE`]. One more entry, for no cell, never has a hit.
    pub hit_in: Vec<u32>,
    /// The number of hits before the selection.
    pub inputs: usize,
    unsorted: Vec<Source>,
    sorter: Sorter,
}

impl Selection {
    #[inline(always)]
    pub fn count(&self) -> u32 {
        self.count as u32
    }

    #[inline(always)]
    pub fn get(&self, hit: u32) -> Hit {
        Hit::read(&self.records[hit as usize].0)
    }

    /// Each hit with its number.
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (u32, Hit)> {
        (0..).zip(self.records[..self.count].iter().map(|record| Hit::read(&record.0)))
    }

    /// The hit's place in the input.
    #[inline(always)]
    pub fn input(&self, hit: u32) -> usize {
        self.sources[hit as usize].input as usize
    }
}

#[simd]
pub fn select<S: Simd>(simd: S, hits: &mut Selection, detector: &Detector, event: Event) {
    let Event(event) = event;
    for record in &hits.records[..hits.count] {
        hits.hit_in[Hit::read(&record.0).cell.row as usize] = NONE;
    }
    hits.hit_in.resize(detector.cell_count() + 1, NONE);
    hits.inputs = event.energy.len();
    let unsorted = room(&mut hits.unsorted, event.energy.len());
    hits.count = match event.cell {
        Some(cells) => pick_of_some(&detector.threshold, cells, event.energy, unsorted),
        None => pick_of_all(simd, &detector.threshold, event.energy, unsorted),
    };
    let (unsorted, cells) = (&mut unsorted[..hits.count], &detector.cells[..]);
    let cell = |source: &Source| &cells[event.cell.map_or(source.input, |cell| cell[source.input as usize]) as usize];
    // In so short a loop, many cache misses are under way at once.
    for source in unsorted.iter_mut() {
        source.rank = cell(source)[RANK_WORD];
    }
    let (sources, records) = (room(&mut hits.sources, hits.count), room(&mut hits.records, hits.count));
    hits.sorter.sort(cells.len(), unsorted, |source| source.rank, sources);
    let (timing, hit_in) = (detector.timing.as_flattened(), &mut hits.hit_in[..]);
    let energies = room(&mut hits.energies, hits.count + 1);
    for (index, (record, source)) in records.iter_mut().zip(&*sources).enumerate() {
        let input = source.input as usize;
        let (energy, time) = (event.energy[input], event.time.map_or(NO_TIME, |time| time[input]));
        record.0 = *cell(source);
        rules::fill_hit(&mut record.0, energy, time, timing, detector.unit_gev);
        (energies[index], hit_in[Hit::read(&record.0).cell.row as usize]) = (energy, index as u32);
    }
    energies[hits.count] = 0.0;
}

/// Lists the hits of an event that names its cells, and counts them.
#[inline(always)]
fn pick_of_some(thresholds: &[f32], cells: &[u32], energies: &[f32], hits: &mut [Source]) -> usize {
    let mut count = 0;
    for (input, (&cell, &energy)) in (0..).zip(cells.iter().zip(energies)) {
        hits[count].input = input;
        count += usize::from(rules::is_hit(energy, thresholds[cell as usize]));
    }
    count
}

/// The same for an event that has every cell, where most are below their thresholds.
#[inline(always)]
fn pick_of_all<S: Simd>(simd: S, thresholds: &[f32], energies: &[f32], hits: &mut [Source]) -> usize {
    let blocks = energies.as_chunks::<LANES>().0;
    let mut count = 0;
    let mut keep = |cell: usize| {
        hits[count].input = cell as u32;
        count += 1;
    };
    for (block, (energy, threshold)) in blocks.iter().zip(thresholds.as_chunks::<LANES>().0).enumerate() {
        let verdicts = Lanes::from_fn(|lane| if rules::is_hit(energy[lane], threshold[lane]) { -1.0 } else { 0.0 });
        ones(verdicts.below(simd, 0.0).to_bitmask()).for_each(|lane| keep(block * LANES + lane));
    }
    let rest = blocks.len() * LANES..energies.len();
    rest.filter(|&cell| rules::is_hit(energies[cell], thresholds[cell])).for_each(keep);
    count
}
