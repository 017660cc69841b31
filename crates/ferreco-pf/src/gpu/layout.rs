//! Arranges the topo-clusters for their fits: the hits in blocks, and for each seed the blocks that it can ever reach.

use ferreco_core::math::max;
use ferreco_core::prelude::*;
use ferreco_gpu::{Grid, Result, Stream, launch};

use super::connect::TopoClusters;
use super::select::{Selection, SelectionOnDevice, hit_at, neighbour_count, neighbour_of};
use super::{NONE, row_of};
use crate::rules::{self, Bounds, LANES, Point, Shower};

/// The spots in a block.
pub const BLOCK: u32 = LANES as u32;

/// A topo-cluster.
#[rule(device)]
pub struct Part {
    pub shower: Shower,
    /// Places are measured from its first seed, to keep the rounding small.
    pub origin: Point,
    pub first_seed: u32,
    pub seeds: u32,
    pub first_block: u32,
    pub blocks: u32,
}

/// A shared hit. Spots past a topo-cluster's last hit repeat its place, and no claim on them is ever enough.
#[rule(device)]
pub struct Spot {
    pub point: Point,
    pub energy: f32,
    pub least_total: f32,
    /// [`NONE`] past the last hit.
    pub hit: u32,
}

/// The shared hits of all topo-clusters.
#[rule(device)]
pub struct Spots<'a> {
    pub parts: Records<'a, Part>,
    pub all: Records<'a, Spot>,
    /// By hit: its spot, or [`NONE`].
    pub of_hit: &'a [u32],
}

/// Seeds are numbered by topo-cluster and then by hit.
#[rule(device)]
pub struct Seed {
    pub hit: u32,
    pub part: u32,
    pub anchor: Point,
    pub reach_squared: f32,
}

#[rule(device)]
pub struct Layout<'a> {
    pub spots: Spots<'a>,
    /// By block.
    pub boxes: Records<'a, Bounds>,
    pub seeds: Records<'a, Seed>,
    /// Where each seed's (seed, block) pairs start, and where the last one's end.
    pub first_pair: &'a [u32],
    /// By pair.
    pub pair_seeds: &'a [u32],
    pub pair_blocks: &'a [u32],
}

pub fn arrange(stream: &Stream, hits: &SelectionOnDevice, topos: &TopoClusters) -> Result<LayoutOnDevice> {
    let (offsets, members) = (&topos.members.offsets, &topos.members.items);
    let (each_topo, each_seed) = (Grid::threads(topos.count), Grid::threads(topos.clusters));
    let (sizes, parts) = (stream.empty::<u32>(topos.count)?, stream.empty(topos.count)?);
    launch!(stream, each_topo, count_blocks(hits, offsets, sizes))?;
    let (first_block, blocks) = stream.count("pf blocks", &sizes)?;
    launch!(stream, each_topo, describe_parts(hits, offsets, members, first_block, parts))?;

    let (all, of_hit) = (stream.empty(blocks * LANES)?, stream.filled(hits.events.count(), NONE)?);
    launch!(stream, Grid::threads(all.count()), fill_spots(hits, offsets, members, first_block, parts, all, of_hit))?;
    let (spots, boxes) = (SpotsOnDevice { parts, all, of_hit }, stream.empty::<Bounds>(blocks)?);
    launch!(stream, Grid::threads(blocks), bound_blocks(spots, boxes))?;

    let (seeds, counts) = (stream.empty(topos.clusters)?, stream.empty::<u32>(topos.clusters)?);
    launch!(stream, each_seed, describe_seeds(hits, spots, boxes, members, topos.rows, seeds, counts))?;
    let (first_pair, pairs) = stream.count("pf pairs", &counts)?;
    let (pair_seeds, pair_blocks) = (stream.empty(pairs)?, stream.empty(pairs)?);
    launch!(stream, each_seed, list_pairs(spots, boxes, seeds, first_pair, pair_seeds, pair_blocks))?;
    Ok(LayoutOnDevice { spots, boxes, seeds, first_pair, pair_seeds, pair_blocks })
}

/// How many of a topo-cluster's seeds are shared, and how many other hits it has.
#[cube]
fn shared_counts(hits: &Selection<'_>, offsets: &[u32], topo: usize) -> (u32, u32) {
    let others = offsets.len() / 2 + topo;
    let seeds = (offsets[topo + 1] - offsets[topo]) * hits.tables.options.share_seeds as u32;
    (seeds, offsets[others + 1] - offsets[others])
}

#[cube]
fn count_blocks(hits: &Selection<'_>, offsets: &[u32], sizes: &mut [u32]) {
    let (seeds, others) = shared_counts(hits, offsets, ABSOLUTE_POS);
    sizes[ABSOLUTE_POS] = (seeds + others).div_ceil(BLOCK);
}

#[cube]
fn describe_parts(
    hits: &Selection<'_>,
    offsets: &[u32],
    members: &[u32],
    first_block: &[u32],
    parts: &mut RecordsMut<'_, Part>,
) {
    let topo = ABSOLUTE_POS;
    let first = hit_at(hits, members[offsets[topo] as usize]).cell;
    let part = Part {
        shower: hits.tables.showers.get(first.depth as usize),
        origin: first.position,
        first_seed: offsets[topo],
        seeds: offsets[topo + 1] - offsets[topo],
        first_block: first_block[topo],
        blocks: first_block[topo + 1] - first_block[topo],
    };
    parts.set(topo, part);
}

#[cube]
fn fill_spots(
    hits: &Selection<'_>,
    offsets: &[u32],
    members: &[u32],
    first_block: &[u32],
    parts: &Records<'_, Part>,
    spots: &mut RecordsMut<'_, Spot>,
    spot_of: &mut [u32],
) {
    let topo = row_of(first_block, ABSOLUTE_POS as u32 / BLOCK) as usize;
    let (seeds, others) = shared_counts(hits, offsets, topo);
    let place = ABSOLUTE_POS as u32 - first_block[topo] * BLOCK;
    let taken = place.min(seeds + others - 1);
    let mut member = offsets[topo] + taken;
    if taken >= seeds {
        member = offsets[offsets.len() / 2 + topo] + (taken - seeds);
    }
    let index = members[member as usize];
    let hit = hit_at(hits, index);
    let point = hit.cell.position.minus(parts.get(topo).origin);
    if place == taken {
        spots.set(ABSOLUTE_POS, Spot { point, energy: hit.energy, least_total: hit.cell.least_total, hit: index });
        spot_of[index as usize] = ABSOLUTE_POS as u32;
    } else {
        spots.set(ABSOLUTE_POS, Spot { point, energy: 0.0f32, least_total: f32::MAX, hit: NONE });
    }
}

#[cube]
fn bound_blocks(spots: &Spots<'_>, boxes: &mut RecordsMut<'_, Bounds>) {
    let mut bounds = Bounds::of(spots.all.get(ABSOLUTE_POS * LANES).point);
    for lane in 1..LANES {
        bounds.include(spots.all.get(ABSOLUTE_POS * LANES + lane).point);
    }
    boxes.set(ABSOLUTE_POS, bounds);
}

/// How many turns [`pull_at`] takes for the seed in this hit.
#[cube]
pub fn pull_turns(hits: &Selection<'_>, part: Part, seed: u32) -> u32 {
    let around = 1 + neighbour_count(hits, seed).min(hits.tables.options.position_neighbours);
    if part.seeds == 1 { part.blocks * BLOCK } else { around }
}

/// The spot that pulls on a seed's position in this turn, or [`NONE`]: any spot if the seed is alone, and else its
/// own and its neighbours'.
#[cube]
pub fn pull_at(hits: &Selection<'_>, spots: &Spots<'_>, part: Part, seed: u32, turn: u32) -> u32 {
    let mut hit = seed;
    if part.seeds == 1 {
        hit = spots.all.get((part.first_block * BLOCK + turn) as usize).hit;
    } else if turn > 0 {
        hit = neighbour_of(hits, seed, turn - 1);
    }
    let mut spot = NONE.runtime();
    if hit != NONE {
        let block = spots.of_hit[hit as usize] / BLOCK;
        if (block >= part.first_block) & (block < part.first_block + part.blocks) {
            spot = spots.of_hit[hit as usize];
        }
    }
    spot
}

#[cube]
fn reaches(seed: Seed, block: Bounds) -> bool {
    Bounds::of(seed.anchor).gap_squared(block) < seed.reach_squared
}

#[cube]
fn describe_seeds(
    hits: &Selection<'_>,
    spots: &Spots<'_>,
    boxes: &Records<'_, Bounds>,
    members: &[u32],
    rows: &[u32],
    seeds: &mut RecordsMut<'_, Seed>,
    counts: &mut [u32],
) {
    let hit = members[ABSOLUTE_POS];
    let part = spots.parts.get(rows[hit as usize] as usize);
    let anchor = hit_at(hits, hit).cell.position.minus(part.origin);
    let mut farthest = 0.0f32;
    for turn in 0..pull_turns(hits, part, hit) {
        let spot = pull_at(hits, spots, part, hit, turn);
        if spot != NONE {
            farthest = max(spots.all.get(spot as usize).point.distance_squared(anchor), farthest);
        }
    }
    let reach_squared = rules::reach_squared(part.shower, anchor, farthest);
    let seed = Seed { hit, part: rows[hit as usize], anchor, reach_squared };
    let mut count = 0u32;
    for block in part.first_block..part.first_block + part.blocks {
        count += reaches(seed, boxes.get(block as usize)) as u32;
    }
    seeds.set(ABSOLUTE_POS, seed);
    counts[ABSOLUTE_POS] = count;
}

#[cube]
fn list_pairs(
    spots: &Spots<'_>,
    boxes: &Records<'_, Bounds>,
    seeds: &Records<'_, Seed>,
    first_pair: &[u32],
    pair_seeds: &mut [u32],
    pair_blocks: &mut [u32],
) {
    let seed = seeds.get(ABSOLUTE_POS);
    let part = spots.parts.get(seed.part as usize);
    let mut pair = first_pair[ABSOLUTE_POS] as usize;
    for block in part.first_block..part.first_block + part.blocks {
        if reaches(seed, boxes.get(block as usize)) {
            pair_seeds[pair] = ABSOLUTE_POS as u32;
            pair_blocks[pair] = block;
            pair += 1;
        }
    }
}
