use std::io::ErrorKind;

use ferreco::Error;
use pyo3::PyErr;
use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyValueError};

/// The exception that Python's own library would raise.
pub fn raise(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let message = error.to_string();
    match error {
        Error::File { kind, .. } if kind != ErrorKind::InvalidData => std::io::Error::new(kind, message).into(),
        Error::File { .. } | Error::Input { .. } | Error::Usage(_) => PyValueError::new_err(message),
        Error::Device(_) => PyRuntimeError::new_err(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
    }
}

/// What Python code raised while it was working on a file for us.
pub fn caught(error: PyErr) -> std::io::Error {
    let kind = std::io::Error::from(pyo3::Python::attach(|py| error.clone_ref(py))).kind();
    let message = pyo3::Python::attach(|py| error.value(py).to_string());
    std::io::Error::new(if kind == ErrorKind::Other { ErrorKind::InvalidData } else { kind }, message)
}
