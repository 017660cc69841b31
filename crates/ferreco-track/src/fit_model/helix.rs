//! The path of a charged particle in a uniform field along z. An *arc* is a length along its projection on xy.

use std::f32::consts::FRAC_PI_2;

use ferreco_core::math::{asin, atan2, copysign, fmadd, max, min};
use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;

/// The least curvature that is divided by, in 1/cm. It is 1 PeV in 3.3 T, which no tracker tells from a straight line.
const LEAST_CURVATURE: f32 = 1e-8;
/// The least length that is divided by, in cm. It is 1 µm, which is below the resolution of a pixel. The same
/// number guards the product of three lengths in [`curvature_through`].
pub const LEAST_LENGTH: f32 = 1e-4;

/// The state of a track at one point of its helix.
#[rule(pod)]
#[cfg_attr(feature = "gpu", derive(CubeTypeMut))]
pub struct TrackState {
    pub position: Vector,
    /// The derivative of the position by the arc: a unit vector in xy, and the *slope* dz/ds = sinh(eta).
    pub tangent: Vector,
    /// In 1/cm, positive for a turn anticlockwise.
    pub curvature: f32,
}

/// The end of an arc in xy, in a frame whose axes point along the track and to its left at the start.
#[rule]
pub struct ArcEnd {
    pub ahead: f32,
    pub left: f32,
    pub chord: f32,
    /// The sine and the cosine of the angle turned.
    pub sin: f32,
    pub cos: f32,
}

/// The end of an arc of up to half a turn. Nothing is divided by the curvature, so a straight line is no special case.
#[rule]
pub fn arc_end(curvature: f32, arc: f32) -> ArcEnd {
    let half_angle = min(max(0.5f32 * curvature * arc, -FRAC_PI_2), FRAC_PI_2);
    let square = half_angle * half_angle;
    // Polynomials for sin(x)/x and cos(x): Taylor's series, with the coefficients adjusted to hold up to π/2.
    let sinc = fmadd(fmadd(2.610_111_6e-6f32, square, -1.981_169_8e-4f32), square, 8.333_097e-3f32);
    let sinc = fmadd(fmadd(sinc, square, -0.166_666_61f32), square, 1.0f32);
    let cos = fmadd(fmadd(2.320_713_8e-5f32, square, -1.385_656_1e-3f32), square, 4.166_408_6e-2f32);
    let cos = fmadd(fmadd(cos, square, -0.499_999_37f32), square, 1.0f32);
    let sin = half_angle * sinc;
    let chord = arc * sinc;
    ArcEnd {
        ahead: chord * cos,
        left: chord * sin,
        chord,
        sin: 2.0f32 * sin * cos,
        cos: fmadd(-2.0f32 * sin, sin, 1.0f32),
    }
}

/// The value, with a magnitude of at least `least`, so that it can be divided by.
#[rule]
pub fn away_from_zero(value: f32, least: f32) -> f32 {
    copysign(max(value.abs(), least), value)
}

#[rule]
pub fn nonzero_curvature(curvature: f32) -> f32 {
    away_from_zero(curvature, LEAST_CURVATURE)
}

/// The curvature of the circle that passes three points in this order: four times their triangle's area over its sides.
#[rule]
pub fn curvature_through(first: Vector, middle: Vector, last: Vector) -> f32 {
    let inner = middle.minus(first);
    let outer = last.minus(middle);
    let whole = last.minus(first);
    let sides = (inner.dot_xy(inner) * outer.dot_xy(outer) * whole.dot_xy(whole)).sqrt();
    2.0f32 * inner.cross_xy(outer) / max(sides, LEAST_LENGTH)
}

#[rule]
impl TrackState {
    /// The state at `from` of the helix with this curvature that goes on to `to`.
    #[inline(always)]
    pub fn between(from: Vector, to: Vector, curvature: f32) -> TrackState {
        let step = to.minus(from);
        let chord = max(step.radius(), LEAST_LENGTH);
        let along_chord = step.times(1.0f32 / chord);
        // The tangent and the chord differ by half of the angle turned.
        let sin = min(max(0.5f32 * nonzero_curvature(curvature) * chord, -1.0f32), 1.0f32);
        let cos = fmadd(-sin, sin, 1.0f32).sqrt();
        let tangent = Vector {
            x: fmadd(along_chord.x, cos, along_chord.y * sin),
            y: fmadd(along_chord.y, cos, -along_chord.x * sin),
            z: along_chord.z * sin / asin(sin),
        };
        TrackState { position: from, tangent, curvature }
    }

    /// The state an arc further along the helix.
    #[inline(always)]
    pub fn propagated(self, arc: f32) -> TrackState {
        let end = arc_end(self.curvature, arc);
        let old = self.tangent;
        let position = Vector {
            x: self.position.x + fmadd(end.ahead, old.x, -end.left * old.y),
            y: self.position.y + fmadd(end.ahead, old.y, end.left * old.x),
            z: fmadd(arc, old.z, self.position.z),
        };
        let tangent =
            Vector { x: fmadd(end.cos, old.x, -end.sin * old.y), y: fmadd(end.cos, old.y, end.sin * old.x), z: old.z };
        TrackState { position, tangent, curvature: self.curvature }
    }

    /// cosh(eta) is the length of the path in space for each cm of arc, and p/pT.
    #[inline(always)]
    pub fn cosh_eta_squared(self) -> f32 {
        fmadd(self.tangent.z, self.tangent.z, 1.0f32)
    }

    /// The arc, forwards or backwards, to the closest approach to a point in xy.
    #[inline(always)]
    pub fn arc_to_closest(self, point: Vector) -> f32 {
        let step = point.minus(self.position);
        let curvature = nonzero_curvature(self.curvature);
        atan2(curvature * self.tangent.dot_xy(step), fmadd(-curvature, self.tangent.cross_xy(step), 1.0f32)) / curvature
    }

    /// The arc to where the helix leaves a cylinder round the beam line (`heading` 1) or enters it (-1). It is negative
    /// if the track is already on the far side, or never gets there.
    #[inline(always)]
    pub fn arc_to_radius(self, radius: f32, heading: f32) -> f32 {
        // In t = 2 tan(angle / 2) / curvature, the condition is the quadratic a t² + 2 b t = gap.
        let curvature = nonzero_curvature(self.curvature);
        let gap = fmadd(radius, radius, -self.position.dot_xy(self.position));
        let a = fmadd(curvature, fmadd(-0.25f32 * curvature, gap, self.tangent.cross_xy(self.position)), 1.0f32);
        let b = self.tangent.dot_xy(self.position);
        let discriminant = fmadd(a, gap, b * b);
        let root = max(discriminant, 0.0f32).sqrt();
        let arc = 2.0f32 * atan2(heading * curvature * gap, 2.0f32 * fmadd(heading, b, root)) / curvature;
        if discriminant >= 0.0f32 { arc } else { discriminant }
    }
}
