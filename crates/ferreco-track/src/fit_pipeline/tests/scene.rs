//! Events of exact helices in the toy tracker.

use std::sync::LazyLock;

use ferreco_core::simd::{Level, level};
use ferreco_core::{Jagged, StageClock};

use crate::toy::{self, Particle};
use crate::{Candidates, Columns, Config, Event, Finder, Results, SeedColumns, Selection, Workspace, XyzColumns};

/// The curvature at 1 GeV in 3.8 T.
pub const BEND: f64 = ferreco_core::GEV_PER_TESLA_CM * 3.8;
/// The arcs at which a seed has its hits.
pub const PIXELS: [f64; 4] = [3.0, 7.0, 11.0, 15.0];

pub fn finder(selection: Selection) -> Finder {
    finder_with(selection, |_| ())
}

pub fn finder_with(selection: Selection, change: impl Fn(&mut Config)) -> Finder {
    let mut config = Config { selection, ..Config::default() };
    config.fit.energy_loss = 0.0;
    change(&mut config);
    let mut tracker = toy::tracker(&config);
    if selection == Selection::Cms {
        tracker.derive_seed_map(&config);
    }
    Finder::new(tracker, &config).unwrap()
}

pub static FINDER: LazyLock<Finder> = LazyLock::new(|| finder(Selection::Fit));

#[derive(Clone, Default)]
pub struct Xyz(pub [Vec<f32>; 3]);

impl Xyz {
    fn push(&mut self, point: [f64; 3]) -> i32 {
        self.0.iter_mut().zip(point).for_each(|(axis, value)| axis.push(value as f32));
        self.0[0].len() as i32 - 1
    }

    fn points(&self) -> XyzColumns<'_> {
        XyzColumns { x: &self.0[0], y: &self.0[1], z: &self.0[2] }
    }
}

#[derive(Clone, Default)]
pub struct Scene {
    hits: Xyz,
    sensors: Vec<u32>,
    /// The layer of each outer hit.
    pub layers: Vec<u32>,
    pub pixels: Xyz,
    pub hide_pixels: bool,
    momenta: Xyz,
    last_positions: Xyz,
    last_momenta: Xyz,
    dxy: Vec<f32>,
    dz: Vec<f32>,
    pt_errors: Vec<f32>,
    eta_errors: Vec<f32>,
    charges: Vec<i32>,
    pub seed_hits: Jagged<i32>,
}

impl Scene {
    /// Adds a particle's hits in the `wanted` layers.
    pub fn hits(mut self, particle: Particle, wanted: impl Fn(u32) -> bool) -> Self {
        let tracker = FINDER.tracker();
        for (sensor, point) in particle.crossings(tracker) {
            let layer = tracker.modules[sensor / 2].layer;
            if wanted(layer) {
                self.hits.push(point);
                self.sensors.push(tracker.sensors[sensor].id);
                self.layers.push(layer);
            }
        }
        self
    }

    /// Moves each hit along its strip to the centre, as a sensor reports it.
    pub fn centre_on_strips(&mut self) {
        let tracker = FINDER.tracker();
        for (hit, &id) in self.sensors.iter().enumerate() {
            let sensor = &tracker.sensors[tracker.find_sensor(id).unwrap() as usize];
            let along: f32 = (0..3).map(|axis| (self.hits.0[axis][hit] - sensor.centre[axis]) * sensor.v[axis]).sum();
            let slide = ((along / sensor.pitch_v).floor() + 0.5) * sensor.pitch_v - along;
            (0..3).for_each(|axis| self.hits.0[axis][hit] += slide * sensor.v[axis]);
        }
    }

    /// Adds a seed with new pixel hits at these arcs.
    pub fn seed(mut self, particle: Particle, arcs: &[f64]) -> Self {
        let hits: Vec<_> = arcs.iter().map(|&arc| self.pixels.push(particle.at(arc))).collect();
        self.seed_on(particle, arcs[arcs.len() - 1], &hits)
    }

    /// Adds a seed on existing pixel hits. The particle must start at its closest approach to the beam.
    pub fn seed_on(mut self, particle: Particle, last_arc: f64, hits: &[i32]) -> Self {
        let pt = BEND / particle.curvature.abs();
        let [x, y, z] = particle.start;
        let momentum = |phi: f64| [pt * phi.cos(), pt * phi.sin(), pt * particle.eta.sinh()];
        self.momenta.push(momentum(particle.phi));
        self.last_momenta.push(momentum(particle.phi + particle.curvature * last_arc));
        self.last_positions.push(particle.at(last_arc));
        self.dxy.push((y * particle.phi.cos() - x * particle.phi.sin()) as f32);
        self.dz.push(z as f32);
        self.pt_errors.push(0.03 * pt as f32);
        self.eta_errors.push(0.002);
        self.charges.push(-particle.curvature.signum() as i32);
        self.seed_hits.push(hits.iter().copied());
        self
    }

    pub fn run(&self, finder: &Finder, level: Level, work: &mut Workspace) -> Results {
        let seeds = SeedColumns {
            momentum: self.momenta.points(),
            dxy: &self.dxy,
            dz: &self.dz,
            pt_error: &self.pt_errors,
            eta_error: &self.eta_errors,
            last_position: self.last_positions.points(),
            last_momentum: self.last_momenta.points(),
            charge: &self.charges,
            hits: (&self.seed_hits).into(),
            ..SeedColumns::default()
        };
        let pixel_hits = (!self.hide_pixels).then(|| self.pixels.points());
        let columns =
            Columns { hits: self.hits.points(), sensor_ids: &self.sensors, seeds, pixel_hits, ..Columns::default() };
        let event = Event::new(columns, finder.config()).unwrap();
        let mut results = Results::default();
        work.run(level, finder, &event, &mut results, &mut StageClock::default()).unwrap();
        results
    }

    pub fn results(&self, finder: &Finder) -> Results {
        self.run(finder, level(), &mut Workspace::default())
    }

    pub fn tracks(&self) -> Candidates {
        self.results(&FINDER).candidates
    }

    /// The layers of a track's mini-doublets.
    pub fn layers_of(&self, hits: &[i32]) -> Vec<u32> {
        hits.iter().step_by(2).map(|&hit| self.layers[hit as usize]).collect()
    }
}
