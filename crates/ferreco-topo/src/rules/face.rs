//! The depth of a cluster behind the calorimeter's face.

use std::f32::consts::{PI, TAU};

use ferreco_core::math::double::ratio;
use ferreco_core::math::{max, min, wrap_angle};
use ferreco_core::prelude::*;

use super::values::{AXIS, CENTER_ETA, CENTER_PHI};
use super::vector::{Vector, vector};
use super::{Lane, at};
use crate::moments::place::CENTER_X;

/// Rows in eta by columns in phi, over one sampling of the face.
#[rule(device)]
#[derive(Debug)]
pub struct Grid {
    pub eta_low: f32,
    pub eta_high: f32,
    pub rows_per_eta: f32,
    pub rows: u32,
    pub columns: u32,
    pub first_bin: u32,
    pub barrel: bool,
}

/// A cell of the face.
#[rule(device)]
#[derive(Debug, Default)]
pub struct Patch {
    pub eta: f32,
    pub phi: f32,
    pub half_eta: f32,
    pub half_phi: f32,
    /// Its inner radius in a barrel, and the z of its front in an endcap.
    pub front_mm: f32,
}

/// The grids, in the order in which they are tried. A bin lists the patches that may lie nearest.
#[rule(device)]
pub struct Faces<'a> {
    pub grids: Records<'a, Grid>,
    /// Where the patches of each bin start.
    pub bins: &'a [u32],
    pub patches: Records<'a, Patch>,
}

#[rule]
fn bin_among(position: f32, bins: u32) -> u32 {
    min(max(position, 0.0f32), (bins - 1u32) as f32) as u32
}

#[rule]
pub fn row_of(grid: Grid, eta: f32) -> u32 {
    bin_among((eta - grid.eta_low) * grid.rows_per_eta, grid.rows)
}

#[rule]
pub fn column_of(grid: Grid, phi: f32) -> u32 {
    bin_among((phi + PI) * (1.0f32 / TAU) * grid.columns as f32, grid.columns)
}

#[rule]
pub fn covers(grid: Grid, eta: f32) -> bool {
    (eta >= grid.eta_low) & (eta <= grid.eta_high)
}

#[rule]
pub fn bin_of(grid: Grid, eta: f32, phi: f32) -> usize {
    (grid.first_bin + row_of(grid, eta) * grid.columns + column_of(grid, phi)) as usize
}

#[rule]
pub fn distance_squared(patch: Patch, eta: f32, phi: f32) -> f32 {
    let (along, around) = (eta - patch.eta, wrap_angle(phi - patch.phi));
    along * along + around * around
}

/// The remoteness of a patch that does not hold a direction.
#[rule]
fn missed() -> f32 {
    1e30f32
}

/// A direction belongs to the first patch of its bin for which this is least, unless all have missed.
#[rule]
fn remoteness(patch: Patch, eta: f32, phi: f32) -> f32 {
    let holds = ((eta - patch.eta).abs() <= patch.half_eta) & (wrap_angle(phi - patch.phi).abs() <= patch.half_phi);
    let distance = distance_squared(patch, eta, phi);
    if holds { distance } else { missed() }
}

#[rule]
fn stored(values: &[f32], lane: Lane, first: usize) -> Vector {
    vector(values[at(lane, first)] as f64, values[at(lane, first + 1)] as f64, values[at(lane, first + 2)] as f64)
}

/// The way along the axis from a cluster's centre to a cylinder or a plane; 0 if the axis misses it.
#[rule]
fn way_to(values: &[f32], lane: Lane, front_mm: f32, barrel: bool) -> f32 {
    let (centre, axis, front) = (stored(values, lane, CENTER_X), stored(values, lane, AXIS), front_mm as f64);
    let (slope, lean) = (axis.x * axis.x + axis.y * axis.y, centre.x * axis.x + centre.y * axis.y);
    let discriminant = lean * lean - slope * (centre.x * centre.x + centre.y * centre.y - front * front);
    let to_cylinder = if discriminant > 0.0f64 { lean.abs() - discriminant.abs().sqrt() } else { 0.0f64 };
    ratio(if barrel { to_cylinder } else { front - centre.z }, if barrel { slope } else { axis.z }).abs() as f32
}

/// The depth of a cluster's centre behind the first face that lies in its direction; 0 if none does.
#[rule]
pub fn depth(faces: &Faces<'_>, values: &[f32], lane: Lane) -> f32 {
    let (eta, phi) = (values[at(lane, CENTER_ETA)], values[at(lane, CENTER_PHI)]);
    let mut depth = 0.0f32;
    for index in 0..faces.grids.count() {
        let grid = faces.grids.get(index);
        if covers(grid, eta) {
            let bin = bin_of(grid, eta, phi);
            let mut least = missed();
            let mut front_mm = 0.0f32;
            for place in faces.bins[bin]..faces.bins[bin + 1] {
                let patch = faces.patches.get(place as usize);
                let distance = remoteness(patch, eta, phi);
                front_mm = if distance < least { patch.front_mm } else { front_mm };
                least = min(distance, least);
            }
            if least < missed() {
                depth = way_to(values, lane, front_mm, grid.barrel);
                break;
            }
        }
    }
    depth
}
