//! A thread for each hit walks its links. The local maxima are then sorted by event and cell with a bitmap.

use ferreco_core::NONE;
use ferreco_core::math::max;
use ferreco_core::prelude::*;
use ferreco_gpu::bitmap::{self, Ranks};
use ferreco_gpu::{Buffer, Grid, Groups, Len, Result, Stream, launch, union_find};

use super::rules;
use crate::select::gpu::{BatchHits, BatchHitsOnDevice, hit_at, neighbour_count, neighbour_of};

// The states of a hit. `TIED` is a local maximum that is not decided yet.
const NOT_SEED: u32 = 0;
const SEED: u32 = 1;
const TIED: u32 = 2;

/// The topo-clusters of a batch that have a seed.
pub struct BatchTopoClusters {
    pub count: Len,
    /// A group for each one's seeds, and after all of those a group for each one's other hits.
    pub groups: Groups,
    /// By hit: its group, or [`NONE`].
    pub group_of_hit: Buffer<u32>,
    /// By hit that is a seed: its cluster. Clusters are numbered by event and cell.
    pub cluster_of: Buffer<u32>,
    pub clusters: Len,
    /// Where each event's clusters start, and where the last one's end.
    pub first_cluster: Buffer<u32>,
}

pub fn run(stream: &Stream, hits: &BatchHitsOnDevice, events: usize) -> Result<BatchTopoClusters> {
    let hit_count = hits.events.count();
    let each_hit = Grid::threads(hit_count);
    let bits = bitmap::blank(stream, events, hits.tables.cell_count)?;
    let parents = union_find::singletons(stream, hit_count)?;
    let states = stream.empty::<u32>(hit_count)?;
    let has_ties = stream.zeros::<u32>(events)?;
    launch!(stream, each_hit, walk_links(hits, parents, states, bits, has_ties))?;

    let (ranks, maximum_count) = bitmap::count(stream, "pf maxima", bits, hits.tables.cell_count)?;
    let maxima = stream.empty::<u32>(maximum_count)?;
    let is_seed = stream.empty::<u32>(maximum_count)?;
    let has_seed = stream.zeros::<u32>(hit_count)?;
    launch!(stream, each_hit, list_maxima(hits, ranks, states, maxima))?;
    launch!(stream, Grid::threads(events), break_ties(hits, ranks, maxima, has_ties, states))?;
    launch!(stream, Grid::threads(maximum_count), flag_seeds(maxima, states, parents, is_seed, has_seed))?;

    let (seeds_before, clusters) = stream.count("pf clusters", &is_seed)?;
    let cluster_of = stream.empty(hit_count)?;
    let first_cluster = stream.empty(events + 1)?;
    launch!(stream, Grid::threads(events + 1), start_events(ranks, seeds_before, first_cluster))?;

    let (topo_of_root, count) = stream.count("pf topo-clusters", &has_seed)?;
    let group_of_hit = stream.empty(hit_count)?;
    launch!(
        stream,
        each_hit,
        place_hits(hits, ranks, seeds_before, parents, topo_of_root, states, cluster_of, group_of_hit)
    )?;
    let groups = stream.group(&group_of_hit, count * 2)?;
    Ok(BatchTopoClusters { count, groups, group_of_hit, cluster_of, clusters, first_cluster })
}

/// Joins a hit to its neighbours, and finds whether it is a local maximum.
#[cube]
fn walk_links(
    hits: &BatchHits<'_>,
    parents: &mut [Atomic<u32>],
    states: &mut [u32],
    bits: &mut [Atomic<u32>],
    has_ties: &mut [u32],
) {
    let index = ABSOLUTE_POS as u32;
    let hit = hit_at(hits, index);
    let mut highest_neighbour = 0.0f32;
    for entry in 0..neighbour_count(hits, index) {
        let other = neighbour_of(hits, index, entry);
        if other != NONE {
            if entry < hits.tables.seed_neighbours {
                highest_neighbour = max(hit_at(hits, other).energy, highest_neighbour);
            }
            // A link that both ends list need only be taken from the later one.
            let is_taken = (entry < hits.tables.topo_neighbours) & ((other < index) | !hits.tables.mutual_links);
            if is_taken & rules::are_joined(hit, hit_at(hits, other)) {
                union_find::join(parents, index, other);
            }
        }
    }
    states[ABSOLUTE_POS] = NOT_SEED;
    if rules::may_seed(hit) & rules::is_maximum(hit.energy, highest_neighbour) {
        bitmap::set(bits, hits.tables.cell_count, hits.events[ABSOLUTE_POS], hit.cell);
        states[ABSOLUTE_POS] = SEED;
        if rules::is_tied(hit.energy, highest_neighbour) {
            states[ABSOLUTE_POS] = TIED;
            has_ties[hits.events[ABSOLUTE_POS] as usize] = 1;
        }
    }
}

#[cube]
fn list_maxima(hits: &BatchHits<'_>, ranks: &Ranks<'_>, states: &[u32], maxima: &mut [u32]) {
    if states[ABSOLUTE_POS] != NOT_SEED {
        let cell = hits.records.get(ABSOLUTE_POS).cell;
        maxima[bitmap::rank_of(ranks, hits.events[ABSOLUTE_POS], cell) as usize] = ABSOLUTE_POS as u32;
    }
}

/// Along a chain of equal cells each decision depends on the one before, so one thread takes all of an event's ties.
#[cube]
fn break_ties(hits: &BatchHits<'_>, ranks: &Ranks<'_>, maxima: &[u32], has_ties: &[u32], states: &mut [u32]) {
    let event = ABSOLUTE_POS as u32;
    if has_ties[ABSOLUTE_POS] != 0 {
        for maximum in bitmap::first_rank(ranks, event)..bitmap::first_rank(ranks, event + 1) {
            let hit = maxima[maximum as usize];
            if states[hit as usize] == TIED {
                states[hit as usize] = SEED;
                for entry in 0..neighbour_count(hits, hit).min(hits.tables.seed_neighbours) {
                    let other = neighbour_of(hits, hit, entry);
                    if other != NONE {
                        let is_seed = states[other as usize] == SEED;
                        let lists_it = lists_for_seeding(hits, other, hit);
                        if rules::is_ruled_out(hit_at(hits, hit), hit_at(hits, other), is_seed, lists_it) {
                            states[hit as usize] = NOT_SEED;
                        }
                    }
                }
            }
        }
    }
}

#[cube]
fn lists_for_seeding(hits: &BatchHits<'_>, hit: u32, other: u32) -> bool {
    let mut times = 0u32;
    for entry in 0..neighbour_count(hits, hit).min(hits.tables.seed_neighbours) {
        times += (neighbour_of(hits, hit, entry) == other) as u32;
    }
    times > 0
}

/// `is_seed` is by local maximum, and `has_seed` by the root of a set of hits.
#[cube]
fn flag_seeds(maxima: &[u32], states: &[u32], parents: &mut [Atomic<u32>], is_seed: &mut [u32], has_seed: &mut [u32]) {
    let hit = maxima[ABSOLUTE_POS];
    is_seed[ABSOLUTE_POS] = (states[hit as usize] == SEED) as u32;
    if states[hit as usize] == SEED {
        has_seed[union_find::find(parents, hit) as usize] = 1;
    }
}

#[cube]
fn start_events(ranks: &Ranks<'_>, seeds_before: &[u32], first_cluster: &mut [u32]) {
    first_cluster[ABSOLUTE_POS] = seeds_before[bitmap::first_rank(ranks, ABSOLUTE_POS as u32) as usize];
}

/// Gives each seed its cluster, and each hit its group.
#[cube]
#[allow(clippy::too_many_arguments)]
fn place_hits(
    hits: &BatchHits<'_>,
    maxima: &Ranks<'_>,
    seeds_before: &[u32],
    parents: &mut [Atomic<u32>],
    topo_of_root: &[u32],
    states: &[u32],
    cluster_of: &mut [u32],
    group_of_hit: &mut [u32],
) {
    if states[ABSOLUTE_POS] == SEED {
        let maximum = bitmap::rank_of(maxima, hits.events[ABSOLUTE_POS], hits.records.get(ABSOLUTE_POS).cell);
        cluster_of[ABSOLUTE_POS] = seeds_before[maximum as usize];
    }
    let root = union_find::find(parents, ABSOLUTE_POS as u32) as usize;
    let topos = topo_of_root[topo_of_root.len() - 1];
    group_of_hit[ABSOLUTE_POS] = NONE;
    if topo_of_root[root] < topo_of_root[root + 1] {
        group_of_hit[ABSOLUTE_POS] = topo_of_root[root] + topos * (states[ABSOLUTE_POS] != SEED) as u32;
    }
}
