//! A thread for each cluster tries those in a window of η. The *head* of a set is the cluster whose seed it takes.

pub mod strips;

use ferreco_core::prelude::*;
use ferreco_gpu::{Buffer, Grid, Result, Stream, launch, row_of};
use strips::{Placing, PlacingOnDevice, Strips, event_of, place, window};

use super::rules::{self, Cuts, Link, Shape, ShapeSums};
use crate::config::Config;
use crate::geometry::{eta, phi};
use crate::link;
use crate::position::gpu::*;
use crate::position::rules::{Location, PositionSums};
use crate::select::gpu::{BatchHits, BatchHitsOnDevice, hit_at};

/// The strips cover this |η|, where calorimeters end. It affects only the speed.
const STRIPS_END: f32 = 4.0;

/// The sets of linked clusters.
#[rule(device)]
pub struct Sets<'a> {
    /// By cluster: the one at which its links end, which is also the set's index in `offsets`.
    pub roots: &'a [u32],
    pub offsets: &'a [u32],
    pub clusters: &'a [u32],
}

/// The merged cluster that a cluster goes into, and how many of its members come first.
#[rule(device)]
struct Move {
    merged: u32,
    members_before: u32,
}

pub fn run(
    stream: &Stream,
    hits: &BatchHitsOnDevice,
    old: &BatchClustersOnDevice,
    config: &Config,
) -> Result<BatchClustersOnDevice> {
    let count = old.locations.count();
    let each_old = Grid::threads(count);
    let links = match Cuts::of(config.merging) {
        Some(cuts) => fronts(stream, hits, old, cuts)?,
        None => link::gpu::hosts(stream, hits, old, config.linking)?,
    };
    let sets = sets_of(stream, &links)?;
    let is_head = stream.zeros::<u32>(count)?;
    launch!(stream, each_old, choose_heads(hits, old, sets, is_head))?;

    let (heads_before, merged) = stream.count("pf merged clusters", &is_head)?;
    let heads = stream.empty::<u32>(merged)?;
    let sizes = stream.empty::<u32>(merged)?;
    let seeds = stream.empty(merged)?;
    let moves = stream.empty::<Move>(count)?;
    launch!(stream, each_old, size_sets(old, sets, heads_before, heads, seeds, sizes, moves))?;
    let first_cluster = stream.empty(old.first_cluster.count())?;
    launch!(stream, Grid::threads(first_cluster.count()), renumber(old.first_cluster, heads_before, first_cluster))?;

    let offsets = stream.scan(&sizes)?;
    let (member_hits, fractions) = (stream.empty(old.members.hits.count())?, stream.empty(old.members.hits.count())?);
    launch!(stream, Grid::threads(old.members.hits.count()), concatenate(old, moves, offsets, member_hits, fractions))?;
    let mut members = BatchMembersOnDevice { seeds, offsets, hits: member_hits, fractions };
    if config.links_showers() {
        members = list_hits_once(stream, hits, &members)?;
    }
    let locations = stream.empty(merged)?;
    launch!(stream, Grid::threads(merged), locate_merged(hits, old, sets, heads, members, locations))?;
    Ok(BatchClustersOnDevice { first_cluster, members, locations })
}

/// The cluster in front that each one links to.
fn fronts(stream: &Stream, hits: &BatchHitsOnDevice, old: &BatchClustersOnDevice, cuts: Cuts) -> Result<Buffer<u32>> {
    let count = old.locations.count();
    let shapes = stream.empty::<Shape>(count)?;
    let fronts = stream.empty::<u32>(count)?;
    let placing = PlacingOnDevice::new(stream, old)?;
    launch!(stream, Grid::threads(count), measure_shapes(hits, old, cuts, shapes, placing))?;
    launch!(stream, Grid::threads(count), choose_links(hits, old, cuts, shapes, placing.sort(stream)?, fronts))?;
    Ok(fronts)
}

/// `links` has the cluster that each one links to, or itself.
pub fn sets_of(stream: &Stream, links: &Buffer<u32>) -> Result<SetsOnDevice> {
    let roots = stream.empty(links.count())?;
    launch!(stream, Grid::threads(links.count()), follow_links(*links, roots))?;
    let groups = stream.group(&roots, links.count())?;
    Ok(SetsOnDevice { roots, offsets: groups.offsets, clusters: groups.items })
}

fn list_hits_once(
    stream: &Stream,
    hits: &BatchHitsOnDevice,
    listed: &BatchMembersOnDevice,
) -> Result<BatchMembersOnDevice> {
    let each_entry = Grid::threads(listed.hits.count());
    let by_hit = stream.group(&listed.hits, hits.events.count())?;
    let sums = stream.empty::<f32>(listed.hits.count())?;
    let is_first = stream.empty::<u32>(listed.hits.count())?;
    launch!(stream, each_entry, add_fractions(listed, by_hit.offsets, by_hit.items, sums, is_first))?;
    let (firsts_before, count) = stream.count("pf merged members", &is_first)?;
    let (member_hits, fractions) = (stream.empty(count)?, stream.empty(count)?);
    launch!(stream, each_entry, copy_sums(listed.hits, sums, firsts_before, member_hits, fractions))?;
    let offsets = stream.empty(listed.offsets.count())?;
    launch!(stream, Grid::threads(offsets.count()), renumber(listed.offsets, firsts_before, offsets))?;
    Ok(BatchMembersOnDevice { seeds: listed.seeds.clone(), offsets, hits: member_hits, fractions })
}

/// A cluster's first entry for a hit gets the sum of its fractions there.
#[cube]
fn add_fractions(
    listed: &BatchMembers<'_>,
    hit_offsets: &[u32],
    entries: &[u32],
    sums: &mut [f32],
    is_first: &mut [u32],
) {
    let member = ABSOLUTE_POS as u32;
    let cluster = row_of(listed.offsets, ABSOLUTE_POS);
    let start = listed.offsets[cluster];
    let end = listed.offsets[cluster + 1];
    let hit = listed.hits[ABSOLUTE_POS] as usize;
    let mut sum = listed.fractions[ABSOLUTE_POS];
    let mut has_none_before = true;
    for index in hit_offsets[hit] as usize..hit_offsets[hit + 1] as usize {
        let other = entries[index];
        has_none_before &= (other < start) | (other >= member);
        if (other > member) & (other < end) {
            sum = rules::joined_fraction(sum, listed.fractions[other as usize]);
        }
    }
    sums[ABSOLUTE_POS] = sum;
    is_first[ABSOLUTE_POS] = u32::cast_from(has_none_before);
}

#[cube]
fn copy_sums(listed: &[u32], sums: &[f32], firsts_before: &[u32], member_hits: &mut [u32], fractions: &mut [f32]) {
    let member = firsts_before[ABSOLUTE_POS];
    if member < firsts_before[ABSOLUTE_POS + 1] {
        member_hits[member as usize] = listed[ABSOLUTE_POS];
        fractions[member as usize] = sums[ABSOLUTE_POS];
    }
}

#[cube]
fn measure_shapes(
    hits: &BatchHits<'_>,
    old: &BatchClusters<'_>,
    cuts: Cuts,
    shapes: &mut RecordsMut<'_, Shape>,
    placing: &mut Placing<'_>,
) {
    let mut sums = ShapeSums::new(old.locations.get(ABSOLUTE_POS));
    for member in old.members.offsets[ABSOLUTE_POS] as usize..old.members.offsets[ABSOLUTE_POS + 1] as usize {
        let hit = hit_at(hits, old.members.hits[member]);
        sums.add(old.members.fractions[member], hit.energy, eta(hit.position), phi(hit.position));
    }
    let shape = sums.shape(cuts);
    shapes.set(ABSOLUTE_POS, shape);
    place(hits, old, shape.eta / STRIPS_END, shape.eta_spread_squared, placing);
}

/// The threads take the clusters in the order of the strips, so that neighbouring ones try much the same.
#[cube]
fn choose_links(
    hits: &BatchHits<'_>,
    old: &BatchClusters<'_>,
    cuts: Cuts,
    shapes: &Records<'_, Shape>,
    strips: &Strips<'_>,
    fronts: &mut [u32],
) {
    let own = strips.clusters[ABSOLUTE_POS];
    let back = shapes.get(own as usize);
    let event = event_of(hits, old, own as usize);
    let reach = rules::eta_window(cuts, back, strips.widest[event]);
    let (start, end) = window(strips, old, event, (back.eta - reach) / STRIPS_END, (back.eta + reach) / STRIPS_END);
    let mut link = Link::none(own);
    for entry in start..end {
        let other = strips.clusters[entry as usize];
        let front = shapes.get(other as usize);
        if rules::is_behind(cuts, front.depth, back.depth) {
            link.consider(other, front, rules::chi2(cuts, front, back));
        }
    }
    fronts[own as usize] = link.front;
}

#[cube]
fn follow_links(fronts: &[u32], roots: &mut [u32]) {
    let mut root = ABSOLUTE_POS as u32;
    while fronts[root as usize] != root {
        root = fronts[root as usize];
    }
    roots[ABSOLUTE_POS] = root;
}

/// Where a cluster's set starts and ends in `sets.clusters`.
#[cube]
fn set_of(sets: &Sets<'_>, cluster: usize) -> (usize, usize) {
    let root = sets.roots[cluster] as usize;
    (sets.offsets[root] as usize, sets.offsets[root + 1] as usize)
}

#[cube]
fn choose_heads(hits: &BatchHits<'_>, old: &BatchClusters<'_>, sets: &Sets<'_>, is_head: &mut [u32]) {
    if sets.roots[ABSOLUTE_POS] as usize == ABSOLUTE_POS {
        let (start, end) = set_of(sets, ABSOLUTE_POS);
        let mut head = ABSOLUTE_POS;
        for entry in start..end {
            let cluster = sets.clusters[entry] as usize;
            if rules::is_better_seed(hit_at(hits, old.members.seeds[cluster]), hit_at(hits, old.members.seeds[head])) {
                head = cluster;
            }
        }
        is_head[head] = 1;
    }
}

#[cube]
fn size_sets(
    old: &BatchClusters<'_>,
    sets: &Sets<'_>,
    heads_before: &[u32],
    heads: &mut [u32],
    seeds: &mut [u32],
    sizes: &mut [u32],
    moves: &mut RecordsMut<'_, Move>,
) {
    if heads_before[ABSOLUTE_POS] < heads_before[ABSOLUTE_POS + 1] {
        let (start, end) = set_of(sets, ABSOLUTE_POS);
        let mut size = 0u32;
        for entry in start..end {
            let cluster = sets.clusters[entry] as usize;
            moves.set(cluster, Move { merged: heads_before[ABSOLUTE_POS], members_before: size });
            size += old.members.offsets[cluster + 1] - old.members.offsets[cluster];
        }
        let merged = heads_before[ABSOLUTE_POS] as usize;
        heads[merged] = ABSOLUTE_POS as u32;
        seeds[merged] = old.members.seeds[ABSOLUTE_POS];
        sizes[merged] = size;
    }
}

#[cube]
fn renumber(old: &[u32], kept_before: &[u32], new: &mut [u32]) {
    new[ABSOLUTE_POS] = kept_before[old[ABSOLUTE_POS] as usize];
}

#[cube]
fn concatenate(
    old: &BatchClusters<'_>,
    moves: &Records<'_, Move>,
    offsets: &[u32],
    member_hits: &mut [u32],
    fractions: &mut [f32],
) {
    let cluster = row_of(old.members.offsets, ABSOLUTE_POS);
    let to = moves.get(cluster);
    let in_cluster = ABSOLUTE_POS as u32 - old.members.offsets[cluster];
    let member = (offsets[to.merged as usize] + to.members_before + in_cluster) as usize;
    member_hits[member] = old.members.hits[ABSOLUTE_POS];
    fractions[member] = old.members.fractions[ABSOLUTE_POS];
}

#[cube]
fn locate_merged(
    hits: &BatchHits<'_>,
    old: &BatchClusters<'_>,
    sets: &Sets<'_>,
    heads: &[u32],
    members: &BatchMembers<'_>,
    locations: &mut RecordsMut<'_, Location>,
) {
    let (start, end) = set_of(sets, heads[ABSOLUTE_POS] as usize);
    if end - start == 1 {
        locations.set(ABSOLUTE_POS, old.locations.get(heads[ABSOLUTE_POS] as usize));
    } else {
        let seed = members.seeds[ABSOLUTE_POS];
        let mut sums = PositionSums::new();
        for member in members.offsets[ABSOLUTE_POS] as usize..members.offsets[ABSOLUTE_POS + 1] as usize {
            add_to_position(hits, &mut sums, seed, members.hits[member], members.fractions[member]);
        }
        store_location(hits, members, locations, ABSOLUTE_POS, sums);
    }
}
