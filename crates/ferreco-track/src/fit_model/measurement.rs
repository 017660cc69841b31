//! What the Kalman filter knows of a hit and of its sensor.

use ferreco_core::NONE;
use ferreco_core::lanes::Tile;
use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;

use crate::geometry::Sensor;

/// 1/√12: the standard deviation of a flat distribution of unit width, and so a sensor's resolution over its pitch.
pub const SIGMA_PER_PITCH: f32 = 0.288_675_13;
/// A hit is sought up to so many of its own standard deviations beyond a track's window.
pub const REACH_SIGMAS: f32 = 4.0;

/// One hit on a flat sensor, or a pair of hits on two parallel ones.
#[rule(pod)]
#[cfg_attr(feature = "gpu", derive(CubeTypeMut))]
pub struct Measurement {
    /// The position of the hit, or of the anchor hit of a pair.
    pub position: Vector,
    /// The step from there to the other hit of a pair; zero for one hit.
    pub to_partner: Vector,
    /// The unit vectors in the sensor's plane: `u` across the strips, and `v` along them.
    pub u: Vector,
    pub v: Vector,
    /// The resolution of one hit along each of them.
    pub sigma_u: f32,
    pub sigma_v: f32,
    /// The thickness of its sensors, in radiation lengths.
    pub material: f32,
    /// The density of unrelated measurements: per cm of u and of v, and for a pair also of the step in u between its hits.
    pub density: f32,
}

#[rule]
impl Measurement {
    #[inline(always)]
    pub fn is_pair(self) -> bool {
        self.to_partner.dot(self.to_partner) > 0.0f32
    }

    #[inline(always)]
    pub fn normal(self) -> Vector {
        self.u.cross(self.v)
    }
}

pub type MeasurementTile = Tile<Measurement, { size_of::<Measurement>() / 4 }>;

/// The hits that a measurement is made of, and where they are.
#[rule(pod)]
pub struct Source {
    /// Their indices in the event's input. One hit is its own anchor, and its partner is [`NONE`].
    pub anchor: u32,
    pub partner: u32,
    /// The indices of the anchor's sensor, and of that sensor's surface.
    pub sensor: u32,
    pub surface: u32,
}

impl Source {
    #[inline(always)]
    pub fn hits(self) -> impl Iterator<Item = u32> {
        [self.anchor, self.partner].into_iter().take(if self.partner == NONE { 1 } else { 2 })
    }
}

pub fn vector([x, y, z]: [f32; 3]) -> Vector {
    Vector { x, y, z }
}

/// What all the hits of a sensor share. Its `density` is that of one hit on the whole sensor.
pub fn sensor_template(sensor: &Sensor) -> Measurement {
    Measurement {
        position: vector(sensor.centre),
        to_partner: Vector::default(),
        u: vector(sensor.u),
        v: vector(sensor.v),
        sigma_u: SIGMA_PER_PITCH * sensor.pitch_u,
        sigma_v: SIGMA_PER_PITCH * sensor.pitch_v,
        material: sensor.material,
        density: 1.0 / sensor.area(),
    }
}

/// What all the mini-doublets of a module share. Its `density` is that of one mini-doublet in the whole module.
pub fn module_template(anchor: &Sensor, partner: &Sensor, gap: f32, most_curvature: f32) -> Measurement {
    let position = vector(anchor.centre);
    let radius = anchor.radius();
    // At this radius, tracks from the beam differ in direction by up to the curvature times the radius, counting both
    // charges. That spreads their step in u, in proportion to the distance in xy between the two hits.
    let step_range = gap * most_curvature * radius * (radius / position.dot(vector(anchor.normal)).abs()).min(1.0);
    let mean_pitch_u = (0.5 * (anchor.pitch_u * anchor.pitch_u + partner.pitch_u * partner.pitch_u)).sqrt();
    Measurement {
        sigma_u: SIGMA_PER_PITCH * mean_pitch_u,
        material: anchor.material + partner.material,
        density: 1.0 / (anchor.area() * step_range.max(anchor.pitch_u)),
        ..sensor_template(anchor)
    }
}
