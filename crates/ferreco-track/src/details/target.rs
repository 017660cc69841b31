//! Takes a track on through the field, to a cylinder or a disk such as a calorimeter's face.

use std::f32::consts::TAU;

use ferreco_core::prelude::Records;

use super::TrackPoint;
use crate::Config;
use crate::fit_model::{FitDetector, TrackState};
use crate::follow::rules::OUTWARDS;
use crate::kalman::rules::{Filter, bending_along};

/// The length of a step in cm, over which a solenoid's field is close to linear.
const STEP: f32 = 20.0;
/// The most that a step turns, in radians.
const MOST_ANGLE: f32 = 0.5;
/// No track is followed further than 100 m.
const MOST_STEPS: usize = 500;

/// Where a track that goes on from its last hit first meets a target, unless it has turned a whole circle by then, or is
/// beyond a target already. Material on the way is left out.
#[inline(always)]
pub fn extrapolated(last: Filter, fit: &FitDetector, config: &Config) -> Option<TrackPoint> {
    let radius = config.target_radius.map_or(f32::INFINITY, |radius| radius as f32);
    let z = config.target_z.map_or(f32::INFINITY, |z| z as f32);
    let mut state = last.state;
    let mut field_scale = last.field_scale;
    let mut turned = 0.0;
    if state.position.radius() > radius || state.position.z.abs() > z {
        return None;
    }
    let to_target = |state: TrackState, most: f32| {
        let to_disk = (z.copysign(state.tangent.z) - state.position.z) / state.tangent.z;
        let to_cylinder = state.arc_to_radius(radius, OUTWARDS);
        [to_disk, to_cylinder].into_iter().filter(|&arc| (0.0..=most).contains(&arc)).reduce(f32::min)
    };
    for _ in 0..MOST_STEPS {
        let step = (STEP / state.cosh_eta_squared().sqrt()).min(MOST_ANGLE / state.curvature.abs());
        // A target that is only just beyond the step is taken at once, so that no correction can carry the track past it.
        let arc = to_target(state, 1.5 * step).unwrap_or(step);
        let bending = bending_along(Records(&fit.field), state.position, state.propagated(arc).position, fit.model);
        state.curvature *= bending.scale / field_scale;
        field_scale = bending.scale;
        if let Some(arc) = to_target(state, 1.5 * step) {
            // The correction for the field's change leaves the track up to a millimetre off the surface.
            let near = bending.propagated(state, arc);
            let outwards = near.position.dot_xy(near.tangent) / near.position.radius();
            let rest =
                [(z - near.position.z.abs()) / near.tangent.z.abs(), (radius - near.position.radius()) / outwards];
            let rest = rest.into_iter().filter(|arc| arc.abs() < STEP).min_by(|a, b| a.abs().total_cmp(&b.abs()));
            return Some(TrackPoint::new(near.propagated(rest.unwrap_or(0.0)), field_scale, fit.model));
        }
        state = bending.propagated(state, step);
        turned += (step * state.curvature).abs();
        if turned > TAU {
            break;
        }
    }
    None
}
