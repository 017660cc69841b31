//! A file of one event, such as `event000001000-hits.csv`, and the other files of that event.

use std::ops::Range;
use std::path::{Path, PathBuf};

use arrow_schema::SchemaRef;
use ferreco_io::files::{Chunk, Chunks, Columns, TableFile, read_table};

use super::Request;
use super::event::{self, Event};
use crate::{Error, Result, Table};

/// An event of the LHC at high luminosity has about this many hits. It only sizes the batches.
const USUAL_HITS: u64 = 100_000;

/// Reads the event's files into our columns.
type Read = fn(&EventFile, &mut Event) -> Result<()>;

pub struct EventFile {
    path: PathBuf,
    pub(super) request: Request,
    read: Read,
}

impl EventFile {
    pub(super) fn open(path: &Path, request: Request, read: Read) -> Box<dyn TableFile> {
        Box::new(Self { path: path.to_owned(), request, read })
    }

    fn name(&self) -> &str {
        self.path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    /// The digits after `event` in its name.
    fn number(&self) -> Option<u64> {
        let rest = self.name().rsplit_once("event")?.1;
        rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
    }

    /// These columns of the file itself, as far as it has them.
    pub fn table(&self, columns: &[&str]) -> Result<Table> {
        read_table(&self.path, Columns::Named(columns), &Default::default())
    }

    /// The same of a file with the truth, which has the first of these `stems` in its name where this one has `own`.
    pub fn beside(&self, own: &str, stems: &[&str], columns: &[&str]) -> Result<Table> {
        let unnamed = || Error::file(&self.path, format_args!("has no `{own}` in its name to find the truth by"));
        let (start, ending) = self.name().rsplit_once(own).ok_or_else(unnamed)?;
        let endings = [ending, ".csv", ".csv.gz"];
        let names = stems.iter().flat_map(|stem| endings.map(|ending| format!("{start}{stem}{ending}")));
        let found = names.map(|name| self.path.with_file_name(name)).find(|path| path.is_file()).ok_or_else(|| {
            let names = Vec::from_iter(stems.iter().map(|stem| format!("`{start}{stem}{ending}`"))).join(" or ");
            Error::file(&self.path, format_args!("has no {names} beside it, so its truth is not known"))
        })?;
        read_table(&found, Columns::Named(columns), &Default::default())
    }
}

impl TableFile for EventFile {
    fn schema(&self) -> SchemaRef {
        event::schema(self.number().is_some(), self.request.wants_truth(), Default::default())
    }

    fn rows(&self) -> u64 {
        1
    }

    fn values_per_row(&self, columns: &[usize]) -> u64 {
        USUAL_HITS * columns.len() as u64
    }

    fn chunks(self: Box<Self>, _: Vec<usize>, rows: Range<u64>, _: usize) -> Chunks {
        let load = move || {
            let mut event = Event::new(self.number());
            (self.read)(&self, &mut event).map(|()| event.into_batch(&self.schema()))
        };
        Box::new((!rows.is_empty()).then(|| Chunk { rows: 1, load: Box::new(load) }).into_iter())
    }
}
