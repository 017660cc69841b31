//! One block of threads, here a *team* to tell it from a block of hits, runs all the passes of some fits.
//!
//! Topo-clusters differ in size a thousandfold. So their work is laid end to end, counted in seeds and pairs, and a team
//! takes all that start within a span of that. It takes them through the same passes, until each has come to rest.
//!
//! Fractions are not stored. They follow from the estimates before the last pass and the totals that these gave.

use ferreco_core::lanes::LANES;
use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;
use ferreco_gpu::{Bisection, Grid, Result, Stream, launch};

use super::layout::{BLOCK_SLOTS, BatchLayout, BatchLayoutOnDevice, local_at};
use crate::detector::Shower;
use crate::geometry::distance_squared;
use crate::position::gpu::start_correction;
use crate::position::rules::{Centroid, Totals, position_weight};
use crate::select::gpu::{BatchHits, BatchHitsOnDevice, hit_at};
use crate::share::rules;

// The threads of a team, and its span of work. These numbers affect only the speed.
const TEAM: u32 = 256;
const SPAN: usize = 256;

/// A cluster during the fit.
#[rule(device)]
pub struct BatchEstimate {
    pub local: Vector,
    pub energy: f32,
    /// The offset from the seed that decides when the fit ends. Unlike `local`, it has the depth correction, if any.
    pub offset: Vector,
}

/// The state of the fits.
#[rule(device)]
pub struct Fits<'a> {
    /// By seed.
    pub estimates: RecordsMut<'a, BatchEstimate>,
    /// By slot.
    pub inverse_totals: &'a mut [f32],
    /// By seed: the partial sums of its energy, and its estimate for the next pass.
    sums: &'a mut [f32],
    next: RecordsMut<'a, BatchEstimate>,
    /// The pairs of each block, in the order of their seeds.
    block_offsets: &'a [u32],
    block_pairs: &'a [u32],
    /// The seeds of those pairs.
    block_seeds: &'a mut [u32],
}

pub fn fit(stream: &Stream, hits: &BatchHitsOnDevice, layout: &BatchLayoutOnDevice) -> Result<FitsOnDevice> {
    let seeds = layout.seeds.count();
    let by_block = stream.group(&layout.pair_blocks, layout.shared.topo_of.count())?;
    let fits = FitsOnDevice {
        estimates: stream.empty(seeds)?,
        inverse_totals: stream.empty(layout.shared.slots.hit.count())?,
        sums: stream.empty(seeds * LANES)?,
        next: stream.empty(seeds)?,
        block_offsets: by_block.offsets,
        block_pairs: by_block.items,
        block_seeds: stream.empty(layout.pair_seeds.count())?,
    };
    let teams = (seeds.bound() + layout.pair_seeds.count().bound()).div_ceil(SPAN);
    launch!(stream, Grid::blocks(teams, TEAM), run_fits(hits, layout, fits))?;
    Ok(fits)
}

#[cube]
fn start_estimate(hits: &BatchHits<'_>, layout: &BatchLayout<'_>, fits: &mut Fits<'_>, index: usize) {
    let seed = layout.seeds.get(index);
    let hit = hit_at(hits, seed.hit);
    let offset = Vector::new(0.0f32, 0.0f32, 0.0f32);
    fits.estimates.set(index, BatchEstimate { local: seed.local, energy: hit.energy, offset });
    if hits.tables.correct_depth {
        let mut totals = Totals::new(seed.hit);
        totals.add(seed.hit, hit, 1.0f32);
        let mut sums = start_correction(hits, seed.hit, totals);
        sums.add(hit, 1.0f32, &hits.tables.crystals);
        fits.estimates.set(index, BatchEstimate { local: seed.local, energy: hit.energy, offset: sums.offset() });
    }
}

/// The first topo-cluster whose work starts at `work` or later.
#[cube]
fn first_topo_from(layout: &BatchLayout<'_>, work: usize) -> u32 {
    let mut search = Bisection::new(0usize, layout.shared.topos.count());
    while search.is_open() {
        // Vulkan's software device makes these loads once more after the search has ended, on whatever lies past the end.
        let seed = (layout.shared.topos.get(search.middle()).first_seed as usize).min(layout.seeds.count());
        search.narrow(seed + (layout.first_pair[seed] as usize) < work);
    }
    search.found() as u32
}

#[cube]
fn run_fits(hits: &BatchHits<'_>, layout: &BatchLayout<'_>, fits: &mut Fits<'_>) {
    let first_topo = first_topo_from(layout, CUBE_POS * SPAN);
    let end_topo = first_topo_from(layout, (CUBE_POS + 1) * SPAN);
    if first_topo < end_topo {
        let first = layout.shared.topos.get(first_topo as usize);
        let last = layout.shared.topos.get(end_topo as usize - 1);
        let end_seed = last.first_seed + last.seeds;
        let end_block = last.first_block + last.blocks;
        for seed in range_stepped(first.first_seed + UNIT_POS, end_seed, TEAM) {
            start_estimate(hits, layout, fits, seed as usize);
        }
        let first_entry = fits.block_offsets[first.first_block as usize];
        for entry in range_stepped(first_entry + UNIT_POS, fits.block_offsets[end_block as usize], TEAM) {
            fits.block_seeds[entry as usize] = layout.pair_seeds[fits.block_pairs[entry as usize] as usize];
        }
        // The last pass that each of the team's fits is known to need, and the last that any does.
        let needed = Shared::<[Atomic<u32>]>::new_slice(SPAN);
        let any_needed = Shared::<[Atomic<u32>]>::new_slice(1usize);
        for topo in range_stepped(first_topo + UNIT_POS, end_topo, TEAM) {
            // A topo-cluster without shared hits needs none.
            needed[(topo - first_topo) as usize].store(layout.shared.topos.get(topo as usize).blocks.min(1u32));
        }
        if UNIT_POS == 0 {
            any_needed[0].store(1u32);
        }
        let mut pass = 1u32;
        loop {
            sync_storage();
            for slot in range_stepped(first.first_block * BLOCK_SLOTS + UNIT_POS, end_block * BLOCK_SLOTS, TEAM) {
                let topo = layout.shared.topo_of[(slot / BLOCK_SLOTS) as usize];
                if needed[(topo - first_topo) as usize].load() >= pass {
                    total_weights(layout, fits, layout.shared.topos.get(topo as usize).shower, slot);
                }
            }
            if pass == hits.tables.max_passes {
                break;
            }
            sync_storage();
            for sum in range_stepped(first.first_seed * BLOCK_SLOTS + UNIT_POS, end_seed * BLOCK_SLOTS, TEAM) {
                let topo = layout.seeds.get((sum / BLOCK_SLOTS) as usize).topo;
                if needed[(topo - first_topo) as usize].load() >= pass {
                    sum_lane(layout, fits, layout.shared.topos.get(topo as usize).shower, sum);
                }
            }
            sync_storage();
            for seed in range_stepped(first.first_seed + UNIT_POS, end_seed, TEAM) {
                let own = (layout.seeds.get(seed as usize).topo - first_topo) as usize;
                // Other threads store to it meanwhile, and a sanitizer would take a plain load for a race.
                if needed[own].fetch_max(0u32) >= pass && update(hits, layout, fits, seed as usize) {
                    needed[own].store(pass + 1);
                    any_needed[0].store(pass + 1);
                }
            }
            sync_storage();
            pass += 1;
            if any_needed[0].load() != pass {
                break;
            }
            for seed in range_stepped(first.first_seed + UNIT_POS, end_seed, TEAM) {
                if needed[(layout.seeds.get(seed as usize).topo - first_topo) as usize].load() == pass {
                    let next = fits.next.get(seed as usize);
                    fits.estimates.set(seed as usize, next);
                }
            }
        }
    }
}

#[cube]
fn total_weights(layout: &BatchLayout<'_>, fits: &mut Fits<'_>, shower: Shower, slot: u32) {
    let local = local_at(&layout.shared, slot);
    let block = (slot / BLOCK_SLOTS) as usize;
    let mut total = 0.0f32;
    for entry in fits.block_offsets[block]..fits.block_offsets[block + 1] {
        let estimate = fits.estimates.get(fits.block_seeds[entry as usize] as usize);
        let profile = shower.profile(distance_squared(local, estimate.local));
        total = rules::add_shower_weight(total, estimate.energy, profile);
    }
    fits.inverse_totals[slot as usize] = rules::inverse_total(total, layout.shared.slots.least_total[slot as usize]);
}

/// The fraction that a cluster with this estimate has of the hit in a slot.
#[cube]
pub fn fraction_of(
    layout: &BatchLayout<'_>,
    fits: &mut Fits<'_>,
    shower: Shower,
    estimate: BatchEstimate,
    slot: u32,
) -> f32 {
    let profile = shower.profile(distance_squared(local_at(&layout.shared, slot), estimate.local));
    rules::fraction(shower, estimate.energy, profile, fits.inverse_totals[slot as usize])
}

/// Fills one lane's partial sum of one cluster's energy.
#[cube]
fn sum_lane(layout: &BatchLayout<'_>, fits: &mut Fits<'_>, shower: Shower, index: u32) {
    let seed = (index / BLOCK_SLOTS) as usize;
    let estimate = fits.estimates.get(seed);
    let mut sum = 0.0f32;
    for pair in layout.first_pair[seed]..layout.first_pair[seed + 1] {
        let slot = layout.pair_blocks[pair as usize] * BLOCK_SLOTS + index % BLOCK_SLOTS;
        let energy = layout.shared.slots.energy[slot as usize];
        sum = rules::add_energy(sum, fraction_of(layout, fits, shower, estimate, slot), energy);
    }
    fits.sums[index as usize] = sum;
}

/// Makes a cluster's next estimate, and tells whether it is still moving.
#[cube]
fn update(hits: &BatchHits<'_>, layout: &BatchLayout<'_>, fits: &mut Fits<'_>, index: usize) -> bool {
    let sharing = hits.tables.sharing;
    let seed = layout.seeds.get(index);
    let topo = layout.shared.topos.get(seed.topo as usize);
    let estimate = fits.estimates.get(index);
    let hit = hit_at(hits, seed.hit);
    let energy =
        rules::cluster_energy(rules::own_energy(hit, sharing), rules::sum_by_halves(&*fits.sums, index * LANES));
    let mut centroid = Centroid::new(rules::own_position_weight(hit, sharing));
    for entry in layout.first_position_hit[index]..layout.first_position_hit[index + 1] {
        let other = layout.position_hits.get(entry as usize);
        let fraction = fraction_of(layout, fits, topo.shower, estimate, other.slot);
        centroid.add(position_weight(fraction, other.scaled_energy, sharing), Centroid::at(other.from_seed));
    }
    let offset = centroid.mean(sharing.least_position_weight);
    let local = seed.local.plus(offset);
    fits.next.set(index, BatchEstimate { local, energy, offset });
    if hits.tables.correct_depth {
        let corrected = corrected_offset(hits, layout, fits, index);
        fits.next.set(index, BatchEstimate { local, energy, offset: corrected });
    }
    rules::is_moving(hit.position, estimate.offset, fits.next.get(index).offset, sharing.tolerance, topo.seeds)
}

/// The hit and the reported fraction in a lane, counting through the lanes of all pairs.
#[cube]
pub fn member_at(hits: &BatchHits<'_>, layout: &BatchLayout<'_>, fits: &mut Fits<'_>, lane: u32) -> (u32, f32) {
    let pair = (lane / BLOCK_SLOTS) as usize;
    let seed = layout.pair_seeds[pair] as usize;
    let shower = layout.shared.topos.get(layout.seeds.get(seed).topo as usize).shower;
    let estimate = fits.estimates.get(seed);
    let slot = layout.pair_blocks[pair] * BLOCK_SLOTS + lane % BLOCK_SLOTS;
    let fraction = rules::reported_fraction(fraction_of(layout, fits, shower, estimate, slot), hits.tables.sharing);
    (layout.shared.slots.hit[slot as usize], fraction)
}

/// The offset from the seed of the position with the depth correction, in the middle of a fit.
#[cube]
fn corrected_offset(hits: &BatchHits<'_>, layout: &BatchLayout<'_>, fits: &mut Fits<'_>, index: usize) -> Vector {
    let seed = layout.seeds.get(index).hit;
    let own_fraction = rules::own_fraction(hits.tables.sharing);
    let (start, end) = (layout.first_pair[index] * BLOCK_SLOTS, layout.first_pair[index + 1] * BLOCK_SLOTS);
    let mut totals = Totals::new(seed);
    totals.add(seed, hit_at(hits, seed), own_fraction);
    for lane in start..end {
        let (hit, fraction) = member_at(hits, layout, fits, lane);
        if fraction > 0.0f32 {
            totals.add(hit, hit_at(hits, hit), fraction);
        }
    }
    let mut sums = start_correction(hits, seed, totals);
    sums.add(hit_at(hits, seed), own_fraction, &hits.tables.crystals);
    for lane in start..end {
        let (hit, fraction) = member_at(hits, layout, fits, lane);
        if fraction > 0.0f32 {
            sums.add(hit_at(hits, hit), fraction, &hits.tables.crystals);
        }
    }
    sums.offset()
}
