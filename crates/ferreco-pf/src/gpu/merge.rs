//! Merges the clusters that lie behind each other.

use ferreco_core::prelude::*;
use ferreco_gpu::{Grid, Result, Stream, launch};

use super::select::{Selection, SelectionOnDevice, hit_at};
use super::shares::{Entries, EntriesOnDevice, Located, Shares, SharesOnDevice, add_to_place, set_place};
use crate::Merging;
use crate::rules::{self, Link, LinkCuts, Place, Shape};

/// The sets of linked clusters.
#[rule(device)]
struct Sets<'a> {
    /// By cluster: the frontmost one of its set, which names its row of `members`.
    roots: &'a [u32],
    offsets: &'a [u32],
    members: &'a [u32],
}

pub fn merge(
    stream: &Stream,
    hits: &SelectionOnDevice,
    old: &SharesOnDevice,
    merging: Merging,
) -> Result<SharesOnDevice> {
    let (count, entry_count) = (old.places.count(), old.entries.hits.count());
    let (each_old, shapes) = (Grid::threads(count), stream.empty::<Shape>(count)?);
    let (fronts, roots, is_head) = (stream.empty::<u32>(count)?, stream.empty(count)?, stream.zeros::<u32>(count)?);
    launch!(stream, each_old, measure_shapes(hits, old, merging.least_spread, shapes))?;
    launch!(stream, each_old, choose_links(hits, old, LinkCuts::from(merging), shapes, fronts))?;
    launch!(stream, each_old, follow_links(fronts, roots))?;
    let groups = stream.group(&roots, count)?;
    let sets = SetsOnDevice { roots, offsets: groups.offsets, members: groups.items };
    launch!(stream, each_old, choose_heads(hits, old, sets, is_head))?;

    let (numbers, merged) = stream.count("pf merged clusters", &is_head)?;
    let (heads, sizes) = (stream.empty::<u32>(merged)?, stream.empty::<u32>(merged)?);
    let (seeds, first_cluster) = (stream.empty(merged)?, stream.empty(old.first_cluster.count())?);
    launch!(stream, each_old, size_sets(old, sets, numbers, heads, seeds, sizes))?;
    launch!(stream, Grid::threads(first_cluster.count()), renumber(old.first_cluster, numbers, first_cluster))?;
    let (offsets, members, fractions) = (stream.scan(&sizes)?, stream.empty(entry_count)?, stream.empty(entry_count)?);
    launch!(stream, Grid::threads(merged), concatenate(old, sets, heads, offsets, members, fractions))?;
    let (entries, places) = (EntriesOnDevice { seeds, offsets, hits: members, fractions }, stream.empty(merged)?);
    launch!(stream, Grid::threads(merged), locate_merged(hits, old, sets, heads, entries, places))?;
    Ok(SharesOnDevice { first_cluster, entries, places })
}

#[cube]
fn measure_shapes(hits: &Selection<'_>, old: &Shares<'_>, least_spread: f32, shapes: &mut RecordsMut<'_, Shape>) {
    let located = old.places.get(ABSOLUTE_POS);
    let mut shape = Shape::new(located.position, located.depth);
    for entry in old.entries.offsets[ABSOLUTE_POS] as usize..old.entries.offsets[ABSOLUTE_POS + 1] as usize {
        let hit = hit_at(hits, old.entries.hits[entry]);
        shape.add(
            old.entries.fractions[entry],
            hit.energy,
            rules::eta(hit.cell.position),
            rules::phi(hit.cell.position),
        );
    }
    shape.finish(least_spread);
    shapes.set(ABSOLUTE_POS, shape);
}

/// Neighbouring threads try the same cluster at the same time, so trying all of an event's is cheap.
#[cube]
fn choose_links(
    hits: &Selection<'_>,
    old: &Shares<'_>,
    cuts: LinkCuts,
    shapes: &Records<'_, Shape>,
    fronts: &mut [u32],
) {
    let (back, event) = (shapes.get(ABSOLUTE_POS), hits.events[old.entries.seeds[ABSOLUTE_POS] as usize] as usize);
    let mut link = Link::none(ABSOLUTE_POS as u32);
    for other in old.first_cluster[event]..old.first_cluster[event + 1] {
        let front = shapes.get(other as usize);
        if cuts.is_behind(front.depth, back.depth) {
            link.offer(other, front, cuts.mismatch(front, back));
        }
    }
    fronts[ABSOLUTE_POS] = link.front;
}

#[cube]
fn follow_links(fronts: &[u32], roots: &mut [u32]) {
    let mut root = ABSOLUTE_POS as u32;
    while fronts[root as usize] != root {
        root = fronts[root as usize];
    }
    roots[ABSOLUTE_POS] = root;
}

/// Where the members of a cluster's set start and end.
#[cube]
fn members_of(sets: &Sets<'_>, cluster: usize) -> (usize, usize) {
    let root = sets.roots[cluster] as usize;
    (sets.offsets[root] as usize, sets.offsets[root + 1] as usize)
}

#[cube]
fn choose_heads(hits: &Selection<'_>, old: &Shares<'_>, sets: &Sets<'_>, is_head: &mut [u32]) {
    if sets.roots[ABSOLUTE_POS] as usize == ABSOLUTE_POS {
        let (first, last) = members_of(sets, ABSOLUTE_POS);
        let mut head = ABSOLUTE_POS;
        for member in first..last {
            let cluster = sets.members[member] as usize;
            if rules::outranks(hit_at(hits, old.entries.seeds[cluster]), hit_at(hits, old.entries.seeds[head])) {
                head = cluster;
            }
        }
        is_head[head] = 1;
    }
}

#[cube]
fn size_sets(
    old: &Shares<'_>,
    sets: &Sets<'_>,
    numbers: &[u32],
    heads: &mut [u32],
    seeds: &mut [u32],
    sizes: &mut [u32],
) {
    if numbers[ABSOLUTE_POS] < numbers[ABSOLUTE_POS + 1] {
        let (first, last) = members_of(sets, ABSOLUTE_POS);
        let mut size = 0u32;
        for member in first..last {
            let cluster = sets.members[member] as usize;
            size += old.entries.offsets[cluster + 1] - old.entries.offsets[cluster];
        }
        let merged = numbers[ABSOLUTE_POS] as usize;
        heads[merged] = ABSOLUTE_POS as u32;
        seeds[merged] = old.entries.seeds[ABSOLUTE_POS];
        sizes[merged] = size;
    }
}

#[cube]
fn renumber(old: &[u32], numbers: &[u32], new: &mut [u32]) {
    new[ABSOLUTE_POS] = numbers[old[ABSOLUTE_POS] as usize];
}

#[cube]
fn concatenate(
    old: &Shares<'_>,
    sets: &Sets<'_>,
    heads: &[u32],
    offsets: &[u32],
    hits: &mut [u32],
    fractions: &mut [f32],
) {
    let (first, last) = members_of(sets, heads[ABSOLUTE_POS] as usize);
    let mut next = offsets[ABSOLUTE_POS] as usize;
    for member in first..last {
        let cluster = sets.members[member] as usize;
        for entry in old.entries.offsets[cluster] as usize..old.entries.offsets[cluster + 1] as usize {
            hits[next] = old.entries.hits[entry];
            fractions[next] = old.entries.fractions[entry];
            next += 1;
        }
    }
}

#[cube]
fn locate_merged(
    hits: &Selection<'_>,
    old: &Shares<'_>,
    sets: &Sets<'_>,
    heads: &[u32],
    entries: &Entries<'_>,
    places: &mut RecordsMut<'_, Located>,
) {
    let (first, last) = members_of(sets, heads[ABSOLUTE_POS] as usize);
    if last - first == 1 {
        places.set(ABSOLUTE_POS, old.places.get(heads[ABSOLUTE_POS] as usize));
    } else {
        let mut place = Place::new();
        for entry in entries.offsets[ABSOLUTE_POS] as usize..entries.offsets[ABSOLUTE_POS + 1] as usize {
            add_to_place(hits, &mut place, entries.seeds[ABSOLUTE_POS], entries.hits[entry], entries.fractions[entry]);
        }
        set_place(hits, entries, places, ABSOLUTE_POS, place);
    }
}
