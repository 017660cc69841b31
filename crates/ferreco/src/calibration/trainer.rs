//! Derives a calibration from events with one particle each.

use std::f32::consts::PI;
use std::ops::ControlFlow;

use ferreco_calibration::{Example, Refusal, Shower, ShowerKind, train};
use ferreco_core::check_range;
use ferreco_core::math::space::{Vector64, cross, dot, length, minus, radius};
use ferreco_core::math::{atan2, exp};
use ferreco_io::renames::is_among;
use ferreco_io::table::words;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Calibration;
use super::file::describe;
use super::sections::{CellReader, Detector};
use crate::cells::{self, view::Viewer};
use crate::clustered::ClusterColumns;
use crate::truth::{Particle, ParticleColumns, Species, TruthOptions};
use crate::{
    Algorithm, Counts, Error, Events, Geometry, Invalid, Job, Progress, Renames, Result, Settings, Table, reconstruct,
};

/// How far a particle's leading cluster may be from its direction in the polar angle. A solenoid's field changes that
/// angle by at most 0.22, for a particle that only just reaches the barrel.
const MOST_POLAR_ANGLE: f32 = PI / 6.0;

/// How to find each event's particle and its clusters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TrainingOptions {
    /// EDM4hep's collection of particles.
    pub particles: String,
    /// A cluster is the particle's if it lies within this distance of the line from the origin through the leading one.
    pub radius_mm: f64,
}

impl Default for TrainingOptions {
    fn default() -> Self {
        // Some five interaction lengths of a sampling calorimeter, which only stray neutrons pass.
        Self { particles: TruthOptions::default().particles, radius_mm: 1000.0 }
    }
}

impl TrainingOptions {
    fn truth(&self) -> TruthOptions {
        TruthOptions { particles: self.particles.clone(), ..TruthOptions::default() }
    }

    /// The other names of columns that are the algorithm's: all but those of the particles.
    pub fn without_truth(&self, renames: &Renames) -> Renames {
        let truth = ParticleColumns::inputs(&self.truth());
        let own =
            renames.pairs().filter(|(ours, _)| !is_among(ours, &Vec::from_iter(truth.iter().map(String::as_str))));
        own.map(|(ours, theirs)| (ours.to_owned(), theirs.to_owned())).collect()
    }
}

/// The examples in some events, and what became of the others.
#[derive(Default)]
struct Gathered {
    examples: Vec<Example>,
    counts: Counts,
    given_clusters: bool,
}

impl Gathered {
    fn merge(&mut self, later: Self) {
        self.examples.extend(later.examples);
        later.counts.iter().for_each(|(what, count)| self.counts.add(what, count));
        self.given_clusters |= later.given_clusters;
    }
}

/// Derives the calibration of an algorithm's clusters.
pub struct Trainer<'a> {
    algorithm: &'a dyn Algorithm,
    options: TrainingOptions,
    reader: CellReader,
    truth_inputs: Vec<String>,
}

impl<'a> Trainer<'a> {
    /// For an `algorithm` that was made of this `geometry` and these `settings`.
    pub fn new(
        algorithm: &'a dyn Algorithm,
        geometry: &Geometry,
        settings: &Settings,
        options: TrainingOptions,
    ) -> Result<Self> {
        let description = algorithm.description();
        let recorded = Settings::parse(&description.config)?;
        if description.kind == crate::Kind::Tracks {
            return Err(Error::usage("only the clusters of `topo` and `pf` are calibrated"));
        }
        if recorded.has("calibration") {
            return Err(Error::usage(
                "configuration: `calibration` has no effect on a training, which takes raw clusters",
            ));
        }
        check_range("radius_mm", options.radius_mm, 1.0..=1e7)?;
        let geometry = geometry.under_renames(&description.renames);
        let viewer = Viewer::new(cells::Config::split(settings)?.0, Some(&geometry))?;
        let detector = Detector::new(&viewer, recorded.get::<String>("noise")?.as_deref().unwrap_or("noise"))?;
        let reader = CellReader::new(viewer, detector, description.energy_unit)?;
        Ok(Self { algorithm, reader, truth_inputs: ParticleColumns::inputs(&options.truth()), options })
    }

    /// The event columns that are read if they are there.
    pub fn inputs(&self) -> Vec<&str> {
        self.algorithm.inputs().into_iter().chain(self.truth_inputs.iter().map(String::as_str)).collect()
    }

    /// Trains on the files of a `job`. Also gives the numbers of the events that were of no use.
    pub fn run(&self, job: &Job, progress: Progress) -> Result<(Calibration, Counts)> {
        let mut all = Gathered::default();
        let collect = |part| {
            all.merge(part);
            Ok(())
        };
        job.for_algorithm(self.algorithm).for_each_batch_of_any_names(
            &self.inputs(),
            |events| self.gather(events),
            collect,
            progress,
        )?;
        self.finish(all)
    }

    /// The same for the [`Job::batches`] of events in memory.
    pub fn run_batches(
        &self,
        job: &Job,
        mut batches: Vec<Events>,
        progress: Progress,
    ) -> Result<(Calibration, Counts)> {
        let total = batches.iter().map(|events| events.table.rows() as u64).sum();
        let work = |events: &mut Events| match progress(events.first_event, total) {
            ControlFlow::Break(()) => Err(Error::Interrupted),
            ControlFlow::Continue(()) => self.gather(events),
        };
        let parts: Vec<_> = job.thread_pool()?.install(|| batches.par_iter_mut().map(work).collect());
        let mut all = Gathered::default();
        for part in parts {
            all.merge(part?);
        }
        self.finish(all)
    }

    fn gather(&self, events: &mut Events) -> Result<Gathered> {
        let description = self.algorithm.description();
        let with_truth = events.table.clone();
        let own = self.options.without_truth(&with_truth.renames);
        with_truth.check_renames(|ours| own.theirs(ours) == ours)?;
        let particles = ParticleColumns::new(&with_truth, &self.options.truth(), description.energy_unit)?;
        events.table.renames = own;
        let result = Table::from(reconstruct(self.algorithm, events)?.batch);
        let reasons = result.column("skip_reason").map(|column| words("skip_reason", column)).transpose()?;
        let columns = ClusterColumns::new(description.kind, &result)?;
        let view_of = self.reader.viewer.batch(&events.table)?;
        let mut gathered = Gathered { given_clusters: events.earlier.is_some(), ..Gathered::default() };
        for row in 0..result.rows() {
            let is_skipped = reasons.as_ref().is_some_and(|reasons| reasons[row] != Some(""));
            let particle = match single_particle(&particles, row).map_err(|error| with_truth.blame_event(row, error)) {
                Ok(particle) if !is_skipped => particle,
                Err(error) if !events.skip_bad_events => return Err(error),
                _ => {
                    gathered.counts.add("bad events", 1);
                    continue;
                }
            };
            let kind = match particle.species() {
                Species::ChargedPion | Species::OtherHadron => ShowerKind::Hadronic,
                species if species.is_electromagnetic() => ShowerKind::Electromagnetic,
                _ => {
                    gathered.counts.add("particles that make no shower", 1);
                    continue;
                }
            };
            let view = view_of(row, events.first_event + row as u64)?;
            let clusters = self.reader.cells(&view, &columns.row(row, &view)?)?;
            let showers = self.showers_of(&particle, clusters.iter().map(|cells| Shower::new(cells)).collect());
            let event = events.first_event + row as u64;
            gathered.examples.push(Example { event, kind, energy: particle.energy_gev, showers });
        }
        Ok(gathered)
    }

    /// Those of an event's `showers` that its `particle` made. The rest of the detector would only add noise.
    fn showers_of(&self, particle: &Particle, mut showers: Vec<Shower>) -> Vec<Shower> {
        let is_ahead = |shower: &&Shower| {
            let flight = minus(shower.centre, particle.start);
            let polar_angle = atan2(radius(flight) as f32, flight.z as f32);
            particle.eta.is_none_or(|eta| (polar_angle - 2.0 * atan2(exp(-eta), 1.0)).abs() <= MOST_POLAR_ANGLE)
        };
        let leading = showers.iter().filter(is_ahead).max_by(|a, b| a.energy.total_cmp(&b.energy));
        let Some(axis) = leading.map(|shower| shower.centre) else { return Vec::new() };
        let is_near = |centre: Vector64| match dot(centre, axis) > 0.0 {
            true => length(cross(centre, axis)) <= self.options.radius_mm * length(axis),
            false => length(centre) <= self.options.radius_mm,
        };
        showers.retain(|shower| is_near(shower.centre));
        showers
    }

    fn finish(&self, Gathered { examples, counts, given_clusters }: Gathered) -> Result<(Calibration, Counts)> {
        let trained = train(&examples).map_err(|refusal| {
            Error::Refused(match &refusal {
                Refusal::Worse { report, .. } => {
                    format!("{refusal}. More particles may help. It {}", describe(report).trim_end())
                }
                _ => refusal.to_string(),
            })
        })?;
        let detector = self.reader.detector.clone();
        Ok((Calibration::new(self.algorithm.description(), given_clusters, detector, trained), counts))
    }
}

/// The one particle that the generator made in an event.
fn single_particle(columns: &ParticleColumns, row: usize) -> Result<Particle> {
    let mut particles = columns.row(row)?;
    particles.retain(|particle| particle.is_primary);
    let fault = |problem: String| Err(Invalid::column(columns.name(), problem).into());
    match particles[..] {
        [one] if one.energy_gev > 0.0 => Ok(one),
        [_] => fault("has a particle whose true energy is 0".to_owned()),
        _ => fault(format!("has {} primary particles, but a calibration needs one in each event", particles.len())),
    }
}
