//! One pass of energy sharing: clusters lay claims to hits, and each gets its claim's part of the total.
//!
//! The claims on a hit are added in the order of the seeds. A cluster's energy is the sum of [`LANES`] partial sums,
//! which take the topo-cluster's shared hits in turn and are then added by halves. A claim from beyond the horizon is
//! exactly zero, so a driver may skip any such pair.

use std::f32::consts::{LN_2, LOG2_E};

use ferreco_core::math::{fmadd, max, min};
use ferreco_core::prelude::*;

use super::{Point, angular_step_squared};

/// The number of partial sums in a cluster's energy.
pub const LANES: usize = 16;

/// The horizon in shower widths. The Gaussian is 5e-27 there.
const HORIZON: f32 = 11.0;
/// Smaller fractions count as zero, because devices treat subnormal numbers differently.
const NEGLIGIBLE_FRACTION: f32 = 1e-30;
/// 1.5 * 2^23 + 127. Adding it rounds to a whole number, and leaves that power of two's exponent in the low bits.
const BIASED_ROUNDER: f32 = 12_583_039.0;

/// The shape of the showers in one topo-cluster.
#[rule(device)]
#[derive(Debug, Default)]
pub struct Shower {
    /// The base-2 logarithm of the Gaussian, per mm².
    pub falloff: f32,
    /// In mm².
    pub horizon_squared: f32,
    /// Minus the Gaussian at the horizon.
    pub lowering: f32,
    /// The profile at the distance cut.
    pub at_cut: f32,
    pub sole_fraction: f32,
}

/// 2^(`falloff` * `distance_squared`) + `lowering`, good to 2e-7.
#[rule]
fn lowered_gaussian(falloff: f32, distance_squared: f32, lowering: f32) -> f32 {
    let rounded = fmadd(distance_squared, falloff, BIASED_ROUNDER);
    let rest = fmadd(distance_squared, falloff, BIASED_ROUNDER - rounded);
    // The polynomial for 2^rest is taken in pairs of terms, which do not wait for each other.
    let square = rest * rest;
    let high = fmadd(1.330_026_4e-3f32, rest, 9.669_709e-3f32);
    let middle = fmadd(5.550_56e-2f32, rest, 2.402_228_1e-1f32);
    let power = fmadd(fmadd(high, square, middle), square, fmadd(LN_2, rest, 1.0f32));
    fmadd(power, f32::from_bits(rounded.to_bits() << 23u32), lowering)
}

#[rule]
impl Shower {
    #[inline(always)]
    pub fn new(width: f32, max_distance: f32, sole_fraction: f32) -> Shower {
        let (cut, horizon) = (max_distance * width, HORIZON * width);
        let falloff = -0.5f32 * LOG2_E / (width * width);
        let lowering = -lowered_gaussian(falloff, horizon * horizon, 0.0f32);
        let at_cut = lowered_gaussian(falloff, cut * cut, lowering);
        Shower { falloff, horizon_squared: horizon * horizon, lowering, at_cut, sole_fraction }
    }

    /// The Gaussian, lowered so that it is exactly zero from the horizon on. Times a cluster's energy, it is a claim.
    #[inline(always)]
    pub fn profile(self, distance_squared: f32) -> f32 {
        lowered_gaussian(self.falloff, min(distance_squared, self.horizon_squared), self.lowering)
    }

    /// The part of a hit that goes to a cluster of this `energy`. `per_total` is from [`per_total`].
    #[inline(always)]
    pub fn fraction(self, energy: f32, profile: f32, per_total: f32) -> f32 {
        let fraction = energy * profile * per_total;
        let least = if profile > self.at_cut { NEGLIGIBLE_FRACTION } else { self.sole_fraction };
        if fraction > least { fraction } else { 0.0f32 }
    }

    /// Whether the only seed of a topo-cluster keeps all of each hit in every pass, wherever among them it moves.
    /// The arguments are the seed's energy, and the greatest squared distance from it and `least_total` of any hit.
    #[inline(always)]
    pub fn surely_owns(self, energy: f32, radius_squared: f32, least_total: f32) -> bool {
        // Anywhere within this radius, the cluster is at most 9.2 widths from a hit.
        let (compact, faintest) = (radius_squared < 0.174f32 * self.horizon_squared, 4e-19f32);
        compact & (faintest > self.at_cut) & (energy * faintest > least_total)
    }
}

/// The part of a seed that its cluster has apart from the sharing.
#[rule]
pub fn own_fraction(share_seeds: bool) -> f32 {
    if share_seeds { 0.0f32 } else { 1.0f32 }
}

/// The total of the claims on a hit, with one more.
#[rule]
pub fn add_claim(total: f32, energy: f32, profile: f32) -> f32 {
    fmadd(energy, profile, total)
}

/// One over the total of the claims on a hit, or zero if they are too faint for the hit to belong to any cluster.
#[rule]
pub fn per_total(total: f32, least_total: f32) -> f32 {
    if total > least_total { 1.0f32 / total } else { 0.0f32 }
}

/// A partial sum of a cluster's energy, with one more hit.
#[rule]
pub fn add_share(sum: f32, fraction: f32, energy: f32) -> f32 {
    fmadd(fraction, energy, sum)
}

/// A fraction as the result has it: zero if it is too small, and one if it is so but for rounding.
#[rule]
pub fn reported_fraction(fraction: f32, least_fraction: f32) -> f32 {
    let whole = if fraction > 1.0f32 - f32::EPSILON { 1.0f32 } else { fraction };
    if fraction > least_fraction { whole } else { 0.0f32 }
}

/// Whether a cluster, one of `seeds`, has moved so far in a pass that the fit goes on. Its places are offsets from `seed`.
#[rule]
pub fn is_moving(seed: Point, before: Point, after: Point, tolerance: f32, seeds: u32) -> bool {
    let rivals = max(seeds as f32 - 1.0f32, 1.0f32);
    let allowed = tolerance * rivals * rivals;
    angular_step_squared(seed.plus(before), after.minus(before)) > allowed * allowed
}
