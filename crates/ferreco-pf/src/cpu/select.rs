//! Keeps the hits that reach their thresholds, in the order of their slots.

use ferreco_core::simd::{Simd, simd};

use super::NONE;
use super::lanes::{Lanes, ones, room};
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

/// The hits of an event.
#[derive(Debug, Default)]
pub struct Selection {
    /// By hit: its slot in the upper half, and its place in the input in the lower.
    keys: Vec<u64>,
    /// By hit; there may be more.
    records: Vec<Lanes<u32>>,
    /// By slot, with one more that is always vacant.
    pub occupants: Vec<Occupant>,
    /// The number of hits, below which `keys` is valid.
    count: usize,
    /// The number of hits before the selection.
    pub inputs: usize,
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
        (self.keys[hit as usize] >> 32) as u32
    }

    /// The hit's place in the input.
    #[inline(always)]
    pub fn input(&self, hit: u32) -> usize {
        self.keys[hit as usize] as u32 as usize
    }
}

#[simd]
pub fn select<S: Simd>(simd: S, hits: &mut Selection, detector: &Detector, event: Event) {
    let Event(event) = event;
    for key in &hits.keys[..hits.count] {
        hits.occupants[(key >> 32) as usize] = VACANT;
    }
    hits.occupants.resize(detector.cell_count() + 1, VACANT);
    hits.inputs = event.energy.len();
    let keys = room(&mut hits.keys, event.energy.len());
    hits.count = match event.cell {
        Some(cells) => pick(detector, cells.iter().map(|&cell| cell as usize).zip(event.energy).zip(0..), keys),
        None => pick_of_all(simd, detector, event.energy, keys),
    };
    let keys = &mut keys[..hits.count];
    keys.sort_unstable();
    let (timing, records) = (detector.timing.as_flattened(), room(&mut hits.records, keys.len()));
    for (index, (&key, record)) in (0..).zip(keys.iter().zip(records)) {
        let (slot, input) = ((key >> 32) as usize, key as u32 as usize);
        let (energy, time) = (event.energy[input], event.time.map_or(NO_TIME, |time| time[input]));
        record.0 = detector.cells[slot];
        rules::fill_hit(&mut record.0, energy, time, timing, detector.unit_gev);
        hits.occupants[slot] = Occupant { energy, hit: if Hit::read(&record.0).is_gathered() { index } else { NONE } };
    }
}

/// Writes the keys of the hits among `((cell, energy), place in the input)`, and counts them.
#[inline(always)]
fn pick<'a>(detector: &Detector, inputs: impl Iterator<Item = ((usize, &'a f32), u64)>, keys: &mut [u64]) -> usize {
    let mut count = 0;
    for ((cell, &energy), input) in inputs {
        keys[count] = u64::from(detector.slot[cell]) << 32 | input;
        count += usize::from(rules::is_hit(energy, detector.threshold[cell]));
    }
    count
}

/// The same for an event that lists every cell, where most are below their thresholds.
#[inline(always)]
fn pick_of_all<S: Simd>(simd: S, detector: &Detector, energies: &[f32], keys: &mut [u64]) -> usize {
    use fearless_simd::SimdMask;
    let input = |cell: usize| ((cell, &energies[cell]), cell as u64);
    let (blocks, thresholds) = (energies.as_chunks::<LANES>().0, detector.threshold.as_chunks::<LANES>().0);
    let mut count = 0;
    for (block, (energy, threshold)) in blocks.iter().zip(thresholds).enumerate() {
        let verdicts = Lanes::from_fn(|lane| if rules::is_hit(energy[lane], threshold[lane]) { -1.0 } else { 0.0 });
        let passing = ones(verdicts.below(simd, 0.0).to_bitmask()).map(|lane| input(block * LANES + lane));
        count += pick(detector, passing, &mut keys[count..]);
    }
    count + pick(detector, (blocks.len() * LANES..energies.len()).map(input), &mut keys[count..])
}
