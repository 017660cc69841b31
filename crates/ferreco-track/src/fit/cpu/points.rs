//! The points of one event.

use ferreco_core::simd::{Simd, simd};

use super::filter::Points;
use crate::doublets::Doublets;
use crate::fit::Layout;
use crate::fit::point::{Point, others};
use crate::fit::trail::SEED_POINTS;
use crate::fit::vector::Vector;
use crate::lanes::{LANES, Tile, lanes, run_of, tile, window};
use crate::record::NONE;
use crate::seeds::Seed;
use crate::{Event, SeedColumns};

/// The number of points that stand in for a seed's hits.
const STAND_INS: u32 = 3;

/// Points in the order in which they were added. Mini-doublets go first, so that they keep their indices.
#[derive(Clone, Debug, Default)]
pub struct EventPoints {
    pub all: Vec<Point>,
    first_pixel: u32,
    /// Where the stand-ins begin: the first of every seed, then the second and the third. [`NONE`] if none is needed.
    first_stand_in: u32,
    seeds: u32,
}

pub fn vector([x, y, z]: [f32; 3]) -> Vector {
    Vector { x, y, z }
}

/// The place among a seed's `count` hits of each of those that are used: the first three and the last.
#[inline(always)]
pub fn used_hits(count: usize) -> [usize; SEED_POINTS] {
    [0, 1, 2, count - 1]
}

impl EventPoints {
    #[simd]
    pub fn add_doublets<S: Simd>(&mut self, simd: S, layout: &Layout, event: &Event, doublets: &Doublets) {
        let count = doublets.all.len();
        let mean = count as f32 / layout.modules.len() as f32;
        for start in (0..count).step_by(LANES) {
            let own = Tile::gather(simd, &doublets.all, &run_of(start, count));
            let modules = Points::gather(simd, &layout.modules, &lanes!(|lane| own.at(lane).module));
            let crowds = lanes!(|lane| doublets.of(own.at(lane).module).count());
            let partners: Tile<Vector, 3> = tile!(|lane| vector(event.hits.at(own.at(lane).partner as usize)));
            let points: Points = tile!(|lane| {
                let anchor = Vector::new(own.at(lane).x, own.at(lane).y, own.at(lane).z);
                modules.at(lane).with_hits(anchor, partners.at(lane), others(crowds[lane], mean))
            });
            points.append_to(simd, &mut self.all, count - start);
        }
    }

    /// Adds one pair of hits in a module, and gives its index.
    pub fn add_pair(&mut self, module: Point, event: &Event, hits: [i32; 2]) -> u32 {
        let [anchor, partner] = hits.map(|hit| vector(event.hits.at(hit as usize)));
        self.all.push(module.with_hits(anchor, partner, 1.0));
        self.all.len() as u32 - 1
    }

    /// Adds the pixel hits, and stand-ins if any seed has a hit that is not among those.
    #[simd]
    pub fn add_seeds<S: Simd>(&mut self, simd: S, layout: &Layout, event: &Event, seeds: &[Seed]) {
        let (model, pixels) = (layout.model, event.pixel_hits.unwrap_or_default());
        (self.first_pixel, self.first_stand_in, self.seeds) = (self.all.len() as u32, NONE, seeds.len() as u32);
        for start in (0..pixels.x.len()).step_by(LANES) {
            let (x, y, z) = (window(pixels.x, start), window(pixels.y, start), window(pixels.z, start));
            let points: Points = tile!(|lane| Point::pixel(Vector::new(x[lane], y[lane], z[lane]), model));
            points.append_to(simd, &mut self.all, pixels.x.len() - start);
        }
        if has_only_pixel_hits(event) {
            return;
        }
        self.first_stand_in = self.all.len() as u32;
        let beam = vector(event.beam_spot());
        for place in 0..STAND_INS {
            for start in (0..seeds.len()).step_by(LANES) {
                let own = Tile::gather(simd, seeds, &run_of(start, seeds.len()));
                let points: Points = tile!(|lane| Point::stand_in(place, own.at(lane), beam, model));
                points.append_to(simd, &mut self.all, seeds.len() - start);
            }
        }
    }

    /// Writes the points of the seed at this place among the kept ones, and gives their number.
    #[inline(always)]
    pub fn of_seed(&self, event: &Event, place: u32, seed: &Seed, ids: &mut [u32]) -> u32 {
        let input = seed.input as usize;
        let in_pixels = || event.pixel_hits.is_some() && event.seeds.hits_of(input).all(|(_, outer)| !outer);
        if self.first_stand_in == NONE || in_pixels() {
            let hits = event.seeds.hits.row(input);
            ids[..SEED_POINTS].copy_from_slice(&used_hits(hits.len()).map(|hit| self.first_pixel + hits[hit] as u32));
            return seed.hits.min(SEED_POINTS as u32);
        }
        (0..STAND_INS).for_each(|step| ids[step as usize] = self.first_stand_in + step * self.seeds + place);
        STAND_INS
    }

    #[inline(always)]
    pub fn is_stand_in(&self, id: u32) -> bool {
        id.checked_sub(self.first_stand_in).is_some_and(|place| place < STAND_INS * self.seeds)
    }
}

/// Whether the event gives the place of every hit of every seed.
#[inline(always)]
fn has_only_pixel_hits(event: &Event) -> bool {
    let all_inner = |types: &[i32]| types.iter().fold(true, |all, &kind| all & (kind != SeedColumns::OUTER_HIT));
    let own = event
        .seeds
        .hit_types
        .map(|types| &types.values[types.offsets[0] as usize..types.offsets[types.len()] as usize]);
    event.pixel_hits.is_some() && own.is_none_or(all_inner)
}
