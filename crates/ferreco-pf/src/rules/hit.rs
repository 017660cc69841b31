//! Cells and hits, and what makes a hit a seed.

use ferreco_core::math::{max, min};
use ferreco_core::prelude::*;

use super::Point;

/// The time of a hit or a cluster whose time was not measured.
pub const NO_TIME: f32 = -999.0;

/// The size of a cell's record: one cache line. A hit's record is a copy with the last three words filled in.
pub const CELL_WORDS: usize = 16;
/// The size of a layer's record in the table of time resolutions.
pub const TIMING_WORDS: usize = 7;

/// Where a cell's record has its rank along the detector's curve. A hit's record has lost it.
pub const RANK_WORD: usize = 13;

const LAYER_WORD: usize = 10;
const ENERGY_WORD: usize = 13;
const TIME_WORD: usize = 14;
const TIME_FACTOR_WORD: usize = 15;

/// What is constant about a cell. Energies are in the input's unit.
#[rule]
pub struct Cell {
    pub position: Point,
    pub depth: f32,
    pub eta: f32,
    pub phi: f32,
    pub seed_threshold: f32,
    pub gathering_threshold: f32,
    /// The claims on the cell must add up to more than this.
    pub least_total: f32,
    /// One over the energy above which the cell pulls on a position.
    pub per_position_scale: f32,
    pub layer: u32,
    /// The row in the cell table.
    pub row: u32,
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
            depth: f32::from_bits(words[3]),
            eta: f32::from_bits(words[4]),
            phi: f32::from_bits(words[5]),
            seed_threshold: f32::from_bits(words[6]),
            gathering_threshold: f32::from_bits(words[7]),
            least_total: f32::from_bits(words[8]),
            per_position_scale: f32::from_bits(words[9]),
            layer: words[LAYER_WORD],
            row: words[11],
            stencil: words[12],
        }
    }
}

/// A cell with an energy at or above its threshold.
#[rule]
pub struct Hit {
    pub cell: Cell,
    pub energy: f32,
    pub time: f32,
    /// The weight of the time, over the energy.
    pub time_factor: f32,
}

#[rule]
impl Hit {
    /// The hit whose record is `words`.
    #[inline(always)]
    pub fn read(words: &[u32]) -> Hit {
        Hit {
            cell: Cell::read(words),
            energy: f32::from_bits(words[ENERGY_WORD]),
            time: f32::from_bits(words[TIME_WORD]),
            time_factor: f32::from_bits(words[TIME_FACTOR_WORD]),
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

/// Turns a copy of a cell's record into the record of a hit.
#[rule]
pub fn fill_hit(words: &mut [u32], energy: f32, time: f32, timing: &[f32], unit_gev: f32) {
    let layer = words[LAYER_WORD] as usize;
    let factor = time_factor(energy, unit_gev, &timing[layer * TIMING_WORDS..(layer + 1) * TIMING_WORDS]);
    let if_measured = if time == NO_TIME { 0.0f32 } else { factor };
    words[ENERGY_WORD] = energy.to_bits();
    words[TIME_WORD] = time.to_bits();
    words[TIME_FACTOR_WORD] = if_measured.to_bits();
}

/// A time's weight over the hit's energy. The weight is the inverse variance if that is known, else the squared energy.
#[rule]
pub fn time_factor(energy: f32, unit_gev: f32, resolution: &[f32]) -> f32 {
    let (least_weight, low_energy, low_noise) = (resolution[0], resolution[1], resolution[2]);
    let (low_correction, noise, constant, high_energy) = (resolution[3], resolution[4], resolution[5], resolution[6]);
    let mut factor = energy;
    if least_weight > 0.0f32 {
        // Both forms of the variance are multiplied through by powers of the energy, which leaves one division.
        let gev = min(energy * unit_gev, high_energy);
        let (squared, low, floor) = (gev * gev, low_noise * gev + low_correction, constant * gev);
        let is_low = energy * unit_gev < low_energy;
        let above = if is_low { squared * squared } else { squared };
        let below = if is_low { low * low } else { noise * noise + floor * floor };
        factor = max(above / below, least_weight) / energy;
    }
    factor
}
