//! The principal directions of a shower, by Jacobi's method with a fixed number of rotations.

use ferreco_core::math::double::min;
use ferreco_core::prelude::*;

use super::vector::{Symmetric, Vector, choose, dot, minus, plus, scaled, vector};

/// A spread below this, in mm^2, means that the cells lie in a plane and define no direction.
const LEAST_SPREAD: f64 = 1e-6;
/// Keeps a rotation defined where there is nothing to rotate.
const NUDGE: f64 = 1e-100;

/// A symmetric matrix in the basis `x`, `y`, `z`.
#[rule]
struct Basis {
    matrix: Symmetric,
    x: Vector,
    y: Vector,
    z: Vector,
}

/// Rotates x and y so as to clear the element between them, and renames y, z, x as x, y, z.
#[rule]
fn rotate(basis: Basis) -> Basis {
    let (diagonal, mixed) = (basis.matrix.diagonal, basis.matrix.mixed);
    let (mean, half_gap) = (0.5f64 * (diagonal.x + diagonal.y), 0.5f64 * (diagonal.y - diagonal.x));
    let gap = half_gap.abs() + NUDGE;
    let hypotenuse = (gap * gap + mixed.z * mixed.z).sqrt();
    let norm = 1.0f64 / (2.0f64 * hypotenuse * (gap + hypotenuse)).sqrt();
    let cosine = (gap + hypotenuse) * norm;
    let sine = (if half_gap < 0.0f64 { -mixed.z } else { mixed.z }) * norm;
    let shift = if half_gap < 0.0f64 { -hypotenuse } else { hypotenuse };
    Basis {
        matrix: Symmetric {
            diagonal: vector(mean + shift, diagonal.z, mean - shift),
            mixed: vector(cosine * mixed.y - sine * mixed.x, 0.0f64, sine * mixed.y + cosine * mixed.x),
        },
        x: plus(scaled(basis.x, sine), scaled(basis.y, cosine)),
        y: basis.z,
        z: minus(scaled(basis.x, cosine), scaled(basis.y, sine)),
    }
}

#[rule]
fn sweep(basis: Basis) -> Basis {
    rotate(rotate(rotate(basis)))
}

#[rule]
fn nearer(a: Vector, b: Vector, to: Vector) -> Vector {
    choose(dot(b, to).abs() > dot(a, to).abs(), b, a)
}

/// The eigenvector of `spread` nearest to `outward` and pointing its way, and whether the spread has a volume.
#[rule]
pub fn principal_direction(spread: Symmetric, outward: Vector) -> (Vector, bool) {
    let start = Basis {
        matrix: spread,
        x: vector(1.0f64, 0.0f64, 0.0f64),
        y: vector(0.0f64, 1.0f64, 0.0f64),
        z: vector(0.0f64, 0.0f64, 1.0f64),
    };
    let eigen = sweep(sweep(sweep(sweep(start))));
    let (values, nearest) = (eigen.matrix.diagonal, nearer(nearer(eigen.x, eigen.y, outward), eigen.z, outward));
    (
        scaled(nearest, if dot(nearest, outward) < 0.0f64 { -1.0f64 } else { 1.0f64 }),
        min(min(values.x.abs(), values.y.abs()), values.z.abs()) >= LEAST_SPREAD,
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::vector::{along, cross, length, less, outer};
    use super::{dot, minus, principal_direction, scaled, vector};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn finds_the_axes_of_an_ellipsoid(a: [i8; 3], b: [i8; 3], exponents in [-3.0..6.0f64, -3.0..6.0, -3.0..6.0]) {
            let [a, b] = [a, b].map(|[x, y, z]| vector(f64::from(x) + 0.3, f64::from(y) + 0.1, z.into()));
            let axes = [a, cross(a, b), cross(a, cross(a, b))].map(|axis| scaled(axis, 1.0 / length(axis)));
            let term = |k: usize, sign: f64| outer(scaled(axes[k], sign * 10f64.powf(exponents[k])), axes[k]);
            let spread = less(less(term(0, 1.0), term(1, -1.0)), term(2, -1.0));
            let (found, solid) = principal_direction(spread, minus(axes[0], scaled(axes[1], 0.5)));
            prop_assert!(solid && dot(found, axes[0]) > 0.0 && length(cross(found, axes[0])) < 1e-6);
            prop_assert!((along(spread, found) - 10f64.powf(exponents[0])).abs() < 1e-8);
        }
    }
}
