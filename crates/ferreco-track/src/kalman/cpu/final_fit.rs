//! The final fit of sixteen tracks at a time.

use ferreco_core::lanes::{Indices, LANES, Tile, lanes, load, tile};
use ferreco_core::simd::{Simd, simd};
use ferreco_core::vector::Vector;

use super::{FitTile, LinearisedTile, Sequences, media_between};
use crate::fit_model::{CandidateList, FitInput, Measurement, MeasurementTile, Surface, vector};
use crate::follow::rules::INWARDS;
use crate::kalman::rules::*;

/// Appends the final fit of each `chosen` candidate to `fitted`.
#[simd]
pub fn final_fit<S: Simd>(
    simd: S,
    input: FitInput,
    all: &[Measurement],
    list: &CandidateList,
    chosen: &[u32],
    fitted: &mut Vec<Fitted>,
) {
    let first = fitted.len();
    for start in (0..chosen.len()).step_by(LANES) {
        let tracks = fit_inwards(simd, input, all, list, &load(chosen, start), Method::Plain);
        fitted.extend((0..LANES.min(chosen.len() - start)).map(|lane| tracks.at(lane)));
    }
    let fitted = &mut fitted[first..];
    refit(simd, input, all, list, chosen, fitted, Method::Iterated);
    refit(simd, input, all, list, chosen, fitted, Method::Radiating);
}

#[derive(Clone, Copy, PartialEq)]
enum Method {
    /// One pass, with each candidate's own kink.
    Plain,
    Iterated,
    Radiating,
}

/// Fits the tracks that call for another `method` by it, and keeps the better fit of each.
#[inline(always)]
fn refit<S: Simd>(
    simd: S,
    input: FitInput,
    all: &[Measurement],
    list: &CandidateList,
    chosen: &[u32],
    fitted: &mut [Fitted],
    method: Method,
) {
    let iterates = method == Method::Iterated;
    let is_due = |track| if iterates { is_iterated(track) } else { is_refitted(track) };
    let due = Vec::from_iter((0..chosen.len()).filter(|&place| is_due(fitted[place])));
    for places in due.chunks(LANES) {
        let indices = lanes!(|lane| chosen[places[lane.min(places.len() - 1)]]);
        let tracks = fit_inwards(simd, input, all, list, &indices, method);
        for (lane, &place) in places.iter().enumerate() {
            let [old, new] = [fitted[place], tracks.at(lane)];
            if if iterates { has_converged(old, new) } else { has_radiated(old, new) } {
                fitted[place] = new;
            }
        }
    }
}

#[simd]
#[inline(never)]
fn fit_inwards<S: Simd>(
    simd: S,
    FitInput { fit, event, .. }: FitInput,
    all: &[Measurement],
    list: &CandidateList,
    indices: &Indices,
    method: Method,
) -> Tile<Fitted, { size_of::<Fitted>() / 4 }> {
    let mut tracks = Sequences::of_candidates(list, indices);
    if method == Method::Radiating {
        tracks.kinks = [RADIATING; LANES];
    }
    let mut fits = FitTile::start(simd, fit, all, &tracks, INWARDS);
    let mut holes = [0; LANES];
    // The filter's own first position may lie elsewhere on the strip.
    let outermost = MeasurementTile::gather(simd, all, &tracks.index_after(simd, [0; LANES], INWARDS));
    let mut before: Tile<Vector, 3> = tile!(|lane| outermost.at(lane).position);
    for step in 1..tracks.longest() {
        fits.advance(simd, fit, all, &tracks, step, INWARDS);
        let after = tile!(|lane| fits.filters.at(lane).latest);
        count_holes(&fit.surfaces, &tile!(|lane| Chord::new(before.at(lane), after.at(lane))), &mut holes);
        before = after;
    }
    if method == Method::Iterated {
        let ends = LinearisedTile::iterate(simd, fit, all, &tracks, &fits.filters, LINEARISED_PASSES);
        fits = FitTile { filters: ends.estimates(simd), chi2: ends.chi2, evidence: ends.evidence, ..fits };
    }
    let FitTile { filters, chi2, evidence, pairs } = fits;
    let marks = lanes!(|lane| if method == Method::Iterated { ITERATED } else { tracks.kinks[lane] });
    let ndof = lanes!(|lane| list.all[indices[lane] as usize].ndof(pairs[lane]));
    let beam = vector(event.beam_spot());
    let media = media_between(simd, fit, &filters, &tile!(|lane| closest_approach(filters.at(lane), beam)));
    tile!(|lane| {
        let sums = FitSums {
            chi2: chi2[lane],
            evidence: evidence[lane],
            ndof: ndof[lane],
            holes: holes[lane],
            kink: marks[lane],
        };
        parameters_at_beam(filters.at(lane), beam, media.at(lane), sums, fit.model)
    })
}

#[inline(always)]
fn count_holes(surfaces: &[Surface], chords: &Tile<Chord, 8>, holes: &mut Indices) {
    // The kind of surface is fixed outside each loop, so that the compiler makes one for each.
    let (cylinders, disks) = surfaces.split_at(surfaces.partition_point(|surface| !surface.is_disk()));
    for &cylinder in cylinders {
        *holes =
            lanes!(|lane| holes[lane] + u32::from(passes_through(chords.at(lane), Surface { disk: 0.0, ..cylinder })));
    }
    for &disk in disks {
        *holes = lanes!(|lane| holes[lane] + u32::from(passes_through(chords.at(lane), Surface { disk: 1.0, ..disk })));
    }
}
