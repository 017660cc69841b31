//! The units of lengths. Tracks are found in cm, and all that converts to it or from it is here.

use std::slice::from_mut;

use ferreco_core::quantile;
use ferreco_io::table::Lists;
use ferreco_track::LengthUnit::{self, Cm, Mm};
use ferreco_track::geometry::Sensor;
use ferreco_track::{Config, Tracker};

use super::records::record;
use crate::{Argument, Error, Invalid, Result, Table};

pub const LENGTH_UNIT: &str = "length_unit";
/// The record of the unit of the keys that a table records. We write it, so that they stay right if its columns are scaled.
pub const UNIT_OF_KEYS: &str = "unit_of_keys";

/// The unit that a table records under this name.
pub fn unit_under(name: &str, table: &Table) -> Result<Option<LengthUnit>> {
    let named = |text: &str| [Cm, Mm].into_iter().find(|unit| text.eq_ignore_ascii_case(unit.name()));
    record(table, name, named, "which is neither cm nor mm: convert the table")
}

/// The unit of lengths that a table records. Its momenta must be in GeV.
pub fn recorded_unit(table: &Table) -> Result<Option<LengthUnit>> {
    let is_gev = |text: &str| text.eq_ignore_ascii_case("GeV").then_some(());
    record(table, "energy_unit", is_gev, "but tracks are found in GeV: convert the table")?;
    unit_under(LENGTH_UNIT, table)
}

/// The advice to state a unit.
pub fn stating(unit: LengthUnit) -> Argument {
    Argument::key(LENGTH_UNIT, format_args!("\"{}\"", unit.name()))
}

/// A length of a table in cm.
pub fn in_cm(length: f64, unit: LengthUnit) -> f32 {
    (length / unit.per_cm()) as f32
}

/// The reverse, which [`in_cm`] undoes exactly.
pub fn in_unit(length: f32, unit: LengthUnit) -> f64 {
    f64::from(length) * unit.per_cm()
}

/// A column of events, with lists of lengths, in cm. One in cm is not copied.
pub fn lengths(table: &Table, name: &str, unit: LengthUnit) -> Result<Lists<f32>> {
    let lists = table.lists(name)?;
    let per_cm = unit.per_cm() as f32;
    Ok(if unit == Cm { lists } else { lists.map(|length| length / per_cm) })
}

/// Says of a fault in one of these columns of `lengths` that its values are not the table's own.
pub fn shown_in_cm(mut fault: Invalid, lengths: &[&str], unit: LengthUnit) -> Invalid {
    if unit != Cm && lengths.contains(&fault.column.as_str()) {
        fault.problem += " (lengths are shown in cm)";
    }
    fault
}

/// Every key of the configuration that is a length, with its values.
fn length_keys(config: &mut Config) -> [(&'static str, &mut [f64]); 8] {
    [
        ("beam_spot", &mut config.beam_spot),
        ("beam_size", &mut config.beam_size),
        ("luminous_half_length", from_mut(&mut config.luminous_half_length)),
        ("target_radius", config.target_radius.as_mut_slice()),
        ("target_z", config.target_z.as_mut_slice()),
        ("fit.alignment", from_mut(&mut config.fit.alignment)),
        ("fit.pixel_resolution", &mut config.fit.pixel_resolution),
        ("fit.pixel_barrel_end", from_mut(&mut config.fit.pixel_barrel_end)),
    ]
}

/// A configuration with its lengths in another unit. Moving the decimal point, unlike multiplying, brings a value that
/// was typed back unchanged.
pub fn converted(config: &Config, from: LengthUnit, to: LengthUnit) -> Config {
    let mut config = config.clone();
    let places = i32::from(to == Mm) - i32::from(from == Mm);
    for length in length_keys(&mut config).into_iter().flat_map(|(_, lengths)| lengths) {
        *length = format!("{length}e{places}").parse().unwrap_or(*length);
    }
    config
}

/// The first key that is a length and differs between two configurations.
pub fn differing_length(a: &Config, b: &Config) -> Option<&'static str> {
    let [mut a, mut b] = [a.clone(), b.clone()];
    length_keys(&mut a).into_iter().zip(length_keys(&mut b)).find(|(a, b)| a != b).map(|((key, _), _)| key)
}

/// Refuses keys that were `written` as a whole configuration in one unit, and then given the other `unit`. The defaults
/// that have several digits give that away.
pub fn check_keys_are_in(unit: LengthUnit, written: &Config) -> Result<()> {
    let other = if unit == Cm { Mm } else { Cm };
    let defaults = converted(&Config::default(), Cm, other);
    if written.beam_size != defaults.beam_size && written.fit.pixel_resolution != defaults.fit.pixel_resolution {
        return Ok(());
    }
    let keys = length_keys(&mut Config::default()).map(|(key, _)| format!("`{key}`")).join(", ");
    Err(Error::usage(format_args!(
        "configuration: it holds the default lengths in {}, but its `{LENGTH_UNIT}` is {}; convert or leave out {keys}",
        other.name(),
        unit.name()
    )))
}

/// Which unit each table of a run is in.
#[derive(Clone, Copy, Debug)]
pub struct Units {
    pub stated: Option<LengthUnit>,
    /// That which the tracker's table records, or its folder fixes.
    pub of_tracker: Option<LengthUnit>,
    /// A key that is a length and was changed. Beside a table in mm, it could be meant in either unit.
    pub changed_key: Option<&'static str>,
}

impl Units {
    /// That of a table which records none.
    pub fn usual(self) -> LengthUnit {
        self.stated.or(self.of_tracker).unwrap_or(Cm)
    }

    pub fn tracker(self) -> LengthUnit {
        self.of_tracker.unwrap_or(self.usual())
    }

    pub fn events(self, events: &Table) -> Result<LengthUnit> {
        let Some(recorded) = recorded_unit(events)? else { return Ok(self.usual()) };
        if let Some(stated) = self.stated.filter(|&stated| stated != recorded && self.of_tracker == Some(recorded)) {
            return Err(events.refusal(format_args!(
                "is in {}, as its metadata records, and so is the tracker, but `{LENGTH_UNIT}` is given as {}",
                recorded.name(),
                stated.name()
            )));
        }
        self.check_keys(recorded).map(|()| recorded)
    }

    /// Refuses a changed length whose unit is in doubt beside a table in this `unit`.
    pub fn check_keys(self, unit: LengthUnit) -> Result<()> {
        let Some(key) = self.changed_key.filter(|_| unit != Cm && self.stated.is_none()) else { return Ok(()) };
        let problem = format_args!("configuration: `{key}` is a length, and an input records mm");
        Err(Error::usage(problem).advise("if the key is in mm", stating(Mm)).advise("if it is in cm", stating(Cm)))
    }
}

/// What shows that a tracker which was read as cm is in mm, if anything does.
pub fn sign_of_millimetres(tracker: &Tracker) -> Option<String> {
    if let Some(gap) = tracker.gap_in_millimetres() {
        return Some(format!("puts the two sensors of a module {gap} apart"));
    }
    let singles = tracker.single_sensors();
    let median = |value: fn(&Sensor) -> f32| quantile::median(singles.iter().map(value));
    let pitch = median(|sensor| sensor.pitch_u.min(sensor.pitch_v))?;
    let diagonal = median(|sensor| 2.0 * (sensor.half_u * sensor.half_u + sensor.half_v * sensor.half_v).sqrt())?;
    let radius = tracker.sensors.iter().map(Sensor::radius).fold(0.0, f32::max);
    // Silicon trackers have pitches up to 200 um and sensors from wafers of up to 30 cm, and the largest that is planned
    // has a radius under 2 m. A study may exceed any one of these, as when it takes a whole stave for a sensor.
    let signs = [
        (pitch > 0.03).then(|| format!("a pitch of {pitch}")),
        (diagonal > 30.0).then(|| format!("sensors that are {diagonal:.0} across")),
        (radius > 250.0).then(|| format!("a radius of {radius:.0}")),
    ];
    let signs = Vec::from_iter(signs.into_iter().flatten());
    (signs.len() >= 2).then(|| format!("has {}", signs.join(" and ")))
}
