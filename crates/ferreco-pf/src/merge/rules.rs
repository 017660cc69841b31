use std::f32::consts::TAU;

use ferreco_core::math::{max, min, nearest};
use ferreco_core::prelude::*;

use crate::config::Merging;
use crate::geometry::{eta, phi};
use crate::position::rules::Location;
use crate::select::rules::Hit;

/// Beyond this |η|, a milliradian from the beam, a cell is on the beam axis. CMS ends at about 5.
const BEAM_AXIS_ETA: f32 = 7.6;
/// The η of such a cell grows without bound, but its typical point is about this far in η from the cells around it.
const BEAM_AXIS_SPREAD: f32 = 1.0;
/// The χ² of two clusters that may not be linked.
pub const NO_LINK: f32 = f32::MAX;

/// What [`Merging`] has under the same names.
#[rule(device)]
pub struct Cuts {
    pub least_spread: f32,
    pub least_depth_gap: f32,
    pub eta_sigmas: f32,
    pub phi_sigmas: f32,
}

impl Cuts {
    /// None if the clusters are not merged in CMS's way.
    pub fn of(Merging { least_spread, least_depth_gap, eta_sigmas, phi_sigmas }: Merging) -> Option<Self> {
        least_spread.map(|least_spread| Self { least_spread, least_depth_gap, eta_sigmas, phi_sigmas })
    }
}

/// The shorter way round from one azimuth to another.
#[rule]
fn angle_between(a: f32, b: f32) -> f32 {
    let apart = (a - b).abs();
    min(apart, TAU - apart)
}

/// A cluster as its neighbours in depth see it.
#[rule(device)]
#[derive(Debug, Default)]
pub struct Shape {
    pub energy: f32,
    pub depth: f32,
    pub eta: f32,
    pub phi: f32,
    pub eta_spread_squared: f32,
    pub phi_spread_squared: f32,
}

/// The centre of a cluster, and the sums of its energy times the distances from there.
#[rule]
#[derive(Debug, Default)]
pub struct ShapeSums {
    pub depth: f32,
    pub eta: f32,
    pub phi: f32,
    pub energy: f32,
    pub in_eta: f32,
    pub in_phi: f32,
}

#[rule]
impl ShapeSums {
    /// The depth is rounded to a whole number, so that rounding errors cannot decide between links.
    #[inline(always)]
    pub fn new(location: Location) -> ShapeSums {
        let (eta, phi) = (eta(location.position), phi(location.position));
        ShapeSums { depth: nearest(location.depth), eta, phi, energy: 0.0f32, in_eta: 0.0f32, in_phi: 0.0f32 }
    }

    #[inline(always)]
    pub fn add(&mut self, fraction: f32, hit_energy: f32, hit_eta: f32, hit_phi: f32) {
        let energy = fraction * hit_energy;
        let apart = (hit_eta - self.eta).abs();
        let bounded = min(apart, BEAM_AXIS_SPREAD);
        self.energy += energy;
        self.in_eta += energy * (if hit_eta.abs() > BEAM_AXIS_ETA { bounded } else { apart });
        self.in_phi += energy * angle_between(hit_phi, self.phi);
    }

    #[inline(always)]
    pub fn shape(self, cuts: Cuts) -> Shape {
        let energy = max(self.energy, f32::MIN_POSITIVE);
        let eta_spread = max(self.in_eta / energy, cuts.least_spread);
        let phi_spread = max(self.in_phi / energy, cuts.least_spread);
        Shape {
            energy: self.energy,
            depth: self.depth,
            eta: self.eta,
            phi: self.phi,
            eta_spread_squared: eta_spread * eta_spread,
            phi_spread_squared: phi_spread * phi_spread,
        }
    }
}

#[rule]
pub fn is_behind(cuts: Cuts, front_depth: f32, back_depth: f32) -> bool {
    back_depth - front_depth >= cuts.least_depth_gap
}

/// The χ² of a link: the squared distance between two clusters in units of their spreads. It is [`NO_LINK`] if
/// they fail a cut.
#[rule]
pub fn chi2(cuts: Cuts, front: Shape, back: Shape) -> f32 {
    let delta_eta = back.eta - front.eta;
    let delta_phi = angle_between(back.phi, front.phi);
    let in_eta = delta_eta * delta_eta / (front.eta_spread_squared + back.eta_spread_squared);
    let in_phi = delta_phi * delta_phi / (front.phi_spread_squared + back.phi_spread_squared);
    let close = (in_eta < cuts.eta_sigmas * cuts.eta_sigmas) & (in_phi < cuts.phi_sigmas * cuts.phi_sigmas);
    if close & is_behind(cuts, front.depth, back.depth) { in_eta + in_phi } else { NO_LINK }
}

/// The distance in η beyond which [`chi2`] refuses every cluster of up to this spread, plus 1% for rounding.
#[rule]
pub fn eta_window(cuts: Cuts, back: Shape, greatest_spread_squared: f32) -> f32 {
    1.01f32 * cuts.eta_sigmas * (back.eta_spread_squared + greatest_spread_squared).sqrt()
}

/// The same in φ, where angles near π round coarsely.
#[inline(always)]
pub fn phi_window(cuts: Cuts, back: Shape, greatest_spread_squared: f32) -> f32 {
    1.01 * cuts.phi_sigmas * (back.phi_spread_squared + greatest_spread_squared).sqrt() + 1e-5
}

/// A cluster's best link so far, with what is needed to compare another.
#[rule]
pub struct Link {
    pub front: u32,
    pub depth: f32,
    pub chi2: f32,
    pub energy: f32,
}

#[rule]
impl Link {
    /// A cluster without a link points to itself.
    #[inline(always)]
    pub fn none(back: u32) -> Link {
        Link { front: back, depth: -1.0f32, chi2: NO_LINK, energy: 0.0f32 }
    }

    /// Prefers the deepest front cluster, then the least χ², the most energy and the lowest index.
    #[inline(always)]
    pub fn consider(&mut self, index: u32, front: Shape, chi2: f32) {
        let by_energy = (front.energy > self.energy) | ((front.energy == self.energy) & (index < self.front));
        let by_chi2 = (chi2 < self.chi2) | ((chi2 == self.chi2) & by_energy);
        if (chi2 < NO_LINK) & ((front.depth > self.depth) | ((front.depth == self.depth) & by_chi2)) {
            self.front = index;
            self.depth = front.depth;
            self.chi2 = chi2;
            self.energy = front.energy;
        }
    }
}

/// Whether a merged cluster takes `seed` in preference to `other`.
#[rule]
pub fn is_better_seed(seed: Hit, other: Hit) -> bool {
    (seed.energy > other.energy) | ((seed.energy == other.energy) & (seed.cell < other.cell))
}

/// The sum of two parts of one hit, which rounding must not take above the whole.
#[rule]
pub fn joined_fraction(one: f32, other: f32) -> f32 {
    min(one + other, 1.0f32)
}
