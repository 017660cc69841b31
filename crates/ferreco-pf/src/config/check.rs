//! The range of each parameter, chosen so that no step can overflow or divide by zero.

use std::fmt::Debug;
use std::ops::RangeInclusive;

use super::{Config, DepthCorrection, Merging, Region, Sharing, Thresholds, TimeResolution};
use crate::detector::{SHOWER_WIDTHS, THRESHOLDS};

type Verdict = Result<(), String>;

fn within<T: PartialOrd + Debug>(key: &str, value: T, range: RangeInclusive<T>) -> Verdict {
    if range.contains(&value) {
        return Ok(());
    }
    Err(format!("`{key}` is {value:?}, but must be from {:?} to {:?}", range.start(), range.end()))
}

impl Config {
    /// Names the first parameter that is out of its range.
    pub fn check(&self) -> Result<(), String> {
        within("max_passes", self.max_passes, 1..=10_000)?;
        self.shower_width.map_or(Ok(()), |width| within("shower_width", width, SHOWER_WIDTHS))?;
        self.sharing.check()?;
        self.merging.check()?;
        self.depth_correction.check()?;
        self.regions().try_for_each(Region::check)?;
        match (&self.noise_multiples, &self.barrel, &self.endcap) {
            (Some(multiples), None, None) => multiples.check(),
            (Some(_), ..) | (None, None, None) => Err("give either `noise_multiples`, or `barrel` and `endcap`".into()),
            (_, Some(barrel), Some(endcap)) if barrel.layer == endcap.layer => {
                Err(format!("`barrel` and `endcap` are both layer {}", barrel.layer))
            }
            (_, Some(barrel), Some(endcap)) if barrel.time_resolution.is_some() != endcap.time_resolution.is_some() => {
                Err("give `time_resolution` for both `barrel` and `endcap`, or for neither".into())
            }
            _ => Ok(()),
        }
    }
}

impl Region {
    fn check(&self) -> Verdict {
        within("seed_et", self.seed_et, 0.0..=1e30)?;
        within("gathering_et", self.gathering_et, 0.0..=1e30)?;
        self.time_resolution.iter().try_for_each(TimeResolution::check)?;
        self.thresholds.check()
    }
}

impl Thresholds {
    fn check(&self) -> Verdict {
        self.lists().try_for_each(|(key, list)| {
            if list.is_empty() {
                return Err(format!("`{key}` is an empty list"));
            }
            list.iter().try_for_each(|&value| within(key, value, THRESHOLDS))
        })
    }
}

impl TimeResolution {
    fn check(&self) -> Verdict {
        within("low_energy", self.low_energy, 0.0..=1e6)?;
        within("low_noise", self.low_noise, 1e-6..=1e6)?;
        within("low_correction", self.low_correction, 0.0..=1e6)?;
        within("noise", self.noise, 1e-6..=1e6)?;
        within("constant", self.constant, 0.0..=1e6)?;
        within("high_energy", self.high_energy, 1e-6..=1e6)?;
        within("worst", self.worst, 1e-6..=1e6)
    }
}

impl Sharing {
    fn check(&self) -> Verdict {
        within("tolerance", self.tolerance, 0.0..=1.0)?;
        within("least_total", self.least_total, 1e-25..=1.0)?;
        within("least_fraction", self.least_fraction, 0.0..=0.5)?;
        within("least_position_fraction", self.least_position_fraction, 0.0..=0.5)?;
        within("least_position_weight", self.least_position_weight, 1e-20..=1e3)?;
        within("max_distance", self.max_distance, 0.1..=10.0)?;
        within("sole_fraction", self.sole_fraction, 0.5..=2.0)
    }
}

impl Merging {
    fn check(&self) -> Verdict {
        within("least_spread", self.least_spread, 1e-6..=10.0)?;
        within("least_depth_gap", self.least_depth_gap, 1e-3..=1e6)?;
        within("eta_sigmas", self.eta_sigmas, 0.0..=1e3)?;
        within("phi_sigmas", self.phi_sigmas, 0.0..=1e3)
    }
}

impl DepthCorrection {
    fn check(&self) -> Verdict {
        within("radiation_length", self.radiation_length, 0.0..=1e4)?;
        within("weight_offset", self.weight_offset, 0.0..=50.0)?;
        within("barrel_t0", self.barrel_t0, -100.0..=100.0)?;
        within("endcap_t0", self.endcap_t0, -100.0..=100.0)?;
        within("preshower_t0", self.preshower_t0, -100.0..=100.0)?;
        self.preshower_eta.iter().try_for_each(|&eta| within("preshower_eta", eta, 0.0..=100.0))
    }
}
