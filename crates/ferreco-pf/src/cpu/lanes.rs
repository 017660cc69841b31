//! Values that fill a vector register, and other aids to loops without branches.

use std::ops::{Deref, DerefMut};

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16};

use crate::rules::LANES;

/// One number for each hit of a block, on a cache line of its own.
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
}

/// The places of the set bits, lowest first.
#[inline(always)]
pub fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        place
    })
}

/// The first `length` items of a buffer that only grows. They hold whatever was there before.
#[inline(always)]
pub fn room<T: Clone + Default>(buffer: &mut Vec<T>, length: usize) -> &mut [T] {
    #[cold]
    #[inline(never)]
    fn grow<T: Clone + Default>(buffer: &mut Vec<T>, length: usize) {
        buffer.resize(length, T::default());
    }
    if buffer.len() < length {
        grow(buffer, length);
    }
    &mut buffer[..length]
}

/// The numbers below `count`, the lone ones first. Loops over items in this order mispredict their lengths far less.
#[inline(always)]
pub fn lone_first(order: &mut Vec<u32>, count: usize, is_lone: impl Fn(usize) -> bool) -> &[u32] {
    let (order, mut lone) = (room(order, count), 0);
    for item in 0..count {
        // Both free ends are written, and one of them is kept.
        let other = count - 1 - (item - lone);
        (order[lone], order[other]) = (item as u32, item as u32);
        lone += usize::from(is_lone(item));
    }
    order
}
