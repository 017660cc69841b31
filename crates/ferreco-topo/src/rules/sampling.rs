//! A cluster's energy and position, in one sampling and in all.

use ferreco_core::math::double::ratio;
use ferreco_core::math::wrap_angle;
use ferreco_core::prelude::*;

use super::cell::{Member, Site};
use super::sums::{greater, turn, weighted_energy};
use super::{Lane, at, key, key_value};

/// Sums of the weighted energy u and of its size |u|. They run over a sampling's cells in ascending order, and then
/// over the samplings in ascending order.
#[rule(device)]
#[cfg_attr(feature = "gpu", derive(CubeTypeMut))]
#[derive(Debug, Default)]
#[repr(C)]
pub struct Flow {
    pub energy: f64,
    pub size: f64,
    pub size_eta: f64,
    pub size_turn: f64,
}

#[rule]
pub fn cell_flow(member: Member, site: Site, seed: Site) -> Flow {
    let u = weighted_energy(member);
    Flow { energy: u, size: u.abs(), size_eta: u.abs() * site.eta as f64, size_turn: u.abs() * turn(site, seed) }
}

#[rule]
pub fn add_flow(a: Flow, b: Flow) -> Flow {
    Flow {
        energy: a.energy + b.energy,
        size: a.size + b.size,
        size_eta: a.size_eta + b.size_eta,
        size_turn: a.size_turn + b.size_turn,
    }
}

#[rule]
pub fn flow_eta(flow: Flow) -> f64 {
    ratio(flow.size_eta, flow.size)
}

/// The mean azimuth, from the sums of a weight and of that weight times the turn from the seed.
#[rule]
pub fn mean_phi(weight: f64, weighted_turn: f64, seed_phi: f64) -> f32 {
    let phi = wrap_angle((seed_phi + ratio(weighted_turn, weight)) as f32);
    if weight > 0.0f64 { phi } else { 0.0f32 }
}

/// What a cluster has in one sampling.
#[rule(device)]
#[cfg_attr(feature = "gpu", derive(CubeTypeMut))]
#[derive(Debug, Default)]
#[repr(C, align(64))]
pub struct Layer {
    pub flow: Flow,
    /// The key of the largest u, with the place of that cell in the cluster.
    pub peak: u64,
    /// The largest energy that the moments count, or 0.
    pub largest: f64,
    pub cells: u32,
}

/// The layer of the one cell at `place` in its cluster, whose energy the moments count as `counted`.
#[rule]
pub fn cell_layer(flow: Flow, counted: f64, place: u32) -> Layer {
    Layer { flow, peak: key(flow.energy as f32, place), largest: counted, cells: 1u32 }
}

#[rule]
pub fn add_layer(a: Layer, b: Layer) -> Layer {
    Layer {
        flow: add_flow(a.flow, b.flow),
        peak: greater(a.peak, b.peak),
        largest: if b.largest > a.largest { b.largest } else { a.largest },
        cells: a.cells + b.cells,
    }
}

/// The values that `SAMPLING_VALUES` names. `peak` is the site at the place of the layer's peak.
#[rule]
pub fn put_layer(values: &mut [f32], lane: Lane, layer: Layer, peak: Site, seed: Site) {
    values[at(lane, 0usize)] = layer.flow.energy as f32;
    values[at(lane, 1usize)] = flow_eta(layer.flow) as f32;
    values[at(lane, 2usize)] = mean_phi(layer.flow.size, layer.flow.size_turn, seed.phi as f64);
    values[at(lane, 3usize)] = key_value(layer.peak);
    values[at(lane, 4usize)] = peak.eta;
    values[at(lane, 5usize)] = peak.phi;
}
