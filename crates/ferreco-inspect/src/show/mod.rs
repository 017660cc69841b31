//! One event as a web page that needs nothing but a browser.

mod calorimeter;
mod tracker;

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;

use serde::Serialize;

use crate::layout::Layout;
use crate::units::Units;
use ferreco::Role;
use ferreco::inspection::{Planes, View};
use ferreco::{Column, EnergyUnit, Error, Events, Geometry, Invalid, Job, Kind, Result, Settings, Table};
use ferreco_io::belonging::check_numbers;
use ferreco_io::files::{self, Batches};
use ferreco_io::metadata::ENERGY_UNIT_KEY;
use ferreco_io::table::{AnyColumn, Entry, Item};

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
    /// Of energies; empty if the result does not record it.
    unit: &'a str,
    /// Each column's name, and its value for each cluster or track.
    numbers: Vec<(&'a str, Vec<String>)>,
    /// The unit of each of those columns that has one.
    units: BTreeMap<&'a str, String>,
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
    let (scene, script) = match kind {
        Kind::Tracks => {
            (Scene::Tracker(tracker::Scene::new(result, events, row, geometry)?), include_str!("page/tracker.js"))
        }
        _ => {
            let scene = calorimeter::Scene::new(kind, result, events, row, geometry)?;
            (Scene::Calorimeter(scene), include_str!("page/calorimeter.js"))
        }
    };
    let unit = result.batch.schema_ref().metadata().get(ENERGY_UNIT_KEY).map_or("", String::as_str);
    let numbers = numbers(kind, result, row, members.len());
    let length_unit = (kind == Kind::Tracks).then(|| Units::new(events, result, None)).transpose()?;
    let length_unit = length_unit.map(|units| units.tracks.name());
    let unit_of = |column: &Column| match EnergyUnit::named(unit) {
        _ if column.unit == "cm" => length_unit.map(str::to_owned),
        Some(unit) => Some(column.unit_in(unit)),
        None => Some(column.unit.to_owned()).filter(|unit| !unit.contains('E')),
    };
    let units = kind.columns().iter().filter(|column| !column.unit.is_empty());
    let units = units.filter_map(|column| Some((column.name, unit_of(column)?)));
    let contents = Contents { title, algorithm: kind.name(), unit, numbers, units: units.collect(), scene };
    // Without a `<`, no text in the data can end its element.
    let data = serde_json::to_string(&contents).expect("it is all numbers and text").replace('<', r"\u003c");
    let scripts = [include_str!("page/view.js"), include_str!("page/panel.js"), script].concat();
    Ok(format!(include_str!("page/page.html"), style = include_str!("page/page.css"), data = data, scripts = scripts))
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

/// Every column that has a value, or a list of them, for each of the `count` clusters or tracks.
fn numbers(kind: Kind, result: &Table, row: usize, count: usize) -> Vec<(&str, Vec<String>)> {
    let word = |entry: Entry| if let Entry::Word(word) = entry { word.to_owned() } else { entry.to_string() };
    let text = |item: Item| Vec::from_iter(item.entries().map(word)).join(" ");
    let names = result.batch.schema_ref().fields().iter().map(|field| field.name().as_str());
    let is_shown = |name| kind.role(name) == Role::Object;
    let shown = names.zip(result.batch.columns()).filter(|&(name, _)| is_shown(name)).filter_map(|(name, column)| {
        let column = AnyColumn::new(column)?;
        let list = column.row(row).filter(|list| list.is_list() && list.items().len() == count)?;
        Some((name, list.items().map(text).collect()))
    });
    shown.collect()
}

/// Few digits keep the page small.
fn rounded(value: f32, steps_per_unit: f32) -> f32 {
    (value * steps_per_unit).round() / steps_per_unit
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
