//! Starts and follows the candidates of a run of events, with a thread for each.

mod layers;
mod search;

use ferreco_core::prelude::*;
use ferreco_core::sort_key::{key, key_tie};
use ferreco_gpu::{Buffer, Grid, Result, launch};
pub use search::{TRIES_CAPACITY, footprints, search_window};

use super::rules::{Footprint, OUTWARDS, TRIPLET, UNFIT_TRIPLET, classified, points_along_circle, triplet_score};
use crate::bins::gpu::Bins;
use crate::fit_model::gpu::{FitContext, FitTables, Round, SlotsMut, SlotsOnDevice};
use crate::fit_model::{Candidate, Measurement, Model, SEEDLESS, Surface};
use crate::gpu::{EventHeader, event_of};
use crate::kalman::gpu::run_filter;
use crate::measurements::gpu::{BatchMeasurements, Measured, MeasuredOnDevice};
use crate::measurements::rules::{SeedInput, seed_candidate};
use crate::objects::BatchObjects;
use crate::triplets::Triplet;

/// What tracks are followed through.
#[rule(device)]
pub struct Terrain<'a> {
    pub measured: Measured<'a>,
    pub bins: Bins<'a>,
    /// By entry of the bins.
    pub footprints: Records<'a, Footprint>,
    /// Those of each event, one event after another.
    pub surfaces: Records<'a, Surface>,
}

/// A surface as it is for one event.
#[cube]
pub fn surface_in(terrain: &Terrain<'_>, event: u32, index: u32) -> Surface {
    let count = terrain.surfaces.count() / terrain.bins.events.count();
    terrain.surfaces.get(event as usize * count + index as usize)
}

/// A slot for each given seed, with its candidate.
pub fn seed_slots(context: &FitContext, measurements: &BatchMeasurements, stride: u32) -> Result<SlotsOnDevice> {
    let count = context.seeds().len();
    let slots = SlotsOnDevice::empty(context.stream, count.into(), stride)?;
    let headers = &context.input.headers;
    launch!(
        context.stream,
        Grid::threads(count),
        fill_seeds(measurements.seeds, headers, context.fit.model, slots.writable())
    )?;
    Ok(slots)
}

/// A candidate for the best triplet that begins at each mini-doublet.
pub fn start_triplets(
    context: &FitContext,
    measured: &MeasuredOnDevice,
    first_md: u32,
    objects: &BatchObjects,
    stride: u32,
) -> Result<Round> {
    let stream = context.stream;
    let BatchObjects { mini_doublets, triplets, .. } = objects;
    let best = stream.zeros::<u64>(mini_doublets.all.count())?;
    let grid = Grid::threads(triplets.all.count());
    launch!(stream, grid, score_triplets(context.fit_tables, triplets.all, measured.all, first_md, best))?;
    let flags = stream.zeros(triplets.all.count())?;
    launch!(stream, Grid::threads(best.count()), flag_best(best, flags))?;
    let chosen = stream.select("triplets that start tracks", &flags)?;
    let round = Round::empty(stream, chosen.count(), stride)?;
    let slots = round.slots.writable();
    let grid = Grid::threads(chosen.count());
    launch!(stream, grid, fill_triplets(triplets.all, chosen, measured.events, first_md, slots, round.started))?;
    Ok(round)
}

impl Round {
    pub fn follow(&self, context: &FitContext, terrain: &TerrainOnDevice, used: &Buffer<u32>, leg: u32) -> Result<()> {
        let slots = self.slots.writable();
        let events = layers::EventsOnDevice {
            headers: context.input.headers.clone(),
            seeds: context.input.seeds.clone(),
            used: used.clone(),
        };
        launch!(
            context.stream,
            Grid::threads(self.started.count()),
            layers::follow(context.fit_tables, terrain, events, self.started, leg, slots, context.limited)
        )
    }

    pub fn classify(&self, context: &FitContext) -> Result<()> {
        let grid = Grid::threads(self.started.count());
        launch!(context.stream, grid, classify(self.started, context.fit.model, self.slots.candidates))
    }
}

#[cube]
fn fill_seeds(seeds: &SeedInput<'_>, headers: Records<'_, EventHeader>, model: Model, slots: &mut SlotsMut<'_>) {
    let slot = ABSOLUTE_POS as u32;
    let candidate = seed_candidate(seeds, slot, model, slot * slots.stride, slots.rows);
    slots.candidates.set(ABSOLUTE_POS, candidate);
    slots.events[ABSOLUTE_POS] = event_of(headers, slot, false);
}

#[cube]
fn write_row(triplet: Triplet, first_md: u32, start: usize, rows: &mut [u32]) {
    rows[start] = first_md + triplet.first;
    rows[start + 1] = first_md + triplet.middle;
    rows[start + 2] = first_md + triplet.last;
}

/// Each mini-doublet keeps the largest key that is offered, so the first of its best triplets wins.
#[cube]
fn score_triplets(
    tables: &FitTables<'_>,
    triplets: Records<'_, Triplet>,
    all: Records<'_, Measurement>,
    first_md: u32,
    best: &mut [Atomic<u64>],
) {
    let triplet = triplets.get(ABSOLUTE_POS);
    let mut row = Array::<u32>::new(3usize);
    write_row(triplet, first_md, 0usize, row.as_mut_slice());
    if points_along_circle(all.get(row[0] as usize), all.get(row[1] as usize), all.get(row[2] as usize), tables.model) {
        let fit = run_filter(tables, all, row.as_slice(), 0u32, Candidate::seedless(TRIPLET, SEEDLESS), OUTWARDS);
        let score = triplet_score(fit.chi2, fit.evidence, tables.model);
        if score > UNFIT_TRIPLET {
            best[triplet.first as usize].fetch_max(key(score, !(ABSOLUTE_POS as u32)));
        }
    }
}

#[cube]
fn flag_best(best: &[u64], flags: &mut [u32]) {
    if best[ABSOLUTE_POS] != 0u64 {
        flags[(!key_tie(best[ABSOLUTE_POS])) as usize] = 1u32;
    }
}

#[cube]
fn fill_triplets(
    triplets: Records<'_, Triplet>,
    chosen: &[u32],
    events: &[u32],
    first_md: u32,
    slots: &mut SlotsMut<'_>,
    started: &mut [u32],
) {
    let triplet = triplets.get(chosen[ABSOLUTE_POS] as usize);
    write_row(triplet, first_md, ABSOLUTE_POS * slots.stride as usize, slots.rows);
    slots.candidates.set(ABSOLUTE_POS, Candidate::seedless(TRIPLET, SEEDLESS));
    slots.events[ABSOLUTE_POS] = events[(first_md + triplet.first) as usize];
    started[ABSOLUTE_POS] = ABSOLUTE_POS as u32;
}

#[cube]
fn classify(started: &[u32], model: Model, candidates: &mut RecordsMut<'_, Candidate>) {
    let slot = started[ABSOLUTE_POS] as usize;
    let candidate = classified(candidates.get(slot), model);
    candidates.set(slot, candidate);
}
