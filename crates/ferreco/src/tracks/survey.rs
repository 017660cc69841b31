//! Describes a tracker, and writes it as a table of sensors. Building it has checked it.

use arrow_array::RecordBatch;
use ferreco_core::Jagged;
use ferreco_track::Tracker;
use ferreco_track::tracker::{Sensor, cms};

use super::Tracks;
use crate::survey::{Survey, span};
use crate::text::aligned;
use crate::{Geometry, Nesting, Output, Result, Settings, numbers};

pub(crate) fn survey(geometry: &Geometry, settings: &Settings) -> Result<Survey> {
    let tracks = Tracks::new(geometry, settings)?;
    let tracker = tracks.tracker();
    let totals = [
        ("sensors", tracker.sensors.len()),
        ("modules", tracker.modules.len()),
        ("connections between modules", tracker.connections.values.len()),
    ];
    let totals = aligned(&totals.map(|(what, count)| vec![what.to_owned(), count.to_string()]));
    Ok(Survey {
        description: format!("{totals}\n{}", by_layer(tracker)),
        faults: Vec::new(),
        table: Some(table(tracker)),
    })
}

fn by_layer(tracker: &Tracker) -> String {
    let heads = ["", "modules", "radius (cm)", "|z| (cm)", "connections from each"].map(str::to_owned).to_vec();
    let lines = tracker.layers.iter().enumerate().map(|(place, layer)| {
        let modules = Vec::from_iter((0..tracker.modules.len()).filter(|&module| layer_of(tracker, module) == place));
        let anchors = modules.iter().map(|module| &tracker.sensors[2 * module]);
        let connections: usize = modules.iter().map(|&module| tracker.connections[module].len()).sum();
        vec![
            format!("{} {}", if layer.endcap { "disk" } else { "layer" }, layer.number),
            modules.len().to_string(),
            span(anchors.clone().map(Sensor::radius)),
            span(anchors.map(|sensor| sensor.centre[2].abs())),
            format!("{:.1}", connections as f64 / modules.len() as f64),
        ]
    });
    aligned(&Vec::from_iter([heads].into_iter().chain(lines)))
}

fn layer_of(tracker: &Tracker, module: usize) -> usize {
    tracker.modules[module].layer as usize
}

/// CMS's sensors keep their `type`, from which the rest follows, so that the table is read as CMS's again.
fn table(tracker: &Tracker) -> RecordBatch {
    let (mut table, sensors) = (Output::default(), &tracker.sensors);
    let whole = |value: &dyn Fn(usize) -> u32| numbers((0..sensors.len()).map(value).collect());
    table.add("detId", whole(&|place| sensors[place].id));
    if tracker.is_cms {
        table.add("type", whole(&|place| cms::kind_of(&sensors[place])));
    } else {
        let layer = |place: usize| tracker.layers[layer_of(tracker, place / 2)];
        table.add("layer", whole(&|place| layer(place).number));
        table.add("endcap", whole(&|place| layer(place).endcap.into()));
        table.add("module", whole(&|place| place as u32 / 2));
    }
    let mut add =
        |name: &str, value: &dyn Fn(&Sensor) -> f32| table.add(name, numbers(sensors.iter().map(value).collect()));
    for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
        add(name, &|sensor| sensor.centre[axis]);
        add(&format!("u{name}"), &|sensor| sensor.u[axis]);
        add(&format!("v{name}"), &|sensor| sensor.v[axis]);
        add(&format!("n{name}"), &|sensor| sensor.normal[axis]);
    }
    add("half_u", &|sensor| sensor.half_u);
    add("half_v", &|sensor| sensor.half_v);
    add("pitch_u", &|sensor| sensor.pitch_u);
    add("pitch_v", &|sensor| sensor.pitch_v);
    add("material", &|sensor| sensor.material);
    let anchors = |place: usize| tracker.connections[place / 2].iter().map(|&module| sensors[2 * module as usize].id);
    let Jagged { offsets, values } = (0..sensors.len()).map(anchors).collect();
    table.add("connections", Nesting::new(offsets).of(values));
    table.into_batch()
}
