//! How well three measurements lie on one track, and which triplets of a middle one are kept.

use ferreco_core::NONE;
use ferreco_core::math::{fmadd, ln, max, min};
use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;

use super::{Middle, SpacePoint};
use crate::fit_model::{LEAST_LENGTH, Model, curvature_through};
use crate::follow::rules::UNFIT_TRIPLET;
use crate::kalman::rules::phi_variance_at;

/// The largest chi-square of a triplet, which has two degrees of freedom. It is tuned, like the next two.
const MOST_CHI2: f32 = 11.0;
/// By how many standard deviations a triplet may be below `pt_min`.
const STIFF_SIGMAS: f32 = 2.0;
/// By how much the second triplet of a middle measurement may score less than the best.
const RUNNER_UP_GAP: f32 = 2.0;

/// The log of the likelihood of a triplet, up to a constant; or [`UNFIT_TRIPLET`].
///
/// Three points leave one test in z: the kink between their two slopes. In xy they give the curvature, and a distance
/// from the beam, which is tested against the spread that the pass allows.
#[rule]
pub fn seed_score(inner: SpacePoint, middle: Middle, outer: SpacePoint, beam: Vector, model: Model) -> f32 {
    let first = middle.position.minus(inner.position);
    let second = outer.position.minus(middle.position);
    let first_chord = max(first.radius(), LEAST_LENGTH);
    let second_chord = max(second.radius(), LEAST_LENGTH);
    let per_first = 1.0f32 / first_chord;
    let per_second = 1.0f32 / second_chord;
    let per_both = per_first + per_second;
    let own_curvature = curvature_through(inner.position, middle.position, outer.position);
    let beam_curvature = curvature_through(beam, inner.position, outer.position);

    // A kink in the middle changes the curvature, and a change of the curvature moves the circle off the beam.
    let curvature_per_kink = 2.0f32 / (first_chord + second_chord);
    let impact_per_curvature = 0.5f32 * inner.radius * outer.radius;
    let impact_per_kink = curvature_per_kink * impact_per_curvature;
    let side_variance = max(inner.side_variance, outer.side_variance);
    let kink_resolution = side_variance * 2.0f32 * (per_both * per_both - per_first * per_second);
    let slope = (first.z + second.z) * 0.5f32 * curvature_per_kink;
    let cosh_eta_squared = fmadd(slope, slope, 1.0f32);
    let softest = middle.material * phi_variance_at(model.most_curvature, cosh_eta_squared, model);
    let widest = (kink_resolution + softest) * impact_per_kink * impact_per_kink;
    let spread = middle.impact * middle.impact;
    // The curvature leans towards that through the beam, as far as the beam is the better measurement.
    let beam_weight = widest / (widest + spread);
    let curvature = fmadd(beam_weight, beam_curvature - own_curvature, own_curvature);
    let curvature_variance =
        (1.0f32 - beam_weight) * (kink_resolution + softest) * curvature_per_kink * curvature_per_kink;
    let excess = curvature.abs() - model.most_curvature;
    let is_stiff = excess * excess.abs() < (STIFF_SIGMAS * STIFF_SIGMAS) * curvature_variance;

    let bounded = min(curvature.abs(), model.most_curvature);
    let scattering = middle.material * phi_variance_at(bounded, cosh_eta_squared, model);
    let impact = (own_curvature - beam_curvature) * impact_per_curvature;
    // The layers inside the triplet scatter too, about as much as its middle one.
    let inside = scattering * inner.radius * inner.radius;
    let impact_variance = fmadd(kink_resolution + scattering, impact_per_kink * impact_per_kink, spread + inside);

    let kink =
        second.z * per_arc(second_chord, per_second, curvature) - first.z * per_arc(first_chord, per_first, curvature);
    let ends =
        fmadd(inner.variance_from(slope) * per_first, per_first, outer.variance_from(slope) * per_second * per_second);
    let kink_variance = fmadd(scattering, cosh_eta_squared, fmadd(middle.variance * per_both, per_both, ends));

    let chi2 = kink * kink / kink_variance + impact * impact / impact_variance;
    // Chance partners are more numerous on longer steps.
    let volume = first_chord * second_chord;
    let score = -0.5f32 * (chi2 + ln(kink_variance * impact_variance * volume * volume));
    if is_stiff & (chi2 < MOST_CHI2) { score } else { UNFIT_TRIPLET }
}

/// The inverse of the arc over a chord, from the series of x / asin(x).
#[rule]
fn per_arc(chord: f32, per_chord: f32, curvature: f32) -> f32 {
    let sine = 0.5f32 * curvature * chord;
    let square = sine * sine;
    per_chord * fmadd(fmadd(-17.0f32 / 360.0f32, square, -1.0f32 / 6.0f32), square, 1.0f32)
}

/// A triplet of a middle measurement, by the entries of its partners in the bins.
#[rule(pod)]
#[cfg_attr(feature = "gpu", derive(CubeTypeMut))]
pub struct HitTriplet {
    pub score: f32,
    pub inner: u32,
    pub outer: u32,
}

#[rule]
impl HitTriplet {
    #[inline(always)]
    pub fn none() -> HitTriplet {
        HitTriplet { score: UNFIT_TRIPLET, inner: NONE, outer: NONE }
    }

    #[inline(always)]
    pub fn exists(self) -> bool {
        self.score > UNFIT_TRIPLET
    }

    #[inline(always)]
    pub fn beats(self, other: HitTriplet) -> bool {
        let is_earlier = (self.outer < other.outer) | ((self.outer == other.outer) & (self.inner < other.inner));
        (self.score > other.score) | ((self.score == other.score) & is_earlier)
    }
}

/// The two best triplets of a middle measurement.
#[rule(pod)]
#[cfg_attr(feature = "gpu", derive(CubeTypeMut))]
pub struct BestTriplets {
    pub first: HitTriplet,
    pub second: HitTriplet,
}

#[rule]
impl BestTriplets {
    #[inline(always)]
    pub fn none() -> BestTriplets {
        BestTriplets { first: HitTriplet::none(), second: HitTriplet::none() }
    }

    #[inline(always)]
    pub fn with(self, triplet: HitTriplet) -> BestTriplets {
        let mut best = self;
        if triplet.exists() & triplet.beats(self.first) {
            best = BestTriplets { first: triplet, second: self.first };
        } else if triplet.exists() & triplet.beats(self.second) {
            best = BestTriplets { first: self.first, second: triplet };
        }
        best
    }
}

/// Whether a triplet of the `middle` entry starts a candidate. It must score nearly as well as that entry's best, and
/// must not just carry on the best triplet of its inner partner. `best_outer` has the outer partner of each entry's best.
#[rule]
pub fn starts_track(triplet: HitTriplet, middle: u32, best_score: f32, best_outer: &[u32]) -> bool {
    let mut starts = false;
    if triplet.exists() & (triplet.score >= best_score - RUNNER_UP_GAP) {
        starts = best_outer[triplet.inner as usize] != middle;
    }
    starts
}
