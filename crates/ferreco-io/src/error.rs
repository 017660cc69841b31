use std::fmt::Display;
use std::path::{Path, PathBuf};

use ferreco_core::{Advice, Argument, Invalid, SetupError};

use crate::text::printable;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a run failed.
#[derive(Clone, Debug)]
pub enum Error {
    /// A column of the events or the geometry is missing or holds a bad value.
    Input {
        /// The file, if the table came from one.
        file: Option<PathBuf>,
        /// The event's row in that file.
        event: Option<u64>,
        /// The column and its fault.
        invalid: Invalid,
    },
    /// A file could not be read or written.
    File {
        /// The file.
        path: PathBuf,
        /// The operating system's verdict, or `InvalidData` for contents that make no sense.
        kind: std::io::ErrorKind,
        /// What went wrong.
        problem: Problem,
    },
    /// The options or the configuration are wrong.
    Usage(Problem),
    /// The events are valid one by one, but together they do not give what was asked for.
    Refused(String),
    /// A GPU is missing or failed.
    Device(ferreco_gpu::Error),
    /// The caller asked to stop.
    Interrupted,
}

/// What went wrong, and what the caller can give to get past it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{text}{advice}")]
pub struct Problem {
    text: String,
    advice: Advice,
}

impl Problem {
    fn new(text: impl Display) -> Self {
        Self { text: text.to_string(), advice: Advice::default() }
    }
}

impl Error {
    /// A failed read or write.
    pub fn io(path: &Path, error: std::io::Error) -> Self {
        Self::File { path: path.to_owned(), kind: error.kind(), problem: Problem::new(error) }
    }

    /// A file whose contents or name make no sense.
    pub fn file(path: &Path, problem: impl Display) -> Self {
        Self::File { path: path.to_owned(), kind: std::io::ErrorKind::InvalidData, problem: Problem::new(problem) }
    }

    /// A wrong option or configuration.
    pub fn usage(problem: impl Display) -> Self {
        Self::Usage(Problem::new(problem))
    }

    /// The same error, with a way out. `case` may be empty, or reads like "if it has another name".
    #[must_use]
    pub fn advise(mut self, case: &str, argument: Argument) -> Self {
        match &mut self {
            Self::Input { invalid, .. } => invalid.advice.add(case, argument),
            Self::File { problem, .. } | Self::Usage(problem) => problem.advice.add(case, argument),
            Self::Refused(_) | Self::Device(_) | Self::Interrupted => {}
        }
        self
    }

    /// The message, with each argument as `spell` writes it. Control characters from users' files are escaped.
    pub fn spelt(&self, spell: impl Fn(&Argument) -> String) -> String {
        let named = |path: &PathBuf| format!("{}: ", crate::file_name::without_secrets(path));
        printable(&match self {
            Self::Input { file, event, invalid: Invalid { column, problem, advice } } => {
                let source = String::from_iter(file.iter().map(named).chain(event.map(|row| format!("event {row}: "))));
                format!("{source}column `{column}`: {problem}{}", advice.spelt(spell))
            }
            Self::File { path, problem, .. } => named(path) + &problem.text + &problem.advice.spelt(spell),
            Self::Usage(problem) => problem.text.clone() + &problem.advice.spelt(spell),
            Self::Refused(reason) => reason.clone(),
            Self::Device(error) => error.to_string(),
            Self::Interrupted => "interrupted".to_owned(),
        })
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.spelt(Argument::to_string))
    }
}

impl std::error::Error for Error {}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::Input { file: None, event: None, invalid }
    }
}

impl From<ferreco_gpu::Error> for Error {
    fn from(error: ferreco_gpu::Error) -> Self {
        Self::Device(error)
    }
}

impl From<SetupError> for Error {
    fn from(error: SetupError) -> Self {
        match error {
            SetupError::Config(_) => Self::usage(error),
            SetupError::Geometry(invalid) => invalid.into(),
        }
    }
}
