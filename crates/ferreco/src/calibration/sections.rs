//! Turns clusters into the cells that a calibration takes.
//!
//! A *section* is a run of samplings whose cells are alike, such as the 30 layers of a silicon calorimeter or one of
//! ATLAS's samplings. Each has its own weights.

use std::collections::{BTreeMap, BTreeSet};

use ferreco_calibration::Cell;
use ferreco_core::math::space::{length, vector};
use serde::{Deserialize, Serialize};

use crate::cells::table;
use crate::cells::view::{View, Viewer};
use crate::clustered::Clustered;
use crate::{EnergyUnit, Invalid, Result, Table};

/// Besides the noise, the columns of a cell table by which samplings are alike.
const TRAITS: [&str; 5] = ["volume", "dx", "deta", "dphi", "scale"];
/// From one layer of a calorimeter to the next, each of those changes by less than this factor.
const ALIKE: f64 = 1.4;
/// Alignment moves cells by millimetres, which is less than this part of their distance from the origin.
const ALIGNMENT: f64 = 0.01;

/// What a calibration knows of its detector.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Detector {
    /// Where each section starts. The first starts at 0.
    first_samplings: BTreeSet<u16>,
    /// None if the hits bring their positions.
    table: Option<CellTable>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct CellTable {
    cells: usize,
    mean_distance_mm: f64,
    /// Whether a density is an energy over the cell's volume, or just the energy.
    has_volumes: bool,
}

impl CellTable {
    fn of(cells: &Table) -> Result<Self> {
        let positions = table::positions(cells)?.into_iter();
        let sum: f64 = positions.map(|[x, y, z]| length(vector(x.into(), y.into(), z.into()))).sum();
        let mean_distance_mm = (sum / cells.rows().max(1) as f64).round();
        Ok(Self { cells: cells.rows(), mean_distance_mm, has_volumes: cells.has("volume") })
    }

    fn is_like(self, other: Self) -> bool {
        (self.cells, self.has_volumes) == (other.cells, other.has_volumes)
            && (self.mean_distance_mm - other.mean_distance_mm).abs() <= ALIGNMENT * self.mean_distance_mm + 1.0
    }
}

fn describe(table: Option<CellTable>) -> String {
    table.map_or("hits that bring their positions".to_owned(), |CellTable { cells, mean_distance_mm, has_volumes }| {
        let volumes = if has_volumes { "with" } else { "without" };
        format!("a table of {cells} cells {volumes} volumes, at a mean distance of {mean_distance_mm} mm")
    })
}

/// The mean of a column's positive values in each sampling that has any.
fn means(cells: &Table, name: &str) -> Result<BTreeMap<u16, f64>> {
    let mut sums = BTreeMap::<u16, (f64, f64)>::new();
    let values = table::sparse(cells, name, f32::INFINITY)?;
    for (&sampling, &value) in table::samplings(cells)?.iter().zip(&values) {
        if value > 0.0 && value.is_finite() {
            let (sum, count) = sums.entry(sampling).or_default();
            *sum += f64::from(value);
            *count += 1.0;
        }
    }
    Ok(sums.into_iter().map(|(sampling, (sum, count))| (sampling, sum / count)).collect())
}

impl Detector {
    /// The detector that a `viewer` sees. `noise` names that column of a cell table.
    pub fn new(viewer: &Viewer, noise: &str) -> Result<Self> {
        let Some(cells) = viewer.cells() else {
            return Ok(Self { first_samplings: viewer.first_samplings().collect(), table: None });
        };
        let mut first_samplings = BTreeSet::from([0]);
        // A noise for each gain is no one number.
        let is_flat = |name: &&str| cells.column(name).is_some_and(|column| !column.data_type().is_nested());
        for name in TRAITS.into_iter().chain([noise]).filter(is_flat) {
            let means = means(cells, name)?;
            for ((_, before), (&sampling, mean)) in means.iter().zip(means.iter().skip(1)) {
                first_samplings.extend((!(1.0 / ALIKE..ALIKE).contains(&(mean / before))).then_some(sampling));
            }
        }
        Ok(Self { first_samplings, table: Some(CellTable::of(cells)?) })
    }

    /// How the detector that a `viewer` sees differs from this one, if it does.
    pub fn difference(&self, viewer: &Viewer) -> Result<Option<String>> {
        let seen = viewer.cells().map(CellTable::of).transpose()?;
        let is_same = self.table.zip(seen).map_or(self.table == seen, |(ours, seen)| ours.is_like(seen));
        Ok((!is_same).then(|| format!("was trained on {}, but this run has {}", describe(self.table), describe(seen))))
    }
}

/// Gives the cells of an event's clusters.
pub(super) struct CellReader {
    pub viewer: Viewer,
    pub detector: Detector,
    /// By row of the cell table, if densities go by them.
    volumes: Option<Vec<f32>>,
    pub gev_per_unit: f64,
}

impl CellReader {
    pub fn new(viewer: Viewer, detector: Detector, unit: EnergyUnit) -> Result<Self> {
        let volumes = viewer.cells().filter(|cells| cells.has("volume")).map(volumes).transpose()?;
        Ok(Self { viewer, detector, volumes, gev_per_unit: EnergyUnit::GeV.per(unit) })
    }

    /// The cells of each cluster.
    pub fn cells(&self, view: &View, clustered: &Clustered) -> Result<Vec<Vec<Cell>>> {
        let position = view.positions()?;
        let sampling = view.samplings()?;
        let cell = |&(hit, share): &(u32, f32)| {
            let hit = hit as usize;
            let section = self.detector.first_samplings.range(..=sampling(hit)).next_back().copied().unwrap_or(0);
            let [x, y, z] = position(hit).map(f64::from);
            Cell {
                section,
                layer: sampling(hit) - section,
                energy: self.gev_per_unit * f64::from(view.energy[hit]),
                share: share.into(),
                volume: self.volumes.as_ref().map_or(1.0, |volumes| volumes[view.rows[hit] as usize].into()),
                position: vector(x, y, z),
            }
        };
        Ok(clustered.members.rows().map(|members| members.iter().map(cell).collect()).collect())
    }
}

/// Each cell's volume. One that has none gets the mean of its sampling, or 1 if no cell there has one.
fn volumes(cells: &Table) -> Result<Vec<f32>> {
    let means = means(cells, "volume")?;
    let volumes = table::sparse(cells, "volume", f32::MAX)?;
    Invalid::check_each("volume", &volumes, |volume| !(volume < 0.0), "is negative")
        .map_err(|fault| cells.blame(fault))?;
    let known = |(volume, sampling): (f32, &u16)| match volume > 0.0 {
        true => volume,
        false => means.get(sampling).map_or(1.0, |&mean| mean as f32),
    };
    Ok(volumes.iter().copied().zip(&table::samplings(cells)?).map(known).collect())
}
