//! The bytes of a text file, which may be packed by gzip.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;

use crate::files::damage::MOST_UNPACKED_BYTES;
use crate::{Error, Result};

/// Text that can be read from any byte on. A packed file can only be read from its start, so it is kept in memory.
pub enum Text {
    File(PathBuf),
    Unpacked(Vec<u8>),
}

impl Text {
    pub fn open(path: &Path) -> Result<Self> {
        if is_gzip_name(path) { whole(path).map(Self::Unpacked) } else { Ok(Self::File(path.to_owned())) }
    }

    pub fn from(&self, byte: u64) -> io::Result<Box<dyn BufRead + '_>> {
        Ok(match self {
            Self::Unpacked(bytes) => Box::new(&bytes[byte as usize..]),
            Self::File(path) => {
                let mut file = File::open(path)?;
                file.seek(SeekFrom::Start(byte))?;
                Box::new(BufReader::new(file))
            }
        })
    }
}

pub fn is_gzip_name(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("gz"))
}

/// At most this many first bytes.
pub fn start(path: &Path, most: u64) -> Result<Vec<u8>> {
    let file = File::open(path).map_err(|error| Error::io(path, error))?;
    let mut bytes = Vec::with_capacity(file.metadata().map_or(0, |file| file.len().min(most)) as usize);
    if is_gzip_name(path) {
        let damaged = |error| Error::file(path, format_args!("is cut off or damaged ({error})"));
        MultiGzDecoder::new(file).take(most).read_to_end(&mut bytes).map_err(damaged)?;
    } else {
        file.take(most).read_to_end(&mut bytes).map_err(|error| Error::io(path, error))?;
    }
    Ok(bytes)
}

fn whole(path: &Path) -> Result<Vec<u8>> {
    let bytes = start(path, MOST_UNPACKED_BYTES)?;
    let too_long = || Error::file(path, "unpacks to 4 GiB or more; unpack it first");
    if (bytes.len() as u64) < MOST_UNPACKED_BYTES { Ok(bytes) } else { Err(too_long()) }
}
