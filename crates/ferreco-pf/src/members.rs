//! The clusters of an event as the CPU's stages hand them on. A *member* is a hit with the fraction that a cluster has.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u32x16;
use ferreco_core::lanes::{LANES, Lanes};
use ferreco_core::scratch::{ScratchList, grown_to};

#[derive(Debug, Default)]
pub struct Members {
    /// In the order of their seeds' cells.
    pub clusters: Vec<Cluster>,
    pub all: MemberList,
    /// A copy of the members that enter their cluster's position.
    pub in_position: MemberList,
}

/// A seed's hit, and its ranges in the two lists of [`Members`].
#[derive(Clone, Debug, Default)]
pub struct Cluster {
    pub seed: u32,
    pub all: Range<usize>,
    pub in_position: Range<usize>,
}

impl Members {
    /// A cluster with no members yet. [`Self::end_cluster`] gives it those that were appended meanwhile.
    #[inline(always)]
    pub fn start_cluster(&self, seed: u32) -> Cluster {
        Cluster { seed, all: self.all.count()..0, in_position: self.in_position.count()..0 }
    }

    #[inline(always)]
    pub fn end_cluster(&self, mut cluster: Cluster) -> Cluster {
        cluster.all.end = self.all.count();
        cluster.in_position.end = self.in_position.count();
        cluster
    }

    /// Appends a hit that belongs wholly to its cluster, and enters its position.
    #[inline(always)]
    pub fn push_whole(&mut self, hit: u32) {
        self.all.push(hit, 1.0);
        self.in_position.push(hit, 1.0);
    }
}

#[derive(Debug, Default)]
pub struct MemberList {
    hits: ScratchList<u32>,
    /// At least as long as `hits`.
    fractions: Vec<f32>,
}

impl MemberList {
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.hits.count()
    }

    #[inline(always)]
    pub fn truncate(&mut self, count: usize) {
        self.hits.truncate(count);
    }

    #[inline(always)]
    pub fn slices(&self, range: &Range<usize>) -> (&[u32], &[f32]) {
        (&self.hits.items()[range.clone()], &self.fractions[range.clone()])
    }

    #[inline(always)]
    pub fn iter(&self, range: &Range<usize>) -> impl Iterator<Item = (u32, f32)> + Clone {
        let (hits, fractions) = self.slices(range);
        hits.iter().copied().zip(fractions.iter().copied())
    }

    #[inline(always)]
    pub fn fraction_mut(&mut self, entry: usize) -> &mut f32 {
        &mut self.fractions[entry]
    }

    #[inline(always)]
    fn spare(&mut self, count: usize) -> (&mut [u32], &mut [f32]) {
        let start = self.hits.count();
        (self.hits.spare(count), &mut grown_to(&mut self.fractions, start + count)[start..])
    }

    #[inline(always)]
    pub fn push(&mut self, hit: u32, fraction: f32) {
        let (hits, fractions) = self.spare(1);
        hits[0] = hit;
        fractions[0] = fraction;
        self.hits.keep(1);
    }

    /// Appends the lanes whose fraction is not zero.
    #[inline(always)]
    pub fn push_lanes<S: Simd>(&mut self, simd: S, hits: &Lanes<u32>, fractions: Lanes) {
        let (spare_hits, spare_fractions) = self.spare(LANES);
        let fractions = fractions.vector(simd);
        let kept = fractions.simd_gt(0.0);
        u32x16::load_array(simd, hits.0).compress(kept).store_slice(spare_hits);
        fractions.compress(kept).store_slice(spare_fractions);
        self.hits.keep(kept.to_bitmask().count_ones() as usize);
    }

    #[inline(always)]
    pub fn extend(&mut self, other: &Self, range: &Range<usize>) {
        let (hits, fractions) = other.slices(range);
        self.spare(range.len()).1.copy_from_slice(fractions);
        self.hits.extend(hits);
    }
}
