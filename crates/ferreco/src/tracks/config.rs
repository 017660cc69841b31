//! The configuration of track finding, and which of its values the caller vouches for.

use std::collections::BTreeSet;
use std::path::PathBuf;

use ferreco_track::Config;
use ferreco_track::LengthUnit::Cm;
use toml::Value;

use super::Tables;
use super::units::{LENGTH_UNIT, check_keys_are_in, converted};
use crate::{Error, Renames, Result, Settings};

/// All that [`Tracks::new`](crate::Tracks::new) takes besides the tracker.
#[derive(Clone, Debug, Default)]
pub struct TracksConfig {
    /// The algorithm's own parameters. Their lengths are in cm here, whatever `length_unit` is.
    pub parameters: Config,
    /// The tables that describe the tracker beside its sensors.
    pub tables: Tables,
    /// The defaults that the caller vouches for. Any other value than the default is taken as stated anyway.
    pub stated: BTreeSet<Assumption>,
    /// The columns that have other names than ours.
    pub columns: Renames,
    /// The files that it was read from.
    pub(crate) sources: Vec<PathBuf>,
}

/// A parameter whose default is CMS's. Unless it is stated, the tracker or the events have a say in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Assumption {
    /// `field_tesla`, which is a uniform field.
    Field,
    /// `pt_min`, which a folder of CMS's maps has in its name.
    PtMin,
    /// `seed_algos`.
    SeedAlgos,
    /// `fit.pixel_resolution`.
    PixelResolution,
    /// `fit.pixel_material`.
    PixelMaterial,
    /// `fit.pixel_barrel_end`.
    PixelBarrelEnd,
    /// `fit.services_per_cm`.
    Services,
    /// `fit.inner_material_per_cm`.
    InnerMaterial,
    /// `luminous_half_length`.
    LuminousHalfLength,
    /// `selection`, which is `given` for events that list their tracks.
    Selection,
    /// `beam_spot`.
    BeamSpot,
}

impl Assumption {
    /// Those about the pixel detector, which has no rows in a table of sensors.
    pub(super) const PIXELS: [Self; 3] = [Self::PixelResolution, Self::PixelMaterial, Self::PixelBarrelEnd];

    /// Those that stand in for a table of passive material.
    pub(super) const MATERIAL: [Self; 2] = [Self::Services, Self::InnerMaterial];

    /// Those that the metadata of a table of sensors may record.
    pub(super) const RECORDABLE: [Self; 7] = [
        Self::Field,
        Self::PixelResolution,
        Self::PixelMaterial,
        Self::PixelBarrelEnd,
        Self::Services,
        Self::InnerMaterial,
        Self::LuminousHalfLength,
    ];

    fn all() -> impl Iterator<Item = Self> {
        Self::RECORDABLE.into_iter().chain([Self::PtMin, Self::SeedAlgos, Self::Selection, Self::BeamSpot])
    }

    /// Its key in the configuration.
    pub const fn key(self) -> &'static str {
        match self {
            Self::Field => "field_tesla",
            Self::PtMin => "pt_min",
            Self::SeedAlgos => "seed_algos",
            Self::PixelResolution => "fit.pixel_resolution",
            Self::PixelMaterial => "fit.pixel_material",
            Self::PixelBarrelEnd => "fit.pixel_barrel_end",
            Self::Services => "fit.services_per_cm",
            Self::InnerMaterial => "fit.inner_material_per_cm",
            Self::LuminousHalfLength => "luminous_half_length",
            Self::Selection => "selection",
            Self::BeamSpot => "beam_spot",
        }
    }

    pub(super) fn value(self, config: &Config) -> Value {
        let whole = Value::try_from(config).expect("a configuration is a table");
        self.key().split('.').fold(&whole, |table, part| &table[part]).clone()
    }

    pub(super) fn set(self, config: &Config, value: Value) -> Result<Config> {
        Settings::default().with(self.key(), value).resolve(config)
    }
}

impl TracksConfig {
    /// The one that some settings give. Their lengths are in their `length_unit`.
    pub(crate) fn parse(settings: &Settings) -> Result<Self> {
        let (columns, others) = settings.split_renames()?;
        let (tables, own) = Tables::split(&others)?;
        let unit = own.get(LENGTH_UNIT)?.unwrap_or(Cm);
        let written = own.resolve_beside(&converted(&Config::default(), Cm, unit), &Tables::KEYS)?;
        if own.has(LENGTH_UNIT) {
            check_keys_are_in(unit, &written)?;
        }
        let config = Self {
            parameters: converted(&written, unit, Cm),
            stated: Assumption::all().filter(|assumption| own.has(assumption.key())).collect(),
            sources: settings.sources().to_vec(),
            tables,
            columns,
        };
        config.check_one_field().map(|()| config)
    }

    pub(super) fn check_one_field(&self) -> Result<()> {
        if self.tables.field_map.is_some() && self.states(Assumption::Field) {
            let problem =
                "gives both `field_tesla`, which is a uniform field, and a `field_map`: leave one of them out";
            return Err(Error::usage(format_args!("configuration: it {problem}")));
        }
        Ok(())
    }

    pub(super) fn states(&self, assumption: Assumption) -> bool {
        self.stated.contains(&assumption) || assumption.value(&self.parameters) != assumption.value(&Config::default())
    }

    /// The parameters as TOML, before a tracker is known. What a tracker may record is a comment unless it is stated: a
    /// file made from this text would otherwise state CMS's values for any tracker.
    pub(crate) fn to_toml(&self) -> Result<String> {
        let open = Assumption::RECORDABLE.into_iter().chain([Assumption::BeamSpot]);
        text_of(&self.parameters, &self.tables, open.filter(|&assumption| !self.states(assumption)))
    }
}

/// The `parameters` and `tables` of a run as TOML, with some keys as `comments`.
pub(super) fn text_of(
    parameters: &Config,
    tables: &Tables,
    comments: impl Iterator<Item = Assumption>,
) -> Result<String> {
    let written = converted(parameters, Cm, parameters.length_unit.unwrap_or(Cm));
    let mut text = toml::to_string(&written).map_err(Error::usage)?;
    for assumption in comments {
        let name = assumption.key().trim_start_matches("fit.");
        text = text.replace(&format!("\n{name} = "), &format!("\n# {name} = "));
    }
    tables.around(&text)
}
