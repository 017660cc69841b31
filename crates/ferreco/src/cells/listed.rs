//! Events in a detector whose cell table has the positions.

use std::sync::OnceLock;

use arrow_array::RecordBatch;
use ferreco_core::Jagged;

use super::hits::{self, Hits};
use super::ids::{self, Index};
use super::{Config, table};
use crate::{Algorithm, Description, Error, Events, Gpu, Invalid, Nesting, Output, Pool, Result, Table};

/// An algorithm that also takes identifiers, collections and records. Events in its own form go straight through.
pub struct Listed {
    inner: Box<dyn Algorithm>,
    description: Description,
    collections: Vec<String>,
    inputs: Vec<String>,
    /// A fault counts only once some event names its cells by them.
    ids: Result<Vec<u64>>,
    /// The names and the file of the cell table, for errors.
    source: Table,
    index: OnceLock<Result<Index>>,
    scratch: Pool<Vec<u32>>,
}

impl Listed {
    pub fn new(inner: Box<dyn Algorithm>, cells: &Table, config: &Config) -> Result<Self> {
        if config.hits.describes_detectors() {
            return Err(Error::usage(
                "configuration: noise, scale, distance and detectors in `hits` are for hits that bring their own \
                 positions, but the cell table has positions",
            ));
        }
        let collections = config.hits.collections.clone();
        Ok(Self {
            description: Description {
                config: config.after(&inner.description().config)?,
                ..inner.description().clone()
            },
            inputs: hits::inputs(&[inner.inputs(), vec!["id"]].concat(), &collections),
            ids: ids::of_rows(cells).map(|ids| ids.to_vec()),
            source: Table { batch: RecordBatch::new_empty(cells.batch.schema()), ..cells.clone() },
            index: OnceLock::new(),
            scratch: Pool::default(),
            collections,
            inner,
        })
    }

    fn index(&self) -> Result<&Index> {
        let build = || Index::new(self.ids.as_ref().map_err(Error::clone)?).map_err(|fault| self.source.blame(fault));
        self.index.get_or_init(build).as_ref().map_err(Error::clone)
    }

    fn goes_straight(&self, events: &Table) -> bool {
        let has_ids = || ["id"].iter().chain(ids::OTHER_NAMES).any(|name| events.has(name));
        let goes_by_row = (events.has("cell") && events.renames.theirs("id") == "id") || !has_ids();
        self.collections.is_empty() && events.has("energy") && goes_by_row
    }

    fn translate(&self, events: &mut Events) -> Result<Output> {
        let wanted = [self.inner.inputs(), vec!["id"]].concat();
        let hits = Hits::new(&events.table, &wanted, &self.collections)?;
        let index = (hits.key == Some("id")).then(|| self.index()).transpose()?;
        let names =
            Vec::from_iter(wanted.into_iter().filter(|&name| !["cell", "id"].contains(&name) && hits.all_have(name)));
        let (mut numbers, mut cells, mut rows) = (vec![Jagged::default(); names.len()], Jagged::default(), Vec::new());
        self.scratch.with(|scratch| {
            events.for_each(|row, clock| {
                let values = names.iter().map(|name| hits.numbers(name, row, 0.0)).collect::<Result<Vec<_>>>()?;
                cells.push(rows_of(&hits, index, row, scratch)?.unwrap_or_default());
                numbers.iter_mut().zip(values).for_each(|(column, values)| column.push(values));
                rows.push(row as u32);
                clock.lap("identify");
                Ok(())
            })
        })?;
        let mut ours = Output::default();
        for (name, Jagged { offsets, values }) in names.into_iter().zip(numbers) {
            ours.add(name, Nesting::new(offsets).of(values));
        }
        if hits.key.is_some() {
            ours.add("cell", table::column_of(cells));
        }
        events.run_part(&*self.inner, ours.into_batch(), &rows)
    }
}

/// The row of the cell table that each hit of an event names, if they name any. `index` is for identifiers.
pub fn rows_of(hits: &Hits, index: Option<&Index>, row: usize, scratch: &mut Vec<u32>) -> Result<Option<Vec<u32>>> {
    let Some(keys) = hits.key.map(|_| hits.keys(row)).transpose()? else { return Ok(None) };
    let rows = match index {
        Some(index) => index.locate(&keys, scratch, |rows, _| rows.to_vec()),
        None => Invalid::check_each("cell", &keys, |key| key <= u32::MAX.into(), "is not a row of the cell table")
            .map(|()| keys.iter().map(|&key| key as u32).collect()),
    };
    rows.map(Some).map_err(|fault| hits.blame(fault.into()))
}

impl Algorithm for Listed {
    fn description(&self) -> &Description {
        &self.description
    }

    fn inputs(&self) -> Vec<&str> {
        self.inputs.iter().map(String::as_str).collect()
    }

    fn run(&self, events: &mut Events) -> Result<Output> {
        if self.goes_straight(&events.table) { self.inner.run(events) } else { self.translate(events) }
    }

    fn use_gpu(&mut self, gpu: &Gpu) -> Result<()> {
        self.inner.use_gpu(gpu)
    }
}
