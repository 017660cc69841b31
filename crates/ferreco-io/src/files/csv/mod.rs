//! CSV files, as people and spreadsheets save them. One pass finds the columns' types and where each block of rows starts.
//!
//! `csv-core` parts the fields. `arrow-csv` cannot do the rest: it knows no decimal comma, no run of spaces as a separator
//! and no list in a field, and its option for comments drops rows of data.

mod dialect;
mod plain;
mod records;
mod text;
mod value;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{Fields, Schema, SchemaRef};
use dialect::Dialect;
pub(super) use plain::read_plain;
use records::{Record, SPACES};
use text::Text;
use value::{Census, Column, Value, ambiguous_marks};

use super::{Chunk, Chunks, TableFile, decode, overlaps, projected};
use crate::{Error, Result};

const BLOCK_ROWS: u64 = 1 << 14;
/// A block of long rows, such as whole events, ends after this many bytes.
const BLOCK_BYTES: u64 = 1 << 22;
/// The header lies within this many first bytes.
const START_BYTES: u64 = 1 << 20;
/// That of a file which a program wrote lies within these.
const GLANCE_BYTES: u64 = 1 << 12;
const MOST_COLUMNS: usize = 4096;

struct Reader {
    path: PathBuf,
    text: Text,
    dialect: Dialect,
    schema: SchemaRef,
    /// Where each column stands in a record. Those without a name are left out.
    indices: Vec<usize>,
    /// The first byte of each block, and its rows.
    blocks: Vec<(u64, u64)>,
}

pub(super) fn is_csv_name(path: &Path) -> bool {
    let path = if text::is_gzip_name(path) { path.with_extension("") } else { path.to_owned() };
    path.extension()
        .is_some_and(|ending| ["csv", "tsv", "txt", "dat"].iter().any(|ours| ending.eq_ignore_ascii_case(ours)))
}

pub(super) fn open(path: &Path) -> Result<Box<dyn TableFile>> {
    let start = text::start(path, START_BYTES)?;
    if start.contains(&0) {
        return Err(Error::file(path, "is UTF-16 or not text at all; save it as CSV in UTF-8"));
    }
    let dialect = Dialect::of(&start).ok_or_else(|| Error::file(path, "has no line that names its columns"))?;
    Ok(Box::new(Reader::scan(path, dialect, Text::open(path)?).map_err(|problem| Error::file(path, problem))?))
}

/// The names in a header that stands at the very start of a file, without a pass over its rows.
pub(super) fn leading_names(path: &Path) -> Result<Vec<String>> {
    let start = text::start(path, GLANCE_BYTES)?;
    let first_line = start.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
    Ok(Dialect::of(first_line).map(|dialect| dialect.names).unwrap_or_default())
}

impl Reader {
    fn scan(path: &Path, dialect: Dialect, text: Text) -> Result<Self, Box<dyn std::error::Error>> {
        let mut records = dialect.records(text.from(0)?);
        (0..dialect.before_rows).try_for_each(|_| records.read().map(drop))?;
        let names = &dialect.names;
        let indices = named_indices(names)?;
        let mut censuses = vec![Census::default(); indices.len()];
        let mut blocks = Vec::new();
        let mut first_column = FirstColumn::default();
        while let Some(record) = records.read_row(|record| dialect.is_row(record))? {
            first_column.add(record)?;
            let Record { line, width, byte, .. } = *record;
            if !record.is_empty_from(names.len()) || indices.last().is_some_and(|&last| last >= width) {
                return Err(format!("line {line} has {width} fields, but the header has {}", names.len()).into());
            }
            censuses
                .iter_mut()
                .zip(&indices)
                .for_each(|(census, &index)| census.add(line, &dialect.field(record, index)));
            match blocks.last_mut() {
                Some((start, rows)) if *rows < BLOCK_ROWS && byte - *start < BLOCK_BYTES => *rows += 1,
                _ => blocks.push((byte, 1)),
            }
        }
        drop(records);
        let marks = ambiguous_marks(&censuses, matches!(dialect.delimiter, b',' | SPACES));
        let fields: Fields =
            censuses.iter().zip(&indices).map(|(census, &index)| census.field(&names[index], marks)).collect();
        Ok(Self { path: path.to_owned(), text, dialect, schema: Arc::new(Schema::new(fields)), indices, blocks })
    }

    fn load(&self, block: usize, rows: Range<usize>, columns: &[usize]) -> Result<RecordBatch> {
        decode(&self.path, || {
            let mut records = self.dialect.records(self.text.from(self.blocks[block].0)?);
            let schema = projected(&self.schema, columns);
            let mut filled = Vec::from_iter(schema.fields().iter().map(|field| Column::new(field.data_type())));
            for row in 0..rows.end {
                let record = records.read_row(|record| self.dialect.is_row(record))?.ok_or("it has lost rows")?;
                if row >= rows.start {
                    filled
                        .iter_mut()
                        .zip(columns)
                        .for_each(|(filled, &column)| filled.push(&self.dialect.field(record, self.indices[column])));
                }
            }
            let columns = filled.into_iter().map(Column::finish).collect();
            let options = RecordBatchOptions::new();
            Ok(RecordBatch::try_new_with_options(schema, columns, &options.with_row_count(Some(rows.len())))?)
        })
    }
}

/// Among numbers, `#7` may be a name or the start of a row that was commented out, and nothing tells which.
#[derive(Default)]
struct FirstColumn {
    has_number: bool,
    marked_line: Option<u64>,
}

impl FirstColumn {
    fn add(&mut self, record: &Record) -> Result<(), String> {
        let is_number = |text: &str| matches!(Value::parse(text), Value::Whole(_) | Value::Real(_));
        match record.field(0).strip_prefix('#') {
            Some(rest) if is_number(rest.trim()) => _ = self.marked_line.get_or_insert(record.line),
            Some(_) => {}
            None => self.has_number = self.has_number || is_number(&record.field(0)),
        }
        match self.marked_line.filter(|_| self.has_number) {
            Some(line) => {
                Err(format!("line {line} starts with `#`, but holds a row of values; delete the line or the `#`"))
            }
            None => Ok(()),
        }
    }
}

fn named_indices(names: &[String]) -> Result<Vec<usize>, String> {
    let indices = Vec::from_iter((0..names.len()).filter(|&index| !names[index].is_empty()));
    if indices.len() > MOST_COLUMNS {
        return Err(format!("has {} columns, over the limit of {MOST_COLUMNS}", indices.len()));
    }
    match indices.iter().find(|&&index| names[..index].contains(&names[index])) {
        Some(&index) => Err(format!("has two columns that are called `{}`", names[index])),
        None => Ok(indices),
    }
}

impl TableFile for Reader {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> u64 {
        self.blocks.iter().map(|(_, rows)| rows).sum()
    }

    fn values_per_row(&self, columns: &[usize]) -> u64 {
        columns.len() as u64
    }

    fn chunks(self: Box<Self>, columns: Vec<usize>, rows: Range<u64>, _: usize) -> Chunks {
        let block_rows = self.blocks.iter().map(|(_, rows)| *rows).collect();
        let file: Arc<Self> = self.into();
        Box::new(overlaps(block_rows, rows).map(move |(block, rows)| {
            let (file, columns) = (file.clone(), columns.clone());
            Chunk { rows: rows.len(), load: Box::new(move || file.load(block, rows, &columns)) }
        }))
    }
}
