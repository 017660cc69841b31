//! The first guess of a track, from its first, its middle and its last measurement.
//!
//! The filter is linear round its own state, so the guess must be near the truth. Yet it should have no weight.

use ferreco_core::math::{fmadd, max, min};
use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;

use super::covariance::Deviation;
use super::kinks::SMOOTH;
use super::medium::Bending;
use crate::fit_model::{LEAST_LENGTH, Measurement, Model, TrackState, curvature_through};

// The errors of the guess. They are chosen far above the final ones, and yet small enough that 32 bits hold both. The
// curvature is in 1/cm.
const SIGMA_PHI: f32 = 0.05;
const SIGMA_ETA: f32 = 0.1;
const SIGMA_CURVATURE: f32 = 0.004;
/// One helix is a poor guess for a kinked track. This multiplies the error in azimuth, and the variance of the curvature.
const KINKED_WIDTH: f32 = 8.0;

// Backwards, the guess spans a whole track, and has narrower errors. With the wide ones, rounding would cost 1% of the
// resolution in pT, and long strips on disks would pull the state too far for the filter to be linear.
const WHOLE_SIGMA_PHI: f32 = 0.015;
const LEAST_SIGMA_SLOPE: f32 = 0.005;
/// That of the curvature is this share of it, plus what the errors of the three measurements give.
const CURVATURE_SHARE: f32 = 0.4;
/// The filter meets those measurements again, so the guess takes their errors times the first of these. Across the track,
/// where the fit gains much more from all its measurements, it adds the smaller error of each times the second.
const WIDENING: f32 = 3.0;
const PRECISE_WIDENING: f32 = 15.0;
/// The scattering in a whole tracker, as a kick in GeV: Highland's for 0.3 radiation lengths.
const SCATTERING_GEV: f32 = 0.0065;

#[rule(pod)]
#[cfg_attr(feature = "gpu", derive(CubeTypeMut))]
pub struct Guess {
    pub state: TrackState,
    /// The field that the curvature holds for, over the nominal one.
    pub field_scale: f32,
    /// 1, or [`KINKED_WIDTH`].
    width: f32,
    /// How much worse one helix guesses the azimuth where the field changes along it.
    uneven_phi: f32,
    sigma_phi: f32,
    sigma_slope: f32,
    sigma_curvature: f32,
}

/// How far off a measurement may put a track that has this tangent, to its left and in z.
#[rule]
fn spread(measurement: Measurement, tangent: Vector, model: Model) -> Deviation {
    let alignment = model.alignment_variance.sqrt();
    let by_u = Deviation::of_shift(tangent, measurement.u).times(measurement.sigma_u + alignment);
    let by_v = Deviation::of_shift(tangent, measurement.v).times(measurement.sigma_v + alignment);
    let least = PRECISE_WIDENING * (min(measurement.sigma_u, measurement.sigma_v) + alignment);
    let left = fmadd(WIDENING, by_u.left.abs() + by_v.left.abs(), least);
    Deviation::new(left, WIDENING * (by_u.z.abs() + by_v.z.abs()), 0.0f32, 0.0f32, 0.0f32)
}

/// By how much scattering may change the slope of a track on its whole way.
#[rule]
fn scattered_slope(state: TrackState, model: Model) -> f32 {
    SCATTERING_GEV * model.field.inverse_pt(state.curvature).abs() * state.cosh_eta_squared().sqrt()
}

/// A track's outermost measurement, moved along its strip towards where two further in point.
///
/// On a disk, a strip of 5 cm leaves the arc as uncertain. The filter would take the bend over that arc for a
/// measurement along the strip, since neighbouring strips are not quite parallel.
#[rule]
pub fn aimed(
    outermost: Measurement,
    middle: Measurement,
    innermost: Measurement,
    kink: f32,
    model: Model,
) -> Measurement {
    let curvature = curvature_through(outermost.position, middle.position, innermost.position);
    let helix = TrackState::between(outermost.position, innermost.position, curvature);
    let to_middle = helix.arc_to_closest(middle.position);
    let share = to_middle / max(helix.arc_to_closest(innermost.position), LEAST_LENGTH);
    let miss = middle.position.z - fmadd(to_middle, helix.tangent.z, helix.position.z);
    let error = fmadd(share, spread(innermost, helix.tangent, model).z, spread(middle, helix.tangent, model).z);
    let error = fmadd(0.5f32 * to_middle, scattered_slope(helix, model), error);
    // How far the helix moves at the middle, if its start moves by one standard deviation along the strip.
    let lever = (1.0f32 - share) * outermost.sigma_v * Deviation::of_shift(helix.tangent, outermost.v).z;
    let inverse_variance = 1.0f32 / fmadd(lever, lever, error * error);
    let is_aimed = (kink == SMOOTH) & (share > 0.0f32) & (share < 1.0f32);
    let slide = if is_aimed { outermost.sigma_v * miss * lever * inverse_variance } else { 0.0f32 };
    Measurement {
        position: outermost.position.plus(outermost.v.times(slide)),
        to_partner: outermost.to_partner,
        u: outermost.u,
        v: outermost.v,
        sigma_u: outermost.sigma_u,
        sigma_v: outermost.sigma_v * if is_aimed { error * inverse_variance.sqrt() } else { 1.0f32 },
        material: outermost.material,
        density: outermost.density,
    }
}

#[rule]
impl Guess {
    /// The helix through three points, which takes the `known_curvature` unless that is 0. The `bending` is that between
    /// the first and the last.
    #[inline(always)]
    pub fn new(
        first: Vector,
        middle: Vector,
        last: Vector,
        known_curvature: f32,
        kink: f32,
        bending: Bending,
    ) -> Guess {
        let field_scale = bending.mean();
        let circle = curvature_through(first, middle, last);
        let curvature = if known_curvature == 0.0f32 { circle } else { field_scale * known_curvature };
        let mut guess = Guess::round(TrackState::between(first, last, curvature), field_scale, kink);
        guess.uneven_phi = 2.0f32 * (bending.excess / field_scale * curvature).abs() * last.minus(first).radius();
        guess
    }

    /// A state with the errors of a guess.
    #[inline(always)]
    pub fn round(state: TrackState, field_scale: f32, kink: f32) -> Guess {
        Guess {
            state,
            field_scale,
            width: if kink == SMOOTH { 1.0f32 } else { KINKED_WIDTH },
            uneven_phi: 0.0f32,
            sigma_phi: SIGMA_PHI,
            sigma_slope: SIGMA_ETA * state.cosh_eta_squared().sqrt(),
            sigma_curvature: SIGMA_CURVATURE,
        }
    }

    /// The same with the errors for a whole track, whose three measurements these are.
    #[inline(always)]
    pub fn of_whole_track(self, first: Measurement, middle: Measurement, last: Measurement, model: Model) -> Guess {
        let state = self.state;
        let per_chord = 1.0f32 / max(last.position.minus(first.position).radius(), LEAST_LENGTH);
        let of_ends = spread(first, state.tangent, model).plus(1.0f32, spread(last, state.tangent, model));
        let sigma_slope = fmadd(of_ends.z, per_chord, WIDENING * scattered_slope(state, model));
        // A field that changes along the track has a radial part, which turns it in this plane too.
        let sigma_slope = fmadd(self.uneven_phi, state.tangent.z.abs(), sigma_slope);
        let sagitta = fmadd(0.5f32, of_ends.left, spread(middle, state.tangent, model).left);
        let sigma_curvature = fmadd(CURVATURE_SHARE, state.curvature.abs(), 8.0f32 * sagitta * per_chord * per_chord);
        let is_smooth = self.width == 1.0f32;
        let mut guess = self;
        guess.sigma_phi = WHOLE_SIGMA_PHI;
        guess.sigma_slope =
            if is_smooth { min(max(sigma_slope, LEAST_SIGMA_SLOPE), self.sigma_slope) } else { self.sigma_slope };
        guess.sigma_curvature = if is_smooth { min(sigma_curvature, SIGMA_CURVATURE) } else { SIGMA_CURVATURE };
        guess
    }

    /// Those of its direction and its curvature.
    #[inline(always)]
    pub fn variances(self) -> Deviation {
        let sigma_phi = self.width * (self.sigma_phi + self.uneven_phi);
        let curvature = self.width * self.sigma_curvature * self.sigma_curvature;
        Deviation::new(0.0f32, 0.0f32, sigma_phi * sigma_phi, self.sigma_slope * self.sigma_slope, curvature)
    }
}
