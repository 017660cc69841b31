//! The layers as simple shapes, through which tracks are followed.

use std::collections::BTreeMap;

use ferreco_core::prelude::*;

use super::{REACH_SIGMAS, SIGMA_PER_PITCH, vector};
use crate::Tracker;
use crate::geometry::Sensor;

/// A thick cylinder round a barrel layer, or a thick disk round one end of an endcap layer.
#[rule(pod)]
pub struct Surface {
    /// 1 for a disk and 0 for a cylinder.
    pub disk: f32,
    /// The mean radius of a cylinder, or the mean z of a disk.
    pub middle: f32,
    /// Half of the range of that coordinate.
    pub half_depth: f32,
    /// Its edges: in z for a cylinder, and in radius for a disk.
    pub low: f32,
    pub high: f32,
    /// The most by which the azimuth of a hit can differ from that of its particle.
    pub phi_reach: f32,
    /// The mean thickness of its sensors or stacks, in radiation lengths.
    pub material: f32,
    /// The length of its shortest pixels or strips.
    pub cell_length: f32,
}

#[rule]
impl Surface {
    #[inline(always)]
    pub fn is_disk(self) -> bool {
        self.disk > 0.0f32
    }

    /// The coordinate of a point in which the surface has its edges.
    #[inline(always)]
    pub fn along(self, radius: f32, z: f32) -> f32 {
        if self.is_disk() { radius } else { z }
    }
}

/// The surfaces of a tracker, and the index among them of each sensor. The cylinders come first, from the inside out,
/// and then the disks, from the middle to both ends.
pub fn surfaces_of(tracker: &Tracker) -> (Vec<Surface>, Vec<u32>) {
    let mut layers = BTreeMap::<_, Vec<usize>>::new();
    for (index, (sensor, &place)) in tracker.sensors.iter().zip(&tracker.places).enumerate() {
        layers.entry((place, place.endcap && sensor.centre[2] < 0.0)).or_default().push(index);
    }
    let mut layers = Vec::from_iter(layers.into_iter().map(|((place, _), sensors)| {
        let surface = surface_round(tracker, &sensors, place.endcap);
        (surface, sensors)
    }));
    layers.sort_by(|(a, _), (b, _)| a.disk.total_cmp(&b.disk).then(a.middle.abs().total_cmp(&b.middle.abs())));
    let mut surface_of = vec![0; tracker.sensors.len()];
    for ((_, sensors), surface) in layers.iter().zip(0..) {
        sensors.iter().for_each(|&sensor| surface_of[sensor] = surface);
    }
    (layers.into_iter().map(|(surface, _)| surface).collect(), surface_of)
}

fn surface_round(tracker: &Tracker, sensors: &[usize], is_disk: bool) -> Surface {
    let widened = |[low, high]: [f32; 2], value: f32| [low.min(value), high.max(value)];
    let mut across = [f32::MAX, f32::MIN];
    let mut along = across;
    let mut phi_reach = 0.0f32;
    let mut cell_length = f32::MAX;
    let mut count = 0.0;
    // A pair stands where its anchor hit is.
    for &index in sensors.iter().filter(|&&index| !tracker.is_partner(index)) {
        let sensor = &tracker.sensors[index];
        for point in sensor.outline() {
            across = widened(across, if is_disk { point.z } else { point.r });
            along = widened(along, if is_disk { point.r } else { point.z });
        }
        phi_reach =
            phi_reach.max(phi_reach_of(sensor, [sensor.pitch_u, sensor.pitch_v].map(|pitch| SIGMA_PER_PITCH * pitch)));
        cell_length = cell_length.min(sensor.pitch_u.max(sensor.pitch_v));
        count += 1.0;
    }
    Surface {
        disk: is_disk.into(),
        middle: 0.5 * (across[0] + across[1]),
        half_depth: 0.5 * (across[1] - across[0]),
        low: along[0],
        high: along[1],
        phi_reach,
        material: sensors.iter().map(|&index| tracker.sensors[index].material).sum::<f32>() / count,
        cell_length,
    }
}

/// The [`Surface::phi_reach`] of a hit with these errors.
pub fn phi_reach_of(sensor: &Sensor, [sigma_u, sigma_v]: [f32; 2]) -> f32 {
    let centre = vector(sensor.centre);
    let radius = sensor.radius();
    let reach = |axis: [f32; 3], sigma: f32, half_width: f32| {
        // An axis that is radial in the middle of the sensor is not so at its edges.
        let sideways = centre.cross_xy(vector(axis)).abs() + half_width * vector(axis).radius();
        REACH_SIGMAS * sigma * sideways / (radius * radius)
    };
    reach(sensor.u, sigma_u, sensor.half_v) + reach(sensor.v, sigma_v, sensor.half_u)
}
