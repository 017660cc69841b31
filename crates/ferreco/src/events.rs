//! One batch of events on its way through an algorithm.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch, StringArray, new_null_array};
use ferreco_core::StageClock;
use ferreco_io::labels::{LABELS, label, labels_in};

use crate::seed_tally::SeedTally;
use crate::{Error, Invalid, Output, Renames, Result, Table, numbers};

/// A batch of events, one in each row.
#[derive(Debug)]
pub struct Events {
    /// The events.
    pub table: Table,
    /// An earlier result for the same rows, such as the clusters to start from or the tracks to fit.
    pub earlier: Option<Table>,
    /// What the result's `event` column calls the first row.
    pub first_event: u64,
    /// Whether a bad event gives an empty row with a `skip_reason`, instead of an error.
    pub skip_bad_events: bool,
    /// Times the stages, if it is started.
    pub clock: StageClock,
    pub(crate) labels: [bool; 3],
    pub(crate) seed_tally: SeedTally,
    /// What these events decide of their result's metadata, where it is not as in the algorithm's description.
    pub(crate) records: BTreeMap<&'static str, &'static str>,
    /// The events whose labels are bad, by row.
    mislabelled: BTreeMap<usize, Invalid>,
    skipped: Vec<(usize, Invalid)>,
}

impl Events {
    /// The events of a table, numbered from 0.
    pub fn new(table: impl Into<Table>) -> Self {
        let table = table.into();
        let labels = labels_in(table.batch.schema_ref(), &table.renames);
        Self {
            table,
            earlier: None,
            first_event: 0,
            skip_bad_events: false,
            clock: StageClock::default(),
            labels,
            seed_tally: SeedTally::default(),
            records: BTreeMap::new(),
            mislabelled: BTreeMap::new(),
            skipped: Vec::new(),
        }
    }

    /// Gives the columns other names.
    pub(crate) fn rename(&mut self, renames: Renames) {
        let found = labels_in(self.table.batch.schema_ref(), &renames);
        self.labels = std::array::from_fn(|label| self.labels[label] | found[label]);
        self.earlier.iter_mut().for_each(|earlier| earlier.renames = renames.clone());
        self.table.renames = renames;
    }

    /// Calls `each` with the number of every row in turn. If it refuses an event, it must not have added to its result.
    pub(crate) fn for_each(&mut self, mut each: impl FnMut(usize, &mut StageClock) -> Result<()>) -> Result<()> {
        for row in 0..self.table.rows() {
            let outcome = match self.mislabelled.remove(&row) {
                Some(invalid) => Err(invalid.into()),
                None => each(row, &mut self.clock),
            };
            match outcome.map_err(|error| self.table.blame_event(row, error)) {
                Err(Error::Input { invalid, .. }) if self.skip_bad_events => self.skipped.push((row, invalid)),
                other => other?,
            }
        }
        Ok(())
    }

    /// The rows that [`Self::for_each`] has not skipped.
    pub(crate) fn rows_not_skipped(&self) -> impl Iterator<Item = usize> {
        (0..self.table.rows()).filter(|row| self.skipped.binary_search_by_key(row, |(skipped, _)| *skipped).is_err())
    }

    /// Does some `work` on another form of the events, which has these `rows`: all that were not skipped.
    pub(crate) fn run_part(
        &mut self,
        batch: RecordBatch,
        rows: &[u32],
        work: impl FnOnce(&mut Self) -> Result<Output>,
    ) -> Result<Output> {
        let mut part = Self::new(self.table.holding(batch));
        part.earlier = self.earlier.as_ref().map(|earlier| earlier.take(rows));
        (part.skip_bad_events, part.clock) = (self.skip_bad_events, std::mem::take(&mut self.clock));
        let output = work(&mut part);
        self.clock = part.clock;
        self.skipped.extend(part.skipped.into_iter().map(|(index, invalid)| (rows[index] as usize, invalid)));
        self.skipped.sort_by_key(|(row, _)| *row);
        output
    }

    /// Gives the whole result for the columns that `work` makes: with the events' numbers, and a row for each that was
    /// skipped.
    pub(crate) fn complete(&mut self, work: impl FnOnce(&mut Self) -> Result<Output>) -> Result<Output> {
        self.skipped.clear();
        self.records.clear();
        let labels = self.labels()?;
        let Output { columns, counts } = work(self)?;
        let mut output = Output { columns: Vec::with_capacity(columns.len() + 5), counts };
        output.add("event", numbers((self.first_event..).take(self.table.rows()).collect()));
        output.columns.extend(labels);
        output.columns.extend(columns.into_iter().map(|(name, column)| (name, self.with_empty_rows(column))));
        if self.skip_bad_events {
            output.add("skip_reason", self.skip_reasons());
            output.counts.add("bad events skipped", self.skipped.len() as u64);
        }
        Ok(output)
    }

    /// The result's columns of labels. [`Self::for_each`] refuses the events whose labels are bad.
    fn labels(&mut self) -> Result<Vec<(String, ArrayRef)>> {
        let mut note = |row, invalid| _ = self.mislabelled.entry(row).or_insert(invalid);
        let mut columns = Vec::new();
        for ((name, sources), _) in LABELS.into_iter().zip(self.labels).filter(|(_, present)| *present) {
            let column: ArrayRef = match name {
                "event_number" => Arc::new(label::<u64>(&self.table, sources, &mut note)?),
                _ => Arc::new(label::<i64>(&self.table, sources, &mut note)?),
            };
            columns.push((name.to_owned(), column));
        }
        Ok(columns)
    }

    /// Gives each skipped event an empty row in a column that has rows for the good ones only.
    fn with_empty_rows(&self, column: ArrayRef) -> ArrayRef {
        if self.skipped.is_empty() {
            return column;
        }
        // A null row is backed by zeros, or by an empty list.
        let empty = new_null_array(column.data_type(), 1).into_data().into_builder().nulls(None).build();
        let empty = arrow_array::make_array(empty.expect("zeros are valid in every result column"));
        let mut sources: Vec<_> = (0..column.len()).map(|row| (0, row)).collect();
        self.skipped.iter().for_each(|&(row, _)| sources.insert(row, (1, 0)));
        arrow_select::interleave::interleave(&[&column, &empty], &sources).expect("both have the same type")
    }

    fn skip_reasons(&self) -> ArrayRef {
        let mut reasons = vec![String::new(); self.table.rows()];
        self.skipped.iter().for_each(|(row, invalid)| reasons[*row] = invalid.to_string());
        Arc::new(StringArray::from(reasons))
    }
}
