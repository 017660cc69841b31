//! Material that is not in the sensors.

use ferreco_core::Invalid;
use ferreco_core::prelude::*;

use super::LONGEST;

/// A thin cylinder or disk of passive material round the beam line: a cylinder if its two radii are equal, and a disk
/// if its two ends are.
#[rule(pod)]
pub struct Passive {
    /// Its least radius.
    pub r_min: f32,
    /// Its greatest radius.
    pub r_max: f32,
    /// Its least z.
    pub z_min: f32,
    /// Its greatest z.
    pub z_max: f32,
    /// Its thickness in radiation lengths.
    pub material: f32,
}

#[rule]
impl Passive {
    /// Whether it is a disk, and not a cylinder.
    #[inline(always)]
    pub fn is_disk(self) -> bool {
        self.z_min == self.z_max
    }
}

impl Passive {
    /// The radius of a cylinder, or the z of a disk.
    #[inline(always)]
    pub(crate) fn level(&self) -> f32 {
        if self.is_disk() { self.z_min } else { self.r_min }
    }

    /// Refuses a row of a table that is neither a cylinder nor a disk.
    pub fn check(&self, row: usize) -> Result<(), Invalid> {
        let require = |valid: bool, name: &str, value: f32, problem: &str| {
            valid.then_some(()).ok_or_else(|| Invalid::entry(name, row, value, problem))
        };
        let Self { r_min, r_max, z_min, z_max, material } = *self;
        require((0.0..=LONGEST).contains(&r_min), "r_min", r_min, "is not a radius within 100 m")?;
        require((r_min..=LONGEST).contains(&r_max), "r_max", r_max, "is not from `r_min` to 100 m")?;
        require(z_min.abs() <= LONGEST, "z_min", z_min, "is not a coordinate within 100 m")?;
        require((z_min..=LONGEST).contains(&z_max), "z_max", z_max, "is not from `z_min` to 100 m")?;
        let problem = "makes neither a thin cylinder, with equal radii, nor a thin disk, with equal ends";
        require((r_min == r_max) != (z_min == z_max), "r_max", r_max, problem)?;
        require((0.0..=1.0).contains(&material), "material", material, "is not from 0 to 1 radiation length")
    }
}
