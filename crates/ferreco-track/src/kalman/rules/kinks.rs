//! What a track that is taken to be *kinked* may do: radiate like an electron, and once lose or turn by much more.
//!
//! One hypothesis serves bremsstrahlung, hard nuclear scatters and decays, since a track's few hits seldom tell them apart.

use ferreco_core::math::fmadd;
use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;

use super::covariance::{Covariance, Deviation, symmetric};
use super::material::with_process_noise;
use super::scatterers::{Scatterers, lies_between};
use crate::fit_model::{Model, TrackState};

// A track's *kink* is the square of a radius that it passes on the step where it breaks, or one of these.
/// It neither breaks nor radiates.
pub const SMOOTH: f32 = 0.0;
/// It radiates, but no one step stands out.
pub const RADIATING: f32 = f32::MAX;

/// The variance of the share of its energy that an electron keeps, for each radiation length: ln(4/3) / ln 2 in the
/// model of Bethe and Heitler.
const RADIATION_VARIANCE: f32 = 0.415;
/// Where it breaks, the standard deviation of the change in curvature is the curvature itself, plus this share of that at
/// `pt_min`, since even the stiffest electron can lose nearly all. It is tuned.
const JUMP_OF_SOFTEST: f32 = 0.15;
/// That of the kick across the track. With the long tails of the evidence it reaches 0.15 GeV. A larger one would join
/// more hadrons to what they make in a nuclear interaction. It is tuned.
const KICK_GEV: f32 = 0.03;

/// 1 if a track with this kink breaks between two points, and 0 if not.
#[rule]
pub fn breaks_between(kink: f32, from: Vector, to: Vector) -> f32 {
    if lies_between(kink, from.dot_xy(from), to.dot_xy(to)) { 1.0f32 } else { 0.0f32 }
}

/// P + Q for a kinked track along the last `arc`, in which it `breaks` (1) or not (0), and radiates in so many radiation
/// lengths. Either may happen anywhere along the arc.
#[rule]
pub fn with_kink_noise(
    p: Covariance,
    state: TrackState,
    arc: f32,
    breaks: f32,
    material: f32,
    model: Model,
) -> Covariance {
    let jump = fmadd(JUMP_OF_SOFTEST, model.most_curvature, state.curvature.abs());
    let variance = fmadd(RADIATION_VARIANCE * material, state.curvature * state.curvature, breaks * jump * jump);
    let turn = KICK_GEV * model.field.inverse_pt(state.curvature);
    let evenly = Scatterers { thickness: 1.0f32, lever: 0.5f32, lever_squared: 1.0f32 / 3.0f32 };
    let q = with_process_noise(p, state, breaks * turn * turn, evenly, arc);
    // A change of the curvature with an arc s to go turns the track by s, and moves it by s²/2. These are the means of
    // the products of those.
    let by_arc = variance * arc;
    let by_square = by_arc * arc;
    let by_cube = by_square * arc;
    let left_left = fmadd(by_cube, arc * (1.0f32 / 20.0f32), q.left.left);
    let left_phi = fmadd(by_cube, 1.0f32 / 8.0f32, q.left.phi);
    let left_curvature = fmadd(by_square, 1.0f32 / 6.0f32, q.left.curvature);
    let phi_phi = fmadd(by_square, 1.0f32 / 3.0f32, q.phi.phi);
    let last = q.curvature;
    symmetric(
        Deviation::new(left_left, q.left.z, left_phi, q.left.slope, left_curvature),
        q.z,
        Deviation::new(q.phi.left, q.phi.z, phi_phi, q.phi.slope, fmadd(by_arc, 0.5f32, q.phi.curvature)),
        q.slope,
        Deviation::new(last.left, last.z, last.phi, last.slope, last.curvature + variance),
    )
}
