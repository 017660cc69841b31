//! Moves values between arrays and lanes.

use fearless_simd::prelude::*;
use fearless_simd::{mask32x16, u32x16};

use super::LANES;
use crate::Span;
use crate::scratch::ScratchList;

/// An index for each lane.
pub type Indices = [u32; LANES];

/// Evaluates an expression for each lane, and gives the array of its values. A closure might not be inlined.
#[doc(hidden)]
#[macro_export]
macro_rules! each_lane {
    (|$lane:ident| $value:expr) => {{
        let mut values = [Default::default(); $crate::lanes::LANES];
        for $lane in 0..$crate::lanes::LANES {
            values[$lane] = $value;
        }
        values
    }};
}

#[doc(inline)]
pub use each_lane as lanes;

/// The values from `start` on. Lanes past the end repeat the first, so that they are as valid as it is.
#[inline(always)]
pub fn load<T: Copy + Default>(values: &[T], start: usize) -> [T; LANES] {
    #[cold]
    #[inline(never)]
    fn padded<T: Copy + Default>(rest: &[T]) -> [T; LANES] {
        std::array::from_fn(|lane| rest.get(lane).or(rest.first()).copied().unwrap_or_default())
    }
    match values[start..].first_chunk() {
        Some(whole) => *whole,
        None => padded(&values[start..]),
    }
}

/// The indices from `start` on, of which those past the end of a table of `count` repeat its last.
#[inline(always)]
pub fn consecutive(start: usize, count: usize) -> Indices {
    lanes!(|lane| (start as u32 + lane as u32).min(count as u32 - 1))
}

/// One comparison for all lanes is much cheaper than a check at each access.
#[inline(always)]
pub(super) fn check_indices<S: Simd>(simd: S, indices: &Indices, count: usize) {
    assert!(u32x16::from_slice(simd, indices).simd_lt(count.min(u32::MAX as usize) as u32).all_true());
}

/// Makes the compiler load an index, which is faster than taking it out of a vector register.
#[inline(always)]
pub(super) fn from_memory(index: &u32) -> usize {
    // SAFETY: a reference is valid to read.
    unsafe { std::ptr::read_volatile(index) as usize }
}

/// One field of the items at these indices.
#[inline(always)]
pub fn gather_field<S: Simd, R, T: Copy + Default>(
    simd: S,
    items: &[R],
    indices: &Indices,
    field: impl Fn(&R) -> T,
) -> [T; LANES] {
    check_indices(simd, indices, items.len());
    // SAFETY: every index has just been checked.
    lanes!(|lane| field(unsafe { items.get_unchecked(from_memory(&indices[lane])) }))
}

/// Writes the `chosen` lanes to the start of `spare`, which must have space for all sixteen.
#[inline(always)]
pub fn compress<S: Simd>(simd: S, values: u32x16<S>, chosen: mask32x16<S>, spare: &mut [u32]) {
    if S::u32s::LEN == LANES {
        return values.compress(chosen).store_slice(&mut spare[..LANES]);
    }
    // Narrower vectors would branch on the mask to join their halves.
    let ((low, high), (low_chosen, high_chosen)) = (values.split(), simd.split_mask32x16(chosen));
    low.compress(low_chosen).store_slice(&mut spare[..LANES / 2]);
    high.compress(high_chosen).store_slice(&mut spare[low_chosen.to_bitmask().count_ones() as usize..][..LANES / 2]);
}

/// The lanes in which a condition holds.
#[inline(always)]
pub fn mask<S: Simd>(simd: S, holds: [bool; LANES]) -> mask32x16<S> {
    u32x16::from_slice(simd, &lanes!(|lane| u32::from(holds[lane]))).simd_eq(1)
}

/// The first `count` lanes.
#[inline(always)]
pub fn first_lanes<S: Simd>(simd: S, count: usize) -> mask32x16<S> {
    u32x16::from_slice(simd, &lanes!(|lane| lane as u32)).simd_lt(count as u32)
}

/// Replaces a list by the indices of some spans, which are at most `most`. Only a span of over sixteen costs a branch.
#[inline(always)]
pub fn list_spans<S: Simd>(simd: S, list: &mut ScratchList<u32>, most: usize, spans: impl Iterator<Item = Span>) {
    let spare = list.refill(most, LANES);
    let mut count = 0;
    for span in spans {
        let mut indices = u32x16::from_slice(simd, &lanes!(|lane| lane as u32)) + span.start;
        let mut written = count;
        count += span.count() as usize;
        loop {
            indices.store_slice(&mut spare[written..written + LANES]);
            indices += LANES as u32;
            written += LANES;
            if written >= count {
                break;
            }
        }
    }
    list.truncate(count);
}
