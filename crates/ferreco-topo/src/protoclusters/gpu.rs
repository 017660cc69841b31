//! The clusters of a run: how they are collected, looked into, and sorted.
//!
//! A stage that makes clusters writes a [`Header`] for each that it may make, and a loose list of [`Entries`]: members,
//! each with the index of a header as its *target*.

use ferreco_core::NONE;
use ferreco_core::prelude::*;
use ferreco_core::sort_key::{greater, key_tie};
use ferreco_gpu::{Bisection, Buffer, Grid, Groups, Result, Stream, launch};

use super::rules::{Member, naming_key, output_key};
use crate::event::gpu::{Run, bits_below};
use crate::significance::gpu::{RunCellsOnDevice, Slots, slot_at};

#[rule(device)]
pub struct Header {
    pub event: u32,
    /// `NONE`, until it is collected, for a cluster that did not grow from a seed.
    pub seed: u32,
    pub parent: u32,
}

#[rule(device)]
pub struct RunClusters<'a> {
    pub headers: Records<'a, Header>,
    /// Where each cluster's members start.
    pub offsets: &'a [u32],
    pub members: Records<'a, Member>,
    /// By member.
    pub cluster_of: &'a [u32],
}

pub struct Collected {
    pub clusters: RunClustersOnDevice,
    pub entry_of_member: Buffer<u32>,
    pub cluster_of_target: Buffer<u32>,
}

/// Finds a cell among the members of a cluster.
#[rule(device)]
pub struct MemberIndex<'a> {
    slots: Slots<'a>,
    /// By slot: one more than its member, or 0. It is empty for given clusters, which may overlap.
    member_of: &'a [u32],
}

/// Where a cluster's members are.
#[rule]
pub struct Extent {
    pub event: u32,
    pub first: u32,
    pub end: u32,
}

/// Clusters with the order of the output. A cluster's *rank* is its index in that order.
pub struct Sorted {
    pub clusters: RunClustersOnDevice,
    /// The cluster of each rank, and the rank of each cluster.
    pub order: Buffer<u32>,
    pub ranks: Buffer<u32>,
    /// The first rank of each event.
    pub event_offsets: Buffer<u32>,
}

/// Entries that are grouped by their targets, in which they keep their order.
pub struct Entries {
    headers: Buffer<Header>,
    loose: LooseOnDevice,
    pub by_target: Groups,
}

#[rule(device)]
struct Loose<'a> {
    members: Records<'a, Member>,
    /// The number of consecutive entries that stand for each member.
    copies: u32,
    targets: &'a [u32],
}

/// By target: where its entries start among all of them and among those that are kept, and the clusters before it.
#[rule(device)]
struct Kept<'a> {
    first_entry: &'a [u32],
    first_member: &'a [u32],
    cluster: &'a [u32],
}

impl Entries {
    /// Each member has so many `copies` among the entries. A target may be `NONE`.
    pub fn group(
        stream: &Stream,
        headers: &Buffer<Header>,
        members: &Buffer<Member>,
        copies: u32,
        targets: &Buffer<u32>,
    ) -> Result<Self> {
        let loose = LooseOnDevice { members: members.clone(), copies, targets: targets.clone() };
        Ok(Self { headers: headers.clone(), loose, by_target: stream.group(targets, headers.count())? })
    }

    /// Makes a cluster of each header that is the target of some entries, unless `is_kept` has a 0 for it.
    pub fn collect(self, stream: &Stream, is_kept: Option<&Buffer<u32>>) -> Result<Collected> {
        let Self { headers, loose, by_target: Groups { offsets, items } } = self;
        let is_kept = is_kept.cloned().map_or_else(|| stream.empty(0), Ok)?;
        let (sizes, is_used) = (stream.empty(headers.count())?, stream.empty(headers.count())?);
        launch!(stream, Grid::threads(headers.count()), find_used(offsets, is_kept, sizes, is_used))?;
        let (cluster, count) = stream.count("clusters", &is_used)?;
        let (first_member, members) = stream.count("members", &sizes)?;
        let kept = KeptOnDevice { first_entry: offsets, first_member, cluster };
        let out = RunClustersOnDevice {
            headers: stream.empty(count)?,
            offsets: stream.empty(count + 1)?,
            members: stream.empty(members)?,
            cluster_of: stream.empty(members)?,
        };
        let entry_of_member = stream.empty(members)?;
        let each_entry = Grid::threads(items.count());
        launch!(stream, each_entry, copy_member(items, loose, kept, out.members, out.cluster_of, entry_of_member))?;
        let each_header = Grid::threads(headers.count() + 1);
        launch!(stream, each_header, copy_header(headers, kept, out.members, out.headers, out.offsets))?;
        Ok(Collected { clusters: out, entry_of_member, cluster_of_target: kept.cluster })
    }
}

/// Sorts by event and then by the output's key.
pub fn sort(run: &Run, clusters: &RunClustersOnDevice, et: &Buffer<f32>) -> Result<Sorted> {
    let stream = run.stream;
    let count = clusters.headers.count();
    let cell_bits = bits_below(run.cells());
    let (keys, events) = (stream.empty(count)?, stream.empty(count)?);
    launch!(stream, Grid::threads(count), find_keys(clusters.headers, *et, cell_bits, keys, events))?;
    let Groups { offsets, items } = stream.group_sorted(&events, run.events.len(), &keys, u32::BITS + cell_bits)?;
    let ranks = stream.empty(count)?;
    launch!(stream, Grid::threads(count), invert(items, ranks))?;
    Ok(Sorted { clusters: clusters.clone(), order: items, ranks, event_offsets: offsets })
}

pub fn index_members(
    run: &Run,
    cells: &RunCellsOnDevice,
    clusters: &RunClustersOnDevice,
) -> Result<MemberIndexOnDevice> {
    let slots = cells.slots.clone();
    if run.is_given() {
        return Ok(MemberIndexOnDevice { slots, member_of: run.stream.empty(0)? });
    }
    let member_of = run.stream.zeros(cells.hits.energy.count())?;
    launch!(run.stream, Grid::threads(clusters.members.count()), index_member(clusters, slots, member_of))?;
    Ok(MemberIndexOnDevice { slots, member_of })
}

#[cube]
fn index_member(clusters: &RunClusters<'_>, slots: &Slots<'_>, member_of: &mut [u32]) {
    member_of[slot_of(clusters, slots, ABSOLUTE_POS) as usize] = ABSOLUTE_POS as u32 + 1u32;
}

/// That of the cluster that has this member.
#[cube]
pub fn extent_of(clusters: &RunClusters<'_>, member: usize) -> Extent {
    let cluster = clusters.cluster_of[member] as usize;
    let event = clusters.headers.get(cluster).event;
    Extent { event, first: clusters.offsets[cluster], end: clusters.offsets[cluster + 1] }
}

/// The index of a cell among the members, or `NONE` if the cluster lacks it.
#[allow(clippy::len_zero, reason = "kernels have no `is_empty`")]
#[cube]
pub fn find_member(clusters: &RunClusters<'_>, index: &MemberIndex<'_>, cluster: Extent, cell: u32) -> u32 {
    let mut member = NONE.runtime();
    if index.member_of.len() > 0 {
        let slot = slot_at(&index.slots, cluster.event, cell);
        if slot != NONE {
            let next = index.member_of[slot as usize];
            if (next > cluster.first) & (next <= cluster.end) {
                member = next - 1u32;
            }
        }
    } else {
        // The search leaves out the last member, so that it always ends on one.
        let mut search = Bisection::new(cluster.first as usize, cluster.end as usize - 1);
        while search.is_open() {
            let middle = search.middle();
            search.narrow(clusters.members.get(middle).cell < cell);
        }
        if clusters.members.get(search.found()).cell == cell {
            member = search.found() as u32;
        }
    }
    member
}

#[cube]
pub fn event_of(clusters: &RunClusters<'_>, member: usize) -> u32 {
    clusters.headers.get(clusters.cluster_of[member] as usize).event
}

#[cube]
pub fn slot_of(clusters: &RunClusters<'_>, slots: &Slots<'_>, member: usize) -> u32 {
    slot_at(slots, event_of(clusters, member), clusters.members.get(member).cell)
}

#[allow(clippy::len_zero, reason = "kernels have no `is_empty`")]
#[cube]
fn find_used(offsets: &[u32], is_kept: &[u32], sizes: &mut [u32], is_used: &mut [u32]) {
    let mut size = offsets[ABSOLUTE_POS + 1] - offsets[ABSOLUTE_POS];
    if is_kept.len() > 0 {
        size *= is_kept[ABSOLUTE_POS];
    }
    sizes[ABSOLUTE_POS] = size;
    is_used[ABSOLUTE_POS] = size.min(1u32);
}

#[cube]
fn copy_member(
    by_target: &[u32],
    loose: &Loose<'_>,
    kept: &Kept<'_>,
    members: &mut RecordsMut<'_, Member>,
    cluster_of: &mut [u32],
    entry_of_member: &mut [u32],
) {
    let entry = by_target[ABSOLUTE_POS];
    if loose.targets[entry as usize] != NONE {
        let target = loose.targets[entry as usize] as usize;
        if kept.cluster[target] < kept.cluster[target + 1] {
            let member = ABSOLUTE_POS - (kept.first_entry[target] - kept.first_member[target]) as usize;
            members.set(member, loose.members.get((entry / loose.copies) as usize));
            cluster_of[member] = kept.cluster[target];
            entry_of_member[member] = entry;
        }
    }
}

/// One more thread than there are targets writes the last offset.
#[cube]
fn copy_header(
    target_headers: Records<'_, Header>,
    kept: &Kept<'_>,
    members: Records<'_, Member>,
    headers: &mut RecordsMut<'_, Header>,
    offsets: &mut [u32],
) {
    let target = ABSOLUTE_POS;
    let cluster = kept.cluster[target] as usize;
    if target == target_headers.count() {
        offsets[cluster] = kept.first_member[target];
    } else if kept.first_member[target] < kept.first_member[target + 1] {
        let header = target_headers.get(target);
        let mut seed = header.seed;
        if seed == NONE {
            let mut best = 0u64;
            for member in kept.first_member[target]..kept.first_member[target + 1] {
                best = greater(best, naming_key(members.get(member as usize)));
            }
            seed = key_tie(best);
        }
        headers.set(cluster, Header { event: header.event, seed, parent: header.parent });
        offsets[cluster] = kept.first_member[target];
    }
}

/// The keys leave out the bits of the tie-break that no cell has.
#[cube]
fn find_keys(headers: Records<'_, Header>, et: &[f32], cell_bits: u32, keys: &mut [u64], events: &mut [u32]) {
    let header = headers.get(ABSOLUTE_POS);
    let key = output_key(et[ABSOLUTE_POS], header.seed);
    let cell_bits = cell_bits as u64;
    keys[ABSOLUTE_POS] = ((key >> 32u64) << cell_bits) | (key & ((1u64 << cell_bits) - 1u64));
    events[ABSOLUTE_POS] = header.event;
}

#[cube]
fn invert(order: &[u32], ranks: &mut [u32]) {
    ranks[order[ABSOLUTE_POS] as usize] = ABSOLUTE_POS as u32;
}
