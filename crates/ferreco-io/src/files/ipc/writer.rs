//! Batches are encoded in memory, one after another. Meanwhile another thread can write an earlier piece to the file.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use arrow_ipc::writer::FileWriter;
use arrow_schema::SchemaRef;

use crate::files::{Chore, TableWriter, WRITE_BYTES};

struct Writer {
    encoder: FileWriter<Vec<u8>>,
    file: Arc<Mutex<File>>,
    /// Where the next piece goes.
    position: u64,
}

pub fn create(file: File, schema: SchemaRef) -> io::Result<Box<dyn TableWriter>> {
    let encoder = FileWriter::try_new(Vec::new(), &schema).map_err(io::Error::other)?;
    Ok(Box::new(Writer { encoder, file: Arc::new(file.into()), position: 0 }))
}

impl Writer {
    /// Takes what has been encoded.
    fn piece(&mut self) -> Chore {
        let bytes = std::mem::replace(self.encoder.get_mut(), Vec::with_capacity(2 * WRITE_BYTES));
        let (file, position) = (self.file.clone(), self.position);
        self.position += bytes.len() as u64;
        Box::new(move || {
            let mut file = file.lock().expect("writing does not panic");
            file.seek(SeekFrom::Start(position))?;
            file.write_all(&bytes)
        })
    }
}

impl TableWriter for Writer {
    fn write(&mut self, batch: RecordBatch) -> io::Result<Option<Chore>> {
        self.encoder.write(&batch).map_err(io::Error::other)?;
        Ok((self.encoder.get_ref().len() >= WRITE_BYTES).then(|| self.piece()))
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.encoder.finish().map_err(io::Error::other)?;
        self.piece()()
    }
}
