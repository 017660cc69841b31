//! Two sensors as one module, with all that the cuts need to know about it.

use ferreco_core::Invalid;
use ferreco_core::prelude::*;

use super::sensor::dot;
use super::{Layer, Place, PlacedSensor, Sensor, cms};
use crate::Config;

/// The [`Module::shape`] of a barrel module that is parallel to the beam.
pub const FLAT: u32 = 0;
/// The [`Module::shape`] of a barrel module that leans towards the origin.
pub const TILTED: u32 = 1;
/// The [`Module::shape`] of a module on a disk.
pub const DISK: u32 = 2;

/// The [`Module::code`] of the first disk. The codes of a disk's modules without pixels are higher by the number of
/// disks.
pub const FIRST_DISK: u32 = 7;
const DISKS: u32 = 5;

/// The scattering angle in one radiation length at 1 GeV, from Highland's formula.
pub const HIGHLAND_GEV: f64 = 0.0136;
/// How many standard deviations of scattering upstream's cuts allow.
const SCATTERING_SIGMAS: f32 = 3.0;
/// How far from the beam line, in cm, upstream lets a mini-doublet or a segment point.
pub const BEAM_OFFSET: f32 = 0.1;

/// Two parallel sensors, a few millimetres apart.
///
/// CMS calls one of them *lower*: the one nearer to the origin, except in a tilted module, where it is the farther.
#[rule(pod)]
pub struct Module {
    /// Its index in [`Tracker::layers`](super::Tracker::layers).
    pub layer: u32,
    /// Its *layer code*, by which upstream's tables go: 1-6 in the barrel, 7-11 on the disks, and 12-16 there if it has
    /// no pixels.
    pub code: u32,
    /// 0 if it is flat, 1 if it is tilted, and 2 on a disk.
    pub shape: u32,
    /// 1 if its anchor sensor has finer cells than the other (a PS module), and 0 if they are alike (2S).
    pub has_pixels: u32,
    /// 1 if its anchor sensor is the lower one, and 0 if not.
    pub anchor_is_lower: u32,
    /// With `outward_y`, the unit vector in the xy plane that is normal to its precise direction.
    pub outward_x: f32,
    /// See `outward_x`.
    pub outward_y: f32,
    /// The sine of its angle to the beam: 0 if flat, and 1 on a disk.
    pub sin_tilt: f32,
    /// The cosine of that angle.
    pub cos_tilt: f32,
    /// The distance between its sensors.
    pub gap: f32,
    /// The length, not the width, of the anchor sensor's pixels or strips.
    pub pitch: f32,
    /// How far apart along the strips the hits of a mini-doublet may be.
    pub max_offset: f32,
    /// The angle allowed for multiple scattering at the least momentum.
    pub scattering: f32,
    /// The angle allowed for a start off the beam line.
    pub beam_offset: f32,
    /// The angle by which the unknown position along a pixel or strip blurs a tilted module's measure of direction,
    /// for each radian of that direction.
    pub tilt_blur: f32,
    /// Half the length of the anchor sensor's strips on a disk; 0 in the barrel and for pixels.
    pub half_strip: f32,
}

/// Whether a layer code is one of the barrel.
#[rule]
pub fn in_barrel(code: u32) -> bool {
    code < FIRST_DISK
}

/// Whether a layer code is that of a module on a disk that has strips only.
#[rule]
pub fn on_disk_strips(code: u32) -> bool {
    code >= FIRST_DISK + DISKS
}

/// The layer that a code stands for: 1-6 in the barrel, and 7-11 on the disks.
#[rule]
pub fn layer_of_code(code: u32) -> u32 {
    if on_disk_strips(code) { code - DISKS } else { code }
}

/// Whether a module's two sensors are turned against each other by over 5 mrad, as stereo strips are. The step between their
/// hits then tells the position along the strips and not a direction, so each counts as a single sensor.
pub(super) fn is_stereo(module: &[PlacedSensor]) -> bool {
    matches!(module, [a, b] if dot(a.sensor.u, b.sensor.v).abs() > 0.005)
}

/// The two sensors of a module.
pub(super) struct Stack {
    pub anchor: Sensor,
    pub partner: Sensor,
    pub place: Place,
    /// The number of its layer among the barrel layers of stacks, or among their disks, from 1.
    pub layer: u32,
    pub endcap: bool,
    shape: u32,
    anchor_is_lower: bool,
    gap: f32,
}

impl Stack {
    pub fn new(sensors: &[PlacedSensor]) -> Result<Self, Invalid> {
        let number = sensors[0].module.unwrap_or_default();
        let refuse = |problem: &str| Err(Invalid::column("module", format_args!("{number} {problem}")));
        let [first, second] = sensors else { return refuse(&format!("has {} sensors, not 2", sensors.len())) };
        let a = first.sensor;
        let b = second.sensor;
        let place = first.place();
        let endcap = place.endcap;
        if place != second.place() {
            return refuse("has its sensors in different layers");
        }
        if a.u[2].abs() >= 0.1 {
            return refuse("has a `uz` that is not near 0: a stack must measure the azimuth");
        }
        let outward = dot(a.centre, a.normal).signum();
        let beyond = outward * dot(std::array::from_fn(|axis| b.centre[axis] - a.centre[axis]), a.normal);
        // Parallel means within 2.5 degrees, and a gap is at least 10 micrometres.
        if dot(a.u, b.u).abs() < 0.999 || dot(a.normal, b.normal).abs() < 0.999 || beyond.abs() < 1e-3 {
            return refuse("is not two parallel sensors with a gap between them");
        }
        // A lean of under 0.6 degrees is taken for misalignment.
        let barrel_shape = if a.normal[2].abs() > 0.01 { TILTED } else { FLAT };
        let shape = if endcap { DISK } else { barrel_shape };
        let (lower, upper) = if (beyond > 0.0) != (shape == TILTED) { (a, b) } else { (b, a) };
        let anchor_is_lower = lower.pitch_v <= upper.pitch_v;
        let (anchor, partner) = if anchor_is_lower { (lower, upper) } else { (upper, lower) };
        // Whole micrometres: a difference of two centres carries their rounding.
        let gap = (beyond.abs() * 1e4).round() / 1e4;
        Ok(Self { anchor, partner, place, layer: first.layer, endcap, shape, anchor_is_lower, gap })
    }

    /// The radius in the barrel, and |z| on a disk.
    pub fn distance(&self) -> f32 {
        if self.endcap { self.anchor.centre[2].abs() } else { self.anchor.radius() }
    }

    pub fn module(&self, layers: &[Layer], is_cms: bool, config: &Config) -> Module {
        let Self { anchor, partner, shape, gap, .. } = *self;
        let layer = layers.partition_point(|layer| (layer.endcap, layer.number) < (self.endcap, self.layer));
        let has_pixels = anchor.pitch_v < partner.pitch_v;
        let Allowances { pitch, max_offset, scattering_gev, beam_offset } = match is_cms {
            true => cms::allowances(self.endcap, self.layer, has_pixels),
            false => self.allowances(has_pixels, layers[layer].distance, config),
        };
        let [x, y, _] = anchor.centre;
        let [ux, uy, _] = anchor.u;
        let sense = (uy * x - ux * y).signum() / (ux * ux + uy * uy).sqrt();
        let [nx, ny, nz] = anchor.normal;
        let (sin_tilt, cos_tilt) = match shape {
            FLAT => (0.0, 1.0),
            TILTED => (nz.abs(), (nx * nx + ny * ny).sqrt()),
            _ => (1.0, 0.0),
        };
        let on_disk = FIRST_DISK - 1 + self.layer.min(DISKS) + if has_pixels { 0 } else { DISKS };
        Module {
            layer: layer as u32,
            code: if self.endcap { on_disk } else { self.layer.min(FIRST_DISK - 1) },
            shape,
            has_pixels: has_pixels.into(),
            anchor_is_lower: self.anchor_is_lower.into(),
            outward_x: sense * uy,
            outward_y: -sense * ux,
            sin_tilt,
            cos_tilt,
            gap,
            pitch,
            max_offset,
            scattering: SCATTERING_SIGMAS * scattering_gev / config.pt_min as f32,
            beam_offset,
            tilt_blur: if shape == TILTED { 0.5 * pitch * sin_tilt / gap } else { 0.0 },
            half_strip: if shape == DISK && !has_pixels { 0.5 * pitch } else { 0.0 },
        }
    }

    /// What CMS tabulates for its own modules, from the sizes and the material of any other.
    fn allowances(&self, has_pixels: bool, layer_distance: f32, config: &Config) -> Allowances {
        let Self { anchor, partner, .. } = self;
        let steepest = (anchor.centre[2].abs() + anchor.half_v + config.luminous_half_length as f32) / anchor.radius();
        // The hits are apart by what a track covers along the strips within the gap, and by the lengths of their cells.
        // A module that is not flat roughly faces the origin, and a slope of 2 is a generous choice for it.
        let drift = self.gap * if self.shape == FLAT { steepest } else { 2.0 };
        Allowances {
            pitch: anchor.pitch_v,
            max_offset: drift
                + if has_pixels { 0.5 * (anchor.pitch_v + partner.pitch_v) } else { 1.5 * anchor.pitch_v },
            // Twice the module's own angle covers a slanted crossing and the material before it.
            scattering_gev: 2.0 * HIGHLAND_GEV as f32 * (anchor.material + partner.material).sqrt(),
            beam_offset: BEAM_OFFSET / layer_distance,
        }
    }
}

/// The tolerances of a module, named as in [`Module`].
pub(super) struct Allowances {
    pub pitch: f32,
    pub max_offset: f32,
    /// One standard deviation of the scattering angle at 1 GeV.
    pub scattering_gev: f32,
    pub beam_offset: f32,
}
