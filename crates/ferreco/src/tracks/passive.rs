//! Reads a table of passive material.

use ferreco_io::table::words;
use ferreco_track::geometry::{Passive, Sensor};
use ferreco_track::{LengthUnit, Tracker};

use super::Tables;
use super::units::{LENGTH_UNIT, Units, in_cm, recorded_unit, shown_in_cm, stating};
use crate::{Invalid, Result, Table};

pub const COLUMNS: [&str; 6] = ["r_min", "r_max", "z_min", "z_max", "material", "shape"];
/// No cylinder, in cm, is narrower. The closest that any experiment plans to come to its beam is 5 mm.
const NARROWEST: f32 = 0.4;

/// The passive material of a tracker, if any is given.
pub fn read(tables: &Tables, units: Units, tracker: &Tracker) -> Result<Vec<Passive>> {
    let Some(source) = &tables.passive_material else { return Ok(Vec::new()) };
    let table = &tables.read("passive_material", source, &COLUMNS)?;
    let recorded = recorded_unit(table)?;
    let unit = recorded.unwrap_or(units.usual());
    let [r_min, r_max, z_min, z_max, material] = [0, 1, 2, 3, 4].map(|index| table.values::<f64>(COLUMNS[index]));
    let [r_min, r_max, z_min, z_max, material] = [r_min?, r_max?, z_min?, z_max?, material?];
    let surface = |row: usize| {
        let [r_min, r_max, z_min, z_max] = [&r_min, &r_max, &z_min, &z_max].map(|column| in_cm(column[row], unit));
        let surface = Passive { r_min, r_max, z_min, z_max, material: material[row] as f32 };
        surface.check(row).map(|()| surface).map_err(|fault| table.blame(shown_in_cm(fault, &COLUMNS[..4], unit)))
    };
    let surfaces = (0..table.rows()).map(surface).collect::<Result<Vec<_>>>()?;
    check_shapes(table, &surfaces).map_err(|fault| table.blame(fault))?;
    if recorded.is_none() {
        check_unit(table, units, tracker, &surfaces)?;
    }
    Ok(surfaces)
}

fn is_cylinder(surface: &Passive) -> bool {
    surface.r_min == surface.r_max
}

fn check_shapes(table: &Table, surfaces: &[Passive]) -> Result<(), Invalid> {
    let Some(column) = table.column("shape") else { return Ok(()) };
    for (row, (shape, surface)) in words("shape", column)?.into_iter().zip(surfaces).enumerate() {
        let names: &[&str] = if is_cylinder(surface) { &["cylinder"] } else { &["disk", "disc"] };
        if let Some(shape) = shape.filter(|shape| !names.iter().any(|name| shape.trim().eq_ignore_ascii_case(name))) {
            return Err(Invalid::entry(
                "shape",
                row,
                shape,
                format_args!("is not the {} that its sizes make", names[0]),
            ));
        }
    }
    Ok(())
}

/// Refuses a table that records no unit, and fits the tracker only in the other one.
fn check_unit(table: &Table, units: Units, tracker: &Tracker, surfaces: &[Passive]) -> Result<()> {
    if units.usual() == LengthUnit::Mm {
        let narrow = surfaces.iter().find(|surface| is_cylinder(surface) && surface.r_min < NARROWEST);
        return narrow.map_or(Ok(()), |narrow| {
            Err(table.refusal(format_args!(
                "has a cylinder {:.2} mm from the beam, which looks like cm: convert it to mm, or record its `{LENGTH_UNIT}`",
                10.0 * narrow.r_min
            )))
        });
    }
    let farthest = |distance: fn(&Sensor) -> f32| {
        tracker.sensors.iter().map(|sensor| distance(sensor) + sensor.half_u + sensor.half_v).fold(0.0, f32::max)
    };
    let radius = farthest(Sensor::radius);
    let half_length = farthest(|sensor| sensor.centre[2].abs());
    let is_outside = |surface: &&Passive| surface.r_min > radius || surface.z_min.max(-surface.z_max) > half_length;
    let outside = surfaces.iter().filter(is_outside).count();
    // A whole detector's table may serve for a few of its sensors, but it then has a beam pipe, under 5 cm in radius.
    let has_beam_pipe = surfaces.iter().any(|surface| is_cylinder(surface) && surface.r_min < 5.0);
    if units.stated.is_some() || has_beam_pipe || 2 * outside <= surfaces.len() {
        return Ok(());
    }
    let problem = format_args!(
        "has {outside} of its {} surfaces outside the tracker, which looks like mm: convert it to cm, or record its \
         `{LENGTH_UNIT}`",
        surfaces.len()
    );
    Err(table.refusal(problem).advise("if it is in cm", stating(LengthUnit::Cm)))
}
