//! The maps of a tracker, from the positions of its sensors alone.

mod connections;
mod seed_map;
#[cfg(test)]
mod tests;

use ferreco_core::math::{asin, atan2};

use super::{Sensor, Tracker};

impl Tracker {
    /// The anchor sensor of each module.
    pub(crate) fn anchors(&self) -> impl ExactSizeIterator<Item = &Sensor> + Clone {
        self.sensors[..2 * self.modules.len()].iter().step_by(2)
    }
}

impl Sensor {
    fn azimuth(&self) -> f32 {
        atan2(self.centre[1], self.centre[0])
    }

    /// How far its corners are from its centre in azimuth, at most.
    fn half_angle(&self) -> f32 {
        let [x, y, _] = self.centre;
        let corners = [(-1.0, -1.0), (-1.0, 1.0), (1.0, -1.0), (1.0, 1.0)].map(|(across, along): (f32, f32)| {
            let [dx, dy] = [0, 1].map(|axis| across * self.half_u * self.u[axis] + along * self.half_v * self.v[axis]);
            atan2(x * dy - y * dx, x * (x + dx) + y * (y + dy)).abs()
        });
        corners.into_iter().fold(0.0, f32::max)
    }
}

/// By how much a track from the beam line has moved in azimuth at a radius, or at its farthest if it turns back before.
fn drift(curvature: f32, radius: f32) -> f32 {
    asin((0.5 * curvature * radius).min(1.0))
}
