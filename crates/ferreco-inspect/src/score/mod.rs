//! Tracks against simulated truth: efficiency, fakes, duplicates, resolutions and pulls. [`clusters`] does the same
//! for clusters.

pub(crate) mod candidates;
pub mod clusters;
mod figures;
mod frame;
mod match_table;
mod matching;
pub(crate) mod origin;
mod report;
mod selection;
mod spread;
mod trackml;
mod truth;
mod vertices;

use std::path::Path;

use arrow_array::RecordBatch;
use candidates::CandidateColumns;
pub use candidates::TrackType;
pub use ferreco_track::LengthUnit;
pub use figures::{Figures, PARAMETERS, Rate, Score};
use frame::Frame;
use match_table::MatchTable;
use matching::Matching;
use origin::Origin;
pub use selection::{Axis, Cuts, Definitions, Selection};
pub use spread::{Spread, Statistics};
use truth::TruthColumns;
use vertices::VertexColumns;
pub use vertices::VertexFigures;

use ferreco::{Error, Events, Invalid, Job, Progress, Result, Settings, Table};
use ferreco_io::files::{self, Stream, Target};
use ferreco_io::table::words;

/// The event columns that scoring reads if they are there.
pub fn inputs() -> Vec<&'static str> {
    let mut names = [truth::INPUTS, matching::INPUTS, vertices::INPUTS, &ferreco::inspection::track_inputs()].concat();
    names.sort_unstable();
    names.dedup();
    names
}

/// Scores a batch of `tracks`, which has a row for each of the `events`. Also gives the match of each track and of
/// each particle, in a table whose `event` column counts from `first_event`.
pub fn score(events: &Table, tracks: &Table, first_event: u64, cuts: &Cuts) -> Result<(Score, RecordBatch)> {
    let sought_from = Settings::recorded(tracks.batch.schema_ref())?.get("pt_min")?;
    let selection = cuts.selection(Definitions::of(events)?, sought_from)?;
    if events.rows() != tracks.rows() {
        let problem = format!("there are {} events, but {} rows of tracks", events.rows(), tracks.rows());
        return Err(Error::usage(problem));
    }
    let frame = Frame::new(events, tracks, cuts, selection.definitions)?;
    let origin = Origin::new(events, tracks)?;
    let truth = TruthColumns::new(events)?;
    let found = CandidateColumns::new(tracks, frame.units.tracks)?;
    if frame.gev_per_cm.is_none() && !tracks.has("pt") {
        return Err(tracks.blame(Invalid::column("pt", "not found; state the field, so that the hits can tell it")));
    }
    let matching = Matching::new(events)?;
    let reasons = tracks.column("skip_reason").map(|column| words("skip_reason", column)).transpose();
    let reasons = reasons.map_err(|fault| tracks.blame(fault))?;
    let vertices = VertexColumns::new(events, tracks, frame.units)?;
    let mut score = Score { selection, lacks_field: frame.gev_per_cm.is_none(), ..Score::with_bins(cuts.finer) };
    score.lacks_collisions = vertices.is_none() && vertices::are_in(tracks);
    let mut table = MatchTable::default();
    for row in 0..events.rows() {
        if reasons.as_ref().is_some_and(|reasons| reasons[row].is_some_and(|reason| !reason.is_empty())) {
            score.skipped_events += 1;
            table.push(&Default::default(), &[], &selection);
            continue;
        }
        let in_events = |fault| events.blame_event(row, fault);
        let mut particles = truth.particles(row, &frame).map_err(in_events)?;
        let event = matching.event(row, particles.len(), frame.units).map_err(in_events)?;
        event.count_hits(&mut particles);
        let candidates = found.row(row, event.hit_count(), event.seed_count());
        let candidates = candidates.map_err(|fault| tracks.blame_event(row, fault))?;
        origin.check(row, &candidates)?;
        let matches = event.match_all(&candidates, &particles, &frame).map_err(in_events)?;
        score.add_event(&particles, &candidates, &matches);
        score.add_trackml(trackml::event_score(&event, &particles, &candidates));
        if let Some(vertices) = &vertices {
            let figures = score.vertices.get_or_insert_default();
            figures.add_event(&vertices.row(row)?, &particles, &selection).map_err(in_events)?;
        }
        table.push(&matches, &particles, &selection);
    }
    Ok((score, table.into_batch(first_event)))
}

/// Scores the file `tracks` against the events of `job`, or against those of them that it was made from, in bounded
/// memory. Writes the match of each track and each particle to `matches`. The events are read under the column names
/// that the result records, unless the job gives others.
pub fn score_files(
    job: &Job,
    tracks: &Path,
    cuts: &Cuts,
    matches: Option<Target>,
    progress: Progress,
) -> Result<Score> {
    let events = job.events.clone().map_or_else(|| files::recorded_events(tracks), |events| Ok(Some(events)))?;
    job.renames.check_known(&inputs())?;
    let recorded = Settings::recorded(&files::open(tracks)?.schema())?.split_renames()?.0;
    let job = Job { earlier: Some(tracks.to_owned()), events, renames: recorded.overlaid(&job.renames), ..job.clone() };
    let work = |events: &mut Events| {
        score(&events.table, events.earlier.as_ref().expect("the job has the tracks"), events.first_event, cuts)
    };
    let schema = MatchTable::default().into_batch(0).schema();
    let mut stream = matches.map(|target| target.stream(schema)).transpose()?;
    let mut total = Score::default();
    let collect = |(score, batch): (Score, _)| {
        if total.events > 0 && total.selection != score.selection {
            return Err(Error::usage("events with `hit_*` and with `ph2_*` have other definitions: score them apart"));
        }
        total.merge(&score);
        stream.as_mut().map_or(Ok(()), |stream| stream.write(batch))
    };
    job.for_each_batch(&inputs(), work, collect, progress)?;
    stream.map(Stream::finish).transpose()?;
    Ok(total)
}
