//! The event laid out on the detector: each hit's noise, and each cell's role.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;
use ferreco_core::Invalid;
use ferreco_core::simd::{Level, dispatch, simd};

use crate::Event;
use crate::event::repeated;
use crate::rules::Parameters;
use crate::rules::cell::{self, Member};
use crate::rules::grow::{self, Signal};
use crate::rules::noise::{Gaussians, two_gaussian_noise};

/// The memory behind a [`Field`]. The arrays of hits hold what an event cannot borrow from the detector.
#[derive(Debug, Default)]
pub struct Intake {
    roles: Vec<u8>,
    /// Whether a whole event has left its roles behind. Any other removes its own.
    has_old_roles: bool,
    hit_of: Vec<u32>,
    hit_roles: Vec<u8>,
    hit_kinds: Vec<u8>,
    hit_sigma: Vec<f32>,
    hit_excess: Vec<f32>,
    provenance: Vec<u16>,
    chosen: Vec<u32>,
}

pub struct Field<'a> {
    pub event: &'a Event<'a>,
    /// By cell; 0 for one that is missing.
    pub roles: &'a mut [u8],
    signals: Signals<'a>,
    /// Unless the event is whole: the roles by hit, and the hit of each present cell.
    sparse: Option<(&'a [u8], &'a [u32])>,
}

/// Columns with an entry for each hit.
#[derive(Clone, Copy)]
struct Signals<'a> {
    excess: &'a [f32],
    sigma: &'a [f32],
    kinds: &'a [u8],
    provenance: &'a [u16],
}

impl Signals<'_> {
    #[inline(always)]
    fn get(&self, hit: usize) -> Signal {
        let (traits, provenance) = (self.kinds[hit].into(), self.provenance[hit].into());
        Signal { excess: self.excess[hit], sigma: self.sigma[hit], traits, provenance }
    }
}

impl Intake {
    pub fn read<'a>(&'a mut self, level: Level, event: &'a Event) -> Result<Field<'a>, Invalid> {
        let (detector, hits) = (event.detector, &event.hits);
        let kinds = by_hit(event, &detector.kinds, &mut self.hit_kinds);
        let signals = Signals {
            excess: excess(event, &mut self.hit_excess),
            sigma: noise(level, event, kinds, &mut self.hit_sigma, &mut self.chosen),
            kinds,
            provenance: event.provenance(&mut self.provenance),
        };
        self.roles.resize(detector.cells(), 0);
        let Some(cells) = hits.cell else {
            self.has_old_roles = true;
            dispatch!(level, simd => assign_roles(simd, signals, detector.parameters, &mut self.roles));
            return Ok(Field { event, roles: &mut self.roles, signals, sparse: None });
        };
        if std::mem::take(&mut self.has_old_roles) {
            self.roles.fill(0);
        }
        self.hit_of.resize(detector.cells(), 0);
        self.hit_roles.resize(cells.len(), 0);
        dispatch!(level, simd => assign_roles(simd, signals, detector.parameters, &mut self.hit_roles));
        let is_repeated = spread(cells, &self.hit_roles, &mut self.roles, &mut self.hit_of);
        let field = Field { event, roles: &mut self.roles, signals, sparse: Some((&self.hit_roles, &self.hit_of)) };
        if is_repeated { Err(repeated("cell", cells)) } else { Ok(field) }
    }
}

impl Field<'_> {
    /// The hit in a cell that is present.
    #[inline(always)]
    pub fn hit(&self, cell: u32) -> usize {
        self.sparse.map_or(cell, |(_, hit_of)| hit_of[cell as usize]) as usize
    }

    #[inline(always)]
    pub fn is_present(&self, cell: u32) -> bool {
        self.roles[cell as usize] != 0
    }

    #[inline(always)]
    pub fn signal(&self, hit: usize) -> Signal {
        self.signals.get(hit)
    }

    #[inline(always)]
    pub fn time(&self, hit: usize) -> f32 {
        self.event.hits.time.map_or(0.0, |time| time[hit])
    }

    #[inline(always)]
    pub fn member(&self, cell: u32, weight: f32) -> Member {
        let (hit, hits) = (self.hit(cell), &self.event.hits);
        let quality = hits.quality.map_or(0, |quality| quality[hit]);
        let readout = cell::readout(self.signals.provenance[hit].into(), quality.into());
        Member { cell, weight, energy: hits.energy[hit], time: self.time(hit), sigma: self.signals.sigma[hit], readout }
    }

    /// Lists the hits that pass the seed test.
    pub fn possible_seeds(&self, level: Level, hits: &mut Vec<u32>) {
        let roles = self.sparse.map_or(&*self.roles, |(roles, _)| roles);
        dispatch!(level, simd => find_flagged(simd, roles, grow::SEEDS as u8, hits));
    }
}

impl Drop for Field<'_> {
    fn drop(&mut self) {
        let roles = &mut *self.roles;
        self.event.hits.cell.unwrap_or_default().iter().for_each(|&cell| roles[cell as usize] = 0);
    }
}

fn by_hit<'a, T: Copy>(event: &Event, by_cell: &'a [T], scratch: &'a mut Vec<T>) -> &'a [T] {
    let Some(cells) = event.hits.cell else { return by_cell };
    scratch.clear();
    scratch.extend(cells.iter().map(|&cell| by_cell[cell as usize]));
    scratch
}

fn excess<'a>(event: &'a Event, scratch: &'a mut Vec<f32>) -> &'a [f32] {
    let Some(offset) = &event.detector.noise.offset else { return event.hits.energy };
    let energies = event.hits.energy.iter();
    scratch.clear();
    match event.hits.cell {
        Some(cells) => scratch.extend(energies.zip(cells).map(|(energy, &cell)| energy - offset[cell as usize])),
        None => scratch.extend(energies.zip(offset).map(|(energy, offset)| energy - offset)),
    }
    scratch
}

fn noise<'a>(
    level: Level,
    event: &'a Event,
    kinds: &[u8],
    sigma: &'a mut Vec<f32>,
    chosen: &mut Vec<u32>,
) -> &'a [f32] {
    let (noise, cells) = (&event.detector.noise, event.detector.cells());
    if event.hits.gain.is_none() && noise.gaussians.is_empty() {
        return by_hit(event, &noise.sigma[..cells], sigma);
    }
    by_hit(event, &noise.sigma[..cells], sigma);
    if event.hits.cell.is_none() {
        noise.sigma[..cells].clone_into(sigma);
    }
    if let Some(gains) = event.hits.gain {
        dispatch!(level, simd => find_flagged(simd, gains, u8::MAX, chosen));
        for hit in chosen.iter().map(|&hit| hit as usize) {
            sigma[hit] = noise.sigma[noise.place_of(gains[hit]) * cells + event.cell(hit)];
        }
    }
    if !noise.gaussians.is_empty() {
        dispatch!(level, simd => find_flagged(simd, kinds, cell::TWO_GAUSSIAN as u8, chosen));
        dispatch!(level, simd => two_gaussian(simd, event, chosen, sigma));
    }
    sigma
}

#[simd]
fn two_gaussian<S: Simd>(_: S, event: &Event, hits: &[u32], sigma: &mut [f32]) {
    const BATCH: usize = 64;
    let (noise, with) = (&event.detector.noise, event.detector.parameters);
    let (mut values, mut constants) = ([0.0; BATCH], [Gaussians::default(); BATCH]);
    for hits in hits.chunks(BATCH) {
        for (place, hit) in hits.iter().map(|&hit| hit as usize).enumerate() {
            let gain = event.hits.gain.map_or(0, |gains| noise.place_of(gains[hit]));
            values[place] = event.hits.energy[hit];
            constants[place] = noise.gaussians[noise.gaussians_of[event.cell(hit)] as usize + gain];
        }
        for place in 0..BATCH {
            values[place] = two_gaussian_noise(values[place], constants[place], with);
        }
        hits.iter().zip(values).for_each(|(&hit, value)| sigma[hit as usize] = value);
    }
}

#[simd]
fn assign_roles<S: Simd>(_: S, signals: Signals, with: Parameters, roles: &mut [u8]) {
    let (Signals { excess, sigma, kinds, provenance }, count) = (signals, roles.len());
    let signals = Signals {
        excess: &excess[..count],
        sigma: &sigma[..count],
        kinds: &kinds[..count],
        provenance: &provenance[..count],
    };
    for hit in 0..count {
        roles[hit] = grow::role(signals.get(hit), with) as u8;
    }
}

/// Notes each cell's role and hit, and says whether a cell came twice.
fn spread(cells: &[u32], hit_roles: &[u8], roles: &mut [u8], hit_of: &mut [u32]) -> bool {
    let (hit_of, mut earlier) = (&mut hit_of[..roles.len()], 0);
    for (hit, (&cell, &role)) in cells.iter().zip(hit_roles).enumerate() {
        earlier |= std::mem::replace(&mut roles[cell as usize], role);
        hit_of[cell as usize] = hit as u32;
    }
    earlier != 0
}

/// Lists the places of the bytes that have any of the `flags`.
#[simd]
fn find_flagged<S: Simd>(simd: S, bytes: &[u8], flags: u8, places: &mut Vec<u32>) {
    places.clear();
    let (blocks, rest) = bytes.as_chunks::<64>();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    for (block, first) in blocks.iter().chain([&last]).zip((0..).step_by(64)) {
        let mut flagged = (u8x64::load_array_ref(simd, block) & flags).simd_ne(0).to_bitmask();
        while flagged != 0 {
            places.push(first + flagged.trailing_zeros());
            flagged &= flagged - 1;
        }
    }
}
