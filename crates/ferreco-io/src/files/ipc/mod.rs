//! Arrow IPC files. They are read and not mapped, because a mapped file that is cut kills the process.

mod body;
mod writer;

use std::error::Error;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_buffer::Buffer;
use arrow_ipc::reader::{FileDecoder, read_footer_length};
use arrow_ipc::{Block, MetadataVersion, root_as_footer, root_as_message};
use arrow_schema::SchemaRef;
use body::{Body, Span};
pub(super) use writer::create;

use super::{Chunk, Chunks, TableFile, damage, decode, overlaps};
use crate::Result;

/// The footer's length and the closing `ARROW1`.
const TRAILER_BYTES: usize = 10;

type Decoded<T> = Result<T, Box<dyn Error>>;

struct Reader {
    path: PathBuf,
    schema: SchemaRef,
    decoder: FileDecoder,
    batches: Vec<StoredBatch>,
    values: u64,
}

/// A record batch in the file.
struct StoredBatch {
    block: Block,
    rows: u64,
    /// Whether it is uncompressed and in today's layout, so that some of its rows can be read without the others.
    is_plain: bool,
}

pub(super) fn open(path: &Path, file: &File) -> Result<Box<dyn TableFile>> {
    decode(path, || Ok(Box::new(Reader::new(path, file)?) as Box<dyn TableFile>))
}

/// The header and the body of a block.
fn parts<'a>(file: &'a File, block: &Block) -> Decoded<(Buffer, Span<'a>)> {
    let whole = Span::of(file)?;
    let header = whole.part(block.offset(), block.metaDataLength().into())?;
    let body = whole.part(block.offset() + i64::from(block.metaDataLength()), block.bodyLength())?;
    Ok((header.read_all()?, body))
}

fn whole_block(file: &File, block: &Block) -> Decoded<Buffer> {
    Span::of(file)?.part(block.offset(), block.bodyLength().saturating_add(block.metaDataLength().into()))?.read_all()
}

fn batch_header(bytes: &[u8]) -> Decoded<arrow_ipc::RecordBatch<'_>> {
    // A marker and a length come before the message.
    let message = root_as_message(bytes.get(8..).ok_or("a batch is empty")?).map_err(|error| error.to_string())?;
    Ok(message.header_as_record_batch().ok_or("a batch has no header")?)
}

impl Reader {
    fn new(path: &Path, file: &File) -> Decoded<Self> {
        let whole = Span::of(file)?;
        let footer_end = whole.len().checked_sub(TRAILER_BYTES).ok_or("it has no footer")?;
        let footer_bytes = read_footer_length(whole.read(footer_end..whole.len())?.as_slice().try_into()?)?;
        let footer = whole.read(footer_end.checked_sub(footer_bytes).ok_or("its footer is too long")?..footer_end)?;
        let footer = root_as_footer(&footer).map_err(|error| error.to_string())?;
        let schema = Arc::new(arrow_ipc::convert::try_fb_to_schema(footer.schema().ok_or("it has no schema")?)?);
        let decoder = FileDecoder::new(schema.clone(), footer.version());
        let mut reader = Self { path: path.to_owned(), schema, decoder, batches: Vec::new(), values: 0 };
        for block in footer.dictionaries().into_iter().flatten() {
            reader.decoder.read_dictionary(block, &whole_block(file, block)?)?;
        }
        for &block in footer.recordBatches().into_iter().flatten() {
            let (header, body) = parts(file, &block)?;
            let header = batch_header(&header)?;
            let lengths = header.nodes().into_iter().flatten().map(|node| node.length() as u64);
            reader.values = lengths.fold(reader.values, u64::saturating_add);
            let packed = header.compression().and(header.buffers()).into_iter().flatten();
            for buffer in packed.filter(|buffer| buffer.length() > 0) {
                // A compressed buffer starts with its unpacked size, or -1.
                let size = i64::from_le_bytes(body.part(buffer.offset(), 8)?.read_all()?.as_slice().try_into()?);
                let what = "unpacked bytes in a column of one batch";
                damage::check_limit(path, size.max(0) as u64, what, damage::MOST_UNPACKED_BYTES)?;
            }
            let is_plain = header.compression().is_none() && footer.version() == MetadataVersion::V5;
            reader.batches.push(StoredBatch { block, rows: header.length().try_into()?, is_plain });
        }
        Ok(reader)
    }

    /// The library's decoder needs a record batch whole, and one batch may be all of a file that is larger than memory.
    fn reads_in_parts(&self, batch: usize, columns: &[usize]) -> bool {
        self.batches[batch].is_plain && columns.iter().all(|&at| body::can_read(self.schema.field(at).data_type()))
    }

    fn load(&self, batch: usize, rows: Range<usize>, columns: &[usize]) -> Result<RecordBatch> {
        let block = &self.batches[batch].block;
        decode(&self.path, || {
            // Copies of a handle would share one position.
            let file = File::open(&self.path)?;
            if self.reads_in_parts(batch, columns) {
                let (header, body) = parts(&file, block)?;
                return Body::new(batch_header(&header)?, body).read(&self.schema, columns, rows);
            }
            let whole = self.decoder.read_record_batch(block, &whole_block(&file, block)?)?;
            Ok(whole.ok_or("a batch is missing")?.slice(rows.start, rows.len()))
        })
    }
}

impl TableFile for Reader {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> u64 {
        self.batches.iter().map(|batch| batch.rows).fold(0, u64::saturating_add)
    }

    fn values_per_row(&self, _: &[usize]) -> u64 {
        self.values / self.rows().max(1)
    }

    fn chunks(mut self: Box<Self>, columns: Vec<usize>, rows: Range<u64>, chunk_rows: usize) -> Chunks {
        self.decoder = self.decoder.with_projection(columns.clone());
        let batch_rows = self.batches.iter().map(|batch| batch.rows).collect();
        let file: Arc<Self> = self.into();
        Box::new(overlaps(batch_rows, rows).flat_map(move |(batch, rows)| {
            let step = if file.reads_in_parts(batch, &columns) { chunk_rows.max(1) } else { rows.len() };
            let shared = Arc::new((file.clone(), columns.clone()));
            rows.clone().step_by(step).map(move |start| {
                let part = start..rows.end.min(start.saturating_add(step));
                let shared = shared.clone();
                Chunk { rows: part.len(), load: Box::new(move || shared.0.load(batch, part, &shared.1)) }
            })
        }))
    }
}
