//! The tracker: four barrel layers and four disks at each end of pixels, inside six barrel layers and five disks at each
//! end of stacked modules.

use std::f64::consts::TAU;

use crate::helix::{Vector, azimuth, difference, dot, step};

const PIXEL_RADII: [f64; 4] = [3.3, 6.8, 10.8, 15.5];
const PIXEL_DISK_DISTANCES: [f64; 4] = [30.0, 40.0, 54.0, 72.0];
pub const PIXEL_HALF_LENGTH: f64 = 24.0;
pub const PIXEL_MATERIAL: f64 = 0.015;
const PIXEL_DISK_RINGS: usize = 4;

/// Each outer barrel layer's radius, and the gap between the sensors of its modules.
const BARREL: [(f64, f64); 6] = [(22.0, 0.26), (33.0, 0.22), (46.0, 0.2), (61.0, 0.2), (78.0, 0.2), (96.0, 0.2)];
const BARREL_HALF_LENGTH: f64 = 96.0;
const DISK_DISTANCES: [f64; 5] = [112.0, 137.0, 167.0, 202.0, 243.0];
const DISK_GAP: f64 = 0.4;
const DISK_OUTER_RADIUS: f64 = 102.0;
/// The outer disks reach in to this pseudorapidity, or to the least radius.
const DISK_ETA: f64 = 2.6;
const DISK_LEAST_RADIUS: f64 = 18.0;
/// Stacked modules whose centres lie within this radius have macro-pixels.
const MACRO_PIXEL_RADIUS: f64 = 55.0;
/// How far from a ring's middle a particle may cross a layer's middle, and still hit the ring.
const RING_REACH: f64 = 8.0;

/// A kind of module.
pub struct Design {
    pub volume: u8,
    pub half_width: f64,
    /// Along the strips.
    pub half_length: f64,
    pub pitch: f64,
    /// The length of the pixels or strips on each of its sensors, the inner one first.
    lengths: &'static [f64],
    /// Of each sensor with its supports, in radiation lengths.
    pub material: f64,
    /// By how much neighbours overlap, and how far they stand from their layer's middle to make room for that.
    overlap: f64,
    stagger: f64,
}

const PIXELS: Design = Design {
    volume: 1,
    half_width: 0.9,
    half_length: 2.0,
    pitch: 0.005,
    lengths: &[0.005],
    material: PIXEL_MATERIAL,
    overlap: 0.15,
    stagger: 0.1,
};
const MACRO_PIXELS_AND_STRIPS: Design = Design {
    volume: 2,
    half_width: 4.0,
    half_length: 4.0,
    pitch: 0.008,
    lengths: &[0.125, 2.0],
    material: 0.013,
    overlap: 0.6,
    stagger: 0.5,
};
const STRIPS: Design =
    Design { half_width: 5.0, pitch: 0.01, lengths: &[4.0, 4.0], material: 0.01, ..MACRO_PIXELS_AND_STRIPS };

impl Design {
    fn stacked_at(radius: f64) -> &'static Self {
        if radius < MACRO_PIXEL_RADIUS { &MACRO_PIXELS_AND_STRIPS } else { &STRIPS }
    }

    /// Every other module, and every other ring of a disk, stands further out.
    fn offset(&self, index: usize) -> f64 {
        if index.is_multiple_of(2) { -self.stagger } else { self.stagger }
    }

    /// The z of each ring of a barrel layer.
    fn barrel_rings(&self, half_length: f64) -> impl Iterator<Item = f64> {
        let rings = (half_length / self.half_length) as usize;
        (0..rings).map(move |ring| ((2 * ring + 1) as f64 - rings as f64) * self.half_length)
    }

    /// The radius and z of each ring of a disk, without end.
    fn disk_rings(&self, least_radius: f64, z: f64) -> impl Iterator<Item = (f64, f64)> {
        let first = least_radius + self.half_length;
        let spacing = 2.0 * self.half_length - self.overlap;
        (0..).map(move |ring| (first + ring as f64 * spacing, z + z.signum() * 2.0 * self.offset(ring)))
    }
}

pub struct Sensor {
    pub id: u32,
    pub centre: Vector,
    /// Across the strips, along them, and the normal.
    pub axes: [Vector; 3],
    pub design: &'static Design,
    /// Half of its width at the low end of its strips. At the other end it has that of its design.
    pub low_half_width: f64,
    pub strip_length: f64,
    pub is_endcap: bool,
    /// From 1, within its volume.
    pub layer: u8,
}

impl Sensor {
    /// Half of its width at a place along the strips.
    pub fn half_width_at(&self, v: f64) -> f64 {
        let Design { half_width, half_length, .. } = *self.design;
        half_width - (half_width - self.low_half_width) * (half_length - v) / (2.0 * half_length)
    }

    /// Where a point lies across and along the strips, if it is on the sensor or within `margin` of its edge.
    pub fn local(&self, point: Vector, margin: f64) -> Option<[f64; 2]> {
        let [u, v, _] = self.axes.map(|axis| dot(difference(point, self.centre), axis));
        (u.abs() < self.half_width_at(v) + margin && v.abs() < self.design.half_length + margin).then_some([u, v])
    }
}

/// Modules all round the beam, at one z in a barrel layer or at one radius on a disk.
struct Ring {
    position: f64,
    first_sensor: usize,
    modules: usize,
    sensors_in_module: usize,
}

/// A barrel layer, or one disk.
pub struct Layer {
    /// Its radius, or its |z|.
    pub distance: f64,
    rings: Vec<Ring>,
}

impl Layer {
    /// Whether it is a plain cylinder or disk of pixels, with no sensors.
    pub fn is_ideal(&self) -> bool {
        self.rings.is_empty()
    }

    /// The sensors of the modules round a point, whose z in the barrel, or radius on a disk, is `position`.
    pub fn sensors_near(&self, point: Vector, position: f64) -> impl Iterator<Item = usize> {
        let turns = azimuth(point) / TAU + 1.0;
        self.rings.iter().filter(move |ring| (ring.position - position).abs() < RING_REACH).flat_map(move |ring| {
            let before = (turns * ring.modules as f64) as usize;
            let first = move |module: usize| ring.first_sensor + ring.sensors_in_module * (module % ring.modules);
            [before, before + 1].map(first).into_iter().flat_map(|first| first..first + ring.sensors_in_module)
        })
    }
}

pub struct Layout {
    /// The two sensors of a stacked module follow each other, the inner one first.
    pub sensors: Vec<Sensor>,
    /// From the inside out.
    pub barrel: Vec<Layer>,
    /// Those at negative z, and those at positive z, each from the middle out.
    pub disks: [Vec<Layer>; 2],
}

impl Layout {
    /// The tracker whose pixel layers are ideal.
    pub fn new() -> Self {
        let ideal = |distances: [f64; 4]| Vec::from(distances.map(|distance| Layer { distance, rings: Vec::new() }));
        let disks = [PIXEL_DISK_DISTANCES; 2].map(ideal);
        let mut layout = Self { sensors: Vec::new(), barrel: ideal(PIXEL_RADII), disks };
        for (layer, (radius, gap)) in (1..).zip(BARREL) {
            let design = Design::stacked_at(radius);
            let rings = design.barrel_rings(BARREL_HALF_LENGTH);
            let rings = rings.map(|z| layout.add_ring(design, layer, radius, z, gap, false)).collect();
            layout.barrel.push(Layer { distance: radius, rings });
        }
        for (end, side) in [-1.0, 1.0].into_iter().enumerate() {
            for (layer, distance) in (1..).zip(DISK_DISTANCES) {
                let rings = STRIPS.disk_rings(DISK_LEAST_RADIUS.max(distance / DISK_ETA.sinh()), side * distance);
                let rings = rings.take_while(|&(radius, _)| radius < DISK_OUTER_RADIUS);
                let add = |(radius, z)| layout.add_ring(Design::stacked_at(radius), layer, radius, z, DISK_GAP, true);
                let rings = rings.map(add).collect();
                layout.disks[end].push(Layer { distance, rings });
            }
        }
        layout
    }

    /// The same tracker, with single sensors in its pixel layers.
    pub fn with_pixel_sensors(mut self) -> Self {
        for (index, radius) in PIXEL_RADII.into_iter().enumerate() {
            let add = |z| self.add_ring(&PIXELS, index as u8 + 1, radius, z, 0.0, false);
            self.barrel[index].rings = PIXELS.barrel_rings(PIXEL_HALF_LENGTH).map(add).collect();
        }
        for (end, side) in [-1.0, 1.0].into_iter().enumerate() {
            for (index, distance) in PIXEL_DISK_DISTANCES.into_iter().enumerate() {
                let rings = PIXELS.disk_rings(PIXEL_RADII[0], side * distance).take(PIXEL_DISK_RINGS);
                let add = |(radius, z)| self.add_ring(&PIXELS, index as u8 + 1, radius, z, 0.0, true);
                self.disks[end][index].rings = rings.map(add).collect();
            }
        }
        self
    }

    fn add_ring(&mut self, design: &'static Design, layer: u8, radius: f64, z: f64, gap: f64, is_endcap: bool) -> Ring {
        let Design { half_width, half_length, overlap, .. } = *design;
        let widest = radius + if is_endcap { half_length } else { design.stagger };
        let modules = 2 * (TAU * widest / (2.0 * half_width - overlap) / 2.0).ceil() as usize;
        let sensors_in_module = design.lengths.len();
        // So near the beam, rectangles would run into each other at their inner ends.
        let is_trapezoid = is_endcap && sensors_in_module == 1;
        let narrowing = if is_trapezoid { (half_width - overlap / 2.0) * 2.0 * half_length / widest } else { 0.0 };
        let low_half_width = half_width - narrowing;
        let first_sensor = self.sensors.len();
        for module in 0..modules {
            let (sin, cos) = (TAU * module as f64 / modules as f64).sin_cos();
            let (across, outward) = ([-sin, cos, 0.0], [cos, sin, 0.0]);
            let axes =
                if is_endcap { [across, outward, [0.0, 0.0, z.signum()]] } else { [across, [0.0, 0.0, 1.0], outward] };
            let number = self.sensors.last().map_or(0, |sensor| sensor.id / 10) + 1;
            for ((id, &strip_length), offset) in (10 * number + 1..).zip(design.lengths).zip([-gap / 2.0, gap / 2.0]) {
                let centre = step([radius * cos, radius * sin, z], axes[2], design.offset(module) + offset);
                self.sensors.push(Sensor { id, centre, axes, design, low_half_width, strip_length, is_endcap, layer });
            }
        }
        Ring { position: if is_endcap { radius } else { z }, first_sensor, modules, sensors_in_module }
    }
}
