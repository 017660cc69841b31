//! Which hits a cluster can ever claim. Drivers use this only to skip claims that are exactly zero.

use ferreco_core::math::{max, min};
use ferreco_core::prelude::*;

use super::{Point, Shower};

/// The squared distance from its seed beyond which a cluster claims nothing. `anchor` is the seed's place as the fit
/// has it, and `farthest_squared` is for the hits that pull on its position.
#[rule]
pub fn reach_squared(shower: Shower, anchor: Point, farthest_squared: f32) -> f32 {
    // A position stays among the hits that pull on it. The rest is room for rounding.
    let reach = 1.001f32 * (shower.horizon_squared.sqrt() + farthest_squared.sqrt()) + 1e-6f32 * anchor.square().sqrt();
    reach * reach
}

/// A box along the axes.
#[rule(device)]
#[derive(Debug)]
pub struct Bounds {
    pub low: Point,
    pub high: Point,
}

#[rule]
impl Bounds {
    #[inline(always)]
    pub fn of(point: Point) -> Bounds {
        Bounds { low: point, high: point }
    }

    #[inline(always)]
    pub fn include(&mut self, point: Point) {
        self.low.x = min(self.low.x, point.x);
        self.low.y = min(self.low.y, point.y);
        self.low.z = min(self.low.z, point.z);
        self.high.x = max(self.high.x, point.x);
        self.high.y = max(self.high.y, point.y);
        self.high.z = max(self.high.z, point.z);
    }

    /// The squared distance between the nearest points of two boxes.
    #[inline(always)]
    pub fn gap_squared(self, other: Bounds) -> f32 {
        let (above, below) = (self.low.minus(other.high), other.low.minus(self.high));
        let (x, y, z) = (max(above.x, below.x), max(above.y, below.y), max(above.z, below.z));
        Point { x: max(x, 0.0f32), y: max(y, 0.0f32), z: max(z, 0.0f32) }.square()
    }
}
