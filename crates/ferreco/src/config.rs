//! The typed configurations, and how [`Settings`] are parsed into them.

use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::cells::{self, CellOptions, HitOptions};
use crate::{Geometry, Renames, Result, Settings, Table, TracksConfig, pf, topo};

/// All that a calorimeter algorithm takes besides the cell table. Start from a preset, with `from`.
#[derive(Clone, Debug)]
pub struct CalorimeterConfig<P> {
    /// The algorithm's own parameters.
    pub parameters: P,
    /// How to complete the cell table.
    pub cells: CellOptions,
    /// How to read the hits.
    pub hits: HitOptions,
    /// The file of a calibration to apply, which `ferreco calibrate` made with the same parameters.
    pub calibration: Option<PathBuf>,
    /// The columns that have other names than ours.
    pub columns: Renames,
    /// The files that it was read from.
    pub(crate) sources: Vec<PathBuf>,
}

/// What [`Topo::new`](crate::Topo::new) takes.
pub type TopoConfig = CalorimeterConfig<topo::Config>;
/// What [`Pf::new`](crate::Pf::new) takes.
pub type PfConfig = CalorimeterConfig<pf::Config>;

impl<P> CalorimeterConfig<P> {
    fn new(parameters: P) -> Self {
        let cells::Config { cells, hits } = cells::Config::default();
        Self { parameters, cells, hits, calibration: None, columns: Renames::default(), sources: Vec::new() }
    }
}

impl From<topo::config::Preset> for TopoConfig {
    fn from(preset: topo::config::Preset) -> Self {
        Self::new(preset.config())
    }
}

impl From<pf::Preset> for PfConfig {
    fn from(preset: pf::Preset) -> Self {
        Self::new(preset.config())
    }
}

/// A configuration `C` itself, or the [`Settings`] that give one.
pub trait IntoConfig<C> {
    /// The configuration. Settings that name no preset take the one that the `geometry` calls for.
    fn into_config(self, geometry: &Geometry) -> Result<C>;
}

impl<C> IntoConfig<C> for C {
    fn into_config(self, _: &Geometry) -> Result<C> {
        Ok(self)
    }
}

impl IntoConfig<TopoConfig> for &Settings {
    fn into_config(self, geometry: &Geometry) -> Result<TopoConfig> {
        use topo::config::Preset;
        let rule: PresetRule<_> = (&topo::preset::columns(), topo::preset::of_table);
        parse(self, geometry, Preset::Generic, rule, Preset::config, |preset| preset != Preset::Generic)
    }
}

impl IntoConfig<PfConfig> for &Settings {
    fn into_config(self, geometry: &Geometry) -> Result<PfConfig> {
        parse(self, geometry, pf::Preset::Generic, (&pf::cells::TELLING, pf::cells::preset), pf::Preset::config, |_| {
            false
        })
    }
}

impl IntoConfig<TracksConfig> for &Settings {
    fn into_config(self, _: &Geometry) -> Result<TracksConfig> {
        TracksConfig::parse(self)
    }
}

/// The columns of a cell table that tell which preset it needs, and the rule that reads them.
type PresetRule<'a, Preset> = (&'a [&'a str], fn(&Table) -> Result<Preset>);

/// This is the one place where a preset is chosen. Hits that bring their own positions get the `generic` one.
fn parse<Preset: Copy + DeserializeOwned, P: Serialize + DeserializeOwned>(
    settings: &Settings,
    geometry: &Geometry,
    generic: Preset,
    (telling, of_table): PresetRule<Preset>,
    parameters_of: fn(Preset) -> P,
    is_atlas: fn(Preset) -> bool,
) -> Result<CalorimeterConfig<P>> {
    settings.check_preset(|settings| Ok(parameters_of(settings.get("preset")?.unwrap_or(generic))))?;
    let (columns, others) = settings.split_renames()?;
    let (cells::Config { cells, hits }, own) = cells::Config::split(&others)?;
    let calibration = own.get("calibration")?;
    let own = own.split(&["calibration"]).1;
    let preset = match (own.get("preset")?, geometry) {
        (Some(stated), _) => stated,
        (None, Geometry::None) => generic,
        (None, _) => {
            let geometry = geometry.under_renames(&columns);
            let table = cells::table::outline(&geometry, &cells, telling)?;
            if table.has("x") { of_table(&table)? } else { generic }
        }
    };
    let reading = cells::Config { cells: cells.clone(), hits: hits.clone() };
    let own = cells::sampling_names::resolve(own, &geometry.under_renames(&columns), &reading, is_atlas(preset))?;
    let parameters = own.resolve_beside(&parameters_of(preset), &["cells", "hits", "calibration"])?;
    Ok(CalorimeterConfig { parameters, cells, hits, calibration, columns, sources: settings.sources().to_vec() })
}
