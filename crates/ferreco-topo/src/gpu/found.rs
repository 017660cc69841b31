//! The clusters of a run: how they are collected, looked into, and ranked.

use ferreco_core::prelude::*;
use ferreco_gpu::{Buffer, Grid, Result, launch};

use super::field::{Field, FieldOnDevice, member_at};
use super::{NONE, Run, bits_below, row_of};
use crate::rules::cell::Member;
use crate::rules::split::naming_key;
use crate::rules::sums::greater;
use crate::rules::{key_tie, ordered};

#[rule(device)]
pub struct Head {
    pub event: u32,
    /// None, until it is collected, for a cluster that did not grow from a cell.
    pub seed: u32,
    pub parent: u32,
}

#[rule(device)]
pub struct Found<'a> {
    pub heads: Records<'a, Head>,
    /// Where each cluster's members start. They are in ascending order.
    pub offsets: &'a [u32],
    pub members: Records<'a, Member>,
    pub cluster_of: &'a [u32],
}

/// Clusters, and where they came from.
pub struct Collected {
    pub found: FoundOnDevice,
    /// The piece behind each member.
    pub pieces: Buffer<u32>,
    /// The cluster that each row became, unless it was empty.
    pub cluster_of_row: Buffer<u32>,
}

/// The order of the output.
pub struct Ranked {
    /// The cluster of each rank, and the reverse.
    pub order: Buffer<u32>,
    pub ranks: Buffer<u32>,
    /// The first rank of each event.
    pub event_offsets: Buffer<u32>,
    pub found: FoundOnDevice,
}

impl Run<'_> {
    /// Makes a cluster of each of the `heads` that has any `pieces`. Each piece names a row among those, or none.
    pub(super) fn collect(
        &self,
        heads: &Buffer<Head>,
        pieces: &Buffer<Member>,
        rows: &Buffer<u32>,
    ) -> Result<Collected> {
        let stream = self.stream;
        let (groups, is_used) = (stream.group(rows, heads.count())?, stream.empty::<u32>(heads.count())?);
        launch!(stream, Grid::threads(heads.count()), find_used(groups.offsets, is_used))?;
        let ((places, clusters), members) =
            (stream.count("clusters", &is_used)?, stream.total("members", &groups.offsets)?);
        let found = FoundOnDevice {
            heads: stream.empty(clusters)?,
            offsets: stream.empty(clusters + 1)?,
            members: stream.empty(members)?,
            cluster_of: stream.empty(members)?,
        };
        launch!(
            stream,
            Grid::threads(members),
            place_member(groups.items, *pieces, *rows, places, found.members, found.cluster_of)
        )?;
        launch!(
            stream,
            Grid::threads(heads.count() + 1),
            place_head(*heads, groups.offsets, places, found.members, found.heads, found.offsets)
        )?;
        Ok(Collected { found, pieces: groups.items, cluster_of_row: places })
    }

    pub(super) fn take_given(&self, field: &FieldOnDevice) -> Result<FoundOnDevice> {
        let (mut heads, mut offsets, mut cells, mut weights) = (Vec::new(), vec![0], Vec::new(), Vec::new());
        for (event, given) in (0..).zip(self.events.iter().filter_map(|event| event.given)) {
            for parent in 0..given.cells.len() {
                heads.push(Head { event, seed: given.seed.map_or(NONE, |seeds| seeds[parent]), parent: parent as u32 });
                cells.extend_from_slice(given.cells.row(parent));
                weights.extend_from_slice(given.weights.map_or(&[], |weights| weights.row(parent)));
                weights.resize(cells.len(), 1.0f32);
                offsets.push(cells.len() as u32);
            }
        }
        let stream = self.stream;
        let (heads, cells) = (stream.upload(&heads)?, stream.upload(&cells)?);
        let (offsets, weights) = (stream.upload(&offsets)?, stream.upload(&weights)?);
        let (order, pieces, rows) = (
            stream.sort(&cells, bits_below(self.cells()))?,
            stream.empty(cells.count())?,
            stream.empty(cells.count())?,
        );
        launch!(
            stream,
            Grid::threads(cells.count()),
            read_given(*field, heads, offsets, cells, weights, order, pieces, rows)
        )?;
        Ok(self.collect(&heads, &pieces, &rows)?.found)
    }

    /// Sorts by event, then by falling `et`, then by falling seed.
    pub(super) fn rank(&self, found: &FoundOnDevice, et: &Buffer<f32>) -> Result<Ranked> {
        let (stream, clusters) = (self.stream, found.heads.count());
        let (seeds, sizes, events, ranks) =
            (stream.empty(clusters)?, stream.empty(clusters)?, stream.empty(clusters)?, stream.empty(clusters)?);
        let counts = stream.zeros(self.events.len())?;
        launch!(stream, Grid::threads(clusters), find_keys(found.heads, *et, seeds, sizes, events, counts))?;
        let order = stream.sort_again(stream.sort(&seeds, bits_below(self.cells()))?, &sizes, u32::BITS)?;
        let order = stream.sort_again(order, &events, bits_below(self.events.len()))?;
        launch!(stream, Grid::threads(clusters), invert(order, ranks))?;
        Ok(Ranked { order, ranks, event_offsets: stream.scan(&counts)?, found: found.clone() })
    }
}

/// The place of a cell among the members, if the cluster has it.
#[cube]
pub fn find_member(found: &Found<'_>, cluster: usize, cell: u32) -> u32 {
    let mut low = found.offsets[cluster];
    let mut high = found.offsets[cluster + 1];
    while high - low > 1u32 {
        let middle = (low + high) / 2u32;
        if found.members.get(middle as usize).cell <= cell {
            low = middle;
        } else {
            high = middle;
        }
    }
    if found.members.get(low as usize).cell == cell { low } else { NONE.runtime() }
}

/// The first slot of a member's event.
#[cube]
pub fn first_slot(found: &Found<'_>, member: usize, cells: usize) -> usize {
    found.heads.get(found.cluster_of[member] as usize).event as usize * cells
}

#[cube]
fn find_used(offsets: &[u32], is_used: &mut [u32]) {
    is_used[ABSOLUTE_POS] = (offsets[ABSOLUTE_POS + 1] - offsets[ABSOLUTE_POS]).min(1u32);
}

#[cube]
fn place_member(
    order: &[u32],
    pieces: Records<'_, Member>,
    rows: &[u32],
    places: &[u32],
    members: &mut RecordsMut<'_, Member>,
    cluster_of: &mut [u32],
) {
    let piece = order[ABSOLUTE_POS] as usize;
    members.set(ABSOLUTE_POS, pieces.get(piece));
    cluster_of[ABSOLUTE_POS] = places[rows[piece] as usize];
}

#[cube]
fn place_head(
    row_heads: Records<'_, Head>,
    row_offsets: &[u32],
    places: &[u32],
    members: Records<'_, Member>,
    heads: &mut RecordsMut<'_, Head>,
    offsets: &mut [u32],
) {
    let (row, cluster) = (ABSOLUTE_POS, places[ABSOLUTE_POS] as usize);
    if row == row_heads.count() {
        offsets[cluster] = row_offsets[row];
    } else if row_offsets[row] < row_offsets[row + 1] {
        let head = row_heads.get(row);
        let mut best = head.seed as u64;
        if head.seed == NONE {
            for member in row_offsets[row]..row_offsets[row + 1] {
                best = greater(best, naming_key(members.get(member as usize)));
            }
        }
        heads.set(cluster, Head { event: head.event, seed: key_tie(best), parent: head.parent });
        offsets[cluster] = row_offsets[row];
    }
}

#[cube]
fn read_given(
    field: &Field<'_>,
    heads: Records<'_, Head>,
    offsets: &[u32],
    cells: &[u32],
    weights: &[f32],
    order: &[u32],
    pieces: &mut RecordsMut<'_, Member>,
    rows: &mut [u32],
) {
    let entry = order[ABSOLUTE_POS] as usize;
    let row = row_of(offsets, entry);
    let slot = heads.get(row).event as usize * field.kinds.len() + cells[entry] as usize;
    pieces.set(ABSOLUTE_POS, member_at(field, slot, weights[entry]));
    rows[ABSOLUTE_POS] = row as u32;
}

#[cube]
fn find_keys(
    heads: Records<'_, Head>,
    et: &[f32],
    seeds: &mut [u32],
    sizes: &mut [u32],
    events: &mut [u32],
    counts: &mut [Atomic<u32>],
) {
    let head = heads.get(ABSOLUTE_POS);
    seeds[ABSOLUTE_POS] = !head.seed;
    sizes[ABSOLUTE_POS] = !ordered(et[ABSOLUTE_POS]);
    events[ABSOLUTE_POS] = head.event;
    counts[head.event as usize].fetch_add(1u32);
}

#[cube]
fn invert(order: &[u32], ranks: &mut [u32]) {
    ranks[order[ABSOLUTE_POS] as usize] = ABSOLUTE_POS as u32;
}
