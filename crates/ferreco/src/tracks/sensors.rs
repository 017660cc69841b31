//! Reads a table of sensors.

use std::collections::HashMap;

use ferreco_track::geometry::{PlacedSensor, Sensor, cms};
use ferreco_track::{Config, Tracker};

use crate::{Invalid, Result, Table};

pub const COLUMNS: [&str; 22] = [
    "detId", "type", "x", "y", "z", "ux", "uy", "uz", "vx", "vy", "vz", "nx", "ny", "nz", "half_u", "half_v", "layer",
    "module", "endcap", "pitch_u", "pitch_v", "material",
];

/// The tracker in the table, without maps.
pub fn read(table: &Table, config: &Config) -> Result<Tracker> {
    // Another detector may have a `type` of its own, but not CMS's types and identifiers throughout.
    let (mut placed, is_cms) = match table.has("type").then(|| cms_sensors(table)) {
        Some(Ok(placed)) => (check_numbering(table, &placed).map(|()| placed)?, true),
        Some(Err(error)) if !table.has("layer") => return Err(error),
        _ => (named_sensors(table)?, false),
    };
    let mut fill = |name: &str, required: bool, field: &dyn Fn(&mut Sensor) -> &mut f32| -> Result<()> {
        if required || table.has(name) {
            let values = table.values::<f32>(name)?;
            placed.iter_mut().zip(&values).for_each(|(placed, &value)| *field(&mut placed.sensor) = value);
        }
        Ok(())
    };
    for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
        fill(name, true, &|sensor| &mut sensor.centre[axis])?;
        fill(&format!("u{name}"), true, &|sensor| &mut sensor.u[axis])?;
        fill(&format!("v{name}"), true, &|sensor| &mut sensor.v[axis])?;
        fill(&format!("n{name}"), true, &|sensor| &mut sensor.normal[axis])?;
    }
    fill("half_u", !is_cms, &|sensor| &mut sensor.half_u)?;
    fill("half_v", !is_cms, &|sensor| &mut sensor.half_v)?;
    fill("pitch_u", !is_cms, &|sensor| &mut sensor.pitch_u)?;
    fill("pitch_v", !is_cms, &|sensor| &mut sensor.pitch_v)?;
    fill("material", false, &|sensor| &mut sensor.material)?;
    Tracker::new(placed, is_cms, config).map_err(|invalid| table.blame(invalid))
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

fn named_sensors(table: &Table) -> Result<Vec<PlacedSensor>> {
    let (ids, layers, modules) = (table.values("detId")?, table.values("layer")?, table.values("module")?);
    let endcaps = table.has("endcap").then(|| table.values::<u8>("endcap")).transpose()?;
    let placed = |row: usize| PlacedSensor {
        sensor: Sensor { id: ids[row], material: Sensor::USUAL_MATERIAL, ..Sensor::default() },
        volume: 0,
        layer: layers[row],
        module: Some(modules[row]),
        endcap: endcaps.as_ref().map(|endcaps| endcaps[row] != 0),
    };
    Ok((0..table.rows()).map(placed).collect())
}
