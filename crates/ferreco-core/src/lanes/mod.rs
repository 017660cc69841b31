//! Runs a rule on sixteen values at a time.
//!
//! A rule is plain scalar code, and the compiler vectorises a loop that calls it for each lane. Everything here must be
//! inlined into a `#[simd]` function, and so must the closures that it is given.

mod access;
mod tile;

use std::ops::{Deref, DerefMut};

pub use access::{Indices, compress, consecutive, first_lanes, gather_field, lanes, list_spans, load, mask};
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16};
pub use tile::{RecordColumns, Tile, tile};

use crate::math::min;

/// The number of values that are worked on at once. It is the same on every device, because it fixes the shape of sums.
pub const LANES: usize = 16;

/// A value for each lane, on a cache line of its own.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub struct Lanes<T = f32>(pub [T; LANES]);

impl<T> Deref for Lanes<T> {
    type Target = [T; LANES];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T> DerefMut for Lanes<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl Lanes {
    /// The value of a rule in each lane.
    #[inline(always)]
    pub fn from_fn(mut rule: impl FnMut(usize) -> f32) -> Self {
        let mut lanes = [0.0; LANES];
        for lane in 0..LANES {
            lanes[lane] = rule(lane);
        }
        Self(lanes)
    }

    /// The values in a vector register.
    #[inline(always)]
    pub fn vector<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array(simd, self.0)
    }

    /// The lanes that are below `bound`.
    #[inline(always)]
    pub fn below<S: Simd>(&self, simd: S, bound: f32) -> mask32x16<S> {
        self.vector(simd).simd_lt(bound)
    }

    /// The sum by halves: the upper half of the lanes is added to the lower, until one is left.
    #[inline(always)]
    pub fn sum<S: Simd>(&self, simd: S) -> f32 {
        let (low, high) = self.vector(simd).split();
        let (low, high) = (low + high).split();
        let [a, b, c, d] = (low + high).to_array();
        (a + c) + (b + d)
    }

    /// The least of the values, which must all be numbers.
    #[inline(always)]
    pub fn least<S: Simd>(&self, simd: S) -> f32 {
        let (low, high) = self.vector(simd).split();
        let (low, high) = low.min(high).split();
        let [a, b, c, d] = low.min(high).to_array();
        min(min(a, c), min(b, d))
    }

    /// The greatest of the values, which must all be numbers.
    #[inline(always)]
    pub fn greatest<S: Simd>(&self, simd: S) -> f32 {
        -Self::from_fn(|lane| -self.0[lane]).least(simd)
    }
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        position
    })
}
