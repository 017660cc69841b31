//! Reads a table of sensors.

use std::collections::HashMap;

use ferreco_track::geometry::{PlacedSensor, Sensor, cms};
use ferreco_track::{Config, LengthUnit, Tracker};

use super::ids::{self, integers};
use super::units::{in_cm, shown_in_cm};
use crate::{Invalid, Result, Table, numbers};

/// The half widths of a trapezoid.
pub const ENDS: [&str; 2] = ["half_u_at_low_v", "half_u_at_high_v"];
#[rustfmt::skip]
pub const COLUMNS: [&str; 25] = [
    "detId", "type", "x", "y", "z", "ux", "uy", "uz", "vx", "vy", "vz", "nx", "ny", "nz", "half_u", "half_v", "layer",
    "module", "endcap", "pitch_u", "pitch_v", "material", "volume_id", ENDS[0], ENDS[1],
];
const LENGTHS: [&str; 7] = ["x", "y", "z", "half_u", "half_v", "pitch_u", "pitch_v"];

/// The rows of a table of sensors, in cm.
pub struct Sensors<'a> {
    table: &'a Table,
    unit: LengthUnit,
    placed: Vec<PlacedSensor>,
    wide_ids: Vec<i128>,
    pub is_cms: bool,
    pub has_pitches: bool,
}

impl<'a> Sensors<'a> {
    pub fn read(table: &'a Table, unit: LengthUnit) -> Result<Self> {
        let (ids, wide_ids) = ids::of_sensors(table)?;
        // Another detector may have a `type` of its own, but not CMS's types and identifiers throughout.
        let (placed, is_cms) = match table.has("type").then(|| cms_sensors(table)) {
            Some(Ok(placed)) => (check_numbering(table, &placed).map(|()| placed)?, true),
            Some(Err(error)) if !table.has("layer") => return Err(error),
            _ => (named_sensors(table, &ids)?, false),
        };
        let has_pitches = is_cms || table.has("pitch_u") || table.has("pitch_v");
        let mut sensors = Self { table, unit, placed, wide_ids, is_cms, has_pitches };
        for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
            sensors.fill(name, true, |sensor| &mut sensor.centre[axis])?;
            sensors.fill(&format!("u{name}"), true, |sensor| &mut sensor.u[axis])?;
            sensors.fill(&format!("v{name}"), true, |sensor| &mut sensor.v[axis])?;
            sensors.fill(&format!("n{name}"), true, |sensor| &mut sensor.normal[axis])?;
        }
        let has_trapezoids = ENDS.iter().any(|name| table.has(name));
        sensors.fill("half_u", !is_cms && !has_trapezoids, |sensor| &mut sensor.half_u)?;
        sensors.fill("half_v", !is_cms, |sensor| &mut sensor.half_v)?;
        sensors.fill("pitch_u", !is_cms && has_pitches, |sensor| &mut sensor.pitch_u)?;
        sensors.fill("pitch_v", !is_cms && has_pitches, |sensor| &mut sensor.pitch_v)?;
        sensors.fill("material", false, |sensor| &mut sensor.material)?;
        if has_trapezoids {
            sensors.shape_trapezoids()?;
        }
        for PlacedSensor { sensor, .. } in sensors.placed.iter_mut().filter(|_| !has_pitches) {
            sensor.pitch_u = 2.0 * sensor.half_u;
            sensor.pitch_v = 2.0 * sensor.half_v;
        }
        Ok(sensors)
    }

    /// The tracker, without maps.
    pub fn into_tracker(self, config: &Config) -> Result<Tracker> {
        let tracker = Tracker::new(self.placed, self.is_cms, config);
        let mut tracker = tracker.map_err(|fault| self.table.blame(shown_in_cm(fault, &LENGTHS, self.unit)))?;
        tracker.wide_ids = self.wide_ids;
        Ok(tracker)
    }

    fn fill(&mut self, name: &str, required: bool, field: impl Fn(&mut Sensor) -> &mut f32) -> Result<()> {
        if required || self.table.has(name) {
            let is_length = LENGTHS.contains(&name);
            for (placed, &value) in self.placed.iter_mut().zip(&self.table.values::<f64>(name)?) {
                *field(&mut placed.sensor) = if is_length { in_cm(value, self.unit) } else { value as f32 };
            }
        }
        Ok(())
    }

    fn shape_trapezoids(&mut self) -> Result<()> {
        let Self { table, unit, .. } = *self;
        let read = |name| with_gaps(table, name, |filled| Ok(filled.values::<f64>(name)?.to_vec()));
        let ends = read(ENDS[0])?.into_iter().zip(read(ENDS[1])?);
        let half_u = table.has("half_u").then(|| table.values::<f64>("half_u")).transpose()?;
        for (row, (PlacedSensor { sensor, .. }, ends)) in self.placed.iter_mut().zip(ends).enumerate() {
            let refuse = |name, value: Option<f64>, problem: &str| {
                let value = value.map_or("null".to_owned(), |value| value.to_string());
                Err(table.blame(Invalid::entry(name, row, value, problem)))
            };
            let is_width = |end: Option<f64>| end.is_some_and(|end| end >= 0.0 && end.is_finite());
            let (low, high) = match ends {
                (None, None) if half_u.is_some() => continue,
                (Some(low), Some(high)) if is_width(ends.0) && is_width(ends.1) => (low, high),
                (low, _) if !is_width(low) => return refuse(ENDS[0], low, "is not half of a width"),
                (_, high) => return refuse(ENDS[1], high, "is not half of a width"),
            };
            // Programs differ on where `half_u` is measured. The margin is for numbers that were rounded in print.
            let widths = 0.99 * low.min(high)..=1.01 * low.max(high);
            if let Some(half_u) = half_u.as_ref().map(|half_u| half_u[row]).filter(|half_u| !widths.contains(half_u)) {
                return refuse("half_u", Some(half_u), &format!("is not between the {low} and {high} of its ends"));
            }
            sensor.half_u = in_cm(low.max(high), unit);
            sensor.taper = in_cm(high - low, unit);
        }
        Ok(())
    }
}

/// A column that may have gaps: nulls, or the NaN that pandas puts for them. `read` is given the other rows' values.
fn with_gaps<T>(table: &Table, name: &str, read: impl Fn(&Table) -> Result<Vec<T>>) -> Result<Vec<Option<T>>> {
    let column = table.required(name)?;
    let nulls = column.logical_nulls();
    let reals = table.lists_of_one::<f64>(name)?;
    let is_null = |row| nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
    let is_gap = |row| is_null(row) || reals.row(row).is_ok_and(|real| real[0].is_nan());
    let gaps = Vec::from_iter((0..table.rows()).map(is_gap));
    // A gap borrows the first real value, so that a message counts the rows as the table does.
    let Some(first) = gaps.iter().position(|gap| !gap) else { return Ok(gaps.iter().map(|_| None).collect()) };
    let rows = numbers(Vec::from_iter(gaps.iter().zip(0..).map(|(&gap, row)| if gap { first as u64 } else { row })));
    let filled = arrow_select::take::take(column, &rows, None).expect("the rows are the column's");
    let values = read(&table.with(name, filled))?;
    Ok(values.into_iter().zip(gaps).map(|(value, gap)| (!gap).then_some(value)).collect())
}

fn cms_sensors(table: &Table) -> Result<Vec<PlacedSensor>> {
    let (ids, types) = (table.values::<u32>("detId")?, table.values::<u32>("type")?);
    (0..table.rows()).map(|row| cms::sensor(row, ids[row], types[row]).map_err(|fault| table.blame(fault))).collect()
}

/// Refuses a column that groups CMS's sensors otherwise than their identifiers do. It may number the groups in any way.
fn check_numbering(table: &Table, placed: &[PlacedSensor]) -> Result<()> {
    let check = |name: &str, group_of: fn(&PlacedSensor) -> u64| -> Result<()> {
        if !table.has(name) {
            return Ok(());
        }
        let mut numbers = HashMap::new();
        for (row, (sensor, &number)) in placed.iter().zip(&table.values::<i64>(name)?).enumerate() {
            let first = *numbers.entry(group_of(sensor)).or_insert(number);
            if first != number {
                let problem = format_args!("differs from the {first} of a sensor that CMS's `detId` puts with it");
                return Err(table.blame(Invalid::entry(name, row, number, problem)));
            }
        }
        Ok(())
    };
    check("layer", |sensor| 2 * u64::from(sensor.layer) + u64::from(sensor.endcap == Some(true)))?;
    check("endcap", |sensor| u64::from(sensor.endcap == Some(true)))?;
    check("module", |sensor| sensor.module.unwrap_or_default())
}

fn named_sensors(table: &Table, ids: &[u32]) -> Result<Vec<PlacedSensor>> {
    let layers = table.values("layer")?;
    let volumes = table.has("volume_id").then(|| table.values("volume_id")).transpose()?;
    let endcaps = table.has("endcap").then(|| table.values::<u8>("endcap")).transpose()?;
    let modules = table.has("module").then(|| with_gaps(table, "module", |filled| integers(filled, "module")));
    let modules = modules.transpose()?;
    let placed = |row: usize| PlacedSensor {
        sensor: Sensor { id: ids[row], material: Sensor::USUAL_MATERIAL, ..Sensor::default() },
        volume: volumes.as_ref().map_or(0, |volumes| volumes[row]),
        layer: layers[row],
        module: modules.as_ref().and_then(|modules| modules[row]).map(|module| module as u64),
        endcap: endcaps.as_ref().map(|endcaps| endcaps[row] != 0),
    };
    Ok((0..table.rows()).map(placed).collect())
}
