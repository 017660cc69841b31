//! Which bin holds a measurement, and which entries lie between two azimuths.

use std::f32::consts::{PI, TAU};

use ferreco_core::math::{atan2, max, min};
use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;

/// The bins of each surface, for an event with so many measurements: about one bin for each, which is chosen for speed.
#[rule]
pub fn bins_per_surface(measurements: u32, surfaces: u32) -> u32 {
    measurements / surfaces + 1u32
}

/// An azimuth in turns, from 0 at -π.
#[rule]
pub fn turns(phi: f32) -> f32 {
    (phi + PI) * (1.0f32 / TAU)
}

/// The bin of a surface that holds a point.
#[rule]
pub fn bin_of(position: Vector, bins: u32) -> u32 {
    min(max(turns(atan2(position.y, position.x)) * bins as f32, 0.0f32), (bins - 1u32) as f32) as u32
}

/// Adjacent bins of a surface: from `first` up to `end`. If `end` is beyond the last bin, they go on from bin 0.
#[rule(pod)]
pub struct BinRange {
    pub first: u32,
    pub end: u32,
}

#[rule]
impl BinRange {
    /// No bins if a condition holds, and otherwise these.
    #[inline(always)]
    pub fn unless(self, condition: bool) -> BinRange {
        BinRange { first: self.first, end: if condition { self.first } else { self.end } }
    }
}

/// The bins from one azimuth to a greater one, in [`turns`]. Either may be up to a turn beyond 0 or 1.
#[rule]
pub fn bins_between(first_turn: f32, last_turn: f32, bins: u32) -> BinRange {
    let most = (3u32 * bins - 1u32) as f32;
    let first = min(max((first_turn + 1.0f32) * bins as f32, 0.0f32), most) as u32;
    let last = min(max((last_turn + 1.0f32) * bins as f32, 0.0f32), most) as u32;
    let count = (last.max(first) - first + 1u32).min(bins);
    let once = if first >= bins { first - bins } else { first };
    let wrapped = if once >= bins { once - bins } else { once };
    BinRange { first: wrapped, end: wrapped + count }
}

/// The entries of a [`BinRange`]: those from `start` up to `end`, and then those from `wrap_start` up to `wrap_end`.
#[rule(pod)]
#[cfg_attr(feature = "gpu", derive(CubeTypeMut))]
pub struct Entries {
    pub start: u32,
    pub end: u32,
    pub wrap_start: u32,
    pub wrap_end: u32,
}

/// `offsets` says where each bin's entries start, and the surface's `bins` begin at `first_bin`.
#[rule]
pub fn entries_in(range: BinRange, offsets: &[u32], first_bin: u32, bins: u32) -> Entries {
    let unwrapped = range.end.min(bins);
    Entries {
        start: offsets[(first_bin + range.first) as usize],
        end: offsets[(first_bin + unwrapped) as usize],
        wrap_start: offsets[first_bin as usize],
        wrap_end: offsets[(first_bin + range.end - unwrapped) as usize],
    }
}

#[rule]
impl Entries {
    #[inline(always)]
    pub fn count(self) -> u32 {
        (self.end - self.start) + (self.wrap_end - self.wrap_start)
    }

    /// The one that is so many after the first.
    #[inline(always)]
    #[cfg_attr(not(any(test, feature = "gpu")), expect(dead_code))]
    pub fn nth(self, step: u32) -> u32 {
        let unwrapped = self.end - self.start;
        if step < unwrapped { self.start + step } else { self.wrap_start + (step - unwrapped) }
    }
}
