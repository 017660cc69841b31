//! Lists which part of which hit each cluster has, and locates the clusters.

use ferreco_core::prelude::*;
use ferreco_gpu::{Grid, Result, Stream, launch};

use super::NONE;
use super::connect::TopoClusters;
use super::fit::{Fitted, FittedOnDevice, entry_at, fraction_of};
use super::layout::{BLOCK, Layout, LayoutOnDevice, pull_at, pull_turns};
use super::select::{Selection, SelectionOnDevice, hit_at};
use crate::rules::{self, Place, Point, ShowerPlace, Totals};

/// The (hit, fraction) entries of each cluster.
#[rule(device)]
pub struct Entries<'a> {
    /// By cluster: the seed's hit.
    pub seeds: &'a [u32],
    pub offsets: &'a [u32],
    pub hits: &'a [u32],
    pub fractions: &'a [f32],
}

#[rule(device)]
pub struct Located {
    pub position: Point,
    pub depth: f32,
}

/// The clusters of a batch.
#[rule(device)]
pub struct Shares<'a> {
    /// Where each event's clusters start, and where the last one's end.
    pub first_cluster: &'a [u32],
    pub entries: Entries<'a>,
    pub places: Records<'a, Located>,
}

pub fn collect(
    stream: &Stream,
    hits: &SelectionOnDevice,
    topos: &TopoClusters,
    layout: &LayoutOnDevice,
    fitted: &FittedOnDevice,
) -> Result<SharesOnDevice> {
    let (pairs, clusters, cluster_of) = (layout.pair_seeds.count(), topos.clusters, &topos.cluster_of);
    let (kept, sizes, seeds) = (stream.empty::<u32>(pairs)?, stream.empty::<u32>(clusters)?, stream.empty(clusters)?);
    launch!(stream, Grid::threads(pairs), count_kept(hits, layout, fitted, kept))?;
    let before = stream.scan(&kept)?;
    launch!(stream, Grid::threads(clusters), size_clusters(hits, layout, cluster_of, before, seeds, sizes))?;
    let (offsets, count) = stream.count("pf entries", &sizes)?;
    let (members, fractions) = (stream.empty(count)?, stream.empty(count)?);
    if !hits.tables.options.share_seeds {
        launch!(stream, Grid::threads(clusters), write_seeds(seeds, offsets, members, fractions))?;
    }
    launch!(
        stream,
        Grid::threads(pairs),
        write_kept(hits, layout, fitted, cluster_of, before, offsets, members, fractions)
    )?;
    let (entries, places) = (EntriesOnDevice { seeds, offsets, hits: members, fractions }, stream.empty(clusters)?);
    launch!(stream, Grid::threads(clusters), locate(hits, layout, fitted, cluster_of, entries, places))?;
    Ok(SharesOnDevice { first_cluster: topos.first_cluster.clone(), entries, places })
}

#[cube]
fn count_kept(hits: &Selection<'_>, layout: &Layout<'_>, fitted: &Fitted<'_>, kept: &mut [u32]) {
    let estimate = fitted.estimates.get(layout.pair_seeds[ABSOLUTE_POS] as usize);
    let mut count = 0u32;
    for lane in 0..BLOCK {
        let (_, fraction) = entry_at(hits, layout, fitted.per_total, estimate, ABSOLUTE_POS as u32 * BLOCK + lane);
        count += (fraction > 0.0f32) as u32;
    }
    kept[ABSOLUTE_POS] = count;
}

#[cube]
fn size_clusters(
    hits: &Selection<'_>,
    layout: &Layout<'_>,
    cluster_of: &[u32],
    before: &[u32],
    seeds: &mut [u32],
    sizes: &mut [u32],
) {
    let seed = layout.seeds.get(ABSOLUTE_POS).hit;
    let kept = before[layout.first_pair[ABSOLUTE_POS + 1] as usize] - before[layout.first_pair[ABSOLUTE_POS] as usize];
    seeds[cluster_of[seed as usize] as usize] = seed;
    sizes[cluster_of[seed as usize] as usize] = kept + 1 - hits.tables.options.share_seeds as u32;
}

#[cube]
fn write_seeds(seeds: &[u32], offsets: &[u32], members: &mut [u32], fractions: &mut [f32]) {
    members[offsets[ABSOLUTE_POS] as usize] = seeds[ABSOLUTE_POS];
    fractions[offsets[ABSOLUTE_POS] as usize] = 1.0f32;
}

#[cube]
#[allow(clippy::too_many_arguments)]
fn write_kept(
    hits: &Selection<'_>,
    layout: &Layout<'_>,
    fitted: &Fitted<'_>,
    cluster_of: &[u32],
    before: &[u32],
    offsets: &[u32],
    members: &mut [u32],
    fractions: &mut [f32],
) {
    let seed = layout.pair_seeds[ABSOLUTE_POS] as usize;
    let (estimate, cluster) = (fitted.estimates.get(seed), cluster_of[layout.seeds.get(seed).hit as usize] as usize);
    // The pairs fill the end of their cluster's entries.
    let mut next =
        (offsets[cluster + 1] - (before[layout.first_pair[seed + 1] as usize] - before[ABSOLUTE_POS])) as usize;
    for lane in 0..BLOCK {
        let (hit, fraction) = entry_at(hits, layout, fitted.per_total, estimate, ABSOLUTE_POS as u32 * BLOCK + lane);
        if fraction > 0.0f32 {
            members[next] = hit;
            fractions[next] = fraction;
            next += 1;
        }
    }
}

#[cube]
fn locate(
    hits: &Selection<'_>,
    layout: &Layout<'_>,
    fitted: &Fitted<'_>,
    cluster_of: &[u32],
    entries: &Entries<'_>,
    places: &mut RecordsMut<'_, Located>,
) {
    let (seed, estimate) = (layout.seeds.get(ABSOLUTE_POS), fitted.estimates.get(ABSOLUTE_POS));
    let (part, options) = (layout.spots.parts.get(seed.part as usize), hits.tables.options);
    let mut place = Place::new();
    add_to_place(hits, &mut place, seed.hit, seed.hit, rules::own_fraction(options.share_seeds));
    for turn in 0..pull_turns(hits, part, seed.hit) {
        let spot = pull_at(hits, &layout.spots, part, seed.hit, turn);
        if spot != NONE {
            let fraction = fraction_of(layout, fitted.per_total, part.shower, estimate, spot);
            let reported = rules::reported_fraction(fraction, options.least_fraction);
            add_to_place(hits, &mut place, seed.hit, layout.spots.all.get(spot as usize).hit, reported);
        }
    }
    set_place(hits, entries, places, cluster_of[seed.hit as usize] as usize, place);
}

#[cube]
pub fn add_to_place(hits: &Selection<'_>, place: &mut Place, seed: u32, index: u32, fraction: f32) {
    let hit = hit_at(hits, index);
    let weight = rules::position_weight(fraction, hit.significance(), hits.tables.options.least_position_fraction);
    place.add(weight, hit.cell, hit_at(hits, seed).cell);
}

#[cube]
pub fn totals_of(hits: &Selection<'_>, entries: &Entries<'_>, cluster: usize) -> Totals {
    let mut totals = Totals::new(entries.seeds[cluster]);
    for entry in entries.offsets[cluster] as usize..entries.offsets[cluster + 1] as usize {
        totals.add(entries.hits[entry], hit_at(hits, entries.hits[entry]), entries.fractions[entry]);
    }
    totals
}

/// Stores a cluster's position and depth, given its sums at the front faces.
#[cube]
pub fn set_place(
    hits: &Selection<'_>,
    entries: &Entries<'_>,
    places: &mut RecordsMut<'_, Located>,
    cluster: usize,
    front: Place,
) {
    let (seed, options, axes) = (hit_at(hits, entries.seeds[cluster]).cell, hits.tables.options, hits.tables.axes);
    let depth = front.depth(seed, options.least_position_weight);
    if options.correct_depth {
        let totals = totals_of(hits, entries, cluster);
        let mut place =
            ShowerPlace::new(seed, hit_at(hits, totals.leader).cell, totals.energy(), axes, options.crystal);
        for entry in entries.offsets[cluster] as usize..entries.offsets[cluster + 1] as usize {
            place.add(hit_at(hits, entries.hits[entry]), entries.fractions[entry], axes);
        }
        places.set(cluster, Located { position: seed.position.plus(place.offset()), depth });
    } else {
        let position = seed.position.plus(front.centroid.mean(options.least_position_weight));
        places.set(cluster, Located { position, depth });
    }
}
