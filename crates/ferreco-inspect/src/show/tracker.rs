//! What the page shows of a tracker event.

use std::collections::BTreeSet;

use ferreco_io::metadata::CONFIG_KEY;
use ferreco_track::LengthUnit;
use ferreco_track::geometry::Sensor;
use serde::Serialize;

use super::{finite, rounded, values, vectors};
use crate::score::Definitions;
use crate::score::candidates::CandidateColumns;
use crate::score::origin::Origin;
use crate::units::Units;
use ferreco::inspection::bare_tracker_in;
use ferreco::{Geometry, Result, Settings, Table};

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
    /// The distinct sensors as lines, from (x, y) to (x, y) and from (z, r) to (z, r).
    outlines: [Vec<[f32; 4]>; 2],
}

#[derive(Serialize)]
struct Track {
    kind: &'static str,
    /// Its seed's pixel hits, or failing those the seed's last position.
    seed: Vec<Point>,
    hits: Vec<u32>,
}

impl Scene {
    pub fn new(result: &Table, events: &Table, row: usize, geometry: Option<&Geometry>) -> Result<Self> {
        let hits = vectors(events, Definitions::of(events)?.position(), row, finite)?;
        let units = Units::new(events, result, None)?;
        let per_cm = units.events.per_cm() as f32;
        let seeds = seed_points(events, row)?;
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

fn seed_points(events: &Table, row: usize) -> Result<Vec<Vec<Point>>> {
    if !events.has("see_stateTrajGlbX") {
        return Ok(Vec::new());
    }
    // A seed that no track uses may hold anything.
    let state = ["see_stateTrajGlbX", "see_stateTrajGlbY", "see_stateTrajGlbZ"];
    let mut seeds = Vec::from_iter(vectors(events, state, row, values)?.into_iter().map(|point| vec![point]));
    if !(events.has("pix_x") && events.has("see_hitIdx")) {
        return Ok(seeds);
    }
    let (pixels, hits) =
        (vectors(events, ["pix_x", "pix_y", "pix_z"], row, values)?, events.nested_lists::<i64>("see_hitIdx")?);
    let types = events.has("see_hitType").then(|| events.nested_lists::<i64>("see_hitType")).transpose()?;
    let in_event = |fault| events.blame_event(row, fault);
    let hits = hits.row(row).map_err(in_event)?;
    let types = types.as_ref().map(|types| types.row(row));
    let types = types.transpose().map_err(in_event)?.filter(|types| types.len() == hits.len());
    for (seed, points) in seeds.iter_mut().enumerate().take(hits.len()) {
        let is_all_pixels = types.is_none_or(|types| types.row(seed).iter().all(|&kind| kind == 0));
        let found = hits.row(seed).iter().map(|&hit| pixels.get(usize::try_from(hit).ok()?).copied());
        if let Some(found) = found.collect::<Option<Vec<_>>>().filter(|found| is_all_pixels && !found.is_empty()) {
            *points = found;
        }
    }
    Ok(seeds)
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
