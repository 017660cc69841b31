//! The detector: sensors, the modules and layers that they form, and the maps between them.
//!
//! A sensor is *single*, or forms a stacked *module* with a parallel one. The *connections* say in which modules a segment that starts in a module may
//! end, and the *seed map* says in which modules the outer part of a pixel seed's track may start. Upstream reads both
//! from files, as its module connection map and its pixel map. They can also be derived from the sensors.

pub mod cms;
mod derive;
mod field_map;
mod ids;
mod module;
mod passive;
pub(crate) mod plane;
mod seed_map;
mod sensor;
mod volume;

use std::collections::BTreeMap;

use ferreco_core::quantile::median;
use ferreco_core::{Invalid, Jagged};
pub use field_map::FieldMap;
pub(crate) use field_map::{FieldCell, FieldGrid, GridPoint};
use ids::Ids;
pub use module::Module;
pub(crate) use module::*;
pub use passive::Passive;
pub(crate) use seed_map::*;
pub use seed_map::{DIRECTION_BINS, SEED_BINS};
pub(crate) use sensor::{LONGEST, RzPoint};
pub use sensor::{Place, PlacedSensor, Sensor};
use volume::SensorVolume;

use crate::Config;

/// The most sensors in a tracker, which is 150 times as many as CMS has.
const MOST_SENSORS: usize = 1 << 22;
/// The largest ratio of two distances from the origin within one layer. That of CMS's tilted layers is 1.3.
const THICKEST: f32 = 1.6;

/// A barrel layer of stacked modules, or their two disks at the same distance from the origin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layer {
    /// Whether it is a pair of disks.
    pub endcap: bool,
    /// Its number among the barrel layers, or among the disks, from 1.
    pub number: u32,
    /// The mean radius of a barrel layer's modules, or the mean |z| of a disk's.
    pub distance: f32,
    /// The least and the greatest radius of a barrel layer's anchor sensors, or |z| of a disk's.
    pub across: [f32; 2],
    /// The least and the greatest z of a barrel layer's anchor sensors, or radius of a disk's.
    pub along: [f32; 2],
}

impl Layer {
    fn across_and_along(&self, point: RzPoint) -> (f32, f32) {
        if self.endcap { (point.z.abs(), point.r) } else { (point.r, point.z) }
    }

    fn including(self, point: RzPoint) -> Self {
        let widen = |[low, high]: [f32; 2], value: f32| [low.min(value), high.max(value)];
        let (across, along) = self.across_and_along(point);
        Self { across: widen(self.across, across), along: widen(self.along, along), ..self }
    }
}

/// A tracker, prepared for one configuration.
#[derive(Clone, Debug)]
pub struct Tracker {
    /// Two for each module: that of its anchor hits, and then the other. The single sensors follow.
    pub sensors: Vec<Sensor>,
    /// One for each sensor.
    pub places: Vec<Place>,
    /// The stacked modules, in the order of their identifiers.
    pub modules: Vec<Module>,
    /// The layers of those modules: in the barrel from the inside out, and then the disks.
    pub layers: Vec<Layer>,
    /// The material outside the sensors. Each must have passed [`Passive::check`].
    pub passive: Vec<Passive>,
    /// The field that tracks are followed and fitted in. Without one, [`Config::field_tesla`] holds everywhere.
    pub field: Option<FieldMap>,
    /// For each module, those in which a segment that starts in it may end, in ascending order.
    pub connections: Jagged<u32>,
    /// For each bin of seeds, the modules in which the outer part of a seed's track may start, in ascending order.
    pub seed_map: Jagged<u32>,
    /// Whether these are the sensors of CMS, for which its constants and tables were tuned.
    pub is_cms: bool,
    /// The user's identifiers in ascending order, if they do not fit [`Sensor::id`]. That is then an index in these.
    pub wide_ids: Vec<i128>,
    /// One for each sensor.
    pub(crate) volumes: Vec<SensorVolume>,
    pub(crate) ids: Ids,
}

impl Tracker {
    /// The tracker with these sensors, and no entries in its maps yet.
    pub fn new(mut placed: Vec<PlacedSensor>, is_cms: bool, config: &Config) -> Result<Self, Invalid> {
        if !(1..=MOST_SENSORS).contains(&placed.len()) {
            let problem = format_args!("has {} sensors, but a tracker has from 1 to {MOST_SENSORS}", placed.len());
            return Err(Invalid::column("detId", problem));
        }
        placed.iter().enumerate().try_for_each(|(row, sensor)| sensor.check(row))?;
        placed.sort_by_key(|sensor| (sensor.module, sensor.sensor.id));
        let groups = placed.chunk_by(|a, b| a.module.is_some() && a.module == b.module);
        let (singles, pairs): (Vec<_>, Vec<_>) =
            groups.partition(|group| !is_cms && (group.len() == 1 || is_stereo(group)));
        let mut singles = singles.concat();
        singles.sort_by_key(|single| single.sensor.id);
        let mut stacks = pairs.into_iter().map(Stack::new).collect::<Result<Vec<_>, _>>()?;
        stacks.sort_by_key(|stack| stack.anchor.id.min(stack.partner.id));
        if !is_cms {
            number_outwards(&mut stacks);
        }
        let layers = layers_of(&stacks)?;
        let stacked = stacks.iter().flat_map(|stack| [(stack.anchor, stack.place), (stack.partner, stack.place)]);
        let singles = singles.iter().map(|single| (single.sensor, single.place()));
        let (sensors, places): (Vec<_>, Vec<_>) = stacked.chain(singles).unzip();
        check_thickness(&sensors, &places)?;
        let no_entries = |rows: usize| Jagged { offsets: vec![0; rows + 1], values: Vec::new() };
        Ok(Self {
            volumes: sensors.iter().map(SensorVolume::new).collect(),
            ids: Ids::new(&sensors)?,
            modules: stacks.iter().map(|stack| stack.module(&layers, is_cms, config)).collect(),
            connections: no_entries(stacks.len()),
            seed_map: no_entries(SEED_BINS as usize),
            passive: Vec::new(),
            field: None,
            sensors,
            places,
            layers,
            is_cms,
            wide_ids: Vec::new(),
        })
    }

    /// The index in [`Self::sensors`] of the sensor with this identifier. Half of that is its module, if it has one.
    #[inline]
    pub fn find_sensor(&self, id: u32) -> Option<u32> {
        self.ids.find(id)
    }

    /// The number by which the user knows the sensor with this identifier.
    pub fn own_id(&self, id: u32) -> i128 {
        self.wide_ids.get(id as usize).copied().unwrap_or(id.into())
    }

    /// The sensors that are in no stacked module.
    pub fn single_sensors(&self) -> &[Sensor] {
        &self.sensors[2 * self.modules.len()..]
    }

    /// Whether a sensor is in a module, and is not that of its anchor hits.
    pub(crate) fn is_partner(&self, sensor: usize) -> bool {
        sensor < 2 * self.modules.len() && sensor % 2 == 1
    }

    /// The median gap of a module, if the tracker's sizes make sense only as millimetres.
    ///
    /// Stacked silicon sensors are 1 to 7 mm apart, and have pitches from 50 to 200 micrometres. A pitch tells nothing
    /// about CMS's sensors, whose table need not give it.
    pub fn gap_in_millimetres(&self) -> Option<f32> {
        let gap = median(self.modules.iter().map(|module| module.gap))?;
        let is_coarse = || median(self.sensors.iter().map(|sensor| sensor.pitch_u)) > Some(0.03);
        (gap >= 1.0 && (self.is_cms || is_coarse())).then_some(gap)
    }

    /// Whether every index in its tables names something. Its fields are open to change.
    pub(crate) fn is_consistent(&self) -> bool {
        let modules = self.modules.len();
        let leads_to_modules = |map: &Jagged<u32>, rows: usize| {
            let is_whole = map.offsets.len() == rows + 1 && map.offsets[rows] as usize == map.values.len();
            is_whole && map.offsets.is_sorted() && map.values.iter().all(|&module| (module as usize) < modules)
        };
        [self.places.len(), self.volumes.len()] == [self.sensors.len(); 2]
            && self.sensors.len() >= 2 * modules
            && self.modules.iter().all(|module| (module.layer as usize) < self.layers.len())
            && leads_to_modules(&self.connections, modules)
            && leads_to_modules(&self.seed_map, SEED_BINS as usize)
    }

    /// The number of barrel layers. The rest of [`Self::layers`] are disks.
    pub fn barrel_layers(&self) -> usize {
        self.layers.partition_point(|layer| !layer.endcap)
    }
}

/// Refuses a layer whose sensors lie on no one cylinder or disk, as when two volumes use the same numbers.
fn check_thickness(sensors: &[Sensor], places: &[Place]) -> Result<(), Invalid> {
    let mut ranges = BTreeMap::new();
    for (sensor, &place) in sensors.iter().zip(places) {
        let distance = if place.endcap { sensor.centre[2].abs() } else { sensor.radius() };
        let [near, far] = ranges.entry((place, place.endcap && sensor.centre[2] < 0.0)).or_insert([distance; 2]);
        (*near, *far) = (near.min(distance), far.max(distance));
    }
    let Some(((place, _), [near, far])) = ranges.into_iter().find(|(_, [near, far])| *far > THICKEST * near) else {
        return Ok(());
    };
    let (what, coordinate) = if place.endcap { ("disk", "|z|") } else { ("layer", "the radius") };
    let problem = format_args!(
        "{what} {} has sensors from {near:.1} to {far:.1} cm in {coordinate}: give each layer its own `layer`, or its \
         own `volume_id`, and mark the disks by `endcap`",
        place.layer
    );
    Err(Invalid::column("layer", problem))
}

/// Numbers the barrel layers, and the disks, by their mean distance from the origin.
fn number_outwards(stacks: &mut [Stack]) {
    let mut sums = BTreeMap::<Place, (f64, f64)>::new();
    for stack in &*stacks {
        let (distance, count) = sums.entry(stack.place).or_default();
        (*distance, *count) = (*distance + f64::from(stack.distance()), *count + 1.0);
    }
    let mut order = Vec::from_iter(sums.into_iter().map(|(place, (distance, count))| (place, distance / count)));
    order.sort_by(|a, b| a.0.endcap.cmp(&b.0.endcap).then(a.1.total_cmp(&b.1)));
    let kinds = order.chunk_by(|a, b| a.0.endcap == b.0.endcap);
    let numbers = BTreeMap::from_iter(kinds.flat_map(|kind| kind.iter().map(|&(place, _)| place).zip(1..)));
    stacks.iter_mut().for_each(|stack| stack.layer = numbers[&stack.place]);
}

fn layers_of(stacks: &[Stack]) -> Result<Vec<Layer>, Invalid> {
    let mut by_layer: Vec<_> = stacks.iter().map(|stack| ((stack.endcap, stack.layer), stack)).collect();
    by_layer.sort_by_key(|&(layer, _)| layer);
    let mut layers: Vec<Layer> = Vec::new();
    for modules in by_layer.chunk_by(|a, b| a.0 == b.0) {
        let (endcap, number) = modules[0].0;
        let distance = modules.iter().map(|(_, stack)| f64::from(stack.distance())).sum::<f64>() / modules.len() as f64;
        let empty = [f32::MAX, f32::MIN];
        let layer = Layer { endcap, number, distance: distance as f32, across: empty, along: empty };
        let layer = modules.iter().flat_map(|(_, stack)| stack.anchor.ends()).fold(layer, Layer::including);
        let inner = layers.last().filter(|last| last.endcap == endcap);
        let what = if endcap { "disk" } else { "layer" };
        if number != inner.map_or(1, |inner| inner.number + 1) {
            let problem = format_args!("{what} {number} has no {what} {} inside it", number - 1);
            return Err(Invalid::column("layer", problem));
        }
        if inner.is_some_and(|inner| inner.distance > layer.distance) {
            return Err(Invalid::column("layer", format_args!("{what} {number} is not outside {what} {}", number - 1)));
        }
        layers.push(layer);
    }
    Ok(layers)
}
