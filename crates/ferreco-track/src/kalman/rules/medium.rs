//! All that acts on a track along one step: the field, the material, and any kink.

use ferreco_core::math::{fmadd, max};
use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;

use super::covariance::Deviation;
use super::scatterers::Scatterers;
use crate::fit_model::{LEAST_LENGTH, Model, TrackState, away_from_zero};
use crate::geometry::{FieldCell, GridPoint};

/// The field is read at the two points of Gauss's rule, as fractions of a step. They give its mean and its gradient.
pub const FIRST_SAMPLE: f32 = 0.211_324_87;
pub const SECOND_SAMPLE: f32 = 1.0 - FIRST_SAMPLE;
/// A step ends where it would in the field of a third of its way. That is this share of the samples' difference below
/// their mean.
const EARLY_SHARE: f32 = (0.5 - 1.0 / 3.0) / (SECOND_SAMPLE - FIRST_SAMPLE);
/// The least share of the nominal field that a step is taken to have. The filter's curvature must still hold the momentum.
const LEAST_SCALE: f32 = 0.02;

/// The field along a step, over the nominal one.
#[rule(pod)]
#[cfg_attr(feature = "gpu", derive(CubeTypeMut))]
pub struct Bending {
    /// That of the helix which ends where the track does.
    pub scale: f32,
    /// By how much the mean field, which sets the final direction, is larger.
    pub excess: f32,
    /// Its mean part to the left of the track, which turns the track towards or away from the beam.
    pub left: f32,
}

/// A point of a step at which the field is read.
#[rule(pod)]
pub struct FieldSample {
    pub place: GridPoint,
    /// What a radial field of 1 there adds to the bending in xy, and its part to the left of the track.
    turning: f32,
    left: f32,
}

#[rule]
pub fn field_sample(from: Vector, to: Vector, fraction: f32, model: Model) -> FieldSample {
    let step = to.minus(from);
    let point = from.plus(step.times(fraction));
    let radius = point.radius();
    let chord = max(step.radius(), LEAST_LENGTH);
    let scale = 1.0f32 / (max(radius, LEAST_LENGTH) * chord * chord);
    FieldSample {
        place: model.grid.locate(radius, point.z),
        turning: -step.z * step.dot_xy(point) * scale,
        left: step.cross_xy(point) * chord * scale,
    }
}

#[rule]
impl Bending {
    #[inline(always)]
    pub fn uniform(scale: f32) -> Bending {
        Bending { scale, excess: 0.0f32, left: 0.0f32 }
    }

    #[inline(always)]
    pub fn mean(self) -> f32 {
        away_from_zero(self.scale + self.excess, LEAST_SCALE)
    }

    /// From the two samples of a step, each with its cell of the map.
    #[inline(always)]
    pub fn new(first: FieldSample, first_cell: FieldCell, second: FieldSample, second_cell: FieldCell) -> Bending {
        let first_radial = first_cell.radial.at(first.place);
        let second_radial = second_cell.radial.at(second.place);
        let early = fmadd(first_radial, first.turning, first_cell.axial.at(first.place));
        let late = fmadd(second_radial, second.turning, second_cell.axial.at(second.place));
        let mean = 0.5f32 * (early + late);
        let scale = away_from_zero(fmadd(-EARLY_SHARE, late - early, mean), LEAST_SCALE);
        Bending {
            scale,
            excess: mean - scale,
            left: 0.5f32 * fmadd(first_radial, first.left, second_radial * second.left),
        }
    }

    /// The state after an arc, given its curvature in the field of `scale`. The rest of the field is a small correction.
    #[inline(always)]
    pub fn propagated(self, state: TrackState, arc: f32) -> TrackState {
        let nominal_turn = state.curvature * arc / self.scale;
        let tilt = -nominal_turn * self.left;
        let slope = tilt * state.cosh_eta_squared();
        // The momentum keeps its size, so the curvature changes with the slope.
        let curvature = tilt * state.tangent.z * state.curvature;
        Deviation::new(0.0f32, 0.5f32 * slope * arc, nominal_turn * self.excess, slope, curvature)
            .applied_to(state.propagated(arc))
    }
}

#[rule(pod)]
#[cfg_attr(feature = "gpu", derive(CubeTypeMut))]
pub struct Medium {
    pub bending: Bending,
    pub passive: Scatterers,
    /// 1 if the track breaks on this step, and 0 if not.
    pub breaks: f32,
}

#[rule]
impl Medium {
    /// No material, and a uniform field of so many times the nominal one.
    #[inline(always)]
    pub fn empty(scale: f32) -> Medium {
        Medium { bending: Bending::uniform(scale), passive: Scatterers::at_end(0.0f32), breaks: 0.0f32 }
    }
}

/// The field between two points. A uniform field has no `cells`.
#[rule]
pub fn bending_along(cells: Records<'_, FieldCell>, from: Vector, to: Vector, model: Model) -> Bending {
    let mut bending = Bending::uniform(1.0f32);
    if cells.count() > 0 {
        let first = field_sample(from, to, FIRST_SAMPLE, model);
        let second = field_sample(from, to, SECOND_SAMPLE, model);
        bending =
            Bending::new(first, cells.get(first.place.cell as usize), second, cells.get(second.place.cell as usize));
    }
    bending
}
