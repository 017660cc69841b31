//! A cluster's energy, position and time, from its hits and their fractions.

use ferreco_core::math::{fmadd, ln, max};
use ferreco_core::prelude::*;

use super::{Cell, Hit, NO_TIME, Point};

/// The size of a cell's record in the table of axes: the unit axis, and `t0`.
pub const AXIS_WORDS: usize = 4;

/// The weight of a hit in a position: the logarithm of what it gives, in units of its position scale.
#[rule]
pub fn position_weight(fraction: f32, significance: f32, least_fraction: f32) -> f32 {
    let weight = ln(max(fraction * significance, 1.0f32));
    if fraction < least_fraction { 0.0f32 } else { weight }
}

/// Weighted sums of offsets from a seed. Taking them from the seed leaves a cluster that nothing pulls exactly in place.
#[rule]
#[derive(Debug, Default)]
#[repr(C)]
pub struct Centroid {
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub weight: f32,
}

#[rule]
impl Centroid {
    /// The sums of a seed alone.
    #[inline(always)]
    pub fn new(weight: f32) -> Centroid {
        Centroid { x: 0.0f32, y: 0.0f32, z: 0.0f32, weight }
    }

    /// The sums of one hit with weight one.
    #[inline(always)]
    pub fn of(offset: Point) -> Centroid {
        Centroid { x: offset.x, y: offset.y, z: offset.z, weight: 1.0f32 }
    }

    #[inline(always)]
    pub fn add(&mut self, weight: f32, other: Centroid) {
        self.x = fmadd(weight, other.x, self.x);
        self.y = fmadd(weight, other.y, self.y);
        self.z = fmadd(weight, other.z, self.z);
        self.weight = fmadd(weight, other.weight, self.weight);
    }

    /// One over the sum of the weights, or zero if that is below `least_weight`.
    #[inline(always)]
    pub fn per_weight(self, least_weight: f32) -> f32 {
        if self.weight < least_weight { 0.0f32 } else { 1.0f32 / self.weight }
    }

    #[inline(always)]
    pub fn sum(self) -> Point {
        Point { x: self.x, y: self.y, z: self.z }
    }

    /// The mean offset.
    #[inline(always)]
    pub fn mean(self, least_weight: f32) -> Point {
        self.sum().times(self.per_weight(least_weight))
    }
}

/// The sums that give a cluster's place at the front faces, and its depth.
#[rule]
pub struct Place {
    pub centroid: Centroid,
    pub deeper: f32,
}

#[rule]
impl Place {
    #[inline(always)]
    pub fn new() -> Place {
        Place { centroid: Centroid::new(0.0f32), deeper: 0.0f32 }
    }

    /// Adds a cell with its [`position_weight`].
    #[inline(always)]
    pub fn add(&mut self, weight: f32, cell: Cell, seed: Cell) {
        self.centroid.add(weight, Centroid::of(cell.position.minus(seed.position)));
        self.deeper = fmadd(weight, cell.depth - seed.depth, self.deeper);
    }

    #[inline(always)]
    pub fn depth(self, seed: Cell, least_weight: f32) -> f32 {
        seed.depth + self.deeper * self.centroid.per_weight(least_weight)
    }
}

/// The sums over all of a cluster's hits. They have 64 bits, in which the square of any energy fits.
#[rule]
#[derive(Debug, Default)]
pub struct Totals {
    pub energy_sum: f64,
    pub time_weight: f64,
    pub time_sum: f64,
    /// The hit that gives most energy; the first, if several do.
    pub leader: u32,
    pub leader_energy: f32,
}

#[rule]
impl Totals {
    #[inline(always)]
    pub fn new(seed: u32) -> Totals {
        Totals { energy_sum: 0.0f64, time_weight: 0.0f64, time_sum: 0.0f64, leader: seed, leader_energy: 0.0f32 }
    }

    /// Adds the hit with the number `index`.
    #[inline(always)]
    pub fn add(&mut self, index: u32, hit: Hit, fraction: f32) {
        let energy = fraction * hit.energy;
        let time_weight = energy as f64 * hit.time_factor as f64;
        self.energy_sum += energy as f64;
        self.time_weight += time_weight;
        self.time_sum += time_weight * hit.time as f64;
        self.leader = if energy > self.leader_energy { index } else { self.leader };
        self.leader_energy = max(energy, self.leader_energy);
    }

    #[inline(always)]
    pub fn energy(self) -> f32 {
        self.energy_sum as f32
    }

    #[inline(always)]
    pub fn time(self) -> f32 {
        let mean = (self.time_sum / self.time_weight) as f32;
        if self.time_weight > 0.0f64 { mean } else { NO_TIME }
    }

    /// The error of the time, if its weights are inverse variances.
    #[inline(always)]
    pub fn time_error(self) -> f32 {
        let error = 1.0f32 / (self.time_weight as f32).sqrt();
        if self.time_weight as f32 >= f32::MIN_POSITIVE { error } else { NO_TIME }
    }
}

/// The sums that give a cluster's place at the depth of its shower.
#[rule]
pub struct ShowerPlace {
    pub logarithmic: Centroid,
    pub linear: Centroid,
    pub seed: Point,
    pub per_energy: f32,
    pub weight_offset: f32,
    /// The distance of the shower's peak from the origin.
    pub peak: f32,
}

#[rule]
impl ShowerPlace {
    /// The empty sums for a cluster of this `energy`, of which `leader` gives most.
    #[inline(always)]
    pub fn new(seed: Cell, leader: Cell, energy: f32, axes: &[f32], crystal: Crystal) -> ShowerPlace {
        let t0 = axes[leader.row as usize * AXIS_WORDS + 3];
        let depth = crystal.radiation_length * (t0 + ln(energy * crystal.unit_gev));
        ShowerPlace {
            logarithmic: Centroid::new(0.0f32),
            linear: Centroid::new(0.0f32),
            seed: seed.position,
            per_energy: 1.0f32 / max(energy, f32::MIN_POSITIVE),
            weight_offset: crystal.weight_offset,
            peak: leader.position.square().sqrt() + depth,
        }
    }

    #[inline(always)]
    pub fn add(&mut self, hit: Hit, fraction: f32, axes: &[f32]) {
        let at = hit.cell.row as usize * AXIS_WORDS;
        let axis = Point { x: axes[at], y: axes[at + 1], z: axes[at + 2] };
        let inside = axis.times(self.peak - hit.cell.position.square().sqrt());
        let offset = Centroid::of(hit.cell.position.minus(self.seed).plus(inside));
        let part = fraction * hit.energy * self.per_energy;
        self.logarithmic.add(max(self.weight_offset + ln(part), 0.0f32), offset);
        self.linear.add(part, offset);
    }

    /// The offset from the seed. Linear weights serve when all the logarithmic ones vanish.
    #[inline(always)]
    pub fn offset(self) -> Point {
        let use_linear = if self.logarithmic.weight < f32::EPSILON { 1.0f32 } else { 0.0f32 };
        self.logarithmic.mean(f32::EPSILON).plus(self.linear.mean(f32::EPSILON).times(use_linear))
    }
}

/// The constants of the depth correction.
#[rule(device)]
#[derive(Debug)]
pub struct Crystal {
    pub radiation_length: f32,
    pub weight_offset: f32,
    pub unit_gev: f32,
}
