//! Binary readout: a hit is the middle of the strips that fired.

use super::layout::Sensor;
use crate::helix::{Vector, step};

/// The depth in which charge is collected.
const ACTIVE_THICKNESS_CM: f64 = 0.02;

#[derive(Clone, Copy)]
pub struct Hit {
    pub sensor: usize,
    row: u16,
    /// The first and the last that fired.
    strips: [u16; 2],
    /// -1 for none.
    pub particle: i32,
}

impl Hit {
    /// The hit of a particle that crosses at `[u, v]`, moving `drift` across the strips for each cm of depth.
    pub fn new(sensors: &[Sensor], sensor: usize, [u, v]: [f64; 2], drift: f64, particle: i32) -> Self {
        let Sensor { design, strip_length, .. } = sensors[sensor];
        let index =
            |position: f64, half: f64, pitch: f64| ((position + half).min(2.0 * half - pitch / 2.0) / pitch) as u16;
        let reach = drift.abs() * ACTIVE_THICKNESS_CM / 2.0;
        let strips = [u - reach, u + reach].map(|u| index(u, design.half_width, design.pitch));
        Self { sensor, row: index(v, design.half_length, strip_length), strips, particle }
    }

    pub fn width(&self) -> u16 {
        self.strips[1] - self.strips[0] + 1
    }

    pub fn position(&self, sensors: &[Sensor]) -> Vector {
        let Sensor { centre, axes, design, strip_length, .. } = sensors[self.sensor];
        let u = (f64::from(self.strips[0]) + f64::from(self.width()) / 2.0) * design.pitch - design.half_width;
        let v = (f64::from(self.row) + 0.5) * strip_length - design.half_length;
        step(step(centre, axes[0], u), axes[1], v)
    }
}

/// Sorts hits by sensor, row and strip, and joins those that touch. The earlier particle keeps a joined hit.
pub fn merge(hits: &mut Vec<Hit>) {
    hits.sort_unstable_by_key(|hit| (hit.sensor, hit.row, hit.strips));
    hits.dedup_by(|next, hit| {
        let touches = (next.sensor, next.row) == (hit.sensor, hit.row) && next.strips[0] <= hit.strips[1] + 1;
        if touches {
            hit.strips[1] = hit.strips[1].max(next.strips[1]);
            hit.particle = std::cmp::min_by_key(hit.particle, next.particle, |particle| particle.cast_unsigned());
        }
        touches
    });
}
