//! Everything about the calorimeter and the configuration that is the same in each event.

mod beam_axis;
mod cells;
pub(crate) mod face;
#[cfg(feature = "gpu")]
pub(crate) mod gpu;
pub(crate) mod links;
pub(crate) mod noise;
pub(crate) mod site;
mod spacing;
pub(crate) mod surroundings;

#[cfg(feature = "gpu")]
use std::sync::Arc;

pub(crate) use cells::MOST_CELLS;
pub use cells::{ByGain, Cells, LINK_COLUMNS, Neighbours, TWO_GAUSSIAN_COLUMNS};
use face::FaceTables;
use ferreco_core::{SetupError, math};
use links::Links;
use noise::Noise;
use site::Site;

use crate::config::parameters::Parameters;
use crate::config::{Config, Keep, Moment, Region};

/// A calorimeter, prepared for one configuration. Any number of threads may share it.
#[derive(Debug)]
pub struct Detector {
    config: Config,
    pub(crate) params: Parameters,
    pub(crate) has_beam_axis_cells: bool,
    pub(crate) sites: Vec<Site>,
    /// The low byte of each cell's flags, for the loops over all cells.
    pub(crate) low_flags: Vec<u8>,
    pub(crate) links: Links,
    pub(crate) noise: Noise,
    pub(crate) faces: FaceTables,
    samplings: usize,
    /// Shared with its tables on a GPU, which must serve no other detector's events.
    #[cfg(feature = "gpu")]
    pub(crate) identity: Arc<()>,
}

impl Detector {
    /// Checks and prepares. The configuration must state its `energy_unit`, unless its preset implies one.
    pub fn new(cells: &Cells, config: &Config) -> Result<Self, SetupError> {
        config.check()?;
        let unit = config.energy_unit.or(config.preset.energy_unit());
        let unit = unit.ok_or_else(|| SetupError::Config("`energy_unit` is not stated".to_owned()))?;
        cells.check(&config.noise, config.pileup_noise.as_deref().unwrap_or_default())?;
        let samplings = cells.sampling.iter().max().map_or(0, |&last| usize::from(last) + 1);
        let mut sites = sites(cells, config, samplings);
        let has_beam_axis_cells = beam_axis::flag(cells, &mut sites);
        let links = Links::new(cells, &sites, config)?;
        let noise = Noise::new(cells, &mut sites, config)?;
        let faces = FaceTables::new(cells, &sites, config)?;
        let low_flags = sites.iter().map(|site| site.flags as u8).collect();
        let mut config = config.clone();
        config.moments.sort();
        config.moments.dedup();
        Ok(Self {
            params: Parameters::new(&config, unit, spacing::finest(&sites, &config)),
            has_beam_axis_cells,
            config,
            sites,
            low_flags,
            links,
            noise,
            faces,
            samplings,
            #[cfg(feature = "gpu")]
            identity: Arc::default(),
        })
    }

    /// The configuration, with its moments in the order of the output.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The number of cells.
    pub fn cells(&self) -> usize {
        self.sites.len()
    }

    /// One more than the highest sampling.
    pub fn samplings(&self) -> usize {
        self.samplings
    }

    /// The total noise of a cell at its first gain; 0 where that is not a positive number.
    pub fn noise(&self, cell: usize) -> f32 {
        self.noise.sigma[cell]
    }

    /// The number of cells that have no positive noise at any gain, and so can only be border cells.
    pub fn masked_cells(&self) -> usize {
        let is_masked = |site: &&Site| {
            let mut by_gain = self.noise.sigma[site.cell as usize..].iter().step_by(self.cells());
            site.flags & site::TWO_GAUSSIAN == 0 && by_gain.all(|&sigma| sigma == 0.0)
        };
        self.sites.iter().filter(is_masked).count()
    }

    /// Whether the noise depends on a hit's gain.
    pub fn reads_gain(&self) -> bool {
        self.noise.gains > 1
    }

    /// Whether the result lists each cluster's samplings.
    pub fn lists_samplings(&self) -> bool {
        self.config.sampling_values || self.computes(Moment::NCELL_SAMPLING)
    }

    /// Whether the configuration asks for this moment.
    pub fn computes(&self, moment: Moment) -> bool {
        self.config.moments.binary_search(&moment).is_ok()
    }

    /// Whether the configuration asks for this result.
    pub fn keeps(&self, what: Keep) -> bool {
        self.config.keep.contains(&what)
    }
}

fn sites(cells: &Cells, config: &Config, samplings: usize) -> Vec<Site> {
    let by_sampling: Vec<u32> = (0..samplings as u16).map(|sampling| sampling_flags(sampling, config)).collect();
    let site = |row: usize| {
        let (x, y, z) = (cells.x[row], cells.y[row], cells.z[row]);
        let sampling = cells.sampling[row];
        let eta = cells.eta.map_or_else(|| beam_axis::eta(z, (x * x + y * y).sqrt()), |eta| eta[row]);
        let phi = cells.phi.map_or_else(|| math::atan2(y, x), |phi| phi[row]);
        let mut flags = by_sampling[usize::from(sampling)];
        if Region::any_contains(&config.samplings.inner_wheel, sampling, eta) {
            flags |= site::INNER_WHEEL;
        }
        let is_large = |correction: &[f32]| noise::is_large_correction(correction[row], config.shape.hv_tolerance);
        if flags & site::LIQUID_ARGON != 0 && cells.hv_correction.is_some_and(is_large) {
            flags |= site::BAD_VOLTAGE;
        }
        Site { x, y, z, eta, phi, volume: cells.volume.map_or(0.0, |volume| volume[row]), flags, cell: row as u32 }
    };
    (0..cells.len()).map(site).collect()
}

fn sampling_flags(sampling: u16, config: &Config) -> u32 {
    let is_in = |list: &Vec<u16>| list.contains(&sampling);
    let primary = config.splitting.primary_samplings.as_ref().is_none_or(is_in);
    let flags = [
        (site::OFF, is_in(&config.samplings.off)),
        (site::TILE, is_in(&config.samplings.tile)),
        (site::LIQUID_ARGON, is_in(&config.samplings.liquid_argon)),
        (site::PRESAMPLER, is_in(&config.samplings.presampler)),
        (site::ELECTROMAGNETIC, is_in(&config.samplings.electromagnetic)),
        (site::SEEDING, config.growing.seed_samplings.as_ref().is_none_or(is_in)),
        (site::PRIMARY, primary),
        (site::SECONDARY, !primary && is_in(&config.splitting.secondary_samplings)),
    ];
    flags.iter().filter(|(_, set)| *set).fold(u32::from(sampling) << site::SAMPLING_SHIFT, |all, (flag, _)| all | flag)
}
