//! One event as a web page that needs nothing but a browser.

mod calorimeter;
mod html;
mod numbers;
mod tracker;

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;

use serde::Serialize;

use crate::layout::Layout;
use crate::units::Units;
use ferreco::Role;
use ferreco::inspection::{Planes, View};
use ferreco::{EnergyUnit, Error, Events, Geometry, Job, Kind, Result, Settings, Table};
use ferreco_io::belonging::check_numbers;
use ferreco_io::files::{self, Batches};
use ferreco_io::metadata::ENERGY_UNIT_KEY;
use ferreco_track::LengthUnit;
use numbers::{Numbers, Source};

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Scene {
    Calorimeter(calorimeter::Scene),
    Tracker(tracker::Scene),
}

/// What the page's scripts know as `EVENT`.
#[derive(Serialize)]
struct Contents<'a> {
    title: &'a str,
    algorithm: &'static str,
    /// Empty if the result does not record it.
    energy_unit: &'a str,
    /// The columns about the clusters or tracks.
    numbers: Vec<Numbers<'a>>,
    vertex_numbers: Vec<Numbers<'a>>,
    units: BTreeMap<&'static str, String>,
    #[serde(flatten)]
    scene: Scene,
}

/// The event columns that the page for a `result` draws on, if they are there.
pub fn inputs(result: &Table, geometry: Option<&Geometry>) -> Result<Vec<String>> {
    match Kind::of_result(result)? {
        Kind::Tracks => Ok(tracker::INPUTS.iter().map(|&name| name.to_owned()).collect()),
        _ => View::inputs(result, geometry),
    }
}

/// The page for one `row` of a `result` and of the `events` that it was made from. Hits that carry their positions
/// need no geometry.
pub fn page(title: &str, result: &Table, events: &Table, row: usize, geometry: Option<&Geometry>) -> Result<String> {
    if row >= result.rows().min(events.rows()) {
        return Err(Error::usage(format_args!("there is no event {row}")));
    }
    let kind = Kind::of_result(result)?;
    check_numbers(&result.row(row), &events.row(row))?;
    let members = result.nested_lists::<u32>(kind.members())?;
    let members = members.row(row).map_err(|fault| result.blame_event(row, fault))?;
    let (scene, scripts, vertex_count, length_unit) = if kind == Kind::Tracks {
        let units = Units::new(events, result, None)?;
        let scene = tracker::Scene::new(result, events, row, geometry, units)?;
        let vertex_count = scene.vertices.len();
        (Scene::Tracker(scene), html::TRACKER, vertex_count, units.tracks)
    } else {
        let scene = calorimeter::Scene::new(kind, result, events, row, geometry)?;
        (Scene::Calorimeter(scene), html::CALORIMETER, 0, LengthUnit::Cm)
    };
    let energy_unit = result.batch.schema_ref().metadata().get(ENERGY_UNIT_KEY).map_or("", String::as_str);
    let source = Source { kind, result, row, energy_unit: EnergyUnit::named(energy_unit), length_unit };
    let is_of_vertices = |name: &str| vertex_count > 0 && name.starts_with("vertex_");
    let contents = Contents {
        title,
        algorithm: kind.name(),
        energy_unit,
        numbers: source.numbers(members.len(), |name| kind.role(name) == Role::Object),
        vertex_numbers: source.numbers(vertex_count, is_of_vertices),
        units: source.units(),
        scene,
    };
    Ok(html::html(&contents, scripts))
}

/// The page for one event of a `result` file, by default its first. `job` names the events that it was made from.
pub fn page_from_files(job: &Job, result: &Path, event: Option<u64>, geometry: Option<&Geometry>) -> Result<String> {
    let held = files::held_events(result)?;
    let event = event.unwrap_or(held.start);
    if !held.contains(&event) {
        return Err(Error::usage(format_args!("there is no event {event}: {} holds {held:?}", result.display())));
    }
    let row = event - held.start;
    let found = Batches::open(result, row..row + 1)?.next_batch()?;
    let found = found.load()?;
    let name = result.file_name().unwrap_or_default().to_string_lossy();
    let recorded = Settings::recorded(found.batch.schema_ref())?.split_renames()?.0;
    let renames = recorded.overlaid(&job.renames);
    let geometry = geometry.map(|geometry| geometry.under_renames(&recorded));
    let geometry = geometry.as_ref();
    let draw = |events: &mut Events| page(&format!("{name}, event {event}"), &found, &events.table, 0, geometry);
    let tracker = geometry.filter(|_| matches!(Kind::of_result(&found), Ok(Kind::Tracks)));
    let planes = tracker.map(Planes::of).transpose()?;
    let job = Job { events: Some(event..event + 1), renames, planes, ..job.clone() };
    let mut html = String::new();
    let keep = |page| {
        html = page;
        Ok(())
    };
    let inputs = inputs(&found, geometry)?;
    job.for_each_batch(&Vec::from_iter(inputs.iter().map(String::as_str)), draw, keep, &|_, _| {
        ControlFlow::Continue(())
    })?;
    Ok(html)
}

/// Few digits keep the page small.
fn rounded(value: f32, steps_per_unit: f32) -> f32 {
    (value * steps_per_unit).round() / steps_per_unit
}
