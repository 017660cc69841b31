//! Runs the linearised filter along sixteen tracks at a time.

use ferreco_core::lanes::{LANES, Tile, lanes, tile};
use ferreco_core::simd::{Simd, simd};

use super::{FilterTile, Sequences, media_between};
use crate::fit_model::{FitDetector, Measurement, MeasurementTile};
use crate::kalman::rules::{Linearised, heading_of_pass};

/// Linearised filters that have taken in some of their measurements, with the sums over those.
pub struct LinearisedTile {
    tracks: Tile<Linearised, { size_of::<Linearised>() / 4 }>,
    heading: f32,
    pub chi2: [f32; LANES],
    pub evidence: [f32; LANES],
}

impl LinearisedTile {
    /// The start of a pass from where other filters have come to their `ends`.
    #[simd]
    #[inline(never)]
    pub fn start<S: Simd>(
        simd: S,
        fit: &FitDetector,
        all: &[Measurement],
        sequences: &Sequences,
        ends: &FilterTile,
        heading: f32,
    ) -> Self {
        let first = MeasurementTile::gather(simd, all, &sequences.index_after(simd, [0; LANES], heading));
        let tracks = tile!(|lane| Linearised::turned_round(ends.at(lane), first.at(lane), heading, fit.model));
        Self {
            chi2: lanes!(|lane| tracks.at(lane).filter.chi2),
            evidence: lanes!(|lane| tracks.at(lane).filter.evidence),
            tracks,
            heading,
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
        sequences: &Sequences,
        step: u32,
    ) {
        let Self { tracks, heading, chi2, evidence } = self;
        let next = MeasurementTile::gather(simd, all, &sequences.index_after(simd, [step; LANES], *heading));
        let media =
            media_between(simd, fit, &tile!(|lane| tracks.at(lane).filter), &tile!(|lane| next.at(lane).position));
        let after = tile!(|lane| tracks.at(lane).filtered(next.at(lane), media.at(lane), fit.model));
        let active = lanes!(|lane| step < sequences.lengths[lane]);
        *chi2 = lanes!(|lane| if active[lane] { chi2[lane] + after.at(lane).filter.chi2 } else { chi2[lane] });
        *evidence =
            lanes!(|lane| if active[lane] { evidence[lane] + after.at(lane).filter.evidence } else { evidence[lane] });
        tracks.replace_where(simd, &after, active);
    }

    /// The end of so many `passes`, at least one, after filters that have run inwards to these `ends`.
    #[inline(always)]
    pub fn iterate<S: Simd>(
        simd: S,
        fit: &FitDetector,
        all: &[Measurement],
        sequences: &Sequences,
        ends: &FilterTile,
        passes: u32,
    ) -> Self {
        let run = |ends: &FilterTile, pass| {
            let mut fits = Self::start(simd, fit, all, sequences, ends, heading_of_pass(pass));
            (1..sequences.longest()).for_each(|step| fits.advance(simd, fit, all, sequences, step));
            fits
        };
        (1..passes).fold(run(ends, 0), |fits, pass| run(&fits.estimates(simd), pass))
    }

    #[simd]
    pub fn estimates<S: Simd>(&self, _simd: S) -> FilterTile {
        tile!(|lane| self.tracks.at(lane).estimate())
    }
}
