//! Reads a map of the magnetic field, and checks it against the tracker.

use ferreco_track::LengthUnit::{self, Cm, Mm};
use ferreco_track::geometry::{FieldMap, Sensor};
use ferreco_track::{Config, Tracker};
use toml::Value;

use super::records::record;
use super::units::{LENGTH_UNIT, Units, in_cm, recorded_unit, shown_in_cm, stating};
use super::{TableSource, Tables};
use crate::{Error, Result, Table};

/// The key of a field that is not uniform.
pub const FIELD_MAP: &str = "field_map";
/// Where a result that was made with a map records the field that stands for all of it.
pub const NOMINAL_FIELD_KEY: &str = "ferreco.nominal_field_tesla";
pub const COLUMNS: [&str; 4] = ["r", "z", "br", "bz"];
/// The least field, in tesla, that tracks are found in.
const WEAKEST: f32 = 0.1;
/// A map may stop short of the sensors by this share of the tracker's size, as one of the centres of bins does. Its
/// edge stands in for the rest.
const MARGIN: f32 = 0.05;
/// Two fields that differ by less than this share give the same momenta, within any tracker's resolution.
const NEGLIGIBLE: f32 = 1e-3;

/// The map that a table of sensors records. It cannot be the name of a file, which would not move with the table.
pub fn recorded_map(sensors: &Table) -> Result<Option<TableSource>> {
    let parse = |text: &str| match text.parse() {
        Ok(Value::Table(columns)) => Some(TableSource::Columns(columns)),
        _ => Some(TableSource::File(text.into())).filter(TableSource::is_cms_field),
    };
    record(sensors, FIELD_MAP, parse, "which is neither `cms` nor a table of columns, as `ferreco geometry` writes it")
}

/// The field that stood for the map of a result, if it was made with one.
pub fn nominal_field(result: &Table) -> Option<f64> {
    result.batch.schema_ref().metadata().get(NOMINAL_FIELD_KEY)?.parse().ok()
}

/// A map with what is known of its origin.
pub struct Field {
    pub map: FieldMap,
    /// CMS's own field has none.
    table: Option<Table>,
    unit: LengthUnit,
}

impl Field {
    pub fn read(tables: &Tables, source: &TableSource, units: Units) -> Result<Self> {
        if source.is_cms_field() {
            return Ok(Self { map: FieldMap::cms(), table: None, unit: Cm });
        }
        let table = tables.read(FIELD_MAP, source, &COLUMNS)?;
        let unit = recorded_unit(&table)?.unwrap_or(units.usual());
        let lengths = |name| -> Result<Vec<f32>> {
            Ok(table.values::<f64>(name)?.iter().map(|&length| in_cm(length, unit)).collect())
        };
        let map = FieldMap::new(&lengths("r")?, &lengths("z")?, &table.values("br")?, &table.values("bz")?);
        let map = map.map_err(|fault| table.blame(shown_in_cm(fault, &COLUMNS[..2], unit)))?;
        let central = axial(&map, 0.0, 0.0);
        if central.abs() < WEAKEST {
            return Err(table.refusal(format_args!(
                "has a `bz` of {central} at the origin, but tracks need {WEAKEST} T or more there: it must be in tesla"
            )));
        }
        Ok(Self { map, table: Some(table), unit })
    }

    /// The uniform field that stands for it in the searches. CMS's cuts and maps were made for 3.8 T.
    pub fn nominal(&self, is_cms: bool) -> f64 {
        // By way of its shortest decimal, so that 2.1 stays 2.1.
        let central: f64 = axial(&self.map, 0.0, 0.0).to_string().parse().expect("a number reads as it prints");
        let of_cms = Config::default().field_tesla.copysign(central);
        if is_cms && (central / of_cms - 1.0).abs() < 0.01 { of_cms } else { central }
    }

    /// What a table of sensors records for it.
    pub fn as_record(&self) -> Result<String> {
        let Some(table) = &self.table else { return Ok(TableSource::CMS_FIELD.to_owned()) };
        let mut entries = toml::Table::from_iter([(LENGTH_UNIT.to_owned(), self.unit.name().into())]);
        for name in COLUMNS {
            entries.insert(name.to_owned(), table.values::<f64>(name)?.to_vec().into());
        }
        Ok(Value::Table(entries).to_string())
    }

    /// Refuses a map that leaves out a part of the tracker, or may be in the other unit.
    pub fn check(&self, tracker: &Tracker, units: Units) -> Result<()> {
        let needed = Region::of(tracker);
        let own = Region(self.map.extent());
        let Some(table) = &self.table else {
            let problem = format_args!("configuration: CMS's `{FIELD_MAP}` has {own} cm, but the tracker has {needed}");
            return if tracker.is_cms || own.covers(needed) { Ok(()) } else { Err(Error::usage(problem)) };
        };
        let has_unit = recorded_unit(table)?.is_some();
        if !own.covers(needed) {
            let [radii, [low, high]] = own.0;
            let mirrored = Region([radii, [low.min(-high), high.max(-low)]]);
            let way_out = if mirrored.covers(needed) {
                ": add the other half, which in a solenoid has the same `bz` and the opposite `br`"
            } else if !has_unit && self.unit == Mm && mirrored.scaled(10.0).covers(needed) {
                ", which looks like cm: convert it to mm, or record its `length_unit`"
            } else {
                ""
            };
            let [own, needed] = [own, needed].map(|region| region.scaled(self.unit.per_cm() as f32));
            let unit = self.unit.name();
            return Err(table.refusal(format_args!("has {own} {unit}, but the tracker has {needed}{way_out}")));
        }
        if !has_unit && units.stated.is_none() && self.unit == Cm && self.may_be_in_mm(tracker, needed) {
            let problem = format_args!(
                "has {own}, which looks like mm beside the tracker's {needed} cm: convert it to cm, or record its \
                 `{LENGTH_UNIT}`"
            );
            return Err(table.refusal(problem).advise("if it is in cm", stating(Cm)));
        }
        match [1.0, -1.0].into_iter().find(|&side| self.has_reversed_radial_part(tracker, side)) {
            Some(side) => Err(table.refusal(format_args!(
                "has a `br` at {} z whose sign contradicts the way that `bz` changes along z: in a solenoid, `br` is \
                 opposite at the two ends",
                if side > 0.0 { "positive" } else { "negative" }
            ))),
            None => Ok(()),
        }
    }

    /// Whether the radial part at one end of the tracker opposes -r/2 ∂Bz/∂z, which a field without sources has near its axis.
    fn has_reversed_radial_part(&self, tracker: &Tracker, side: f32) -> bool {
        let mut sums = [0.0; 4];
        for sensor in tracker.sensors.iter().filter(|sensor| side * sensor.centre[2] > 0.0) {
            let (radius, z) = (sensor.radius(), sensor.centre[2]);
            let given = self.map.at(radius, z)[0];
            let expected = 0.25 * radius * (axial(&self.map, radius, z - 1.0) - axial(&self.map, radius, z + 1.0));
            let terms = [given * expected, given * given, expected * expected, 1.0];
            sums = std::array::from_fn(|term| sums[term] + terms[term]);
        }
        let [product, given, expected, count] = sums;
        let matters = (given.min(expected) / count).sqrt() > NEGLIGIBLE * axial(&self.map, 0.0, 0.0).abs();
        matters && product < -0.5 * (given * expected).sqrt()
    }

    /// Whether the map would also suit the tracker if it were in mm, and would then give it another field. A map of a
    /// whole experiment may be ten times the tracker's size, but the coil is not.
    fn may_be_in_mm(&self, tracker: &Tracker, needed: Region) -> bool {
        let central = axial(&self.map, 0.0, 0.0);
        let [[_, radius], _] = needed.0;
        let differs = |sensor: &Sensor| {
            let [in_cm, in_mm] =
                [1.0, 10.0].map(|scale| axial(&self.map, scale * sensor.radius(), scale * sensor.centre[2]));
            (in_cm - in_mm).abs() > NEGLIGIBLE * central.abs()
        };
        // Half of the tracker's size is enough, since a map in mm that is too small must not pass for one in cm.
        Region(self.map.extent()).scaled(0.1).covers(needed.scaled(0.5))
            && axial(&self.map, 10.0 * (1.0 - MARGIN) * radius, 0.0) / central > 0.5
            && tracker.sensors.iter().any(differs)
    }
}

fn axial(map: &FieldMap, radius: f32, z: f32) -> f32 {
    map.at(radius, z)[1]
}

/// The least and the greatest radius, and the same of z.
#[derive(Clone, Copy)]
struct Region([[f32; 2]; 2]);

impl Region {
    /// That between the origin and the centres of the sensors.
    fn of(tracker: &Tracker) -> Self {
        let span = |place: fn(&Sensor) -> f32| {
            tracker.sensors.iter().map(place).fold([0.0f32; 2], |[low, high], at| [low.min(at), high.max(at)])
        };
        Self([span(Sensor::radius), span(|sensor| sensor.centre[2])])
    }

    fn scaled(self, factor: f32) -> Self {
        Self(self.0.map(|span| span.map(|end| factor * end)))
    }

    fn covers(self, needed: Self) -> bool {
        self.0.into_iter().zip(needed.0).all(|([low, high], [least, most])| {
            let margin = MARGIN * most.max(-least);
            low <= least + margin && high >= most - margin
        })
    }
}

impl std::fmt::Display for Region {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let [[inner, outer], [low, high]] = self.0;
        write!(formatter, "r from {inner:.0} to {outer:.0} and z from {low:.0} to {high:.0}")
    }
}
