//! A sensor, and the checks on a row of a table of sensors.

use ferreco_core::Invalid;

/// No coordinate, in cm, is larger than this. The largest detectors are a few tens of metres long.
pub const LONGEST: f32 = 1e4;

/// A flat sensor: a rectangle, or a trapezoid whose width changes along `v`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sensor {
    /// The identifier by which hits name it.
    pub id: u32,
    /// Its centre.
    pub centre: [f32; 3],
    /// The unit vector along which it measures precisely, across the strips.
    pub u: [f32; 3],
    /// The unit vector along the strips.
    pub v: [f32; 3],
    /// The unit vector normal to it, in either sense.
    pub normal: [f32; 3],
    /// Half of its size along `u`, at its wider end.
    pub half_u: f32,
    /// By how much that half size is larger at the end to which `v` points than at the other; 0 for a rectangle.
    pub taper: f32,
    /// Half of its size along `v`.
    pub half_v: f32,
    /// The width of a strip or pixel.
    pub pitch_u: f32,
    /// The length of a strip or pixel.
    pub pitch_v: f32,
    /// Its thickness in radiation lengths, with its share of the supports.
    pub material: f32,
}

/// A point of the rz plane.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RzPoint {
    pub r: f32,
    pub z: f32,
}

impl Sensor {
    /// The thickness, in radiation lengths, of a sensor whose table gives none.
    pub const USUAL_MATERIAL: f32 = 0.015;

    /// The distance of its centre from the beam line.
    pub fn radius(&self) -> f32 {
        (self.centre[0] * self.centre[0] + self.centre[1] * self.centre[1]).sqrt()
    }

    /// Half of its size along `u`, at the low and at the high end of `v`.
    pub fn half_widths(&self) -> [f32; 2] {
        [self.half_u - self.taper.max(0.0), self.half_u + self.taper.min(0.0)]
    }

    pub(crate) fn area(&self) -> f32 {
        2.0 * self.half_v * (2.0 * self.half_u - self.taper.abs())
    }

    /// The point at these coordinates in its plane.
    fn point(&self, u: f32, v: f32) -> RzPoint {
        let [x, y, z] = std::array::from_fn(|axis| self.centre[axis] + v * self.v[axis] + u * self.u[axis]);
        RzPoint { r: (x * x + y * y).sqrt(), z }
    }

    /// The two ends of its middle strip.
    pub(crate) fn ends(&self) -> [RzPoint; 2] {
        [-self.half_v, self.half_v].map(|along| self.point(0.0, along))
    }

    /// Its corners, the middles of its edges, and its centre.
    pub(crate) fn outline(&self) -> impl Iterator<Item = RzPoint> {
        let [low, high] = self.half_widths();
        let rows = [(-self.half_v, low), (0.0, 0.5 * (low + high)), (self.half_v, high)];
        rows.into_iter().flat_map(|(v, half_u)| [-half_u, 0.0, half_u].map(|u| self.point(u, v)))
    }
}

/// A sensor with its layer and its module: one row of a sensor table.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PlacedSensor {
    /// The sensor.
    pub sensor: Sensor,
    /// The part of the tracker within which `layer` is counted.
    pub volume: u32,
    /// Its barrel layer or its disk. The disks at both ends may share their numbers.
    pub layer: u32,
    /// A number that it shares with the other sensor of a stacked module. With none, or alone, it is a single sensor.
    pub module: Option<u64>,
    /// Whether it is on a disk. If that is not given, a sensor that faces along the beam is.
    pub endcap: Option<bool>,
}

/// The layer that a table puts a sensor in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// Whether it is a disk.
    pub endcap: bool,
    /// See [`PlacedSensor::volume`].
    pub volume: u32,
    /// See [`PlacedSensor::layer`].
    pub layer: u32,
}

#[inline(always)]
pub(super) fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

impl PlacedSensor {
    pub(super) fn place(&self) -> Place {
        let endcap = self.endcap.unwrap_or(self.sensor.normal[2].abs() > 0.999);
        Place { endcap, volume: self.volume, layer: self.layer }
    }

    pub(super) fn check(&self, row: usize) -> Result<(), Invalid> {
        let require = |valid: bool, name: &str, value: &dyn std::fmt::Debug, problem: &str| {
            valid.then_some(()).ok_or_else(|| Invalid::entry(name, row, format_args!("{value:?}"), problem))
        };
        let Sensor { centre, u, v, normal, half_u, taper, half_v, pitch_u, pitch_v, material, .. } = self.sensor;
        for (name, value) in ["x", "y", "z"].into_iter().zip(centre) {
            require(value.abs() <= LONGEST, name, &value, "is not a coordinate within 100 m")?;
        }
        require(self.sensor.radius() > 0.0, "x", &centre, "is on the beam line")?;
        for (name, axis, next) in [("ux", u, v), ("vx", v, normal), ("nx", normal, u)] {
            require((dot(axis, axis) - 1.0).abs() < 1e-2, name, &axis, "is not a unit vector")?;
            require(dot(axis, next).abs() < 1e-2, name, &axis, "is not at right angles to the other axes")?;
        }
        for (name, size) in [("half_u", half_u), ("half_v", half_v), ("pitch_u", pitch_u), ("pitch_v", pitch_v)] {
            require((1e-5..=1e3).contains(&size), name, &size, "is not a length from 0.1 um to 10 m")?;
        }
        require(taper.abs() <= half_u, "half_u", &half_u, "is not the wider end of its trapezoid")?;
        require((0.0..=1.0).contains(&material), "material", &material, "is not from 0 to 1 radiation length")
    }
}
