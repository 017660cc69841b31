use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::PathBuf;

use arrow_array::RecordBatch;
use ferreco::files::Target;
use ferreco::{Device, Geometry, Job, Kind, Settings};
use pyo3::prelude::*;

use crate::columns::{Table, batch, batches, wanted};
use crate::errors::raise;
use crate::waiting::interruptibly;

/// An algorithm with its geometry, and the options of its runs.
#[pyclass(frozen)]
pub struct Algorithm {
    algorithm: Box<dyn ferreco::Algorithm>,
    job: Job,
    /// The geometry's file, which a run must not replace.
    geometry: Option<PathBuf>,
}

#[pymethods]
impl Algorithm {
    #[new]
    fn new(
        kind: &str,
        geometry: &Bound<PyAny>,
        settings: &str,
        device: &str,
        threads: usize,
        columns: HashMap<String, String>,
        skip_bad_events: bool,
    ) -> PyResult<Self> {
        let (py, renames) = (geometry.py(), ferreco::table::Renames::from_iter(columns));
        let path: Option<PathBuf> = geometry.extract().ok();
        let geometry = match &path {
            Some(path) => Geometry::Path(path.clone(), renames.clone()),
            None if geometry.is_none() => Geometry::None,
            None => Geometry::Table(ferreco::Table { renames: renames.clone(), ..batch(geometry)?.into() }),
        };
        let build = || {
            let job = Job { device: Device::open(device)?, threads, renames, skip_bad_events, ..Job::default() };
            let algorithm = job.prepare(Kind::named(kind)?, &geometry, &Settings::parse(settings)?)?;
            Ok::<_, ferreco::Error>(Self { algorithm, job, geometry: path })
        };
        py.detach(build).map_err(raise)
    }

    #[staticmethod]
    fn read_settings(py: Python, path: PathBuf) -> PyResult<String> {
        py.detach(|| Settings::read(&path)).map(|settings| settings.to_string()).map_err(raise)
    }

    #[staticmethod]
    fn overlay_settings(earlier: &str, later: &str) -> PyResult<String> {
        Ok(Settings::parse(earlier).map_err(raise)?.overlaid(Settings::parse(later).map_err(raise)?).to_string())
    }

    fn metadata(&self) -> HashMap<String, String> {
        self.algorithm.description().metadata()
    }

    fn wanted(&self, names: Vec<String>) -> Vec<String> {
        wanted(&self.job, &self.algorithm.inputs(), names)
    }

    fn count_events(&self, py: Python, file: PathBuf) -> PyResult<u64> {
        py.detach(|| Job { inputs: vec![file], ..self.job.clone() }.count_events(&*self.algorithm)).map_err(raise)
    }

    fn reconstruct(&self, events: &Bound<PyAny>, earlier: Option<&Bound<PyAny>>) -> PyResult<Table> {
        let (py, mut tables, earlier) = (events.py(), batches(events)?, earlier.map(batch).transpose()?);
        if !events.is_instance_of::<pyo3::types::PyDict>() {
            let read = self.job.columns_read(&self.algorithm.inputs(), tables[0].schema_ref());
            tables = tables.iter().map(|table| table.project(&read).expect("the places are the table's")).collect();
        }
        let batches = self.job.batches(&tables, earlier.as_ref()).map_err(raise)?;
        let result: RecordBatch = if batches.len() == 1 {
            py.detach(|| self.job.run_batches(&*self.algorithm, batches, &|_, _| ControlFlow::Continue(())))
                .map_err(raise)?
        } else {
            interruptibly(py, |progress| self.job.run_batches(&*self.algorithm, batches, progress))?
        };
        Ok(Table(result))
    }

    #[pyo3(signature = (inputs, output, *, earlier, events, first_event, ttree, force))]
    #[allow(clippy::too_many_arguments)]
    fn run(
        &self,
        py: Python,
        inputs: Vec<PathBuf>,
        output: PathBuf,
        earlier: Option<PathBuf>,
        events: Option<(u64, u64)>,
        first_event: u64,
        ttree: bool,
        force: bool,
    ) -> PyResult<Vec<(&'static str, u64)>> {
        let job =
            Job { inputs, earlier, events: events.map(|(start, end)| start..end), first_event, ..self.job.clone() };
        let summary = interruptibly(py, |progress| {
            let target = Target::new(
                &output,
                force,
                job.inputs.iter().chain(&job.earlier).chain(&self.geometry).map(PathBuf::as_path),
            )?;
            job.run(&*self.algorithm, target.as_ttree(ttree), progress)
        })?;
        Ok([("events", summary.events)].into_iter().chain(summary.counts.iter()).collect())
    }
}
