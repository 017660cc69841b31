//! Cells and hits, and what makes a hit a seed.

use ferreco_core::math::{max, min};
use ferreco_core::prelude::*;

use super::Point;

/// The time of a hit or a cluster whose time was not measured.
pub const NO_TIME: f32 = -999.0;

/// The size of a record of a kind of cell, or of a hit: one cache line.
pub const HIT_WORDS: usize = 16;
/// The size of a cell's site: its x, y, z and rank.
pub const SITE_WORDS: usize = 4;

/// What is constant about a cell. Energies are in the input's unit.
///
/// All but the position and the row make its *kind*, which many cells share. A hit's record is a copy of the kind's,
/// completed by [`fill_hit`].
#[rule]
#[derive(Default)]
pub struct Cell {
    pub position: Point,
    /// The row in the cell table.
    pub row: u32,
    pub depth: f32,
    pub threshold: f32,
    pub seed_threshold: f32,
    pub gathering_threshold: f32,
    /// The claims on the cell must add up to more than this.
    pub least_total: f32,
    /// One over the energy above which the cell pulls on a position.
    pub per_position_scale: f32,
    pub layer: u32,
    /// Its place among the regions of the configuration.
    pub region: u32,
    /// The number of its list of steps to its neighbours.
    pub stencil: u32,
}

#[rule]
impl Cell {
    /// The cell whose record is `words`.
    #[inline(always)]
    pub fn read(words: &[u32]) -> Cell {
        Cell {
            position: Point { x: f32::from_bits(words[0]), y: f32::from_bits(words[1]), z: f32::from_bits(words[2]) },
            row: words[3],
            depth: f32::from_bits(words[4]),
            threshold: f32::from_bits(words[5]),
            seed_threshold: f32::from_bits(words[6]),
            gathering_threshold: f32::from_bits(words[7]),
            least_total: f32::from_bits(words[8]),
            per_position_scale: f32::from_bits(words[9]),
            layer: words[10],
            region: words[11],
            stencil: words[12],
        }
    }
}

impl Cell {
    /// The record of its kind.
    pub fn kind(&self) -> [u32; HIT_WORDS] {
        let mut words = [0; HIT_WORDS];
        words[4..7].copy_from_slice(&[self.depth, self.threshold, self.seed_threshold].map(f32::to_bits));
        words[7..10]
            .copy_from_slice(&[self.gathering_threshold, self.least_total, self.per_position_scale].map(f32::to_bits));
        words[10..13].copy_from_slice(&[self.layer, self.region, self.stencil]);
        words
    }
}

/// A cell with an energy at or above its threshold.
#[rule]
pub struct Hit {
    pub cell: Cell,
    pub energy: f32,
    pub time: f32,
    /// The weight of the time over the energy: see [`Resolution`]. Where that is unknown, it is the energy again.
    pub time_factor: f32,
}

#[rule]
impl Hit {
    /// The hit whose record is `words`.
    #[inline(always)]
    pub fn read(words: &[u32]) -> Hit {
        Hit {
            cell: Cell::read(words),
            energy: f32::from_bits(words[13]),
            time: f32::from_bits(words[14]),
            time_factor: f32::from_bits(words[15]),
        }
    }

    /// Whether it joins a topo-cluster.
    #[inline(always)]
    pub fn is_gathered(self) -> bool {
        self.energy >= self.cell.gathering_threshold
    }

    /// Whether it is high enough for a seed.
    #[inline(always)]
    pub fn may_seed(self) -> bool {
        (self.energy >= self.cell.seed_threshold) & self.is_gathered()
    }

    /// Whether this peak gives way to a seed when each is the other's neighbour.
    #[inline(always)]
    pub fn yields_to(self, seed: Hit) -> bool {
        (self.energy == seed.energy) & (seed.cell.row < self.cell.row)
    }

    /// The energy in units of the cell's position scale.
    #[inline(always)]
    pub fn significance(self) -> f32 {
        min(self.energy * self.cell.per_position_scale, f32::MAX)
    }
}

/// The row that a step leads to, or `cells` for a gap.
#[rule]
pub fn neighbour(row: u32, step: i32, cells: u32) -> u32 {
    let other = (row as i32 + step) as u32;
    if other < cells { other } else { cells }
}

/// Whether a cell's energy makes a hit.
#[rule]
pub fn is_hit(energy: f32, threshold: f32) -> bool {
    energy >= threshold
}

/// Whether a hit that may seed does so, unless it yields to an equal. `rival` is the greatest energy beside it.
#[rule]
pub fn is_peak(energy: f32, rival: f32) -> bool {
    energy >= rival
}

/// Turns a copy of the record of a kind of cell into the record of a hit.
#[rule]
pub fn fill_hit(words: &mut [u32], site: &[u32], row: u32, energy: f32, time: f32, time_factor: f32) {
    let if_measured = time_factor.to_bits() * (time != NO_TIME) as u32;
    words[0] = site[0];
    words[1] = site[1];
    words[2] = site[2];
    words[3] = row;
    words[13] = energy.to_bits();
    words[14] = time.to_bits();
    words[15] = if_measured;
}

/// A cell's rank along the detector's curve.
#[rule]
pub fn rank(site: &[u32]) -> u32 {
    site[3]
}

/// A [`crate::TimeResolution`] as the rule takes it.
#[rule(device)]
#[derive(Debug)]
pub struct Resolution {
    pub unit_gev: f32,
    pub least_weight: f32,
    pub low_energy: f32,
    pub low_noise: f32,
    pub low_correction: f32,
    pub noise: f32,
    pub constant: f32,
    pub high_energy: f32,
}

#[rule]
impl Resolution {
    /// One over the variance of a hit's time, divided by its energy.
    #[inline(always)]
    pub fn time_factor(self, energy: f32) -> f32 {
        // Both forms of the variance are multiplied through by powers of the energy, which leaves one division.
        let gev = min(energy * self.unit_gev, self.high_energy);
        let (squared, low, floor) = (gev * gev, self.low_noise * gev + self.low_correction, self.constant * gev);
        let is_low = energy * self.unit_gev < self.low_energy;
        let above = if is_low { squared * squared } else { squared };
        let below = if is_low { low * low } else { self.noise * self.noise + floor * floor };
        max(above / below, self.least_weight) / energy
    }
}
