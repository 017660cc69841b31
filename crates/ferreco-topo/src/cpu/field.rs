//! The event laid out on the detector: each hit's noise, and each cell's role.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;
use ferreco_core::Invalid;
use ferreco_core::simd::{Level, dispatch, prefetch, simd};

use crate::event::repeated;
use crate::rules::Parameters;
use crate::rules::cell::{self, Member};
use crate::rules::grow::{self, Signal};
use crate::rules::noise::{Gaussians, gain_place, two_gaussian_noise};
use crate::{Detector, Event};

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
    no_time: Vec<f32>,
    no_quality: Vec<u16>,
    chosen: Vec<u32>,
}

pub struct Field<'a> {
    pub event: &'a Event<'a>,
    /// By cell; 0 for one that is missing.
    pub roles: &'a mut [u8],
    pub columns: Columns<'a>,
    /// Unless the event is whole: the roles by hit, and the hit of each present cell.
    sparse: Option<(&'a [u8], &'a [u32])>,
}

/// Columns with an entry for each hit.
#[derive(Clone, Copy)]
pub struct Columns<'a> {
    pub energy: &'a [f32],
    pub time: &'a [f32],
    excess: &'a [f32],
    sigma: &'a [f32],
    kinds: &'a [u8],
    provenance: &'a [u16],
    quality: &'a [u16],
}

impl Columns<'_> {
    /// The same columns, of which the compiler now knows that they are equally long.
    #[inline(always)]
    pub fn even(self) -> Self {
        let hits = ..self.energy.len();
        let (energy, time, excess, sigma) = (self.energy, &self.time[hits], &self.excess[hits], &self.sigma[hits]);
        let (kinds, provenance, quality) = (&self.kinds[hits], &self.provenance[hits], &self.quality[hits]);
        Self { energy, time, excess, sigma, kinds, provenance, quality }
    }

    #[inline(always)]
    pub fn signal(&self, hit: usize) -> Signal {
        let (traits, provenance) = (self.kinds[hit].into(), self.provenance[hit].into());
        Signal { excess: self.excess[hit], sigma: self.sigma[hit], traits, provenance }
    }

    #[inline(always)]
    pub fn prefetch(&self, hit: usize) {
        [self.energy, self.time, self.sigma].into_iter().for_each(|column| prefetch(column, hit));
        [self.provenance, self.quality].into_iter().for_each(|column| prefetch(column, hit));
    }

    #[inline(always)]
    pub fn member(&self, hit: usize, cell: u32, weight: f32) -> Member {
        let readout = cell::readout(self.provenance[hit].into(), self.quality[hit].into());
        Member { cell, weight, energy: self.energy[hit], time: self.time[hit], sigma: self.sigma[hit], readout }
    }
}

impl Intake {
    pub fn read<'a>(&'a mut self, level: Level, event: &'a Event) -> Result<Field<'a>, Invalid> {
        let (detector, hits) = (event.detector, &event.hits);
        self.roles.resize(detector.cells(), 0);
        if let Some(cells) = hits.cell {
            self.hit_of.resize(detector.cells(), 0);
            // Only a few scattered qualities will be wanted, and one quick pass costs less than waiting for each.
            std::hint::black_box(hits.quality.unwrap_or_default().iter().step_by(32).max());
            locate(cells, detector, &mut self.hit_of, &mut self.hit_kinds, &mut self.hit_sigma);
        }
        let kinds = if hits.cell.is_some() { &self.hit_kinds } else { &detector.kinds };
        let columns = Columns {
            energy: hits.energy,
            time: hits.time.unwrap_or_else(|| zeros(&mut self.no_time, hits.energy.len())),
            excess: excess(event, &mut self.hit_excess),
            sigma: noise(level, event, kinds, &mut self.hit_sigma, &mut self.chosen),
            kinds,
            provenance: event.provenance(&mut self.provenance),
            quality: hits.quality.unwrap_or_else(|| zeros(&mut self.no_quality, hits.energy.len())),
        };
        let Some(cells) = hits.cell else {
            self.has_old_roles = true;
            dispatch!(level, simd => assign_roles(simd, columns, detector.parameters, &mut self.roles));
            return Ok(Field { event, roles: &mut self.roles, columns, sparse: None });
        };
        if std::mem::take(&mut self.has_old_roles) {
            self.roles.fill(0);
        }
        self.hit_roles.resize(cells.len(), 0);
        dispatch!(level, simd => assign_roles(simd, columns, detector.parameters, &mut self.hit_roles));
        let is_repeated = spread(cells, &self.hit_roles, &mut self.roles);
        let field = Field { event, roles: &mut self.roles, columns, sparse: Some((&self.hit_roles, &self.hit_of)) };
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

fn zeros<T: Copy + Default>(scratch: &mut Vec<T>, len: usize) -> &[T] {
    scratch.resize(len.max(scratch.len()), T::default());
    &scratch[..len]
}

/// Notes the hit of each cell, and gives each hit the kind of its cell and the noise at the first gain.
#[inline(never)]
fn locate(cells: &[u32], detector: &Detector, hit_of: &mut [u32], kinds: &mut Vec<u8>, sigma: &mut Vec<f32>) {
    let (all_kinds, all_sigma) = (&detector.kinds[..hit_of.len()], &detector.noise.sigma[..hit_of.len()]);
    kinds.resize(cells.len(), 0);
    sigma.resize(cells.len(), 0.0);
    for (hit, ((&cell, kind), sigma)) in cells.iter().zip(kinds).zip(sigma).enumerate() {
        (hit_of[cell as usize], *kind, *sigma) = (hit as u32, all_kinds[cell as usize], all_sigma[cell as usize]);
    }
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

/// Each hit's noise. For a sparse event, `sigma` already holds that of the first gain.
fn noise<'a>(
    level: Level,
    event: &'a Event,
    kinds: &[u8],
    sigma: &'a mut Vec<f32>,
    chosen: &mut Vec<u32>,
) -> &'a [f32] {
    let (noise, cells) = (&event.detector.noise, event.detector.cells());
    if event.hits.cell.is_none() {
        if event.hits.gain.is_none() && noise.gaussians.is_empty() {
            return &noise.sigma[..cells];
        }
        noise.sigma[..cells].clone_into(sigma);
    }
    if let Some(gains) = event.hits.gain {
        dispatch!(level, simd => find_flagged(simd, gains, u8::MAX, chosen));
        for hit in chosen.iter().map(|&hit| hit as usize) {
            sigma[hit] = noise.sigma[gain_place(gains[hit].into(), noise.gains as u32) * cells + event.cell(hit)];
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
            let gain = event.hits.gain.map_or(0, |gains| gain_place(gains[hit].into(), noise.gains as u32));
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
fn assign_roles<S: Simd>(_: S, columns: Columns, with: Parameters, roles: &mut [u8]) {
    let (roles, columns) = (&mut roles[..columns.energy.len()], columns.even());
    for hit in 0..roles.len() {
        roles[hit] = grow::role(columns.signal(hit), with) as u8;
    }
}

/// Notes each cell's role, and says whether a cell came twice.
#[inline(never)]
fn spread(cells: &[u32], hit_roles: &[u8], roles: &mut [u8]) -> bool {
    cells
        .iter()
        .zip(hit_roles)
        .fold(0, |earlier, (&cell, &role)| earlier | std::mem::replace(&mut roles[cell as usize], role))
        != 0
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
