//! The `ferreco` command, with Dask plugged in.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use ferreco::{Error, Geometry, Kind};
use ferreco_cli::ClusterRun;
use pyo3::prelude::*;

use crate::algorithm::Algorithm;
use crate::errors::caught;

#[pyfunction]
pub fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| ferreco_cli::main(arguments, Some(on_dask)))
}

fn on_dask(run: ClusterRun) -> ferreco::Result<String> {
    let ClusterRun { scheduler, kind, geometry, settings, device, job, output, force } = run;
    if job.earlier.is_some() {
        let option = if kind == Kind::Tracks { "--tracks" } else { "--clusters" };
        return Err(Error::usage(format_args!("{option} cannot be used with --scheduler")));
    }
    let started = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
    let detector = geometry.map_or(Geometry::None, |path| Geometry::Path(path.to_owned(), job.renames.clone()));
    // On the CPU: only the workers need the device.
    let algorithm = Algorithm::prepare(kind, &detector, settings, job.clone())?;
    let columns: HashMap<_, _> = job.renames.pairs().collect();
    // Names cross as text, because `pathlib` would spoil the `//` of a URL.
    let recipe = (kind.name(), geometry.map(Path::as_os_str), "", device, job.threads, columns, job.skip_bad_events);
    let inputs = Vec::from_iter(job.inputs.iter().map(|input| input.as_os_str()));
    let arguments = (recipe, algorithm, started, inputs, output, scheduler, force);
    let summary = Python::attach(|py| py.import("ferreco._dask")?.call_method1("for_command", arguments)?.extract());
    summary.map_err(|error| Error::io(output, caught(error)))
}
