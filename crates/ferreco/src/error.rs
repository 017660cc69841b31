use std::fmt::Display;
use std::path::{Path, PathBuf};

use ferreco_core::Invalid;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a run failed.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// A column of the events or the geometry is missing or holds a bad value.
    #[error("{}{invalid}", place(.file, .event))]
    Input {
        /// The file, if the table came from one.
        file: Option<PathBuf>,
        /// The event's row in that file.
        event: Option<u64>,
        /// The column and its fault.
        invalid: Invalid,
    },
    /// A file could not be read or written.
    #[error("{}: {problem}", .path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// The operating system's verdict, or `InvalidData` for contents that make no sense.
        kind: std::io::ErrorKind,
        /// What went wrong.
        problem: String,
    },
    /// The options or the configuration are wrong.
    #[error("{0}")]
    Usage(String),
    /// A GPU is missing or failed.
    #[error(transparent)]
    Device(#[from] ferreco_gpu::Error),
    /// The caller asked to stop.
    #[error("interrupted")]
    Interrupted,
}

fn place(file: &Option<PathBuf>, event: &Option<u64>) -> String {
    let file = file.iter().map(|file| format!("{}: ", file.display()));
    file.chain(event.map(|event| format!("event {event}: "))).collect()
}

impl Error {
    /// A failed read or write.
    pub fn io(path: &Path, error: std::io::Error) -> Self {
        Self::File { path: path.to_owned(), kind: error.kind(), problem: error.to_string() }
    }

    /// A file whose contents or name make no sense.
    pub fn file(path: &Path, problem: impl Display) -> Self {
        Self::File { path: path.to_owned(), kind: std::io::ErrorKind::InvalidData, problem: problem.to_string() }
    }

    /// A wrong option or configuration.
    pub fn usage(problem: impl Display) -> Self {
        Self::Usage(problem.to_string())
    }
}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::Input { file: None, event: None, invalid }
    }
}
