//! The configuration of a run, from what the user states, what the tracker records, and what may be assumed.

use std::collections::BTreeMap;

use ferreco_track::LengthUnit::{self, Cm, Mm};
use ferreco_track::{Config, Tracker};
use toml::Value;

use super::assumed::{Assumed, recorded_field};
use super::field::{FIELD_MAP, Field, recorded_map};
use super::records::{bad_record, record};
use super::sensors::{self, Sensors};
use super::units::{
    LENGTH_UNIT, UNIT_OF_KEYS, Units, converted, differing_length, recorded_unit, sign_of_millimetres, stating,
    unit_under,
};
use super::{Assumption, TableSource, Tables, TracksConfig, folder, layouts, passive};
use crate::{Error, Geometry, Result, Table};

/// The luminous region of a tracker that says nothing of its own: 4.5 standard deviations of the LHC's longest, in cm.
const LUMINOUS_HALF_LENGTH: f64 = 25.0;

/// The sensors of a tracker whose field need not be known, in cm. It has no maps.
pub fn bare_tracker(geometry: &Geometry) -> Result<Tracker> {
    bare_tracker_in(geometry, Cm)
}

/// The same, from a table that is in this `unit` unless it records another.
pub fn bare_tracker_in(geometry: &Geometry, unit: LengthUnit) -> Result<Tracker> {
    let mut config = TracksConfig::default();
    config.parameters.length_unit = Some(unit);
    Ok(Setup::new(geometry, &config)?.tracker)
}

/// Gives a tracker its maps: those of its folder if they are known to hold, and else new ones. Says which it was.
pub fn add_maps(tracker: &mut Tracker, geometry: &Geometry, config: &Config) -> Result<bool> {
    let folder = geometry.folder().filter(|path| folder::maps_hold(path, config));
    match folder {
        Some(path) => {
            tracker.connections = folder::connections(path, tracker)?;
            if config.needs_cms_stages() {
                tracker.seed_map = folder::seed_map(path, tracker)?;
            }
        }
        None if tracker.modules.is_empty() => {}
        None => {
            tracker.derive_connections(config);
            if config.needs_cms_stages() {
                tracker.derive_seed_map(config);
            }
        }
    }
    Ok(folder.is_some())
}

/// The configuration of a tracker about which nothing is stated or recorded.
fn defaults(is_cms: bool, has_passive_material: bool) -> Config {
    let mut config = Config::default();
    if !is_cms {
        config.luminous_half_length = LUMINOUS_HALF_LENGTH;
    }
    if !is_cms || has_passive_material {
        config.fit.services_per_cm = 0.0;
        config.fit.inner_material_per_cm = 0.0;
    }
    config
}

/// Gives an assumption the value that a table of sensors in this `unit` records for it, and says whether there is one.
fn take_record(config: &mut Config, assumption: Assumption, table: &Table, unit: LengthUnit) -> Result<bool> {
    let value = match assumption {
        Assumption::Field => recorded_field(table)?.map(Value::from),
        _ => record(table, assumption.key(), |text| text.parse().ok(), "which is not a number or a list")?,
    };
    let Some(value) = value else { return Ok(false) };
    let unit = unit_under(UNIT_OF_KEYS, table)?.unwrap_or(unit);
    *config = converted(&assumption.set(&converted(config, Cm, unit), value)?, unit, Cm);
    Ok(true)
}

/// The map of a run, if it has one: that which is stated, or else recorded, or else CMS's. A uniform field that
/// `is_uniform` says is stated or recorded has the same rank as a map.
fn field_map(
    stated: &TracksConfig,
    table: Option<&Table>,
    is_uniform: bool,
    is_cms: bool,
) -> Result<Option<TableSource>> {
    stated.check_one_field()?;
    if stated.tables.field_map.is_some() || stated.states(Assumption::Field) {
        return Ok(stated.tables.field_map.clone());
    }
    if let Some(table) = table
        && let Some(recorded) = recorded_map(table)?
    {
        let both =
            || bad_record(table, Assumption::Field.key(), &format!("and also a `{FIELD_MAP}`: state one of them"));
        return if is_uniform { Err(both()) } else { Ok(Some(recorded)) };
    }
    Ok((is_cms && !is_uniform).then(|| TableSource::File(TableSource::CMS_FIELD.into())))
}

/// Refuses a tracker that was taken to be in cm, and has the sizes of one in mm.
fn check_is_in_cm(tracker: &Tracker, geometry: &Geometry) -> Result<()> {
    let Some(sign) = sign_of_millimetres(tracker) else { return Ok(()) };
    let problem = format!("{sign}, which looks like mm");
    let error = match geometry {
        Geometry::Path(path, _) => Error::file(path, problem),
        _ => Error::usage(format_args!("the tracker {problem}")),
    };
    Err(error.advise("if it is in mm", stating(Mm)).advise("if it is in cm", stating(Cm)))
}

/// A tracker without its maps, and the configuration for it. Both are in cm.
pub struct Setup {
    pub tracker: Tracker,
    pub config: Config,
    /// Those that were stated, with the field map that the run has.
    pub tables: Tables,
    pub units: Units,
    /// Whether the field is stated, recorded or CMS's. If not, that in `config` means nothing.
    pub has_field: bool,
    /// Whether the sensors' pitches are known. If not, each sensor counts as one cell, and the hits must have errors.
    pub has_pitches: bool,
    /// What a table of these sensors should record.
    pub records: BTreeMap<String, String>,
    pub assumed: Assumed,
}

impl Setup {
    pub fn new(geometry: &Geometry, stated: &TracksConfig) -> Result<Self> {
        let mut config = stated.parameters.clone();
        if !stated.states(Assumption::PtMin) {
            config.pt_min = geometry.folder().and_then(folder::pt_min).unwrap_or(config.pt_min);
        }
        let digitization = stated.tables.digitization.as_ref().map(|named| stated.tables.location(named));
        let table = layouts::sensor_table(geometry, &sensors::COLUMNS, digitization)?;
        let of_tracker = table.as_ref().map_or(Ok(Some(Cm)), recorded_unit)?;
        let mut units = Units { stated: config.length_unit, of_tracker, changed_key: None };
        let sensors = table.as_ref().map(|table| Sensors::read(table, units.tracker())).transpose()?;
        let is_cms = sensors.as_ref().is_none_or(|sensors| sensors.is_cms);
        let has_pitches = sensors.as_ref().is_none_or(|sensors| sensors.has_pitches);
        let has_passive_material = stated.tables.passive_material.is_some();

        let mut own = defaults(is_cms, has_passive_material);
        let mut known = Vec::new();
        for assumption in Assumption::RECORDABLE {
            let take = |table| take_record(&mut own, assumption, table, units.tracker());
            let is_recorded = table.as_ref().map_or(Ok(false), take);
            if stated.states(assumption) || is_recorded? {
                known.push(assumption);
            }
            if !stated.states(assumption) {
                config = assumption.set(&config, assumption.value(&own))?;
            }
        }
        units.changed_key = differing_length(&config, &own);
        units.check_keys(units.tracker())?;
        let is_known = |assumption| known.contains(&assumption);
        let mut tables = stated.tables.clone();
        tables.renames = stated.columns.overlaid(&geometry.renames());
        tables.field_map = field_map(stated, table.as_ref(), is_known(Assumption::Field), is_cms)?;
        let field = tables.field_map.as_ref().map(|source| Field::read(&tables, source, units)).transpose()?;
        config.field_tesla = field.as_ref().map_or(config.field_tesla, |field| field.nominal(is_cms));
        config.check().map_err(Error::usage)?;

        let mut tracker = match sensors {
            Some(sensors) => sensors.into_tracker(&config)?,
            None => folder::sensors(geometry.folder().expect("it is not a table"), &config)?,
        };
        let mut records = BTreeMap::new();
        if units.stated.is_some() || table.is_some() && of_tracker.is_some() {
            records.insert(format!("ferreco.{LENGTH_UNIT}"), units.tracker().name().to_owned());
        } else {
            check_is_in_cm(&tracker, geometry)?;
        }
        tracker.passive = passive::read(&tables, units, &tracker)?;

        let has_field = field.is_some() || is_known(Assumption::Field);
        let states_field = stated.tables.field_map.is_some() || stated.states(Assumption::Field);
        let takes_cms_field =
            is_cms && !states_field && tables.field_map.as_ref().is_some_and(TableSource::is_cms_field);
        if let Some(field) = field {
            field.check(&tracker, units)?;
            if !takes_cms_field {
                records.insert(format!("ferreco.{FIELD_MAP}"), field.as_record()?);
            }
            tracker.field = Some(field.map);
        } else if has_field {
            records.insert(format!("ferreco.{}", Assumption::Field.key()), config.field_tesla.to_string());
        }
        for assumption in known.iter().filter(|&&assumption| assumption != Assumption::Field) {
            records.insert(format!("ferreco.{}", assumption.key()), assumption.value(&config).to_string());
            records.insert(format!("ferreco.{UNIT_OF_KEYS}"), Cm.name().to_owned());
        }

        let is_assumed = |assumption| !is_cms && !is_known(assumption);
        let lacks_material = !has_passive_material && Assumption::MATERIAL.into_iter().all(is_assumed);
        let summary = [
            takes_cms_field.then(|| format!("CMS's field of {} T", config.field_tesla)),
            lacks_material.then(|| "no passive_material".to_owned()),
            is_assumed(Assumption::LuminousHalfLength)
                .then(|| format!("a luminous_half_length of {LUMINOUS_HALF_LENGTH} cm")),
        ];
        let assumed = Assumed {
            field: (!states_field).then_some(config.field_tesla),
            has_recorded_map: !states_field && tracker.field.is_some() && !takes_cms_field,
            beam_spot: !stated.states(Assumption::BeamSpot),
            pixels: Assumption::PIXELS.into_iter().filter(|&assumption| is_assumed(assumption)).collect(),
            steps: !stated.states(Assumption::SeedAlgos),
            no_passive_material: lacks_material && !tracker.single_sensors().is_empty(),
            summary: summary.into_iter().flatten().collect(),
        };
        Ok(Self { tracker, config, tables, units, has_field, has_pitches, records, assumed })
    }
}
