use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use ferreco::cells::KeptCells;
use ferreco::inspection::Collections;
use ferreco::{Device, Geometry, Job, Kind, Settings};
use ferreco_io::files::{Target, split_tree};
use ferreco_io::table::Renames;
use pyo3::prelude::*;

use crate::columns::{Table, batch, batches, wanted};
use crate::errors::raise;
use crate::waiting::interruptibly;

type Totals = Vec<(&'static str, u64)>;

/// An algorithm with its geometry, and the options of its runs.
#[pyclass(frozen)]
pub struct Algorithm {
    algorithm: Box<dyn ferreco::Algorithm>,
    job: Job,
    settings: Settings,
    /// The collections of hits that the settings name, in lower case.
    collections: Vec<String>,
    /// The user's files, wherever the working folder moves and whether or not copies were read. No run replaces them.
    originals: Vec<PathBuf>,
}

/// The fields of `ferreco._recipe.Recipe` that need no unpacking.
#[derive(FromPyObject)]
struct Recipe {
    kind: String,
    settings: String,
    device: String,
    threads: usize,
    columns: HashMap<String, String>,
    skip_bad_events: bool,
    originals: Vec<PathBuf>,
}

impl Algorithm {
    pub fn prepare(kind: Kind, geometry: &Geometry, settings: Settings, mut job: Job) -> ferreco::Result<Self> {
        let algorithm = job.prepare(kind, geometry, &settings)?;
        let description = algorithm.description();
        job = job.for_algorithm(&*algorithm);
        let originals = description.files.iter().filter_map(|name| split_tree(name).0.canonicalize().ok()).collect();
        let collections = ferreco::cells::Config::split(&settings)?.0.hits.collections;
        let collections = collections.iter().map(|name| name.to_lowercase()).collect();
        Ok(Self { algorithm, job, settings, collections, originals })
    }

    pub fn parts(&self) -> (&dyn ferreco::Algorithm, &Job, &Settings) {
        (&*self.algorithm, &self.job, &self.settings)
    }

    pub fn kept(&self) -> KeptCells {
        self.settings.kept().clone()
    }
}

/// A file, a table in memory, or None.
pub fn geometry_of(geometry: &Bound<PyAny>, renames: &Renames) -> PyResult<Geometry> {
    Ok(match geometry.extract() {
        Ok(path) => Geometry::Path(path, renames.clone()),
        _ if geometry.is_none() => Geometry::None,
        _ => Geometry::Table(ferreco::Table { renames: renames.clone(), ..batch(geometry)?.into() }),
    })
}

pub fn with_copies(settings: Settings, copies: HashMap<PathBuf, PathBuf>) -> Settings {
    copies.into_iter().fold(settings, |settings, (named, copy)| settings.with_copy(named, copy))
}

#[pymethods]
impl Algorithm {
    /// `like` is an algorithm on the same geometry, whose prepared cells are used again if they are what this one needs.
    #[new]
    fn new(
        recipe: Recipe,
        geometry: &Bound<PyAny>,
        config: Option<PathBuf>,
        copies: HashMap<PathBuf, PathBuf>,
        like: Option<&Self>,
    ) -> PyResult<Self> {
        let Recipe { kind, settings, device, threads, columns, skip_bad_events, originals } = recipe;
        let py = geometry.py();
        let renames = Renames::from_iter(columns);
        let geometry = geometry_of(geometry, &renames)?;
        let prepare = || {
            let from_file = config.as_deref().map(Settings::read).transpose()?.unwrap_or_default();
            let earlier = like.map_or(Ok(from_file), |like| Settings::parse(&like.settings()))?;
            let settings = with_copies(earlier.overlaid(Settings::parse(&settings)?), copies);
            let kept = like.filter(|like| like.settings.has_same_cells(&settings)).map(|like| like.kept().for_reuse());
            let settings = settings.keeping(kept.unwrap_or_else(KeptCells::empty_place));
            let job = Job { device: Device::open(&device)?, threads, renames, skip_bad_events, ..Job::default() };
            Self::prepare(Kind::named(&kind)?, &geometry, settings, job)
        };
        let mut prepared = py.detach(prepare).map_err(raise)?;
        prepared.originals.extend(originals);
        Ok(prepared)
    }

    /// The user's choices as TOML, with those of the `config` file.
    fn settings(&self) -> String {
        self.settings.to_string()
    }

    /// The geometry and the files that keys name, as they were named.
    fn files(&self) -> Vec<OsString> {
        let mut files = self.algorithm.description().files.clone();
        // Once each: a result may give the configuration and be a joined table too.
        for source in self.settings.sources() {
            if let Some(index) = files.iter().rposition(|file| file == source) {
                files.remove(index);
            }
        }
        files.into_iter().map(PathBuf::into_os_string).collect()
    }

    pub fn originals(&self) -> Vec<&Path> {
        self.originals.iter().map(PathBuf::as_path).collect()
    }

    fn geometry_counts(&self) -> Vec<(&'static str, u64)> {
        self.algorithm.description().counts.iter().collect()
    }

    fn metadata(&self) -> BTreeMap<String, String> {
        self.algorithm.description().metadata().into_iter().collect()
    }

    /// Those of `names` that are read; or all if a collection is missing, so that the error can list those that exist.
    fn wanted(&self, names: Vec<String>) -> Vec<String> {
        let read = wanted(&self.job, &self.algorithm.inputs(), names.clone());
        let is_found = |collection: &String| read.iter().any(|name| name.to_lowercase().starts_with(collection));
        if self.collections.iter().all(is_found) { read } else { names }
    }

    /// What is assumed about the collections of hits among these columns, whose metadata have these keys.
    fn assumptions(&self, names: Vec<String>, keys: Vec<String>) -> Vec<String> {
        Collections::among(names).with_keys(keys).assumptions(self.algorithm.description())
    }

    /// Those of `names` that number the events.
    fn labels(&self, names: Vec<String>) -> Vec<String> {
        wanted(&self.job, &[], names)
    }

    /// The number of events in a file, and the labels that its result would have.
    fn survey(&self, py: Python, file: PathBuf) -> PyResult<(u64, [bool; 3])> {
        let job = Job { inputs: vec![file], ..self.job.clone() };
        let survey =
            || Ok::<_, ferreco::Error>((job.count_events(&*self.algorithm)?, job.result_labels(&*self.algorithm)?));
        py.detach(survey).map_err(raise)
    }

    fn reconstruct(&self, events: &Bound<PyAny>, earlier: Option<&Bound<PyAny>>) -> PyResult<Table> {
        let py = events.py();
        let mut tables = batches(events)?;
        let earlier = earlier.map(batch).transpose()?;
        // Python has chosen the columns of a dictionary.
        if !events.get_item(0)?.is_instance_of::<pyo3::types::PyDict>() {
            let names = Vec::from_iter(tables[0].schema_ref().fields().iter().map(|field| field.name().clone()));
            let wanted = self.wanted(names.clone());
            let read = Vec::from_iter((0..names.len()).filter(|&index| wanted.contains(&names[index])));
            tables = tables.iter().map(|table| table.project(&read).expect("the indices are the table's")).collect();
        }
        let batches = self.job.batches(&tables, earlier.as_ref()).map_err(raise)?;
        let mut result: RecordBatch = if batches.len() == 1 {
            py.detach(|| self.job.run_batches(&*self.algorithm, batches, &|_, _| ControlFlow::Continue(())))
                .map_err(raise)?
        } else {
            interruptibly(py, |progress| self.job.run_batches(&*self.algorithm, batches, progress))?
        };
        // Most results have just the algorithm's metadata, of which Python keeps a copy.
        if !result.schema_ref().metadata().is_empty() {
            *result.schema_metadata_mut() = self.algorithm.description().metadata_of(result.schema_ref()).into();
        }
        Ok(Table(result))
    }

    #[pyo3(signature = (inputs, output, *, earlier, events, first_event, labels, ttree, force))]
    #[allow(clippy::too_many_arguments)]
    fn run(
        &self,
        py: Python,
        inputs: Vec<PathBuf>,
        output: PathBuf,
        earlier: Option<PathBuf>,
        events: Option<(u64, u64)>,
        first_event: u64,
        labels: [bool; 3],
        ttree: bool,
        force: bool,
    ) -> PyResult<(Totals, Vec<String>)> {
        let job = Job {
            inputs,
            earlier,
            events: events.map(|(start, end)| start..end),
            first_event,
            labels,
            ..self.job.clone()
        };
        let summary = interruptibly(py, |progress| {
            let target = Target::new(&output, force, self.originals())?;
            job.run(&*self.algorithm, target.as_ttree(ttree), progress)
        })?;
        Ok(([("events", summary.events)].into_iter().chain(summary.counts.iter()).collect(), summary.unchecked))
    }
}
