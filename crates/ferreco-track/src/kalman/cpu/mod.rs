//! Runs the filter along the measurements of sixteen tracks at a time.

mod final_fit;
mod linearised;
mod media;

use ferreco_core::lanes::{Indices, LANES, Tile, gather_field, lanes, tile};
use ferreco_core::simd::{Simd, prefetch, simd};

pub use final_fit::final_fit;
pub use linearised::LinearisedTile;
use media::bendings_between;
pub use media::{MediumTile, media_between};

use super::rules::{Filter, Guess, aimed};
use crate::fit_model::{CandidateList, FitDetector, Measurement, MeasurementTile, Model};
use crate::follow::rules::INWARDS;

pub type FilterTile = Tile<Filter, { size_of::<Filter>() / 4 }>;

/// The indices of sixteen tracks' measurements, from the inside out. Each track has a run of `indices`.
pub struct Sequences<'a> {
    pub indices: &'a [u32],
    pub starts: Indices,
    pub lengths: Indices,
    pub known_curvatures: [f32; LANES],
    pub kinks: [f32; LANES],
}

impl<'a> Sequences<'a> {
    #[inline(always)]
    pub fn of_candidates(list: &'a CandidateList, chosen: &Indices) -> Self {
        Self {
            indices: &list.rows,
            starts: lanes!(|lane| chosen[lane] * list.stride as u32),
            lengths: lanes!(|lane| list.all[chosen[lane] as usize].length),
            known_curvatures: lanes!(|lane| list.all[chosen[lane] as usize].known_curvature()),
            kinks: lanes!(|lane| list.all[chosen[lane] as usize].kink),
        }
    }

    /// The measurement that each track reaches in so many steps, or the one at which it ends.
    #[inline(always)]
    pub fn index_after<S: Simd>(&self, simd: S, steps: Indices, heading: f32) -> Indices {
        let entries = lanes!(|lane| {
            let last = self.lengths[lane] - 1;
            self.starts[lane]
                + if heading == INWARDS { last.saturating_sub(steps[lane]) } else { last.min(steps[lane]) }
        });
        gather_field(simd, self.indices, &entries, |&index| index)
    }

    #[inline(always)]
    pub fn longest(&self) -> u32 {
        self.lengths.into_iter().fold(0, u32::max)
    }
}

/// Filters that have taken in some of their measurements, with the sums over those.
pub struct FitTile {
    pub filters: FilterTile,
    pub chi2: [f32; LANES],
    pub evidence: [f32; LANES],
    /// How many of them are pairs.
    pub pairs: Indices,
}

impl FitTile {
    /// The filters at their first measurements.
    #[simd]
    #[inline(never)]
    pub fn start<S: Simd>(simd: S, fit: &FitDetector, all: &[Measurement], tracks: &Sequences, heading: f32) -> Self {
        let lengths = tracks.lengths;
        let mut first = MeasurementTile::gather(simd, all, &tracks.index_after(simd, [0; LANES], heading));
        let halves = lanes!(|lane| lengths[lane] / 2);
        let middle = MeasurementTile::gather(simd, all, &tracks.index_after(simd, halves, heading));
        let last = MeasurementTile::gather(simd, all, &tracks.index_after(simd, lengths, heading));
        if heading == INWARDS {
            first = tile!(|lane| aimed(first.at(lane), middle.at(lane), last.at(lane), tracks.kinks[lane], fit.model));
        }
        let ends = [tile!(|lane| first.at(lane).position), tile!(|lane| last.at(lane).position)];
        let bendings = bendings_between(simd, fit, &ends[0], &ends[1]);
        let mut guesses: Tile<Guess, { size_of::<Guess>() / 4 }> = tile!(|lane| {
            let [first, middle, last] = [ends[0].at(lane), middle.at(lane).position, ends[1].at(lane)];
            let curvature = heading * tracks.known_curvatures[lane];
            Guess::new(first, middle, last, curvature, tracks.kinks[lane], bendings.at(lane))
        });
        if heading == INWARDS {
            guesses = tile!(|lane| guesses.at(lane).of_whole_track(
                first.at(lane),
                middle.at(lane),
                last.at(lane),
                fit.model
            ));
        }
        let filters =
            tile!(|lane| Filter::start(first.at(lane), guesses.at(lane), tracks.kinks[lane], heading, fit.model));
        Self {
            chi2: lanes!(|lane| filters.at(lane).chi2),
            evidence: lanes!(|lane| filters.at(lane).evidence),
            pairs: lanes!(|lane| u32::from(first.at(lane).is_pair())),
            filters,
        }
    }

    /// Takes in the measurement that is `step` after the first, in each track that has one.
    #[simd]
    #[inline(never)]
    pub fn advance<S: Simd>(
        &mut self,
        simd: S,
        fit: &FitDetector,
        all: &[Measurement],
        tracks: &Sequences,
        step: u32,
        heading: f32,
    ) {
        let Self { filters, chi2, evidence, pairs } = self;
        let measurements = MeasurementTile::gather(simd, all, &tracks.index_after(simd, [step; LANES], heading));
        tracks.index_after(simd, [step + 1; LANES], heading).iter().for_each(|&index| prefetch(all, index as usize));
        let media = media_between(simd, fit, filters, &tile!(|lane| measurements.at(lane).position));
        let after = filtered(simd, filters, &measurements, &media, fit.model);
        let active = lanes!(|lane| step < tracks.lengths[lane]);
        *chi2 = lanes!(|lane| if active[lane] { chi2[lane] + after.at(lane).chi2 } else { chi2[lane] });
        *evidence = lanes!(|lane| if active[lane] { evidence[lane] + after.at(lane).evidence } else { evidence[lane] });
        *pairs = lanes!(|lane| pairs[lane] + u32::from(active[lane] & measurements.at(lane).is_pair()));
        filters.replace_where(simd, &after, active);
    }
}

#[inline(always)]
pub fn run_filter<S: Simd>(
    simd: S,
    fit: &FitDetector,
    all: &[Measurement],
    tracks: &Sequences,
    heading: f32,
) -> FitTile {
    let mut fits = FitTile::start(simd, fit, all, tracks, heading);
    for step in 1..tracks.longest() {
        fits.advance(simd, fit, all, tracks, step, heading);
    }
    fits
}

/// The filter's step is long, so it is compiled only here.
#[simd]
#[inline(never)]
pub fn filtered<S: Simd>(
    _simd: S,
    filters: &FilterTile,
    measurements: &MeasurementTile,
    media: &MediumTile,
    model: Model,
) -> FilterTile {
    tile!(|lane| filters.at(lane).filtered(measurements.at(lane), media.at(lane), model))
}
