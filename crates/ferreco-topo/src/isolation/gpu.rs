//! The isolation of a run's clusters, with a thread for each member.

use super::rules::{IsolationSums, add_perimeter, isolation, owner_key};
use crate::config::moments::index::ISOLATION;
use crate::detector::site::sampling;
use crate::moments::gpu::{RunMoments, RunSamplings};
use crate::prelude::gpu::*;
use crate::significance::gpu::{RunCellsOnDevice, Slots, slot_at};

#[rule(device)]
pub struct Ownership<'a> {
    slots: Slots<'a>,
    /// By slot: one more than the key of its owner, or 0.
    keys: &'a [u32],
    /// By cluster.
    ranks: &'a [u32],
}

pub fn compute(run: &Run, cells: &RunCellsOnDevice, sorted: &Sorted, moments: &RunMoments) -> Result<()> {
    let Run { stream, tables, .. } = *run;
    let Sorted { clusters, ranks, .. } = sorted;
    let each_member = Grid::threads(clusters.members.count());
    let keys = stream.zeros(cells.hits.energy.count())?;
    let owners = OwnershipOnDevice { slots: cells.slots.clone(), keys, ranks: ranks.clone() };
    launch!(stream, each_member, find_owner(*clusters, *ranks, cells.slots, owners.keys))?;
    // For each sampling of each cluster: the cells of its perimeter, and the clustered ones among those.
    let tallies = stream.zeros(moments.samplings.sums.count() * 2)?;
    launch!(
        stream,
        each_member,
        count_perimeter(
            *clusters,
            moments.samplings,
            owners,
            tables.surroundings,
            tables.surrounded,
            tables.sites,
            tallies
        )
    )?;
    launch!(stream, Grid::threads(moments.clusters), average(moments.samplings, tallies, moments.row(ISOLATION)))
}

#[cube]
fn find_owner(clusters: &RunClusters<'_>, ranks: &[u32], slots: &Slots<'_>, keys: &mut [Atomic<u32>]) {
    let rank = ranks[clusters.cluster_of[ABSOLUTE_POS] as usize];
    let key = owner_key(clusters.members.get(ABSOLUTE_POS).weight, rank, ranks.len() as u32);
    keys[slot_of(clusters, slots, ABSOLUTE_POS) as usize].fetch_max(key + 1u32);
}

#[cube]
fn key_at(owners: &Ownership<'_>, event: u32, cell: u32) -> u32 {
    let slot = slot_at(&owners.slots, event, cell);
    let mut key = 0u32;
    if slot != NONE {
        key = owners.keys[slot as usize];
    }
    key
}

/// A cluster has two keys: one for a small weight, and one for a large.
#[cube]
fn is_own(owners: &Ownership<'_>, rank: u32, key: u32) -> bool {
    let count = owners.ranks.len() as u32;
    (key == owner_key(0.0f32, rank, count) + 1u32) | (key == owner_key(1.0f32, rank, count) + 1u32)
}

/// A cell of the perimeter is counted by the first of the cluster's own cells that it is a neighbour of.
#[cube]
fn count_perimeter(
    clusters: &RunClusters<'_>,
    samplings: &RunSamplings<'_>,
    owners: &Ownership<'_>,
    surroundings: &Adjacency<'_>,
    surrounded: &Adjacency<'_>,
    sites: Records<'_, Site>,
    tallies: &mut [Atomic<u32>],
) {
    let cell = clusters.members.get(ABSOLUTE_POS).cell;
    let cluster = clusters.cluster_of[ABSOLUTE_POS] as usize;
    let event = event_of(clusters, ABSOLUTE_POS);
    let rank = owners.ranks[cluster];
    if is_own(owners, rank, key_at(owners, event, cell)) {
        for link in surroundings.offsets[cell as usize]..surroundings.offsets[cell as usize + 1] {
            let other = surroundings.cells[link as usize];
            let key = key_at(owners, event, other);
            if !is_own(owners, rank, key) {
                let mut back = surrounded.offsets[other as usize] as usize;
                while !is_own(owners, rank, key_at(owners, event, surrounded.cells[back])) {
                    back += 1;
                }
                if surrounded.cells[back] == cell {
                    tally(samplings, cluster, sampling(sites.get(other as usize).flags), key != 0u32, &*tallies);
                }
            }
        }
    }
}

#[cube]
fn tally(samplings: &RunSamplings<'_>, cluster: usize, sampling: u32, is_clustered: bool, tallies: &[Atomic<u32>]) {
    for group in samplings.offsets[cluster] as usize..samplings.offsets[cluster + 1] as usize {
        if samplings.samplings[group] == sampling {
            tallies[2 * group].fetch_add(1u32);
            if is_clustered {
                tallies[2 * group + 1].fetch_add(1u32);
            }
        }
    }
}

#[cube]
fn average(samplings: &RunSamplings<'_>, tallies: &[u32], values: &mut [f32]) {
    let mut sums = IsolationSums { energy: 0.0f64, free_energy: 0.0f64 };
    for group in samplings.offsets[ABSOLUTE_POS] as usize..samplings.offsets[ABSOLUTE_POS + 1] as usize {
        sums = add_perimeter(
            sums,
            samplings.sums.get(group).kinematics.energy,
            tallies[2 * group],
            tallies[2 * group + 1],
        );
    }
    values[ABSOLUTE_POS] = isolation(sums);
}
