//! Scores and calibrates clusters.

use std::collections::HashMap;
use std::path::PathBuf;

use ferreco::calibration::{Trainer, TrainingOptions};
use ferreco::inspection::Collections;
use ferreco::{Job, Settings};
use ferreco_inspect::score::clusters::{Clusters, Options, Scorer};
use ferreco_io::files::{self, Target};
use ferreco_io::table::Renames;
use pyo3::prelude::*;

use crate::algorithm::{Algorithm, geometry_of, with_copies};
use crate::columns::{Table, batch, batches, wanted};
use crate::errors::raise;
use crate::waiting::interruptibly;

/// Whether a result, in a file or in memory, is one of clusters.
#[pyfunction]
pub fn are_clusters(result: &Bound<PyAny>) -> PyResult<bool> {
    Ok(!matches!(ferreco::Kind::of_result(&header(result)?), Ok(ferreco::Kind::Tracks) | Err(_)))
}

/// A result in memory, or the columns of one in a file.
fn header(result: &Bound<PyAny>) -> PyResult<ferreco::Table> {
    match result.extract::<PathBuf>() {
        Ok(path) => result.py().detach(|| files::header(&path)).map_err(raise),
        Err(_) => Ok(batch(result)?.into()),
    }
}

/// The figures as JSON, and the matches if they are wanted.
///
/// `events` is a list of files, or a `ferreco._inputs.InMemory`. The `result` is a file
/// only if the events are. `algorithm` is the one that the `geometry` and its `copies` belong to, if any.
#[pyfunction]
#[allow(clippy::too_many_arguments)]
pub fn score_clusters(
    events: &Bound<PyAny>,
    result: &Bound<PyAny>,
    geometry: &Bound<PyAny>,
    copies: HashMap<PathBuf, PathBuf>,
    algorithm: Option<&Algorithm>,
    columns: HashMap<String, String>,
    options: &str,
    wants_matches: bool,
) -> PyResult<(String, Vec<Table>)> {
    let py = events.py();
    let options = Settings::parse(options).and_then(|options| options.resolve(&Options::default())).map_err(raise)?;
    let table = header(result)?;
    let settings = with_copies(Settings::recorded(table.batch.schema_ref()).map_err(raise)?, copies);
    let settings = settings.keeping(algorithm.map(Algorithm::kept).unwrap_or_default());
    let geometry = geometry_of(geometry, &Renames::default())?;
    let given = Renames::from_iter(columns);
    let scorer = py.detach(|| Scorer::new(&table, &geometry, &settings, &given, options)).map_err(raise)?;
    let mut matches = Vec::new();
    let mut keep = |batch| matches.extend(wants_matches.then_some(Table(batch)));
    let score = if let Ok(files) = events.extract::<Vec<PathBuf>>() {
        let clusters = table.file.as_deref().map_or(Clusters::Table(&table), |path| Clusters::File(path));
        interruptibly(py, |progress| scorer.score_files(&Job::new(files), clusters, None, keep, progress))?
    } else {
        let job = Job { renames: scorer.renames().clone(), ..Job::default() };
        let inputs = scorer.inputs_among(&Collections::among(events.getattr("names")?.extract::<Vec<String>>()?));
        let events = batch(&chosen(events, &job, &Vec::from_iter(inputs.iter().map(String::as_str)))?)?;
        let mut events = ferreco::Table { renames: job.renames, ..events.into() };
        if files::is_flat(events.batch.schema_ref(), &events.renames) {
            events.batch = files::grouped(&events).map_err(raise)?;
        }
        events.check_renames(|ours| given.theirs(ours) != ours).map_err(raise)?;
        let (score, batch) = py.detach(|| scorer.score(&events, &table, 0)).map_err(raise)?;
        score.check_sim_hits().map_err(raise)?;
        keep(batch);
        score
    };
    if wants_matches {
        score.check_has_matches().map_err(raise)?;
    }
    Ok((score.to_json().to_string(), matches))
}

/// The table of those columns of a `ferreco._inputs.InMemory` that are among the `inputs`.
fn chosen<'py>(events: &Bound<'py, PyAny>, job: &Job, inputs: &[&str]) -> PyResult<Bound<'py, PyAny>> {
    let names = events.getattr("names")?.extract()?;
    events.call_method1("table", (wanted(job, inputs, names),))
}

/// Writes a calibration, and gives its report as JSON with the numbers of the events that were of no use.
#[pyfunction]
#[allow(clippy::too_many_arguments)]
pub fn calibrate(
    algorithm: &Algorithm,
    events: &Bound<PyAny>,
    output: PathBuf,
    geometry: &Bound<PyAny>,
    copies: HashMap<PathBuf, PathBuf>,
    columns: HashMap<String, String>,
    options: &str,
    force: bool,
) -> PyResult<(String, Vec<(&'static str, u64)>)> {
    let py = events.py();
    let options = Settings::parse(options).and_then(|options| options.resolve(&TrainingOptions::default()));
    let files = events.extract::<Vec<PathBuf>>().ok();
    let (inner, job, settings) = algorithm.parts();
    let job = Job {
        inputs: files.clone().unwrap_or_default(),
        renames: job.renames.overlaid(&Renames::from_iter(columns)),
        ..job.clone()
    };
    let read = job.inputs.iter().map(PathBuf::as_path).chain(algorithm.originals());
    let target = Target::new(&output, force, read).map_err(raise)?;
    let geometry = geometry_of(geometry, &Renames::default())?;
    let settings = with_copies(settings.clone(), copies);
    let trainer = py.detach(|| Trainer::new(inner, &geometry, &settings, options?)).map_err(raise)?;
    let (calibration, unused) = if files.is_some() {
        interruptibly(py, |progress| trainer.run(&job, progress))?
    } else {
        let batches = job.batches(&batches(&chosen(events, &job, &trainer.inputs())?)?, None).map_err(raise)?;
        interruptibly(py, |progress| trainer.run_batches(&job, batches, progress))?
    };
    target.write_text(&calibration.to_toml()).map_err(raise)?;
    Ok((serde_json::json!(calibration.report).to_string(), unused.iter().collect()))
}
