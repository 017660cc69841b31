//! How much of a cluster's perimeter is free of other clusters.

use ferreco_core::math::double::ratio;
use ferreco_core::prelude::*;

/// A cell is owned by the cluster with the largest bid for it: one that has most of it, or else the first in the
/// output. Bids are below twice the number of `clusters`.
#[rule]
pub fn bid(weight: f32, rank: u32, clusters: u32) -> u32 {
    if weight > 0.5f32 { clusters + rank } else { clusters - 1u32 - rank }
}

/// Sums over a cluster's samplings, in ascending order.
#[rule]
#[cfg_attr(feature = "gpu", derive(CubeTypeMut))]
#[derive(Default)]
pub struct Openness {
    pub energy: f64,
    pub free_energy: f64,
}

/// Whether the perimeter in a sampling with this energy matters.
#[rule]
pub fn counts_for_isolation(energy: f32) -> bool {
    energy > 0.0f32
}

/// Adds a sampling whose `perimeter` has so many cells, of which `owned` belong to other clusters.
#[rule]
pub fn add_perimeter(sums: Openness, energy: f64, perimeter: u32, owned: u32) -> Openness {
    let weight = if counts_for_isolation(energy as f32) & (perimeter > 0u32) { energy } else { 0.0f64 };
    let free = ratio((perimeter - owned) as f64, perimeter as f64);
    Openness { energy: sums.energy + weight, free_energy: sums.free_energy + weight * free }
}

#[rule]
pub fn isolation(sums: Openness) -> f32 {
    ratio(sums.free_energy, sums.energy) as f32
}
