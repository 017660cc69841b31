//! Arrow IPC files. Uncompressed columns are used where they lie in the mapped file.

use std::error::Error;
use std::fs::File;
use std::io::{self, BufWriter};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow_array::RecordBatch;
use arrow_buffer::Buffer;
use arrow_ipc::reader::{FileDecoder, read_footer_length};
use arrow_ipc::writer::FileWriter;
use arrow_ipc::{Block, root_as_footer, root_as_message};
use arrow_schema::{ArrowError, SchemaRef};
use memmap2::Mmap;

use super::{Chore, Chunk, Chunks, TableFile, TableWriter, damage, decode, overlaps};
use crate::Result;

/// The footer's length and the closing `ARROW1`.
const TRAILER_BYTES: usize = 10;
/// How much of the file stays mapped, for each thread.
const MAPPED_BYTES: usize = 16 << 20;
/// The same while the batches' headers are read, each of which may map 2 MiB.
const HEADERS_MAPPED: usize = 8;

struct Reader {
    path: PathBuf,
    map: Arc<Mmap>,
    schema: SchemaRef,
    decoder: FileDecoder,
    /// Each record batch, with its rows.
    blocks: Vec<(Block, u64)>,
    rows: u64,
    values: u64,
    /// About how much has been read since pages were last given back.
    read_bytes: AtomicUsize,
}

struct Mapped(Arc<Mmap>);

impl AsRef<[u8]> for Mapped {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

pub(super) fn open(path: &Path, file: &File) -> Result<Box<dyn TableFile>> {
    // SAFETY: the mapping is only read. As for any program that maps its input, nobody may rewrite it during the run.
    let map = unsafe { Mmap::map(file) }.map_err(|error| crate::Error::io(path, error))?;
    decode(path, || Ok(Box::new(Reader::new(path, Arc::new(map))?) as Box<dyn TableFile>))
}

fn block_bytes(map: &Arc<Mmap>, block: &Block) -> Result<Buffer, Box<dyn Error>> {
    let start = usize::try_from(block.offset())?;
    let length = usize::try_from(block.bodyLength())? + usize::try_from(block.metaDataLength())?;
    map.get(start..).and_then(|rest| rest.get(..length)).ok_or("a batch lies beyond the end")?;
    Ok(Buffer::from(bytes::Bytes::from_owner(Mapped(map.clone()))).slice_with_length(start, length))
}

impl Reader {
    fn new(path: &Path, map: Arc<Mmap>) -> Result<Self, Box<dyn Error>> {
        let (body, trailer) = map.split_last_chunk::<TRAILER_BYTES>().ok_or("it has no footer")?;
        let footer_start = body.len().checked_sub(read_footer_length(*trailer)?).ok_or("its footer is too long")?;
        let footer = root_as_footer(&body[footer_start..]).map_err(|error| error.to_string())?;
        let schema = Arc::new(arrow_ipc::convert::try_fb_to_schema(footer.schema().ok_or("it has no schema")?)?);
        let mut decoder = FileDecoder::new(schema.clone(), footer.version());
        for block in footer.dictionaries().into_iter().flatten() {
            decoder.read_dictionary(block, &block_bytes(&map, block)?)?;
        }
        let (mut blocks, mut values) = (Vec::new(), 0u64);
        for block in footer.recordBatches().into_iter().flatten() {
            let bytes = block_bytes(&map, block)?;
            // A marker and a length come before the message.
            let message =
                root_as_message(bytes.get(8..).ok_or("a batch is empty")?).map_err(|error| error.to_string())?;
            let header = message.header_as_record_batch().ok_or("a batch has no header")?;
            blocks.push((*block, header.length().try_into()?));
            values =
                header.nodes().into_iter().flatten().fold(values, |sum, node| sum.saturating_add(node.length() as u64));
            for buffer in
                header.compression().and(header.buffers()).into_iter().flatten().filter(|buffer| buffer.length() > 0)
            {
                // A compressed buffer starts with its unpacked size, or -1.
                let start = usize::try_from(buffer.offset())?.saturating_add(block.metaDataLength() as usize);
                let size = bytes.get(start..).and_then(<[u8]>::first_chunk).ok_or("a column lies beyond its batch")?;
                let size = i64::from_le_bytes(*size).max(0) as u64;
                damage::check_limit(
                    path,
                    size,
                    "unpacked bytes in a column of one batch",
                    damage::MOST_UNPACKED_BYTES,
                )?;
            }
            if blocks.len() % HEADERS_MAPPED == 0 {
                drop_pages(&map);
            }
        }
        let rows = blocks.iter().fold(0u64, |sum, (_, rows)| sum.saturating_add(*rows));
        Ok(Self { path: path.to_owned(), map, schema, decoder, blocks, rows, values, read_bytes: AtomicUsize::new(0) })
    }

    fn load(&self, block: usize, rows: Range<usize>) -> Result<RecordBatch> {
        let block = &self.blocks[block].0;
        decode(&self.path, || {
            let batch = self.decoder.read_record_batch(block, &block_bytes(&self.map, block)?)?;
            Ok(batch.ok_or("a batch is missing")?.slice(rows.start, rows.len()))
        })
    }

    /// Pages that were read count as the program's memory until they are given back. The kernel maps whole stretches
    /// round those that are touched, so all are given back, every so often.
    fn release(&self, rows: usize) {
        let bytes = rows * (self.map.len() / self.rows.max(1) as usize).max(1);
        if self.read_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes >= MAPPED_BYTES * rayon::current_num_threads() {
            self.read_bytes.store(0, Ordering::Relaxed);
            drop_pages(&self.map);
        }
    }
}

fn drop_pages(map: &Mmap) {
    #[cfg(unix)]
    // SAFETY: the mapping is of a file and read-only, so a dropped page reads the same when it is touched again.
    let _ = unsafe { map.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
}

impl TableFile for Reader {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> u64 {
        self.rows
    }

    fn values_per_row(&self, _: &[usize]) -> u64 {
        self.values / self.rows().max(1)
    }

    fn chunks(mut self: Box<Self>, columns: Vec<usize>, rows: Range<u64>, _: usize) -> Chunks {
        self.decoder = self.decoder.with_projection(columns);
        let block_rows = self.blocks.iter().map(|(_, rows)| *rows).collect();
        let file: Arc<Self> = self.into();
        Box::new(overlaps(block_rows, rows).map(move |(block, rows)| {
            let (loader, releaser) = (file.clone(), file.clone());
            Chunk {
                rows: rows.len(),
                load: Box::new(move || loader.load(block, rows)),
                release: Some(Box::new(move |rows| releaser.release(rows))),
            }
        }))
    }
}

pub(super) fn create(file: File, schema: SchemaRef) -> io::Result<Box<dyn TableWriter>> {
    Ok(Box::new(FileWriter::try_new_buffered(file, &schema).map_err(io_error)?))
}

fn io_error(error: ArrowError) -> io::Error {
    match error {
        ArrowError::IoError(_, error) => error,
        other => io::Error::other(other),
    }
}

impl TableWriter for FileWriter<BufWriter<File>> {
    fn write(&mut self, batch: RecordBatch) -> io::Result<Option<Chore>> {
        FileWriter::write(self, &batch).map(|()| None).map_err(io_error)
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        FileWriter::finish(&mut self).map_err(io_error)
    }
}
