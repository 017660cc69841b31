use std::collections::HashMap;
use std::path::PathBuf;

use arrow_array::RecordBatch;
use ferreco::{Job, Settings};
use ferreco_inspect::score::{Cuts, score_files};
use ferreco_io::table::Renames;
use pyo3::prelude::*;

use crate::columns::{Table, batch, wanted};
use crate::errors::raise;
use crate::waiting::interruptibly;

/// The names of columns that the `tracks` record, with the `given` ones on top.
fn renames_for(tracks: &RecordBatch, given: &Renames) -> PyResult<Renames> {
    let recorded = Settings::recorded(tracks.schema_ref()).and_then(|settings| settings.split_renames());
    Ok(recorded.map_err(raise)?.0.overlaid(given))
}

#[pyfunction]
pub fn score_inputs(tracks: &Table, columns: HashMap<String, String>, names: Vec<String>) -> PyResult<Vec<String>> {
    let renames = renames_for(&tracks.0, &Renames::from_iter(columns))?;
    Ok(wanted(&Job { renames, ..Job::default() }, &ferreco_inspect::score::inputs(), names))
}

/// The figures as JSON and, for tables in memory, the matches.
#[pyfunction]
pub fn score(
    events: &Bound<PyAny>,
    tracks: &Bound<PyAny>,
    columns: HashMap<String, String>,
    cuts: &str,
) -> PyResult<(String, Option<Table>)> {
    let py = events.py();
    let renames = Renames::from_iter(columns);
    let cuts = Settings::parse(cuts).and_then(|cuts| cuts.resolve(&Cuts::default())).map_err(raise)?;
    let files = (events.extract::<Vec<PathBuf>>(), tracks.extract::<PathBuf>());
    let (score, matches) = if let (Ok(events), Ok(tracks)) = files {
        let job = Job { renames, ..Job::new(events) };
        (interruptibly(py, |progress| score_files(&job, &tracks, &cuts, None, progress))?, None)
    } else {
        let tracks: ferreco::Table = batch(tracks)?.into();
        let events = ferreco::Table { renames: renames_for(&tracks.batch, &renames)?, ..batch(events)?.into() };
        renames.check_known(&ferreco_inspect::score::inputs()).map_err(raise)?;
        events.check_renames(|ours| renames.theirs(ours) != ours).map_err(raise)?;
        let (score, matches) =
            py.detach(|| ferreco_inspect::score::score(&events, &tracks, 0, &cuts)).map_err(raise)?;
        (score, Some(Table(matches)))
    };
    Ok((score.to_json().to_string(), matches))
}
