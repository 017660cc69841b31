//! Makes the measurements of a run of events: the given seeds' hits and stand-ins, the hits on single sensors, and then
//! the mini-doublets.

use ferreco_core::NONE;
use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;
use ferreco_gpu::{Buffer, Grid, Len, Result, launch};

use super::rules::*;
use super::seed_table::SeedTable;
use crate::XyzColumns;
use crate::fit_model::gpu::{FitContext, SlotsMut, SlotsOnDevice, Templates, beam_of};
use crate::fit_model::{Candidate, Measurement, Model, SEEDLESS, Source};
use crate::gpu::{EventHeader, HitDetails, Uploaded, event_of};
use crate::join::gpu::{Found, Home};
use crate::mini_doublets::MiniDoublet;
use crate::results::CmsCandidate;

/// The most mini-doublets in a track of the `cms` selection: those of a quintuplet.
const CMS_MDS: u32 = 5;

pub struct BatchMeasurements {
    pub all: Buffer<Measurement>,
    pub seeds: SeedInputOnDevice,
    /// The most measurements that any seed writes to its candidate's row.
    pub most_seed_length: u32,
    /// The index of the first mini-doublet's measurement.
    pub first_md: u32,
    /// The number of keys of the events' hits.
    pub key_count: usize,
}

/// The mini-doublets of a run of events, by event and module.
#[rule(device)]
pub struct BatchMds<'a> {
    pub all: Records<'a, MiniDoublet>,
    pub homes: Records<'a, Home>,
    pub offsets: &'a [u32],
    pub modules: u32,
}

/// All the measurements, with the source and the event of each. Those of the given seeds have neither: their event is
/// [`NONE`].
#[rule(device)]
pub struct Measured<'a> {
    pub all: Records<'a, Measurement>,
    pub sources: Records<'a, Source>,
    pub events: &'a [u32],
}

/// [`Measured`] that a kernel writes.
#[rule(device)]
struct MeasuredMut<'a> {
    all: RecordsMut<'a, Measurement>,
    sources: RecordsMut<'a, Source>,
    events: &'a mut [u32],
}

/// All that the measurement of a hit or of a pair is made from.
#[rule(device)]
struct RawHits<'a> {
    templates: Templates<'a>,
    hits: Uploaded<'a>,
    details: HitDetails<'a>,
}

impl RawHitsOnDevice {
    fn new(context: &FitContext) -> Self {
        Self { templates: context.templates.clone(), hits: context.input.clone(), details: context.details.clone() }
    }
}

impl BatchMeasurements {
    /// Measures the seeds, the hits on single sensors and all the mini-doublets.
    pub fn measure(
        context: &FitContext,
        found: &Found<MiniDoublet>,
    ) -> Result<(Self, MeasuredOnDevice, BatchMdsOnDevice)> {
        let stream = context.stream;
        let singles = context.details.singles.count().bound();
        let mut measurements = Self::of_seeds(context, found.all.count() + singles)?;
        let first_single = measurements.first_md;
        measurements.first_md += singles as u32;
        let all = measurements.all.clone();
        let (sources, events) = (stream.empty(all.count())?, stream.filled(all.count(), NONE)?);
        let writable = MeasuredMutOnDevice { all: all.clone(), sources: sources.clone(), events: events.clone() };
        let Found { all: doublets, homes, offsets } = found.clone();
        let mds = BatchMdsOnDevice { all: doublets, homes, offsets, modules: context.modules() };
        let raw = RawHitsOnDevice::new(context);
        launch!(stream, Grid::threads(singles), measure_singles(raw, first_single, writable))?;
        launch!(stream, Grid::threads(found.all.count()), measure_mds(raw, mds, measurements.first_md, writable))?;
        Ok((measurements, MeasuredOnDevice { all, sources, events }, mds))
    }

    /// Measures the seeds, and the hits of the `cms` selection's tracks. Also returns a candidate for each of those
    /// tracks, and the list of all their slots.
    pub fn measure_tracks(
        context: &FitContext,
        tracks: &Buffer<CmsCandidate>,
        mds: &Found<MiniDoublet>,
    ) -> Result<(Self, SlotsOnDevice, Buffer<u32>)> {
        let stream = context.stream;
        let hits = &context.input;
        let modules = stream.empty::<u32>(hits.x.count())?;
        let grid = Grid::threads(mds.all.count());
        launch!(stream, grid, find_modules(mds.all, mds.homes, hits.headers, modules))?;

        let measured = Self::of_seeds(context, tracks.count() * CMS_MDS as usize)?;
        let slots = SlotsOnDevice::empty(stream, tracks.count(), measured.most_seed_length + CMS_MDS)?;
        let writable = slots.writable();
        let every_slot = stream.empty(tracks.count())?;
        let grid = Grid::threads(tracks.count());
        launch!(stream, grid, open_slots(tracks, measured.seeds, context.fit.model, writable, every_slot))?;
        let Self { all, first_md, .. } = &measured;
        let raw = RawHitsOnDevice::new(context);
        launch!(stream, grid, append_mds(tracks, raw, modules, *first_md, all, writable))?;
        Ok((measured, slots, every_slot))
    }

    /// Measures the seeds, and leaves space for so many further measurements.
    fn of_seeds(context: &FitContext, further: Len) -> Result<Self> {
        let stream = context.stream;
        let first_pixel_key = context.events.iter().map(|batched| batched.event.sensor_ids.len()).sum::<usize>() as u32;
        let mut table = SeedTable::default();
        let mut pixel_counts = Vec::new();
        let mut outer_key = 0;
        let mut pixel_key = first_pixel_key;
        for batched in context.events {
            let pixels = table.add(&batched.event, &context.batch.seeds[batched.seeds.clone()], outer_key, pixel_key);
            outer_key += batched.event.sensor_ids.len() as u32;
            pixel_key += pixels as u32;
            pixel_counts.push(pixels);
        }
        // An event without pixel hits still has keys for them. Zeros fill their measurements, which are never read.
        let events = context.events.iter().map(|batched| batched.event.pixel_hits).zip(pixel_counts.iter().copied());
        let zeros =
            vec![0.0; events.clone().filter_map(|(hits, count)| hits.is_none().then_some(count)).max().unwrap_or(0)];
        let column = |axis: fn(XyzColumns) -> &[f32]| {
            stream.upload_joined(events.clone().map(|(hits, count)| hits.map_or_else(|| &zeros[..count], axis)))
        };
        let (x, y, z) = (column(|hits| hits.x)?, column(|hits| hits.y)?, column(|hits| hits.z)?);

        let first_stand_in = pixel_key - first_pixel_key;
        let seed_count = table.keys.len() as u32;
        let seeds = SeedInputOnDevice {
            seeds: context.input.seeds.clone(),
            keys: stream.upload(&table.keys)?,
            later_keys: stream.upload(&table.later_keys)?,
            offsets: SeedOffsets { first_pixel_key, first_pixel: 0, first_stand_in, seed_count },
        };
        let stand_ins = if table.has_stand_ins() { STAND_INS * seed_count } else { 0 };
        let first_md = first_stand_in + stand_ins;
        let all = stream.empty(further + first_md as usize)?;
        let model = context.fit.model;
        launch!(stream, Grid::threads(x.count()), measure_pixels(x, y, z, model, all))?;
        launch!(stream, Grid::threads(stand_ins as usize), make_stand_ins(seeds, context.input.headers, model, all))?;
        Ok(Self { all, seeds, most_seed_length: table.most_measurements(), first_md, key_count: pixel_key as usize })
    }
}

/// The number of mini-doublets in the events before this one.
#[cube]
pub fn mds_before(mds: &BatchMds<'_>, event: u32) -> u32 {
    mds.offsets[(event * mds.modules) as usize]
}

#[cube]
fn mds_in(mds: &BatchMds<'_>, event: u32) -> u32 {
    mds_before(mds, event + 1) - mds_before(mds, event)
}

/// The hit with this index in an event's input.
#[cube]
fn outer_hit(hits: &Uploaded<'_>, event: u32, index: u32) -> Vector {
    let hit = (hits.headers.get(event as usize).first_hit + index) as usize;
    Vector::new(hits.x[hit], hits.y[hit], hits.z[hit])
}

#[cube]
fn measure_pixels(x: &[f32], y: &[f32], z: &[f32], model: Model, all: &mut RecordsMut<'_, Measurement>) {
    all.set(ABSOLUTE_POS, measure_pixel(Vector::new(x[ABSOLUTE_POS], y[ABSOLUTE_POS], z[ABSOLUTE_POS]), model));
}

#[cube]
fn make_stand_ins(
    input: &SeedInput<'_>,
    headers: Records<'_, EventHeader>,
    model: Model,
    all: &mut RecordsMut<'_, Measurement>,
) {
    let step = ABSOLUTE_POS as u32 / input.offsets.seed_count;
    let seed = ABSOLUTE_POS as u32 % input.offsets.seed_count;
    let beam = beam_of(headers, event_of(headers, seed, false));
    let measurement = stand_in(step, input.seeds.get(seed as usize), beam, model);
    all.set(input.offsets.first_stand_in as usize + ABSOLUTE_POS, measurement);
}

#[cube]
fn measure_singles(raw: &RawHits<'_>, first: u32, measured: &mut MeasuredMut<'_>) {
    let single = raw.details.singles.get(ABSOLUTE_POS);
    let template = raw.templates.sensors.get(single.sensor as usize);
    let first_error = raw.hits.headers.get(single.event as usize).first_error;
    let mut sigma_u = template.sigma_u;
    let mut sigma_v = template.sigma_v;
    if first_error != NONE {
        sigma_u = raw.details.sigma_u[(first_error + single.hit) as usize];
        sigma_v = raw.details.sigma_v[(first_error + single.hit) as usize];
    }
    let position = outer_hit(&raw.hits, single.event, single.hit);
    let surface = raw.templates.surface_of[single.sensor as usize];
    let index = first as usize + ABSOLUTE_POS;
    measured.all.set(index, measure_hit(template, position, sigma_u, sigma_v, single.on_sensor as f32));
    measured.sources.set(index, Source { anchor: single.hit, partner: NONE.runtime(), sensor: single.sensor, surface });
    measured.events[index] = single.event;
}

/// The measurement of two hits of an event on a module.
#[cube]
fn measure_pair(raw: &RawHits<'_>, event: u32, module: u32, anchor: u32, partner: u32, unrelated: f32) -> Measurement {
    let first_error = raw.hits.headers.get(event as usize).first_error;
    let mut template = raw.templates.modules.get(module as usize);
    if first_error != NONE {
        let anchor_u = raw.details.sigma_u[(first_error + anchor) as usize];
        let partner_u = raw.details.sigma_u[(first_error + partner) as usize];
        template = with_own_errors(template, anchor_u, partner_u, raw.details.sigma_v[(first_error + anchor) as usize]);
    }
    measure_md(template, outer_hit(&raw.hits, event, anchor), outer_hit(&raw.hits, event, partner), unrelated)
}

#[cube]
fn measure_mds(raw: &RawHits<'_>, mds: &BatchMds<'_>, first: u32, measured: &mut MeasuredMut<'_>) {
    let md = mds.all.get(ABSOLUTE_POS);
    let home = mds.homes.get(ABSOLUTE_POS);
    let in_module = mds.offsets[home.group as usize + 1] - mds.offsets[home.group as usize];
    let unrelated = expected_unrelated(in_module, mds_in(mds, home.event), mds.modules);
    let sensor = 2 * md.module;
    let surface = raw.templates.surface_of[sensor as usize];
    let index = first as usize + ABSOLUTE_POS;
    measured.all.set(index, measure_pair(raw, home.event, md.module, md.anchor, md.partner, unrelated));
    measured.sources.set(index, Source { anchor: md.anchor, partner: md.partner, sensor, surface });
    measured.events[index] = home.event;
}

/// Writes the module of each hit that is the anchor of a mini-doublet.
#[cube]
fn find_modules(
    mds: Records<'_, MiniDoublet>,
    homes: Records<'_, Home>,
    headers: Records<'_, EventHeader>,
    modules: &mut [Atomic<u32>],
) {
    let md = mds.get(ABSOLUTE_POS);
    let first_hit = headers.get(homes.get(ABSOLUTE_POS).event as usize).first_hit;
    modules[(first_hit + md.anchor) as usize].store(md.module);
}

/// Gives each track a candidate that has only its seed, if any.
#[cube]
fn open_slots(
    tracks: Records<'_, CmsCandidate>,
    seeds: &SeedInput<'_>,
    model: Model,
    slots: &mut SlotsMut<'_>,
    every_slot: &mut [u32],
) {
    let track = tracks.get(ABSOLUTE_POS);
    if track.seed == NONE {
        slots.candidates.set(ABSOLUTE_POS, Candidate::seedless(0u32, SEEDLESS));
    } else {
        let candidate = seed_candidate(seeds, track.seed, model, ABSOLUTE_POS as u32 * slots.stride, slots.rows);
        slots.candidates.set(ABSOLUTE_POS, candidate);
    }
    slots.events[ABSOLUTE_POS] = track.event;
    every_slot[ABSOLUTE_POS] = ABSOLUTE_POS as u32;
}

/// Measures each track's pairs of hits, and appends them to its candidate.
#[cube]
fn append_mds(
    tracks: Records<'_, CmsCandidate>,
    raw: &RawHits<'_>,
    modules: &[u32],
    first_md: u32,
    all: &mut RecordsMut<'_, Measurement>,
    slots: &mut SlotsMut<'_>,
) {
    let track = tracks.get(ABSOLUTE_POS);
    let slot = ABSOLUTE_POS as u32;
    let first_hit = raw.hits.headers.get(track.event as usize).first_hit;
    let mut candidate = slots.candidates.get(ABSOLUTE_POS);
    for pair in 0..CMS_MDS {
        let anchor = track.hits.hit(2 * pair);
        if anchor == NONE {
            break;
        }
        let module = modules[(first_hit + anchor) as usize];
        let index = first_md + slot * CMS_MDS + pair;
        all.set(
            index as usize,
            measure_pair(raw, track.event, module, anchor, track.hits.hit(2 * pair + 1), ANY_UNRELATED),
        );
        slots.rows[(slot * slots.stride + candidate.length) as usize] = index;
        candidate.length += 1;
    }
    slots.candidates.set(ABSOLUTE_POS, candidate);
}
