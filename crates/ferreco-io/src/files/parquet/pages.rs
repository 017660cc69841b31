//! The pages of a column, in order. Decompressing them is most of the work of reading it, so threads that wait for their
//! turn at the column do that ahead of the one that is reading.

use std::collections::VecDeque;
use std::fs::File;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use parquet::column::page::{Page, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

/// One column of one row group.
pub struct Pages {
    path: PathBuf,
    pub chunk: ColumnChunkMetaData,
    pub rows: usize,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    /// The number of pages that some thread has begun to unpack.
    begun: usize,
    /// Those of them that [`Pages::next`] has yet to give.
    ahead: VecDeque<Receiver<Result<Option<Page>>>>,
    /// Readers that no thread is using, each with the number of the page that it has come to.
    idle: Vec<(usize, SerializedPageReader<File>)>,
}

/// A page that one thread is to unpack, with a reader that has not passed it.
type Claim = (usize, Option<(usize, SerializedPageReader<File>)>);

impl Progress {
    fn claim(&mut self) -> Claim {
        self.begun += 1;
        (self.begun - 1, self.idle.pop())
    }
}

impl Pages {
    pub fn new(path: PathBuf, chunk: ColumnChunkMetaData, rows: usize) -> Self {
        Self { path, chunk, rows, progress: Mutex::default() }
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn next(&self) -> Result<Option<Page>> {
        let mut progress = self.progress();
        let page = progress.ahead.pop_front().ok_or_else(|| progress.claim());
        drop(progress);
        match page {
            Ok(begun) => begun.recv().map_err(|error| ParquetError::External(error.into()))?,
            Err(claim) => self.unpack(claim),
        }
    }

    /// Unpacks a further page, and says whether there was one. To bound the memory, only one for each thread is kept.
    pub fn unpack_ahead(&self) -> bool {
        let mut progress = self.progress();
        if progress.ahead.len() >= rayon::current_num_threads() {
            return false;
        }
        let (sender, receiver) = channel();
        progress.ahead.push_back(receiver);
        let claim = progress.claim();
        drop(progress);
        let page = self.unpack(claim);
        let is_page = matches!(page, Ok(Some(_)));
        sender.send(page).is_ok() && is_page
    }

    fn unpack(&self, (page, idle): Claim) -> Result<Option<Page>> {
        let (place, mut reader) = match idle {
            Some(idle) => idle,
            // Copies of a handle would share one position.
            None => (0, SerializedPageReader::new(Arc::new(File::open(&self.path)?), &self.chunk, self.rows, None)?),
        };
        for _ in place..page {
            if reader.peek_next_page()?.is_some() {
                reader.skip_next_page()?;
            }
        }
        let unpacked = reader.get_next_page()?;
        self.progress().idle.push((page + 1, reader));
        Ok(unpacked)
    }
}
