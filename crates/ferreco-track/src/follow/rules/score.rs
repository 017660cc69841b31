//! The evidence of a candidate's start, and the class and the rank that the candidate earns.

use ferreco_core::NONE;
use ferreco_core::math::{ln, max, min};
use ferreco_core::prelude::*;

use crate::Kind;
use crate::fit_model::{
    BARE_ESCAPED, BARE_STOPPED, Candidate, EVIDENCE_BITS, Measurement, Model, NO_TRACK, SEEDED, TrackState,
    curvature_through,
};
use crate::kalman::rules::{Fitted, SMOOTH, chi2_penalty, project};

/// The measurements of a triplet. A track has found none, or at least as many.
pub const TRIPLET: u32 = 3;
/// The evidence of each hit of a seed after the three that fix a helix, if it lies exactly on that helix. It is tuned.
const EXTRA_HIT_EVIDENCE: f32 = 7.0;
/// A bare seed with holes pays for this many, however many it has, since its particle may have stopped. It is tuned.
const HOLES_OF_A_STOP: f32 = 2.0;
/// The evidence of a seed is tuned for an event with this many, as at pile-up 200. Quieter events add up to the next number.
const BUSY_SEEDS: f32 = 15_000.0;
const MOST_QUIET_EVIDENCE: f32 = 6.0;

/// A rank resolves evidence in steps of 1/4096, up to the magnitude for which its bits then suffice.
const STEPS_PER_EVIDENCE: f32 = 4096.0;
const MOST_EVIDENCE: f32 = (1u32 << (EVIDENCE_BITS - 1)) as f32 / STEPS_PER_EVIDENCE - 1.0;

/// The score of a triplet that may not start a candidate.
pub const UNFIT_TRIPLET: f32 = f32::MIN;

/// Whether three mini-doublets point along the circle through them. Nine in ten triplets are chance, and this rules out
/// most of those for a fraction of the cost of a fit.
#[rule]
pub fn points_along_circle(first: Measurement, middle: Measurement, last: Measurement, model: Model) -> bool {
    let curvature = curvature_through(first.position, middle.position, last.position);
    let chi2 = project(TrackState::between(first.position, last.position, curvature), first, model).direction_chi2
        + project(TrackState::between(middle.position, last.position, curvature), middle, model).direction_chi2
        + project(TrackState::between(last.position, first.position, -curvature), last, model).direction_chi2;
    chi2 < model.window_sigmas * model.window_sigmas
}

/// The score of a triplet with this fit. Of those that begin at one mini-doublet, the highest starts a candidate.
#[rule]
pub fn triplet_score(chi2: f32, evidence: f32, model: Model) -> f32 {
    if chi2 < model.window_sigmas * model.window_sigmas { evidence } else { UNFIT_TRIPLET }
}

/// The share of seeds that are there by chance grows with the square of the occupancy.
#[rule]
fn quiet_evidence(event_seeds: u32) -> f32 {
    min(max(2.0f32 * ln(BUSY_SEEDS / event_seeds as f32), 0.0f32), MOST_QUIET_EVIDENCE)
}

/// Scores the fit of a candidate's first measurements: those of a triplet, or of a seed that has so many hits
/// in an event of so many seeds.
#[rule]
pub fn score_start(candidate: &mut Candidate, seed_hits: u32, event_seeds: u32, chi2: f32, evidence: f32) {
    if candidate.seed == NONE {
        candidate.evidence = evidence;
        candidate.found_evidence = evidence;
    } else {
        // A longer seed that has only three stand-ins still counts one extra hit.
        let extra_hits = (candidate.seed_length - 3u32).max(if seed_hits > 3u32 { 1u32 } else { 0u32 });
        candidate.seed_evidence =
            extra_hits as f32 * EXTRA_HIT_EVIDENCE - chi2_penalty(chi2) + quiet_evidence(event_seeds);
    }
}

/// The evidence for a candidate's seed as a track of its own.
#[rule]
fn bare_evidence(candidate: Candidate, model: Model) -> f32 {
    let stop = if candidate.holes > 0u32 { HOLES_OF_A_STOP * model.hole_evidence } else { 0.0f32 };
    candidate.seed_evidence + candidate.evidence + stop
}

#[rule]
fn rank(class: u32, evidence: f32) -> u32 {
    let lacking = MOST_EVIDENCE - min(max(evidence, -MOST_EVIDENCE), MOST_EVIDENCE);
    (class << EVIDENCE_BITS) + (lacking * STEPS_PER_EVIDENCE) as u32
}

/// A candidate that has been followed to its end, with its class and its rank. A bare seed gives up what it found.
#[rule]
pub fn classified(followed: Candidate, model: Model) -> Candidate {
    let has_seed = followed.seed != NONE;
    let bare = bare_evidence(followed, model);
    let without_seed = if followed.is_from_hits() { model.hits_evidence } else { model.seedless_evidence };
    let least_evidence = if has_seed { model.seeded_evidence } else { without_seed };
    let mut candidate = followed;
    if (followed.found_count() >= TRIPLET) & (followed.evidence >= least_evidence) {
        candidate.rank =
            rank(if has_seed { SEEDED } else { followed.class() }, followed.seed_evidence + followed.evidence);
    } else {
        let class = if followed.holes > 0u32 { BARE_STOPPED } else { BARE_ESCAPED };
        candidate.rank = rank(if has_seed & (bare >= model.bare_evidence) { class } else { NO_TRACK }, bare);
        candidate.length = followed.seed_length;
        candidate.kink = SMOOTH;
    }
    candidate
}

/// Whether a candidate is still a track after the final fit. A bare seed loses evidence by missing the beam.
#[rule]
pub fn survives_fit(candidate: Candidate, fitted: Fitted, model: Model) -> bool {
    let beam_chi2 = fitted.dxy * fitted.dxy / (fitted.dxy_error * fitted.dxy_error + model.beam_variance);
    let is_credible = bare_evidence(candidate, model) - chi2_penalty(beam_chi2) >= model.bare_evidence;
    (fitted.pt > 0.0f32) & (!candidate.is_bare() | is_credible)
}

/// Upstream's name for the kind of track that is most like this one.
pub fn kind(has_seed: bool, found: u32) -> Kind {
    match (has_seed, found) {
        (false, _) => Kind::T5,
        (true, 0) => Kind::Pls,
        (true, TRIPLET) => Kind::Pt3,
        (true, _) => Kind::Pt5,
    }
}
