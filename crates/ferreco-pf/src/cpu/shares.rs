//! Which part of which hit each cluster has.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::lanes::{Lanes, room};
use crate::rules::LANES;

/// One cluster, by its places in [`Shares`].
#[derive(Clone, Debug, Default)]
pub struct Cluster {
    /// The seed's hit.
    pub seed: u32,
    /// All of its hits.
    pub entries: Range<usize>,
    /// The hits that give its position.
    pub core: Range<usize>,
}

/// The clusters of an event, and the lists that they point into.
#[derive(Debug, Default)]
pub struct Shares {
    pub clusters: Vec<Cluster>,
    pub entries: Entries,
    pub cores: Entries,
}

/// A list of hits, each with a fraction.
#[derive(Debug, Default)]
pub struct Entries {
    hits: Vec<u32>,
    fractions: Vec<f32>,
    /// The number of entries. The buffers only grow.
    length: usize,
}

impl Entries {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length
    }

    #[inline(always)]
    pub fn truncate(&mut self, length: usize) {
        self.length = length;
    }

    #[inline(always)]
    pub fn slices(&self, range: &Range<usize>) -> (&[u32], &[f32]) {
        (&self.hits[range.clone()], &self.fractions[range.clone()])
    }

    #[inline(always)]
    pub fn iter(&self, range: &Range<usize>) -> impl Iterator<Item = (u32, f32)> + Clone {
        let (hits, fractions) = self.slices(range);
        hits.iter().copied().zip(fractions.iter().copied())
    }

    /// Space for `count` more entries.
    #[inline(always)]
    fn spare(&mut self, count: usize) -> (&mut [u32], &mut [f32]) {
        let (start, end) = (self.length, self.length + count);
        (&mut room(&mut self.hits, end)[start..], &mut room(&mut self.fractions, end)[start..])
    }

    #[inline(always)]
    pub fn push(&mut self, hit: u32, fraction: f32) {
        let (hits, fractions) = self.spare(1);
        (hits[0], fractions[0]) = (hit, fraction);
        self.length += 1;
    }

    /// Appends the lanes whose fraction is not zero.
    #[inline(always)]
    pub fn push_lanes<S: Simd>(&mut self, simd: S, hits: &Lanes<u32>, fractions: Lanes) {
        let (spare_hits, spare_fractions) = self.spare(LANES);
        let fractions = fractions.vector(simd);
        let kept = fractions.simd_gt(0.0);
        u32x16::load_array(simd, hits.0).compress(kept).store_slice(spare_hits);
        fractions.compress(kept).store_slice(spare_fractions);
        self.length += kept.to_bitmask().count_ones() as usize;
    }

    /// Appends a copy of some of its entries.
    #[inline(always)]
    pub fn repeat(&mut self, range: Range<usize>) {
        self.spare(range.len());
        self.hits.copy_within(range.clone(), self.length);
        self.fractions.copy_within(range.clone(), self.length);
        self.length += range.len();
    }

    /// Appends a copy of some of the entries of `other`, and tells where they are.
    #[inline(always)]
    pub fn copy(&mut self, other: &Self, range: &Range<usize>) -> Range<usize> {
        let ((hits, fractions), (spare_hits, spare_fractions)) = (other.slices(range), self.spare(range.len()));
        spare_hits.copy_from_slice(hits);
        spare_fractions.copy_from_slice(fractions);
        self.length += range.len();
        self.length - range.len()..self.length
    }
}
