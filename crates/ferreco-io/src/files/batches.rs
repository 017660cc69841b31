//! Cuts a sequence of files into batches of a size that suits the device.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::{Chunk, Chunks, Columns, TableFile, damage, join, open, projected};
use crate::table::Renames;
use crate::{Error, Result, Table};

/// How large batches of events should be.
#[derive(Clone, Copy, Debug)]
pub struct BatchSize {
    values: u64,
    most_rows: u64,
    /// Whether it is worth a copy to fill a batch from several chunks.
    joins_chunks: bool,
}

impl BatchSize {
    /// What suits a core's cache.
    pub const FOR_CPU: Self = Self { values: 1 << 17, most_rows: 1024, joins_chunks: false };

    /// What fills a GPU: so many values, in at most so many events.
    pub fn for_gpu(values: u64, most_rows: u64) -> Self {
        Self { values, most_rows: most_rows.max(1), joins_chunks: true }
    }

    /// Whether it is worth a copy to fill a batch from several chunks, files or tables.
    pub fn joins(self) -> bool {
        self.joins_chunks
    }

    /// The events to take at once, if each has this many values.
    pub fn rows(self, values_per_event: u64) -> usize {
        (self.values / values_per_event.max(1)).clamp(1, self.most_rows) as usize
    }
}

/// A chunk that several batches may share. The first thread to need it decodes it.
struct SharedChunk {
    rows: usize,
    decoded: LazyLock<Result<RecordBatch>, Box<dyn FnOnce() -> Result<RecordBatch> + Send>>,
}

/// The right to some consecutive rows, which its holder decodes.
#[derive(Clone)]
pub struct Ticket {
    file: Arc<PathBuf>,
    first_row: u64,
    schema: SchemaRef,
    renames: Renames,
    parts: Vec<(Arc<SharedChunk>, Range<usize>)>,
}

impl Ticket {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.parts.iter().map(|(_, rows)| rows.len()).sum()
    }

    /// Decodes them.
    pub fn load(&self) -> Result<Table> {
        let parts = self.parts.iter().map(|(chunk, rows)| match &*chunk.decoded {
            Ok(batch) => Ok(batch.slice(rows.start, rows.len())),
            Err(error) => Err(error.clone()),
        });
        let batch = join(&self.file, self.schema.clone(), parts.collect::<Result<_>>()?)?;
        Ok(Table { batch, file: Some(self.file.clone()), first_row: self.first_row, renames: self.renames.clone() })
    }
}

/// The rows of one file, handed out in order.
pub struct Batches {
    file: Arc<PathBuf>,
    schema: SchemaRef,
    renames: Renames,
    chunks: Chunks,
    current: Option<(Arc<SharedChunk>, usize)>,
    rows: Range<u64>,
    batch_rows: usize,
    joins_chunks: bool,
}

impl Batches {
    /// These `rows` of all the columns of a file, such as a result.
    pub fn open(path: &Path, rows: Range<u64>) -> Result<Self> {
        Self::new(open(path)?, path, Columns::All, &Renames::default(), rows, BatchSize::FOR_CPU)
    }

    /// These `rows` of some `columns` of a file that is open.
    pub fn new(
        file: Box<dyn TableFile>,
        path: &Path,
        columns: Columns,
        renames: &Renames,
        rows: Range<u64>,
        size: BatchSize,
    ) -> Result<Self> {
        let columns = columns.indices(&file.schema(), renames);
        let values = file.values_per_row(&columns);
        damage::check_limit(path, values, "values in the average event", damage::MOST_VALUES_IN_AN_EVENT)?;
        Ok(Self { joins_chunks: size.joins_chunks, ..Self::of(file, path, columns, renames, rows, size.rows(values)) })
    }

    pub(super) fn of(
        file: Box<dyn TableFile>,
        path: &Path,
        columns: Vec<usize>,
        renames: &Renames,
        rows: Range<u64>,
        batch_rows: usize,
    ) -> Self {
        let schema = projected(&file.schema(), &columns);
        let chunks = file.chunks(columns, rows.clone(), batch_rows);
        let file = Arc::new(path.to_owned());
        let renames = renames.clone();
        Self { file, schema, renames, chunks, current: None, rows, batch_rows, joins_chunks: false }
    }

    /// Whether every row has been handed out.
    pub fn is_finished(&self) -> bool {
        self.rows.is_empty()
    }

    /// The number of rows in a full batch.
    pub fn batch_rows(&self) -> usize {
        self.batch_rows
    }

    /// The next rows, or as many of them as are left.
    pub fn at_most(&mut self, rows: usize) -> Result<Ticket> {
        self.exactly((self.rows.end - self.rows.start).min(rows as u64) as usize)
    }

    /// The next batch, which has no rows if none are left. On the CPU it ends with its chunk, so that nothing is
    /// copied; a GPU gains more from a full batch.
    pub fn next_batch(&mut self) -> Result<Ticket> {
        if self.is_finished() || self.joins_chunks {
            return self.at_most(self.batch_rows);
        }
        let (chunk, taken) = self.current()?;
        let left = chunk.rows - *taken;
        self.exactly(left.min(self.batch_rows))
    }

    /// The next `rows` rows.
    pub fn exactly(&mut self, rows: usize) -> Result<Ticket> {
        let mut parts = Vec::new();
        let mut missing = rows;
        while missing > 0 {
            let (chunk, taken) = self.current()?;
            let part = *taken..chunk.rows.min(*taken + missing);
            (*taken, missing) = (part.end, missing - part.len());
            parts.push((chunk.clone(), part));
            self.current.take_if(|(chunk, taken)| *taken == chunk.rows);
        }
        let first_row = self.rows.start;
        self.rows.start += rows as u64;
        Ok(Ticket {
            file: self.file.clone(),
            first_row,
            schema: self.schema.clone(),
            renames: self.renames.clone(),
            parts,
        })
    }

    fn current(&mut self) -> Result<&mut (Arc<SharedChunk>, usize)> {
        match &mut self.current {
            Some(current) => Ok(current),
            used_up => {
                let shrunk = || Error::file(&self.file, "lost rows while it was being read");
                let Chunk { rows, load } = self.chunks.next().ok_or_else(shrunk)?;
                Ok(used_up.insert((Arc::new(SharedChunk { rows, decoded: LazyLock::new(load) }), 0)))
            }
        }
    }
}
