//! How cells lie to each other along one axis, for a vector of them at once.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16};

use crate::tree::Extent;

/// An interval in each lane.
#[derive(Clone, Copy)]
pub struct Spans<S: Simd> {
    pub low: f32x16<S>,
    pub high: f32x16<S>,
}

impl<S: Simd> Spans<S> {
    /// The same in every lane.
    #[inline(always)]
    pub fn between(simd: S, low: f32, high: f32) -> Self {
        Self { low: f32x16::splat(simd, low), high: f32x16::splat(simd, high) }
    }

    #[inline(always)]
    pub fn centre(self) -> f32x16<S> {
        (self.low + self.high) * 0.5
    }

    #[inline(always)]
    pub fn width(self) -> f32x16<S> {
        self.high - self.low
    }

    /// With both ends moved outward.
    #[inline(always)]
    pub fn widened(self, by: f32x16<S>) -> Self {
        Self { low: self.low - by, high: self.high + by }
    }

    /// The gap between the two, or minus the length that they share.
    #[inline(always)]
    pub fn gap(self, other: Self) -> f32x16<S> {
        self.low.max(other.low) - self.high.min(other.high)
    }

    #[inline(always)]
    pub fn meets(self, other: Self) -> mask32x16<S> {
        self.low.simd_le(other.high) & other.low.simd_le(self.high)
    }

    /// Whether the gap is at most this `part` of the narrower one's width.
    #[inline(always)]
    pub fn touches(self, other: Self, part: f32) -> mask32x16<S> {
        self.gap(other).simd_le(self.width().min(other.width()) * part)
    }

    /// Whether they share more than this `part` of the narrower one's width.
    #[inline(always)]
    pub fn overlaps(self, other: Self, part: f32) -> mask32x16<S> {
        (-self.gap(other)).simd_gt(self.width().min(other.width()) * part)
    }

    /// Sets an axis of a `region` to the interval that holds those of some `lanes`.
    #[inline(always)]
    pub fn enclose(self, simd: S, lanes: mask32x16<S>, region: &mut Extent, axis: usize) {
        let endless = f32x16::splat(simd, f32::INFINITY);
        region.low[axis] = lanes.select(self.low, endless).reduce_min();
        region.high[axis] = lanes.select(self.high, -endless).reduce_max();
    }
}
