//! The `detectors.csv` of TrackML, and that of ACTS's `CsvTrackingGeometryWriter`, as a table of sensors.

use std::path::Path;

use ferreco_io::files::{Columns, glance_at_names};

use super::digitization::{Digitization, Pitches};
use super::event::in_millimetres;
use super::sensor_id;
use crate::{Error, Geometry, Invalid, Output, Result, Table, numbers};

const ID: [&str; 3] = ["volume_id", "layer_id", "module_id"];
const AXES: [&str; 3] = ["x", "y", "z"];
/// The radiation length of silicon in mm, from the Particle Data Group's tables.
const SILICON_MM: f32 = 93.70;
/// ACTS's numbers for two shapes of surface.
const RECTANGLE: u8 = 6;
const TRAPEZOID: u8 = 7;

/// Whether a geometry has the columns that both kinds of `detectors.csv` share, and is not one of ours.
pub fn is_detectors(geometry: &Geometry) -> bool {
    let names = match geometry {
        Geometry::Path(path, _) => glance_at_names(path).unwrap_or_default(),
        Geometry::Table(table) => table.batch.schema_ref().fields().iter().map(|field| field.name().clone()).collect(),
        Geometry::None => Vec::new(),
    };
    let has = |column: &str| names.iter().any(|name| name == column);
    ID.into_iter().chain(["cx", "rot_xu"]).all(has) && !has(geometry.renames().theirs("detId"))
}

/// A tracker's table of sensors, with at least those of our `columns` that it has. A folder has none.
pub fn sensor_table(geometry: &Geometry, columns: &[&str], digitization: Option<&Path>) -> Result<Option<Table>> {
    if is_detectors(geometry) {
        return convert(&geometry.columns(Columns::All)?, digitization).map(Some);
    }
    if digitization.is_some() {
        return Err(Error::usage("configuration: `digitization` is read only where the tracker is a `detectors.csv`"));
    }
    geometry.folder().is_none().then(|| geometry.table(columns)).transpose()
}

/// Half of a sensor's size along u at its low and at its high v, and along v.
type Shape = [f32; 3];

/// The sensors have no pitches unless the table gives them, or the `digitization` does.
fn convert(surfaces: &Table, digitization: Option<&Path>) -> Result<Table> {
    let ids = sensor_id::from_parts(surfaces, ID)?;
    // ACTS also lists its layers and the walls of its volumes, with a `module_id` of 0.
    let is_acts = surfaces.has("bounds_type");
    let mut rows = Vec::from_iter((0..ids.len()).filter(|&row| !is_acts || sensor_id::parts(ids[row])[2] != 0));
    let pitches = match digitization {
        Some(path) => Some(Digitization::read(path)?.pitches(surfaces, &ids, &mut rows)?),
        None => own_pitches(surfaces, &rows)?,
    };
    let shapes = if is_acts { acts_shapes(surfaces, &rows)? } else { trackml_shapes(surfaces, &rows)? };

    let mut sensors = Output::default();
    sensors.add("detId", numbers(rows.iter().map(|&row| ids[row]).collect()));
    for (ours, part) in [("volume_id", 0), ("layer", 1)] {
        sensors.add(ours, numbers(rows.iter().map(|&row| sensor_id::parts(ids[row])[part] as u32).collect()));
    }
    for axis in AXES {
        sensors.add(axis, numbers(values(surfaces, &format!("c{axis}"), &rows)?));
        for (ours, theirs) in [("u", "u"), ("v", "v"), ("n", "w")] {
            let component = values(surfaces, &format!("rot_{axis}{theirs}"), &rows)?;
            sensors.add(&format!("{ours}{axis}"), numbers(component));
        }
    }
    let sizes = Vec::from_iter(shapes.iter().map(|&[low, high, half_v]| [low.max(high), half_v]));
    for (axis, name) in ["half_u", "half_v"].into_iter().enumerate() {
        sensors.add(name, numbers(sizes.iter().map(|size| size[axis]).collect()));
    }
    for (end, name) in ["half_u_at_low_v", "half_u_at_high_v"].into_iter().enumerate() {
        sensors.add(name, numbers(shapes.iter().map(|shape| shape[end]).collect()));
    }
    for (axis, name) in ["pitch_u", "pitch_v"].into_iter().enumerate() {
        let Some(pitches) = &pitches else { break };
        // Along a strip, one cell covers the sensor.
        let pitch = |(pitch, size): (&Pitches, &[f32; 2])| pitch[axis].unwrap_or(2.0 * size[axis]);
        sensors.add(name, numbers(pitches.iter().zip(&sizes).map(pitch).collect()));
    }
    // A `material` that the user has added can include the supports.
    let (name, per_radiation_length) =
        if surfaces.has("material") { ("material", 1.0) } else { ("module_t", SILICON_MM) };
    let thickness = values(surfaces, name, &rows)?;
    sensors.add("material", numbers(thickness.into_iter().map(|each| each / per_radiation_length).collect()));
    let mut sensors = surfaces.holding(sensors.into_batch());
    *sensors.batch.schema_metadata_mut() = in_millimetres(surfaces.batch.schema_ref().metadata().clone());
    Ok(sensors)
}

fn values(surfaces: &Table, name: &str, rows: &[usize]) -> Result<Vec<f32>> {
    surfaces.values::<f32>(name).map(|values| rows.iter().map(|&row| values[row]).collect())
}

/// ACTS has the columns too, but writes -1 in all their rows.
fn own_pitches(surfaces: &Table, rows: &[usize]) -> Result<Option<Vec<Pitches>>> {
    if !surfaces.has("pitch_u") {
        return Ok(None);
    }
    let pairs = values(surfaces, "pitch_u", rows)?.into_iter().zip(values(surfaces, "pitch_v", rows)?);
    let pitches = Vec::from_iter(pairs.map(|(u, v)| [Some(u), Some(v)]));
    Ok(pitches.iter().any(|&pitch| pitch != [Some(-1.0); 2]).then_some(pitches))
}

/// TrackML's trapezoids are narrow at low v: all the challenge's hits lie within them so, and not the other way round.
fn trackml_shapes(surfaces: &Table, rows: &[usize]) -> Result<Vec<Shape>> {
    let narrow = values(surfaces, "module_minhu", rows)?;
    let wide = values(surfaces, "module_maxhu", rows)?;
    let half_v = values(surfaces, "module_hv", rows)?;
    Ok((0..rows.len()).map(|sensor| [narrow[sensor], wide[sensor], half_v[sensor]]).collect())
}

fn acts_shapes(surfaces: &Table, rows: &[usize]) -> Result<Vec<Shape>> {
    let kinds = surfaces.values::<u8>("bounds_type")?;
    let bounds = (0..4).map(|index| surfaces.values::<f32>(&format!("bound_param{index}")));
    let bounds = bounds.collect::<Result<Vec<_>>>()?;
    let shape = |&row: &usize| match (kinds[row], std::array::from_fn(|index| bounds[index][row])) {
        // Measurements count from the origin, so that stays the centre even of a rectangle that is not round it.
        (RECTANGLE, [low_u, low_v, high_u, high_v]) => Ok([high_u.max(-low_u), high_u.max(-low_u), high_v.max(-low_v)]),
        // The last is an angle, and is -1 in versions that have none.
        (TRAPEZOID, [at_low_v, at_high_v, half_v, 0.0 | -1.0]) => Ok([at_low_v, at_high_v, half_v]),
        (TRAPEZOID, [.., angle]) => {
            Err(Invalid::entry("bound_param3", row, angle, "turns a trapezoid within its plane, which is not modelled"))
        }
        (kind, _) => {
            let problem =
                format_args!("is not {RECTANGLE} or {TRAPEZOID}: a sensor must be a rectangle or a trapezoid");
            Err(Invalid::entry("bounds_type", row, kind, problem))
        }
    };
    rows.iter().map(shape).collect::<Result<_, _>>().map_err(|fault| surfaces.blame(fault))
}
