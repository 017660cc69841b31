//! A filter that is linear round a fixed *reference* track, which an earlier pass has found.
//!
//! The plain filter is linear round its own state, and that wanders by centimetres while it has seen only long strips. If
//! the track crosses those at a large angle, as one from far off the beam does on a disk, the fit never recovers. Passes of
//! this filter in alternate directions are the steps of Gauss and Newton.

use ferreco_core::prelude::*;

use super::covariance::Deviation;
use super::filter::Filter;
use super::guess::Guess;
use super::kinks::SMOOTH;
use super::medium::Medium;
use super::projection::project;
use super::propagation::{Jacobian, arc_to_sensor};
use crate::fit_model::{Measurement, Model, TrackState};
use crate::follow::rules::{INWARDS, OUTWARDS};

/// The passes after the plain one. Their number is even, so that they end at the same measurement.
pub const LINEARISED_PASSES: u32 = 4;

/// The plain pass ran inwards.
#[rule]
pub fn heading_of_pass(pass: u32) -> f32 {
    if pass & 1u32 == 0u32 { OUTWARDS } else { INWARDS }
}

#[rule(pod)]
#[cfg_attr(feature = "gpu", derive(CubeTypeMut))]
pub struct Linearised {
    /// Its state is that of the reference.
    pub filter: Filter,
    /// How the track deviates from the reference.
    pub offset: Deviation,
}

#[rule]
impl Linearised {
    /// The start of a pass at the measurement where another has come to its `end`.
    #[inline(always)]
    pub fn turned_round(end: Filter, first: Measurement, time_sign: f32, model: Model) -> Linearised {
        let turned = TrackState {
            position: end.state.position,
            tangent: end.state.tangent.times(-1.0f32),
            curvature: -end.state.curvature,
        };
        let reference = turned.propagated(arc_to_sensor(turned, first));
        let guess = Guess::round(reference, end.field_scale, end.kink);
        Linearised {
            filter: Filter::start(first, guess, end.kink, time_sign, model),
            offset: Deviation::of_shift(reference.tangent, first.v).times(project(reference, first, model).v.residual),
        }
    }

    /// As [`Filter::filtered`]. No one reference is near a kinked track, so that takes its offset at each step.
    #[inline(always)]
    pub fn filtered(self, measurement: Measurement, medium: Medium, model: Model) -> Linearised {
        let before = self.filter.entering(medium.bending).state;
        let offset = Jacobian::new(before, arc_to_sensor(before, measurement))
            .times(self.offset.with_curvature_times(medium.bending.scale / self.filter.field_scale));
        let prediction = self.filter.predicted(measurement, medium, model);
        let mut projection = project(prediction.state, measurement, model);
        projection.u.residual -= projection.u.h_times(offset);
        projection.v.residual -= projection.v.h_times(offset);
        let updated = self.filter.updated(prediction, projection, measurement, medium);
        let offset = offset.plus(1.0f32, updated.offset);
        let taken = if self.filter.kink == SMOOTH { 0.0f32 } else { 1.0f32 };
        Linearised {
            filter: Linearised { filter: updated.filter, offset: offset.times(taken) }.estimate(),
            offset: offset.times(1.0f32 - taken),
        }
    }

    /// The plain filter that knows as much.
    #[inline(always)]
    pub fn estimate(self) -> Filter {
        let mut filter = self.filter;
        filter.state = self.offset.applied_to(self.filter.state);
        filter
    }
}
