//! Groups an event's hits by sensor, and checks that they lie on their sensors.
//!
//! A *block* is a longest sequence of hits in the input that name one sensor. Most inputs have one for each sensor.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;
use ferreco_core::lanes::{LANES, Tile, compress, lanes, load};
use ferreco_core::scratch::grown_to;
use ferreco_core::simd::{prefetch, simd};
use ferreco_core::{Argument, Invalid, Span};

use crate::{Event, Tracker, XyzColumns};

/// The most hits on one sensor. CMS's see under 200 at pile-up 200.
pub const MOST_HITS_ON_A_SENSOR: u32 = 8192;
/// A block's sensor is fetched this many blocks early. It is tuned for speed.
const AHEAD: usize = 16;

/// The hits of each sensor, in the order of the input. They are copied only if some sensor's are not adjacent there.
#[derive(Clone, Debug, Default)]
pub struct SensorHits {
    /// For each module, the hits of its anchor sensor and those of the other. The single sensors follow, two to a row.
    spans: Vec<[Span; 2]>,
    /// The rows of `spans` that have hits, in ascending order, and how many of those are modules.
    occupied: Vec<u32>,
    occupied_modules: usize,
    /// Where each block starts in the input, and the sensor that it names.
    starts: Vec<u32>,
    sensors: Vec<u32>,
    /// The sensor of each hit in the input.
    sensor_of: Vec<u32>,
    /// If some sensor has several blocks: the hits in the order of their sensors, and the index of each in the input.
    copy: [Vec<f32>; 3],
    order: Vec<u32>,
}

/// A block of hits on a single sensor, and the number of all the hits on that sensor.
#[derive(Clone, Copy)]
pub struct SingleBlock {
    pub sensor: u32,
    pub hits: Span,
    pub on_sensor: u32,
}

impl SensorHits {
    /// Groups the hits, or refuses an unknown sensor, a hit far from its sensor, or too many hits.
    #[simd]
    pub fn group<S: Simd>(&mut self, simd: S, tracker: &Tracker, event: &Event) -> Result<(), Invalid> {
        grown_to(&mut self.spans, tracker.sensors.len().div_ceil(2));
        self.occupied.drain(..).for_each(|module| self.spans[module as usize] = Default::default());
        self.order.clear();
        let ids = event.sensor_ids;
        let blocks = self.find_blocks(simd, ids);
        self.sensors.clear();
        for (block, &start) in self.starts[..blocks].iter().enumerate() {
            tracker.ids.prefetch(ids[self.starts[(block + AHEAD).min(blocks - 1)] as usize]);
            let id = ids[start as usize];
            let unknown =
                || Invalid::entry(event.hit_names.sensor, start as usize, id, "is not a sensor of the tracker");
            let sensor = tracker.find_sensor(id).ok_or_else(unknown)?;
            prefetch(&tracker.volumes, sensor as usize);
            self.sensors.push(sensor);
        }
        if !self.are_on_sensors(simd, tracker, event.hits) {
            return Err(stray_hit(tracker, event, &self.sensor_of));
        }
        let (scattered, most) = self.count_hits();
        if most > MOST_HITS_ON_A_SENSOR {
            let crowded = |&&sensor: &&u32| self.spans.as_flattened()[sensor as usize].count() == most;
            let id = self.sensors.iter().find(crowded).map_or(0, |&sensor| tracker.sensors[sensor as usize].id);
            let id = tracker.own_id(id);
            let problem = format_args!("has {most} hits on sensor {id}, over the limit of {MOST_HITS_ON_A_SENSOR}");
            return Err(Invalid::column(event.hit_names.sensor, problem));
        }
        self.occupied.sort_unstable();
        self.occupied_modules = self.occupied.partition_point(|&row| (row as usize) < tracker.modules.len());
        self.check_pairs(event)?;
        // Only the mini-doublets need the hits of a sensor together.
        if scattered && self.occupied_modules > 0 {
            self.copy_in_order(event.hits);
        }
        Ok(())
    }

    /// Fills `starts`, closes it with the number of hits, and gives the number of blocks.
    #[inline(always)]
    fn find_blocks<S: Simd>(&mut self, simd: S, ids: &[u32]) -> usize {
        grown_to(&mut self.starts, ids.len() + 2 * LANES)[0] = 0;
        let mut count = ids.len().min(1);
        for start in (1..ids.len()).step_by(LANES) {
            let indices = u32x16::from_slice(simd, &lanes!(|lane| (start + lane) as u32));
            let (own, before) = (load(ids, start), load(ids, start - 1));
            let same = u32x16::from_slice(simd, &own).simd_eq(u32x16::from_slice(simd, &before));
            let new = !same & indices.simd_lt(ids.len() as u32);
            compress(simd, indices, new, &mut self.starts[count..]);
            count += new.to_bitmask().count_ones() as usize;
        }
        self.starts[count] = ids.len() as u32;
        count
    }

    #[inline(always)]
    fn are_on_sensors<S: Simd>(&mut self, simd: S, tracker: &Tracker, hits: XyzColumns) -> bool {
        let count = hits.x.len();
        let sensor_of = grown_to(&mut self.sensor_of, count + LANES);
        for (&sensor, block) in self.sensors.iter().zip(self.starts.windows(2)) {
            // What spills past a block is overwritten by the next.
            let mut start = block[0] as usize;
            while start < block[1] as usize {
                u32x16::splat(simd, sensor).store_slice(&mut sensor_of[start..start + LANES]);
                start += LANES;
            }
        }
        let mut strays = [0; LANES];
        for start in (0..count).step_by(LANES) {
            let volumes = Tile::gather(simd, &tracker.volumes, &load(&sensor_of[..count], start));
            let (x, y, z) = (load(hits.x, start), load(hits.y, start), load(hits.z, start));
            strays = lanes!(|lane| strays[lane] | u32::from(!volumes.at(lane).holds([x[lane], y[lane], z[lane]])));
        }
        strays == [0; LANES]
    }

    fn check_pairs(&self, event: &Event) -> Result<(), Invalid> {
        let most = event.config.limits.hit_pairs_per_event;
        let pairs_in = |[anchors, partners]: [Span; 2]| u64::from(anchors.count()) * u64::from(partners.count());
        let pairs: u64 = self.occupied().iter().map(|&module| pairs_in(self.of(module))).sum();
        if pairs <= most {
            return Ok(());
        }
        let problem = format_args!("is too dense: its modules hold {pairs} pairs of hits, over the limit of {most}");
        let lift = Argument::key("limits.hit_pairs_per_event", pairs);
        Err(Invalid::column(event.hit_names.sensor, problem).advise("to spend the time and memory", lift))
    }

    /// Gives each sensor a span as long as its hits are many. Says whether any has several blocks, so that its span
    /// is not where its hits are, and how many hits the fullest has.
    fn count_hits(&mut self) -> (bool, u32) {
        let mut scattered = false;
        let mut most = 0;
        let mut occupied = 0;
        self.occupied.resize(self.sensors.len(), 0);
        for (&sensor, block) in self.sensors.iter().zip(self.starts.windows(2)) {
            let spans = &mut self.spans[sensor as usize / 2];
            self.occupied[occupied] = sensor / 2;
            occupied += usize::from(spans[0].end | spans[1].end == 0);
            let span = &mut spans[sensor as usize % 2];
            scattered |= span.end > 0;
            *span = Span { start: block[0], end: block[1] + span.count() };
            most = most.max(span.count());
        }
        self.occupied.truncate(occupied);
        (scattered, most)
    }

    fn copy_in_order(&mut self, hits: XyzColumns) {
        let mut next = 0;
        for &module in &self.occupied {
            for span in &mut self.spans[module as usize] {
                let count = span.count();
                *span = Span { start: next, end: next };
                next += count;
            }
        }
        self.order.resize(next as usize, 0);
        for (&sensor, block) in self.sensors.iter().zip(self.starts.windows(2)) {
            let span = &mut self.spans.as_flattened_mut()[sensor as usize];
            for hit in block[0]..block[1] {
                self.order[span.end as usize] = hit;
                span.end += 1;
            }
        }
        for (copy, values) in self.copy.iter_mut().zip([hits.x, hits.y, hits.z]) {
            copy.clear();
            copy.extend(self.order.iter().map(|&hit| values[hit as usize]));
        }
    }

    /// The modules that have hits, in ascending order.
    #[inline(always)]
    pub fn occupied(&self) -> &[u32] {
        &self.occupied[..self.occupied_modules]
    }

    /// The hits of a module's anchor sensor and those of its other, as indices in [`Self::positions`].
    #[inline(always)]
    pub fn of(&self, module: u32) -> [Span; 2] {
        self.spans[module as usize]
    }

    /// The sensor and the hits of each block, in the order of the input.
    #[inline(always)]
    pub fn blocks(&self) -> impl Iterator<Item = (u32, Span)> {
        let spans = self.starts.windows(2).map(|block| Span { start: block[0], end: block[1] });
        self.sensors.iter().copied().zip(spans)
    }

    /// Those of the blocks that are on single sensors.
    #[inline(always)]
    pub fn single_blocks(&self, tracker: &Tracker) -> impl Iterator<Item = SingleBlock> {
        let first_single = 2 * tracker.modules.len() as u32;
        self.blocks().filter(move |&(sensor, _)| sensor >= first_single).map(|(sensor, hits)| SingleBlock {
            sensor,
            hits,
            on_sensor: self.spans.as_flattened()[sensor as usize].count(),
        })
    }

    /// The positions of the hits, with each sensor's together.
    #[inline(always)]
    pub fn positions<'a>(&'a self, event: &Event<'a>) -> XyzColumns<'a> {
        let [x, y, z] = &self.copy;
        if self.order.is_empty() { event.hits } else { XyzColumns { x, y, z } }
    }

    /// The index in the input of each hit in [`Self::positions`]; empty if that is the input itself.
    #[inline(always)]
    pub fn order(&self) -> &[u32] {
        &self.order
    }
}

/// Names the first hit that has an invalid coordinate, or else the first that is far from its sensor.
#[cold]
fn stray_hit(tracker: &Tracker, event: &Event, sensor_of: &[u32]) -> Invalid {
    if let Err(invalid) = event.hits.check_values(event.hit_names.position) {
        return invalid;
    }
    let is_stray = |&hit: &usize| !tracker.volumes[sensor_of[hit] as usize].holds(event.hits.at(hit));
    let hit = (0..event.sensor_ids.len()).find(is_stray).expect("there is one");
    let sensor = tracker.sensors[sensor_of[hit] as usize];
    let position = event.hits.at(hit);
    let problem = format_args!(
        "is a sensor at {:.1?} cm, far from its hit at {position:.1?} cm: the events and the tracker must be of the \
         same detector, and each in cm unless `length_unit` is stated or recorded as mm",
        sensor.centre
    );
    Invalid::entry(event.hit_names.sensor, hit, tracker.own_id(sensor.id), problem)
}
