//! Lays out and fits all the topo-clusters of a batch, and then lists each cluster's members and locates it.

mod fit;
mod layout;

use ferreco_core::NONE;
use ferreco_core::lanes::LANES;
use ferreco_core::prelude::*;
use ferreco_gpu::bitmap::{self, Ranks, count_before, rank_of};
use ferreco_gpu::{Error, Grid, Result, Stream, launch};
use fit::{Fits, fraction_of, member_at};
use layout::{BLOCK_SLOTS, BatchLayout};

use super::rules;
use crate::position::gpu::*;
use crate::position::rules::{Location, PositionSums};
use crate::seed::gpu::BatchTopoClusters;
use crate::select::gpu::{BatchHits, BatchHitsOnDevice};

pub fn run(stream: &Stream, hits: &BatchHitsOnDevice, topos: &BatchTopoClusters) -> Result<BatchClustersOnDevice> {
    let layout = layout::arrange(stream, hits, topos)?;
    let fits = fit::fit(stream, hits, &layout)?;

    // A bitmap of the lanes of all pairs marks those that give a member. It takes the batch as a single event.
    let lanes = layout.pair_seeds.count() * LANES;
    let keys = u32::try_from(lanes.bound()).map_err(|_| Error::OutOfMemory)?;
    let each_lane = Grid::threads(lanes);
    let each_seed = Grid::threads(topos.clusters);
    let bits = bitmap::blank(stream, 1, keys)?;
    launch!(stream, each_lane, mark_members(hits, layout, fits, keys, bits))?;
    let (marked, _) = bitmap::count(stream, "pf shared members", bits, keys)?;
    let seeds = stream.empty(topos.clusters)?;
    let sizes = stream.empty::<u32>(topos.clusters)?;
    launch!(stream, each_seed, size_clusters(hits, layout, topos.cluster_of, marked, seeds, sizes))?;
    let (offsets, count) = stream.count("pf members", &sizes)?;
    let (member_hits, fractions) = (stream.empty(count)?, stream.empty(count)?);
    if !hits.tables.sharing.share_seeds {
        launch!(stream, each_seed, list_seeds(seeds, offsets, member_hits, fractions))?;
    }
    launch!(
        stream,
        each_lane,
        list_shared(hits, layout, fits, topos.cluster_of, marked, offsets, member_hits, fractions)
    )?;

    let members = BatchMembersOnDevice { seeds, offsets, hits: member_hits, fractions };
    let locations = stream.empty(topos.clusters)?;
    launch!(stream, each_seed, locate(hits, layout, fits, topos.cluster_of, members, locations))?;
    Ok(BatchClustersOnDevice { first_cluster: topos.first_cluster.clone(), members, locations })
}

#[cube]
fn mark_members(
    hits: &BatchHits<'_>,
    layout: &BatchLayout<'_>,
    fits: &mut Fits<'_>,
    keys: u32,
    bits: &mut [Atomic<u32>],
) {
    let (_, fraction) = member_at(hits, layout, fits, ABSOLUTE_POS as u32);
    if fraction > 0.0f32 {
        bitmap::set(bits, keys, 0u32, ABSOLUTE_POS as u32);
    }
}

/// The number of members that the pairs of the earlier seeds give.
#[cube]
fn members_before(layout: &BatchLayout<'_>, marked: &Ranks<'_>, seed: usize) -> u32 {
    count_before(marked, 0u32, layout.first_pair[seed] * BLOCK_SLOTS)
}

#[cube]
fn size_clusters(
    hits: &BatchHits<'_>,
    layout: &BatchLayout<'_>,
    cluster_of: &[u32],
    marked: &Ranks<'_>,
    seeds: &mut [u32],
    sizes: &mut [u32],
) {
    let seed = layout.seeds.get(ABSOLUTE_POS).hit;
    let size = members_before(layout, marked, ABSOLUTE_POS + 1) - members_before(layout, marked, ABSOLUTE_POS);
    seeds[cluster_of[seed as usize] as usize] = seed;
    sizes[cluster_of[seed as usize] as usize] = size + 1 - hits.tables.sharing.share_seeds as u32;
}

#[cube]
fn list_seeds(seeds: &[u32], offsets: &[u32], member_hits: &mut [u32], fractions: &mut [f32]) {
    member_hits[offsets[ABSOLUTE_POS] as usize] = seeds[ABSOLUTE_POS];
    fractions[offsets[ABSOLUTE_POS] as usize] = 1.0f32;
}

#[cube]
#[allow(clippy::too_many_arguments)]
fn list_shared(
    hits: &BatchHits<'_>,
    layout: &BatchLayout<'_>,
    fits: &mut Fits<'_>,
    cluster_of: &[u32],
    marked: &Ranks<'_>,
    offsets: &[u32],
    member_hits: &mut [u32],
    fractions: &mut [f32],
) {
    let rank = rank_of(marked, 0u32, ABSOLUTE_POS as u32);
    if rank != NONE {
        let seed = layout.pair_seeds[ABSOLUTE_POS / LANES] as usize;
        let cluster = cluster_of[layout.seeds.get(seed).hit as usize] as usize;
        // Counting back from the end of the cluster's members works whether or not they start with an unshared seed.
        let member = (offsets[cluster + 1] - (members_before(layout, marked, seed + 1) - rank)) as usize;
        let (hit, fraction) = member_at(hits, layout, fits, ABSOLUTE_POS as u32);
        member_hits[member] = hit;
        fractions[member] = fraction;
    }
}

#[cube]
fn locate(
    hits: &BatchHits<'_>,
    layout: &BatchLayout<'_>,
    fits: &mut Fits<'_>,
    cluster_of: &[u32],
    members: &BatchMembers<'_>,
    locations: &mut RecordsMut<'_, Location>,
) {
    let sharing = hits.tables.sharing;
    let seed = layout.seeds.get(ABSOLUTE_POS);
    let topo = layout.shared.topos.get(seed.topo as usize);
    let mut sums = PositionSums::new();
    add_to_position(hits, &mut sums, seed.hit, seed.hit, rules::own_fraction(sharing));
    let estimate = fits.estimates.get(ABSOLUTE_POS);
    for entry in layout.first_position_hit[ABSOLUTE_POS]..layout.first_position_hit[ABSOLUTE_POS + 1] {
        let slot = layout.position_hits.get(entry as usize).slot;
        let fraction = rules::reported_fraction(fraction_of(layout, fits, topo.shower, estimate, slot), sharing);
        add_to_position(hits, &mut sums, seed.hit, layout.shared.slots.hit[slot as usize], fraction);
    }
    store_location(hits, members, locations, cluster_of[seed.hit as usize] as usize, sums);
}
