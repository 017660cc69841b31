//! Whole events through the toy tracker.

mod candidates;
mod extremes;
mod plausible;
mod shortcuts;
mod thresholds;

use std::sync::LazyLock;

use ferreco_core::simd::{Level, level};
use ferreco_core::{GEV_PER_TESLA_CM, Invalid, Jagged, StageClock};

use crate::toy::{self, Particle};
use crate::*;

/// The path in xy from the beam to a seed's last hit.
const SEED_ARC: f64 = 15.0;
/// The hits of a seed.
const QUAD: [i32; 4] = [0, 1, 2, 3];

/// Four hits that no seed of another number has.
fn quad(number: i32) -> [i32; 4] {
    QUAD.map(|hit| 4 * number + hit)
}

/// The `cms` selection, with everything kept.
fn config() -> Config {
    Config { selection: Selection::Cms, keep: Keep::ALL.into(), ..Config::default() }
}

static TRACKER: LazyLock<Tracker> = LazyLock::new(|| {
    let mut tracker = toy::tracker(&config());
    tracker.derive_seed_map(&config());
    tracker
});

/// A finder for a configuration that leaves the tracker as it is.
fn finder(config: Config) -> Finder {
    Finder::new(TRACKER.clone(), &config).unwrap()
}

/// A negative particle from (0, 0, 1).
fn particle(pt: f64, eta: f64, phi: f64) -> Particle {
    Particle { start: [0.0, 0.0, 1.0], phi, eta, curvature: GEV_PER_TESLA_CM * 3.8 / pt }
}

/// It crosses one module in each of the six barrel layers.
fn central() -> Particle {
    particle(10.0, 0.02, -0.03)
}

#[derive(Clone, Debug, Default)]
struct Sample {
    hits: [Vec<f32>; 3],
    ids: Vec<u32>,
    /// The columns of real numbers, in the order of the fields of [`SeedColumns`].
    seeds: [Vec<f32>; 13],
    charges: Vec<i32>,
    algos: Vec<u32>,
    seed_hits: Jagged<i32>,
    hit_types: Jagged<i32>,
    beam_spot: Option<[f32; 3]>,
}

impl Sample {
    fn hit(&mut self, sensor: usize, at: [f32; 3]) {
        self.ids.push(TRACKER.sensors[sensor].id);
        self.hits.iter_mut().zip(at).for_each(|(column, value)| column.push(value));
    }

    /// A hit on the sensor whose centre is nearest.
    fn hit_at(&mut self, at: [f32; 3]) {
        let distance = |sensor: &usize| -> f32 {
            let sensor = TRACKER.sensors[*sensor];
            let offset = [0, 1, 2].map(|axis| at[axis] - sensor.centre[axis]);
            let height: f32 = (0..3).map(|axis| offset[axis] * sensor.normal[axis]).sum();
            1e4 * height * height + offset.iter().map(|part| part * part).sum::<f32>()
        };
        self.hit((0..TRACKER.sensors.len()).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap(), at);
    }

    /// The hits of a particle, exactly where it crosses.
    fn track(mut self, particle: Particle) -> Self {
        for (sensor, at) in particle.crossings(&TRACKER) {
            self.hit(sensor, at.map(|value| value as f32));
        }
        self
    }

    fn seed(mut self, particle: Particle, hits: &[i32]) -> Self {
        let pt = GEV_PER_TESLA_CM * 3.8 / particle.curvature.abs();
        let momentum = |phi: f64| [pt * phi.cos(), pt * phi.sin(), pt * particle.eta.sinh()];
        let last = momentum(particle.phi + particle.curvature * SEED_ARC);
        let errors = [0.0, particle.start[2], 0.02 * pt, 0.002];
        let values = [&momentum(particle.phi)[..], &errors, &particle.at(SEED_ARC), &last].concat();
        self.seeds.iter_mut().zip(values).for_each(|(column, value)| column.push(value as f32));
        self.charges.push(-particle.curvature.signum() as i32);
        self.algos.push(4);
        self.seed_hits.push(hits.iter().copied());
        self.hit_types.push(hits.iter().map(|_| 0));
        self
    }

    /// One particle, with its hits and its seed.
    fn single(particle: Particle) -> Self {
        Self::default().track(particle).seed(particle, &QUAD)
    }

    /// Particles of at least 0.7 GeV in a narrow sector, with their seeds, so that they make false combinations too.
    fn crowd(count: u32) -> Self {
        toy::particles(count, 0.016).zip(0..).fold(Self::default(), |sample, (mut particle, number)| {
            particle.phi = 3.0 + 0.1 * particle.phi;
            sample.track(particle).seed(particle, &quad(number))
        })
    }

    fn columns(&self) -> Columns<'_> {
        fn points(columns: &[Vec<f32>]) -> XyzColumns<'_> {
            XyzColumns { x: &columns[0], y: &columns[1], z: &columns[2] }
        }
        let seeds = SeedColumns {
            momentum: points(&self.seeds),
            dxy: &self.seeds[3],
            dz: &self.seeds[4],
            pt_error: &self.seeds[5],
            eta_error: &self.seeds[6],
            last_position: points(&self.seeds[7..]),
            last_momentum: points(&self.seeds[10..]),
            charge: &self.charges,
            algo: Some(&self.algos),
            hits: (&self.seed_hits).into(),
            hit_types: Some((&self.hit_types).into()),
        };
        Columns {
            hits: points(&self.hits),
            sensor_ids: &self.ids,
            seeds,
            beam_spot: self.beam_spot,
            ..Columns::default()
        }
    }

    fn try_in(&self, finder: &Finder, level: Level, work: &mut Workspace) -> Result<Results, Invalid> {
        let event = Event::new(self.columns(), finder.config())?;
        let mut results = Results::default();
        work.run(level, finder, &event, &mut results, &mut StageClock::default()).map(|()| results)
    }

    fn run(&self, finder: &Finder) -> Results {
        self.try_in(finder, level(), &mut Workspace::default()).unwrap()
    }
}

impl Results {
    /// The number of objects of a kind in the only event.
    fn count(&self, kind: Keep) -> u32 {
        self.kept[kind as usize].counts[0]
    }

    /// The kind and the seed of each candidate.
    fn chosen(&self) -> Vec<(Kind, i32)> {
        self.candidates.kinds.values.iter().copied().zip(self.candidates.seeds.iter().copied()).collect()
    }
}
