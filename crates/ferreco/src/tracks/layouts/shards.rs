//! The tracker hits of ColliderML and of ACTS's `ParquetWriter`, which share one layout.
//!
//! A *shard* is a file with a row for each of some events. Their particles are in a shard of their own, in any order.

use std::ops::Range;
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use ferreco_io::files::{self, BatchSize, Batches, Chunk, Chunks, Columns, TableFile, Ticket};
use ferreco_io::table::flatten;

use super::event::{self, Event, NOISE, rows_by_key};
use super::{Request, sensor_id};
use crate::{Error, Invalid, Renames, Result, Table};

const NUMBER: &str = "event_id";
const PARTICLE_ID: &str = "particle_id";
pub const HITS: [&str; 7] = [NUMBER, "x", "y", "z", "volume_id", "layer_id", "surface_id"];
const PARTICLES: [&str; 11] =
    [NUMBER, PARTICLE_ID, "pdg_id", "charge", "vx", "vy", "vz", "px", "py", "pz", "vertex_primary"];
/// What ColliderML's production, its release and ACTS's examples call the hits and the particles in a path.
const WORDS: [(&str, &str); 8] = [
    ("reco.calo_hits", "truth.particles"),
    ("calo_hits", "particles"),
    ("reco.tracker_hits", "truth.particles"),
    ("tracker_hits", "particles"),
    ("sim_hits", "particles"),
    ("simhits", "particles"),
    ("hits", "particles"),
    ("reco", "truth"),
];
/// A sensor misses about one crossing in a hundred, so it is no chance if so many have no measured position.
const CROSSINGS_WITH_A_HIT: usize = 5;

/// Some columns of a shard.
struct Shard {
    path: PathBuf,
    columns: Vec<&'static str>,
}

impl Shard {
    fn file(&self) -> Result<Box<dyn TableFile>> {
        files::open_events(&self.path, Columns::Named(&self.columns), &Renames::default())
    }

    fn batches(&self, columns: &[&str], rows: Range<u64>) -> Result<Batches> {
        let size = BatchSize::FOR_CPU;
        Batches::new(self.file()?, &self.path, Columns::Named(columns), &Renames::default(), rows, size)
    }

    /// The numbers of all its events.
    fn numbers(&self) -> Result<Table> {
        let rows = self.file()?.rows();
        self.batches(&[NUMBER], 0..rows)?.exactly(rows as usize)?.load()
    }

    /// The right to each of these rows. None is decoded until it is loaded.
    fn tickets(&self, rows: Range<u64>) -> Result<Vec<Ticket>> {
        let mut batches = self.batches(&self.columns, rows.clone())?;
        rows.map(|_| batches.exactly(1)).collect()
    }
}

struct Converted {
    hits: Shard,
    file: Box<dyn TableFile>,
    /// With the truth: the particles, and their row for each event.
    particles: Option<(Shard, Vec<u64>)>,
}

pub(super) fn open(path: &Path, request: Request) -> Result<Box<dyn TableFile>> {
    let columns = HITS.into_iter().chain(request.wants_truth().then_some(PARTICLE_ID)).collect();
    let hits = Shard { path: path.to_owned(), columns };
    let particles = request.wants_truth().then(|| particles_of(&hits)).transpose()?;
    Ok(Box::new(Converted { file: hits.file()?, hits, particles }))
}

fn particles_of(hits: &Shard) -> Result<(Shard, Vec<u64>)> {
    let particles = Shard { path: particles_path(&hits.path)?, columns: PARTICLES.to_vec() };
    let rows = rows_in(&particles, &hits.numbers()?)?;
    Ok((particles, rows))
}

/// These `columns` of the particles of some `events`, which are from a file of calorimeter hits.
pub(crate) fn particles_beside(events: &Table, columns: &[String]) -> Result<Table> {
    let path = particles_path(events.file.as_deref().expect("the events are from a file"))?;
    let particles = Shard { path, columns: vec![NUMBER] };
    let rows = rows_in(&particles, events)?;
    let first = rows.iter().copied().min().unwrap_or(0);
    let end = rows.iter().max().map_or(0, |last| last + 1);
    let columns = Vec::from_iter(columns.iter().map(String::as_str));
    let span = particles.batches(&columns, first..end)?.exactly((end - first) as usize)?.load()?;
    Ok(span.take(&Vec::from_iter(rows.iter().map(|row| (row - first) as u32))))
}

/// The row among the `particles` of each of these `events`.
fn rows_in(particles: &Shard, events: &Table) -> Result<Vec<u64>> {
    let numbers = particles.numbers()?;
    let rows = rows_by_key(&numbers, NUMBER, &numbers.values::<u64>(NUMBER)?)?;
    let row_of = |number: &u64| {
        let lacking = || numbers.blame(Invalid::column(NUMBER, format_args!("lacks event {number}, which has hits")));
        rows.get(number).map(|&row| row as u64).ok_or_else(lacking)
    };
    events.values::<u64>(NUMBER)?.iter().map(row_of).collect()
}

/// The file whose path has the word for particles where that of the `hits` has theirs. The nearest one is taken, since
/// a folder further up may have such a word by chance.
fn particles_path(hits: &Path) -> Result<PathBuf> {
    let whole = std::path::absolute(hits).map_err(|error| Error::io(hits, error))?;
    let candidates = whole.ancestors().skip(1).map(|folder| {
        let within = whole.strip_prefix(folder).unwrap_or(&whole).to_string_lossy().into_owned();
        folder.join(WORDS.iter().fold(within, |path, (hits, particles)| path.replace(hits, particles)))
    });
    let problem = "has no file of particles, so its truth is not known: that must have the same path, with \
                   `particles` in place of `tracker_hits`, `calo_hits`, `simhits` or `hits`";
    candidates.filter(|path| *path != whole).find(|path| path.is_file()).ok_or_else(|| Error::file(hits, problem))
}

impl Converted {
    /// The right to the hits of each of these events, and to its particles.
    fn tickets(&self, rows: Range<u64>) -> Result<Vec<(Ticket, Option<Ticket>)>> {
        let hits = self.hits.tickets(rows.clone())?.into_iter();
        let Some((particles, places)) = &self.particles else { return Ok(hits.map(|hits| (hits, None)).collect()) };
        let places = &places[rows.start as usize..rows.end as usize];
        let first = places.iter().copied().min().unwrap_or(0);
        let end = places.iter().max().map_or(0, |last| last + 1);
        let particles = particles.tickets(first..end)?;
        Ok(hits.zip(places.iter().map(|place| Some(particles[(place - first) as usize].clone()))).collect())
    }
}

impl TableFile for Converted {
    fn schema(&self) -> SchemaRef {
        event::schema(true, self.particles.is_some(), self.file.schema().metadata().clone())
    }

    fn rows(&self) -> u64 {
        self.file.rows()
    }

    fn values_per_row(&self, _: &[usize]) -> u64 {
        self.file.values_per_row(&Columns::Named(&self.hits.columns).indices(&self.file.schema(), &Renames::default()))
    }

    fn chunks(self: Box<Self>, _: Vec<usize>, rows: Range<u64>, _: usize) -> Chunks {
        let schema = self.schema();
        let tickets = match self.tickets(rows) {
            Ok(tickets) => tickets,
            Err(error) => return Box::new(std::iter::once(Chunk { rows: 1, load: Box::new(|| Err(error)) })),
        };
        Box::new(tickets.into_iter().map(move |(hits, particles)| {
            let schema = schema.clone();
            let load = move || {
                let hits = hits.load()?;
                let particles = particles.as_ref().map(Ticket::load).transpose()?;
                let event = convert(&hits, particles.as_ref()).map_err(|error| hits.blame_event(0, error))?;
                Ok(event.into_batch(&schema))
            };
            Chunk { rows: 1, load: Box::new(load) }
        }))
    }
}

/// The lists of one event, as a table with a row for each hit or particle.
fn items(event: &Table) -> Result<Table> {
    let mut columns: Vec<(&str, _)> = Vec::new();
    for (field, column) in event.batch.schema_ref().fields().iter().zip(event.batch.columns()) {
        if field.name() != NUMBER {
            let items = flatten(field.name(), column).map_err(|fault| event.blame(fault))?.1;
            if let Some((first, like)) = columns.first() {
                let check = Invalid::check_length(field.name(), items.len(), first, arrow_array::Array::len(like));
                check.map_err(|fault| event.blame(fault))?;
            }
            columns.push((field.name(), items));
        }
    }
    Ok(event.holding(RecordBatch::try_from_iter(columns).map_err(|_| event.refusal("has no lists"))?))
}

fn convert(hits: &Table, particles: Option<&Table>) -> Result<Event> {
    let mut event = Event::new(Some(hits.values::<u64>(NUMBER)?[0]));
    let crossings = items(hits)?;
    // ACTS writes a row for each true crossing, and gives NaN to one that left no measurement.
    let x = crossings.values::<f32>("x")?;
    let measured = Vec::from_iter((0..crossings.rows() as u32).filter(|&row| !x[row as usize].is_nan()));
    if measured.is_empty() && crossings.rows() >= CROSSINGS_WITH_A_HIT {
        let problem = "is all NaN: ACTS writes measured positions only if its converter is given `inputClusters`";
        return Err(Invalid::column("x", problem).into());
    }
    let hits = if measured.len() == crossings.rows() { crossings } else { crossings.take(&measured) };
    event.add_positions(&hits)?;
    event.add(event::SENSOR, sensor_id::from_parts(&hits, ["volume_id", "layer_id", "surface_id"])?);
    event.add(event::ID, measured.into_iter().map(i64::from).collect());
    if let Some(particles) = particles {
        add_truth(&hits, &items(particles)?, &mut event)?;
    }
    Ok(event)
}

/// The writers leave some particles out, so a hit of one that is not listed counts as noise, as it does in ACTS.
fn add_truth(hits: &Table, particles: &Table, event: &mut Event) -> Result<()> {
    let rows = rows_by_key(particles, PARTICLE_ID, &particles.values::<u64>(PARTICLE_ID)?)?;
    let maker = |id| rows.get(id).map_or(NOISE, |&row| row as i32);
    event.add(event::MAKER, hits.values::<u64>(PARTICLE_ID)?.iter().map(maker).collect());
    let collisions = particles.has("vertex_primary").then(|| particles.values::<u32>("vertex_primary")).transpose()?;
    event.add_particles(particles, "charge", "pdg_id", collisions.map(|collisions| collisions.to_vec()))
}
