//! One batch of events through an algorithm.

use arrow_array::RecordBatch;
use ferreco_io::belonging::check_earlier;
use ferreco_io::labels::with_labels;
use ferreco_io::renames::is_among;

use crate::{Algorithm, Counts, Error, Events, Kind, Renames, Result};

/// The columns that say what the given clusters or tracks of an algorithm are.
fn given_columns(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Topo => &["cells", "weights", "fractions", "seed"],
        Kind::Pf => &[],
        Kind::Tracks => &crate::tracks::given::IN_TRACKS,
    }
}

/// The result of a batch.
#[derive(Clone, Debug)]
pub struct Reconstructed {
    /// A row for each event. [`Description::metadata_of`](crate::Description::metadata_of) gives its whole metadata.
    pub batch: RecordBatch,
    /// Totals for a summary.
    pub counts: Counts,
}

/// Runs an algorithm on a batch of events, on the calling thread.
pub fn reconstruct(algorithm: &dyn Algorithm, events: &mut Events) -> Result<Reconstructed> {
    if events.earlier.is_some() && algorithm.description().kind == Kind::Pf {
        return Err(Error::usage("only `topo` can start from given clusters"));
    }
    apply_renames(algorithm, events)?;
    if let Some(earlier) = &events.earlier {
        check_earlier(earlier, &events.table, events.first_event)?;
    }
    let mut output = events.complete(|events| algorithm.run(events))?;
    let counts = std::mem::take(&mut output.counts);
    let mut batch = output.into_batch();
    for (&key, &value) in &events.records {
        batch.schema_metadata_mut().insert(key.to_owned(), value.to_owned());
    }
    events.clock.lap("output");
    Ok(Reconstructed { batch, counts })
}

/// Refuses another name for a column that an algorithm does not read.
pub(crate) fn check_read_by(algorithm: &dyn Algorithm, renames: &Renames) -> Result<()> {
    let description = algorithm.description();
    let mut columns = algorithm.inputs();
    columns.extend(description.geometry_columns.iter().map(String::as_str));
    columns.extend(given_columns(description.kind));
    renames.check_known(&columns)
}

/// Gives the events an algorithm's names for columns, and refuses any name that it would not use.
fn apply_renames(algorithm: &dyn Algorithm, events: &mut Events) -> Result<()> {
    let description = algorithm.description();
    if description.renames.is_empty() && events.table.renames.is_empty() {
        return Ok(());
    }
    events.rename(description.renames.overlaid(&events.table.renames));
    check_read_by(algorithm, &events.table.renames)?;
    let inputs = with_labels(&algorithm.inputs());
    let is_in_geometry = |ours: &str| description.renamed_in_geometry.iter().any(|name| name == ours);
    let is_given = |ours: &str| given_columns(description.kind).contains(&ours);
    events.table.check_renames(|ours| is_among(ours, &inputs) && !is_in_geometry(ours) && !is_given(ours))?;
    events.earlier.as_ref().unwrap_or(&events.table).check_renames(is_given)
}
