//! Gathers the hits of all collections into the columns that an algorithm takes.

use arrow_array::{ArrayRef, RecordBatch};
use ferreco_core::Jagged;

use super::hit_names::READOUT;
use super::hits::Hits;
use crate::pf::NO_TIME;
use crate::{Nesting, Output, Result};

/// Events in the form that an algorithm takes. A collection that lacks a column has no times, no bad hits, and so on.
pub struct Gathered<'a> {
    hits: &'a Hits,
    energy: Jagged<f32>,
    time: Option<Vec<f32>>,
    whole_numbers: Vec<(&'static str, Vec<i64>)>,
}

impl<'a> Gathered<'a> {
    pub fn new(hits: &'a Hits) -> Self {
        let present = READOUT[1..].iter().filter(|name| hits.any_has(name));
        let whole_numbers = present.map(|&name| (name, Vec::new())).collect();
        Self { hits, energy: Jagged::default(), time: hits.any_has("time").then(Vec::new), whole_numbers }
    }

    /// Adds the event in `row` with these energies, or nothing if it is bad. Energies past its own hits are of noise.
    pub fn push(&mut self, row: usize, energy: Vec<f32>) -> Result<()> {
        let time = self.time.as_ref().map(|_| self.hits.numbers("time", row, NO_TIME)).transpose()?;
        let others = self.whole_numbers.iter().map(|(name, _)| self.hits.whole_numbers(name, row, 0));
        let others = others.collect::<Result<Vec<_>>>()?;
        self.energy.push(energy);
        let end = self.energy.values.len();
        self.time.iter_mut().zip(time).for_each(|(all, values)| all.extend(values));
        self.time.iter_mut().for_each(|all| all.resize(end, NO_TIME));
        self.whole_numbers.iter_mut().zip(others).for_each(|((_, all), values)| all.extend(values));
        self.whole_numbers.iter_mut().for_each(|(_, all)| all.resize(end, 0));
        Ok(())
    }

    /// The events, with the metadata of the input and, if given, the rows of their `cells`.
    pub fn into_batch(self, cells: Option<ArrayRef>) -> RecordBatch {
        let mut columns = Output::default();
        let by_event = Nesting::new(self.energy.offsets);
        columns.add("energy", by_event.of(self.energy.values));
        self.time.into_iter().for_each(|time| columns.add("time", by_event.of(time)));
        self.whole_numbers.into_iter().for_each(|(name, values)| columns.add(name, by_event.of(values)));
        cells.into_iter().for_each(|cells| columns.add("cell", cells));
        let mut batch = columns.into_batch();
        batch.schema_metadata_mut().clone_from(self.hits.first_table().batch.schema_ref().metadata());
        batch
    }
}
