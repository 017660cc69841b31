//! Describes a tracker, and writes it as a table of sensors. Building it has checked it.

use std::collections::BTreeMap;

use arrow_array::{ArrayRef, RecordBatch};
use ferreco_core::Jagged;
use ferreco_io::text::aligned;
use ferreco_track::geometry::{Place, Sensor, cms};
use ferreco_track::{LengthUnit, Tracker};

use super::TracksConfig;
use super::sensors::ENDS;
use super::setup::{Setup, add_maps};
use super::units::in_unit;
use crate::survey::{Survey, span};
use crate::{Geometry, Nesting, Output, Result, Table, numbers};

pub(crate) fn survey(geometry: &Geometry, stated: &TracksConfig) -> Result<Survey> {
    let Setup { mut tracker, config, has_field, has_pitches, records, units, .. } = Setup::new(geometry, stated)?;
    let has_stacks = !tracker.modules.is_empty();
    let counts = [
        ("sensors", tracker.sensors.len()),
        ("single sensors", tracker.single_sensors().len()),
        ("modules", tracker.modules.len()),
        ("surfaces of passive material", tracker.passive.len()),
    ];
    let mut totals =
        Vec::from_iter(counts.iter().filter(|(_, count)| *count > 0).map(|(what, n)| (*what, n.to_string())));
    if has_field {
        add_maps(&mut tracker, geometry, &config)?;
        let what = if tracker.field.is_some() { "nominal field of the map (T)" } else { "field (T)" };
        totals.push((what, config.field_tesla.to_string()));
        totals
            .extend(has_stacks.then(|| ("connections between modules", tracker.connections.values.len().to_string())));
    } else {
        let what = if has_stacks { "field_tesla, which connections need" } else { "field_tesla" };
        totals.push((what, "not recorded".to_owned()));
    }
    totals.extend((!has_pitches).then(|| ("pitches", "not known".to_owned())));
    let totals = aligned(&Vec::from_iter(totals.into_iter().map(|(what, value)| vec![what.to_owned(), value])));
    let unit = units.tracker();
    let has_maps = has_field && has_stacks;
    let mut table = table(&tracker, unit, has_maps);
    if !has_pitches {
        table = Table::from(table).without(&["pitch_u", "pitch_v"]).batch;
    }
    table.schema_metadata_mut().extend(records);
    let description = format!("{totals}\n{}", by_layer(&tracker, unit, has_maps));
    Ok(Survey { description, faults: Vec::new(), table: Some(table) })
}

/// A line for each layer. A column that would be empty throughout is left out.
fn by_layer(tracker: &Tracker, unit: LengthUnit, has_maps: bool) -> String {
    let stacked = 2 * tracker.modules.len();
    let mut layers = BTreeMap::<_, Vec<usize>>::new();
    for index in (0..stacked).step_by(2).chain(stacked..tracker.sensors.len()) {
        let Place { volume, endcap, layer } = tracker.places[index];
        layers.entry((volume, endcap, layer)).or_default().push(index);
    }
    let has_volumes = tracker.places.iter().any(|place| place.volume != 0);
    let line = |(&(volume, endcap, layer), members): (&(u32, bool, u32), &Vec<usize>)| {
        let (anchors, singles) = members.split_at(members.partition_point(|&index| index < stacked));
        let connections: usize = anchors.iter().map(|anchor| tracker.connections[anchor / 2].len()).sum();
        let span = |distance: fn(&Sensor) -> f32| {
            span(members.iter().map(|&index| in_unit(distance(&tracker.sensors[index]), unit) as f32))
        };
        let unless_none = |members: &[usize], text: String| if members.is_empty() { String::new() } else { text };
        let volume = if has_volumes { format!("volume {volume}, ") } else { String::new() };
        [
            format!("{volume}{} {layer}", if endcap { "disk" } else { "layer" }),
            unless_none(singles, singles.len().to_string()),
            unless_none(anchors, anchors.len().to_string()),
            span(Sensor::radius),
            span(|sensor| sensor.centre[2].abs()),
            unless_none(
                if has_maps { anchors } else { &[] },
                format!("{:.1}", connections as f64 / anchors.len() as f64),
            ),
        ]
    };
    let lines = Vec::from_iter(layers.iter().map(line));
    let [radius, z] = ["radius", "|z|"].map(|what| format!("{what} ({})", unit.name()));
    let heads = ["", "single sensors", "modules", &radius, &z, "connections from each"].map(str::to_owned);
    let shown = (0..heads.len()).filter(|&column| lines.iter().any(|line| !line[column].is_empty()));
    let cells = |line: &[String; 6]| Vec::from_iter(shown.clone().map(|column| line[column].clone()));
    aligned(&Vec::from_iter([&heads].into_iter().chain(&lines).map(cells)))
}

/// Identifiers as the tracker's table gave them.
fn own_ids(tracker: &Tracker, ids: Vec<u32>) -> ArrayRef {
    let own = ids.iter().map(|&id| tracker.own_id(id));
    match tracker.wide_ids.first() {
        None => numbers(ids),
        Some(..0) => numbers(own.map(|id| id as i64).collect()),
        Some(_) => numbers(own.map(|id| id as u64).collect()),
    }
}

/// CMS's sensors keep their `type`, from which the rest follows, so that the table is read as CMS's again.
fn table(tracker: &Tracker, unit: LengthUnit, has_maps: bool) -> RecordBatch {
    let mut table = Output::default();
    let Tracker { sensors, places, modules, .. } = tracker;
    let whole = |value: &dyn Fn(usize) -> u32| numbers((0..sensors.len()).map(value).collect());
    let real = |value: &dyn Fn(&Sensor) -> f32| numbers(sensors.iter().map(value).collect());
    // Ten times an f32 needs more digits than it has.
    let length = |value: &dyn Fn(&Sensor) -> f32| match unit {
        LengthUnit::Cm => real(value),
        _ => numbers(sensors.iter().map(|sensor| in_unit(value(sensor), unit)).collect()),
    };
    table.add("detId", own_ids(tracker, sensors.iter().map(|sensor| sensor.id).collect()));
    if tracker.is_cms {
        table.add("type", whole(&|index| cms::kind_of(&sensors[index])));
    } else {
        table.add("volume_id", whole(&|index| places[index].volume));
        table.add("layer", whole(&|index| places[index].layer));
        table.add("endcap", whole(&|index| places[index].endcap.into()));
        if !modules.is_empty() {
            // A single sensor is alone in its module, since not every format has nulls.
            table.add("module", whole(&|index| if index < 2 * modules.len() { index / 2 } else { index } as u32));
        }
    }
    for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
        table.add(name, length(&|sensor| sensor.centre[axis]));
        table.add(&format!("u{name}"), real(&|sensor| sensor.u[axis]));
        table.add(&format!("v{name}"), real(&|sensor| sensor.v[axis]));
        table.add(&format!("n{name}"), real(&|sensor| sensor.normal[axis]));
    }
    table.add("half_u", length(&|sensor| sensor.half_u));
    if sensors.iter().any(|sensor| sensor.taper != 0.0) {
        for (name, sense) in ENDS.into_iter().zip([1.0, -1.0]) {
            let end = |sensor: &Sensor| in_unit(sensor.half_u, unit) - in_unit((sense * sensor.taper).max(0.0), unit);
            table.add(name, numbers(sensors.iter().map(end).collect()));
        }
    }
    table.add("half_v", length(&|sensor| sensor.half_v));
    table.add("pitch_u", length(&|sensor| sensor.pitch_u));
    table.add("pitch_v", length(&|sensor| sensor.pitch_v));
    table.add("material", real(&|sensor| sensor.material));
    if has_maps {
        let connected =
            |index: usize| if index < 2 * modules.len() { &tracker.connections[index / 2] } else { &[][..] };
        let anchors = |index: usize| connected(index).iter().map(|&module| sensors[2 * module as usize].id);
        let Jagged { offsets, values } = (0..sensors.len()).map(anchors).collect();
        table.add("connections", Nesting::new(offsets).wrap(own_ids(tracker, values)));
    }
    table.into_batch()
}
