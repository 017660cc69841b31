//! Tracks from hits alone, in a tracker of single sensors.

use std::sync::LazyLock;

use ferreco_core::prelude::Records;
use ferreco_core::simd::{Level, level, levels};
use ferreco_core::vector::Vector;
use ferreco_core::{Jagged, SetupError, StageClock};

use super::scene::BEND;
use super::{CENTRAL, assert_is, state};
use crate::bins::rules::{BinRange, Entries, bins_between, entries_in};
use crate::fit_model::TrackState;
use crate::geometry::{Passive, PlacedSensor, Sensor};
use crate::kalman::rules::passive_along;
use crate::toy::{self, Particle, SINGLE_RADII};
use crate::{Columns, Config, Event, Finder, Results, Selection, Tracker, Workspace, XyzColumns};

/// A finder for particles that lose no energy.
pub(super) fn finder_with(change: impl FnOnce(&mut Config)) -> Finder {
    let mut config = Config { pt_min: 0.5, ..Config::default() };
    config.fit.energy_loss = 0.0;
    change(&mut config);
    Finder::new(toy::single_sensors(&config), &config).unwrap()
}

pub(super) static FINDER: LazyLock<Finder> = LazyLock::new(|| finder_with(|_| ()));

#[derive(Default)]
pub(super) struct Hits {
    pub xyz: [Vec<f32>; 3],
    pub sensors: Vec<u32>,
    errors: Option<[Vec<f32>; 2]>,
    /// The hits of each particle, from the inside out.
    of_particle: Jagged<i32>,
}

impl Hits {
    /// Adds the hits of a particle at the radii that are `wanted`.
    fn with(mut self, particle: Particle, wanted: impl Fn(f64) -> bool) -> Self {
        let tracker = FINDER.tracker();
        for (sensor, point) in particle.crossings(tracker).into_iter().filter(|(_, [x, y, _])| wanted(x.hypot(*y))) {
            self.of_particle.values.push(self.sensors.len() as i32);
            self.sensors.push(tracker.sensors[sensor].id);
            self.xyz.iter_mut().zip(point).for_each(|(axis, value)| axis.push(value as f32));
        }
        self.of_particle.end_row();
        self
    }

    pub(super) fn of(particles: impl IntoIterator<Item = Particle>) -> Self {
        particles.into_iter().fold(Self::default(), |hits, particle| hits.with(particle, |_| true))
    }

    fn run(&self, finder: &Finder, level: Level, given: &Jagged<i32>) -> Results {
        let [x, y, z] = &self.xyz;
        let columns = Columns {
            hits: XyzColumns { x, y, z },
            sensor_ids: &self.sensors,
            hit_errors: self.errors.as_ref().map(|[u, v]| [&u[..], &v[..]]),
            tracks: given.into(),
            ..Columns::default()
        };
        let mut results = Results::default();
        let event = Event::new(columns, finder.config()).unwrap();
        Workspace::default().run(level, finder, &event, &mut results, &mut StageClock::default()).unwrap();
        results
    }

    pub(super) fn results(&self, finder: &Finder) -> Results {
        self.run(finder, level(), &Jagged::default())
    }

    fn assert_each_particle_is_one_track(&self) {
        let results = self.results(&FINDER);
        let mut tracks = Vec::from_iter(results.candidates.hits.rows());
        tracks.sort();
        assert_eq!(tracks, Vec::from_iter(self.of_particle.rows()));
        assert_eq!(results.counts[0].limited, 0);
    }
}

#[test]
fn every_hit_is_found_in_its_order_with_those_on_overlapping_sensors() {
    let particles = Vec::from_iter(toy::particles(60, 0.012));
    let hits = Hits::of(particles.iter().copied());
    assert!(hits.of_particle.rows().any(|own| own.len() > SINGLE_RADII.len() + 2));
    hits.assert_each_particle_is_one_track();
    let tracks = hits.results(&FINDER).candidates;
    for (own, &fitted) in tracks.hits.rows().zip(&tracks.fitted) {
        assert_is(fitted, particles[hits.of_particle.rows().position(|row| row == own).unwrap()]);
        assert_eq!(fitted.ndof as usize, 2 * own.len() - 5);
    }
}

#[test]
fn any_one_layer_may_be_dead() {
    for dead in SINGLE_RADII {
        Hits::default().with(CENTRAL, |radius| (radius - dead).abs() > 1.0).assert_each_particle_is_one_track();
    }
}

#[test]
fn a_particle_made_beyond_the_inner_layers_is_found() {
    let displaced = Particle { start: [21.0, 1.0, 9.0], ..CENTRAL };
    let hits = Hits::default().with(displaced, |radius| radius > 22.0);
    hits.assert_each_particle_is_one_track();
}

#[test]
fn a_particle_well_below_the_threshold_is_not_written() {
    let count =
        |pt: f64| Hits::of([Particle { curvature: BEND / pt, ..CENTRAL }]).results(&FINDER).candidates.seeds.len();
    assert_eq!([count(0.35), count(0.52)], [0, 1]);
}

#[test]
fn the_errors_of_hits_replace_those_of_their_sensors() {
    let mut hits = Hits::of([CENTRAL]);
    // This is thirty standard deviations of the sensors, and one of the hits' own.
    hits.xyz[1].iter_mut().enumerate().for_each(|(hit, y)| *y += if hit % 2 == 0 { 0.04 } else { -0.04 });
    assert_ne!(hits.results(&FINDER).candidates.hits, hits.of_particle);
    hits.errors = Some([0.04, 0.02].map(|error| vec![error; hits.sensors.len()]));
    hits.assert_each_particle_is_one_track();
}

#[test]
fn a_given_list_in_any_order_gets_the_fit_of_the_found_track() {
    let hits = Hits::of([CENTRAL, Particle { eta: -2.2, phi: 1.0, ..CENTRAL }]);
    let found = hits.results(&FINDER).candidates;
    let backwards = |track: usize| found.hits[track].iter().rev().copied().collect();
    let lists = Jagged::from_iter([backwards(0), vec![3, 1], vec![], backwards(1)]);
    let given = hits.run(&finder_with(|config| config.selection = Selection::Given), level(), &lists).candidates;
    assert_eq!(given.fitted, [found.fitted[0], Default::default(), Default::default(), found.fitted[1]]);
    assert_eq!(Vec::from_iter(given.hits.rows()), [&found.hits[0], &[1, 3], &[], &found.hits[1]]);
}

#[test]
fn a_crowd_is_counted_and_gives_one_result_at_every_vector_width() {
    let jet = toy::particles(80, 0.004).map(|own| Particle {
        start: [0.0; 3],
        phi: own.phi / 100.0,
        eta: own.eta / 80.0,
        ..own
    });
    let hits = Hits::of(jet);
    assert!(hits.results(&FINDER).candidates.seeds.len() >= 76);
    let narrow = finder_with(|config| config.limits.seed_neighbours = 20);
    let first = hits.results(&narrow);
    assert!(first.counts[0].limited > 0);
    levels().into_iter().for_each(|(_, level)| assert_eq!(hits.run(&narrow, level, &Jagged::default()), first));
}

#[test]
fn a_crowd_gives_the_same_tracks_in_any_order_of_its_hits() {
    let jet = || {
        toy::particles(60, 0.004).map(|own| Particle {
            start: [0.0; 3],
            phi: own.phi / 100.0,
            eta: own.eta / 80.0,
            ..own
        })
    };
    let narrow = finder_with(|config| config.limits.seed_neighbours = 20);
    let [first, second] =
        [Hits::of(jet()), Hits::of(Vec::from_iter(jet()).into_iter().rev())].map(|hits| hits.results(&narrow));
    let momenta = |results: &Results| {
        std::collections::BTreeSet::from_iter(results.candidates.fitted.iter().map(|track| track.pt.to_bits()))
    };
    assert!(first.counts[0].limited > 0 && momenta(&first).len() > 20);
    assert_eq!(momenta(&first), momenta(&second));
}

#[test]
fn seeds_are_sought_about_the_stated_beam_spot() {
    let hits = Hits::of([Particle { start: [0.0, 0.003, -60.0], ..CENTRAL }]);
    assert!(hits.results(&FINDER).candidates.fitted.is_empty());
    assert_eq!(hits.results(&finder_with(|config| config.beam_spot[2] = -55.0)).candidates.hits, hits.of_particle);
}

/// A finder for those of the barrel's sensors that a function gives for each.
fn finder_of<const N: usize>(
    layers: u32,
    sensors: impl Fn(PlacedSensor) -> [PlacedSensor; N],
) -> Result<Finder, SetupError> {
    let whole = FINDER.tracker();
    let barrel = whole.sensors.iter().zip(&whole.places).filter(|(_, place)| !place.endcap && place.layer < layers);
    let placed = barrel
        .flat_map(|(&sensor, place)| sensors(PlacedSensor { sensor, layer: place.layer, ..PlacedSensor::default() }));
    Finder::new(Tracker::new(placed.collect(), false, FINDER.config()).unwrap(), FINDER.config())
}

#[test]
fn three_layers_make_a_track_in_a_tracker_of_three_and_two_are_refused() {
    let hits = Hits::default().with(CENTRAL, |radius| radius < 15.0);
    assert_eq!(hits.results(&finder_of(3, |sensor| [sensor]).unwrap()).candidates.hits, hits.of_particle);
    assert!(finder_of(2, |sensor| [sensor]).unwrap_err().to_string().contains("three layers"));
}

#[test]
fn the_faces_of_a_stereo_module_are_single_sensors() {
    let stacks = |angle: f32| {
        let finder = finder_of(3, |front| {
            let Sensor { id, centre, u, v, normal, .. } = front.sensor;
            let sum = |a: [f32; 3], times: f32, b: [f32; 3]| [0, 1, 2].map(|axis| a[axis] + times * b[axis]);
            let back = Sensor {
                id: id + 100_000,
                centre: sum(centre, 0.2, normal),
                u: sum(u, angle, v),
                v: sum(v, -angle, u),
                ..front.sensor
            };
            [front.sensor, back].map(|sensor| PlacedSensor { sensor, module: Some(id.into()), ..front })
        });
        finder.unwrap().tracker().modules.len()
    };
    assert!(stacks(0.001) > 0 && stacks(0.04) == 0);
}

#[test]
fn a_track_enters_a_cylinder_where_it_left_it() {
    for particle in toy::particles(20, 0.02) {
        let far = state(particle).propagated(60.0);
        let back = TrackState { tangent: far.tangent.times(-1.0), curvature: -far.curvature, ..far };
        let radius = state(particle).propagated(25.0).position.radius();
        assert!((back.arc_to_radius(radius, -1.0) - 35.0).abs() < 1e-3);
        assert!(back.arc_to_radius(70.0, -1.0) < 0.0);
    }
}

#[test]
fn passive_material_is_summed_with_its_slant_and_its_lever() {
    let passive = [
        Passive { r_min: 15.0, r_max: 15.0, z_min: -50.0, z_max: 50.0, material: 0.03 },
        Passive { r_min: 15.0, r_max: 15.0, z_min: 50.0, z_max: 90.0, material: 0.5 },
        Passive { r_min: 0.0, r_max: 30.0, z_min: 30.0, z_max: 30.0, material: 0.04 },
        Passive { r_min: 0.0, r_max: 90.0, z_min: 41.0, z_max: 41.0, material: 0.5 },
    ];
    // A step of 50 crosses the first cylinder half way with a slant of 5/3, and the first disk with a quarter to go and 5/4.
    let sums = passive_along(Records(&passive), Vector::new(0.0, 0.0, 0.0), Vector::new(0.0, 30.0, 40.0));
    let expected = [0.05 + 0.05, 0.05 / 2.0 + 0.05 / 4.0, 0.05 / 4.0 + 0.05 / 16.0];
    let found = [sums.thickness, sums.lever, sums.lever_squared];
    assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-7), "{found:?}");
}

#[test]
fn a_range_of_bins_wraps_round() {
    assert_eq!(bins_between(-0.1, 0.3, 4), BinRange { first: 3, end: 6 });
    assert_eq!(bins_between(0.9, 1.1, 4), BinRange { first: 3, end: 5 });
    assert_eq!(bins_between(-0.9, 1.9, 4), BinRange { first: 0, end: 4 });
    let entries = entries_in(BinRange { first: 3, end: 6 }, &[0, 10, 12, 15, 15, 18], 1, 4);
    let listed = |entries: Entries| Vec::from_iter((0..entries.count()).map(|step| entries.nth(step)));
    assert_eq!(listed(entries), [15, 16, 17, 10, 11, 12, 13, 14]);
}
