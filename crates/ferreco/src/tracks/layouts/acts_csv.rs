//! The events of ACTS's `CsvMeasurementWriter`, with the truth of its `CsvSimHitWriter` and `CsvParticleWriter`.

use std::array;

use ferreco_core::quantile::median;

use super::event::{self, Event, NOISE, rows_by_key};
use super::event_file::EventFile;
use super::planes::{Plane, Planes};
use super::{Truth, sensor_id, trackml};
use crate::{Argument, Invalid, Result, Table};

/// `local_key` is not read. It is written as a raw byte, and a variance of 0 also tells what was not measured.
pub const MEASUREMENTS: [&str; 6] = ["measurement_id", "geometry_id", "local0", "local1", "var_local0", "var_local1"];
/// These are NaN unless the writer was given the clusters, and older versions lack them.
const GLOBAL: [&str; 3] = ["global_x", "global_y", "global_z"];
const TRUE_POSITION: [&str; 3] = ["tx", "ty", "tz"];
const LINKS: [&str; 2] = ["measurement_id", "hit_id"];
/// The parts of a particle's identifier, of which the first is its collision. Older versions pack them as TrackML does.
const BARCODE: [&str; 5] =
    ["particle_id_pv", "particle_id_sv", "particle_id_part", "particle_id_gen", "particle_id_subpart"];
const PACKED_BARCODE: &str = "particle_id";
/// ACTS numbers them in 16 bits.
const MOST_COLLISIONS: u64 = 1 << 16;
const PARTICLES: [&str; 8] = ["particle_type", "vx", "vy", "vz", "px", "py", "pz", "q"];
/// The names that ACTS's examples give. Plain `particles` comes last, since it may hold only the generator's.
const PARTICLE_STEMS: [&str; 3] = ["particles_simulated", "particles_initial", "particles"];

pub fn read(file: &EventFile, event: &mut Event) -> Result<()> {
    let hits = file.table(&[&MEASUREMENTS[..], &GLOBAL].concat())?;
    let sensors = Vec::from_iter(hits.values("geometry_id")?.iter().copied().map(sensor_id::from_whole));
    let global = global_positions(&hits)?;
    let is_placed = file.request.planes.is_some() || global.is_some();
    match (&file.request.planes, global) {
        (Some(planes), global) => add_on_planes(&hits, &sensors, planes, global, event)?,
        (None, Some(global)) => add_columns(event, event::POSITION, &global),
        (None, None) if file.request.truth == Truth::ForScore => {}
        (None, None) => {
            let problem = "has positions within each sensor only, so the sensors are needed to place them";
            return Err(hits.refusal(problem).advise("", Argument::Geometry));
        }
    }
    event.add(event::SENSOR, sensors);
    event.copy::<i64>(event::ID, &hits, "measurement_id")?;
    if file.request.wants_truth() { read_truth(file, &hits, is_placed, event) } else { Ok(()) }
}

fn add_columns<const N: usize>(event: &mut Event, names: [&str; N], rows: &[[f32; N]]) {
    for (index, name) in names.into_iter().enumerate() {
        event.add(name, rows.iter().map(|row| row[index]).collect());
    }
}

fn rows_of<const N: usize>(table: &Table, names: [&str; N]) -> Result<Vec<[f32; N]>> {
    let columns = names.into_iter().map(|name| table.values::<f32>(name)).collect::<Result<Vec<_>>>()?;
    Ok((0..table.rows()).map(|row| array::from_fn(|index| columns[index][row])).collect())
}

fn global_positions(hits: &Table) -> Result<Option<Vec<[f32; 3]>>> {
    let positions = hits.has(GLOBAL[0]).then(|| rows_of(hits, GLOBAL)).transpose()?;
    Ok(positions.filter(|positions| positions.is_empty() || positions.iter().any(|[x, ..]| !x.is_nan())))
}

/// Adds the positions and the errors. A coordinate that was not measured, as along a strip, is anywhere on the sensor.
fn add_on_planes(
    hits: &Table,
    sensors: &[u64],
    planes: &Planes,
    global: Option<Vec<[f32; 3]>>,
    event: &mut Event,
) -> Result<()> {
    let variances = rows_of(hits, ["var_local0", "var_local1"])?;
    // The event is refused for a hit's unknown sensor later, where bad events can be skipped.
    let planes = Vec::from_iter(sensors.iter().map(|&id| planes.find(id).unwrap_or(&Plane::UNKNOWN)));
    let positions = match global {
        Some(global) => global,
        None => planes.iter().zip(rows_of(hits, ["local0", "local1"])?).map(|(plane, at)| plane.point(at)).collect(),
    };
    add_columns(event, event::POSITION, &positions);
    let errors = |(plane, variances): (&&Plane, [f32; 2])| {
        array::from_fn(|axis| if variances[axis] == 0.0 { plane.spread(axis) } else { variances[axis].sqrt() })
    };
    add_columns(event, ["hit_sigma_u", "hit_sigma_v"], &Vec::from_iter(planes.iter().zip(variances).map(errors)));
    Ok(())
}

/// Each row's particle, as the parts of its [`BARCODE`].
fn barcodes(table: &Table) -> Result<Vec<[u64; 5]>> {
    if table.has(PACKED_BARCODE) {
        let unpacked = |&id: &u64| {
            [trackml::collision(id).into(), id >> 40 & 0xfff, id >> 24 & 0xffff, id >> 16 & 0xff, id & 0xffff]
        };
        return Ok(table.values(PACKED_BARCODE)?.iter().map(unpacked).collect());
    }
    let parts = BARCODE.into_iter().map(|name| table.values::<u32>(name)).collect::<Result<Vec<_>>>()?;
    Ok((0..table.rows()).map(|row| array::from_fn(|part| parts[part][row].into())).collect())
}

/// A measurement leads to a true crossing, and that to a particle.
fn read_truth(file: &EventFile, hits: &Table, is_placed: bool, event: &mut Event) -> Result<()> {
    let barcode = [&BARCODE[..], &[PACKED_BARCODE]].concat();
    let links = file.beside("measurements", &["measurement-simhit-map"], &LINKS)?;
    let position = if is_placed { &[][..] } else { &TRUE_POSITION };
    let crossings = file.beside("measurements", &["hits", "simhits"], &[&barcode, position].concat())?;
    let particles = file.beside("measurements", &PARTICLE_STEMS, &[&barcode[..], &PARTICLES].concat())?;
    let crossing_rows = crossing_rows(hits, &links, crossings.rows())?;
    if !is_placed {
        let positions = rows_of(&crossings, TRUE_POSITION)?;
        let position = |row: &Option<usize>| row.map_or([0.0; 3], |row| positions[row]);
        add_columns(event, event::POSITION, &Vec::from_iter(crossing_rows.iter().map(position)));
    }

    let name = if crossings.has(PACKED_BARCODE) { PACKED_BARCODE } else { BARCODE[2] };
    let particle_codes = barcodes(&particles)?;
    let particle_rows = rows_by_key(&particles, name, &particle_codes)?;
    let codes = barcodes(&crossings)?;
    let maker = |row: usize| match particle_rows.get(&codes[row]) {
        Some(&particle) => Ok(particle as i32),
        None if codes[row] == [0; 5] => Ok(NOISE),
        None => {
            let problem = "is not in the file of particles, which must hold all that were simulated";
            Err(crossings.blame(Invalid::entry(name, row, format_args!("{:?}", codes[row]), problem)))
        }
    };
    event.add(event::MAKER, crossing_rows.iter().map(|row| row.map_or(Ok(NOISE), maker)).collect::<Result<_>>()?);
    let collisions = particle_codes.iter().map(|code| code[0] as u32).collect();
    event.add_particles(&particles, "q", "particle_type", Some(collisions))?;
    add_collisions(&particles, &particle_codes, event)
}

/// A collision is where its primary particles start. One that has none in the file is at NaN.
fn add_collisions(particles: &Table, codes: &[[u64; 5]], event: &mut Event) -> Result<()> {
    let count = codes.iter().map(|code| code[0]).max().unwrap_or(0);
    let mut starts = vec![Vec::new(); count.min(MOST_COLLISIONS) as usize];
    for (&[collision, vertex, _, generation, _], start) in codes.iter().zip(rows_of(particles, ["vx", "vy", "vz"])?) {
        if let Some(own) = starts.get_mut((collision as usize).wrapping_sub(1)) {
            own.extend((vertex == 0 && generation == 0).then_some(start));
        }
    }
    // A generator need not mark the daughters of decays as secondary.
    let middle = |starts: &Vec<[f32; 3]>| {
        array::from_fn(|axis| median(starts.iter().map(|start| start[axis])).unwrap_or(f32::NAN))
    };
    add_columns(event, ["collision_x", "collision_y", "collision_z"], &Vec::from_iter(starts.iter().map(middle)));
    Ok(())
}

/// For each measurement, the row of its true crossing, if it has any. One that merges several takes the first.
fn crossing_rows(hits: &Table, links: &Table, crossings: usize) -> Result<Vec<Option<usize>>> {
    let hit_rows = rows_by_key(hits, "measurement_id", &hits.values::<u64>("measurement_id")?)?;
    let linked = links.values::<u64>("hit_id")?;
    Invalid::check_each("hit_id", &linked, |row| row < crossings as u64, "is no row of the file of true hits")
        .map_err(|fault| links.blame(fault))?;
    let mut rows = vec![None; hits.rows()];
    for (measurement, &crossing) in links.values::<u64>("measurement_id")?.iter().zip(&linked) {
        if let Some(&hit) = hit_rows.get(measurement) {
            rows[hit].get_or_insert(crossing as usize);
        }
    }
    Ok(rows)
}
