//! The material that a track crosses between two sensors.

use ferreco_core::math::{fmadd, max, min};
use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;

use crate::fit_model::{LEAST_LENGTH, Surface, TrackState, away_from_zero};
use crate::follow::rules::Clearance;
use crate::geometry::Passive;

/// The most by which a slanted crossing multiplies a thickness. It is a chosen guard, which a cylinder reaches at an
/// eta of 4.6.
const MOST_SLANT: f32 = 50.0;
/// How far outside the surface of its layer a hit may lie, in cm, by misalignment.
const DEPTH_MARGIN: f32 = 0.2;

/// The material along a step. A scatterer's *lever* is the fraction of the step that remains after it.
#[rule(pod)]
#[cfg_attr(feature = "gpu", derive(CubeTypeMut))]
pub struct Scatterers {
    /// The sum of their radiation lengths, of each times its lever, and of each times the square of that.
    pub thickness: f32,
    pub lever: f32,
    pub lever_squared: f32,
}

/// A step, as a straight line in the radius and z.
#[rule(pod)]
pub struct Chord {
    pub radius: f32,
    pub z: f32,
    pub start_radius: f32,
    pub start_z: f32,
    /// The inverses of the changes from its end back to its start.
    per_radius: f32,
    per_z: f32,
    /// Its length for each cm of radius, and for each cm of z.
    cylinder_slant: f32,
    disk_slant: f32,
}

#[rule]
impl Chord {
    #[inline(always)]
    pub fn new(from: Vector, to: Vector) -> Chord {
        let back = from.minus(to);
        let length = back.dot(back).sqrt();
        let radius = to.radius();
        let start_radius = from.radius();
        let per_radius = 1.0f32 / away_from_zero(start_radius - radius, LEAST_LENGTH);
        let per_z = 1.0f32 / away_from_zero(back.z, LEAST_LENGTH);
        let cylinder_slant = min(length * per_radius.abs(), MOST_SLANT);
        let disk_slant = min(length * per_z.abs(), MOST_SLANT);
        Chord { radius, z: to.z, start_radius, start_z: from.z, per_radius, per_z, cylinder_slant, disk_slant }
    }
}

/// A level that is exactly at a hit counts for one of the two steps that meet there.
#[rule]
pub fn lies_between(level: f32, start: f32, end: f32) -> bool {
    (min(start, end) < level) & (level <= max(start, end))
}

#[rule]
impl Scatterers {
    /// One scatterer at the end of a step.
    #[inline(always)]
    pub fn at_end(thickness: f32) -> Scatterers {
        Scatterers { thickness, lever: 0.0f32, lever_squared: 0.0f32 }
    }

    /// With matter of so many radiation lengths for each cm of path, all along an arc.
    #[inline(always)]
    pub fn with_even(self, state: TrackState, arc: f32, per_cm: f32) -> Scatterers {
        let thickness = per_cm * arc.abs() * state.cosh_eta_squared().sqrt();
        Scatterers {
            thickness: self.thickness + thickness,
            lever: fmadd(thickness, 0.5f32, self.lever),
            lever_squared: fmadd(thickness, 1.0f32 / 3.0f32, self.lever_squared),
        }
    }

    /// With one more scatterer, if it is crossed.
    #[inline(always)]
    fn with(self, is_crossed: bool, thickness: f32, lever: f32) -> Scatterers {
        let crossed = if is_crossed { thickness } else { 0.0f32 };
        Scatterers {
            thickness: self.thickness + crossed,
            lever: fmadd(crossed, lever, self.lever),
            lever_squared: fmadd(crossed * lever, lever, self.lever_squared),
        }
    }

    #[inline(always)]
    pub fn with_cylinder(self, chord: Chord, cylinder: Passive) -> Scatterers {
        let lever = (cylinder.r_min - chord.radius) * chord.per_radius;
        let z = fmadd(lever, chord.start_z - chord.z, chord.z);
        let is_between = lies_between(cylinder.r_min, chord.start_radius, chord.radius);
        self.with(
            is_between & (z >= cylinder.z_min) & (z < cylinder.z_max),
            cylinder.material * chord.cylinder_slant,
            lever,
        )
    }

    #[inline(always)]
    pub fn with_disk(self, chord: Chord, disk: Passive) -> Scatterers {
        let lever = (disk.z_min - chord.z) * chord.per_z;
        let radius = fmadd(lever, chord.start_radius - chord.radius, chord.radius);
        let is_between = lies_between(disk.z_min, chord.start_z, chord.z);
        self.with(is_between & (radius >= disk.r_min) & (radius < disk.r_max), disk.material * chord.disk_slant, lever)
    }
}

/// Whether a step passes right through a layer, clear of its edges. Neither end of the step is then in that layer.
#[rule]
pub fn passes_through(chord: Chord, surface: Surface) -> bool {
    let end = if surface.is_disk() { chord.z } else { chord.radius };
    let start = if surface.is_disk() { chord.start_z } else { chord.start_radius };
    let half_depth = surface.half_depth + DEPTH_MARGIN;
    let lever = (surface.middle - end) * if surface.is_disk() { chord.per_z } else { chord.per_radius };
    let along_end = surface.along(chord.radius, chord.z);
    let change = surface.along(chord.start_radius, chord.start_z) - along_end;
    let drift = change * if surface.is_disk() { chord.per_z } else { chord.per_radius };
    let is_through = (min(start, end) < surface.middle - half_depth) & (max(start, end) > surface.middle + half_depth);
    is_through & Clearance::new(surface, fmadd(lever, change, along_end), drift).must_hit()
}

/// The passive material between two points.
#[rule]
pub fn passive_along(passive: Records<'_, Passive>, from: Vector, to: Vector) -> Scatterers {
    let chord = Chord::new(from, to);
    let mut sums = Scatterers::at_end(0.0f32);
    for index in 0..passive.count() {
        let piece = passive.get(index);
        if piece.is_disk() {
            sums = sums.with_disk(chord, piece);
        } else {
            sums = sums.with_cylinder(chord, piece);
        }
    }
    sums
}
