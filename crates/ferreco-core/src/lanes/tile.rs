//! Records, transposed so that each field of sixteen of them fills a vector.

use std::marker::PhantomData;

use fearless_simd::prelude::*;
use fearless_simd::{u32x4, u32x8, u32x16};

use super::access::{check_indices, from_memory};
use super::{Indices, LANES, compress, mask};
use crate::records::Words;

/// Evaluates an expression for each lane, and gives the [`Tile`] of the records that it makes.
#[doc(hidden)]
#[macro_export]
macro_rules! record_in_each_lane {
    (|$lane:ident| $record:expr) => {{
        let mut tile = $crate::lanes::Tile::zeroed();
        for $lane in 0..$crate::lanes::LANES {
            tile.set($lane, $record);
        }
        tile
    }};
}

#[doc(inline)]
pub use record_in_each_lane as tile;

/// Sixteen records, field by field.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub struct Tile<R, const N: usize>([[u32; LANES]; N], PhantomData<R>);

impl<R: Words<N>, const N: usize> Tile<R, N> {
    /// Records whose fields are all zero.
    #[inline(always)]
    pub fn zeroed() -> Self {
        Self([[0; LANES]; N], PhantomData)
    }

    /// The records at these indices. They must have 4, 8 or 16 fields.
    #[inline(always)]
    pub fn gather<S: Simd>(simd: S, records: &[R], indices: &Indices) -> Self {
        const { assert!(N == 4 || N == 8 || N == 16) };
        let rows = R::rows(records);
        check_indices(simd, indices, rows.len());
        #[cfg(target_arch = "x86_64")]
        if let fearless_simd::Level::Avx2(avx2) = simd.level() {
            // SAFETY: every index was checked above.
            let records = std::array::from_fn(
                #[inline(always)]
                |lane| unsafe { rows.get_unchecked(from_memory(&indices[lane])) },
            );
            return Self(transposed_in_quarters(avx2, records), PhantomData);
        }
        let mut vectors = [u32x16::splat(simd, 0); N];
        for (vector, indices) in vectors.iter_mut().zip(indices.chunks_exact(LANES / N)) {
            macro_rules! row {
                ($type:ident, $index:literal) => {
                    // SAFETY: every index was checked above.
                    $type::from_slice(simd, unsafe { rows.get_unchecked(from_memory(&indices[$index])) })
                };
            }
            *vector = match N {
                16 => row!(u32x16, 0),
                8 => row!(u32x8, 0).combine(row!(u32x8, 1)),
                _ => row!(u32x4, 0).combine(row!(u32x4, 1)).combine(row!(u32x4, 2).combine(row!(u32x4, 3))),
            };
        }
        // Each round moves one bit of the field's number from the bottom of a word's address to the top.
        for _ in 0..N.ilog2() {
            let before = vectors;
            for pair in 0..N / 2 {
                (vectors[pair], vectors[N / 2 + pair]) =
                    simd.deinterleave_u32x16(before[2 * pair], before[2 * pair + 1]);
            }
        }
        let mut tile = Self::zeroed();
        for field in 0..N {
            tile.0[field] = *vectors[field];
        }
        tile
    }

    /// Appends the first `count` records, or all sixteen if that is fewer.
    #[inline(always)]
    pub fn append_to<S: Simd>(&self, simd: S, records: &mut Vec<R>, count: usize) {
        const { assert!(N.is_power_of_two() && N <= LANES) };
        let mut vectors = [u32x16::splat(simd, 0); N];
        for field in 0..N {
            vectors[field] = u32x16::from_slice(simd, &self.0[field]);
        }
        for _ in 0..N.ilog2() {
            let before = vectors;
            for pair in 0..N / 2 {
                (vectors[2 * pair], vectors[2 * pair + 1]) = simd.interleave_u32x16(before[pair], before[N / 2 + pair]);
            }
        }
        let end = records.len() + count.min(LANES);
        records.reserve(LANES);
        let spare = records.spare_capacity_mut()[..LANES].as_mut_ptr().cast::<[u32; LANES]>();
        // SAFETY: sixteen records are `N` arrays of sixteen words, there is space for them, and any bits are a record.
        unsafe {
            for index in 0..N {
                spare.add(index).write(*vectors[index]);
            }
            records.set_len(end);
        }
    }

    /// Replaces the records in the `chosen` lanes by those of `other`.
    #[inline(always)]
    pub fn replace_where<S: Simd>(&mut self, simd: S, other: &Self, chosen: [bool; LANES]) {
        let chosen = mask(simd, chosen);
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            *own = *chosen.select(u32x16::from_slice(simd, other), u32x16::from_slice(simd, own));
        }
    }

    /// The records in the lanes `from`, each of which must be below sixteen.
    #[inline(always)]
    pub fn permuted<S: Simd>(&self, simd: S, from: &Indices) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let fearless_simd::Level::Avx2(avx2) = simd.level() {
            return Self(permuted_in_halves(avx2, &self.0, from), PhantomData);
        }
        let bytes = (u32x16::from_slice(simd, from) * 0x0404_0404 + 0x0302_0100).to_bytes();
        let mut tile = Self::zeroed();
        for field in 0..N {
            tile.0[field] = *u32x16::from_slice(simd, &self.0[field]).swizzle_dyn(bytes);
        }
        tile
    }

    /// The record in one lane.
    #[inline(always)]
    pub fn at(&self, lane: usize) -> R {
        let mut words = [0; N];
        for field in 0..N {
            words[field] = self.0[field][lane];
        }
        R::from_row(words)
    }

    /// Replaces the record in one lane.
    #[inline(always)]
    pub fn set(&mut self, lane: usize, record: R) {
        let words = record.to_row();
        for field in 0..N {
            self.0[field][lane] = words[field];
        }
    }
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// AVX2 is quick to shuffle only within 128 bits, so it loads four fields at a time and transposes those.
    #[inline(always)]
    fn transposed_in_quarters<const N: usize>(avx2: Avx2, records: [&[u32; N]; LANES]) -> [Indices; N] {
        use std::arch::x86_64::*;

        let mut fields = [[0; LANES]; N];
        for first in (0..N).step_by(4) {
            for half in [0, LANES / 2] {
                let mut rows = [_mm256_setzero_si256(); 4];
                for row in 0..4 {
                    let [low, high] =
                        [&records[half + row][first..first + 4], &records[half + row + 4][first..first + 4]];
                    rows[row] = u32x4::from_slice(avx2, low).combine(u32x4::from_slice(avx2, high)).into();
                }
                let (a, b) = (_mm256_unpacklo_epi32(rows[0], rows[1]), _mm256_unpacklo_epi32(rows[2], rows[3]));
                let (c, d) = (_mm256_unpackhi_epi32(rows[0], rows[1]), _mm256_unpackhi_epi32(rows[2], rows[3]));
                let transposed = [
                    _mm256_unpacklo_epi64(a, b),
                    _mm256_unpackhi_epi64(a, b),
                    _mm256_unpacklo_epi64(c, d),
                    _mm256_unpackhi_epi64(c, d),
                ];
                for field in 0..4 {
                    u32x8::simd_from(avx2, transposed[field])
                        .store_slice(&mut fields[first + field][half..half + LANES / 2]);
                }
            }
        }
        fields
    }
);

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// AVX2 permutes eight words in one instruction, but needs many for their bytes.
    #[inline(always)]
    fn permuted_in_halves<const N: usize>(avx2: Avx2, fields: &[Indices; N], from: &Indices) -> [Indices; N] {
        use std::arch::x86_64::_mm256_permutevar8x32_epi32 as permute;

        let mut permuted = [[0; LANES]; N];
        for half in [0, LANES / 2] {
            let from = u32x8::from_slice(avx2, &from[half..half + LANES / 2]);
            for field in 0..N {
                let (low, high) = u32x16::from_slice(avx2, &fields[field]).split();
                let low = u32x8::simd_from(avx2, permute(low.into(), from.into()));
                let high = u32x8::simd_from(avx2, permute(high.into(), from.into()));
                from.simd_gt(7).select(high, low).store_slice(&mut permuted[field][half..half + LANES / 2]);
            }
        }
        permuted
    }
);

/// Records kept field by field, so that any span of them is a [`Tile`] without transposing.
#[derive(Clone, Debug)]
pub struct RecordColumns<R, const N: usize> {
    /// A column of `stride` words for each field, with space for a tile past the last record.
    words: Vec<u32>,
    stride: usize,
    count: usize,
    record: PhantomData<R>,
}

impl<R, const N: usize> Default for RecordColumns<R, N> {
    fn default() -> Self {
        Self { words: Vec::new(), stride: 0, count: 0, record: PhantomData }
    }
}

impl<R: Words<N>, const N: usize> RecordColumns<R, N> {
    /// Removes every record, and reserves space for `most`.
    pub fn reset(&mut self, most: usize) {
        // An odd number of cache lines keeps the columns out of each other's cache sets.
        let stride = LANES.saturating_mul((most / LANES + 2) | 1);
        self.words.resize(self.words.len().max(N.saturating_mul(stride)), 0);
        (self.count, self.stride) = (0, stride);
    }

    /// Appends the first `count` records of a tile, or all sixteen if that is fewer.
    #[inline(always)]
    pub fn push(&mut self, tile: &Tile<R, N>, count: usize) {
        assert!(self.count + LANES <= self.stride);
        for field in 0..N {
            // SAFETY: `words` holds `N` columns of `stride`, and the tile ends within a column.
            unsafe {
                self.words.as_mut_ptr().add(field * self.stride + self.count).cast::<Indices>().write(tile.0[field])
            }
        }
        self.count += count.min(LANES);
    }

    /// Appends the `chosen` records of a tile.
    #[inline(always)]
    pub fn push_where<S: Simd>(&mut self, simd: S, tile: &Tile<R, N>, chosen: [bool; LANES]) {
        let chosen = mask(simd, chosen);
        assert!(self.count + LANES <= self.stride);
        for field in 0..N {
            let spare = &mut self.words[field * self.stride + self.count..];
            compress(simd, u32x16::from_slice(simd, &tile.0[field]), chosen, spare);
        }
        self.count += chosen.to_bitmask().count_ones() as usize;
    }

    /// The number of records.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count
    }

    /// Starts to load the records from `start` on.
    #[inline(always)]
    pub fn prefetch(&self, start: usize) {
        (0..N).for_each(|field| crate::simd::prefetch(&self.words, field * self.stride + start));
    }

    /// The records from `start` on. Lanes past the last hold stale values.
    #[inline(always)]
    pub fn tile(&self, start: usize) -> Tile<R, N> {
        assert!(start < self.stride.saturating_sub(LANES - 1));
        let mut tile = Tile::zeroed();
        for field in 0..N {
            // SAFETY: as in `push`.
            tile.0[field] = unsafe { self.words.as_ptr().add(field * self.stride + start).cast::<Indices>().read() };
        }
        tile
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lanes::lanes;
    use crate::simd::{dispatch, levels};

    impl Words<4> for [u32; 4] {}
    impl Words<8> for [u32; 8] {}
    impl Words<16> for [u32; 16] {}

    fn round_trip<R: Words<N> + PartialEq + std::fmt::Debug, const N: usize>() {
        let records: Vec<_> = (0..40).map(|row| R::from_row(std::array::from_fn(|k| 100 * row + k as u32))).collect();
        let indices: Indices = lanes!(|lane| (7 * lane as u32 + 3) % 40);
        for (_, level) in levels() {
            let (tile, mut picked) = (dispatch!(level, simd => Tile::gather(simd, &records, &indices)), Vec::new());
            dispatch!(level, simd => tile.append_to(simd, &mut picked, 13));
            assert_eq!(tile.at(15), records[indices[15] as usize]);
            let from: Indices = lanes!(|lane| (lane * lane + 9) as u32 % 16);
            let permuted = dispatch!(level, simd => tile.permuted(simd, &from));
            assert!((0..LANES).all(|lane| permuted.at(lane) == tile.at(from[lane] as usize)));
            assert_eq!(picked, indices[..13].iter().map(|&index| records[index as usize]).collect::<Vec<_>>());
        }
    }

    #[test]
    #[should_panic(expected = "start < self.stride")]
    fn a_tile_beyond_the_end_is_refused_even_if_its_end_wraps_round() {
        let mut fields = RecordColumns::<[u32; 4], 4>::default();
        fields.reset(100);
        fields.tile(usize::MAX - 3);
    }

    #[test]
    fn records_of_each_size_are_transposed_there_and_back() {
        round_trip::<[u32; 4], 4>();
        round_trip::<[u32; 8], 8>();
        round_trip::<[u32; 16], 16>();
    }
}
