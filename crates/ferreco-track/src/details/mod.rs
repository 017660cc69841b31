//! What is known of a track beyond its parameters, on request: their covariance, the state at the last hit, where the
//! track meets a target, and the residuals of its hits.
//!
//! The stage runs on the host for either device. It fits the finished tracks again from their hits, inwards as the
//! final fit does and then outwards. It makes no choice, and upstream has nothing like it.

mod residuals;
mod target;

use ferreco_core::lanes::{LANES, Tile, consecutive, lanes, tile};
use ferreco_core::simd::{Simd, simd};
use residuals::Estimate;

use crate::fit_model::{CandidateList, FitDetector, FitInput, Measurement, MeasurementTile, Model, TrackState, vector};
use crate::follow::rules::{INWARDS, OUTWARDS};
use crate::kalman::cpu::{FilterTile, FitTile, LinearisedTile, Sequences, media_between};
use crate::kalman::rules::{ITERATED, LINEARISED_PASSES, Prediction, SMOOTH, at_beam, closest_approach};
use crate::measurements::cpu::{EventMeasurements, measure_own_hit};
use crate::measurements::rules::ANY_UNRELATED;
use crate::{Candidates, Config, Keep};

/// A point of a track, and its momentum there. All are NaN if there is no such point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TrackPoint {
    /// In cm, from the origin.
    pub position: [f32; 3],
    /// In GeV.
    pub momentum: [f32; 3],
}

/// A hit less what the track's other measurements predict, along its sensor's u and v. Both hits of a pair are left out
/// together. All are NaN if the track has no fit, or the hit has no part in it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Residual {
    /// In cm.
    pub value: [f32; 2],
    /// The standard deviations of those, from the hit and the prediction together.
    pub error: [f32; 2],
}

/// The details of some events' tracks. Each list is empty unless it was asked for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Details {
    /// With [`Keep::Covariance`], that of each track's `dxy`, `dz`, `phi`, `eta` and charge over `pt`; 0 without a fit.
    pub covariances: Vec<[[f32; 5]; 5]>,
    /// With [`Keep::LastState`], each track just after its outermost hit.
    pub last_states: Vec<TrackPoint>,
    /// With [`Config::target_radius`] or [`Config::target_z`], each track where it first meets either.
    pub at_target: Vec<TrackPoint>,
    /// With [`Keep::Residuals`], one for each of [`Candidates::hits`], and one for each of [`Candidates::pixel_hits`].
    pub residuals: Vec<Residual>,
    /// See `residuals`.
    pub pixel_residuals: Vec<Residual>,
}

impl TrackPoint {
    const NOWHERE: Self = Self { position: [f32::NAN; 3], momentum: [f32::NAN; 3] };

    #[inline(always)]
    fn new(state: TrackState, field_scale: f32, model: Model) -> Self {
        let momentum = state.tangent.times(model.field.pt(state.curvature / field_scale));
        Self {
            position: [state.position.x, state.position.y, state.position.z],
            momentum: [momentum.x, momentum.y, momentum.z],
        }
    }
}

impl Residual {
    const UNKNOWN: Self = Self { value: [f32::NAN; 2], error: [f32::NAN; 2] };
}

impl Config {
    /// Whether tracks are taken on to a cylinder or to disks.
    pub fn has_target(&self) -> bool {
        self.target_radius.is_some() || self.target_z.is_some()
    }

    pub(crate) fn wants_details(&self) -> bool {
        self.has_target()
            || self.keep.iter().any(|kind| matches!(kind, Keep::Covariance | Keep::LastState | Keep::Residuals))
    }
}

type EstimateTile = Tile<Estimate, { size_of::<Estimate>() / 4 }>;

/// The memory that the stage reuses.
#[derive(Clone, Debug, Default)]
pub struct Refitter {
    measurements: EventMeasurements,
    list: CandidateList,
    /// What each filter predicted on its steps after the first.
    inwards: Vec<EstimateTile>,
    outwards: Vec<EstimateTile>,
}

impl Refitter {
    /// Appends the details of the tracks of the event that has this index among the `tracks`.
    #[simd]
    pub fn describe<S: Simd>(
        &mut self,
        simd: S,
        input: FitInput,
        tracks: &Candidates,
        event: usize,
        details: &mut Details,
    ) {
        let FitInput { detector, fit, .. } = input;
        let config = &detector.config;
        let own = tracks.kinds.range(event);
        self.measurements.measure_tracks(simd, input, tracks, own.clone(), &mut self.list);
        for (candidate, fitted) in self.list.all.iter_mut().zip(&tracks.fitted[own.clone()]) {
            candidate.kink = fitted.kink.max(SMOOTH);
            // A given list may be empty. Any one measurement keeps the filter's indices valid.
            candidate.length = candidate.length.max(1);
        }
        self.measurements.all.push(Measurement::default());
        let beam = vector(input.event.beam_spot());
        for start in (0..own.len()).step_by(LANES) {
            let chosen = consecutive(start, own.len());
            let sequences = Sequences::of_candidates(&self.list, &chosen);
            let all = &self.measurements.all;
            let mut first = run_plainly(simd, fit, all, &sequences, &mut self.inwards);
            let iterated = lanes!(|lane| tracks.fitted[own.start + chosen[lane] as usize].kink == ITERATED);
            if iterated.contains(&true) {
                let ends = LinearisedTile::iterate(simd, fit, all, &sequences, &first, LINEARISED_PASSES - 1);
                let better = run_back(simd, fit, all, &sequences, &ends.estimates(simd), INWARDS, &mut self.outwards);
                first.replace_where(simd, &better, iterated);
                for (note, better) in self.inwards.iter_mut().zip(&self.outwards) {
                    note.replace_where(simd, better, iterated);
                }
            }
            let last = run_back(simd, fit, all, &sequences, &first, OUTWARDS, &mut self.outwards);
            let media = media_between(simd, fit, &first, &tile!(|lane| closest_approach(first.at(lane), beam)));
            for lane in 0..LANES.min(own.len() - start) {
                let track = own.start + start + lane;
                let is_fitted = tracks.fitted[track].pt > 0.0;
                let last = is_fitted.then(|| last.at(lane));
                if config.keep.contains(&Keep::Covariance) {
                    let closest = at_beam(first.at(lane), beam, media.at(lane), fit.model);
                    let per_curvature =
                        config.field_sign() * fit.model.field.inverse_pt(1.0 / media.at(lane).bending.scale);
                    details.covariances.push(if is_fitted {
                        covariance_at_beam(closest, per_curvature)
                    } else {
                        [[0.0; 5]; 5]
                    });
                }
                if config.keep.contains(&Keep::LastState) {
                    let point = last.map(|last| TrackPoint::new(last.state, last.field_scale, fit.model));
                    details.last_states.push(point.unwrap_or(TrackPoint::NOWHERE));
                }
                if config.has_target() {
                    let point = last.and_then(|last| target::extrapolated(last, fit, config));
                    details.at_target.push(point.unwrap_or(TrackPoint::NOWHERE));
                }
                if config.keep.contains(&Keep::Residuals) {
                    self.add_residuals(input, tracks, track, (start + lane) as u32, details);
                }
            }
        }
    }

    /// Appends those of a track, which is this `candidate` and whose tile has just been run.
    #[inline(always)]
    fn add_residuals(&self, input: FitInput, tracks: &Candidates, track: usize, candidate: u32, details: &mut Details) {
        let FitInput { detector, fit, event, .. } = input;
        let row = self.list.measurements(candidate);
        let lane = candidate as usize % LANES;
        let without = |step: usize| {
            let before = step.checked_sub(1).map(|index| self.outwards[index].at(lane));
            let after = (row.len() - 1 - step).checked_sub(1).map(|index| self.inwards[index].at(lane).reversed());
            Estimate::of_both(before, after).filter(|_| tracks.fitted[track].pt > 0.0)
        };
        let own = self.list.all[candidate as usize];
        // Stand-ins measure one coordinate less than as many hits.
        let are_hits = own.seed_coordinates == 2 * own.seed_length;
        details.pixel_residuals.extend((0..tracks.pixel_hits[track].len()).map(|step| {
            let estimate = are_hits.then(|| without(step)).flatten();
            estimate.map_or(Residual::UNKNOWN, |estimate| {
                estimate.residual(self.measurements.all[row[step] as usize], fit.model)
            })
        }));
        let mut hits = tracks.hits[track].iter();
        for step in own.seed_length as usize..row.len() {
            let estimate = without(step);
            let count = if self.measurements.all[row[step] as usize].is_pair() { 2 } else { 1 };
            details.residuals.extend(hits.by_ref().take(count).map(|&hit| {
                let sensor =
                    detector.tracker.find_sensor(event.sensor_ids[hit as usize]).expect("the event was admitted");
                let measurement = measure_own_hit(fit.sensors[sensor as usize], event, hit as u32, ANY_UNRELATED);
                estimate.map_or(Residual::UNKNOWN, |estimate| estimate.residual(measurement, fit.model))
            }));
        }
        details.residuals.extend(hits.map(|_| Residual::UNKNOWN));
    }
}

/// Runs the plain filter inwards along sixteen tracks, and notes what it predicts on each step.
#[inline(always)]
fn run_plainly<S: Simd>(
    simd: S,
    fit: &FitDetector,
    all: &[Measurement],
    tracks: &Sequences,
    notes: &mut Vec<EstimateTile>,
) -> FilterTile {
    notes.clear();
    let mut fits = FitTile::start(simd, fit, all, tracks, INWARDS);
    for step in 1..tracks.longest() {
        notes.push(predictions(simd, fit, all, tracks, &fits.filters, step, INWARDS));
        fits.advance(simd, fit, all, tracks, step, INWARDS);
    }
    fits.filters
}

/// The same with the linearised filter, from where others have come to their `ends`.
#[inline(always)]
fn run_back<S: Simd>(
    simd: S,
    fit: &FitDetector,
    all: &[Measurement],
    tracks: &Sequences,
    ends: &FilterTile,
    heading: f32,
    notes: &mut Vec<EstimateTile>,
) -> FilterTile {
    notes.clear();
    let mut fits = LinearisedTile::start(simd, fit, all, tracks, ends, heading);
    for step in 1..tracks.longest() {
        notes.push(predictions(simd, fit, all, tracks, &fits.estimates(simd), step, heading));
        fits.advance(simd, fit, all, tracks, step);
    }
    fits.estimates(simd)
}

#[simd]
#[inline(never)]
fn predictions<S: Simd>(
    simd: S,
    fit: &FitDetector,
    all: &[Measurement],
    tracks: &Sequences,
    filters: &FilterTile,
    step: u32,
    heading: f32,
) -> EstimateTile {
    let next = MeasurementTile::gather(simd, all, &tracks.index_after(simd, [step; LANES], heading));
    let media = media_between(simd, fit, filters, &tile!(|lane| next.at(lane).position));
    tile!(|lane| Estimate::new(filters.at(lane), next.at(lane), media.at(lane), heading, fit.model))
}

/// The covariance of `dxy`, `dz`, `phi`, `eta` and charge over `pt`, from that of a track that is run backwards.
#[inline(always)]
fn covariance_at_beam(closest: Prediction, per_curvature: f32) -> [[f32; 5]; 5] {
    let factors = [-1.0, 1.0, 1.0, -1.0 / closest.state.cosh_eta_squared().sqrt(), per_curvature];
    let rows = closest.covariance.rows();
    std::array::from_fn(|row| std::array::from_fn(|column| factors[row] * factors[column] * rows[row][column]))
}
