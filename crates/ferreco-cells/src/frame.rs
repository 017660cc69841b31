//! The axes of a turned cell, and boxes as they look along other axes.

use ferreco_core::math;
use ferreco_core::vector::Vector;

use crate::tree::Extent;

/// A normal whose angle to the beam has a smaller sine is along it, but for rounding.
const ALONG_BEAM: f32 = 1e-4;
/// Keeps rounding from losing a cell at the edge of a turned box: some ten times that of a position at 10 m.
const SLACK_MM: f32 = 0.01;

/// Three unit vectors at right angles.
#[derive(Clone, Copy, Debug)]
pub struct Frame([Vector; 3]);

impl Frame {
    pub const GLOBAL: Self =
        Self([Vector { x: 1.0, y: 0.0, z: 0.0 }, Vector { x: 0.0, y: 1.0, z: 0.0 }, Vector { x: 0.0, y: 0.0, z: 1.0 }]);

    /// The third axis is the `normal`. Before the `turn` about it, the first is at right angles to the beam, and is x
    /// if the normal is along the beam.
    #[inline(always)]
    pub fn new([x, y, z]: [f32; 3], turn: f32) -> Self {
        let unit = |vector: Vector| vector.times(1.0 / vector.dot(vector).sqrt());
        let normal = unit(Vector::new(x, y, z));
        let across = if normal.radius() < ALONG_BEAM { Self::GLOBAL.0[0] } else { unit(Vector::new(-y, x, 0.0)) };
        let (sine, cosine) = math::sin_cos(turn);
        let first = across.times(cosine).plus(normal.cross(across).times(sine));
        Self([first, normal.cross(first), normal])
    }

    /// The coordinates of a point along these axes.
    #[inline]
    pub fn coordinates(&self, [x, y, z]: [f32; 3]) -> [f32; 3] {
        self.0.map(|axis| axis.dot(Vector::new(x, y, z)))
    }

    /// These axes as they look from a frame in which the `other` axes are the global ones.
    #[inline]
    pub fn seen_from(&self, other: &Self) -> Self {
        Self(self.0.map(|axis| {
            let [x, y, z] = other.coordinates([axis.x, axis.y, axis.z]);
            Vector::new(x, y, z)
        }))
    }

    /// The global box round one that lies along these axes. The fourth axis stays as it is.
    #[inline(always)]
    pub fn bounds(&self, extent: &Extent) -> Extent {
        let mut centre = [0.0, 0.0, 0.0, extent.centre(3)];
        let mut width = [SLACK_MM, SLACK_MM, SLACK_MM, extent.width(3)];
        for (own, direction) in self.0.iter().enumerate() {
            for (global, part) in [direction.x, direction.y, direction.z].into_iter().enumerate() {
                centre[global] += part * extent.centre(own);
                width[global] += part.abs() * extent.width(own);
            }
        }
        Extent::around(centre, width)
    }
}
