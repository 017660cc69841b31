//! The clusters of a result, as shares of their event's hits.

use std::cell::LazyCell;

use ferreco_core::Jagged;
use ferreco_io::metadata::CONFIG_KEY;
use ferreco_io::table::{NestedLists, OptionalLists};
use rustc_hash::FxHashMap;

use crate::cells::view::View;
use crate::{Invalid, Kind, Result, Role, Table};

/// How far a cluster's energy may be from the sum over its cells, as a part of the sum of their sizes. Ours differ only by
/// rounding, but another program may have calibrated its own.
const ROUNDING: f64 = 1e-3;
const CALIBRATION: f64 = 1.0;

/// The columns of a result that say what its clusters are.
pub struct ClusterColumns {
    result: Table,
    cells: NestedLists<u32>,
    shares: (&'static str, Option<NestedLists<f32>>),
    energy: (&'static str, OptionalLists<f32>),
    tolerance: f64,
}

/// The clusters of one event.
pub struct Clustered {
    /// Each one's hits, with its share of each, in the order of its `cells`.
    pub members: Jagged<(u32, f32)>,
    /// Its raw energy.
    pub energy: Vec<f64>,
}

impl ClusterColumns {
    /// Those of a `result` of this `kind`.
    pub fn new(kind: Kind, result: &Table) -> Result<Self> {
        let shares = kind.column_in(Role::Shares).expect("clusters share cells");
        let energy = if kind == Kind::Topo && result.has("e") { "e" } else { "energy" };
        Ok(Self {
            cells: result.nested_lists("cells")?,
            shares: (shares, result.has(shares).then(|| result.nested_lists(shares)).transpose()?),
            energy: (energy, result.optional_lists(energy)?),
            tolerance: if result.batch.schema_ref().metadata().contains_key(CONFIG_KEY) {
                ROUNDING
            } else {
                CALIBRATION
            },
            result: result.clone(),
        })
    }

    /// The clusters in `row`. They are refused if their cells or their energies are not those of the event in `view`.
    pub fn row(&self, row: usize, view: &View) -> Result<Clustered> {
        let read = || {
            let members = self.members(row, view)?;
            Ok::<_, Invalid>(Clustered { energy: self.energies(row, &members, view)?, members })
        };
        read().map_err(|fault| self.result.blame_event(row, fault))
    }

    fn members(&self, row: usize, view: &View) -> Result<Jagged<(u32, f32)>, Invalid> {
        let (name, shares) = &self.shares;
        let cells = self.cells.row(row)?;
        let shares = shares.as_ref().map(|shares| shares.row(row)).transpose()?;
        Invalid::check_length(name, shares.map_or(cells.len(), |shares| shares.len()), "cells", cells.len())?;
        // Most events list their cells in order, and need no map.
        let hits = LazyCell::new(|| FxHashMap::from_iter(view.rows.iter().copied().zip(0..)));
        let hit_of = |cell: u32| match view.rows.get(cell as usize) {
            Some(&row) if row == cell => Some(cell),
            _ => hits.get(&cell).copied(),
        };
        let mut members = Jagged::default();
        for cluster in 0..cells.len() {
            let cells = cells.row(cluster);
            let shares = shares.map(|shares| shares.row(cluster));
            Invalid::check_length(name, shares.map_or(cells.len(), <[f32]>::len), "cells", cells.len())?;
            Invalid::check_finite(name, shares.unwrap_or_default())?;
            for (index, &cell) in cells.iter().enumerate() {
                let problem = "is not a cell of this event; was the result made from these events?";
                let hit = hit_of(cell).ok_or_else(|| Invalid::entry("cells", index, cell, problem))?;
                members.values.push((hit, shares.map_or(1.0, |shares| shares[index])));
            }
            members.end_row();
        }
        Ok(members)
    }

    /// The energies that the result states, or else the sums over the cells.
    fn energies(&self, row: usize, members: &Jagged<(u32, f32)>, view: &View) -> Result<Vec<f64>, Invalid> {
        let (name, stated) = &self.energy;
        let stated = stated.row(row)?;
        Invalid::check_length(name, stated.map_or(members.len(), <[f32]>::len), "cells", members.len())?;
        let energy = |(index, members): (usize, &[(u32, f32)])| {
            let parts = members.iter().map(|&(hit, share)| f64::from(view.energy[hit as usize]) * f64::from(share));
            let sum: f64 = parts.clone().sum();
            let Some(stated) = stated.map(|stated| stated[index]).filter(|stated| stated.is_finite()) else {
                return Ok(sum);
            };
            if (sum - f64::from(stated)).abs() > self.tolerance * parts.map(f64::abs).sum::<f64>() {
                let sum = sum as f32;
                let problem =
                    format_args!("is not the {sum} that its cells add up to; was the result made from these events?");
                return Err(Invalid::entry(name, index, stated, problem));
            }
            Ok(stated.into())
        };
        members.rows().enumerate().map(energy).collect()
    }
}
