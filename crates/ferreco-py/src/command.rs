//! The `ferreco` command, with Dask plugged in.

use std::collections::HashMap;
use std::ffi::OsString;

use ferreco::Error;
use ferreco_cli::ClusterRun;
use pyo3::prelude::*;

use crate::errors::caught;

#[pyfunction]
pub fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| ferreco_cli::main(arguments, Some(on_dask)))
}

fn on_dask(run: ClusterRun) -> ferreco::Result<String> {
    let ClusterRun { scheduler, kind, geometry, settings, device, job, output, force } = run;
    if job.earlier.is_some() {
        return Err(Error::usage("--clusters cannot be used with --scheduler"));
    }
    let columns: HashMap<_, _> = job.renames.pairs().collect();
    let recipe = (kind.name(), geometry, settings.to_string(), device, job.threads, columns, job.skip_bad_events);
    let arguments = (recipe, &job.inputs, output, scheduler, force);
    let summary = Python::attach(|py| py.import("ferreco._dask")?.call_method1("for_command", arguments)?.extract());
    summary.map_err(|error| Error::io(output, caught(error)))
}
