//! The unbiased residual of a hit, from the two filters that reach its sensor from either side.

use ferreco_core::prelude::*;
use ferreco_core::records::Words;

use super::Residual;
use crate::fit_model::{Measurement, Model, TrackState};
use crate::follow::rules::INWARDS;
use crate::kalman::rules::*;

/// What some of a track's measurements say of it on one sensor, just before it scatters there.
#[rule(pod)]
pub struct Estimate {
    state: TrackState,
    covariance: Covariance,
    field_scale: f32,
}

impl Estimate {
    /// What a filter predicts on the sensor of its next measurement.
    #[inline(always)]
    pub fn new(filter: Filter, next: Measurement, medium: Medium, heading: f32, model: Model) -> Self {
        let Prediction { state, covariance, .. } = filter.predicted(next, medium, model);
        let crossed = if heading == INWARDS { project(state, next, model).material } else { 0.0 };
        let covariance =
            with_process_noise(covariance, state, filter.effects.phi_variance, Scatterers::at_end(crossed), 0.0);
        Self { state, covariance, field_scale: medium.bending.scale }
    }

    /// The same for the track that is run the other way.
    #[inline(always)]
    pub fn reversed(self) -> Self {
        const SIGNS: [f32; 5] = [-1.0, 1.0, 1.0, -1.0, -1.0];
        let rows = self.covariance.rows();
        let TrackState { position, tangent, curvature } = self.state;
        Self {
            state: TrackState { position, tangent: tangent.times(-1.0), curvature: -curvature },
            covariance: Covariance::of_rows(|row, column| SIGNS[row] * SIGNS[column] * rows[row][column]),
            ..self
        }
    }

    /// The weighted mean of two estimates from different measurements, or the only one.
    #[inline(always)]
    pub fn of_both(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        let (Some(first), Some(second)) = (first, second) else { return first.or(second) };
        let ratio = first.field_scale / second.field_scale;
        let step = second.state.position.minus(first.state.position);
        let tangent = first.state.tangent;
        let difference = Deviation {
            phi: tangent.cross_xy(second.state.tangent) - first.state.curvature * tangent.dot_xy(step),
            slope: second.state.tangent.z - tangent.z,
            curvature: ratio * second.state.curvature - first.state.curvature,
            ..Deviation::of_shift(tangent, step)
        };
        let difference = difference.to_row().map(|bits| f64::from(f32::from_bits(bits)));
        let own = first.covariance.rows().map(|row| row.map(f64::from));
        let other = second.covariance.with_curvature_times(ratio).rows().map(|row| row.map(f64::from));
        // The transpose of the gain, (P₁ + P₂)⁻¹ P₁. The mean has the covariance P₁ (P₁ + P₂)⁻¹ P₂.
        let gain =
            solved(std::array::from_fn(|row| std::array::from_fn(|column| own[row][column] + other[row][column])), own);
        let weighted = |row: usize, values: [f64; 5]| (0..5).map(|k| gain[k][row] * values[k]).sum::<f64>() as f32;
        let correction = Deviation::from_row(std::array::from_fn(|row| weighted(row, difference).to_bits()));
        let covariance = Covariance::of_rows(|row, column| weighted(row, other[column]));
        Some(Self { state: correction.applied_to(first.state), covariance, ..first })
    }

    /// That of one hit, on this sensor or on one just beside it.
    #[inline(always)]
    pub fn residual(self, hit: Measurement, model: Model) -> Residual {
        let projection = project(self.state.propagated(arc_to_sensor(self.state, hit)), hit, model);
        let axes = [projection.u, projection.v];
        let residual = Residual {
            value: axes.map(|axis| axis.residual),
            error: axes.map(|axis| axis.residual_variance(axis.cross_covariance(self.covariance)).sqrt()),
        };
        // The bits of a NaN that arithmetic makes differ between machines.
        if residual.value.iter().chain(&residual.error).all(|part| part.is_finite()) {
            residual
        } else {
            Residual::UNKNOWN
        }
    }
}

/// A⁻¹ B for a positive definite A, which needs no pivoting.
fn solved(mut a: [[f64; 5]; 5], mut b: [[f64; 5]; 5]) -> [[f64; 5]; 5] {
    for pivot in 0..5 {
        for row in (0..5).filter(|&row| row != pivot) {
            let factor = a[row][pivot] / a[pivot][pivot];
            a[row] = std::array::from_fn(|column| a[row][column] - factor * a[pivot][column]);
            b[row] = std::array::from_fn(|column| b[row][column] - factor * b[pivot][column]);
        }
    }
    std::array::from_fn(|row| b[row].map(|value| value / a[row][row]))
}
