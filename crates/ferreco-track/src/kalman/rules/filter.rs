//! The start of the filter, its prediction and its update, and the evidence of a measurement.

use std::f32::consts::TAU;

use ferreco_core::math::{fmadd, ln};
use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;

use super::covariance::{Covariance, Deviation};
use super::guess::Guess;
use super::kinks::{SMOOTH, with_kink_noise};
use super::linearised::Linearised;
use super::material::{MaterialEffects, material_effects, with_process_noise};
use super::medium::{Bending, Medium};
use super::projection::{Projection, direction_variance, project};
use super::propagation::{Jacobian, arc_to_sensor};
use super::scatterers::Scatterers;
use crate::fit_model::{Measurement, Model, TrackState};

/// Real residuals have long tails, so the evidence takes them to follow Student's t with ν degrees of freedom. This ν
/// is a choice, not a fit. [`tail_factor`] has the power ν + 3 written out.
const STUDENT_NU: f32 = 5.0;
const _: () = assert!(STUDENT_NU + 3.0 == 8.0);

/// What is known of a track just after its latest measurement.
#[rule(pod)]
#[cfg_attr(feature = "gpu", derive(CubeTypeMut))]
pub struct Filter {
    pub state: TrackState,
    pub covariance: Covariance,
    /// The position of that measurement. Passive material is counted from there, since the state lies off its sensor.
    pub latest: Vector,
    /// Its [kink](super::kinks).
    pub kink: f32,
    /// The field that the curvature holds for, over the nominal one.
    pub field_scale: f32,
    /// These hold for the momentum of the first guess, until [`Filter::with_own_momentum`] renews them.
    pub effects: MaterialEffects,
    /// The chi-square of the latest measurement, and its evidence.
    pub chi2: f32,
    pub evidence: f32,
}

/// A track at the end of a step, with the radiation lengths that it has crossed on the way.
#[rule(pod)]
pub struct Prediction {
    pub state: TrackState,
    pub covariance: Covariance,
    pub material: f32,
}

/// (1 + χ²/ν)^(ν + d): the inverse square of the density of Student's t in d dimensions, relative to its peak. A pair
/// has three, and one hit two.
#[rule]
fn tail_factor(chi2: f32, is_pair: bool) -> f32 {
    let base = fmadd(chi2, 1.0f32 / STUDENT_NU, 1.0f32);
    let square = base * base;
    (square * square) * (square * if is_pair { square } else { base })
}

/// The evidence that three residuals lose by having this chi-square, rather than 0.
#[rule]
pub fn chi2_penalty(chi2: f32) -> f32 {
    0.5f32 * ln(tail_factor(chi2, true))
}

/// The log of the track's density at a measurement over that of unrelated ones, given the variances S of u and v.
#[rule]
fn evidence_of(measurement: Measurement, chi2: f32, s_u: f32, s_v: f32) -> f32 {
    // The peak of the track's density is taken to be a Gaussian's, which is 1 / volume.
    let direction = if measurement.is_pair() { TAU * direction_variance(measurement) } else { 1.0f32 };
    let volume_squared = (TAU * TAU) * s_u * s_v * direction;
    let unrelated_squared = volume_squared * measurement.density * measurement.density;
    -0.5f32 * ln(unrelated_squared * tail_factor(chi2, measurement.is_pair()))
}

#[rule]
impl Filter {
    /// The filter at a track's first measurement, to be run forwards in time (`time_sign` 1) or backwards (-1).
    #[inline(always)]
    pub fn start(first: Measurement, first_guess: Guess, kink: f32, time_sign: f32, model: Model) -> Filter {
        let guess = first_guess.state;
        let field_scale = first_guess.field_scale;
        // The position and its errors are those of the first measurement.
        let projection = project(guess, first, model);
        let along_u = Deviation::of_shift(guess.tangent, first.u);
        let along_v = Deviation::of_shift(guess.tangent, first.v);
        Filter {
            state: along_u.times(projection.u.residual).applied_to(guess),
            covariance: Covariance::diagonal(first_guess.variances())
                .plus_outer_product(projection.u.variance, along_u)
                .plus_outer_product(projection.v.variance, along_v),
            latest: first.position,
            kink,
            field_scale,
            effects: material_effects(guess, field_scale, time_sign, model),
            chi2: projection.direction_chi2,
            evidence: -chi2_penalty(projection.direction_chi2),
        }
    }

    /// The track an arc further on, with the covariance F P Fᵀ + Q. Beside the `medium`, the step has so many radiation
    /// lengths `per_cm`, and a kinked track also radiates in the `sensor` at its end. The filter must have been
    /// [entered](Filter::entering) into that medium.
    #[inline(always)]
    pub fn advanced(self, arc: f32, medium: Medium, per_cm: f32, sensor: f32, model: Model) -> Prediction {
        let scatterers = medium.passive.with_even(self.state, arc, per_cm);
        let transported = Jacobian::new(self.state, arc).transport(self.covariance);
        let smooth = with_process_noise(transported, self.state, self.effects.phi_variance, scatterers, arc);
        let radiator = if self.kink == SMOOTH { 0.0f32 } else { scatterers.thickness + sensor };
        Prediction {
            state: medium.bending.propagated(self.state, arc),
            covariance: with_kink_noise(smooth, self.state, arc, medium.breaks, radiator, model),
            material: scatterers.thickness,
        }
    }

    /// The same track, with its curvature in the field of the next step.
    #[inline(always)]
    pub fn entering(self, bending: Bending) -> Filter {
        let ratio = bending.scale / self.field_scale;
        let mut filter = self;
        filter.state.curvature = ratio * self.state.curvature;
        filter.covariance = self.covariance.with_curvature_times(ratio);
        filter.field_scale = bending.scale;
        filter
    }

    /// The track on the sensor of a measurement, before it has seen that.
    #[inline(always)]
    pub fn predicted(self, measurement: Measurement, medium: Medium, model: Model) -> Prediction {
        let entered = self.entering(medium.bending);
        let arc = arc_to_sensor(entered.state, measurement);
        entered.advanced(arc, medium, model.services_per_cm, measurement.material, model)
    }

    /// Predicts the track on the sensor of a measurement, updates it with that, and passes through the sensor.
    #[inline(always)]
    pub fn filtered(self, measurement: Measurement, medium: Medium, model: Model) -> Filter {
        let prediction = self.predicted(measurement, medium, model);
        self.updated(prediction, project(prediction.state, measurement, model), measurement, medium).estimate()
    }

    /// The last two of those steps, with the predicted state as the reference.
    #[inline(always)]
    pub fn updated(
        self,
        prediction: Prediction,
        projection: Projection,
        measurement: Measurement,
        medium: Medium,
    ) -> Linearised {
        let predicted = prediction.state;
        let covariance = prediction.covariance;

        // The update with u. The gain K = P Hᵀ S⁻¹ is kept as its two factors, so K S Kᵀ is S⁻¹ (P Hᵀ)(P Hᵀ)ᵀ.
        let residual_u = projection.u.residual;
        let ph_u = projection.u.cross_covariance(covariance);
        let s_u = projection.u.residual_variance(ph_u);
        let inverse_s_u = 1.0f32 / s_u;
        let correction = ph_u.times(inverse_s_u * residual_u);
        let covariance = covariance.plus_outer_product(-inverse_s_u, ph_u);

        // The update with v, from the state that u has corrected.
        let residual_v = projection.v.residual - projection.v.h_times(correction);
        let ph_v = projection.v.cross_covariance(covariance);
        let s_v = projection.v.residual_variance(ph_v);
        let inverse_s_v = 1.0f32 / s_v;
        let correction = correction.plus(inverse_s_v * residual_v, ph_v);
        let covariance = covariance.plus_outer_product(-inverse_s_v, ph_v);

        let chi2 = fmadd(inverse_s_v * residual_v, residual_v, projection.direction_chi2);
        let chi2 = fmadd(inverse_s_u * residual_u, residual_u, chi2);

        // The energy loss since the last measurement, and the scattering in this sensor.
        let loss = self.effects.curvature_change * (prediction.material + projection.material) * predicted.curvature;
        let offset = Deviation::new(
            correction.left,
            correction.z,
            correction.phi,
            correction.slope,
            correction.curvature + loss,
        );
        let sensor = Scatterers::at_end(projection.material);
        let filter = Filter {
            state: predicted,
            covariance: with_process_noise(covariance, predicted, self.effects.phi_variance, sensor, 0.0f32),
            latest: measurement.position,
            kink: self.kink,
            field_scale: medium.bending.scale,
            effects: self.effects,
            chi2,
            evidence: evidence_of(measurement, chi2, s_u, s_v),
        };
        Linearised { filter, offset }
    }

    /// The filter with the material effects for the momentum that it has found so far.
    #[inline(always)]
    pub fn with_own_momentum(self, time_sign: f32, model: Model) -> Filter {
        let mut filter = self;
        filter.effects = material_effects(self.state, self.field_scale, time_sign, model);
        filter
    }
}
