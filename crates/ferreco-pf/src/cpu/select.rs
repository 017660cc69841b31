//! Keeps the hits that reach their thresholds, in the order of their slots.

use fearless_simd::prelude::*;
use ferreco_core::simd::simd;

use super::NONE;
use super::lanes::{Lanes, ones, room};
use super::sorter::Sorter;
use crate::rules::{self, Hit, LANES, NO_TIME};
use crate::{Detector, Event};

/// What a slot holds in this event.
#[derive(Clone, Copy, Debug)]
pub struct Occupant {
    /// Zero without a hit.
    pub energy: f32,
    /// The hit's number, or [`NONE`] unless it joins a topo-cluster.
    pub hit: u32,
}

const VACANT: Occupant = Occupant { energy: 0.0, hit: NONE };

/// The hits of an event. The lists by hit may be longer than `count`.
#[derive(Debug, Default)]
pub struct Selection {
    /// By hit.
    sources: Vec<Source>,
    records: Vec<Lanes<u32>>,
    /// By slot, with one more that is always vacant.
    pub occupants: Vec<Occupant>,
    count: usize,
    /// The number of hits before the selection.
    pub inputs: usize,
    unsorted: Vec<Source>,
    sorter: Sorter,
}

/// A hit's slot, and its place in the input.
#[derive(Clone, Copy, Debug, Default)]
struct Source {
    slot: u32,
    input: u32,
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

    #[inline(always)]
    pub fn slot(&self, hit: u32) -> u32 {
        self.sources[hit as usize].slot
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
    for source in &hits.sources[..hits.count] {
        hits.occupants[source.slot as usize] = VACANT;
    }
    hits.occupants.resize(detector.cell_count() + 1, VACANT);
    hits.inputs = event.energy.len();
    let unsorted = room(&mut hits.unsorted, event.energy.len());
    hits.count = match event.cell {
        Some(cells) => pick(detector, cells.iter().map(|&cell| cell as usize).zip(event.energy).zip(0..), unsorted),
        None => pick_of_all(simd, detector, event.energy, unsorted),
    };
    let (sources, records) = (room(&mut hits.sources, hits.count), room(&mut hits.records, hits.count));
    hits.sorter.sort(detector.cell_count(), &unsorted[..hits.count], |source| source.slot, sources);
    // The copy has a loop of its own, so that many of its cache misses are under way at once.
    for (record, source) in records.iter_mut().zip(&*sources) {
        record.0 = detector.cells[source.slot as usize];
    }
    let (timing, occupants) = (detector.timing.as_flattened(), &mut hits.occupants[..]);
    for (index, (record, source)) in (0..).zip(records.iter_mut().zip(sources)) {
        let input = source.input as usize;
        let (energy, time) = (event.energy[input], event.time.map_or(NO_TIME, |time| time[input]));
        rules::fill_hit(&mut record.0, energy, time, timing, detector.unit_gev);
        let hit = if Hit::read(&record.0).is_gathered() { index } else { NONE };
        occupants[source.slot as usize] = Occupant { energy, hit };
    }
}

/// Lists the hits among `((cell, energy), place in the input)`, and counts them.
#[inline(always)]
fn pick<'a>(detector: &Detector, inputs: impl Iterator<Item = ((usize, &'a f32), u32)>, hits: &mut [Source]) -> usize {
    let mut count = 0;
    for ((cell, &energy), input) in inputs {
        hits[count] = Source { slot: detector.slot[cell], input };
        count += usize::from(rules::is_hit(energy, detector.threshold[cell]));
    }
    count
}

/// The same for an event that lists every cell, where most are below their thresholds.
#[inline(always)]
fn pick_of_all<S: Simd>(simd: S, detector: &Detector, energies: &[f32], hits: &mut [Source]) -> usize {
    let input = |cell: usize| ((cell, &energies[cell]), cell as u32);
    let (blocks, thresholds) = (energies.as_chunks::<LANES>().0, detector.threshold.as_chunks::<LANES>().0);
    let mut count = 0;
    for (block, (energy, threshold)) in blocks.iter().zip(thresholds).enumerate() {
        let verdicts = Lanes::from_fn(|lane| if rules::is_hit(energy[lane], threshold[lane]) { -1.0 } else { 0.0 });
        let passing = ones(verdicts.below(simd, 0.0).to_bitmask()).map(|lane| input(block * LANES + lane));
        count += pick(detector, passing, &mut hits[count..]);
    }
    count + pick(detector, (blocks.len() * LANES..energies.len()).map(input), &mut hits[count..])
}
