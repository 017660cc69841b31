//! Parquet. Threads decode different columns and row groups at once, and encode different row groups and columns.
//!
//! On two cores, a result of 25 MB is read in 33 ms and written in 64, against 42 and 90 with `ParquetRecordBatchReader`
//! and `ArrowWriter` alone. A file of one column in one row group gains nothing.

mod long_lists;
mod pages;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, TryLockError, Weak};

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::SchemaRef;
use long_lists::LongLists;
use pages::Pages;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::arrow::{ArrowWriter, ProjectionMask};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use rayon::prelude::*;

use super::{Chore, Chunk, Chunks, TableFile, TableWriter, WRITE_BYTES, decode, overlaps, projected};
use crate::Result;

/// Results gather in memory up to this size. Smaller row groups would make the footer grow with the run.
const ROW_GROUP_BYTES: usize = 8 << 20;

struct Reader {
    path: PathBuf,
    metadata: ArrowReaderMetadata,
}

pub(super) fn open(path: &Path, file: &File) -> Result<Box<dyn TableFile>> {
    let metadata = decode(path, || Ok(ArrowReaderMetadata::load(file, Default::default())?))?;
    Ok(Box::new(Reader { path: path.to_owned(), metadata }))
}

impl Reader {
    fn group_rows(&self) -> Vec<u64> {
        self.metadata.metadata().row_groups().iter().map(|group| group.num_rows().max(0) as u64).collect()
    }
}

impl TableFile for Reader {
    fn schema(&self) -> SchemaRef {
        self.metadata.schema().clone()
    }

    fn rows(&self) -> u64 {
        self.group_rows().into_iter().fold(0, u64::saturating_add)
    }

    fn values_per_row(&self, columns: &[usize]) -> u64 {
        let is_read = |leaf| columns.contains(&self.metadata.parquet_schema().get_column_root_idx(leaf));
        let leaves = self.metadata.metadata().row_groups().iter().flat_map(|group| group.columns().iter().enumerate());
        let values = leaves.filter(|&(leaf, _)| is_read(leaf)).map(|(_, chunk)| chunk.num_values().max(0) as u64);
        values.fold(0, u64::saturating_add) / self.rows().max(1)
    }

    fn chunks(self: Box<Self>, columns: Vec<usize>, rows: Range<u64>, chunk_rows: usize) -> Chunks {
        let schema = projected(&self.schema(), &columns);
        let file: Arc<Self> = self.into();
        Box::new(overlaps(file.group_rows(), rows).flat_map(move |(index, rows)| {
            let columns = columns.iter().map(|&index| Column { index, ..Column::default() }).collect();
            let file = file.clone();
            let schema = schema.clone();
            let total = rows.len();
            let group = Arc::new(RowGroup { file, index, rows, chunk_rows, schema, columns });
            (0..total.div_ceil(chunk_rows)).map(move |chunk| {
                let group = group.clone();
                let rows = chunk_rows.min(total - chunk * chunk_rows);
                Chunk { rows, load: Box::new(move || group.load(chunk, rows)) }
            })
        }))
    }
}

/// A row group that is being read. Each column can only be decoded from front to back, so each has its own lock.
struct RowGroup {
    file: Arc<Reader>,
    index: usize,
    rows: Range<usize>,
    chunk_rows: usize,
    schema: SchemaRef,
    columns: Vec<Column>,
}

#[derive(Default)]
struct Column {
    index: usize,
    cursor: Mutex<ColumnCursor>,
    /// Those of the cursor's `long_lists`, while it has that reader.
    pages: OnceLock<Weak<Pages>>,
}

impl Column {
    /// Waits for this thread's turn, and unpacks pages meanwhile.
    fn lock(&self) -> MutexGuard<'_, ColumnCursor> {
        let helps = || self.pages.get().and_then(Weak::upgrade).is_some_and(|pages| pages.unpack_ahead());
        loop {
            match self.cursor.try_lock() {
                Ok(cursor) => return cursor,
                Err(TryLockError::WouldBlock) if helps() => {}
                Err(_) => return self.cursor.lock().unwrap_or_else(PoisonError::into_inner),
            }
        }
    }
}

#[derive(Default)]
struct ColumnCursor {
    /// The faster reader, for as long as the column suits it.
    long_lists: Option<LongLists>,
    reader: Option<ParquetRecordBatchReader>,
    decoded: usize,
    /// Chunks that a thread decoded on the way to its own.
    waiting: BTreeMap<usize, ArrayRef>,
}

impl RowGroup {
    fn load(&self, chunk: usize, rows: usize) -> Result<RecordBatch> {
        let columns = self.columns.par_iter().map(|column| decode(&self.file.path, || self.advance(column, chunk)));
        let columns = columns.collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        decode(&self.file.path, || Ok(RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)?))
    }

    fn advance(&self, column: &Column, chunk: usize) -> Result<ArrayRef, Box<dyn std::error::Error>> {
        let cursor = &mut *column.lock();
        while cursor.decoded <= chunk {
            let array = self.next_chunk(column, cursor)?;
            cursor.waiting.insert(cursor.decoded, array);
            cursor.decoded += 1;
        }
        Ok(cursor.waiting.remove(&chunk).expect("each chunk is loaded once"))
    }

    fn next_chunk(&self, column: &Column, cursor: &mut ColumnCursor) -> Result<ArrayRef, Box<dyn std::error::Error>> {
        let Reader { path, metadata } = &*self.file;
        let left = self.rows.start + cursor.decoded * self.chunk_rows..self.rows.end;
        if left.start == 0 {
            let (group, schema) = (metadata.metadata().row_group(self.index), metadata.parquet_schema());
            let leaf = (0..schema.num_columns()).find(|&leaf| schema.get_column_root_idx(leaf) == column.index);
            let chunk = group.column(leaf.ok_or("a column has no values")?);
            let pages = Arc::new(Pages::new(path.clone(), chunk.clone(), group.num_rows().try_into()?));
            column.pages.get_or_init(|| Arc::downgrade(&pages));
            cursor.long_lists = LongLists::new(pages, metadata.schema().field(column.index).data_type())?;
        }
        // Whatever that reader cannot take, such as an empty list, is left to the library's, which also reports any damage.
        match cursor.long_lists.as_mut().map(|lists| lists.read(left.len().min(self.chunk_rows))) {
            Some(Ok(array)) => return Ok(array),
            _ => cursor.long_lists = None,
        }
        let reader = match &mut cursor.reader {
            Some(reader) => reader,
            // Each reader opens the file anew, because copies of a handle share one position.
            unopened => unopened.insert(
                ParquetRecordBatchReaderBuilder::new_with_metadata(File::open(path)?, metadata.clone())
                    .with_projection(ProjectionMask::roots(metadata.parquet_schema(), [column.index]))
                    .with_row_groups(vec![self.index])
                    .with_offset(left.start)
                    .with_limit(left.len())
                    .with_batch_size(self.chunk_rows)
                    .build()?,
            ),
        };
        Ok(reader.next().ok_or("a column has fewer rows than the footer says")??.column(0).clone())
    }
}

struct Writer {
    gathered: Vec<RecordBatch>,
    gathered_bytes: usize,
    groups: usize,
    shared: Arc<Encoder>,
}

struct Encoder {
    factory: ArrowRowGroupWriterFactory,
    /// The file, and the encoded row groups that wait for an earlier one.
    file: Mutex<(FileWriter, BTreeMap<usize, EncodedGroup>)>,
}

type FileWriter = SerializedFileWriter<BufWriter<File>>;
type EncodedGroup = Vec<ArrowColumnChunk>;

pub(super) fn create(file: File, schema: SchemaRef) -> io::Result<Box<dyn TableWriter>> {
    let mut metadata = BTreeMap::from_iter(schema.metadata());
    // Awkward drops all the metadata but this entry, which becomes its `attrs`.
    let ours = BTreeMap::from_iter(metadata.clone().into_iter().filter(|(key, _)| key.starts_with("ferreco.")));
    let attrs = ("AWKWARD_ATTRS".to_owned(), serde_json::to_string(&ours)?);
    metadata.extend((!ours.is_empty()).then_some((&attrs.0, &attrs.1)));
    let metadata = metadata.into_iter().map(|(k, v)| KeyValue::new(k.clone(), v.clone()));
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true)
        .set_key_value_metadata(Some(metadata.collect()))
        .build();
    let writer = ArrowWriter::try_new(BufWriter::with_capacity(WRITE_BYTES, file), schema, Some(properties));
    let (file, factory) = writer.and_then(ArrowWriter::into_serialized_writer).map_err(io_error)?;
    let shared = Arc::new(Encoder { factory, file: Mutex::new((file, BTreeMap::new())) });
    Ok(Box::new(Writer { gathered: Vec::new(), gathered_bytes: 0, groups: 0, shared }))
}

fn io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(inner) => inner.downcast().map_or_else(io::Error::other, |error| *error),
        other => io::Error::other(other),
    }
}

impl Writer {
    fn row_group(&mut self) -> Chore {
        let shared = self.shared.clone();
        let index = self.groups;
        let batches = std::mem::take(&mut self.gathered);
        (self.groups, self.gathered_bytes) = (index + 1, 0);
        Box::new(move || shared.write_group(index, &batches).map_err(io_error))
    }
}

impl TableWriter for Writer {
    fn write(&mut self, batch: RecordBatch) -> io::Result<Option<Chore>> {
        self.gathered_bytes += batch.get_array_memory_size();
        self.gathered.push(batch);
        Ok((self.gathered_bytes >= ROW_GROUP_BYTES).then(|| self.row_group()))
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        if !self.gathered.is_empty() {
            self.row_group()()?;
        }
        self.shared.file.lock().expect("no encoder panicked").0.finish().map(drop).map_err(io_error)
    }
}

impl Encoder {
    fn write_group(&self, index: usize, batches: &[RecordBatch]) -> Result<(), ParquetError> {
        let mut writers = self.factory.create_column_writers(index)?.into_iter();
        let fields = batches[0].schema_ref().fields();
        let mut tasks = Vec::new();
        for (column, field) in fields.iter().enumerate() {
            let leaves = compute_leaves(field, &arrow_array::new_empty_array(field.data_type()))?.len();
            tasks.push((column, writers.by_ref().take(leaves).collect::<Vec<_>>()));
        }
        let chunks = tasks.into_par_iter().map(|(column, mut writers)| {
            for batch in batches {
                let leaves = compute_leaves(&fields[column], batch.column(column))?;
                writers.iter_mut().zip(&leaves).try_for_each(|(writer, leaf)| writer.write(leaf))?;
            }
            writers.into_iter().map(|writer| writer.close()).collect()
        });
        let chunks: Vec<Vec<_>> = chunks.collect::<Result<_, ParquetError>>()?;

        let (file, waiting) = &mut *self.file.lock().expect("no encoder panicked");
        waiting.insert(index, chunks.into_iter().flatten().collect());
        while let Some(chunks) = waiting.remove(&file.flushed_row_groups().len()) {
            let mut group = file.next_row_group()?;
            chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
            group.close()?;
        }
        Ok(())
    }
}
