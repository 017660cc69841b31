//! What the Kalman filter, track following and duplicate removal share: the field, the helix, measurements, surfaces
//! and candidates. In names, `md` is a mini-doublet, and `all` on its own is the list of measurements.

mod candidate;
mod field;
#[cfg(feature = "gpu")]
pub mod gpu;
mod helix;
mod measurement;
mod model;
mod surface;

pub use candidate::*;
pub use field::*;
pub use helix::*;
pub use measurement::*;
pub use model::*;
pub use surface::*;

use ferreco_core::lanes::{LANES, lanes};

use crate::detector::Detector;
use crate::geometry::{FieldCell, Passive};
use crate::hits::SensorHits;
use crate::mini_doublets::MiniDoublets;
use crate::seeding::{Pass, PassKind, usual_depth};
use crate::seeds::Seed;
use crate::{Config, Event, Tracker};

/// What the stages read for one event on the CPU.
#[derive(Clone, Copy)]
pub struct FitInput<'a> {
    pub detector: &'a Detector,
    pub fit: &'a FitDetector,
    pub event: &'a Event<'a>,
    pub hits: &'a SensorHits,
    pub doublets: &'a MiniDoublets,
    pub seeds: &'a [Seed],
}

/// The tracker and the configuration, prepared once for the fit and for the selection by it.
#[derive(Clone, Debug)]
pub struct FitDetector {
    pub model: Model,
    /// The [`sensor_template`] of each sensor, and the [`module_template`] of each stacked module.
    pub sensors: Vec<Measurement>,
    pub modules: Vec<Measurement>,
    pub surfaces: Vec<Surface>,
    /// The index in `surfaces` of each sensor.
    pub surface_of: Vec<u32>,
    /// The cylinders in order of radius, and then the disks in order of z.
    pub passive: Vec<Passive>,
    pub passive_cylinders: usize,
    /// The radii of those cylinders and the z of those disks, each filled up to whole tiles with NaN.
    pub passive_levels: [Vec<[f32; LANES]>; 2],
    /// The cells of the field map, over the nominal field; none if the field is uniform.
    pub field: Vec<FieldCell>,
    /// The most surfaces that a track crosses.
    pub most_layers: usize,
    pub has_single_sensors: bool,
    /// Its [`usual_depth`], or 0 if no line crosses three layers.
    pub depth: usize,
    /// One for each kind of pass that finds seeds among the hits. It is empty if it does not suit the tracker.
    pub passes: Vec<Pass>,
}

impl FitDetector {
    pub fn new(tracker: &Tracker, config: &Config) -> Self {
        let (surfaces, surface_of) = surfaces_of(tracker);
        let depth = usual_depth(&surfaces, config).unwrap_or(0);
        let model = Model::new(config, tracker.field.as_ref().map(|map| map.grid).unwrap_or_default(), depth);
        let towards = |side: f32| surfaces.iter().filter(|own| !own.is_disk() || own.middle * side > 0.0).count();
        let modules = (tracker.sensors.as_chunks().0.iter().zip(&tracker.modules))
            .map(|([anchor, partner], module)| module_template(anchor, partner, module.gap, model.most_curvature));
        let mut passive = tracker.passive.clone();
        passive.sort_by(|a, b| a.is_disk().cmp(&b.is_disk()).then(a.level().total_cmp(&b.level())));
        let passive_cylinders = passive.partition_point(|piece| !piece.is_disk());
        let levels = |pieces: &[Passive]| {
            let tile = |pieces: &[Passive]| lanes!(|lane| pieces.get(lane).map_or(f32::NAN, Passive::level));
            pieces.chunks(LANES).map(tile).collect()
        };
        let has_single_sensors = !tracker.single_sensors().is_empty();
        let pass = |kind: PassKind| kind.suits(tracker).then(|| Pass::new(kind, &surfaces, &tracker.passive, config));
        Self {
            model,
            sensors: tracker.sensors.iter().map(sensor_template).collect(),
            modules: modules.collect(),
            surface_of,
            passive_levels: [levels(&passive[..passive_cylinders]), levels(&passive[passive_cylinders..])],
            passive_cylinders,
            passive,
            field: tracker.field.as_ref().map_or(Vec::new(), |map| map.cells_over(config.field_tesla as f32)),
            most_layers: towards(1.0).max(towards(-1.0)),
            has_single_sensors,
            depth,
            passes: PassKind::ALL.map(|kind| pass(kind).unwrap_or_default()).into(),
            surfaces,
        }
    }

    /// Appends the surfaces as they are for one event: if its hits have their own errors, the reach follows from those.
    pub fn add_surfaces(&self, tracker: &Tracker, event: &Event, hits: &SensorHits, surfaces: &mut Vec<Surface>) {
        let first = surfaces.len();
        surfaces.extend(&self.surfaces);
        let Some(errors) = event.hit_errors else { return };
        let own = &mut surfaces[first..];
        own.iter_mut().for_each(|surface| surface.phi_reach = 0.0);
        for (sensor, block) in hits.blocks().filter(|&(sensor, _)| !tracker.is_partner(sensor as usize)) {
            let largest = errors.map(|errors| errors[block.range()].iter().copied().fold(0.0, f32::max));
            let reach = &mut own[self.surface_of[sensor as usize] as usize].phi_reach;
            *reach = reach.max(phi_reach_of(&tracker.sensors[sensor as usize], largest));
        }
    }
}
