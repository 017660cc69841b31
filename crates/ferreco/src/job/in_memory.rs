//! A run over tables in memory.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow_array::{Array, ArrayRef, RecordBatch};
use rayon::prelude::*;

use super::{Job, Progress};
use crate::seed_tally::SeedTally;
use crate::{Algorithm, Error, Events, Result, Table, reconstruct};
use ferreco_io::files;
use ferreco_io::table::flatten;

fn count_values(column: &ArrayRef) -> usize {
    let items = column.data_type().is_nested().then(|| flatten("", column).ok()).flatten();
    items.map_or(column.len(), |(_, items)| count_values(&items))
}

/// Some rows of consecutive tables. They are copied only if they lie in several.
fn rows_of(tables: &[&RecordBatch], rows: Range<usize>) -> Result<RecordBatch> {
    let mut parts = Vec::new();
    let mut start = 0;
    for table in tables {
        let own = rows.start.max(start)..rows.end.min(start + table.num_rows());
        parts.extend((!own.is_empty()).then(|| table.slice(own.start - start, own.len())));
        start += table.num_rows();
    }
    match &parts[..] {
        [only] => Ok(only.clone()),
        parts => arrow_select::concat::concat_batches(tables[0].schema_ref(), parts).map_err(Error::usage),
    }
}

impl Job {
    /// Cuts the events in `tables`, of which there is at least one, into batches. `earlier` has a row for each event.
    /// The job gives the options; its files are not used.
    pub fn batches(&self, tables: &[RecordBatch], earlier: Option<&RecordBatch>) -> Result<Vec<Events>> {
        if tables.is_empty() {
            return Err(Error::usage("no table of events was given"));
        }
        if files::is_flat(tables[0].schema_ref(), &self.renames) {
            let hits = arrow_select::concat::concat_batches(tables[0].schema_ref(), tables).map_err(Error::usage)?;
            return self.batches(&[files::grouped(&Table { renames: self.renames.clone(), ..hits.into() })?], earlier);
        }
        let total: usize = tables.iter().map(RecordBatch::num_rows).sum();
        if let Some(rows) = earlier.map(RecordBatch::num_rows).filter(|&rows| rows != total) {
            return Err(Error::usage(format_args!("there are {total} events, but {rows} rows of clusters or tracks")));
        }
        let mut batches = Vec::new();
        let mut first = 0;
        let mut push = |batch: RecordBatch| {
            let table = |batch| Table { batch, file: None, first_row: first as u64, renames: self.renames.clone() };
            let rows = batch.num_rows();
            let mut events = Events::new(table(batch));
            events.earlier = earlier.map(|earlier| table(earlier.slice(first, rows)));
            (events.first_event, events.skip_bad_events) = (self.first_event + first as u64, self.skip_bad_events);
            batches.push(events);
            first += rows;
        };
        if total <= 1 {
            push(tables.iter().max_by_key(|table| table.num_rows()).expect("there is a table").clone());
            return Ok(batches);
        }
        let size = self.batch_size(total as u64)?;
        let tables = Vec::from_iter(tables.iter().filter(|table| table.num_rows() > 0));
        for alike in tables.chunk_by(|a, b| size.joins() && a.schema_ref() == b.schema_ref()) {
            let rows: usize = alike.iter().map(|table| table.num_rows()).sum();
            let values: usize = alike.iter().flat_map(|table| table.columns()).map(count_values).sum();
            let step = size.rows((values / rows) as u64);
            for start in (0..rows).step_by(step) {
                push(rows_of(alike, start..rows.min(start + step))?);
            }
        }
        Ok(batches)
    }

    /// Reconstructs [`Self::batches`] on the job's threads, into one table.
    pub fn run_batches(
        &self,
        algorithm: &dyn Algorithm,
        mut batches: Vec<Events>,
        progress: Progress,
    ) -> Result<RecordBatch> {
        if batches.is_empty() {
            return Err(Error::usage("no batch of events was given"));
        }
        if let [only] = &mut batches[..] {
            let batch = reconstruct(algorithm, only)?.batch;
            return only.seed_tally.check().map(|()| batch);
        }
        let total = batches.iter().map(|events| events.table.rows() as u64).sum();
        let done = AtomicU64::new(0);
        let work = |events: &mut Events| {
            let done = done.fetch_add(events.table.rows() as u64, Ordering::Relaxed);
            if progress(done, total).is_break() { Err(Error::Interrupted) } else { reconstruct(algorithm, events) }
        };
        self.thread_pool()?.install(|| {
            // Collecting twice gives the error of the earliest bad event, on any number of threads.
            let results: Vec<_> = batches.par_iter_mut().with_max_len(1).map(work).collect();
            let results = results.into_iter().map(|result| Ok(result?.batch)).collect::<Result<Vec<_>>>()?;
            let mut seed_tally = SeedTally::default();
            batches.iter().for_each(|events| seed_tally.merge(events.seed_tally));
            seed_tally.check()?;
            let join = |column| {
                let parts: Vec<_> = results.iter().map(|batch| &**batch.column(column) as &dyn Array).collect();
                arrow_select::concat::concat(&parts)
            };
            let columns = (0..results[0].num_columns()).into_par_iter().map(join).collect::<Result<_, _>>();
            let joined = columns.and_then(|columns| RecordBatch::try_new(results[0].schema(), columns));
            joined.map_err(|error| {
                Error::usage(format_args!("too many events for one call; pass fewer at a time ({error})"))
            })
        })
    }
}
