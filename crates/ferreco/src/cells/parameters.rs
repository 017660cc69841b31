//! The parameters of either calorimeter algorithm.

use serde::Serialize;

use crate::calorimeter::Rows;
use crate::{Algorithm, EnergyUnit, Geometry, Kind, Result, pf, topo};

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum Parameters {
    Topo(Box<topo::Config>),
    Pf(Box<pf::Config>),
}

impl Parameters {
    /// The algorithm for a table that it can read as it is.
    pub fn prepare(&self, geometry: &Geometry, rows: Rows) -> Result<Box<dyn Algorithm>> {
        Ok(match self {
            Self::Topo(config) => Box::new(topo::Adapter::new(geometry, config, rows)?),
            Self::Pf(config) => Box::new(pf::Adapter::new(geometry, config, rows)?),
        })
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Topo(_) => Kind::Topo,
            Self::Pf(_) => Kind::Pf,
        }
    }

    pub fn is_generic(&self) -> bool {
        match self {
            Self::Topo(config) => config.preset == topo::config::Preset::Generic,
            Self::Pf(config) => config.preset == pf::Preset::Generic,
        }
    }

    /// Whether the user asked for a moment by name. A preset's own list, as in a printed configuration, names none.
    pub fn names(&self, moment: topo::Moment) -> bool {
        match self {
            Self::Topo(topo) => {
                topo.moments.contains(&moment)
                    && topo::needs::names_moments(&topo.moments, &topo.preset.config().moments)
            }
            Self::Pf(pf) => pf.moments.contains(&moment),
        }
    }

    /// The moments that are computed if the input allows them.
    pub fn moments(&self) -> Vec<topo::Moment> {
        match self {
            Self::Topo(topo) => topo.moments.clone(),
            Self::Pf(pf) => pf.measuring().map(|measuring| measuring.moments).unwrap_or_default(),
        }
    }

    /// Each key that names samplings and differs from the preset, with the samplings that it names.
    pub fn sampling_keys(&self) -> Vec<(&'static str, Vec<u16>)> {
        match self {
            Self::Topo(topo) => {
                let presets = samplings_in(&topo.preset.config());
                samplings_in(topo).into_iter().filter(|key| !key.1.is_empty() && !presets.contains(key)).collect()
            }
            Self::Pf(pf) => {
                // A list with several entries has one for each sampling.
                let Some(multiples) = &pf.noise_multiples else { return Vec::new() };
                let optional = [&multiples.gathering_threshold, &multiples.sharing_scale, &multiples.position_scale];
                let lists =
                    [&multiples.threshold, &multiples.seed_threshold].into_iter().chain(optional.into_iter().flatten());
                let longest = lists.map(Vec::len).max().filter(|&length| length > 1);
                let of_moments = pf.measuring().into_iter().flat_map(|measuring| samplings_in(&measuring));
                let of_thresholds = longest.map(|length| ("noise_multiples", Vec::from_iter(0..length as u16)));
                of_moments.filter(|key| !key.1.is_empty()).chain(of_thresholds).collect()
            }
        }
    }

    pub fn energy_unit_mut(&mut self) -> &mut Option<EnergyUnit> {
        match self {
            Self::Topo(config) => &mut config.energy_unit,
            Self::Pf(config) => &mut config.energy_unit,
        }
    }
}

fn samplings_in(config: &topo::Config) -> [(&'static str, Vec<u16>); 12] {
    let topo::Config { growing, splitting, samplings, .. } = config;
    let of_regions =
        |regions: &[topo::config::Region]| regions.iter().flat_map(|region| region.samplings.clone()).collect();
    [
        ("growing.seed_samplings", growing.seed_samplings.clone().unwrap_or_default()),
        ("splitting.primary_samplings", splitting.primary_samplings.clone().unwrap_or_default()),
        ("splitting.secondary_samplings", splitting.secondary_samplings.clone()),
        ("samplings.off", samplings.off.clone()),
        ("samplings.liquid_argon", samplings.liquid_argon.clone()),
        ("samplings.tile", samplings.tile.clone()),
        ("samplings.presampler", samplings.presampler.clone()),
        ("samplings.electromagnetic", samplings.electromagnetic.clone()),
        ("samplings.face", samplings.face.iter().map(|face| face.sampling).collect()),
        ("samplings.em_middle", of_regions(&samplings.em_middle)),
        ("samplings.em_back", of_regions(&samplings.em_back)),
        ("samplings.forward", of_regions(&samplings.forward)),
    ]
}
