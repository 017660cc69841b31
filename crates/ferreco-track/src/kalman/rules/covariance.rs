//! The five parameters in which a track's errors are held, and their covariance matrix.

use ferreco_core::math::fmadd;
use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;

use crate::fit_model::TrackState;

/// How a nearby track differs from a given state. Both are taken on the plane through that state that is parallel to z
/// and at right angles to the track in xy. It also serves as a row or a column of a matrix in these parameters.
#[rule(pod)]
#[cfg_attr(feature = "gpu", derive(CubeTypeMut))]
pub struct Deviation {
    /// The offset in xy to the left of the track, in cm.
    pub left: f32,
    pub z: f32,
    /// The azimuth of the direction.
    pub phi: f32,
    /// dz/ds = sinh(eta).
    pub slope: f32,
    pub curvature: f32,
}

#[rule]
impl Deviation {
    #[inline(always)]
    pub fn new(left: f32, z: f32, phi: f32, slope: f32, curvature: f32) -> Deviation {
        Deviation { left, z, phi, slope, curvature }
    }

    /// The deviation of a track that is moved by `step` and keeps its `tangent`.
    #[inline(always)]
    pub fn of_shift(tangent: Vector, step: Vector) -> Deviation {
        Deviation::new(tangent.cross_xy(step), fmadd(-tangent.z, tangent.dot_xy(step), step.z), 0.0f32, 0.0f32, 0.0f32)
    }

    #[inline(always)]
    pub fn times(self, by: f32) -> Deviation {
        Deviation::new(self.left * by, self.z * by, self.phi * by, self.slope * by, self.curvature * by)
    }

    #[inline(always)]
    pub fn with_curvature_times(self, factor: f32) -> Deviation {
        Deviation::new(self.left, self.z, self.phi, self.slope, self.curvature * factor)
    }

    /// `self + factor * other`.
    #[inline(always)]
    pub fn plus(self, factor: f32, other: Deviation) -> Deviation {
        Deviation {
            left: fmadd(factor, other.left, self.left),
            z: fmadd(factor, other.z, self.z),
            phi: fmadd(factor, other.phi, self.phi),
            slope: fmadd(factor, other.slope, self.slope),
            curvature: fmadd(factor, other.curvature, self.curvature),
        }
    }

    /// The state that deviates so much from `state`.
    #[inline(always)]
    pub fn applied_to(self, state: TrackState) -> TrackState {
        let tangent = state.tangent;
        let normalisation = 1.0f32 / fmadd(self.phi, self.phi, 1.0f32).sqrt();
        TrackState {
            position: Vector {
                x: fmadd(-self.left, tangent.y, state.position.x),
                y: fmadd(self.left, tangent.x, state.position.y),
                z: state.position.z + self.z,
            },
            tangent: Vector {
                x: fmadd(-self.phi, tangent.y, tangent.x) * normalisation,
                y: fmadd(self.phi, tangent.x, tangent.y) * normalisation,
                z: tangent.z + self.slope,
            },
            curvature: state.curvature + self.curvature,
        }
    }
}

/// The covariance matrix P of a [`Deviation`], by rows.
#[rule(pod)]
#[cfg_attr(feature = "gpu", derive(CubeTypeMut))]
pub struct Covariance {
    pub left: Deviation,
    pub z: Deviation,
    pub phi: Deviation,
    pub slope: Deviation,
    pub curvature: Deviation,
}

/// The symmetric matrix with the upper triangle of these rows. The compiler drops the arithmetic of the lower one.
#[rule]
pub fn symmetric(left: Deviation, z: Deviation, phi: Deviation, slope: Deviation, curvature: Deviation) -> Covariance {
    Covariance {
        left,
        z: Deviation::new(left.z, z.z, z.phi, z.slope, z.curvature),
        phi: Deviation::new(left.phi, z.phi, phi.phi, phi.slope, phi.curvature),
        slope: Deviation::new(left.slope, z.slope, phi.slope, slope.slope, slope.curvature),
        curvature: Deviation::new(left.curvature, z.curvature, phi.curvature, slope.curvature, curvature.curvature),
    }
}

#[rule]
impl Covariance {
    #[inline(always)]
    pub fn diagonal(variance: Deviation) -> Covariance {
        Covariance {
            left: Deviation::new(variance.left, 0.0f32, 0.0f32, 0.0f32, 0.0f32),
            z: Deviation::new(0.0f32, variance.z, 0.0f32, 0.0f32, 0.0f32),
            phi: Deviation::new(0.0f32, 0.0f32, variance.phi, 0.0f32, 0.0f32),
            slope: Deviation::new(0.0f32, 0.0f32, 0.0f32, variance.slope, 0.0f32),
            curvature: Deviation::new(0.0f32, 0.0f32, 0.0f32, 0.0f32, variance.curvature),
        }
    }

    /// The covariance after the curvature has been multiplied by a factor.
    #[inline(always)]
    pub fn with_curvature_times(self, factor: f32) -> Covariance {
        symmetric(
            self.left.with_curvature_times(factor),
            self.z.with_curvature_times(factor),
            self.phi.with_curvature_times(factor),
            self.slope.with_curvature_times(factor),
            self.curvature.with_curvature_times(factor * factor),
        )
    }

    /// P + `weight` · `column` `column`ᵀ.
    #[inline(always)]
    pub fn plus_outer_product(self, weight: f32, column: Deviation) -> Covariance {
        let weighted = column.times(weight);
        symmetric(
            self.left.plus(weighted.left, column),
            self.z.plus(weighted.z, column),
            self.phi.plus(weighted.phi, column),
            self.slope.plus(weighted.slope, column),
            self.curvature.plus(weighted.curvature, column),
        )
    }
}

impl Covariance {
    #[inline(always)]
    pub fn rows(self) -> [[f32; 5]; 5] {
        [self.left, self.z, self.phi, self.slope, self.curvature]
            .map(|row| [row.left, row.z, row.phi, row.slope, row.curvature])
    }

    #[inline(always)]
    pub fn of_rows(element: impl Fn(usize, usize) -> f32) -> Self {
        let row =
            |row| Deviation::new(element(row, 0), element(row, 1), element(row, 2), element(row, 3), element(row, 4));
        symmetric(row(0), row(1), row(2), row(3), row(4))
    }
}
