//! Runs the filter along the measurements of each track, with a thread for each.

use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;
use ferreco_gpu::{Buffer, Grid, Result, launch};

use super::rules::*;
use crate::fit_model::gpu::{FitContext, FitTables, Slots, SlotsOnDevice, beam_of};
use crate::fit_model::{Candidate, Measurement};
use crate::follow::rules::INWARDS;
use crate::gpu::EventHeader;

/// A filter that has taken in all of its measurements, with the sums over those.
#[rule]
pub struct Fit {
    pub filter: Filter,
    pub chi2: f32,
    pub evidence: f32,
    /// How many of them are pairs.
    pub pairs: u32,
}

/// The final fit of the candidate in each `chosen` slot.
pub fn final_fit(
    context: &FitContext,
    all: &Buffer<Measurement>,
    slots: &SlotsOnDevice,
    chosen: &Buffer<u32>,
) -> Result<Buffer<Fitted>> {
    let fitted = context.stream.empty(chosen.count())?;
    let grid = Grid::threads(chosen.count());
    launch!(context.stream, grid, fit_inwards(context.fit_tables, all, slots, chosen, context.input.headers, fitted))?;
    Ok(fitted)
}

/// The index of the measurement that a track reaches in so many steps.
#[cube]
pub fn index_after(rows: &[u32], start: u32, length: u32, steps: u32, heading: f32) -> usize {
    let entry = if heading == INWARDS { length - 1 - steps } else { steps };
    rows[(start + entry) as usize] as usize
}

/// The filter at the first measurement of a candidate, the indices of whose measurements are in `rows` from `start` on.
#[cube]
pub fn start_filter(
    tables: &FitTables<'_>,
    all: Records<'_, Measurement>,
    rows: &[u32],
    start: u32,
    candidate: Candidate,
    heading: f32,
) -> Filter {
    let length = candidate.length;
    let mut first = all.get(index_after(rows, start, length, 0u32, heading));
    let middle = all.get(index_after(rows, start, length, length / 2, heading));
    let last = all.get(index_after(rows, start, length, length - 1, heading));
    let kink = candidate.kink;
    if heading == INWARDS {
        first = aimed(first, middle, last, kink, tables.model);
    }
    let bending = bending_along(tables.field, first.position, last.position, tables.model);
    let curvature = heading * candidate.known_curvature();
    let mut guess = Guess::new(first.position, middle.position, last.position, curvature, kink, bending);
    if heading == INWARDS {
        guess = guess.of_whole_track(first, middle, last, tables.model);
    }
    Filter::start(first, guess, kink, heading, tables.model)
}

/// The medium between a filter's latest measurement and a point.
#[cube]
pub fn medium_to(tables: &FitTables<'_>, filter: Filter, end: Vector) -> Medium {
    let bending = bending_along(tables.field, filter.latest, end, tables.model);
    Medium {
        bending,
        passive: passive_along(tables.passive, filter.latest, end),
        breaks: breaks_between(filter.kink, filter.latest, end),
    }
}

/// The filter after one more measurement, and the medium before that.
#[cube]
pub fn filtered_through(tables: &FitTables<'_>, filter: Filter, measurement: Measurement) -> Filter {
    filter.filtered(measurement, medium_to(tables, filter, measurement.position), tables.model)
}

/// Runs the filter along a candidate, as for [`start_filter`].
#[cube]
pub fn run_filter(
    tables: &FitTables<'_>,
    all: Records<'_, Measurement>,
    rows: &[u32],
    start: u32,
    candidate: Candidate,
    heading: f32,
) -> Fit {
    let mut filter = start_filter(tables, all, rows, start, candidate, heading);
    let mut chi2 = filter.chi2;
    let mut evidence = filter.evidence;
    let mut pairs = u32::cast_from(all.get(index_after(rows, start, candidate.length, 0u32, heading)).is_pair());
    for step in 1..candidate.length {
        let measurement = all.get(index_after(rows, start, candidate.length, step, heading));
        filter = filtered_through(tables, filter, measurement);
        chi2 += filter.chi2;
        evidence += filter.evidence;
        pairs += u32::cast_from(measurement.is_pair());
    }
    Fit { filter, chi2, evidence, pairs }
}

#[cube]
fn fit_inwards(
    tables: &FitTables<'_>,
    all: Records<'_, Measurement>,
    slots: &Slots<'_>,
    chosen: &[u32],
    headers: Records<'_, EventHeader>,
    fitted: &mut RecordsMut<'_, Fitted>,
) {
    let slot = chosen[ABSOLUTE_POS];
    let candidate = slots.candidates.get(slot as usize);
    let beam = beam_of(headers, slots.events[slot as usize]);
    let start = slot * slots.stride;
    let mut holes = 0u32;
    for step in 1..candidate.length {
        let outer = all.get(slots.rows[(start + step) as usize] as usize).position;
        let chord = Chord::new(outer, all.get(slots.rows[(start + step - 1) as usize] as usize).position);
        for surface in 0..tables.surfaces.count() {
            holes += u32::cast_from(passes_through(chord, tables.surfaces.get(surface)));
        }
    }
    let plain = run_filter(tables, all, slots.rows, start, candidate, INWARDS);
    let ndof = candidate.ndof(plain.pairs);
    let mut track = taken_to_beam(tables, plain, beam, ndof, holes, candidate.kink);
    if is_iterated(track) {
        let fit = iterate(tables, all, slots.rows, start, candidate.length, plain);
        let iterated = taken_to_beam(tables, fit, beam, ndof, holes, ITERATED);
        if has_converged(track, iterated) {
            track = iterated;
        }
    }
    if is_refitted(track) {
        let fit = run_filter(tables, all, slots.rows, start, candidate.with_kink(RADIATING), INWARDS);
        let radiating = taken_to_beam(tables, fit, beam, ndof, holes, RADIATING);
        if has_radiated(track, radiating) {
            track = radiating;
        }
    }
    fitted.set(ABSOLUTE_POS, track);
}

/// Runs the linearised passes after a `plain` one inwards.
#[cube]
fn iterate(
    tables: &FitTables<'_>,
    all: Records<'_, Measurement>,
    rows: &[u32],
    start: u32,
    length: u32,
    plain: Fit,
) -> Fit {
    let mut filter = plain.filter;
    let mut chi2 = plain.chi2;
    let mut evidence = plain.evidence;
    for pass in 0..LINEARISED_PASSES {
        let heading = heading_of_pass(pass);
        let first = all.get(index_after(rows, start, length, 0u32, heading));
        let mut track = Linearised::turned_round(filter, first, heading, tables.model);
        chi2 = track.filter.chi2;
        evidence = track.filter.evidence;
        for step in 1..length {
            let measurement = all.get(index_after(rows, start, length, step, heading));
            track = track.filtered(measurement, medium_to(tables, track.filter, measurement.position), tables.model);
            chi2 += track.filter.chi2;
            evidence += track.filter.evidence;
        }
        filter = track.estimate();
    }
    Fit { filter, chi2, evidence, pairs: plain.pairs }
}

#[cube]
fn taken_to_beam(tables: &FitTables<'_>, fit: Fit, beam: Vector, ndof: u32, holes: u32, kink: f32) -> Fitted {
    let medium = medium_to(tables, fit.filter, closest_approach(fit.filter, beam));
    let sums = FitSums { chi2: fit.chi2, evidence: fit.evidence, ndof, holes, kink };
    parameters_at_beam(fit.filter, beam, medium, sums, tables.model)
}
