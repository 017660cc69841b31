//! Which surface a track crosses next, which measurement it takes there, and what it means to find none.

use ferreco_core::NONE;
use ferreco_core::math::{fmadd, min};
use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;

use super::{TRIPLET, classified};
use crate::fit_model::{Candidate, Model, Surface, TrackState};
use crate::kalman::rules::{Filter, SMOOTH};

// The *heading* in which a track is followed. Inwards, the filter runs backwards in time.
pub const OUTWARDS: f32 = 1.0;
pub const INWARDS: f32 = -1.0;

// The *legs* of the following, in their order.
pub const OUTWARD_LEG: u32 = 0;
pub const INWARD_LEG: u32 = 1;
/// Takes an accepted track that has stopped further outwards, as a kinked one, through the hits that are still free.
pub const KINKED_LEG: u32 = 2;

/// The arc to a surface that a track does not reach.
pub const UNREACHED: f32 = f32::MAX;

/// Within this many cm of a layer's edge, a track may hit the layer or miss it. It is a chosen allowance.
const EDGE_MARGIN: f32 = 2.0;
/// The largest angle by which a track is followed in one step. It is chosen to stay well within half a turn.
const MOST_ANGLE: f32 = 2.0;
/// A track is surely below `pt_min` if it is so by the customary three standard deviations.
const SOFT_SIGMAS: f32 = 3.0;
/// The most holes of a triplet of hits that has not yet the evidence of a track. It is tuned.
const TRIAL_HOLES: u32 = 1;
/// A track that has gathered this evidence above `pt_min` is kept even if it then slows, as electrons do. It is tuned.
const SURE_EVIDENCE: f32 = 40.0;
/// What a track of three mini-doublets or more must gain by going further out. Its particle may have ended in an
/// interaction, whose products leave hits close by. It is tuned.
const LAST_HIT_EVIDENCE: f32 = 3.0;
/// What it costs to assume a kink. It is tuned.
const KINK_EVIDENCE: f32 = -8.0;
/// The inward leg starts from so many measurements. Those further out add little, for the scattering between.
const INWARD_BASIS: u32 = 6;
/// A factor that takes the square of a radius just beyond its hit.
const JUST_BEYOND: f32 = 1.001;
/// The evidence of a candidate that was given up.
const GIVEN_UP: f32 = f32::MIN;

/// Where a track crosses the middle of a surface, relative to its edges.
#[rule]
pub struct Clearance {
    /// How far inside the nearer edge it is.
    inside: f32,
    /// How far that can be wrong, since the surface is thick and its edge is ragged.
    margin: f32,
}

#[rule]
impl Clearance {
    /// `along` is z on a cylinder and the radius on a disk. It changes by `drift` for each cm through the surface.
    #[inline(always)]
    pub fn new(surface: Surface, along: f32, drift: f32) -> Clearance {
        let inside = min(along - surface.low, surface.high - along);
        Clearance { inside, margin: (surface.half_depth * drift).abs() + EDGE_MARGIN }
    }

    #[inline(always)]
    pub fn must_hit(self) -> bool {
        self.inside > self.margin
    }
}

#[rule]
fn if_reached(arc: f32, searched: f32, curvature: f32, clearance: Clearance) -> f32 {
    let reached = (arc > searched) & ((arc * curvature).abs() < MOST_ANGLE) & (clearance.inside > -clearance.margin);
    if reached { arc } else { UNREACHED }
}

/// The arc to the middle of a cylinder, if that is beyond the arc `searched` and may be hit; or else [`UNREACHED`].
#[rule]
pub fn arc_to_cylinder(surface: Surface, state: TrackState, searched: f32, heading: f32) -> f32 {
    let arc = state.arc_to_radius(surface.middle, heading);
    let z = fmadd(arc, state.tangent.z, state.position.z);
    if_reached(arc, searched, state.curvature, Clearance::new(surface, z, state.tangent.z))
}

/// The arc, forwards or backwards, to the middle of a disk that had no edges.
#[rule]
pub fn arc_to_plane(disk: Surface, state: TrackState) -> f32 {
    (disk.middle - state.position.z) * (1.0f32 / state.tangent.z)
}

/// As [`arc_to_cylinder`]. Inwards, a track ends at its closest approach to the beam line.
#[rule]
pub fn arc_to_disk(surface: Surface, state: TrackState, searched: f32, heading: f32) -> f32 {
    let arc = arc_to_plane(surface, state);
    let there = state.propagated(arc);
    let clearance = Clearance::new(surface, there.position.radius(), 1.0f32 / state.tangent.z);
    let is_past_beam = (heading == INWARDS) & (there.tangent.dot_xy(there.position) > 0.0f32);
    if_reached(arc, if is_past_beam { arc } else { searched }, state.curvature, clearance)
}

/// Whether a track at this radius may reach a cylinder within an arc. If not, a driver may skip the cylinder. An arc is
/// at least the change in radius, and the margin of 1% is far above the rounding of either.
#[inline(always)]
pub fn may_be_within(cylinder: Surface, radius: f32, heading: f32, arc: f32) -> bool {
    let ahead = heading * (cylinder.middle - radius);
    let margin = 0.01 * cylinder.middle;
    (ahead > -margin) & (ahead - margin < arc)
}

/// Whether a track at this radius may be within the edges of a disk after an arc. If not, a driver may skip the disk. The
/// chord is at most the arc, and within [`MOST_ANGLE`] at least 0.84 of it. The 1 cm is far above any rounding.
#[inline(always)]
pub fn may_hit(disk: Surface, state: TrackState, radius: f32, arc: f32) -> bool {
    let margin = (disk.half_depth * (1.0 / state.tangent.z)).abs() + EDGE_MARGIN + 1.0;
    (radius + arc > disk.low - margin)
        & (0.84 * arc - radius < disk.high + margin)
        & ((arc * state.curvature).abs() < MOST_ANGLE)
}

/// Whether a surface comes before the `nearest` so far. That of the track's `latest` measurement never does.
#[rule]
pub fn is_next(surface: u32, arc: f32, nearest: u32, least_arc: f32, latest: u32) -> bool {
    ((arc < least_arc) | ((arc == least_arc) & (surface < nearest))) & (surface != latest)
}

/// The evidence of the measurement that turns the filter from `before` into `after`. One that lies behind has none.
#[rule]
pub fn evidence_if_ahead(before: Filter, after: Filter) -> f32 {
    let is_ahead = before.state.tangent.dot(after.state.position.minus(before.state.position)) > 0.0f32;
    if is_ahead { after.evidence } else { f32::MIN }
}

/// Whether a measurement that was `tried` beats the best so far. That starts as [`NONE`] with an evidence of 0.
#[rule]
pub fn is_better_try(evidence: f32, tried: u32, best_evidence: f32, best: u32) -> bool {
    (evidence > best_evidence) | ((evidence == best_evidence) & (tried < best))
}

#[rule]
pub fn is_too_soft(filter: Filter, model: Model) -> bool {
    let excess = filter.state.curvature.abs() - model.most_curvature * filter.field_scale.abs();
    excess * excess.abs() > (SOFT_SIGMAS * SOFT_SIGMAS) * filter.covariance.curvature.curvature
}

/// How far a candidate has been followed.
#[rule(pod)]
#[cfg_attr(feature = "gpu", derive(CubeTypeMut))]
pub struct Progress {
    pub candidate: u32,
    /// The arc from the filter up to which surfaces have been searched: [`UNREACHED`] if the track has ended.
    pub searched: f32,
    /// The surface of its latest measurement, or [`NONE`].
    pub latest_surface: u32,
    /// Those on this leg.
    pub holes: u32,
    /// The kink that the candidate gets if it keeps what is found on this leg.
    pub kink: f32,
}

#[rule]
pub fn heading_of(leg: u32) -> f32 {
    if leg == INWARD_LEG { INWARDS } else { OUTWARDS }
}

/// Whether a candidate is followed on a leg.
#[rule]
pub fn takes_leg(candidate: Candidate, leg: u32) -> bool {
    let goes_inwards = (candidate.seed == NONE) & (candidate.evidence > GIVEN_UP);
    let is_bare = candidate.is_bare();
    let has_stopped = if is_bare { candidate.holes > 0u32 } else { candidate.has_stopped == 1u32 };
    (leg == OUTWARD_LEG) | ((leg == INWARD_LEG) & goes_inwards) | ((leg == KINKED_LEG) & has_stopped)
}

/// How many of a candidate's measurements, from the innermost, its filter takes in before a leg.
#[rule]
pub fn length_on(leg: u32, candidate: Candidate) -> u32 {
    if leg == INWARD_LEG { candidate.length.min(INWARD_BASIS) } else { candidate.length }
}

/// The kink with which a candidate's filter runs on a leg, given its last measurement.
#[rule]
pub fn kink_on(leg: u32, candidate: Candidate, last: Vector) -> f32 {
    if leg == KINKED_LEG { JUST_BEYOND * last.dot_xy(last) } else { candidate.kink }
}

/// Lets a candidate go on from its last kept measurement, on a leg after the first.
#[rule]
pub fn resume(candidate: &mut Candidate, leg: u32) {
    // A bare seed has given up what it found.
    candidate.evidence = if candidate.is_bare() { 0.0f32 } else { candidate.evidence };
    candidate.found_length = candidate.length;
    candidate.found_evidence = candidate.evidence + if leg == KINKED_LEG { KINK_EVIDENCE } else { 0.0f32 };
}

/// An accepted track after its kinked leg: as it was `before`, unless it has become a longer track.
#[rule]
pub fn after_kinked_leg(before: Candidate, followed: Candidate, model: Model) -> Candidate {
    let after = classified(followed, model);
    let mut candidate = before;
    if !after.is_bare() & (after.length > before.length) {
        candidate = after;
    }
    candidate
}

/// What came of the search of a surface an `arc` ahead.
#[rule]
pub struct Crossing {
    pub leg: u32,
    pub surface: u32,
    pub arc: f32,
    pub must_hit: bool,
    /// Whether the track took a measurement, and the evidence of that.
    pub found: bool,
    pub evidence: f32,
    /// Whether the track [`is_too_soft`] after it.
    pub too_soft: bool,
    /// The position of its latest measurement.
    pub latest: Vector,
}

/// Books a crossing in a candidate, in a tracker where no track crosses more than `most_layers`.
#[rule]
pub fn cross_layer(
    candidate: &mut Candidate,
    before: Progress,
    crossing: Crossing,
    most_layers: u32,
    model: Model,
) -> Progress {
    let is_hole = !crossing.found & (crossing.arc != UNREACHED) & crossing.must_hit;
    let hole_evidence = if is_hole { model.hole_evidence } else { 0.0f32 };
    // The first hit after a kink puts the kink half way to it, so that it is clear of any other hits in either layer.
    let is_first = (crossing.leg == KINKED_LEG)
        & crossing.found
        & (candidate.found_length == candidate.length)
        & (candidate.kink == SMOOTH);
    let kink = if is_first { 0.5f32 * (before.kink + crossing.latest.dot_xy(crossing.latest)) } else { before.kink };
    let holes = before.holes + if is_hole { 1u32 } else { 0u32 };
    candidate.found_length += if crossing.found { 1u32 } else { 0u32 };
    candidate.found_evidence += if crossing.found { crossing.evidence } else { hole_evidence };
    candidate.holes += if is_hole & (crossing.leg == OUTWARD_LEG) { 1u32 } else { 0u32 };
    let is_needed = candidate.found_length - candidate.seed_length <= TRIPLET;
    let margin =
        if (crossing.leg == INWARD_LEG) | candidate.is_from_hits() | is_needed { 0.0f32 } else { LAST_HIT_EVIDENCE };
    let is_best = candidate.found_evidence > candidate.evidence + margin;
    let has_stopped = if is_hole { 1u32 } else { candidate.has_stopped };
    let has_stopped = if is_best { 0u32 } else { has_stopped };
    candidate.has_stopped = if crossing.leg == OUTWARD_LEG { has_stopped } else { candidate.has_stopped };
    candidate.kink = if is_best { kink } else { candidate.kink };
    candidate.length = if is_best { candidate.found_length } else { candidate.length };
    candidate.evidence = if is_best { candidate.found_evidence } else { candidate.evidence };

    // Most triplets of hits are there by chance, or are of softer particles than are sought. They are given up early.
    let has_failed = (holes > TRIAL_HOLES) & (candidate.evidence < model.hits_evidence);
    let is_soft = crossing.too_soft & (kink == SMOOTH) & (candidate.evidence < SURE_EVIDENCE);
    let is_given_up = candidate.is_from_hits() & (crossing.arc != UNREACHED) & (has_failed | is_soft);
    let is_full = candidate.found_length - candidate.seed_length >= TRIPLET + most_layers;
    let has_ended = (holes > model.most_holes) | is_full | is_given_up;
    candidate.evidence = if is_given_up { GIVEN_UP } else { candidate.evidence };
    let searched = if crossing.found { 0.0f32 } else { crossing.arc };
    Progress {
        candidate: before.candidate,
        searched: if has_ended { UNREACHED } else { searched },
        latest_surface: if crossing.found { crossing.surface } else { before.latest_surface },
        holes,
        kink,
    }
}

/// Reverses the order of the `length` measurements of a row.
#[rule]
#[allow(clippy::manual_swap)]
pub fn turn_round(start: u32, length: u32, rows: &mut [u32]) {
    for step in 0..length / 2u32 {
        let first = (start + step) as usize;
        let last = (start + length - 1u32 - step) as usize;
        let moved = rows[first];
        rows[first] = rows[last];
        rows[last] = moved;
    }
}
