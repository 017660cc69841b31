//! Finds the triplets of a run of events. A thread for each middle measurement lists its doublets, and a thread for each
//! outer doublet then tries the inner ones.

use ferreco_core::NONE;
use ferreco_core::math::max;
use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;
use ferreco_gpu::bitmap::lowest_bit;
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

/// The inner doublets of all the entries, and then their outer ones.
#[rule(device)]
struct Doublets<'a> {
    offsets: &'a [u32],
    all: RecordsMut<'a, Doublet>,
    middles: &'a mut [u32],
    partners: &'a mut [u32],
}

/// All that the search reads.
#[rule(device)]
struct Seeding<'a> {
    tables: FitTables<'a>,
    terrain: Terrain<'a>,
    pass: PassTables<'a>,
    headers: Records<'a, EventHeader>,
    points: Records<'a, SpacePoint>,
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
    let (points, is_middle) = (stream.empty(count)?, stream.empty(count)?);
    launch!(stream, grid, place_points(terrain, pass, headers, used, context.fit.model, points, is_middle))?;
    let middles = stream.select("middles of triplets", &is_middle)?;
    let each_middle = Grid::threads(middles.count());
    let seeding = SeedingOnDevice {
        tables: context.fit_tables.clone(),
        terrain: terrain.clone(),
        pass: pass.clone(),
        headers: headers.clone(),
        points,
    };
    let counts = stream.zeros(count * 2)?;
    launch!(stream, each_middle, count_doublets(seeding, middles, counts, context.limited))?;
    let (offsets, total) = stream.count("doublets of hits", &counts)?;
    let doublets = DoubletsOnDevice {
        offsets,
        all: stream.empty(total)?,
        middles: stream.empty(total)?,
        partners: stream.empty(total)?,
    };
    launch!(stream, each_middle, list_doublets(seeding, middles, doublets))?;
    launch!(stream, Grid::threads(total), measure_doublets(seeding, doublets))?;
    let by_outer = stream.empty(total)?;
    let has_triplet = stream.zeros(total.bound() / 32 + 1)?;
    launch!(stream, Grid::threads(total), pair_doublets(seeding, doublets, by_outer, has_triplet))?;
    let best = BestOnDevice { triplets: stream.empty(count)?, outer: stream.empty(count)? };
    launch!(stream, grid, choose_best(doublets.offsets, by_outer, has_triplet, best))?;
    let flags = stream.empty(count * 2)?;
    launch!(stream, grid, flag_starts(best.triplets, best.outer, flags))?;
    let chosen = stream.select("triplets of hits", &flags)?;
    let round = Round::empty(stream, chosen.count(), stride)?;
    let slots = round.slots.writable();
    let grid = Grid::threads(chosen.count());
    launch!(stream, grid, fill_slots(terrain, pass, best.triplets, chosen, slots, round.started))?;
    Ok(round)
}

/// Gives each entry its point, whose z is [`TAKEN`] unless it is free, and flags those from which the pass searches.
#[cube]
fn place_points(
    terrain: &Terrain<'_>,
    pass: &PassTables<'_>,
    headers: Records<'_, EventHeader>,
    used: &[u32],
    model: Model,
    points: &mut RecordsMut<'_, SpacePoint>,
    is_middle: &mut [u32],
) {
    let index = terrain.bins.items[ABSOLUTE_POS];
    let event = terrain.measured.events[index as usize];
    let mut is_free = false;
    let mut beam_z = 0.0f32;
    let mut is_searched = false;
    if event != NONE {
        let source = terrain.measured.sources.get(index as usize);
        let hit = headers.get(event as usize).first_hit + source.anchor;
        let has_neighbours = pass.offsets[source.surface as usize] < pass.offsets[source.surface as usize + 1];
        let is_quiet = terrain.bins.events.get(event as usize).measurements <= pass.sought.most_measurements;
        is_searched = has_neighbours & is_quiet;
        beam_z = beam_of(headers, event).z;
        is_free = used[hit as usize] == 0u32;
    }
    let mut point = space_point(terrain.measured.all.get(index as usize), index, beam_z, model);
    if !is_free {
        point.position.z = TAKEN;
    }
    points.set(ABSOLUTE_POS, point);
    is_middle[ABSOLUTE_POS] = u32::cast_from(is_free & is_searched);
}

/// A middle measurement with what its search needs of its event.
#[rule]
struct Search {
    middle: Middle,
    surface: usize,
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
fn search_from(seeding: &Seeding<'_>, entry: usize) -> Search {
    let point = seeding.points.get(entry);
    let event = seeding.terrain.measured.events[point.index as usize];
    let index = seeding.terrain.measured.sources.get(point.index as usize).surface as usize;
    let surface = seeding.tables.surfaces.get(index);
    let beam = beam_of(seeding.headers, event);
    Search {
        middle: middle(point, surface, seeding.pass.material[index], seeding.pass.sought, seeding.tables.model),
        surface: index,
        along: surface.along(point.radius, point.position.z + beam.z),
        sought: seeding.pass.sought,
        event,
        beam,
        bins: seeding.terrain.bins.events.get(event as usize),
    }
}

#[cube]
fn partners_on(seeding: &Seeding<'_>, search: Search, neighbour: Neighbour) -> Partners {
    let terrain = &seeding.terrain;
    let model = seeding.tables.model;
    let most = seeding.pass.most_neighbours;
    let other = surface_in(terrain, search.event, neighbour.surface);
    let range = partner_bins(search.middle, other, neighbour.side, search.beam, search.bins.per_surface, model);
    let range = range.unless(!neighbour.serves(search.along));
    let entries = search.sought.unless_crowded(entries_of(&terrain.bins, search.bins, neighbour.surface, range));
    let mut partners = Partners { entries, side: neighbour.side, bound: UNBOUNDED.runtime(), count: 0u32 };
    let mut attempt = 0u32;
    loop {
        let mut widest = 0.0f32;
        partners.count = 0u32;
        for step in 0..entries.count() {
            let point = seeding.points.get(entries.nth(step) as usize);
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

/// Partners on one side alone make no triplet, and so are not counted.
#[cube]
fn count_doublets(seeding: &Seeding<'_>, middles: &[u32], counts: &mut [u32], limited: &mut [Atomic<u32>]) {
    let middle = middles[ABSOLUTE_POS] as usize;
    let search = search_from(seeding, middle);
    let mut inner = 0u32;
    let mut outer = 0u32;
    for index in seeding.pass.offsets[search.surface]..seeding.pass.offsets[search.surface + 1] {
        let partners = partners_on(seeding, search, seeding.pass.neighbours.get(index as usize));
        if partners.bound < UNBOUNDED {
            limited[search.event as usize].fetch_add(1u32);
        }
        if partners.side < 0.0f32 {
            inner += partners.count;
        } else {
            outer += partners.count;
        }
    }
    counts[middle] = inner * outer.min(1u32);
    counts[seeding.points.count() + middle] = outer * inner.min(1u32);
}

#[cube]
fn list_doublets(seeding: &Seeding<'_>, middles: &[u32], doublets: &mut Doublets<'_>) {
    let middle = middles[ABSOLUTE_POS] as usize;
    let mut next_inner = doublets.offsets[middle];
    let mut next_outer = doublets.offsets[seeding.points.count() + middle];
    if next_inner < doublets.offsets[middle + 1] {
        let search = search_from(seeding, middle);
        for index in seeding.pass.offsets[search.surface]..seeding.pass.offsets[search.surface + 1] {
            let partners = partners_on(seeding, search, seeding.pass.neighbours.get(index as usize));
            let mut next = select(partners.side < 0.0f32, next_inner, next_outer);
            let end = next + partners.count;
            let mut step = 0u32;
            while next < end {
                let entry = partners.entries.nth(step);
                if is_among(partners, search.middle, seeding.points.get(entry as usize)) {
                    doublets.partners[next as usize] = entry;
                    doublets.middles[next as usize] = middle as u32;
                    next += 1u32;
                }
                step += 1u32;
            }
            if partners.side < 0.0f32 {
                next_inner = end;
            } else {
                next_outer = end;
            }
        }
    }
}

#[cube]
fn measure_doublets(seeding: &Seeding<'_>, doublets: &mut Doublets<'_>) {
    let middle = search_from(seeding, doublets.middles[ABSOLUTE_POS] as usize).middle;
    let partner = seeding.points.get(doublets.partners[ABSOLUTE_POS] as usize);
    doublets.all.set(ABSOLUTE_POS, doublet(middle, partner, seeding.tables.model));
}

/// Finds the best triplets of each outer doublet. Few have any, and only those get an entry, and a bit in `has_triplet`.
#[cube]
fn pair_doublets(
    seeding: &Seeding<'_>,
    doublets: &mut Doublets<'_>,
    by_outer: &mut RecordsMut<'_, BestTriplets>,
    has_triplet: &mut [Atomic<u32>],
) {
    if ABSOLUTE_POS as u32 >= doublets.offsets[seeding.points.count()] {
        let middle = doublets.middles[ABSOLUTE_POS] as usize;
        let search = search_from(seeding, middle);
        let outwards = doublets.all.get(ABSOLUTE_POS);
        let outer = doublets.partners[ABSOLUTE_POS];
        let outside = seeding.points.get(outer as usize);
        let mut best = BestTriplets::none();
        let end = doublets.offsets[middle + 1];
        // Few slopes agree, so each thread first finds 32 answers. All can then work out their scores together.
        for first in range_stepped(doublets.offsets[middle], end, 32u32) {
            let mut agreeing = 0u32;
            for bit in 0..(end - first).min(32u32) {
                agreeing |= u32::cast_from(slopes_agree(doublets.all.get((first + bit) as usize), outwards)) << bit;
            }
            while agreeing != 0u32 {
                let inner = doublets.partners[(first + lowest_bit(agreeing)) as usize];
                let inside = seeding.points.get(inner as usize);
                let score = seed_score(inside, search.middle, outside, search.beam, seeding.tables.model);
                best = best.with(HitTriplet { score, inner, outer });
                agreeing &= agreeing - 1u32;
            }
        }
        if best.first.exists() {
            by_outer.set(ABSOLUTE_POS, best);
            has_triplet[ABSOLUTE_POS / 32].fetch_or(1u32 << (ABSOLUTE_POS as u32 % 32));
        }
    }
}

#[cube]
fn choose_best(offsets: &[u32], by_outer: Records<'_, BestTriplets>, has_triplet: &[u32], results: &mut Best<'_>) {
    let row = results.outer.len() + ABSOLUTE_POS;
    let (start, end) = (offsets[row], offsets[row + 1]);
    let mut best = BestTriplets::none();
    for word in start / 32..end.div_ceil(32) {
        let mut bits = has_triplet[word as usize];
        while bits != 0u32 {
            let outer = 32 * word + lowest_bit(bits);
            if (outer >= start) & (outer < end) {
                let own = by_outer.get(outer as usize);
                best = best.with(own.first).with(own.second);
            }
            bits &= bits - 1u32;
        }
    }
    results.triplets.set(ABSOLUTE_POS, best);
    results.outer[ABSOLUTE_POS] = best.first.outer;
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
