//! Multiple scattering and energy loss.

use ferreco_core::math::fmadd;
use ferreco_core::prelude::*;

use super::covariance::{Covariance, Deviation, symmetric};
use super::scatterers::Scatterers;
use crate::fit_model::{Model, TrackState};

/// Highland's formula gives the scattering angle in x radiation lengths as 13.6 MeV / (β p) · √x · (1 + 0.038 ln x).
/// The last factor is fixed at 0.87, its value for a usual crossing of x = 0.033, so that variances add.
const SCATTERING_GEV: f32 = 0.0136 * 0.87;

/// What one radiation length does to a particle.
#[rule(pod)]
#[cfg_attr(feature = "gpu", derive(CubeTypeMut))]
pub struct MaterialEffects {
    /// The variance of the scattering angle in azimuth.
    pub phi_variance: f32,
    /// The relative change of the curvature by the mean energy loss.
    pub curvature_change: f32,
}

/// The effects on a particle that is followed forwards in time (`time_sign` 1) or backwards (-1), where the field is
/// so many times the nominal one.
#[rule]
pub fn material_effects(state: TrackState, field_scale: f32, time_sign: f32, model: Model) -> MaterialEffects {
    let curvature = state.curvature / field_scale;
    let inverse_pt = model.field.inverse_pt(curvature);
    let inverse_p_squared = inverse_pt * inverse_pt / state.cosh_eta_squared();
    let inverse_beta_squared = fmadd(model.mass * model.mass, inverse_p_squared, 1.0f32);
    MaterialEffects {
        phi_variance: phi_variance_at(curvature, state.cosh_eta_squared(), model),
        curvature_change: time_sign * model.energy_loss * inverse_beta_squared * inverse_p_squared.sqrt(),
    }
}

/// The variance of the scattering angle in azimuth in one radiation length, for a curvature in the nominal field.
#[rule]
pub fn phi_variance_at(curvature: f32, cosh_eta_squared: f32, model: Model) -> f32 {
    let inverse_pt = model.field.inverse_pt(curvature);
    let inverse_beta_squared = fmadd(model.mass * model.mass, inverse_pt * inverse_pt / cosh_eta_squared, 1.0f32);
    (SCATTERING_GEV * SCATTERING_GEV) * inverse_pt * inverse_pt * inverse_beta_squared
}

/// P + Q. The process noise Q is that of the scatterers along the last `arc`, given the variance in azimuth that one
/// radiation length adds.
#[rule]
pub fn with_process_noise(
    p: Covariance,
    state: TrackState,
    per_length: f32,
    along: Scatterers,
    arc: f32,
) -> Covariance {
    let phi_variance = per_length * along.thickness;
    let left_phi = per_length * along.lever * arc;
    let left_variance = per_length * along.lever_squared * arc * arc;
    let stretch = state.cosh_eta_squared();
    // Scattering in polar angle keeps the momentum, so it changes the transverse momentum and the curvature.
    let coupling = state.curvature * state.tangent.z;
    let curvature_variance = phi_variance * coupling * coupling / stretch;

    let z_z = fmadd(stretch, left_variance, p.z.z);
    let z_slope = fmadd(stretch, left_phi, p.z.slope);
    let z_curvature = fmadd(left_phi, coupling, p.z.curvature);
    let slope_slope = fmadd(stretch, phi_variance, p.slope.slope);
    let slope_curvature = fmadd(phi_variance, coupling, p.slope.curvature);
    let last = p.curvature;
    symmetric(
        Deviation::new(p.left.left + left_variance, p.left.z, p.left.phi + left_phi, p.left.slope, p.left.curvature),
        Deviation::new(p.z.left, z_z, p.z.phi, z_slope, z_curvature),
        Deviation::new(p.phi.left, p.phi.z, p.phi.phi + phi_variance, p.phi.slope, p.phi.curvature),
        Deviation::new(p.slope.left, p.slope.z, p.slope.phi, slope_slope, slope_curvature),
        Deviation::new(last.left, last.z, last.phi, last.slope, last.curvature + curvature_variance),
    )
}
