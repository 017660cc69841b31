//! A run over files: reading, reconstructing and writing overlap on all threads, in bounded memory.

mod in_memory;
mod in_order;
mod pending;
mod source;

use std::ffi::OsStr;
use std::num::NonZero;
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_schema::{FieldRef, Schema, SchemaRef};
pub(crate) use source::Source;

use crate::cells::collections::Collections;
use crate::seed_tally::SeedTally;
use crate::tracks::layouts::Planes;
use crate::{
    Algorithm, Counts, Description, Device, Error, Events, Geometry, Kind, Reconstructed, Result, Settings, reconstruct,
};
use ferreco_io::files::{BatchSize, Chore, Columns, TableWriter, Target, split_tree};
use ferreco_io::labels::with_labels;
use ferreco_io::table::Renames;

/// Which events to work on, and how.
#[derive(Clone, Debug, Default)]
pub struct Job {
    /// The files of events, in order.
    pub inputs: Vec<PathBuf>,
    /// A file with an earlier result for every event of the inputs, or for just `events`, such as the clusters to start from.
    pub earlier: Option<PathBuf>,
    /// The events to take, counted from 0 across the inputs; by default all.
    pub events: Option<Range<u64>>,
    /// The columns that have other names than ours.
    pub renames: Renames,
    /// The most threads to use. There is never more than one for each core, and 0 means that many.
    pub threads: usize,
    /// Where [`Self::prepare`] puts an algorithm, and what the size of a batch is chosen for.
    pub device: Device,
    /// What the result's `event` column calls the first event of the inputs, if they continue those of another job.
    pub first_event: u64,
    /// Which of `run`, `lumi` and `event_number` the result has even if no input does, to match another job's.
    pub labels: [bool; 3],
    /// Whether a bad event gives an empty row with a `skip_reason`, instead of an error.
    pub skip_bad_events: bool,
    /// The sensors that place hits which a file gives in their own coordinates. [`Self::for_algorithm`] fills it.
    #[doc(hidden)]
    pub planes: Option<Arc<Planes>>,
}

/// Is told how many events are done, out of how many, and may stop the run.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) -> ControlFlow<()> + Sync);

/// What a run found.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// The number of events.
    pub events: u64,
    /// The algorithm's totals, and then what it counts about the geometry.
    pub counts: Counts,
    /// What nobody stated and the data has not contradicted.
    pub assumptions: Vec<String>,
    /// Those of them that the data could not have contradicted.
    pub unchecked: Vec<String>,
}

impl Job {
    /// All the events in these files, on all cores.
    pub fn new(inputs: impl IntoIterator<Item: Into<PathBuf>>) -> Self {
        Self { inputs: inputs.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Builds an algorithm on the job's threads, for the job's device.
    pub fn prepare(&self, kind: Kind, geometry: &Geometry, settings: &Settings) -> Result<Box<dyn Algorithm>> {
        let settings = settings.clone().with_renames(&self.renames);
        let mut algorithm = self.thread_pool()?.install(|| kind.build(geometry, &settings))?;
        self.device.adopt(&mut *algorithm).map(|()| algorithm)
    }

    /// The same job, with the names that an algorithm's configuration gives the columns under its own.
    #[must_use]
    pub fn for_algorithm(&self, algorithm: &dyn Algorithm) -> Self {
        let Description { renames, planes, .. } = algorithm.description();
        Self { renames: renames.overlaid(&self.renames), planes: planes.clone(), ..self.clone() }
    }

    /// The indices in `schema` of the columns that are read for an algorithm with these `inputs`.
    pub fn columns_read(&self, inputs: &[&str], schema: &Schema) -> Vec<usize> {
        Columns::Named(&with_labels(inputs)).indices(schema, &self.renames)
    }

    /// The number of events that a run would take.
    pub fn count_events(&self, algorithm: &dyn Algorithm) -> Result<u64> {
        Source::new(&self.for_algorithm(algorithm), &algorithm.inputs()).map(|source| source.remaining())
    }

    /// Which of [`Self::labels`] the result of a run would have.
    pub fn result_labels(&self, algorithm: &dyn Algorithm) -> Result<[bool; 3]> {
        Source::new(self, &algorithm.inputs()).map(|source| source.labels)
    }

    /// Reconstructs the events into `target`, a row for each, in their order.
    pub fn run(&self, algorithm: &dyn Algorithm, target: Target, progress: Progress) -> Result<Summary> {
        let job = self.for_algorithm(algorithm);
        let mut description = algorithm.description().clone();
        description.add_renames(&job.renames);
        if let Some(name) = job.earlier.as_deref().and_then(|path| split_tree(path).0.file_name().map(OsStr::to_owned))
        {
            let key = if description.kind == Kind::Tracks { "ferreco.given_tracks" } else { "ferreco.given_clusters" };
            description.records.insert(key, name.to_string_lossy().into_owned());
        }
        target.spare(job.inputs.iter().chain(&job.earlier).chain(&description.files).map(PathBuf::as_path))?;
        target.check_table_name()?;
        let mut summary = Summary::default();
        let mut seed_tally = SeedTally::default();
        let mut sink = None::<(SchemaRef, Box<dyn TableWriter>)>;
        let work =
            |events: &mut Events| Ok((reconstruct(algorithm, events)?, events.table.file.clone(), events.seed_tally));
        let write = |(Reconstructed { batch, counts }, file, tally): (_, Option<Arc<PathBuf>>, _)| {
            seed_tally.merge(tally);
            summary.events += batch.num_rows() as u64;
            counts.iter().for_each(|(what, count)| summary.counts.add(what, count));
            let metadata = description.metadata_of(batch.schema_ref());
            let (schema, writer) = match &mut sink {
                Some(sink) => sink,
                unopened => {
                    let schema = Arc::new(Schema::new_with_metadata(batch.schema().fields().clone(), metadata.clone()));
                    unopened.insert((schema.clone(), target.writer(schema)?))
                }
            };
            if schema.fields() != batch.schema_ref().fields() {
                return Err(other_columns(&file.unwrap_or_default(), schema, batch.schema_ref(), description.kind));
            }
            if *schema.metadata() != metadata {
                let problem = "differs from the first input in its `length_unit`, its field or whether it gives tracks, so it \
                               needs its own output";
                return Err(Error::file(&file.unwrap_or_default(), problem));
            }
            writer.write(batch).map_err(|error| target.error(error))
        };
        let pool = self.thread_pool()?;
        let source = Source::new(&job, &algorithm.inputs())?;
        in_order::run(
            &pool,
            source,
            work,
            write,
            |chore: Chore| chore().map_err(|error| target.error(error)),
            progress,
        )?;
        seed_tally.check()?;
        let (_, writer) = sink.expect("a source gives at least one batch");
        pool.install(|| writer.finish()).map_err(|error| target.error(error))?;
        target.publish()?;
        description.counts.iter().for_each(|(what, count)| summary.counts.add(what, count));
        if let Some(first) = job.inputs.first().filter(|_| !description.collections.is_empty()) {
            summary.unchecked =
                Collections::in_file(first).map(|all| all.assumptions(&description)).unwrap_or_default();
        }
        summary.assumptions = [description.assumptions, summary.unchecked.clone()].concat();
        if seed_tally.has_seeds() {
            summary.assumptions.extend(description.assumptions_with_seeds);
        }
        Ok(summary)
    }

    /// Applies `work` to each batch of these `columns` on all threads, and gives its results to `collect` in order.
    pub fn for_each_batch<T: Send>(
        &self,
        columns: &[&str],
        work: impl Fn(&mut Events) -> Result<T> + Sync,
        collect: impl FnMut(T) -> Result<()> + Send,
        progress: Progress,
    ) -> Result<()> {
        let read = with_labels(columns);
        let work = |events: &mut Events| {
            // A cell table has an `id` too, and the other name may be meant for that one alone.
            let is_for_cells = |ours: &str| ours == "id" && (events.table.has("id") || events.table.has("cell"));
            events.table.check_renames(|ours| read.contains(&ours) && !is_for_cells(ours))?;
            work(events)
        };
        self.for_each_batch_of_any_names(columns, work, collect, progress)
    }

    /// The same, but it is left to `work` to refuse another name for a column that the events lack.
    pub(crate) fn for_each_batch_of_any_names<T: Send>(
        &self,
        columns: &[&str],
        work: impl Fn(&mut Events) -> Result<T> + Sync,
        mut collect: impl FnMut(T) -> Result<()> + Send,
        progress: Progress,
    ) -> Result<()> {
        let collect = |result| collect(result).map(|()| None);
        in_order::run(&self.thread_pool()?, Source::new(self, columns)?, work, collect, Ok, progress)
    }

    fn thread_count(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        if self.threads == 0 { cores } else { self.threads.min(cores) }
    }

    fn batch_size(&self, events: u64) -> Result<BatchSize> {
        self.device.batch_size(events, || self.thread_count())
    }

    pub(crate) fn thread_pool(&self) -> Result<rayon::ThreadPool> {
        let threads = self.thread_count();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        pool.map_err(|error| Error::usage(format_args!("cannot start {threads} threads: {error}")))
    }
}

/// The refusal of a `file` whose result has other columns than that of the `first` input.
fn other_columns(file: &Path, first: &Schema, own: &Schema, kind: Kind) -> Error {
    let is_shared =
        |field: &&FieldRef| [first, own].iter().all(|schema| schema.fields().iter().any(|other| other == *field));
    let differing = first.fields().iter().chain(own.fields()).filter(|field| !is_shared(field));
    let names = Vec::from_iter(differing.map(|field| format!("`{}`", field.name()))).join(", ");
    let mut problem =
        format!("gives other result columns than the first input does ({names}), so it needs its own output");
    if kind == Kind::Topo {
        problem += ", or a list of `moments` without those that need a column, such as `time`, which only one has";
    }
    Error::file(file, problem)
}
