//! What the kernels of every stage start from: the tracker's tables, and a batch of events.

use std::ops::Range;

use ferreco_core::NONE;
use ferreco_core::prelude::*;
use ferreco_gpu::{Bisection, Buffer, Result, Stream};

use crate::cuts::Cuts;
use crate::detector::Detector;
use crate::fit_model::{FitDetector, Surface};
use crate::geometry::Module;
use crate::hits::{SensorHits, SingleBlock};
use crate::seeds::{Seed, Seeds, Skipped};
use crate::{Event, Tracker, XyzColumns};

/// A [`Detector`], as kernels see it.
#[rule(device)]
pub struct Tables<'a> {
    pub modules: Records<'a, Module>,
    pub connection_offsets: &'a [u32],
    pub connections: &'a [u32],
    pub seed_map_offsets: &'a [u32],
    pub seed_map: &'a [u32],
    pub cuts: Cuts,
}

/// A batch, as kernels see it. A hit is named by its index in its event; all else is numbered through the batch.
#[rule(device)]
pub struct Uploaded<'a> {
    pub headers: Records<'a, EventHeader>,
    pub x: &'a [f32],
    pub y: &'a [f32],
    pub z: &'a [f32],
    /// Each event's [`SensorHits::order`].
    pub order: &'a [u32],
    pub hit_modules: Records<'a, HitModule>,
    pub seeds: Records<'a, Seed>,
}

/// What only the measurements need of a batch: the hits on single sensors, and the errors of any hits.
#[rule(device)]
pub struct HitDetails<'a> {
    pub singles: Records<'a, SingleHit>,
    pub sigma_u: &'a [f32],
    pub sigma_v: &'a [f32],
}

/// A hit on a single sensor, with the number of all the hits on that.
#[rule(pod)]
pub struct SingleHit {
    pub event: u32,
    pub hit: u32,
    pub sensor: u32,
    pub on_sensor: u32,
}

/// Where an event's share of each array starts, and its beam spot. One more of these closes a batch.
#[rule(pod)]
pub struct EventHeader {
    pub first_hit: u32,
    pub first_hit_module: u32,
    pub first_seed: u32,
    /// This is [`NONE`] if the hits of each sensor are adjacent in the input.
    pub first_order: u32,
    pub first_single: u32,
    /// This is [`NONE`] if the hits have no errors of their own.
    pub first_error: u32,
    pub beam_x: f32,
    pub beam_y: f32,
    pub beam_z: f32,
}

/// A module that has hits on both sensors, and where they are among the [`SensorHits`] of its event.
#[rule(pod)]
pub struct HitModule {
    pub module: u32,
    pub first_anchor: u32,
    pub anchors: u32,
    pub first_partner: u32,
    pub partners: u32,
}

/// The event of a [`HitModule`], or else of a seed.
#[cube]
pub fn event_of(headers: Records<'_, EventHeader>, index: u32, #[comptime] of_module: bool) -> u32 {
    let mut search = Bisection::new(1usize, headers.count() - 1);
    while search.is_open() {
        let header = headers.get(search.middle());
        search.narrow((if of_module { header.first_hit_module } else { header.first_seed }) <= index);
    }
    search.found() as u32 - 1
}

/// Events on the host, with their hits grouped and their seeds selected.
#[derive(Clone, Default)]
pub struct HostBatch<'a> {
    pub events: Vec<BatchedEvent<'a>>,
    pub seeds: Vec<Seed>,
    hit_modules: Vec<HitModule>,
    order: Vec<u32>,
    single_blocks: Vec<SingleBlock>,
    surfaces: Vec<Surface>,
}

/// An event, with its share of the arrays of its batch.
#[derive(Clone, Debug)]
pub struct BatchedEvent<'a> {
    pub event: Event<'a>,
    pub seeds: Range<usize>,
    pub skipped_seeds: Skipped,
    hit_modules: Range<usize>,
    order: Range<usize>,
    single_blocks: Range<usize>,
    surfaces: Range<usize>,
}

impl<'a> HostBatch<'a> {
    pub fn push(&mut self, tracker: &Tracker, fit: &FitDetector, event: Event<'a>, hits: &SensorHits, seeds: &Seeds) {
        fn append<T>(array: &mut Vec<T>, items: impl Iterator<Item = T>) -> Range<usize> {
            let start = array.len();
            array.extend(items);
            start..array.len()
        }
        let modules = hits.occupied().iter().map(|&module| {
            let [anchors, partners] = hits.of(module);
            let first_anchor = anchors.start;
            let first_partner = partners.start;
            HitModule { module, first_anchor, anchors: anchors.count(), first_partner, partners: partners.count() }
        });
        let first_surface = self.surfaces.len();
        fit.add_surfaces(tracker, &event, hits, &mut self.surfaces);
        self.events.push(BatchedEvent {
            surfaces: first_surface..self.surfaces.len(),
            event,
            seeds: append(&mut self.seeds, seeds.all.iter().copied()),
            skipped_seeds: seeds.skipped,
            hit_modules: append(&mut self.hit_modules, modules.filter(|own| own.anchors > 0 && own.partners > 0)),
            order: append(&mut self.order, hits.order().iter().copied()),
            single_blocks: append(&mut self.single_blocks, hits.single_blocks(tracker)),
        });
    }

    /// Sends some adjacent events, at least one.
    pub fn upload(&self, stream: &Stream, events: &[BatchedEvent]) -> Result<(UploadedOnDevice, HitDetailsOnDevice)> {
        let (first, last) = (&events[0], &events[events.len() - 1]);
        let mut headers = Vec::new();
        let mut next = EventHeader::default();
        let mut singles = Vec::new();
        for (BatchedEvent { event, seeds, hit_modules, order, single_blocks, .. }, index) in events.iter().zip(0..) {
            let [beam_x, beam_y, beam_z] = event.beam_spot();
            let first_order = if order.is_empty() { NONE } else { (order.start - first.order.start) as u32 };
            let first_error = if event.hit_errors.is_some() { next.first_error } else { NONE };
            headers.push(EventHeader { first_order, first_error, beam_x, beam_y, beam_z, ..next });
            for &SingleBlock { sensor, hits, on_sensor } in &self.single_blocks[single_blocks.clone()] {
                singles.extend((hits.start..hits.end).map(|hit| SingleHit { event: index, hit, sensor, on_sensor }));
            }
            next.first_single = singles.len() as u32;
            next.first_error += event.hit_errors.map_or(0, |[errors, _]| errors.len() as u32);
            next.first_hit += event.sensor_ids.len() as u32;
            next.first_hit_module += hit_modules.len() as u32;
            next.first_seed += seeds.len() as u32;
        }
        headers.push(next);
        let column =
            |axis: fn(XyzColumns) -> &[f32]| stream.upload_joined(events.iter().map(move |own| axis(own.event.hits)));
        let errors =
            |axis: usize| stream.upload_joined(events.iter().filter_map(move |own| Some(own.event.hit_errors?[axis])));
        let details =
            HitDetailsOnDevice { singles: stream.upload(&singles)?, sigma_u: errors(0)?, sigma_v: errors(1)? };
        let uploaded = UploadedOnDevice {
            headers: stream.upload(&headers)?,
            x: column(|hits| hits.x)?,
            y: column(|hits| hits.y)?,
            z: column(|hits| hits.z)?,
            order: stream.upload(&self.order[first.order.start..last.order.end])?,
            hit_modules: stream.upload(&self.hit_modules[first.hit_modules.start..last.hit_modules.end])?,
            seeds: stream.upload(&self.seeds[first.seeds.start..last.seeds.end])?,
        };
        Ok((uploaded, details))
    }
}

/// What the drivers of all stages work with, for the events that are on the device together.
pub struct Context<'a> {
    pub stream: &'a Stream,
    pub detector: &'a Detector,
    pub tables: &'a TablesOnDevice,
    pub batch: &'a HostBatch<'a>,
    pub events: &'a [BatchedEvent<'a>],
    pub input: UploadedOnDevice,
    pub details: HitDetailsOnDevice,
    /// Each event's [`Counts::limited`](crate::Counts::limited).
    pub limited: Buffer<u32>,
}

impl Context<'_> {
    /// The seeds, numbered as they are on the device.
    pub fn seeds(&self) -> &[Seed] {
        &self.batch.seeds[self.events[0].seeds.start..self.events[self.events.len() - 1].seeds.end]
    }

    /// The surfaces of each event, one event after another.
    pub fn surfaces(&self) -> &[Surface] {
        &self.batch.surfaces[self.events[0].surfaces.start..self.events[self.events.len() - 1].surfaces.end]
    }

    /// The number of modules in the tracker.
    pub fn modules(&self) -> u32 {
        self.detector.tracker.modules.len() as u32
    }

    /// The number of modules in all the events.
    pub fn groups(&self) -> usize {
        self.events.len() * self.detector.tracker.modules.len()
    }
}
