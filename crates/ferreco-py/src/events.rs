use std::path::PathBuf;

use ferreco::Geometry;
use ferreco::inspection::{self, Planes, Truth};
use pyo3::prelude::*;

use crate::columns::Table;
use crate::errors::raise;

/// The events in each file, with our columns.
#[pyfunction]
#[pyo3(signature = (paths, geometry, *, truth, for_score))]
pub fn read_events(
    py: Python,
    paths: Vec<PathBuf>,
    geometry: Option<PathBuf>,
    truth: bool,
    for_score: bool,
) -> PyResult<Vec<Table>> {
    let truth = match (truth, for_score) {
        (false, _) => Truth::Unread,
        (true, false) => Truth::Read,
        (true, true) => Truth::ForScore,
    };
    let read = || -> ferreco::Result<_> {
        let planes = geometry.map(|path| Planes::of(&Geometry::at(path))).transpose()?;
        paths.iter().map(|path| inspection::read_events(path, truth, planes.clone()).map(Table)).collect()
    };
    py.detach(read).map_err(raise)
}
