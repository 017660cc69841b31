//! Local maxima, and the shares of a cell between two of them.

use ferreco_core::math::double::{exp, max, min, ratio};
use ferreco_core::prelude::*;

use super::cell::{Member, PRIMARY, SECONDARY, Site, has, is_ignored};
use super::vector::{Vector, length, minus, plus, position, scaled};
use super::{Parameters, key};

/// The farther cluster's claim falls by at most e to this power.
const MAX_EXPONENT: f64 = 10.0;

/// The higher of two cells has the larger key. `order` is the cell, or any number that ascends with it.
#[rule]
pub fn height(energy: f32, order: u32) -> u64 {
    key(energy, order)
}

/// A test that every maximum passes, and that needs nothing but the energy.
#[rule]
pub fn may_peak(energy: f32, with: Parameters) -> bool {
    (if with.absolute_energy { energy.abs() } else { energy }) >= with.min_peak
}

/// What a cell counts for in the search for maxima.
#[rule]
pub fn peak_value(member: Member, traits: u32, with: Parameters) -> f32 {
    let counts = has(traits, PRIMARY | SECONDARY) & !is_ignored(traits, member.readout, with);
    if counts & (with.absolute_energy | (member.energy > 0.0f32)) { member.energy.abs() } else { 0.0f32 }
}

/// A test that every neighbour that overshadows a possible maximum passes, and that needs nothing but the energies.
#[rule]
pub fn may_overshadow(neighbour_energy: f32, energy: f32) -> bool {
    neighbour_energy.abs() >= energy.abs()
}

/// Whether a neighbour in the same cluster keeps a cell from being a maximum.
#[rule]
pub fn overshadows(neighbour_value: f32, neighbour_traits: u32, value: f32, traits: u32) -> bool {
    (neighbour_value >= value) & (has(traits, SECONDARY) | !has(neighbour_traits, SECONDARY))
}

/// Whether a cell that no neighbour overshadows is a candidate.
#[rule]
pub fn is_candidate(value: f32, neighbours: u32, with: Parameters) -> bool {
    (value > 0.0f32) & (value >= with.min_peak) & (neighbours >= with.min_neighbours)
}

/// A candidate is dropped if its column holds one of a larger rank. No rank is above a primary's.
#[rule]
pub fn veto_rank(member: Member, traits: u32) -> u64 {
    if has(traits, PRIMARY) { u64::MAX } else { height(member.energy, member.cell) }
}

/// The sums over a child's unshared cells, in their order.
#[rule]
#[cfg_attr(feature = "gpu", derive(CubeTypeMut))]
#[derive(Debug, Default)]
pub struct Child {
    pub energy: f64,
    pub size: f64,
    pub moment: Vector,
}

#[rule]
pub fn add_unshared(child: Child, energy: f32, site: Site) -> Child {
    let size = energy.abs() as f64;
    Child {
        energy: child.energy + energy as f64,
        size: child.size + size,
        moment: plus(child.moment, scaled(position(site), size)),
    }
}

/// What a child brings to the sharing of a cell.
#[rule(device)]
#[derive(Debug)]
pub struct Claim {
    pub energy: f64,
    pub centroid: Vector,
}

#[rule]
pub fn claim(child: Child, with: Parameters) -> Claim {
    let energy = if with.absolute_energy { child.energy.abs() } else { child.energy };
    Claim {
        energy: if energy > 0.0f64 { energy } else { with.mev },
        centroid: scaled(child.moment, ratio(1.0f64, child.size)),
    }
}

/// The shares of a cell: the nearer and more energetic child takes more. The smaller one is the one that is rounded.
#[rule]
pub fn shares(site: Site, first: Claim, second: Claim, with: Parameters) -> (f32, f32) {
    let farther_by = length(minus(position(site), first.centroid)) - length(minus(position(site), second.centroid));
    let rival = second.energy * exp(min(max(farther_by / with.shower_scale_mm, -MAX_EXPONENT), MAX_EXPONENT));
    let smaller = (min(first.energy, rival) / (first.energy + rival)) as f32;
    let larger = 1.0f32 - smaller;
    (if first.energy > rival { larger } else { smaller }, if first.energy > rival { smaller } else { larger })
}

/// A cluster that grew from no cell in particular is named by its cell of the largest such key.
#[rule]
pub fn naming_key(member: Member) -> u64 {
    key(member.energy.abs(), member.cell)
}
