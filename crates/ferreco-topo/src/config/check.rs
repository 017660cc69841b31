//! The ranges of the parameters.

use std::f64::consts::TAU;

use ferreco_core::{SetupError, check_range};

use super::{Config, Surface};

/// No parameter has a use beyond this size, and within it all are finite in 32 bits.
const LARGEST: f64 = 1e30;

impl Config {
    /// Says what is wrong with the first value that makes no sense.
    pub(crate) fn check(&self) -> Result<(), SetupError> {
        let Self { growing, time_cut, crosstalk, splitting, shape, samplings, .. } = self;
        let ranges = [
            ("luminosity", self.luminosity, 0.0, LARGEST),
            ("growing.seed", growing.seed, -LARGEST, LARGEST),
            ("growing.grow", growing.grow, -LARGEST, LARGEST),
            ("growing.border", growing.border, -LARGEST, LARGEST),
            ("growing.et_cut_mev", growing.et_cut_mev, -LARGEST, LARGEST),
            ("time_cut.limit_ns", time_cut.limit_ns, 0.0, LARGEST),
            ("time_cut.exempt_above", time_cut.exempt_above, -LARGEST, LARGEST),
            ("crosstalk.extra_time_ns", crosstalk.extra_time_ns, 0.0, LARGEST),
            ("crosstalk.em2.ratio", crosstalk.em2.ratio, 0.0, LARGEST),
            ("crosstalk.em2_second.ratio", crosstalk.em2_second.ratio, 0.0, LARGEST),
            ("crosstalk.em_eta.ratio", crosstalk.em_eta.ratio, 0.0, LARGEST),
            ("crosstalk.em_2d.ratio", crosstalk.em_2d.ratio, 0.0, LARGEST),
            ("crosstalk.em3.ratio", crosstalk.em3.ratio, 0.0, LARGEST),
            ("splitting.min_energy_mev", splitting.min_energy_mev, 0.0, LARGEST),
            ("splitting.separation", splitting.separation, 0.0, LARGEST),
            ("shape.max_axis_angle_deg", shape.max_axis_angle_deg, 0.0, 180.0),
            ("shape.min_lateral_mm", shape.min_lateral_mm.unwrap_or(0.0), 0.0, LARGEST),
            ("shape.min_longitudinal_mm", shape.min_longitudinal_mm.unwrap_or(0.0), 0.0, LARGEST),
            ("shape.hv_tolerance", shape.hv_tolerance, 0.0, LARGEST),
        ];
        ranges.into_iter().try_for_each(|(key, value, low, high)| check_range(key, value, low..=high))?;
        let check_scale = |scale| check_range("splitting.shower_scale_mm", scale, 1e-6..=LARGEST);
        splitting.shower_scale_mm.map_or(Ok(()), check_scale)?;
        let refuse = |problem: &str| Err(SetupError::Config(problem.to_owned()));
        let Surface { radius_mm, staves, phi, z_mm } = shape.face;
        let of_face = [
            ("shape.face.radius_mm", radius_mm, 1e-3..=1e7),
            ("shape.face.staves", staves.map(f64::from), 3.0..=1024.0),
            ("shape.face.phi", phi, -TAU..=TAU),
            ("shape.face.z_mm", z_mm, 0.0..=1e7),
        ];
        for (key, value, range) in of_face {
            value.map_or(Ok(()), |value| check_range(key, value, range))?;
        }
        if (phi.is_some() && staves.is_none()) || (staves.is_some() && radius_mm.is_none()) {
            return refuse("in `shape.face`, `phi` needs `staves`, and `staves` needs `radius_mm`");
        }
        if crosstalk.em2_second.enabled && !crosstalk.em2.enabled {
            return refuse("`crosstalk.em2_second` needs `crosstalk.em2` to be enabled too");
        }
        match samplings.tile.iter().find(|sampling| samplings.liquid_argon.contains(sampling)) {
            Some(both) => refuse(&format!("sampling {both} is in both `samplings.tile` and `samplings.liquid_argon`")),
            None => Ok(()),
        }
    }
}
