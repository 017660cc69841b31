//! The range of each parameter, chosen so that no step can overflow or divide by zero.

use std::ops::RangeInclusive;

use ferreco_core::{SetupError, check_range};

use super::{Config, DepthCorrection, Linking, Merging, Region, Sharing, Thresholds, TimeResolution};

/// The range of thresholds and scales. An infinite threshold masks its cell.
pub const THRESHOLDS: RangeInclusive<f64> = 1e-9..=f64::INFINITY;
/// The range of shower widths, in mm.
pub const SHOWER_WIDTHS: RangeInclusive<f32> = 1e-3..=1e6;

impl Config {
    /// Names the first parameter that is out of its range.
    pub fn check(&self) -> Result<(), SetupError> {
        check_range("max_passes", self.max_passes, 1..=10_000)?;
        self.shower_width.map_or(Ok(()), |width| check_range("shower_width", width, SHOWER_WIDTHS))?;
        self.sharing.check()?;
        self.linking.check()?;
        self.merging.check()?;
        self.depth_correction.check()?;
        self.regions().try_for_each(Region::check)?;
        let refuse = |problem: &str| Err(SetupError::Config(problem.to_owned()));
        match (&self.noise_multiples, &self.barrel, &self.endcap) {
            (Some(multiples), None, None) => multiples.check(),
            (Some(_), ..) | (None, None, None) => refuse("give either `noise_multiples`, or `barrel` and `endcap`"),
            (_, Some(barrel), Some(endcap)) if barrel.layer == endcap.layer => {
                refuse(&format!("`barrel` and `endcap` are both layer {}", barrel.layer))
            }
            (_, Some(barrel), Some(endcap)) if barrel.time_resolution.is_some() != endcap.time_resolution.is_some() => {
                refuse("give `time_resolution` for both `barrel` and `endcap`, or for neither")
            }
            _ => Ok(()),
        }
    }
}

impl Region {
    fn check(&self) -> Result<(), SetupError> {
        check_range("seed_et", self.seed_et, 0.0..=1e30)?;
        check_range("gathering_et", self.gathering_et, 0.0..=1e30)?;
        self.time_resolution.iter().try_for_each(TimeResolution::check)?;
        self.thresholds.check()
    }
}

impl Thresholds {
    fn check(&self) -> Result<(), SetupError> {
        Self::NAMES.into_iter().zip(self.lists()).try_for_each(|(key, list)| match list {
            Some(list) if list.is_empty() => Err(SetupError::Config(format!("`{key}` is an empty list"))),
            _ => list.into_iter().flatten().try_for_each(|&value| check_range(key, value, THRESHOLDS)),
        })
    }
}

impl TimeResolution {
    fn check(&self) -> Result<(), SetupError> {
        check_range("low_energy", self.low_energy, 0.0..=1e6)?;
        check_range("low_noise", self.low_noise, 1e-6..=1e6)?;
        check_range("low_correction", self.low_correction, 0.0..=1e6)?;
        check_range("noise", self.noise, 1e-6..=1e6)?;
        check_range("constant", self.constant, 0.0..=1e6)?;
        check_range("high_energy", self.high_energy, 1e-6..=1e6)?;
        check_range("worst", self.worst, 1e-6..=1e6)
    }
}

impl Sharing {
    fn check(&self) -> Result<(), SetupError> {
        check_range("tolerance", self.tolerance, 0.0..=1.0)?;
        check_range("least_total", self.least_total, 1e-25..=1.0)?;
        check_range("least_fraction", self.least_fraction, 0.0..=0.5)?;
        check_range("least_position_fraction", self.least_position_fraction, 0.0..=0.5)?;
        check_range("least_position_weight", self.least_position_weight, 1e-20..=1e3)?;
        check_range("max_distance", self.max_distance, 0.1..=10.0)?;
        check_range("sole_fraction", self.sole_fraction, 0.5..=2.0)
    }
}

impl Linking {
    fn check(&self) -> Result<(), SetupError> {
        check_range("linking.distance", self.distance, 0.0..=1e3)?;
        check_range("linking.elongation", self.elongation, 0.1..=1e3)?;
        check_range("linking.fragment_distance", self.fragment_distance, 0.0..=1e3)?;
        check_range("linking.max_fragment_distance", self.max_fragment_distance, 0.0..=1e3)?;
        check_range("linking.fragment_elongation", self.fragment_elongation, 0.1..=1e3)?;
        check_range("linking.resolved_clusters", self.resolved_clusters, 1..=10_000)
    }
}

impl Merging {
    fn check(&self) -> Result<(), SetupError> {
        self.least_spread.map_or(Ok(()), |spread| check_range("least_spread", spread, 1e-6..=10.0))?;
        check_range("least_depth_gap", self.least_depth_gap, 1e-3..=1e6)?;
        check_range("eta_sigmas", self.eta_sigmas, 0.0..=1e3)?;
        check_range("phi_sigmas", self.phi_sigmas, 0.0..=1e3)
    }
}

impl DepthCorrection {
    fn check(&self) -> Result<(), SetupError> {
        check_range("radiation_length", self.radiation_length, 0.0..=1e4)?;
        check_range("weight_offset", self.weight_offset, 0.0..=50.0)?;
        check_range("barrel_t0", self.barrel_t0, -100.0..=100.0)?;
        check_range("endcap_t0", self.endcap_t0, -100.0..=100.0)?;
        check_range("preshower_t0", self.preshower_t0, -100.0..=100.0)?;
        self.preshower_eta.iter().try_for_each(|&eta| check_range("preshower_eta", eta, 0.0..=100.0))
    }
}
