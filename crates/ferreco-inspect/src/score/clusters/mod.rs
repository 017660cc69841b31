//! Clusters against simulated truth: response, resolution, purity, completeness, splitting, merging and separation.

mod figures;
mod match_table;
mod options;
mod overlap;
mod report;
mod truth_moments;

use std::collections::BTreeSet;
use std::path::Path;

use arrow_array::RecordBatch;
use ferreco::cells::Config;
use ferreco::inspection::{ClusterColumns, Collections, ContributionColumns, ParticleColumns, View, Viewer};
use ferreco::{
    Argument, EnergyUnit, Error, Events, Geometry, Invalid, Job, Kind, Progress, Renames, Result, Settings, Table,
};
use ferreco_io::belonging::{check_numbers, check_record, fingerprint};
use ferreco_io::files::{self, Stream, Target};
use ferreco_io::metadata::{CELLS_KEY, GEOMETRY_KEY};
use ferreco_io::table::words;
pub use figures::{Figures, Group, Score};
use match_table::MatchTable;
pub use options::{Axis, Options};
use overlap::Overlap;
use truth_moments::TruthMoments;

/// Scores the clusters of one result, in any number of batches.
pub struct Scorer {
    kind: Kind,
    viewer: Viewer,
    options: Options,
    /// The names of the events' columns.
    renames: Renames,
    inputs: Vec<String>,
}

/// Where the clusters are, while the events are read from files.
#[derive(Clone, Copy)]
pub enum Clusters<'a> {
    /// In a file, which is streamed too.
    File(&'a Path),
    /// In memory, with a row for each event.
    Table(&'a Table),
}

impl Scorer {
    /// For a `result`, which need have no rows, that was made in this `geometry` and with these `settings`. The events
    /// are read under the column names that those record, with the `renames` on top.
    pub fn new(
        result: &Table,
        geometry: &Geometry,
        settings: &Settings,
        renames: &Renames,
        options: Options,
    ) -> Result<Self> {
        options.check()?;
        let kind = Kind::of_result(result)?;
        let all_renames = settings.split_renames()?.0.overlaid(renames);
        let viewer = Viewer::new(Config::split(settings)?.0, Some(&geometry.under_renames(&all_renames)))?;
        let for_table = |error: Error| error.advise("for the table that it was made with", Argument::Geometry);
        match viewer.cells() {
            Some(cells) => {
                check_record(result, CELLS_KEY, "rows")?;
                check_record(result, GEOMETRY_KEY, &fingerprint(cells)?).map_err(for_table)?;
            }
            None => check_record(result, CELLS_KEY, "hits").map_err(for_table)?,
        }
        let truth = options.truth();
        let inputs = [
            viewer.inputs(),
            ParticleColumns::inputs(&truth),
            ContributionColumns::inputs(viewer.collections(), &truth),
        ];
        let scorer = Self { kind, viewer, options, renames: all_renames, inputs: inputs.concat() };
        renames.check_known(&[scorer.inputs(), vec!["x", "y", "z", "sampling"]].concat())?;
        Ok(scorer)
    }

    /// The event columns that are read if they are there.
    pub fn inputs(&self) -> Vec<&str> {
        self.inputs.iter().map(String::as_str).collect()
    }

    /// The same for events that have `all` these collections, of which some are read only to check the options.
    pub fn inputs_among(&self, all: &Collections) -> Vec<String> {
        [self.inputs.clone(), ContributionColumns::further_inputs(all, &self.options.truth())].concat()
    }

    /// The names under which they are read.
    pub fn renames(&self) -> &Renames {
        &self.renames
    }

    /// The unit that the result records, else the events, else the options.
    fn unit(&self, events: &Table, result: &Table) -> Result<EnergyUnit> {
        let known = [result.recorded_energy_unit()?, events.recorded_energy_unit()?, self.options.energy_unit];
        let mut known = known.into_iter().flatten();
        let unit = known.next().ok_or_else(|| {
            let error = Error::usage("neither the clusters nor the events record their unit of energy");
            error
                .advise("", Argument::key("energy_unit", "\"MeV\""))
                .advise("", Argument::key("energy_unit", "\"GeV\""))
        })?;
        match known.find(|&other| other != unit) {
            Some(other) => Err(result.refusal(format_args!("is in {}, and not in {}", unit.name(), other.name()))),
            None => Ok(unit),
        }
    }

    /// Scores a batch of a `result`, which has a row for each of the `events`. Also gives the match of each cluster and
    /// each particle, in a table whose `event` column counts from `first_event`.
    pub fn score(&self, events: &Table, result: &Table, first_event: u64) -> Result<(Score, RecordBatch)> {
        if events.rows() != result.rows() {
            let problem = format!("there are {} events, but {} rows of clusters", events.rows(), result.rows());
            return Err(Error::usage(problem));
        }
        check_numbers(result, events)?;
        let unit = self.unit(events, result)?;
        let gev = EnergyUnit::GeV.per(unit);
        let truth = self.options.truth();
        let view_of = self.viewer.batch(events)?;
        let place_of = View::places(result);
        let particles = ParticleColumns::new(events, &truth, unit)?;
        let contributions = ContributionColumns::new(events, self.viewer.collections(), &truth)?;
        let clusters = ClusterColumns::new(self.kind, result)?;
        let calibrated = result.optional_lists::<f32>("calibrated_energy")?;
        let reasons = result.column("skip_reason").map(|column| words("skip_reason", column)).transpose();
        let reasons = reasons.map_err(|fault| result.blame(fault))?;

        let mut score = Score::new(self.options.clone(), contributions.is_some());
        if !score.has_hit_truth {
            score.dropped_column = ContributionColumns::dropped_column(events, self.viewer.collections());
        }
        let has_moments = contributions.as_ref().is_some_and(ContributionColumns::have_true_energies);
        let mut table = MatchTable::new(has_moments);
        for row in 0..events.rows() {
            if reasons.as_ref().is_some_and(|reasons| reasons[row].is_some_and(|reason| !reason.is_empty())) {
                score.skipped_events += 1;
                table.push(&Overlap::default(), Vec::new());
                continue;
            }
            let view = view_of(row, place_of(row).unwrap_or(first_event + row as u64))?;
            let particles = particles.row(row)?;
            let clustered = clusters.row(row, &view)?;
            let calibrated = calibrated.row(row).and_then(|energies| {
                let count = clustered.energy.len();
                Invalid::check_length("calibrated_energy", energies.map_or(count, <[f32]>::len), "cells", count)?;
                Ok(energies.map(|energies| Vec::from_iter(energies.iter().map(|&energy| gev * f64::from(energy)))))
            });
            let calibrated = calibrated.map_err(|fault| result.blame_event(row, fault))?;
            let raw = Vec::from_iter(clustered.energy.iter().map(|energy| gev * energy));
            let energies = figures::Energies { raw: &raw, calibrated: calibrated.as_deref() };
            score.add_event(&particles, energies);
            let Some(contributions) = &contributions else {
                table.push(&Overlap::default(), Vec::new());
                continue;
            };
            let mut contributions = contributions.row(row, &particles, view.own_hits)?;
            score.shared_cells.merge(&contributions.shared_cells);
            contributions.add_noise_hits(view.energy.len() - view.own_hits);
            let overlap = Overlap::new(&view, &clustered, &contributions, &particles, self.options.energy_min)?;
            score.add_matches(&overlap, &particles, energies, gev);
            let moments = has_moments.then(|| {
                TruthMoments::of_event(&view, &clustered, &contributions, &particles, self.options.out_angles)
            });
            table.push(&overlap, moments.transpose()?.unwrap_or_default());
        }
        Ok((score, table.into_batch(first_event)))
    }

    /// Scores `clusters` against the events of a `job`, or against those of them that a file was made from, in bounded
    /// memory. Writes the match of each cluster and each particle to `matches`, or else gives it to `keep`.
    pub fn score_files(
        &self,
        job: &Job,
        clusters: Clusters,
        mut matches: Option<Target>,
        mut keep: impl FnMut(RecordBatch) + Send,
        progress: Progress,
    ) -> Result<Score> {
        let mut job = Job { renames: self.renames.clone(), ..job.clone() };
        if let Clusters::File(path) = clusters {
            job.events = job.events.map_or_else(|| files::recorded_events(path), |events| Ok(Some(events)))?;
            job.earlier = Some(path.to_owned());
        }
        let unequal = |rows| Error::usage(format_args!("there are {rows} rows of clusters, but not as many events"));
        let work = |events: &mut Events| {
            let rows = events.first_event as usize..events.first_event as usize + events.table.rows();
            let result = match clusters {
                Clusters::File(_) => events.earlier.take().expect("the job has the clusters"),
                Clusters::Table(all) if rows.end > all.rows() => return Err(unequal(all.rows())),
                Clusters::Table(all) => Table {
                    batch: all.batch.slice(rows.start, rows.len()),
                    first_row: events.first_event,
                    ..all.clone()
                },
            };
            self.score(&events.table, &result, events.first_event)
        };
        let mut total = None::<(Score, _)>;
        let mut stream = None;
        let collect = |(score, batch): (Score, RecordBatch)| {
            let (sum, schema) =
                total.get_or_insert_with(|| (Score::new(self.options.clone(), score.has_hit_truth), batch.schema()));
            if sum.has_hit_truth != score.has_hit_truth || *schema != batch.schema() {
                return Err(Error::usage("the files of events have different kinds of truth: score them apart"));
            }
            sum.merge(&score);
            if let Some(target) = matches.take() {
                score.check_has_matches()?;
                stream = Some(target.stream(batch.schema())?);
            }
            match &mut stream {
                Some(stream) => stream.write(batch)?,
                None => keep(batch),
            }
            Ok(())
        };
        let mut inputs = BTreeSet::from_iter(self.inputs.iter().cloned());
        for path in job.inputs.iter().filter(|_| !self.options.sim_hits.is_empty()) {
            // A file that cannot be read is reported by the job.
            inputs.extend(Collections::in_file(path).iter().flat_map(|all| self.inputs_among(all)));
        }
        job.for_each_batch(&Vec::from_iter(inputs.iter().map(String::as_str)), work, collect, progress)?;
        let (total, _) = total.expect("a job gives at least one batch");
        if let Clusters::Table(all) = clusters
            && total.events + total.skipped_events != all.rows() as u64
        {
            return Err(unequal(all.rows()));
        }
        total.check_sim_hits()?;
        stream.map(Stream::finish).transpose()?;
        Ok(total)
    }
}
