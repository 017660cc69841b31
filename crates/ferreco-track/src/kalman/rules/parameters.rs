//! A track's parameters at its closest approach to the beam.

use ferreco_core::math::{asinh, atan2, max};
use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;

use super::filter::{Filter, Prediction};
use super::kinks::SMOOTH;
use super::medium::Medium;
use crate::fit_model::{Model, nonzero_curvature};

/// The result of the fit, at the closest approach to the beam in xy. If the hits admit no helix, all are 0.
#[rule(pod)]
#[cfg_attr(feature = "gpu", derive(CubeTypeMut))]
pub struct Fitted {
    /// The transverse momentum.
    pub pt: f32,
    /// The pseudorapidity.
    pub eta: f32,
    /// The azimuth of the momentum.
    pub phi: f32,
    /// 1 or -1.
    pub charge: f32,
    /// The transverse impact parameter: -x sin(phi) + y cos(phi), from the beam spot.
    pub dxy: f32,
    /// The z of the closest approach, from the beam spot.
    pub dz: f32,
    /// The standard deviation of `pt`.
    pub pt_error: f32,
    /// The standard deviation of `eta`.
    pub eta_error: f32,
    /// The standard deviation of `phi`.
    pub phi_error: f32,
    /// The standard deviation of `dxy`.
    pub dxy_error: f32,
    /// The standard deviation of `dz`.
    pub dz_error: f32,
    /// The chi-square of the hits and of the scattering angles.
    pub chi2: f32,
    /// Its degrees of freedom.
    pub ndof: u32,
    /// The sum of the evidence of its measurements: the log of the odds that they are one particle's, and not chance.
    pub quality: f32,
    /// The layers that it must have crossed between its first and its last measurement, and has none in.
    pub holes: u32,
    /// Its [kink](super::kinks), or [`ITERATED`].
    pub(crate) kink: f32,
}

impl Fitted {
    /// Whether it was fitted as a track that radiates or breaks. Its parameters are then those from before the loss.
    pub fn is_kinked(&self) -> bool {
        self.kink > SMOOTH
    }
}

/// What the final fit sums over a track's measurements.
#[rule(pod)]
pub struct FitSums {
    pub chi2: f32,
    pub evidence: f32,
    pub ndof: u32,
    pub holes: u32,
    /// The `kink` of the result.
    pub kink: f32,
}

/// In place of a kink, this marks a smooth track whose fit is that of the [linearised](super::linearised) passes.
pub const ITERATED: f32 = -1.0;
/// Those are run for a track that passes further than this from the beam, in cm. One that points to the beam runs nearly
/// along the strips of a disk.
const ITERATED_DXY: f32 = 0.5;

/// Whether a track is fitted again by the linearised passes.
#[rule]
pub fn is_iterated(track: Fitted) -> bool {
    (track.kink == SMOOTH) & ((track.dxy.abs() > ITERATED_DXY) | is_refitted(track))
}

/// Whether their fit replaces the plain one.
#[rule]
pub fn has_converged(plain: Fitted, iterated: Fitted) -> bool {
    (iterated.pt > 0.0f32) & (iterated.chi2 < plain.chi2)
}

/// By so much must radiation lower the chi-square of a smooth track for it to be taken as kinked. It is tuned.
const RADIATION_CHI2: f32 = 30.0;

/// Whether a smooth track fits so poorly that it is fitted again as a radiating one.
#[rule]
pub fn is_refitted(track: Fitted) -> bool {
    (track.kink <= SMOOTH) & (track.chi2 > track.ndof as f32 + RADIATION_CHI2)
}

/// Whether that second fit replaces the first. Radiation can only have slowed the particle.
#[rule]
pub fn has_radiated(smooth: Fitted, radiating: Fitted) -> bool {
    (radiating.chi2 < smooth.chi2 - RADIATION_CHI2) & (radiating.pt > smooth.pt) & (radiating.charge == smooth.charge)
}

#[rule]
fn sigma(variance: f32) -> f32 {
    max(variance, 0.0f32).sqrt()
}

#[rule]
fn zero_unless(valid: bool, value: f32) -> f32 {
    if valid { value } else { 0.0f32 }
}

/// The point of a track that is closest to the beam in xy.
#[rule]
pub fn closest_approach(filter: Filter, beam: Vector) -> Vector {
    filter.state.propagated(filter.state.arc_to_closest(beam)).position
}

/// The track at that point, as [`Filter::predicted`] gives it on a sensor.
#[rule]
pub fn at_beam(first: Filter, beam: Vector, medium: Medium, model: Model) -> Prediction {
    let filter = first.entering(medium.bending);
    filter.advanced(filter.state.arc_to_closest(beam), medium, model.inner_material_per_cm, 0.0f32, model)
}

/// The parameters of a track whose filter has run backwards, from its last measurement to its first. The `medium`
/// is that from there to its [`closest_approach`].
#[rule]
pub fn parameters_at_beam(first: Filter, beam: Vector, medium: Medium, sums: FitSums, model: Model) -> Fitted {
    let closest = at_beam(first, beam, medium, model);
    let state = closest.state;
    let covariance = closest.covariance;
    let forwards = state.tangent.times(-1.0f32);
    let from_beam = state.position.minus(beam);
    let curvature = nonzero_curvature(state.curvature);
    let pt = model.field.pt(curvature / medium.bending.scale);
    let pt_error = pt * sigma(covariance.curvature.curvature) / curvature.abs();
    let dxy = forwards.cross_xy(from_beam);
    // The sum is finite only if each term is. Hits that coincide in xy leave the tangent zero, not a unit vector.
    let variances = covariance.left.left + covariance.z.z + covariance.phi.phi + covariance.slope.slope;
    let sum = pt_error + sums.chi2 + dxy.abs() + from_beam.z.abs() + state.cosh_eta_squared() + variances.abs();
    let valid = (sum < f32::MAX) & (forwards.dot_xy(forwards) > 0.5f32);
    Fitted {
        pt: zero_unless(valid, pt),
        eta: zero_unless(valid, asinh(forwards.z)),
        phi: zero_unless(valid, atan2(forwards.y, forwards.x)),
        // A positive particle turns clockwise, and so anticlockwise when followed backwards.
        charge: zero_unless(valid, if curvature * medium.bending.scale > 0.0f32 { 1.0f32 } else { -1.0f32 }),
        dxy: zero_unless(valid, dxy),
        dz: zero_unless(valid, from_beam.z),
        pt_error: zero_unless(valid, pt_error),
        eta_error: zero_unless(valid, sigma(covariance.slope.slope / state.cosh_eta_squared())),
        phi_error: zero_unless(valid, sigma(covariance.phi.phi)),
        dxy_error: zero_unless(valid, sigma(covariance.left.left)),
        dz_error: zero_unless(valid, sigma(covariance.z.z)),
        chi2: zero_unless(valid, sums.chi2),
        ndof: if valid { sums.ndof } else { 0u32 },
        quality: zero_unless(valid, sums.evidence),
        holes: if valid { sums.holes } else { 0u32 },
        kink: zero_unless(valid, sums.kink),
    }
}
