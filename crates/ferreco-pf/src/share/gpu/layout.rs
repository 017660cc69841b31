//! Arranges the topo-clusters for their fits: the shared hits in the *slots* of blocks, and each cluster's pairs.

use ferreco_core::NONE;
use ferreco_core::lanes::LANES;
use ferreco_core::math::max;
use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;
use ferreco_gpu::{Grid, Groups, Result, Stream, launch, row_of};

use crate::detector::Shower;
use crate::geometry::distance_squared;
use crate::position::rules::{scaled_energy, uses_all_hits};
use crate::seed::gpu::BatchTopoClusters;
use crate::select::gpu::{BatchHits, BatchHitsOnDevice, hit_at, neighbour_count, neighbour_of};
use crate::share::rules::reach::{self, Bounds};

pub const BLOCK_SLOTS: u32 = LANES as u32;
/// So many consecutive blocks have a box round their boxes, which can rule them all out at once.
const BLOCKS_PER_GROUP: u32 = 16;

#[rule(device)]
pub struct BatchTopo {
    pub shower: Shower,
    pub origin: Vector,
    pub first_seed: u32,
    pub seeds: u32,
    pub first_block: u32,
    pub blocks: u32,
}

/// The shared hits, with a list for each quantity, because neighbouring threads read neighbouring slots. Slots past a
/// topo-cluster's last hit repeat its position, with a `least_total` that nothing reaches.
#[rule(device)]
pub struct Slots<'a> {
    x: &'a [f32],
    y: &'a [f32],
    z: &'a [f32],
    pub energy: &'a [f32],
    pub least_total: &'a [f32],
    /// [`NONE`] past the last hit.
    pub hit: &'a [u32],
}

/// [`Slots`] that a kernel writes.
#[rule(device)]
struct SlotsMut<'a> {
    x: &'a mut [f32],
    y: &'a mut [f32],
    z: &'a mut [f32],
    energy: &'a mut [f32],
    least_total: &'a mut [f32],
    hit: &'a mut [u32],
}

#[rule(device)]
pub struct SharedHits<'a> {
    pub topos: Records<'a, BatchTopo>,
    /// By block.
    pub topo_of: &'a [u32],
    pub slots: Slots<'a>,
    /// By hit: one more than its slot, or 0.
    slot_after: &'a [u32],
}

#[rule(device)]
struct Boxes<'a> {
    of_blocks: Records<'a, Bounds>,
    of_groups: Records<'a, Bounds>,
}

/// A shared hit that enters a cluster's position.
#[rule(device)]
pub struct PositionHit {
    pub slot: u32,
    pub scaled_energy: f32,
    pub from_seed: Vector,
}

#[rule(device)]
pub struct BatchSeed {
    pub hit: u32,
    pub topo: u32,
    pub local: Vector,
    pub reach_squared: f32,
}

#[rule(device)]
pub struct BatchLayout<'a> {
    pub shared: SharedHits<'a>,
    /// In the order of their topo-clusters, and then of their hits.
    pub seeds: Records<'a, BatchSeed>,
    /// Where each seed's pairs start, and where the last one's end.
    pub first_pair: &'a [u32],
    pub pair_seeds: &'a [u32],
    pub pair_blocks: &'a [u32],
    /// The same for each seed's position hits.
    pub first_position_hit: &'a [u32],
    pub position_hits: Records<'a, PositionHit>,
}

pub fn arrange(stream: &Stream, hits: &BatchHitsOnDevice, seeded: &BatchTopoClusters) -> Result<BatchLayoutOnDevice> {
    let Groups { offsets, items } = &seeded.groups;
    let block_counts = stream.empty::<u32>(seeded.count)?;
    launch!(stream, Grid::threads(seeded.count), count_blocks(hits, offsets, block_counts))?;
    let (first_block, blocks) = stream.count("pf blocks", &block_counts)?;
    let topos = stream.empty(seeded.count)?;
    launch!(stream, Grid::threads(seeded.count), describe_topos(hits, offsets, items, first_block, topos))?;

    let floats = || stream.empty::<f32>(blocks * LANES);
    let slots = SlotsMutOnDevice {
        x: floats()?,
        y: floats()?,
        z: floats()?,
        energy: floats()?,
        least_total: floats()?,
        hit: stream.empty(blocks * LANES)?,
    };
    let slot_after = stream.zeros(hits.events.count())?;
    let topo_of = stream.empty(blocks)?;
    let each_slot = Grid::threads(blocks * LANES);
    launch!(stream, each_slot, fill_slots(hits, offsets, items, first_block, topos, slots, slot_after, topo_of))?;
    let SlotsMutOnDevice { x, y, z, energy, least_total, hit } = slots;
    let slots = SlotsOnDevice { x, y, z, energy, least_total, hit };
    let shared = SharedHitsOnDevice { topos, topo_of, slots, slot_after };
    let groups = blocks.bound().div_ceil(BLOCKS_PER_GROUP as usize);
    let boxes = BoxesOnDevice { of_blocks: stream.empty(blocks)?, of_groups: stream.empty(groups)? };
    launch!(stream, Grid::threads(blocks), bound_blocks(shared, boxes.of_blocks))?;
    launch!(stream, Grid::threads(groups), bound_groups(boxes.of_blocks, boxes.of_groups))?;

    let each_seed = Grid::threads(seeded.clusters);
    let seeds = stream.empty(seeded.clusters)?;
    let (pair_counts, hit_counts) = (stream.empty(seeded.clusters)?, stream.empty(seeded.clusters)?);
    launch!(
        stream,
        each_seed,
        describe_seeds(hits, shared, boxes, items, seeded.group_of_hit, seeds, pair_counts, hit_counts)
    )?;
    let (first_pair, pairs) = stream.count("pf pairs", &pair_counts)?;
    let (first_position_hit, position_hits) = stream.count("pf position hits", &hit_counts)?;
    let layout = BatchLayoutOnDevice {
        shared,
        seeds,
        first_pair,
        pair_seeds: stream.empty(pairs)?,
        pair_blocks: stream.empty(pairs)?,
        first_position_hit,
        position_hits: stream.empty(position_hits)?,
    };
    let BatchLayoutOnDevice { shared, seeds, first_pair, pair_seeds, pair_blocks, .. } = &layout;
    launch!(stream, each_seed, list_pairs(shared, boxes, seeds, first_pair, pair_seeds, pair_blocks))?;
    let BatchLayoutOnDevice { first_position_hit, position_hits, .. } = &layout;
    launch!(stream, each_seed, list_position_hits(hits, shared, seeds, first_position_hit, position_hits))?;
    Ok(layout)
}

/// The local position of the hit in a slot.
#[cube]
pub fn local_at(shared: &SharedHits<'_>, slot: u32) -> Vector {
    Vector::new(shared.slots.x[slot as usize], shared.slots.y[slot as usize], shared.slots.z[slot as usize])
}

/// How many of a topo-cluster's seeds are shared, and how many other hits it has. `offsets` are those of the groups.
#[cube]
fn shared_counts(hits: &BatchHits<'_>, offsets: &[u32], topo: usize) -> (u32, u32) {
    let others = offsets.len() / 2 + topo;
    let seeds = (offsets[topo + 1] - offsets[topo]) * hits.tables.sharing.share_seeds as u32;
    (seeds, offsets[others + 1] - offsets[others])
}

#[cube]
fn count_blocks(hits: &BatchHits<'_>, offsets: &[u32], block_counts: &mut [u32]) {
    let (seeds, others) = shared_counts(hits, offsets, ABSOLUTE_POS);
    block_counts[ABSOLUTE_POS] = (seeds + others).div_ceil(BLOCK_SLOTS);
}

#[cube]
fn describe_topos(
    hits: &BatchHits<'_>,
    offsets: &[u32],
    items: &[u32],
    first_block: &[u32],
    topos: &mut RecordsMut<'_, BatchTopo>,
) {
    let index = ABSOLUTE_POS;
    let first = hit_at(hits, items[offsets[index] as usize]);
    let topo = BatchTopo {
        shower: hits.tables.showers.get(first.kind.depth as usize),
        origin: first.position,
        first_seed: offsets[index],
        seeds: offsets[index + 1] - offsets[index],
        first_block: first_block[index],
        blocks: first_block[index + 1] - first_block[index],
    };
    topos.set(index, topo);
}

#[cube]
#[allow(clippy::too_many_arguments)]
fn fill_slots(
    hits: &BatchHits<'_>,
    offsets: &[u32],
    items: &[u32],
    first_block: &[u32],
    topos: &Records<'_, BatchTopo>,
    slots: &mut SlotsMut<'_>,
    slot_after: &mut [u32],
    topo_of: &mut [u32],
) {
    let topo = row_of(first_block, ABSOLUTE_POS / LANES);
    let (seeds, others) = shared_counts(hits, offsets, topo);
    let slot_in_topo = ABSOLUTE_POS as u32 - first_block[topo] * BLOCK_SLOTS;
    let shared_index = slot_in_topo.min(seeds + others - 1);
    let mut item = offsets[topo] + shared_index;
    if shared_index >= seeds {
        item = offsets[offsets.len() / 2 + topo] + (shared_index - seeds);
    }
    let index = items[item as usize];
    let hit = hit_at(hits, index);
    let local = hit.position.minus(topos.get(topo).origin);
    let is_hit = slot_in_topo == shared_index;
    slots.x[ABSOLUTE_POS] = local.x;
    slots.y[ABSOLUTE_POS] = local.y;
    slots.z[ABSOLUTE_POS] = local.z;
    slots.energy[ABSOLUTE_POS] = select(is_hit, hit.energy, 0.0f32);
    slots.least_total[ABSOLUTE_POS] = select(is_hit, hit.kind.least_total, f32::MAX);
    slots.hit[ABSOLUTE_POS] = select(is_hit, index, NONE);
    if is_hit {
        slot_after[index as usize] = ABSOLUTE_POS as u32 + 1;
    }
    if ABSOLUTE_POS.is_multiple_of(LANES) {
        topo_of[ABSOLUTE_POS / LANES] = topo as u32;
    }
}

#[cube]
fn bound_blocks(shared: &SharedHits<'_>, boxes: &mut RecordsMut<'_, Bounds>) {
    let first = ABSOLUTE_POS as u32 * BLOCK_SLOTS;
    let mut bounds = Bounds::at(local_at(shared, first));
    for lane in 1..BLOCK_SLOTS {
        bounds.include(local_at(shared, first + lane));
    }
    boxes.set(ABSOLUTE_POS, bounds);
}

/// A group may have blocks of several topo-clusters, with different origins. That only makes its box larger.
#[cube]
fn bound_groups(blocks: &Records<'_, Bounds>, groups: &mut RecordsMut<'_, Bounds>) {
    let first = ABSOLUTE_POS * BLOCKS_PER_GROUP as usize;
    if first < blocks.count() {
        let mut bounds = Bounds::at(blocks.get(first).low);
        for block in first..(first + BLOCKS_PER_GROUP as usize).min(blocks.count()) {
            bounds.include(blocks.get(block).low);
            bounds.include(blocks.get(block).high);
        }
        groups.set(ABSOLUTE_POS, bounds);
    }
}

/// The first block from `start` on that a seed reaches. If there is none before `end`, it is `end` or more.
#[cube]
fn next_in_reach(boxes: &Boxes<'_>, seed: BatchSeed, start: u32, end: u32) -> u32 {
    let point = Bounds::at(seed.local);
    let mut block = start;
    while block < end {
        let group = (block / BLOCKS_PER_GROUP) as usize;
        if block.is_multiple_of(BLOCKS_PER_GROUP) && !point.reaches(boxes.of_groups.get(group), seed.reach_squared) {
            block += BLOCKS_PER_GROUP;
        } else if point.reaches(boxes.of_blocks.get(block as usize), seed.reach_squared) {
            break;
        } else {
            block += 1u32;
        }
    }
    block
}

/// How many hits might enter the position of the cluster with this seed.
#[cube]
fn position_candidates(hits: &BatchHits<'_>, topo: BatchTopo, seed: u32) -> u32 {
    let around_seed = 1 + neighbour_count(hits, seed).min(hits.tables.position_neighbours);
    if uses_all_hits(topo.seeds) { topo.blocks * BLOCK_SLOTS } else { around_seed }
}

/// The slot of one of those candidates, or [`NONE`] if it is not a shared hit of the topo-cluster.
#[cube]
fn position_slot(hits: &BatchHits<'_>, shared: &SharedHits<'_>, topo: BatchTopo, seed: u32, candidate: u32) -> u32 {
    let mut hit = seed;
    if uses_all_hits(topo.seeds) {
        hit = shared.slots.hit[(topo.first_block * BLOCK_SLOTS + candidate) as usize];
    } else if candidate > 0 {
        hit = neighbour_of(hits, seed, candidate - 1);
    }
    let mut slot = NONE.runtime();
    if hit != NONE {
        let after = shared.slot_after[hit as usize];
        if (after > topo.first_block * BLOCK_SLOTS) & (after <= (topo.first_block + topo.blocks) * BLOCK_SLOTS) {
            slot = after - 1;
        }
    }
    slot
}

#[cube]
#[allow(clippy::too_many_arguments)]
fn describe_seeds(
    hits: &BatchHits<'_>,
    shared: &SharedHits<'_>,
    boxes: &Boxes<'_>,
    items: &[u32],
    group_of_hit: &[u32],
    seeds: &mut RecordsMut<'_, BatchSeed>,
    pair_counts: &mut [u32],
    hit_counts: &mut [u32],
) {
    let hit = items[ABSOLUTE_POS];
    let topo = shared.topos.get(group_of_hit[hit as usize] as usize);
    let local = hit_at(hits, hit).position.minus(topo.origin);
    let mut farthest_squared = 0.0f32;
    let mut position_hits = 0u32;
    for candidate in 0..position_candidates(hits, topo, hit) {
        let slot = position_slot(hits, shared, topo, hit, candidate);
        if slot != NONE {
            farthest_squared = max(distance_squared(local_at(shared, slot), local), farthest_squared);
            position_hits += 1;
        }
    }
    let reach_squared = reach::reach_squared(topo.shower, local, farthest_squared);
    let seed = BatchSeed { hit, topo: group_of_hit[hit as usize], local, reach_squared };
    let end = topo.first_block + topo.blocks;
    let mut pairs = 0u32;
    let mut block = next_in_reach(boxes, seed, topo.first_block, end);
    while block < end {
        pairs += 1;
        block = next_in_reach(boxes, seed, block + 1, end);
    }
    seeds.set(ABSOLUTE_POS, seed);
    pair_counts[ABSOLUTE_POS] = pairs;
    hit_counts[ABSOLUTE_POS] = position_hits;
}

#[cube]
fn list_pairs(
    shared: &SharedHits<'_>,
    boxes: &Boxes<'_>,
    seeds: &Records<'_, BatchSeed>,
    first_pair: &[u32],
    pair_seeds: &mut [u32],
    pair_blocks: &mut [u32],
) {
    let seed = seeds.get(ABSOLUTE_POS);
    let topo = shared.topos.get(seed.topo as usize);
    let mut start = topo.first_block;
    for pair in first_pair[ABSOLUTE_POS] as usize..first_pair[ABSOLUTE_POS + 1] as usize {
        let block = next_in_reach(boxes, seed, start, topo.first_block + topo.blocks);
        pair_seeds[pair] = ABSOLUTE_POS as u32;
        pair_blocks[pair] = block;
        start = block + 1;
    }
}

#[cube]
fn list_position_hits(
    hits: &BatchHits<'_>,
    shared: &SharedHits<'_>,
    seeds: &Records<'_, BatchSeed>,
    offsets: &[u32],
    position_hits: &mut RecordsMut<'_, PositionHit>,
) {
    let seed = seeds.get(ABSOLUTE_POS);
    let topo = shared.topos.get(seed.topo as usize);
    let mut next = offsets[ABSOLUTE_POS] as usize;
    for candidate in 0..position_candidates(hits, topo, seed.hit) {
        let slot = position_slot(hits, shared, topo, seed.hit, candidate);
        if slot != NONE {
            let hit = hit_at(hits, shared.slots.hit[slot as usize]);
            let from_seed = hit.position.minus(hit_at(hits, seed.hit).position);
            position_hits.set(next, PositionHit { slot, scaled_energy: scaled_energy(hit), from_seed });
            next += 1;
        }
    }
}
