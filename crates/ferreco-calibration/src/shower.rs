//! What the calibration sees of a cluster.

use std::collections::BTreeMap;

use ferreco_core::math::double::{ln, ratio};
use ferreco_core::math::space::{Vector64, dot, length, minus, plus, radius, scaled};

/// Deposits are merged within steps of this size in the logarithm of their density. The weights' knots lie on the steps,
/// so merging changes no calibrated energy.
pub(crate) const DENSITY_STEP: f64 = 0.5;
/// An energy that stands for none in a logarithm: 1 eV.
const LEAST_GEV: f64 = 1e-9;
/// Beyond this, a direction is on the axis.
const MOST_ETA: f64 = 10.0;

/// One cell of a cluster.
#[derive(Clone, Copy)]
pub struct Cell {
    /// The first sampling of its section, which is a run of samplings whose cells are alike.
    pub section: u16,
    /// How many samplings it lies behind that one.
    pub layer: u16,
    /// Its whole energy.
    pub energy: f64,
    /// The cluster's share of that.
    pub share: f64,
    /// Its volume, or 1 for all cells.
    pub volume: f64,
    /// Its centre.
    pub position: Vector64,
}

/// Energy of one density in one layer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deposit {
    pub section: u16,
    pub layer: u16,
    /// The logarithm of |energy| over volume, so that noise of either sign gets one weight.
    pub density: f64,
    pub energy: f64,
}

/// How much of a shower lies in a section.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Part {
    pub share: f64,
    /// The mean layer there, times the share.
    pub depth: f64,
}

/// A cluster, in a few numbers. Its shape is that of the cells' absolute energies.
#[derive(Clone, Debug)]
pub struct Shower {
    /// The raw energy.
    pub energy: f64,
    /// The centre of gravity.
    pub centre: Vector64,
    /// The mean of the deposits' `density`.
    pub(crate) density: f64,
    /// The mean squares of the distance from the centre, across the line of sight and along it.
    pub(crate) extent: [f64; 2],
    pub(crate) parts: Vec<(u16, Part)>,
    pub(crate) deposits: Vec<Deposit>,
}

impl Cell {
    fn deposit(&self) -> Deposit {
        Deposit {
            section: self.section,
            layer: self.layer,
            density: ln_abs(self.energy) - ln(self.volume),
            energy: self.share * self.energy,
        }
    }

    fn size(&self) -> f64 {
        (self.share * self.energy).abs()
    }
}

pub(crate) fn ln_abs(energy: f64) -> f64 {
    ln(energy.abs().max(LEAST_GEV))
}

/// The centre of gravity of these cells under these further weights.
pub(crate) fn centre(cells: &[Cell], weights: impl Iterator<Item = f64> + Clone) -> Vector64 {
    let weighted = cells.iter().zip(weights).map(|(cell, weight)| (cell.position, weight * cell.size()));
    let total: f64 = weighted.clone().map(|(_, size)| size).sum();
    weighted.fold(Vector64::default(), |sum, (position, size)| plus(sum, scaled(position, ratio(size, total))))
}

/// The pseudorapidity of a point, seen from the origin.
pub(crate) fn eta(point: Vector64) -> f64 {
    let inverse_tangent = (length(point) + point.z.abs()) / radius(point).max(1e-30);
    ln(inverse_tangent.max(1.0)).min(MOST_ETA).copysign(point.z)
}

impl Shower {
    /// The shower in these cells. Its deposits are merged, since a training keeps many showers.
    pub fn new(cells: &[Cell]) -> Self {
        let shower = Self::cell_by_cell(cells);
        let mut merged = BTreeMap::<_, [f64; 2]>::new();
        for &Deposit { section, layer, density, energy } in &shower.deposits {
            let sums =
                merged.entry((section, layer, (density / DENSITY_STEP).floor() as i32, energy > 0.0)).or_default();
            *sums = [sums[0] + energy, sums[1] + energy * density];
        }
        let deposit = |((section, layer, ..), [energy, moment]): ((u16, u16, i32, bool), [f64; 2])| {
            (energy != 0.0).then(|| Deposit { section, layer, density: moment / energy, energy })
        };
        Self { deposits: merged.into_iter().filter_map(deposit).collect(), ..shower }
    }

    /// The same with a deposit for each cell, in their order.
    pub(crate) fn cell_by_cell(cells: &[Cell]) -> Self {
        let centre = centre(cells, std::iter::repeat(1.0));
        let axis = scaled(centre, ratio(1.0, length(centre)));
        let total: f64 = cells.iter().map(Cell::size).sum();
        let deposits = cells.iter().map(Cell::deposit).collect();
        let mut shower = Self { energy: 0.0, centre, density: 0.0, extent: [0.0; 2], parts: vec![], deposits };
        let mut parts = BTreeMap::<_, Part>::new();
        for (cell, &Deposit { section, layer, density, energy }) in cells.iter().zip(&shower.deposits) {
            let share = ratio(cell.size(), total);
            let offset = minus(cell.position, centre);
            let along = dot(offset, axis);
            shower.energy += energy;
            shower.density += share * density;
            shower.extent[0] += share * (dot(offset, offset) - along * along);
            shower.extent[1] += share * along * along;
            let part = parts.entry(section).or_default();
            part.share += share;
            part.depth += share * f64::from(layer);
        }
        Self { parts: parts.into_iter().collect(), ..shower }
    }

    pub(crate) fn abs_eta(&self) -> f64 {
        eta(self.centre).abs()
    }
}
