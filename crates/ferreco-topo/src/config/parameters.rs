//! The configuration as the rules use it.

use ferreco_core::prelude::*;
use ferreco_core::{EnergyUnit, math};

use super::{Config, Preset, TwoGaussian};

/// The time of a hit whose time was not measured.
pub const NO_TIME: f32 = -999.0;

/// ATLAS's least distances in the moments, 40 mm across and 100 mm along, are 1 and 2.5 cells of its middle layer.
const LONGITUDINAL_SPACINGS: f64 = 2.5;

/// A strict lower bound on a significance, or on its absolute value.
#[rule(device)]
#[derive(Debug)]
pub struct Threshold {
    pub level: f32,
    pub absolute: bool,
}

/// [`Config`] says what each is. Here energies are in the unit of the data.
#[rule(device)]
#[derive(Debug)]
pub struct Parameters {
    /// 1 MeV.
    pub mev: f64,
    pub luminosity: f32,
    pub linear_pileup: bool,
    pub predicted_are_good: bool,
    pub absolute_energy: bool,
    pub seed: Threshold,
    pub grow: Threshold,
    pub border: Threshold,
    pub et_cut: f64,
    pub et_cut_absolute: bool,
    pub cut_on_time: bool,
    pub time_limit_ns: f32,
    pub drop_late: bool,
    pub exempt_large: bool,
    pub exempt_above: f32,
    pub crosstalk_limit_ns: f32,
    pub min_maximum_energy: f32,
    pub min_neighbours: u32,
    pub separation: f64,
    pub share: bool,
    /// 0 if each cell takes its spacing.
    pub shower_scale_mm: f64,
    pub min_axis_cosine: f64,
    pub min_lateral_mm: f64,
    pub min_longitudinal_mm: f64,
    pub bad_quality: u32,
    /// The time, and its variance, of a cluster that has no timed cell.
    pub unknown_time: f32,
}

impl Parameters {
    /// `finest_spacing_mm` is that of the cells, for the lengths that are not stated.
    pub fn new(config: &Config, unit: EnergyUnit, finest_spacing_mm: f64) -> Self {
        let Config { growing, time_cut, splitting, shape, .. } = config;
        let mev = unit.per(EnergyUnit::MeV);
        let threshold = |level: f64, absolute| Threshold { level: level as f32, absolute };
        Self {
            mev,
            luminosity: config.luminosity as f32,
            linear_pileup: config.two_gaussian == TwoGaussian::Linear,
            predicted_are_good: config.predicted_cells_are_good,
            absolute_energy: config.absolute_energy,
            seed: threshold(growing.seed, growing.seed_absolute),
            grow: threshold(growing.grow, growing.grow_absolute),
            border: threshold(growing.border, growing.border_absolute),
            et_cut: growing.et_cut_mev * mev,
            et_cut_absolute: growing.et_cut_absolute,
            cut_on_time: time_cut.enabled,
            time_limit_ns: time_cut.limit_ns as f32,
            drop_late: time_cut.drop_late,
            exempt_large: time_cut.exempt_large,
            exempt_above: time_cut.exempt_above as f32,
            crosstalk_limit_ns: (time_cut.limit_ns + config.crosstalk.extra_time_ns) as f32,
            min_maximum_energy: (splitting.min_energy_mev * mev) as f32,
            min_neighbours: splitting.min_neighbours,
            separation: splitting.separation,
            share: splitting.share,
            shower_scale_mm: splitting.shower_scale_mm.unwrap_or(0.0),
            min_axis_cosine: math::sin_cos(shape.max_axis_angle_deg.to_radians() as f32).1.into(),
            min_lateral_mm: shape.min_lateral_mm.unwrap_or(finest_spacing_mm),
            min_longitudinal_mm: shape.min_longitudinal_mm.unwrap_or(LONGITUDINAL_SPACINGS * finest_spacing_mm),
            bad_quality: shape.bad_quality.into(),
            // ATLAS writes 0, which cannot be told from a measured time.
            unknown_time: if config.preset == Preset::Generic { NO_TIME } else { 0.0 },
        }
    }
}
