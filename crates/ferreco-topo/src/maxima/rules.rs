//! Candidates for a local maximum, and their veto.

use ferreco_core::math::double::{min, ratio};
use ferreco_core::math::space::{length, minus, scaled};

use crate::detector::site::{PRIMARY, SECONDARY, position};
use crate::event::readout::is_ignored;
use crate::prelude::rules::*;

/// A test that every candidate passes, and that needs nothing but the energy.
#[rule]
pub fn may_be_maximum(energy: f32, params: Parameters) -> bool {
    (if params.absolute_energy { energy.abs() } else { energy }) >= params.min_maximum_energy
}

/// The energy that a member counts with in the search for maxima.
#[rule]
pub fn search_energy(member: Member, flags: u32, params: Parameters) -> f32 {
    let counts = has(flags, PRIMARY | SECONDARY) & !is_ignored(flags, member.readout, params);
    if counts & (params.absolute_energy | (member.energy > 0.0f32)) { member.energy.abs() } else { 0.0f32 }
}

/// A test that every neighbour that overshadows a possible candidate passes, and that needs nothing but the energies.
#[rule]
pub fn may_overshadow(neighbour_energy: f32, energy: f32) -> bool {
    neighbour_energy.abs() >= energy.abs()
}

/// Whether a neighbour in the same cluster keeps a member from being a candidate.
#[rule]
pub fn overshadows(neighbour: Member, neighbour_flags: u32, member: Member, flags: u32, params: Parameters) -> bool {
    let is_as_high = search_energy(neighbour, neighbour_flags, params) >= search_energy(member, flags, params);
    is_as_high & (has(flags, SECONDARY) | !has(neighbour_flags, SECONDARY))
}

/// Whether a member that none of its `neighbours` in the cluster overshadows is a candidate.
#[rule]
pub fn is_candidate(member: Member, flags: u32, neighbours: u32, params: Parameters) -> bool {
    let energy = search_energy(member, flags, params);
    (energy > 0.0f32) & (energy >= params.min_maximum_energy) & (neighbours >= params.min_neighbours)
}

/// A candidate can veto those of a smaller key. The key is never 0, and none is above a primary's.
#[rule]
pub fn veto_key(member: Member, flags: u32) -> u64 {
    if has(flags, PRIMARY) { u64::MAX } else { key(member.energy, member.cell) }
}

#[rule]
pub fn may_be_vetoed(own_key: u64) -> bool {
    own_key != u64::MAX
}

/// Whether a candidate in the tower of another vetoes it.
#[rule]
pub fn vetoes(key_in_tower: u64, own_key: u64) -> bool {
    key_in_tower > own_key
}

/// How far apart two cells are across the line from the origin, if both are moved to the mean of their depths.
#[rule]
pub fn distance_across(a: Site, b: Site) -> f64 {
    let depth_a = length(position(a));
    let depth_b = length(position(b));
    let apart = length(minus(scaled(position(a), ratio(1.0f64, depth_a)), scaled(position(b), ratio(1.0f64, depth_b))));
    0.5f64 * apart * (depth_a + depth_b)
}

/// Whether two maxima are so close that they are one shower. The finer cell decides, or else a hadron in the large
/// cells behind would hide a photon beside it.
#[rule]
pub fn are_in_line(a: Site, b: Site, spacing: &[f32], params: Parameters) -> bool {
    let finer = min(spacing[a.cell as usize] as f64, spacing[b.cell as usize] as f64);
    distance_across(a, b) < params.separation * finer
}
