//! Finds the triplets of a run of events, with a thread for each middle measurement.

use ferreco_core::NONE;
use ferreco_core::math::max;
use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;
use ferreco_gpu::{Buffer, Gpu, Grid, Result, launch};

use super::Pass;
use super::rules::*;
use crate::bins::gpu::{EventBins, entries_of};
use crate::bins::rules::Entries;
use crate::fit_model::gpu::{FitContext, FitTables, Round, SlotsMut, beam_of};
use crate::fit_model::{Candidate, Model};
use crate::follow::gpu::{Terrain, TerrainOnDevice, surface_in};
use crate::follow::rules::TRIPLET;
use crate::gpu::EventHeader;

/// A [`Pass`].
#[rule(device)]
pub struct PassTables<'a> {
    sought: Sought,
    offsets: &'a [u32],
    neighbours: Records<'a, Neighbour>,
    material: &'a [f32],
    most_neighbours: u32,
}

impl Pass {
    pub fn upload(&self, gpu: &Gpu, most_neighbours: u32) -> Result<PassTablesOnDevice> {
        gpu.upload(PassTables {
            sought: self.sought,
            offsets: &self.neighbours.offsets,
            neighbours: Records(&self.neighbours.values),
            material: &self.material,
            most_neighbours,
        })
    }
}

/// The best triplets of each entry of the bins, and the outer partner in the first of them.
#[rule(device)]
struct Best<'a> {
    triplets: RecordsMut<'a, BestTriplets>,
    outer: &'a mut [u32],
}

/// A candidate for each triplet of a pass, among the hits that are not `used`.
pub fn start_pass(
    context: &FitContext,
    terrain: &TerrainOnDevice,
    pass: &PassTablesOnDevice,
    used: &Buffer<u32>,
    stride: u32,
) -> Result<Round> {
    let stream = context.stream;
    let headers = &context.input.headers;
    let count = terrain.bins.items.count();
    let grid = Grid::threads(count);
    let points = stream.empty(count)?;
    launch!(stream, grid, place_points(terrain, headers, used, context.fit.model, points))?;
    let best = BestOnDevice { triplets: stream.empty(count)?, outer: stream.empty(count)? };
    launch!(stream, grid, find_triplets(context.fit_tables, terrain, pass, headers, points, best, context.limited))?;
    let flags = stream.empty(count * 2)?;
    launch!(stream, grid, flag_starts(best.triplets, best.outer, flags))?;
    let chosen = stream.select("triplets of hits", &flags)?;
    let round = Round::empty(stream, chosen.count(), stride)?;
    let slots = round.slots.writable();
    let grid = Grid::threads(chosen.count());
    launch!(stream, grid, fill_slots(terrain, pass, best.triplets, chosen, slots, round.started))?;
    Ok(round)
}

/// Gives each entry its point, whose z is [`TAKEN`] unless it is free.
#[cube]
fn place_points(
    terrain: &Terrain<'_>,
    headers: Records<'_, EventHeader>,
    used: &[u32],
    model: Model,
    points: &mut RecordsMut<'_, SpacePoint>,
) {
    let index = terrain.bins.items[ABSOLUTE_POS];
    let event = terrain.measured.events[index as usize];
    let mut is_free = false;
    let mut beam_z = 0.0f32;
    if event != NONE {
        let hit = headers.get(event as usize).first_hit + terrain.measured.sources.get(index as usize).anchor;
        beam_z = beam_of(headers, event).z;
        is_free = used[hit as usize] == 0u32;
    }
    let mut point = space_point(terrain.measured.all.get(index as usize), index, beam_z, model);
    if !is_free {
        point.position.z = TAKEN;
    }
    points.set(ABSOLUTE_POS, point);
}

/// A middle measurement with what its search needs of its event.
#[rule]
struct Search {
    middle: Middle,
    along: f32,
    sought: Sought,
    event: u32,
    beam: Vector,
    bins: EventBins,
}

/// The bound on the [`azimuth_gap`] of partners that are few enough as they are.
const UNBOUNDED: f32 = f32::MAX;

/// The partners of a middle measurement on one surface: `count` of these entries.
#[rule]
#[derive(CubeTypeMut)]
struct Partners {
    entries: Entries,
    side: f32,
    bound: f32,
    count: u32,
}

#[cube]
fn is_among(partners: Partners, middle: Middle, point: SpacePoint) -> bool {
    let mut is_among = is_in_line(middle, partners.side, point.radius, point.position.z);
    if is_among & (partners.bound < UNBOUNDED) {
        is_among = azimuth_gap(middle, point) < partners.bound;
    }
    is_among
}

#[cube]
fn partners_on(
    tables: &FitTables<'_>,
    terrain: &Terrain<'_>,
    points: Records<'_, SpacePoint>,
    search: Search,
    neighbour: Neighbour,
    most: u32,
) -> Partners {
    let other = surface_in(terrain, search.event, neighbour.surface);
    let range = partner_bins(search.middle, other, neighbour.side, search.beam, search.bins.per_surface, tables.model);
    let range = range.unless(!neighbour.serves(search.along));
    let entries = search.sought.unless_crowded(entries_of(&terrain.bins, search.bins, neighbour.surface, range));
    let mut partners = Partners { entries, side: neighbour.side, bound: UNBOUNDED.runtime(), count: 0u32 };
    let mut attempt = 0u32;
    loop {
        let mut widest = 0.0f32;
        partners.count = 0u32;
        for step in 0..entries.count() {
            let point = points.get(entries.nth(step) as usize);
            if is_among(partners, search.middle, point) {
                widest = max(azimuth_gap(search.middle, point), widest);
                partners.count += 1u32;
            }
        }
        if partners.count <= most {
            break;
        }
        partners.bound = narrowed(if attempt == 0u32 { widest } else { partners.bound }, attempt, partners.count, most);
        attempt += 1u32;
    }
    partners
}

#[cube]
fn find_triplets(
    tables: &FitTables<'_>,
    terrain: &Terrain<'_>,
    pass: &PassTables<'_>,
    headers: Records<'_, EventHeader>,
    points: Records<'_, SpacePoint>,
    results: &mut Best<'_>,
    limited: &mut [Atomic<u32>],
) {
    let point = points.get(ABSOLUTE_POS);
    let mut best = BestTriplets::none();
    if point.position.z != TAKEN {
        let event = terrain.measured.events[point.index as usize];
        let index = terrain.measured.sources.get(point.index as usize).surface as usize;
        let surface = tables.surfaces.get(index);
        let search = Search {
            middle: middle(point, surface, pass.material[index], pass.sought, tables.model),
            along: surface.along(point.radius, point.position.z + beam_of(headers, event).z),
            sought: pass.sought,
            event,
            beam: beam_of(headers, event),
            bins: terrain.bins.events.get(event as usize),
        };
        let first = pass.offsets[index] as usize;
        let end = if search.bins.measurements > pass.sought.most_measurements {
            first
        } else {
            pass.offsets[index + 1] as usize
        };
        for one in first..end {
            let outside = pass.neighbours.get(one);
            let outer = partners_on(tables, terrain, points, search, outside, pass.most_neighbours);
            if outer.bound < UNBOUNDED {
                limited[event as usize].fetch_add(1u32);
            }
            for other in first..end {
                let inside = pass.neighbours.get(other);
                if (inside.side < 0.0f32) & (outside.side > 0.0f32) & (outer.count > 0u32) {
                    let inner = partners_on(tables, terrain, points, search, inside, pass.most_neighbours);
                    best = offer_triplets(best, points, search, inner, outer, tables.model);
                }
            }
        }
    }
    results.triplets.set(ABSOLUTE_POS, best);
    results.outer[ABSOLUTE_POS] = best.first.outer;
}

#[cube]
fn offer_triplets(
    so_far: BestTriplets,
    points: Records<'_, SpacePoint>,
    search: Search,
    inner: Partners,
    outer: Partners,
    model: Model,
) -> BestTriplets {
    let middle = search.middle;
    let mut best = so_far;
    for outer_step in 0..outer.entries.count() {
        let outside = points.get(outer.entries.nth(outer_step) as usize);
        if is_among(outer, middle, outside) {
            let outwards = doublet(middle, outside, model);
            for inner_step in 0..inner.entries.count() {
                let inside = points.get(inner.entries.nth(inner_step) as usize);
                if is_among(inner, middle, inside) {
                    let agree = slopes_agree(doublet(middle, inside, model), outwards);
                    if agree {
                        let score = seed_score(inside, middle, outside, search.beam, model);
                        best = best.with(HitTriplet {
                            score,
                            inner: inner.entries.nth(inner_step),
                            outer: outer.entries.nth(outer_step),
                        });
                    }
                }
            }
        }
    }
    best
}

#[cube]
fn flag_starts(best: Records<'_, BestTriplets>, best_outer: &[u32], flags: &mut [u32]) {
    let own = best.get(ABSOLUTE_POS);
    let middle = ABSOLUTE_POS as u32;
    flags[2 * ABSOLUTE_POS] = u32::cast_from(starts_track(own.first, middle, own.first.score, best_outer));
    flags[2 * ABSOLUTE_POS + 1] = u32::cast_from(starts_track(own.second, middle, own.first.score, best_outer));
}

#[cube]
fn fill_slots(
    terrain: &Terrain<'_>,
    pass: &PassTables<'_>,
    best: Records<'_, BestTriplets>,
    chosen: &[u32],
    slots: &mut SlotsMut<'_>,
    started: &mut [u32],
) {
    let middle = (chosen[ABSOLUTE_POS] / 2) as usize;
    let mut triplet = best.get(middle).first;
    if chosen[ABSOLUTE_POS] % 2 == 1 {
        triplet = best.get(middle).second;
    }
    let start = ABSOLUTE_POS * slots.stride as usize;
    slots.rows[start] = terrain.bins.items[triplet.inner as usize];
    slots.rows[start + 1] = terrain.bins.items[middle];
    slots.rows[start + 2] = terrain.bins.items[triplet.outer as usize];
    slots.candidates.set(ABSOLUTE_POS, Candidate::seedless(TRIPLET, pass.sought.class));
    slots.events[ABSOLUTE_POS] = terrain.measured.events[terrain.bins.items[middle] as usize];
    started[ABSOLUTE_POS] = ABSOLUTE_POS as u32;
}
