//! Vectors and symmetric matrices in three dimensions.

use ferreco_core::prelude::*;

use super::cell::Site;

#[rule(device)]
#[cfg_attr(feature = "gpu", derive(CubeTypeMut))]
#[derive(Debug, Default)]
pub struct Vector {
    pub x: f64,
    pub y: f64,
    pub z: f64,
}

#[rule]
pub struct Symmetric {
    /// xx, yy and zz.
    pub diagonal: Vector,
    /// yz, zx and xy.
    pub mixed: Vector,
}

#[rule]
pub fn vector(x: f64, y: f64, z: f64) -> Vector {
    Vector { x, y, z }
}

#[rule]
pub fn position(site: Site) -> Vector {
    vector(site.x as f64, site.y as f64, site.z as f64)
}

#[rule]
pub fn plus(a: Vector, b: Vector) -> Vector {
    vector(a.x + b.x, a.y + b.y, a.z + b.z)
}

#[rule]
pub fn minus(a: Vector, b: Vector) -> Vector {
    vector(a.x - b.x, a.y - b.y, a.z - b.z)
}

#[rule]
pub fn scaled(a: Vector, factor: f64) -> Vector {
    vector(a.x * factor, a.y * factor, a.z * factor)
}

#[rule]
pub fn dot(a: Vector, b: Vector) -> f64 {
    a.x * b.x + a.y * b.y + a.z * b.z
}

#[rule]
pub fn cross(a: Vector, b: Vector) -> Vector {
    vector(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)
}

#[rule]
pub fn length(a: Vector) -> f64 {
    dot(a, a).sqrt()
}

/// The distance from the z axis.
#[rule]
pub fn radius(a: Vector) -> f64 {
    (a.x * a.x + a.y * a.y).sqrt()
}

#[rule]
pub fn choose(first: bool, a: Vector, b: Vector) -> Vector {
    vector(if first { a.x } else { b.x }, if first { a.y } else { b.y }, if first { a.z } else { b.z })
}

/// The outer product of two parallel vectors. For others, add it to its transpose.
#[rule]
pub fn outer(a: Vector, b: Vector) -> Symmetric {
    Symmetric { diagonal: vector(a.x * b.x, a.y * b.y, a.z * b.z), mixed: vector(a.y * b.z, a.z * b.x, a.x * b.y) }
}

#[rule]
pub fn less(a: Symmetric, b: Symmetric) -> Symmetric {
    Symmetric { diagonal: minus(a.diagonal, b.diagonal), mixed: minus(a.mixed, b.mixed) }
}

#[rule]
pub fn trace(m: Symmetric) -> f64 {
    m.diagonal.x + m.diagonal.y + m.diagonal.z
}

/// n^T m n.
#[rule]
pub fn along(m: Symmetric, n: Vector) -> f64 {
    let square = outer(n, n);
    dot(m.diagonal, square.diagonal) + 2.0f64 * dot(m.mixed, square.mixed)
}
