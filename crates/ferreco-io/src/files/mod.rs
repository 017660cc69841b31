//! Tables in files: read in chunks that any thread can decode, and written whole or not at all.

mod batches;
mod csv;
mod damage;
mod flat;
mod flusher;
mod ipc;
mod parquet;
mod partial;
mod root;
mod stamp;
mod target;

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};
pub use batches::{BatchSize, Batches, Ticket};
use damage::decode;
pub use damage::is_decoding;
pub use flat::{grouped, is_flat, open_events};
pub use partial::for_each_partial_file;
pub use root::{RootSupport, plug_in_root};
pub use stamp::Stamp;
use stamp::Stamped;
pub use target::{Stream, Target};

use crate::file_name::is_root_name;
pub use crate::file_name::{split_tree, without_secrets};
use crate::metadata::{CONFIG_KEY, FORMAT_VERSION, FORMAT_VERSION_KEY};
use crate::table::Renames;
use crate::{Error, Result, Table};

/// Files are written in pieces of this size, which Linux takes three times as fast as pieces of 8 kB.
const WRITE_BYTES: usize = 1 << 19;

/// An open file of rows.
pub trait TableFile: Send {
    /// Its columns and metadata. A format may give a type as `Null` until the column is read.
    fn schema(&self) -> SchemaRef;

    /// The number of rows.
    fn rows(&self) -> u64;

    /// About how many values a row has in these columns, to size the batches by.
    fn values_per_row(&self, columns: &[usize]) -> u64;

    /// These `rows` of these `columns` (ascending), in order, in chunks of `chunk_rows` where the format has a choice.
    fn chunks(self: Box<Self>, columns: Vec<usize>, rows: Range<u64>, chunk_rows: usize) -> Chunks;
}

/// Consecutive chunks of a file. Taking one is quick: the work is in its `load`.
pub type Chunks = Box<dyn Iterator<Item = Chunk> + Send>;

/// Rows that have yet to be decoded.
pub struct Chunk {
    /// How many there are; at least one.
    pub rows: usize,
    /// Decodes them.
    pub load: Box<dyn FnOnce() -> Result<RecordBatch> + Send>,
}

/// A file that takes batches in order.
pub trait TableWriter: Send {
    /// Takes the next batch. Work that need not hold up other threads comes back, for the caller to do.
    fn write(&mut self, batch: RecordBatch) -> std::io::Result<Option<Chore>>;

    /// Completes the file, once every chore is done.
    fn finish(self: Box<Self>) -> std::io::Result<()>;
}

/// Encoding or writing that a [`TableWriter`] leaves to its caller.
pub type Chore = Box<dyn FnOnce() -> std::io::Result<()> + Send>;

/// Which columns to read.
#[derive(Clone, Copy, Debug)]
pub enum Columns<'a> {
    /// Every one.
    All,
    /// Those of these, by our names, that the file has.
    Named(&'a [&'a str]),
}

impl Columns<'_> {
    /// Where they stand in a table, in ascending order.
    pub fn indices(self, schema: &Schema, renames: &Renames) -> Vec<usize> {
        let all = 0..schema.fields().len();
        let Self::Named(names) = self else { return all.collect() };
        // A dotted name that is not a column's may be that of a field within a column of records.
        let within = |name: &str| {
            let records = renames.find(schema, renames.theirs(name).split_once('.')?.0)?;
            let kind = schema.field(records).data_type();
            (kind.is_nested() || kind.is_null()).then_some(records)
        };
        let found: Vec<_> =
            names.iter().flat_map(|name| [renames.find(schema, name), within(name)]).flatten().collect();
        all.filter(|index| found.contains(index)).collect()
    }
}

#[derive(Clone, Copy)]
enum Format {
    Parquet,
    Ipc,
    Root,
}

impl Format {
    fn of_name(path: &Path) -> Option<Self> {
        if is_root_name(&split_tree(path).0) {
            return Some(Self::Root);
        }
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "parquet" | "pq" => Some(Self::Parquet),
            "arrow" | "feather" | "ipc" => Some(Self::Ipc),
            _ => None,
        }
    }
}

/// Whether the name ends as that of a Parquet, Arrow or ROOT file does.
pub fn is_table_name(path: &Path) -> bool {
    Format::of_name(path).is_some()
}

/// The file on this machine that a name stands for, if it is not a remote one.
fn local_file(name: &Path) -> PathBuf {
    let file = split_tree(name).0;
    file.to_str().and_then(|url| url.strip_prefix("file://")).map(PathBuf::from).unwrap_or(file)
}

/// Opens a Parquet, Arrow IPC or ROOT file, whatever its name, or a file of CSV that is named so.
pub fn open(path: &Path) -> Result<Box<dyn TableFile>> {
    let stamp = Stamp::of(path);
    let file = open_any_version(path);
    let file = stamp.check().and(file)?;
    match file.schema().metadata().get(FORMAT_VERSION_KEY) {
        Some(version) if !version.parse().is_ok_and(|version: u32| version <= FORMAT_VERSION) => {
            Err(Error::file(path, format_args!("has format version {version}, which needs a later ferreco")))
        }
        _ => Ok(Box::new(Stamped(file, stamp))),
    }
}

fn open_any_version(path: &Path) -> Result<Box<dyn TableFile>> {
    // The name of a ROOT file may be a URL, and may go on to name a tree.
    if let Some(Format::Root) = Format::of_name(path) {
        let (file, tree) = split_tree(path);
        return root::support(path)?.open(&file, tree);
    }
    let file = File::open(path).map_err(|error| Error::io(path, error))?;
    let mut start = Vec::new();
    (&file).take(6).read_to_end(&mut start).map_err(|error| Error::io(path, error))?;
    match start.as_slice() {
        [b'P', b'A', b'R', b'1', ..] => parquet::open(path, &file),
        b"ARROW1" => ipc::open(path, &file),
        [0xff, 0xff, 0xff, 0xff, ..] => {
            Err(Error::file(path, "is an Arrow stream; save it as an Arrow file (Feather)"))
        }
        [b'r', b'o', b'o', b't', 0, ..] => root::support(path)?.open(path, None),
        [] => Err(Error::file(path, "is empty")),
        _ if csv::is_csv_name(path) => csv::open(path),
        _ => Err(Error::file(
            path,
            "is not a Parquet, Arrow IPC or ROOT file, and is not named .csv, .tsv, .txt or .dat",
        )),
    }
}

/// The names of a file's columns, where they can be had at little cost: not for ROOT, nor for text under a title.
pub fn glance_at_names(path: &Path) -> Result<Vec<String>> {
    match Format::of_name(path) {
        Some(Format::Root) => Ok(Vec::new()),
        _ if csv::is_csv_name(path) => csv::leading_names(path),
        _ => Ok(open(path)?.schema().fields().iter().map(|field| field.name().clone()).collect()),
    }
}

/// The columns and the metadata of a file, without any rows.
pub fn header(path: &Path) -> Result<Table> {
    Ok(Table { file: Some(Arc::new(path.to_owned())), ..RecordBatch::new_empty(open(path)?.schema()).into() })
}

/// Reads all the rows of a file at once.
pub fn read_table(path: &Path, columns: Columns, renames: &Renames) -> Result<Table> {
    let table = |batch| Table { batch, file: Some(Arc::new(path.to_owned())), first_row: 0, renames: renames.clone() };
    if csv::is_csv_name(path) {
        let stamp = Stamp::of(path);
        if let Some(batch) = csv::read_plain(path, columns, renames) {
            return stamp.check().map(|()| table(batch));
        }
    }
    let file = open(path)?;
    let columns = columns.indices(&file.schema(), renames);
    let rows = file.rows();
    let schema = projected(&file.schema(), &columns);
    damage::check_limit(path, rows, "rows", damage::MOST_ROWS_AT_ONCE)?;
    damage::check_limit(
        path,
        rows.saturating_mul(file.values_per_row(&columns)),
        "values",
        damage::MOST_VALUES_AT_ONCE,
    )?;
    let parts = file.chunks(columns, 0..rows, rows as usize).map(|chunk| (chunk.load)()).collect::<Result<_>>()?;
    join(path, schema, parts).map(table)
}

/// Which rows of its input a result was made from, if it is one of ours and has any.
pub fn recorded_events(path: &Path) -> Result<Option<Range<u64>>> {
    let file = open(path)?;
    let rows = file.rows();
    let is_ours = file.schema().metadata().contains_key(CONFIG_KEY);
    let column = Columns::Named(&["event"]).indices(&file.schema(), &Renames::default());
    let Some(chunk) = file.chunks(column, 0..rows.min(1), 1).next().filter(|_| is_ours) else { return Ok(None) };
    let table = Table { file: Some(Arc::new(path.to_owned())), ..(chunk.load)()?.into() };
    let first = table.values::<u64>("event")?[0];
    Ok(Some(first..first.saturating_add(rows)))
}

/// The events that a result holds: those that it records, or else one for each row from 0.
pub fn held_events(path: &Path) -> Result<Range<u64>> {
    recorded_events(path)?.map_or_else(|| Ok(0..open(path)?.rows()), Ok)
}

fn projected(schema: &Schema, columns: &[usize]) -> SchemaRef {
    Arc::new(schema.project(columns).expect("the indices come from this schema"))
}

/// The rows of `parts` as one batch, with `schema` if there are none. `path` is for errors.
pub fn join(path: &Path, schema: SchemaRef, mut parts: Vec<RecordBatch>) -> Result<RecordBatch> {
    if parts.len() == 1 {
        return Ok(parts.remove(0));
    }
    let schema = parts.first().map_or(schema, RecordBatch::schema);
    arrow_select::concat::concat_batches(&schema, &parts).map_err(|error| Error::file(path, error))
}

/// The part of `wanted` that lies in each of some consecutive blocks of rows, counted from the block's start.
fn overlaps(block_rows: Vec<u64>, wanted: Range<u64>) -> impl Iterator<Item = (usize, Range<usize>)> {
    let mut end = 0;
    block_rows.into_iter().enumerate().filter_map(move |(block, rows)| {
        let start = end;
        end += rows;
        let within = |row: u64| (row.clamp(start, end) - start) as usize;
        Some((block, within(wanted.start)..within(wanted.end))).filter(|(_, rows)| !rows.is_empty())
    })
}
