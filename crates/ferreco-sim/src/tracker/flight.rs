//! A charged particle's way out through the pixel detector and the outer tracker.

use super::layout::{Layer, Layout, PIXEL_HALF_LENGTH, PIXEL_MATERIAL};
use super::readout::Hit;
use crate::collision::{Particle, Shower};
use crate::helix::{Helix, Vector, difference, dot, radius, step};
use crate::random::Random;

/// Of the ideal pixel layers.
const PIXEL_DISK_RADII: std::ops::Range<f64> = 3.3..16.0;
/// Of the ideal pixel layers, in azimuth, and in z or r.
pub const PIXEL_RESOLUTION_CM: [f64; 2] = [0.001, 0.0018];

const HIT_EFFICIENCY: f64 = 0.99;
/// The chance in each radiation length that a hadron is absorbed.
const ABSORPTION: f64 = 0.2;
/// The least loss by ionisation in a radiation length of silicon.
const IONISATION_GEV: f64 = 0.036;
/// Cables and supports between the sensors, in radiation lengths. They act where the next sensor is crossed.
pub const SERVICES_PER_CM: f64 = 5e-4;
/// How far a straight line may stray from the helix within a layer.
const STRAIGHT_LINE_MARGIN_CM: f64 = 0.5;

/// Highland's width of the scattering angle in one plane, for this thickness in radiation lengths.
pub fn scattering_angle(thickness: f64, momentum: f64, beta: f64) -> f64 {
    0.0136 / (beta * momentum) * thickness.sqrt() * (1.0 + 0.038 * thickness.max(1e-5).ln())
}

pub struct Flight<'a> {
    pub layout: &'a Layout,
    /// The factor on every thickness.
    pub material: f64,
    pub random: &'a mut Random,
    pub particle: &'a Particle,
    pub index: i32,
    pub helix: Helix,
    pub hits: &'a mut Vec<Hit>,
    pub pixel_hits: Vec<Vector>,
}

impl Flight<'_> {
    /// Follows the particle until it leaves, turns back or stops, and gives its hits in ideal pixel layers.
    pub fn follow(mut self) -> Vec<Vector> {
        let layout = self.layout;
        let start = self.helix.position;
        let side = self.helix.slope.signum();
        let disks = &layout.disks[usize::from(side > 0.0)];
        let mut barrel = layout.barrel.iter().filter(|layer| layer.distance > radius(start)).peekable();
        let mut disks = disks.iter().filter(|layer| layer.distance > side * start[2]).peekable();
        loop {
            let to_barrel = barrel.peek().and_then(|layer| self.helix.arc_to_radius(layer.distance));
            let to_disk = disks.peek().map(|layer| self.helix.arc_to_disk(layer.distance));
            let (arc, is_disk, layer) = match (to_barrel, to_disk) {
                (Some(arc), to_disk) if to_disk.is_none_or(|to_disk| arc < to_disk) => (arc, false, barrel.next()),
                (_, Some(arc)) if arc < self.helix.arc_to_turning_point() => (arc, true, disks.next()),
                _ => return self.pixel_hits,
            };
            let survives = match layer.filter(|layer| !layer.is_ideal()) {
                Some(layer) => self.cross_modules(layer, arc, is_disk),
                None => self.cross_ideal_pixels(arc, is_disk),
            };
            if !survives {
                return self.pixel_hits;
            }
        }
    }

    fn cross_ideal_pixels(&mut self, arc: f64, is_disk: bool) -> bool {
        let there = self.helix.advanced(arc);
        let ([x, y, z], r) = (there.position, radius(there.position));
        if !(if is_disk { PIXEL_DISK_RADII.contains(&r) } else { z.abs() < PIXEL_HALF_LENGTH }) {
            return true;
        }
        let outward = [x / r, y / r, 0.0];
        let beam = [0.0, 0.0, 1.0];
        let (along, normal) = if is_disk { (outward, beam) } else { (beam, outward) };
        if self.random.chance(HIT_EFFICIENCY) {
            let [u, v] = PIXEL_RESOLUTION_CM.map(|sigma| self.random.normal(sigma));
            self.pixel_hits.push(step(step(there.position, [-y / r, x / r, 0.0], u), along, v));
        }
        self.pass_through(there, normal, PIXEL_MATERIAL)
    }

    fn cross_modules(&mut self, layer: &Layer, arc: f64, is_disk: bool) -> bool {
        let sensors = &self.layout.sensors;
        let middle = self.helix.advanced(arc);
        let (point, tangent) = (middle.position, middle.tangent());
        let on_the_way = |index: usize| {
            let (sensor, normal) = (&sensors[index], sensors[index].axes[2]);
            let further = dot(difference(sensor.centre, point), normal) / dot(tangent, normal);
            sensor.local(step(point, tangent, further), STRAIGHT_LINE_MARGIN_CM).map(|_| (arc + further, index))
        };
        let near = layer.sensors_near(point, if is_disk { radius(point) } else { point[2] });
        let mut ahead: Vec<_> = near.filter_map(on_the_way).collect();
        ahead.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut travelled = 0.0;
        for (guess, index) in ahead {
            let (sensor, [across, _, normal]) = (&sensors[index], sensors[index].axes);
            let met = self.helix.meet_plane(sensor.centre, normal, guess - travelled).filter(|&(_, arc)| arc > 0.0);
            let Some((there, arc)) = met else { continue };
            let Some(local) = sensor.local(there.position, 0.0) else { continue };
            if self.random.chance(HIT_EFFICIENCY) {
                let drift = dot(there.tangent(), across) / dot(there.tangent(), normal);
                self.hits.push(Hit::new(sensors, index, local, drift, self.index));
            }
            travelled += arc;
            if !self.pass_through(there, normal, sensor.design.material) {
                return false;
            }
        }
        true
    }

    /// Moves to a sheet of material, and scatters and slows in it. Gives whether the particle survives.
    fn pass_through(&mut self, there: Helix, normal: Vector, material: f64) -> bool {
        let stretch = there.stretch();
        let way = difference(there.position, self.helix.position);
        let sheet = material * stretch / dot(there.tangent(), normal).abs();
        let thickness = (self.material * (sheet + SERVICES_PER_CM * dot(way, way).sqrt())).min(1.0);
        let momentum = there.pt() * stretch;
        let mass = self.particle.species.mass_gev;
        let energy = momentum.hypot(mass);
        let beta = momentum / energy;
        // A kick by an angle moves both eta and phi by that angle times cosh(eta).
        let kick = scattering_angle(thickness, momentum, beta) * stretch;
        let [eta, phi] = [there.slope.asinh(), there.phi].map(|old| old + self.random.normal(kick));
        let left = energy - IONISATION_GEV * thickness / (beta * beta);
        let is_absorbed =
            self.particle.species.shower == Shower::Hadronic && self.random.chance(ABSORPTION * thickness);
        if left <= mass || is_absorbed {
            return false;
        }
        let pt = (left * left - mass * mass).sqrt() / eta.cosh();
        self.helix = Helix::new(there.position, pt, eta, phi, self.particle.charge);
        true
    }
}
