//! Tracks that share few hits or none, and yet are one particle.

use ferreco_core::math::{exp, max, min, wrap_angle};
use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;

use crate::fit_model::{LEAST_LENGTH, Model};
use crate::geometry::plane::square;
use crate::kalman::rules::Fitted;

/// The width of a band of pseudorapidity. Parameters are compared only within a band and between neighbouring ones. It
/// is chosen to bound the work.
const BAND_WIDTH: f32 = 0.025;
/// Tracks beyond this pseudorapidity, which is within a milliradian of the beam, are in the outermost bands.
const MOST_ETA: f32 = 8.0;
#[cfg(feature = "gpu")]
pub const BANDS: u32 = (2.0 * MOST_ETA / BAND_WIDTH) as u32 + 2;

/// The two parts of a kinked track may overlap by this many cm of radius, as one may have a hit beyond the kink. Tuned.
const KINK_OVERLAP: f32 = 10.0;
/// For the same reason, the outer part may seem stiffer by this factor. Tuned.
const KINK_PT_RATIO: f32 = 1.5;
/// The two parts meet if they pass within the customary three standard deviations.
const KINK_SIGMAS: f32 = 3.0;

/// The most measurements of a track that may be a copy from overlapping modules. A longer one has parameters that are good
/// enough to compare.
const SHORT_TRACK: u32 = 4;
/// The last hits of such a copy and of its track are within these cm across the track, and in all: the length of a strip
/// and the depth of a layer. Both are tuned.
const BESIDE_ACROSS: f32 = 0.3;
const BESIDE_DISTANCE: f32 = 7.0;

#[rule]
pub fn eta_band(eta: f32) -> u32 {
    ((min(max(eta, -MOST_ETA), MOST_ETA) + MOST_ETA) * (1.0f32 / BAND_WIDTH)) as u32
}

/// What is compared of a track: its parameters at the beam, their variances, and its extent.
#[rule(pod)]
pub struct TrackSummary {
    pub eta: f32,
    pub eta_variance: f32,
    pub phi: f32,
    pub phi_variance: f32,
    pub q_over_pt: f32,
    pub q_over_pt_variance: f32,
    pub dxy: f32,
    pub dxy_variance: f32,
    pub dz: f32,
    pub dz_variance: f32,
    /// sinh(eta).
    pub slope: f32,
    /// The radii of its first and its last measurement.
    pub first_radius: f32,
    pub last_radius: f32,
    /// Its last measurement, and the direction in xy from the one before to that.
    pub last: Vector,
    pub heading_x: f32,
    pub heading_y: f32,
    /// The number of its measurements.
    pub length: u32,
    /// Its index among the tracks, which are listed from the best down.
    pub index: u32,
}

#[rule]
pub fn summary(
    track: Fitted,
    first: Vector,
    before_last: Vector,
    last: Vector,
    length: u32,
    index: u32,
) -> TrackSummary {
    let step = last.minus(before_last);
    let heading = step.times(1.0f32 / max(step.radius(), LEAST_LENGTH));
    let q_over_pt = track.charge / track.pt;
    let exp_eta = exp(track.eta);
    TrackSummary {
        eta: track.eta,
        eta_variance: square(track.eta_error),
        phi: track.phi,
        phi_variance: square(track.phi_error),
        q_over_pt,
        q_over_pt_variance: square(track.pt_error * q_over_pt * q_over_pt),
        dxy: track.dxy,
        dxy_variance: square(track.dxy_error),
        dz: track.dz,
        dz_variance: square(track.dz_error),
        slope: 0.5f32 * (exp_eta - 1.0f32 / exp_eta),
        first_radius: first.radius(),
        last_radius: last.radius(),
        last,
        heading_x: heading.x,
        heading_y: heading.y,
        length,
        index,
    }
}

/// Whether two tracks have the same parameters within their errors. Correlations are left out.
#[rule]
pub fn parameters_agree(a: TrackSummary, b: TrackSummary, model: Model) -> bool {
    let chi2 = square(a.eta - b.eta) / (a.eta_variance + b.eta_variance)
        + square(wrap_angle(a.phi - b.phi)) / (a.phi_variance + b.phi_variance)
        + square(a.q_over_pt - b.q_over_pt) / (a.q_over_pt_variance + b.q_over_pt_variance)
        + square(a.dxy - b.dxy) / (a.dxy_variance + b.dxy_variance)
        + square(a.dz - b.dz) / (a.dz_variance + b.dz_variance);
    chi2 < model.duplicate_chi2
}

/// Whether a track that may start late is a part of another: what that became in a kink, or a short copy of its end.
#[rule]
pub fn is_part_of(other: TrackSummary, late: TrackSummary, model: Model) -> bool {
    is_kink(other, late, model) | ends_beside(other, late)
}

/// Whether a short track ends beside a longer one, as the mini-doublets that one particle leaves in overlapping modules do.
#[rule]
fn ends_beside(longer: TrackSummary, short: TrackSummary) -> bool {
    let step = short.last.minus(longer.last);
    let across = longer.heading_x * step.y - longer.heading_y * step.x;
    let is_short = (short.length <= SHORT_TRACK) & (short.length < longer.length);
    is_short & (across.abs() < BESIDE_ACROSS) & (step.dot(step) < square(BESIDE_DISTANCE))
}

/// Whether `outer` is what `inner` became in one hard scatter or radiation: it starts where that ends, at a small angle to it.
#[rule]
fn is_kink(inner: TrackSummary, outer: TrackSummary, model: Model) -> bool {
    let middle = 0.5f32 * (outer.first_radius + inner.last_radius);
    let half_gap = 0.5f32 * (outer.first_radius - inner.last_radius);
    let sin_theta = 1.0f32 / (1.0f32 + square(inner.slope)).sqrt();

    // How the two differ in the middle of the gap, in direction and in position, along two axes at right angles to the
    // track: to its left in xy, and up towards +z.
    let phi_at_beam = wrap_angle(outer.phi - inner.phi);
    let deflection = model.field.deflection(inner.q_over_pt - outer.q_over_pt, middle);
    let angle_left = phi_at_beam + deflection;
    let angle_up = (outer.slope - inner.slope) * sin_theta;
    let left = outer.dxy - inner.dxy + (phi_at_beam + 0.5f32 * deflection) * middle;
    let up = (outer.dz - inner.dz) * sin_theta + angle_up * middle;

    // Their closest approach as straight lines from there, within the gap and the overlap.
    let angle_squared = square(angle_left) + square(angle_up);
    let reach = half_gap + KINK_OVERLAP;
    let to_closest = min(max(-(left * angle_left + up * angle_up) / angle_squared, -reach), reach);
    let distance_squared = square(left + to_closest * angle_left) + square(up + to_closest * angle_up);
    let variance =
        inner.dxy_variance + outer.dxy_variance + (inner.dz_variance + outer.dz_variance) * square(sin_theta);

    let pt_ratio = outer.q_over_pt / inner.q_over_pt;
    (half_gap > -0.5f32 * KINK_OVERLAP)
        & (pt_ratio * KINK_PT_RATIO > 1.0f32)
        & (angle_squared < square(model.hard_scatter * inner.q_over_pt))
        & (distance_squared < square(KINK_SIGMAS) * variance)
}
