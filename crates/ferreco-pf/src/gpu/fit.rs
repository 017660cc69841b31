//! Shares the energy of each topo-cluster among its seeds: one team of threads runs all the passes of its fit.
//!
//! Fractions are not stored. They follow from the estimates before the last pass and the totals that these gave.

use ferreco_core::prelude::*;
use ferreco_gpu::{Grid, Result, Stream, launch};

use super::NONE;
use super::layout::{BLOCK, Layout, LayoutOnDevice, Part, pull_at, pull_turns};
use super::select::{Selection, SelectionOnDevice, hit_at};
use crate::rules::{self, Centroid, LANES, Point, Shower, ShowerPlace, Totals};

const TEAM: u32 = 128;

/// A cluster as the fit has it.
#[rule(device)]
pub struct Estimate {
    /// From the topo-cluster's origin.
    pub centre: Point,
    pub energy: f32,
    /// The offset from the seed whose changes decide when the fit stops.
    pub watched: Point,
}

/// What the fits leave.
#[rule(device)]
pub struct Fitted<'a> {
    /// By seed.
    pub estimates: Records<'a, Estimate>,
    /// By spot.
    pub per_total: &'a [f32],
}

/// The state of the fits.
#[rule(device)]
struct Passes<'a> {
    estimates: RecordsMut<'a, Estimate>,
    per_total: &'a mut [f32],
    /// By seed: the partial sums of its energy, and its estimate for the next pass.
    sums: &'a mut [f32],
    next: RecordsMut<'a, Estimate>,
    /// The pairs of each block, in the order of their seeds.
    block_offsets: &'a [u32],
    block_pairs: &'a [u32],
}

pub fn fit(stream: &Stream, hits: &SelectionOnDevice, layout: &LayoutOnDevice) -> Result<FittedOnDevice> {
    let (seeds, by_block) = (layout.seeds.count(), stream.group(&layout.pair_blocks, layout.boxes.count())?);
    let passes = PassesOnDevice {
        estimates: stream.empty(seeds)?,
        per_total: stream.empty(layout.spots.all.count())?,
        sums: stream.empty(seeds * LANES)?,
        next: stream.empty(seeds)?,
        block_offsets: by_block.offsets,
        block_pairs: by_block.items,
    };
    launch!(stream, Grid::threads(seeds), start_fits(hits, layout, passes))?;
    launch!(stream, Grid::blocks(layout.spots.parts.count(), TEAM), run_fits(hits, layout, passes))?;
    Ok(FittedOnDevice { estimates: passes.estimates, per_total: passes.per_total })
}

#[cube]
fn start_fits(hits: &Selection<'_>, layout: &Layout<'_>, passes: &mut Passes<'_>) {
    let (seed, options) = (layout.seeds.get(ABSOLUTE_POS), hits.tables.options);
    let hit = hit_at(hits, seed.hit);
    let unmoved = Point { x: 0.0f32, y: 0.0f32, z: 0.0f32 };
    passes.estimates.set(ABSOLUTE_POS, Estimate { centre: seed.anchor, energy: hit.energy, watched: unmoved });
    if options.correct_depth {
        let mut place = ShowerPlace::new(hit.cell, hit.cell, hit.energy, hits.tables.axes, options.crystal);
        place.add(hit, 1.0f32, hits.tables.axes);
        passes
            .estimates
            .set(ABSOLUTE_POS, Estimate { centre: seed.anchor, energy: hit.energy, watched: place.offset() });
    }
}

/// Lets the team's threads see what the others have written.
#[cube]
fn meet() {
    sync_storage();
    sync_cube();
}

#[cube]
fn run_fits(hits: &Selection<'_>, layout: &Layout<'_>, passes: &mut Passes<'_>) {
    let part = layout.spots.parts.get(CUBE_POS);
    let (first_seed, last_seed) = (part.first_seed, part.first_seed + part.seeds);
    let (first_spot, last_spot) = (part.first_block * BLOCK, (part.first_block + part.blocks) * BLOCK);
    let last_moving_pass = Shared::<[Atomic<u32>]>::new_slice(1usize);
    last_moving_pass[0].store(0u32);
    // A topo-cluster of seeds alone needs no pass.
    let mut pass = (part.blocks > 0) as u32;
    while pass > 0 {
        for spot in range_stepped(first_spot + UNIT_POS, last_spot, TEAM) {
            total_claims(layout, passes, part.shower, spot);
        }
        meet();
        if pass == hits.tables.options.max_passes {
            break;
        }
        for slot in range_stepped(first_seed * BLOCK + UNIT_POS, last_seed * BLOCK, TEAM) {
            sum_lane(layout, passes, part.shower, slot);
        }
        meet();
        for seed in range_stepped(first_seed + UNIT_POS, last_seed, TEAM) {
            if update(hits, layout, passes, part, seed as usize) {
                last_moving_pass[0].store(pass);
            }
        }
        meet();
        if last_moving_pass[0].load() != pass {
            break;
        }
        for seed in range_stepped(first_seed + UNIT_POS, last_seed, TEAM) {
            let next = passes.next.get(seed as usize);
            passes.estimates.set(seed as usize, next);
        }
        meet();
        pass += 1;
    }
}

#[cube]
fn total_claims(layout: &Layout<'_>, passes: &mut Passes<'_>, shower: Shower, index: u32) {
    let (spot, block) = (layout.spots.all.get(index as usize), (index / BLOCK) as usize);
    let mut total = 0.0f32;
    for entry in passes.block_offsets[block]..passes.block_offsets[block + 1] {
        let estimate = passes.estimates.get(layout.pair_seeds[passes.block_pairs[entry as usize] as usize] as usize);
        total = rules::add_claim(total, estimate.energy, shower.profile(spot.point.distance_squared(estimate.centre)));
    }
    passes.per_total[index as usize] = rules::per_total(total, spot.least_total);
}

/// The part of a spot that goes to a cluster.
#[cube]
pub fn fraction_of(layout: &Layout<'_>, per_total: &[f32], shower: Shower, estimate: Estimate, spot: u32) -> f32 {
    let profile = shower.profile(layout.spots.all.get(spot as usize).point.distance_squared(estimate.centre));
    shower.fraction(estimate.energy, profile, per_total[spot as usize])
}

/// One partial sum of one cluster's energy.
#[cube]
fn sum_lane(layout: &Layout<'_>, passes: &mut Passes<'_>, shower: Shower, slot: u32) {
    let seed = (slot / BLOCK) as usize;
    let estimate = passes.estimates.get(seed);
    let mut sum = 0.0f32;
    for pair in layout.first_pair[seed]..layout.first_pair[seed + 1] {
        let spot = layout.pair_blocks[pair as usize] * BLOCK + slot % BLOCK;
        let fraction = fraction_of(layout, &*passes.per_total, shower, estimate, spot);
        sum = rules::add_share(sum, fraction, layout.spots.all.get(spot as usize).energy);
    }
    passes.sums[slot as usize] = sum;
}

/// What adding the upper half of the lanes to the lower twice leaves in lane `at`.
#[cube]
fn quarter_sum(sums: &[f32], at: usize) -> f32 {
    (sums[at] + sums[at + 8]) + (sums[at + 4] + sums[at + 12])
}

/// Makes a cluster's next estimate, and tells whether it is still moving.
#[cube]
fn update(hits: &Selection<'_>, layout: &Layout<'_>, passes: &mut Passes<'_>, part: Part, index: usize) -> bool {
    let (seed, estimate, options) = (layout.seeds.get(index), passes.estimates.get(index), hits.tables.options);
    let (hit, own) = (hit_at(hits, seed.hit), rules::own_fraction(options.share_seeds));
    let (sums, at) = (&*passes.sums, index * LANES);
    let shared =
        (quarter_sum(sums, at) + quarter_sum(sums, at + 2)) + (quarter_sum(sums, at + 1) + quarter_sum(sums, at + 3));
    let mut centroid = Centroid::new(rules::position_weight(own, hit.significance(), options.least_position_fraction));
    for turn in 0..pull_turns(hits, part, seed.hit) {
        let spot = pull_at(hits, &layout.spots, part, seed.hit, turn);
        if spot != NONE {
            let other = hit_at(hits, layout.spots.all.get(spot as usize).hit);
            let fraction = fraction_of(layout, &*passes.per_total, part.shower, estimate, spot);
            let weight = rules::position_weight(fraction, other.significance(), options.least_position_fraction);
            centroid.add(weight, Centroid::of(other.cell.position.minus(hit.cell.position)));
        }
    }
    let offset = centroid.mean(options.least_position_weight);
    let (centre, energy) = (seed.anchor.plus(offset), own * hit.energy + shared);
    passes.next.set(index, Estimate { centre, energy, watched: offset });
    if options.correct_depth {
        let watched = shower_offset(hits, layout, &*passes.per_total, estimate, index);
        passes.next.set(index, Estimate { centre, energy, watched });
    }
    rules::is_moving(hit.cell.position, estimate.watched, passes.next.get(index).watched, options.tolerance, part.seeds)
}

/// The hit and the reported fraction of an entry. They are counted through the lanes of all pairs.
#[cube]
pub fn entry_at(
    hits: &Selection<'_>,
    layout: &Layout<'_>,
    per_total: &[f32],
    estimate: Estimate,
    entry: u32,
) -> (u32, f32) {
    let pair = (entry / BLOCK) as usize;
    let shower = layout.spots.parts.get(layout.seeds.get(layout.pair_seeds[pair] as usize).part as usize).shower;
    let spot = layout.pair_blocks[pair] * BLOCK + entry % BLOCK;
    let fraction = fraction_of(layout, per_total, shower, estimate, spot);
    (layout.spots.all.get(spot as usize).hit, rules::reported_fraction(fraction, hits.tables.options.least_fraction))
}

/// The offset from the seed of the position that is corrected for the depth of the shower, in the middle of a fit.
#[cube]
fn shower_offset(
    hits: &Selection<'_>,
    layout: &Layout<'_>,
    per_total: &[f32],
    estimate: Estimate,
    index: usize,
) -> Point {
    let (seed, options, axes) = (layout.seeds.get(index).hit, hits.tables.options, hits.tables.axes);
    let (first, last) = (layout.first_pair[index] * BLOCK, layout.first_pair[index + 1] * BLOCK);
    let (own_hit, own) = (hit_at(hits, seed), rules::own_fraction(options.share_seeds));
    let mut totals = Totals::new(seed);
    totals.add(seed, own_hit, own);
    for entry in first..last {
        let (hit, fraction) = entry_at(hits, layout, per_total, estimate, entry);
        if fraction > 0.0f32 {
            totals.add(hit, hit_at(hits, hit), fraction);
        }
    }
    let mut place =
        ShowerPlace::new(own_hit.cell, hit_at(hits, totals.leader).cell, totals.energy(), axes, options.crystal);
    place.add(own_hit, own, axes);
    for entry in first..last {
        let (hit, fraction) = entry_at(hits, layout, per_total, estimate, entry);
        if fraction > 0.0f32 {
            place.add(hit_at(hits, hit), fraction, axes);
        }
    }
    place.offset()
}
