//! Looks up the field and the passive material along sixteen steps at a time.

use std::ops::Range;

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use ferreco_core::lanes::{LANES, Lanes, Tile, lanes, tile};
use ferreco_core::math::{max, min};
use ferreco_core::simd::simd;
use ferreco_core::vector::Vector;

use super::FilterTile;
use crate::fit_model::FitDetector;
use crate::kalman::rules::*;

pub type MediumTile = Tile<Medium, { size_of::<Medium>() / 4 }>;
type Points = Tile<Vector, 3>;

/// The medium between each filter's latest measurement and a point.
#[simd]
#[inline(never)]
pub fn media_between<S: Simd>(simd: S, fit: &FitDetector, filters: &FilterTile, ends: &Points) -> MediumTile {
    let starts = tile!(|lane| filters.at(lane).latest);
    let bendings = bendings_between(simd, fit, &starts, ends);
    let passive = passive_between(simd, fit, &starts, ends);
    tile!(|lane| Medium {
        bending: bendings.at(lane),
        passive: passive.at(lane),
        breaks: breaks_between(filters.at(lane).kink, starts.at(lane), ends.at(lane))
    })
}

#[inline(always)]
pub fn bendings_between<S: Simd>(simd: S, fit: &FitDetector, starts: &Points, ends: &Points) -> Tile<Bending, 3> {
    if fit.field.is_empty() {
        return tile!(|lane| Bending::uniform(1.0));
    }
    let first: Tile<FieldSample, 5> =
        tile!(|lane| field_sample(starts.at(lane), ends.at(lane), FIRST_SAMPLE, fit.model));
    let second: Tile<FieldSample, 5> =
        tile!(|lane| field_sample(starts.at(lane), ends.at(lane), SECOND_SAMPLE, fit.model));
    let first_cells = Tile::gather(simd, &fit.field, &lanes!(|lane| first.at(lane).place.cell));
    let second_cells = Tile::gather(simd, &fit.field, &lanes!(|lane| second.at(lane).place.cell));
    tile!(|lane| Bending::new(first.at(lane), first_cells.at(lane), second.at(lane), second_cells.at(lane)))
}

#[inline(always)]
fn passive_between<S: Simd>(simd: S, fit: &FitDetector, starts: &Points, ends: &Points) -> Tile<Scatterers, 3> {
    let mut sums = Tile::<Scatterers, 3>::zeroed();
    if fit.passive.is_empty() {
        return sums;
    }
    let chords: Tile<Chord, { size_of::<Chord>() / 4 }> = tile!(|lane| Chord::new(starts.at(lane), ends.at(lane)));
    let [cylinder_levels, disk_levels] = &fit.passive_levels;
    let (cylinders, disks) = fit.passive.split_at(fit.passive_cylinders);
    let radii = [lanes!(|lane| chords.at(lane).start_radius), lanes!(|lane| chords.at(lane).radius)];
    for &cylinder in &cylinders[spanned(simd, cylinder_levels, radii)] {
        sums = tile!(|lane| sums.at(lane).with_cylinder(chords.at(lane), cylinder));
    }
    let z = [lanes!(|lane| chords.at(lane).start_z), lanes!(|lane| chords.at(lane).z)];
    for &disk in &disks[spanned(simd, disk_levels, z)] {
        sums = tile!(|lane| sums.at(lane).with_disk(chords.at(lane), disk));
    }
    sums
}

/// Those of some ascending levels that lie between the least and the greatest of the chords' ends. No other is crossed.
#[inline(always)]
fn spanned<S: Simd>(simd: S, levels: &[[f32; LANES]], ends: [[f32; LANES]; 2]) -> Range<usize> {
    // An end that is not a number crosses nothing, and is passed over.
    let least = Lanes(lanes!(|lane| min(ends[0][lane], min(ends[1][lane], f32::MAX)))).least(simd);
    let greatest = Lanes(lanes!(|lane| max(ends[0][lane], max(ends[1][lane], f32::MIN)))).greatest(simd);
    // Counting in vectors is quicker than a binary search, whose steps wait for each other.
    let (mut start, mut end) = (0, 0);
    for tile in levels {
        let tile = f32x16::from_slice(simd, tile);
        start += tile.simd_lt(least).to_bitmask().count_ones() as usize;
        end += tile.simd_le(greatest).to_bitmask().count_ones() as usize;
    }
    start.min(end)..end
}
