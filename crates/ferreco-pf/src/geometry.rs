//! Distances in mm, and directions as seen from the origin.

use ferreco_core::math::{asinh, atan2, fmadd, max};
use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;

/// Nothing counts as closer to the beam line than 1 µm, so that η stays finite. In mm².
const LEAST_RADIUS_SQUARED: f32 = 1e-6;

/// `Vector::dot` fuses the terms in another order, and so would round differently.
#[rule]
pub fn length_squared(vector: Vector) -> f32 {
    fmadd(vector.z, vector.z, fmadd(vector.y, vector.y, vector.x * vector.x))
}

#[rule]
pub fn distance_squared(a: Vector, b: Vector) -> f32 {
    length_squared(a.minus(b))
}

/// The distance of a `point` from the line between the origin and another.
pub fn distance_across(point: Vector, other: Vector) -> f32 {
    let direction = other.times(1.0 / length_squared(other).max(LEAST_RADIUS_SQUARED).sqrt());
    length_squared(point.minus(other).cross(direction)).sqrt()
}

#[rule]
fn radius_squared(point: Vector) -> f32 {
    max(fmadd(point.y, point.y, point.x * point.x), LEAST_RADIUS_SQUARED)
}

#[rule]
pub fn eta(point: Vector) -> f32 {
    asinh(point.z / radius_squared(point).sqrt())
}

#[rule]
pub fn phi(point: Vector) -> f32 {
    atan2(point.y, point.x)
}

/// δη² + δφ² of a small `step` from `start`. A difference of two angles would lose such a step to rounding.
#[rule]
pub fn angular_step_squared(start: Vector, step: Vector) -> f32 {
    // With r the distance from the beam, δφ = (x δy - y δx) / r² and δη = (δz - z δr / r) / √(r² + z²).
    let middle = start.plus(step.times(0.5f32));
    let r_squared = radius_squared(middle);
    let in_phi = (middle.x * step.y - middle.y * step.x) / r_squared;
    let outwards = (middle.x * step.x + middle.y * step.y) / r_squared;
    let along_beam = step.z - middle.z * outwards;
    in_phi * in_phi + along_beam * along_beam / (r_squared + middle.z * middle.z)
}
