//! The files of TrackML, ACTS and ColliderML, turned into our columns as they are read.
//!
//! A layout is known by its columns. All of them have lengths in mm and momenta in GeV, and keep the truth in further
//! files, which are read only if it is wanted.

mod acts_csv;
mod detectors;
mod digitization;
mod event;
mod event_file;
mod planes;
mod sensor_id;
mod shards;
mod trackml;

use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
pub(crate) use detectors::{is_detectors, sensor_table};
use event_file::EventFile;
use ferreco_io::files::{self, Columns, TableFile};
use ferreco_io::labels::with_labels;
pub use planes::Planes;
pub(crate) use shards::particles_beside;

use crate::{Error, Renames, Result};

/// Whether to read the particles, and which hits they made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Truth {
    /// No.
    Unread,
    /// Yes.
    Read,
    /// Yes, and a hit that cannot be placed without the sensors stands at its true position, which is near enough.
    ForScore,
}

/// What is asked of a layout.
struct Request {
    truth: Truth,
    /// The sensors, for hits that are given in their sensor's own coordinates.
    planes: Option<Arc<Planes>>,
}

impl Request {
    fn wants_truth(&self) -> bool {
        self.truth != Truth::Unread
    }
}

/// Opens a file of events in any layout. These `columns` will be read, under our names.
pub(crate) fn open_events(
    path: &Path,
    columns: &[&str],
    renames: &Renames,
    planes: Option<&Arc<Planes>>,
) -> Result<Box<dyn TableFile>> {
    let truth = if columns.contains(&event::MAKER) { Truth::ForScore } else { Truth::Unread };
    let request = Request { truth, planes: planes.cloned() };
    let is_for_tracks = request.wants_truth() || columns.contains(&event::POSITION[0]);
    // Who names the columns of the hits has a layout of their own.
    let is_named = renames.pairs().any(|(ours, _)| ours.starts_with("hit_") || ours.starts_with("ph2_"));
    let converted = if is_for_tracks && !is_named { open(path, request)? } else { None };
    converted.map_or_else(|| files::open_events(path, Columns::Named(columns), renames), Ok)
}

/// All the events of a file. Those in one of these layouts get our columns, and any others keep theirs.
pub fn read_events(path: &Path, truth: Truth, planes: Option<Arc<Planes>>) -> Result<RecordBatch> {
    let Some(file) = open(path, Request { truth, planes })? else {
        return files::read_table(path, Columns::All, &Renames::default()).map(|table| table.batch);
    };
    let schema = file.schema();
    let rows = file.rows();
    let chunks = file.chunks((0..schema.fields().len()).collect(), 0..rows, 1);
    files::join(path, schema, chunks.map(|chunk| (chunk.load)()).collect::<Result<_>>()?)
}

/// The file with our columns, if it is in one of the layouts. No rows are converted yet.
fn open(path: &Path, request: Request) -> Result<Option<Box<dyn TableFile>>> {
    // The usual reader says what is wrong with a file that cannot be opened.
    let names = files::glance_at_names(path).unwrap_or_default();
    let has = |columns: &[&str]| columns.iter().all(|column| names.iter().any(|name| name == column));
    let numbers_events = with_labels(&[]).into_iter().any(|label| has(&[label]));
    let misplaced = |what: &str, instead: &str| Err(Error::file(path, format_args!("holds {what}; give {instead}")));
    Ok(Some(match () {
        () if has(&[event::POSITION[0]]) => return Ok(None),
        () if has(&shards::HITS) => shards::open(path, request)?,
        () if has(&["event_id", "particle_id", "pdg_id", "vx"]) => {
            return misplaced("particles", "the files of tracker hits: the particles are found from their names");
        }
        // Each of the other layouts has one event in a file, so such a table is someone's own.
        () if numbers_events => return Ok(None),
        () if has(&trackml::HITS) => EventFile::open(path, request, trackml::read),
        () if has(&acts_csv::MEASUREMENTS) => EventFile::open(path, request, acts_csv::read),
        () if has(&["geometry_id", "tx", "tpx"]) => {
            return misplaced("the true crossings of ACTS's simulation", "the files `event*-measurements.csv`");
        }
        () if has(&["hit_id", "particle_id"]) || has(&["vx", "px", "q"]) || has(&["hit_id", "ch0"]) => {
            let instead = "only TrackML's `event*-hits.csv` or ACTS's `event*-measurements.csv`: the truth is found \
                           beside them";
            return misplaced("truth or cells, and no measured hits", instead);
        }
        () => return Ok(None),
    }))
}
