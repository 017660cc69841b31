//! Which of two cells is higher, and how a cell is divided between two children.

use ferreco_core::math::double::{exp, max, min, ratio};
use ferreco_core::math::space::{Vector64, length, minus, plus, scaled};

use crate::detector::Detector;
use crate::detector::site::position;
use crate::prelude::rules::*;

/// ATLAS's bound on the difference of a cell's distances from two children, in units of the shower scale.
const MAX_EXPONENT: f64 = 10.0;

/// The higher of two members has the larger key. A member's `index` rises with its cell.
#[rule]
pub fn height(energy: f32, index: u32) -> u64 {
    key(energy, index)
}

/// Whether a parent with a single maximum need not be regrown, because its child is sure to reach all of it.
pub fn only_child_takes_all(detector: &Detector, is_given: bool) -> bool {
    !is_given && detector.links.regrowing_reaches_all
}

/// The sums of E, |E| and |E| times the position over a child's unshared members, in their order.
#[rule]
#[cfg_attr(feature = "gpu", derive(CubeTypeMut))]
#[derive(Debug, Default)]
pub struct ChildSums {
    pub energy: f64,
    pub abs_energy: f64,
    pub weighted_position: Vector64,
}

#[rule]
pub fn add_unshared(sums: ChildSums, energy: f32, site: Site) -> ChildSums {
    let abs_energy = energy.abs() as f64;
    ChildSums {
        energy: sums.energy + energy as f64,
        abs_energy: sums.abs_energy + abs_energy,
        weighted_position: plus(sums.weighted_position, scaled(position(site), abs_energy)),
    }
}

/// A child as the sharing of a cell sees it.
#[rule(device)]
#[derive(Debug)]
pub struct Shower {
    pub energy: f64,
    pub centroid: Vector64,
}

/// As in ATLAS, a child without positive energy counts as 1 MeV.
#[rule]
pub fn shower(sums: ChildSums, params: Parameters) -> Shower {
    let energy = if params.absolute_energy { sums.energy.abs() } else { sums.energy };
    Shower {
        energy: if energy > 0.0f64 { energy } else { params.mev },
        centroid: scaled(sums.weighted_position, ratio(1.0f64, sums.abs_energy)),
    }
}

/// The distance over which a child's weight in a cell falls by a factor of e.
#[rule]
pub fn shower_scale(cell: u32, spacing: &[f32], params: Parameters) -> f64 {
    let mut scale = params.shower_scale_mm;
    if scale == 0.0f64 {
        scale = spacing[cell as usize] as f64;
    }
    scale
}

/// Divides the `weight` that a cell had in the parent. The first child's share is E1 / (E1 + r E2), where
/// r = exp((d1 - d2) / scale). The smaller share is the one that is rounded, so that the two add up to 1.
#[rule]
pub fn shared_weights(weight: f32, site: Site, first: Shower, second: Shower, scale: f64) -> (f32, f32) {
    let farther_by = length(minus(position(site), first.centroid)) - length(minus(position(site), second.centroid));
    let exponent = min(max(farther_by / scale, -MAX_EXPONENT), MAX_EXPONENT);
    let second_scaled = second.energy * exp(exponent);
    let smaller = (min(first.energy, second_scaled) / (first.energy + second_scaled)) as f32;
    let larger = 1.0f32 - smaller;
    let first_leads = first.energy > second_scaled;
    (weight * (if first_leads { larger } else { smaller }), weight * (if first_leads { smaller } else { larger }))
}
