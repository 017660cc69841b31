//! Compares a predicted state with a measurement, in the coordinates of the sensor.

use ferreco_core::math::{fmadd, max};
use ferreco_core::prelude::*;

use super::covariance::{Covariance, Deviation};
use crate::fit_model::{Measurement, Model, TrackState, away_from_zero};

/// The least cosine between a track and a sensor's normal. It is a chosen guard against division by zero, at 84°.
pub const LEAST_INCIDENCE: f32 = 0.1;

/// One coordinate that a sensor measures.
#[rule]
pub struct Coordinate {
    /// Its row of the projection H: its derivatives by the track's offset to the left and along z. The rest are 0.
    pub h_left: f32,
    pub h_z: f32,
    /// The measured value less the predicted one.
    pub residual: f32,
    /// The variance V of the measured value.
    pub variance: f32,
}

#[rule]
impl Coordinate {
    /// H times a deviation of the track: the change in the predicted value.
    #[inline(always)]
    pub fn h_times(self, deviation: Deviation) -> f32 {
        fmadd(self.h_left, deviation.left, self.h_z * deviation.z)
    }

    /// P Hᵀ: the covariance of the state with the predicted value.
    #[inline(always)]
    pub fn cross_covariance(self, covariance: Covariance) -> Deviation {
        covariance.left.times(self.h_left).plus(self.h_z, covariance.z)
    }

    /// S = H P Hᵀ + V, given P Hᵀ. Rounding must not make the first term negative.
    #[inline(always)]
    pub fn residual_variance(self, cross_covariance: Deviation) -> f32 {
        max(self.h_times(cross_covariance), 0.0f32) + self.variance
    }
}

/// A measurement as a track sees it. The two hits of a pair count as their mean in u, which updates the track, and as
/// their difference, which only tests its direction.
#[rule]
pub struct Projection {
    pub u: Coordinate,
    pub v: Coordinate,
    /// The chi-square of that difference; 0 for one hit.
    pub direction_chi2: f32,
    /// The radiation lengths crossed.
    pub material: f32,
}

/// The variance of the difference in u between the two hits of a pair.
#[rule]
pub fn direction_variance(measurement: Measurement) -> f32 {
    2.0f32 * measurement.sigma_u * measurement.sigma_u
}

/// The `state` must be at or near the plane of the sensor.
#[rule]
pub fn project(state: TrackState, measurement: Measurement, model: Model) -> Projection {
    let tangent = state.tangent;
    let normal = measurement.normal();
    let cosh_eta = state.cosh_eta_squared().sqrt();
    let arc_per_depth = 1.0f32 / away_from_zero(normal.dot(tangent), LEAST_INCIDENCE * cosh_eta);
    // The gradients of the u and the v at which a line along the track meets the sensor, by a point of that line.
    let u = measurement.v.cross(tangent).times(arc_per_depth);
    let v = tangent.cross(measurement.u).times(arc_per_depth);
    let u_by_left = tangent.cross_xy(u);
    // The second hit's u less that of the track, which bends a little between the two sensors.
    let arc_to_partner = normal.dot(measurement.to_partner) * arc_per_depth;
    let direction_residual =
        fmadd(-0.5f32 * state.curvature * u_by_left, arc_to_partner * arc_to_partner, u.dot(measurement.to_partner));
    let to_hit = measurement.position.minus(state.position);
    let hit_variance = measurement.sigma_u * measurement.sigma_u;
    Projection {
        u: Coordinate {
            h_left: u_by_left,
            h_z: u.z,
            residual: fmadd(0.5f32, direction_residual, u.dot(to_hit)),
            variance: model.alignment_variance
                + if measurement.is_pair() { 0.5f32 * hit_variance } else { hit_variance },
        },
        v: Coordinate {
            h_left: tangent.cross_xy(v),
            h_z: v.z,
            residual: v.dot(to_hit),
            variance: fmadd(measurement.sigma_v, measurement.sigma_v, model.alignment_variance),
        },
        direction_chi2: direction_residual * direction_residual / direction_variance(measurement),
        material: measurement.material * cosh_eta * arc_per_depth.abs(),
    }
}
