//! Clusters from an earlier result, and its columns that pass through.

use std::ops::Range;

use arrow_array::{ArrayRef, UInt32Array};
use ferreco_core::{Jagged, JaggedRef};
use ferreco_topo::{Clusters, Detector, Event, GivenClusters};

use super::columns;
use crate::{Description, Invalid, Result, Role, Table};
use ferreco_io::belonging::check_record;
use ferreco_io::metadata::{CELLS_KEY, GEOMETRY_KEY};
use ferreco_io::table::{NestedLists, OptionalLists, flatten};

/// The columns that say what the clusters are. Particle flow calls its weights `fractions`.
const DEFINING: [&str; 4] = ["cells", "weights", "fractions", "seed"];

/// A column with an entry for each cluster.
struct Passing {
    name: String,
    offsets: Vec<u32>,
    entries: ArrayRef,
}

/// Clusters that list each of their cells once. One that particle flow has merged lists a cell for each of its members
/// that has a part of it, and holds the sum of those parts.
#[derive(Default)]
pub(crate) struct Joined {
    cells: Jagged<u32>,
    weights: Vec<f32>,
}

impl Joined {
    /// Adds a cluster of these cells and fractions.
    pub fn push(&mut self, members: impl Iterator<Item = (u32, f32)>) {
        let mut members = Vec::from_iter(members);
        members.sort_by_key(|&(cell, _)| cell);
        let by_cell = members.chunk_by(|a, b| a.0 == b.0);
        self.cells.push(by_cell.clone().map(|same| same[0].0));
        self.weights.extend(by_cell.map(|same| same.iter().map(|&(_, fraction)| fraction).sum::<f32>()));
    }

    /// Some of the clusters, with their seeds.
    pub fn clusters<'a>(&'a self, range: Range<usize>, seed: Option<&'a [u32]>) -> GivenClusters<'a> {
        let offsets = &self.cells.offsets[range.start..=range.end];
        let weights = Some(JaggedRef { offsets, values: &self.weights });
        GivenClusters { cells: JaggedRef { offsets, values: &self.cells.values }, weights, seed }
    }

    /// The clusters of one event, if some cell is repeated. Faulty ones are left to be refused as they were given.
    fn if_repeated(cells: JaggedRef<u32>, fractions: JaggedRef<f32>) -> Option<Self> {
        let mut joined = Self::default();
        let mut entries = 0;
        for cluster in 0..cells.len().min(fractions.len()) {
            let (cells, fractions) = (cells.row(cluster), fractions.row(cluster));
            if cells.len() != fractions.len() || fractions.iter().any(|&fraction| fraction < 0.0) {
                return None;
            }
            joined.push(cells.iter().copied().zip(fractions.iter().copied()));
            entries += cells.len();
        }
        (cells.len() == fractions.len() && joined.weights.len() < entries).then_some(joined)
    }
}

pub(super) struct Given {
    table: Table,
    cells: NestedLists<u32>,
    weights: Option<NestedLists<f32>>,
    seed: OptionalLists<u32>,
    /// For each row whose `fractions` repeat a cell.
    joined: Vec<Option<Joined>>,
    passing: Vec<Passing>,
}

impl Given {
    pub fn new(table: Table, detector: &Detector, description: &Description) -> Result<Self> {
        for key in [CELLS_KEY, GEOMETRY_KEY] {
            description.records.get(key).map_or(Ok(()), |ours| check_record(&table, key, ours))?;
        }
        table.confirms_energy_unit(description.energy_unit)?;
        let weights = ["weights", "fractions"].into_iter().find(|name| table.has(name));
        let schema = table.batch.schema_ref();
        let defining = DEFINING.map(|name| table.renames.find(schema, name));
        let mut passing = Vec::new();
        for (index, (name, column)) in
            schema.fields().iter().map(|field| field.name()).zip(table.batch.columns()).enumerate()
        {
            let role = columns::all().find(|ours| ours.name == name).map(|ours| ours.role);
            let is_ours = DEFINING.contains(&name.as_str()) || role.is_some_and(|role| role != Role::Object);
            // What we computed from a cluster's cells is untrue once it is split.
            let is_outdated = detector.config().split && role.is_some();
            if column.data_type().is_list() && !(is_ours || is_outdated || defining.contains(&Some(index))) {
                let (offsets, entries) = flatten(name, column).map_err(|invalid| table.blame(invalid))?;
                passing.push(Passing { name: name.clone(), offsets, entries });
            }
        }
        let cells = table.nested_lists("cells")?;
        let are_fractions = weights == Some("fractions");
        let weights = weights.map(|name| table.nested_lists(name)).transpose()?;
        let fractions = weights.as_ref().filter(|_| are_fractions);
        let joined = |row| Joined::if_repeated(cells.row(row).ok()?, fractions?.row(row).ok()?);
        let joined = (0..table.rows()).map(joined).collect();
        Ok(Self { cells, weights, seed: table.optional_lists("seed")?, joined, passing, table })
    }

    /// Has `cluster` work on the event in `row`, starting from that row's clusters.
    pub fn start<'a>(
        &'a self,
        row: usize,
        event: Event<'a>,
        cluster: impl FnOnce(Event<'a>) -> Result<(), Invalid>,
    ) -> Result<()> {
        let blame = |invalid| self.table.blame_event(row, invalid);
        let event = self.row(row).and_then(|given| event.starting_from(given)).map_err(blame)?;
        cluster(event).map_err(|invalid| if invalid.column == "cells" { blame(invalid) } else { invalid.into() })
    }

    fn row(&self, row: usize) -> Result<GivenClusters<'_>, Invalid> {
        let cells = self.cells.row(row)?;
        for Passing { name, offsets, .. } in &self.passing {
            Invalid::check_length(name, (offsets[row + 1] - offsets[row]) as usize, "cells", cells.len())?;
        }
        if let Some(joined) = &self.joined[row] {
            return Ok(joined.clusters(0..cells.len(), self.seed.row(row)?));
        }
        let weights = self.weights.as_ref().map(|weights| weights.row(row)).transpose()?;
        Ok(GivenClusters { cells, weights, seed: self.seed.row(row)? })
    }

    /// Each passing column's entries for the parents of the clusters that came from these `rows`.
    pub fn passed_through(self, rows: &[usize], clusters: &Clusters) -> Vec<(String, ArrayRef)> {
        let pass = |Passing { name, offsets, entries }| {
            let mut parents = Vec::with_capacity(clusters.parent.len());
            for (event, &row) in rows.iter().enumerate() {
                parents.extend(clusters.parent[clusters.seed.range(event)].iter().map(|parent| offsets[row] + parent));
            }
            let taken = arrow_select::take::take(&entries, &UInt32Array::from(parents), None);
            (name, taken.expect("every parent has an entry"))
        };
        self.passing.into_iter().map(pass).collect()
    }
}
