//! Errors as Python's exceptions, in the words of its keywords, and the reverse.

use std::io::ErrorKind;
use std::path::PathBuf;

use ferreco::{Argument, Error};
use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

/// The attribute in which an exception keeps its message in the command's words, on its way back from a Dask worker.
const FOR_COMMAND: &str = "_for_command";

/// Such as `hits={"noise": VALUE}`.
fn keyword(argument: &Argument) -> String {
    let (key, value) = match argument {
        Argument::Geometry => return "geometry=GEOMETRY".to_owned(),
        Argument::Force => return "force=True".to_owned(),
        Argument::Key { key, value } => (key, value),
    };
    let value = match value.as_str() {
        "true" => "True",
        "false" => "False",
        other => other,
    };
    let Some((section, rest)) = key.split_once('.') else { return format!("{key}={value}") };
    // The name of a column may have dots of its own.
    let parts = if section == "columns" { vec![rest] } else { rest.split('.').collect() };
    let nest = |inner, part: &str| format!("{{\"{}\": {inner}}}", part.trim_matches('"'));
    format!("{section}={}", parts.into_iter().rfold(value.to_owned(), nest))
}

/// The exception that Python's own library would raise.
pub fn raise(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let message = error.spelt(keyword);
    let exception = match error {
        Error::File { kind, .. } if kind != ErrorKind::InvalidData => std::io::Error::new(kind, message).into(),
        Error::File { .. } | Error::Input { .. } | Error::Usage(_) | Error::Refused(_) => {
            PyValueError::new_err(message)
        }
        Error::Device(_) => PyRuntimeError::new_err(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
    };
    let noted = Python::attach(|py| exception.value(py).setattr(FOR_COMMAND, error.spelt(ferreco_cli::spell)));
    noted.err().unwrap_or(exception)
}

/// The exception for an output that only `force` may replace.
#[pyfunction]
pub fn needs_force(path: PathBuf, problem: &str, case: &str) -> PyErr {
    raise(Error::io(&path, std::io::Error::new(ErrorKind::AlreadyExists, problem)).advise(case, Argument::Force))
}

/// What Python code raised while it was working on a file for us.
pub fn caught(error: PyErr) -> std::io::Error {
    Python::attach(|py| {
        let exception = error.value(py);
        let message = exception.getattr(FOR_COMMAND).map_or_else(|_| exception.to_string(), |text| text.to_string());
        let kind = std::io::Error::from(error.clone_ref(py)).kind();
        std::io::Error::new(if kind == ErrorKind::Other { ErrorKind::InvalidData } else { kind }, message)
    })
}
