//! For tests: a small tracker, and exact helices through it, in 64 bits.

use std::f64::consts::TAU;

use crate::geometry::{PlacedSensor, Sensor};
use crate::{Config, Tracker};

const RADII: [f64; 6] = [24.0, 36.0, 50.0, 66.0, 84.0, 104.0];
const DISKS: [f64; 4] = [120.0, 150.0, 185.0, 225.0];
const HALF_SIZE: f64 = 5.0;
const GAP: f64 = 0.25;

/// A sensor of no size, lifted along its normal. On a disk, `facing` is the z of that normal.
fn on_ring([radius, phi, z]: [f64; 3], endcap: bool, facing: f64, lift: f64) -> Sensor {
    let (sin, cos) = phi.sin_cos();
    let (radial, axial) = ([cos, sin, 0.0], [0.0, 0.0, facing]);
    let (v, normal) = if endcap { (radial, axial) } else { (axial, radial) };
    Sensor {
        centre: [0, 1, 2].map(|axis| ([radius * cos, radius * sin, z][axis] + lift * normal[axis]) as f32),
        u: [-sin as f32, cos as f32, 0.0],
        v: v.map(|value| value as f32),
        normal: normal.map(|value| value as f32),
        ..Sensor::default()
    }
}

/// Six barrel layers to |z| = 100 and four disks a side, with macro-pixels inside a radius of 60 and strips outside.
pub fn tracker(config: &Config) -> Tracker {
    let mut sensors = Vec::new();
    let mut ring = |layer: usize, endcap: bool, radius: f64, z: f64| {
        let count = (1.1 * TAU * (radius + HALF_SIZE) / (2.0 * HALF_SIZE)).ceil();
        for index in 0..count as u32 {
            let module = sensors.len() as u64;
            for depth in [0.0, GAP] {
                let lift = depth + f64::from(index % 3) * 0.6;
                let sensor = Sensor {
                    id: sensors.len() as u32,
                    half_u: HALF_SIZE as f32,
                    half_v: HALF_SIZE as f32,
                    pitch_u: 0.01,
                    pitch_v: if radius < 60.0 && depth == 0.0 { 0.125 } else { 2.5 },
                    material: 0.015,
                    ..on_ring([radius, TAU * f64::from(index) / count, z], endcap, z.signum(), lift)
                };
                sensors.push(PlacedSensor {
                    sensor,
                    volume: 0,
                    layer: layer as u32 + 1,
                    module: Some(module),
                    endcap: Some(endcap),
                });
            }
        }
    };
    for (layer, radius) in RADII.into_iter().enumerate() {
        (0..20).for_each(|step| ring(layer, false, radius, 10.0 * f64::from(step) - 95.0));
    }
    for (layer, z) in DISKS.into_iter().enumerate() {
        for step in 0..8 {
            [-z, z].into_iter().for_each(|z| ring(layer, true, 28.0 + 10.0 * f64::from(step), z));
        }
    }
    let mut tracker = Tracker::new(sensors, false, config).unwrap();
    tracker.derive_connections(config);
    tracker
}

/// The radii of the barrel layers of [`single_sensors`], and the |z| of its disks.
pub const SINGLE_RADII: [f64; 9] = [3.0, 7.0, 12.0, 18.0, 26.0, 36.0, 50.0, 66.0, 82.0];
const SINGLE_DISKS: [f64; 5] = [112.0, 130.0, 150.0, 175.0, 205.0];

/// A tracker of single pixel sensors that overlap at their edges, with trapezoids on its disks. Each end is a volume of
/// its own, and all three volumes number their layers from 0.
pub fn single_sensors(config: &Config) -> Tracker {
    let mut sensors = Vec::new();
    let mut ring = |volume: u32, layer: usize, radius: f64, z: f64, half_u: f64, lift: f64| {
        let endcap = volume != 0;
        let widest = if endcap { radius + HALF_SIZE } else { radius };
        let count = 2.0 * (0.6 * TAU * widest / (2.0 * half_u)).ceil();
        for index in 0..count as u32 {
            let lift = lift + f64::from(index % 2) * 0.1;
            let sensor = Sensor {
                id: sensors.len() as u32,
                half_u: half_u as f32,
                taper: if endcap { 0.1 } else { 0.0 },
                half_v: 1.05 * HALF_SIZE as f32,
                pitch_u: 0.005,
                pitch_v: 0.02,
                material: 0.01,
                ..on_ring([radius, TAU * f64::from(index) / count, z], endcap, 1.0, lift)
            };
            sensors.push(PlacedSensor { sensor, volume, layer: layer as u32, module: None, endcap: None });
        }
    };
    for (layer, radius) in SINGLE_RADII.into_iter().enumerate() {
        for step in 0..20 {
            ring(0, layer, radius, 10.0 * f64::from(step) - 95.0, (0.2 * radius).min(5.0), f64::from(step % 2) * 0.2);
        }
    }
    for (layer, z) in SINGLE_DISKS.into_iter().enumerate() {
        for (step, (volume, z)) in (0..7).flat_map(|step| [(1, -z), (2, z)].map(|end| (step, end))) {
            ring(volume, layer, 15.0 + 10.0 * f64::from(step), z, 4.0, f64::from(step % 2) * 0.2);
        }
    }
    Tracker::new(sensors, false, config).unwrap()
}

/// A particle that neither scatters nor slows.
#[derive(Clone, Copy, Debug)]
pub struct Particle {
    pub start: [f64; 3],
    pub phi: f64,
    pub eta: f64,
    /// In 1/cm, positive for a turn anticlockwise, which a negative charge makes.
    pub curvature: f64,
}

impl Particle {
    /// Its position after an arc in xy.
    pub fn at(&self, arc: f64) -> [f64; 3] {
        let half = 0.5 * self.curvature * arc;
        let chord = 2.0 * half.sin() / self.curvature;
        let (sin, cos) = (self.phi + half).sin_cos();
        [self.start[0] + chord * cos, self.start[1] + chord * sin, self.start[2] + arc * self.eta.sinh()]
    }

    /// The sensors that it crosses within a quarter turn, in order, each with the point of crossing.
    pub fn crossings(&self, tracker: &Tracker) -> Vec<(usize, [f64; 3])> {
        let crossing = |(index, sensor): (usize, &Sensor)| {
            let centre = sensor.centre.map(f64::from);
            let along = |axis: [f32; 3], arc: f64| {
                let point = self.at(arc);
                (0..3).map(|k| (point[k] - centre[k]) * f64::from(axis[k])).sum::<f64>()
            };
            let mut arc = (centre[0] - self.start[0]).hypot(centre[1] - self.start[1]);
            if (self.start[2] + arc * self.eta.sinh() - centre[2]).abs() > 80.0 {
                return None;
            }
            for _ in 0..5 {
                let height = along(sensor.normal, arc);
                arc -= 1e-3 * height / (along(sensor.normal, arc + 1e-3) - height);
            }
            let on_it = [(sensor.u, sensor.half_u), (sensor.v, sensor.half_v), (sensor.normal, 1e-6)]
                .into_iter()
                .all(|(axis, half)| along(axis, arc).abs() < half.into());
            (on_it && arc > 0.0 && (self.curvature * arc).abs() < TAU / 4.0).then_some((arc, index))
        };
        let mut crossings: Vec<_> = tracker.sensors.iter().enumerate().filter_map(crossing).collect();
        crossings.sort_by(|a, b| a.0.total_cmp(&b.0));
        crossings.into_iter().map(|(arc, index)| (index, self.at(arc))).collect()
    }
}

/// Particles from the beam line that fill azimuth, |eta| < 2.3, |z| < 14 and curvatures up to `most` evenly.
pub fn particles(count: u32, most: f32) -> impl Iterator<Item = Particle> {
    (1..=count).map(move |n| {
        let [phi, eta, z, curvature] =
            [2.0, 3.0, 5.0, 7.0].map(|prime: f64| 2.0 * (prime.sqrt() * f64::from(n)).fract() - 1.0);
        Particle {
            start: [0.0, 0.0, 14.0 * z],
            phi: 0.5 * TAU * phi,
            eta: 2.3 * eta,
            curvature: f64::from(most) * curvature,
        }
    })
}
