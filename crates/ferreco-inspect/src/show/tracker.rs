//! What the page shows of a tracker event.

use std::collections::BTreeSet;

use ferreco_io::metadata::CONFIG_KEY;
use ferreco_track::LengthUnit;
use ferreco_track::geometry::Sensor;
use serde::Serialize;

use super::rounded;
use crate::score::Definitions;
use crate::score::candidates::CandidateColumns;
use crate::score::origin::Origin;
use crate::units::Units;
use ferreco::inspection::bare_tracker_in;
use ferreco::{Geometry, Invalid, Result, Settings, Table};

#[rustfmt::skip]
pub(super) const INPUTS: &[&str] = &[
    "hit_x", "hit_y", "hit_z", "ph2_x", "ph2_y", "ph2_z", "pix_x", "pix_y", "pix_z", "see_hitIdx", "see_hitType",
    "see_stateTrajGlbX", "see_stateTrajGlbY", "see_stateTrajGlbZ",
    "see_stateTrajGlbPx", "see_stateTrajGlbPy", "see_stateTrajGlbPz",
];

/// Positions are kept to 10 micrometres.
const STEPS_PER_CM: f32 = 1e3;

type Point = [f32; 3];

#[derive(Serialize)]
pub(super) struct Scene {
    /// That of the events, which all lengths here have.
    unit: &'static str,
    /// x, y and z of each hit in turn.
    hits: Vec<f32>,
    tracks: Vec<Track>,
    pub vertices: Vec<Point>,
    /// The distinct sensors as lines, from (x, y) to (x, y) and from (z, r) to (z, r).
    outlines: [Vec<[f32; 4]>; 2],
}

#[derive(Serialize)]
struct Track {
    kind: &'static str,
    #[serde(flatten)]
    seed: Seed,
    hits: Vec<u32>,
}

#[derive(Clone, Default, Serialize)]
struct Seed {
    pixel_hits: Vec<i64>,
    /// The positions of those hits, or failing these the seed's last position.
    #[serde(rename = "seed")]
    points: Vec<Point>,
}

impl Scene {
    pub fn new(result: &Table, events: &Table, row: usize, geometry: Option<&Geometry>, units: Units) -> Result<Self> {
        let hits = vectors(events, Definitions::of(events)?.position(), row, finite)?;
        let per_cm = units.events.per_cm() as f32;
        let seeds = seeds(events, row)?;
        let columns = CandidateColumns::new(result, units.tracks)?;
        let found = columns.row(row, hits.len(), seeds.len()).map_err(|fault| result.blame_event(row, fault))?;
        Origin::new(events, result)?.check(row, &found)?;
        let tracks = found.iter().map(|track| Track {
            kind: track.kind.name(),
            seed: track.seed.map(|seed| seeds[seed].clone()).unwrap_or_default(),
            hits: track.hits.to_vec(),
        });
        let unit_of_sensors = usual_unit(result)?.unwrap_or(units.events);
        let detector = geometry.map(|geometry| bare_tracker_in(geometry, unit_of_sensors)).transpose()?;
        Ok(Self {
            unit: units.events.name(),
            hits: hits.as_flattened().iter().map(|&length| rounded(length, STEPS_PER_CM / per_cm)).collect(),
            tracks: tracks.collect(),
            vertices: vertices(result, row, per_cm / units.tracks.per_cm() as f32)?,
            outlines: outlines(detector.as_ref().map_or(&[], |detector| &detector.sensors), per_cm),
        })
    }
}

/// The unit in which a run of ours took the tables that record none.
fn usual_unit(result: &Table) -> Result<Option<LengthUnit>> {
    let schema = result.batch.schema_ref();
    let stated = Settings::recorded(schema)?.get("length_unit")?;
    Ok(stated.or(schema.metadata().contains_key(CONFIG_KEY).then_some(LengthUnit::Cm)))
}

/// The primary vertices, if the result has any. `scale` takes its lengths to the page's unit.
fn vertices(result: &Table, row: usize, scale: f32) -> Result<Vec<Point>> {
    let names = ["vertex_x", "vertex_y", "vertex_z"];
    if !names.iter().all(|name| result.has(name)) {
        return Ok(Vec::new());
    }
    Ok(vectors(result, names, row, finite)?.into_iter().map(|point| point.map(|length| length * scale)).collect())
}

fn seeds(events: &Table, row: usize) -> Result<Vec<Seed>> {
    if !events.has("see_stateTrajGlbX") {
        return Ok(Vec::new());
    }
    // A seed that no track uses may hold anything.
    let states = vectors(events, ["see_stateTrajGlbX", "see_stateTrajGlbY", "see_stateTrajGlbZ"], row, values)?;
    let pixels = events.has("pix_x").then(|| vectors(events, ["pix_x", "pix_y", "pix_z"], row, values));
    let pixels = pixels.transpose()?.unwrap_or_default();
    let mut hits = pixel_hits(events, row)?;
    hits.resize(states.len(), Vec::new());
    let seed = |(state, pixel_hits): (Point, Vec<i64>)| {
        let points = pixel_hits.iter().map(|&hit| pixels.get(usize::try_from(hit).ok()?).copied());
        let points = points.collect::<Option<Vec<_>>>().filter(|points| !points.is_empty());
        Seed { points: points.unwrap_or_else(|| vec![state]), pixel_hits }
    };
    Ok(states.into_iter().zip(hits).map(seed).collect())
}

/// Each seed's hits of type 0, as indices into `pix_*`.
fn pixel_hits(events: &Table, row: usize) -> Result<Vec<Vec<i64>>> {
    let lists = |name| -> Result<Vec<Vec<i64>>> {
        if !events.has(name) {
            return Ok(Vec::new());
        }
        let column = events.nested_lists::<i64>(name)?;
        let lists = column.row(row).map_err(|fault| events.blame_event(row, fault))?;
        Ok(Vec::from_iter((0..lists.len()).map(|seed| lists.row(seed).to_vec())))
    };
    let mut hits = lists("see_hitIdx")?;
    for (hits, types) in hits.iter_mut().zip(lists("see_hitType")?) {
        let mut types = types.into_iter();
        hits.retain(|_| types.next().is_none_or(|kind| kind == 0));
    }
    Ok(hits)
}

/// Seen along the beam only the barrel is drawn, as the disks would cover it. A trapezoid shows its wider end.
fn outlines(sensors: &[Sensor], per_cm: f32) -> [Vec<[f32; 4]>; 2] {
    // The ends of its two middle lines, of which the first runs more round the beam.
    let lines = |sensor: &Sensor| {
        let [x, y, _] = sensor.centre;
        let mut axes = [(sensor.u, sensor.half_u), (sensor.v, sensor.half_v)];
        let [of_u, of_v] = axes.map(|(axis, _)| (x * axis[1] - y * axis[0]).abs());
        axes.rotate_left(usize::from(of_v > of_u));
        axes.map(|(axis, half)| [-half, half].map(|reach| [0, 1, 2].map(|i| sensor.centre[i] + reach * axis[i])))
    };
    let barrel = sensors.iter().filter(|sensor| sensor.normal[2].abs() < 0.01);
    let along_beam = barrel.map(|sensor| lines(sensor)[0]).map(|[a, b]| [a[0], a[1], b[0], b[1]]);
    let from_side = sensors.iter().map(|sensor| lines(sensor)[1]);
    let from_side = from_side.map(|[a, b]| [a[2], a[0].hypot(a[1]), b[2], b[0].hypot(b[1])]);
    [distinct(along_beam, per_cm), distinct(from_side, per_cm)]
}

/// The lines that differ by 0.1 mm or more, from cm to the page's unit.
fn distinct(lines: impl Iterator<Item = [f32; 4]>, per_cm: f32) -> Vec<[f32; 4]> {
    let tenths_of_mm =
        BTreeSet::from_iter(lines.map(|line| line.map(|coordinate| (100.0 * coordinate).round() as i32)));
    tenths_of_mm.into_iter().map(|line| line.map(|coordinate| coordinate as f32 * per_cm / 100.0)).collect()
}

/// One event's list in a column.
fn values(events: &Table, name: &str, row: usize) -> Result<Vec<f32>> {
    events.lists(name)?.row(row).map(<[_]>::to_vec).map_err(|fault| events.blame_event(row, fault))
}

/// The same, where every entry is drawn.
fn finite(events: &Table, name: &str, row: usize) -> Result<Vec<f32>> {
    let values = values(events, name, row)?;
    Invalid::check_finite(name, &values).map(|()| values).map_err(|fault| events.blame_event(row, fault))
}

/// The points in three columns, each of which `read` gives.
fn vectors(
    events: &Table,
    names: [&str; 3],
    row: usize,
    read: fn(&Table, &str, usize) -> Result<Vec<f32>>,
) -> Result<Vec<[f32; 3]>> {
    let [x, y, z] = names.map(|name| read(events, name, row));
    let x = x?;
    let y = y?;
    let z = z?;
    let check = |name, length| Invalid::check_length(name, length, names[0], x.len());
    check(names[1], y.len()).and(check(names[2], z.len())).map_err(|fault| events.blame_event(row, fault))?;
    Ok((0..x.len()).map(|index| [x[index], y[index], z[index]]).collect())
}
