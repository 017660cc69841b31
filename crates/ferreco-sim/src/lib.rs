//! A small built-in detector and its fast simulation, for demonstrations, tests and benchmarks.
//!
//! ```
//! use ferreco_sim::{Conditions, Sample, Simulation};
//!
//! let simulation = Simulation::new(Sample::Tracks, Conditions { pileup: 5.0, ..Conditions::default() })?;
//! let (sensors, events) = (simulation.geometry(), simulation.events(0..3)?);
//! assert_eq!(events.num_rows(), 3);
//! # Ok::<(), ferreco_io::Error>(())
//! ```

mod calorimeter;
mod collision;
mod columns;
mod helix;
mod random;
mod tracker;

use std::ops::Range;

use arrow_array::RecordBatch;
use calorimeter::{Calorimeter, gun_event};
use ferreco_core::check_range;
use ferreco_io::files::Target;
use ferreco_io::{Error, Result};
use random::Random;
use rayon::prelude::*;
use tracker::Tracker;

const MOST_PILEUP: f64 = 2000.0;
const MOST_MATERIAL: f64 = 10.0;
const MOST_KAONS: u32 = 1000;
/// About how much of the events is held in memory while a file is written.
const BATCH_BYTES: usize = 8 << 20;

/// What to simulate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Conditions {
    /// The mean number of soft collisions that overlay each signal collision.
    pub pileup: f64,
    /// With an event's number, this decides all that happens in it.
    pub seed: u64,
    /// The tracker's true material, as a multiple of what its sensor table says.
    pub material: f64,
}

impl Default for Conditions {
    fn default() -> Self {
        Self { pileup: 40.0, seed: 1, material: 1.0 }
    }
}

enum Detector {
    WholeCalorimeter(Calorimeter),
    SparseCalorimeter(Calorimeter),
    /// With the number of particles in each event.
    CalorimeterUnderGun(Calorimeter, usize),
    Tracker(Tracker),
}

/// A source of events for one algorithm.
pub struct Simulation {
    conditions: Conditions,
    kaons: u32,
    detector: Detector,
}

/// The algorithm that events are made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sample {
    /// Every cell of the calorimeter, with noise.
    Topo,
    /// Only its cells above a threshold.
    Pf,
    /// The cells that so many photons and pions strike, with their truth in EDM4hep's layout. There is no pile-up.
    Gun(usize),
    /// The outer tracker's hits, and seeds from ideal pixel layers.
    Tracks,
    /// The hits of the whole tracker, whose pixel layers have sensors, and no seeds.
    TracksFromHits,
}

impl Simulation {
    /// Builds the part of the detector that this algorithm reads.
    pub fn new(sample: Sample, conditions: Conditions) -> Result<Self> {
        let Conditions { pileup, material, .. } = conditions;
        check_range("pileup", pileup, 0.0..=MOST_PILEUP).map_err(Error::usage)?;
        check_range("material", material, 0.0..=MOST_MATERIAL).map_err(Error::usage)?;
        let detector = match sample {
            Sample::Topo => Detector::WholeCalorimeter(Calorimeter::new(pileup)),
            Sample::Pf => Detector::SparseCalorimeter(Calorimeter::new(pileup)),
            Sample::Gun(particles) => Detector::CalorimeterUnderGun(Calorimeter::new(0.0), particles),
            Sample::Tracks => Detector::Tracker(Tracker::with_seeds(material)),
            Sample::TracksFromHits => Detector::Tracker(Tracker::with_pixel_sensors(material)),
        };
        Ok(Self { conditions, kaons: 0, detector })
    }

    /// The same, with so many K0s in each signal collision, which decay to two charged pions.
    pub fn with_kaons(self, kaons: u32) -> Result<Self> {
        check_range("kaons", kaons, 0..=MOST_KAONS).map_err(Error::usage)?;
        Ok(Self { kaons, ..self })
    }

    /// The table of cells, whose noise includes the pile-up, or of sensors.
    pub fn geometry(&self) -> RecordBatch {
        match &self.detector {
            Detector::WholeCalorimeter(calorimeter)
            | Detector::SparseCalorimeter(calorimeter)
            | Detector::CalorimeterUnderGun(calorimeter, _) => calorimeter.table(),
            Detector::Tracker(tracker) => tracker.table(),
        }
    }

    /// The preset with which the algorithm reconstructs these events, if it needs one.
    pub fn preset(&self) -> Option<&'static str> {
        (!matches!(self.detector, Detector::Tracker(_))).then_some("generic")
    }

    fn event(&self, number: u64) -> RecordBatch {
        let mut random = Random::new(self.conditions.seed, number);
        let crossing = |random: &mut Random| collision::crossing(self.conditions.pileup, self.kaons, random);
        match &self.detector {
            &Detector::CalorimeterUnderGun(_, particles) => gun_event(particles, &mut random).into_batch(),
            Detector::WholeCalorimeter(calorimeter) => {
                calorimeter.whole_event(&crossing(&mut random), &mut random).into_batch()
            }
            Detector::SparseCalorimeter(calorimeter) => {
                calorimeter.sparse_event(&crossing(&mut random), &mut random).into_batch()
            }
            Detector::Tracker(tracker) => tracker.event(&crossing(&mut random), &mut random),
        }
    }

    /// The events with these numbers, one in each row, made on all threads.
    pub fn events(&self, numbers: Range<u64>) -> Result<RecordBatch> {
        let events: Vec<_> = numbers.into_par_iter().map(|number| self.event(number)).collect();
        let Some(first) = events.first() else { return Ok(self.event(0).slice(0, 0)) };
        let too_many = |error| Error::usage(format_args!("too many events for one table: {error}"));
        arrow_select::concat::concat_batches(first.schema_ref(), &events).map_err(too_many)
    }

    /// Writes the first `count` events, in bounded memory.
    pub fn write_events(
        &self,
        count: u64,
        target: Target,
        progress: impl Fn(u64, u64) -> std::ops::ControlFlow<()>,
    ) -> Result<()> {
        let sample = self.event(0);
        let rows = (BATCH_BYTES / sample.get_array_memory_size()).max(1);
        let mut stream = target.stream(sample.schema())?;
        for start in (0..count).step_by(rows) {
            let end = count.min(start.saturating_add(rows as u64));
            stream.write(self.events(start..end)?)?;
            if progress(end, count).is_break() {
                return Err(Error::Interrupted);
            }
        }
        stream.finish()
    }
}
