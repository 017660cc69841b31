//! The search window: the part of a surface in which a track's next measurement must lie.

use ferreco_core::math::{atan2, fmadd, max, min, wrap_angle};
use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;

use super::layers::Clearance;
use crate::bins::rules::{BinRange, bins_between, turns};
use crate::fit_model::{LEAST_LENGTH, Measurement, Model, REACH_SIGMAS, SIGMA_PER_PITCH, Surface, TrackState};
use crate::kalman::rules::{Filter, Medium};

/// A measurement is inside a window if its [`Window::distance`] is below this, since the window's size is the unit.
pub const WINDOW_EDGE: f32 = 1.0;
/// The most measurements that a track tries in one window: the nearest to it, and the earlier on a tie. It bounds the
/// work. The window of a poor seed can hold over 16 at ordinary pile-up, so the limit is chosen well above that.
pub const MOST_TRIES: usize = 256;
/// A kinked track has wide windows, and ends at one that holds more than this: in such a crowd, chance always offers
/// a way to go on. It is tuned.
pub const MOST_AFTER_KINK: usize = 16;
/// The least cosine in xy between a track and the radial direction. It is a chosen guard, at 76°, which keeps the
/// window of a grazing track finite.
const LEAST_COS_TO_RADIAL: f32 = 0.25;

/// Where the particle of a measurement can have been, which is all that a [`Window`] needs of it.
#[rule(pod)]
pub struct Footprint {
    pub centre: Vector,
    /// The step from there to one end, along the less precise axis.
    pub to_end: Vector,
    pub half_width: f32,
    /// The index of the measurement.
    pub index: u32,
}

#[rule]
pub fn footprint(measurement: Measurement, index: u32) -> Footprint {
    // The anchor hit of a pair is the centre of its strip, whereas a single hit may have any kind of error.
    let sigmas = if measurement.is_pair() { 0.5f32 / SIGMA_PER_PITCH } else { REACH_SIGMAS };
    let is_along_v = measurement.sigma_v >= measurement.sigma_u;
    let along_u = measurement.u.times(if is_along_v { 0.0f32 } else { sigmas * measurement.sigma_u });
    let along_v = measurement.v.times(if is_along_v { sigmas * measurement.sigma_v } else { 0.0f32 });
    let half_width = sigmas * min(measurement.sigma_u, measurement.sigma_v);
    Footprint { centre: measurement.position, to_end: along_u.plus(along_v), half_width, index }
}

/// The arc for each cm through a surface, of a track at its middle.
#[rule]
fn arc_for_each_cm(state: TrackState, surface: Surface) -> f32 {
    let radius = max(state.position.radius(), LEAST_LENGTH);
    let cos_to_radial = max(state.tangent.dot_xy(state.position).abs() / radius, LEAST_COS_TO_RADIAL);
    1.0f32 / if surface.is_disk() { state.tangent.z.abs() } else { cos_to_radial }
}

/// About where a track leaves a surface whose middle is an arc ahead.
#[rule]
pub fn exit_from(from: TrackState, surface: Surface, arc: f32) -> Vector {
    let state = from.propagated(arc);
    state.position.plus(state.tangent.times(surface.half_depth * arc_for_each_cm(state, surface)))
}

/// A tube round a track, `window_sigmas` standard deviations wide, where it crosses a surface.
#[rule(pod)]
pub struct Window {
    /// The track at the middle of the surface.
    pub state: TrackState,
    /// The tube's half widths: across the track in xy, and along z.
    pub half_left: f32,
    pub half_z: f32,
    /// The azimuths between which it lies, in [`turns`].
    pub first_turn: f32,
    pub last_turn: f32,
    /// 1 if the track is sure to cross the layer, and 0 if it may pass outside its edge.
    must_hit: f32,
}

#[rule]
impl Window {
    /// The window of a track on a surface whose middle is an arc ahead. The `medium` is that up to its [`exit_from`] it.
    #[inline(always)]
    pub fn new(before: Filter, surface: Surface, arc: f32, medium: Medium, model: Model) -> Window {
        let filter = before.entering(medium.bending);
        let state = medium.bending.propagated(filter.state, arc);
        let arc_per_depth = arc_for_each_cm(state, surface);
        let half_arc = surface.half_depth * arc_per_depth;
        let radius = state.position.radius();
        let per_radius = 1.0f32 / max(radius, LEAST_LENGTH);
        let sin_to_radial = state.tangent.cross_xy(state.position).abs() * per_radius;

        // The errors are taken where the track leaves the surface, since they are largest there.
        let covariance =
            filter.advanced(arc + half_arc, medium, model.services_per_cm, surface.material, model).covariance;
        let half_left = model.window_sigmas * (covariance.left.left + model.alignment_variance).sqrt();
        let half_z =
            model.window_sigmas * fmadd(model.alignment_variance, state.cosh_eta_squared(), covariance.z.z).sqrt();

        // A track at the edge of the tube meets the surface earlier or later, by this arc.
        let slide = arc_per_depth * if surface.is_disk() { half_z } else { half_left * sin_to_radial };
        let phi_margin = fmadd(fmadd(slide, sin_to_radial, half_left), per_radius, surface.phi_reach);
        let entry = state.propagated(-half_arc).position;
        let exit = state.propagated(half_arc).position;
        let entry_phi = atan2(entry.y, entry.x);
        let swept_phi = wrap_angle(atan2(exit.y, exit.x) - entry_phi);
        let drift = if surface.is_disk() { arc_per_depth } else { state.tangent.z };
        let clearance = Clearance::new(surface, surface.along(radius, state.position.z), drift);
        Window {
            state,
            half_left,
            half_z,
            first_turn: turns(entry_phi + min(swept_phi, 0.0f32) - phi_margin),
            last_turn: turns(entry_phi + max(swept_phi, 0.0f32) + phi_margin),
            must_hit: if clearance.must_hit() { 1.0f32 } else { 0.0f32 },
        }
    }

    #[inline(always)]
    pub fn is_sure_to_hit(self) -> bool {
        self.must_hit > 0.0f32
    }

    /// Those of the surface's bins that it touches.
    #[inline(always)]
    pub fn bins(self, per_surface: u32) -> BinRange {
        bins_between(self.first_turn, self.last_turn, per_surface)
    }

    /// How far a footprint's centre is from the track, in half widths of the tube widened by the footprint. It is the
    /// larger of the distances in xy and in z.
    #[inline(always)]
    pub fn distance(self, footprint: Footprint) -> f32 {
        let tangent = self.state.tangent;
        let step = footprint.centre.minus(self.state.position);
        let left = fmadd(-0.5f32 * self.state.curvature, step.dot_xy(step), tangent.cross_xy(step));
        let z = fmadd(-tangent.z, tangent.dot_xy(step), step.z);
        let end_left = tangent.cross_xy(footprint.to_end);
        let end_z = fmadd(-tangent.z, tangent.dot_xy(footprint.to_end), footprint.to_end.z);
        max(
            left.abs() / (end_left.abs() + footprint.half_width + self.half_left),
            z.abs() / (end_z.abs() + fmadd(footprint.half_width, 1.0f32 + tangent.z.abs(), self.half_z)),
        )
    }
}
