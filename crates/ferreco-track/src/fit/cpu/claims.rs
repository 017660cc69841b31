//! Which tracks have which hits.

use super::points::used_hits;
use crate::fit::trail::{SEED_POINTS, precedence};
use crate::seeds::Seed;
use crate::{Event, SeedColumns};

/// Hits go by *keys*: the outer hits by their indices, and the pixel hits after them.
#[derive(Clone, Debug, Default)]
pub struct Claims {
    /// Whether an accepted track has each hit.
    pub taken: Vec<bool>,
    /// The hits of each kept seed; a seed of three repeats its last.
    seed_keys: Vec<[u32; SEED_POINTS]>,
    /// The least precedence among the seeds on each of their hits.
    foremost: Vec<u32>,
    /// The pixel indices in ascending order, if the event has no pixel hits to bound them.
    pixel_names: Vec<i32>,
}

impl Claims {
    /// Starts an event, with no hit taken.
    pub fn reset(&mut self, event: &Event, seeds: &[Seed]) {
        let (columns, names) = (event.seeds, &mut self.pixel_names);
        names.clear();
        if event.pixel_hits.is_none() {
            names.extend(seeds.iter().flat_map(|seed| columns.hits.row(seed.input as usize)));
            names.sort_unstable();
            names.dedup();
        }
        let outer = event.sensor_ids.len();
        let keys = outer + event.pixel_hits.map_or(names.len(), |pixels| pixels.x.len());
        self.taken.clear();
        self.taken.resize(keys, false);
        self.seed_keys.clear();
        self.seed_keys.extend(seeds.iter().map(|seed| {
            let hits = columns.hits.row(seed.input as usize);
            let types = columns.hit_types.map_or(&[][..], |types| types.row(seed.input as usize));
            used_hits(hits.len()).map(|place| match hits[place] {
                index if types.get(place) == Some(&SeedColumns::OUTER_HIT) => index as u32,
                index if names.is_empty() => outer as u32 + index as u32,
                index => (outer + names.partition_point(|&name| name < index)) as u32,
            })
        }));
        self.foremost.resize(self.foremost.len().max(keys), 0);
        self.seed_keys.as_flattened().iter().for_each(|&key| self.foremost[key as usize] = u32::MAX);
        for ((keys, &seed), place) in self.seed_keys.iter().zip(seeds).zip(0..) {
            let own = precedence(seed, place);
            keys.iter().for_each(|&key| self.foremost[key as usize] = own.min(self.foremost[key as usize]));
        }
    }

    /// On how many of its hits another seed goes before this one.
    #[inline(always)]
    pub fn outranked(&self, place: u32, seed: &Seed) -> u32 {
        let own = precedence(*seed, place);
        self.count_on_seed(place, seed, |key| self.foremost[key] != own)
    }

    /// How many hits of a seed are taken.
    #[inline(always)]
    pub fn taken_from(&self, place: u32, seed: &Seed) -> u32 {
        self.count_on_seed(place, seed, |key| self.taken[key])
    }

    #[inline(always)]
    fn count_on_seed(&self, place: u32, seed: &Seed, test: impl Fn(usize) -> bool) -> u32 {
        let [a, b, c, d] = self.seed_keys[place as usize];
        let one = |key: u32| u32::from(test(key as usize));
        one(a) + one(b) + one(c) + (one(d) & u32::from(seed.hits > 3))
    }

    #[inline(always)]
    pub fn is_taken(&self, key: u32) -> bool {
        self.taken[key as usize]
    }

    #[inline(always)]
    pub fn take(&mut self, key: u32) {
        self.taken[key as usize] = true;
    }

    #[inline(always)]
    pub fn take_seed(&mut self, place: u32) {
        self.seed_keys[place as usize].into_iter().for_each(|key| self.take(key));
    }
}
