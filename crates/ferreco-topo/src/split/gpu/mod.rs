//! Splits all clusters of a run at once. Each parent has a target for each child, and a last one for the remainder.
//! Member `m` makes the entries `2m` and `2m + 1`, of which the second has a target only if the cell is shared.

mod regrow;

use ferreco_core::math::space::vector;
use regrow::{RegrowthOnDevice, is_shared, regrow_parent};

use super::rules::{ChildSums, Shower, add_unshared, only_child_takes_all, shared_weights, shower, shower_scale};
use crate::prelude::gpu::*;

/// The threads of a block that regrows one parent. The number changes no result.
const THREADS_PER_PARENT: u32 = 64;

pub fn split(run: &Run, parents: &RunClustersOnDevice, maxima_before: &Buffer<u32>) -> Result<RunClustersOnDevice> {
    let Run { stream, tables, params, .. } = *run;
    let members = parents.members.count();
    let counts = stream.empty(parents.headers.count())?;
    launch!(stream, Grid::threads(counts.count()), count_targets(parents.offsets, *maxima_before, counts))?;
    let (first_targets, target_count) = stream.count("children", &counts)?;
    let headers = stream.empty(target_count)?;
    let entries = stream.empty(members * 2)?;
    launch!(stream, Grid::threads(members), make_entries(*parents, *maxima_before, first_targets, headers, entries))?;

    let state = RegrowthOnDevice {
        first_pass: stream.zeros(members)?,
        second_pass: stream.zeros(members)?,
        round: stream.zeros(members)?,
        queue: stream.empty(members)?,
        targets: stream.empty(members * 2)?,
    };
    let takes_all = only_child_takes_all(run.detector, run.is_given());
    launch!(
        stream,
        Grid::blocks(parents.headers.count(), THREADS_PER_PARENT),
        regrow_parent(*parents, tables.regrowing, *maxima_before, first_targets, takes_all, params.share, state)
    )?;

    let targets = state.targets;
    let Collected { clusters, entry_of_member, cluster_of_target } = collect(stream, &headers, &entries, &targets)?;
    let showers = stream.empty(clusters.headers.count())?;
    let each_child = Grid::threads(showers.count());
    launch!(stream, each_child, find_shower(clusters, entry_of_member, targets, tables.sites, params, showers))?;
    launch!(
        stream,
        Grid::threads(clusters.members.count()),
        share_cell(
            entry_of_member,
            targets,
            cluster_of_target,
            showers,
            tables.sites,
            tables.spacing,
            params,
            clusters.members
        )
    )?;
    Ok(clusters)
}

#[cube]
fn count_targets(offsets: &[u32], maxima_before: &[u32], counts: &mut [u32]) {
    let (first, end) = (offsets[ABSOLUTE_POS] as usize, offsets[ABSOLUTE_POS + 1] as usize);
    counts[ABSOLUTE_POS] = maxima_before[end] - maxima_before[first] + 1u32;
}

/// Also writes the headers: a maximum that of its child, and a parent's first member that of the remainder.
#[cube]
fn make_entries(
    parents: &RunClusters<'_>,
    maxima_before: &[u32],
    first_targets: &[u32],
    headers: &mut RecordsMut<'_, Header>,
    entries: &mut RecordsMut<'_, Member>,
) {
    let member = parents.members.get(ABSOLUTE_POS);
    entries.set(2 * ABSOLUTE_POS, member);
    entries.set(2 * ABSOLUTE_POS + 1, member);
    let parent = parents.cluster_of[ABSOLUTE_POS] as usize;
    let header = parents.headers.get(parent);
    let first = parents.offsets[parent] as usize;
    if maxima_before[ABSOLUTE_POS + 1] > maxima_before[ABSOLUTE_POS] {
        let target = first_targets[parent] + maxima_before[ABSOLUTE_POS] - maxima_before[first];
        headers.set(target as usize, Header { event: header.event, seed: member.cell, parent: header.parent });
    }
    if ABSOLUTE_POS == first {
        // The remainder of a parent without maxima is the parent itself, which keeps its seed.
        let remainder = first_targets[parent + 1] - 1u32;
        let seed = if remainder == first_targets[parent] { header.seed } else { NONE.runtime() };
        headers.set(remainder as usize, Header { event: header.event, seed, parent: header.parent });
    }
}

#[cube]
fn find_shower(
    children: &RunClusters<'_>,
    entry_of_member: &[u32],
    targets: &[u32],
    sites: Records<'_, Site>,
    params: Parameters,
    showers: &mut RecordsMut<'_, Shower>,
) {
    let mut sums = ChildSums { energy: 0.0f64, abs_energy: 0.0f64, weighted_position: vector(0.0f64, 0.0f64, 0.0f64) };
    for index in children.offsets[ABSOLUTE_POS] as usize..children.offsets[ABSOLUTE_POS + 1] as usize {
        if !is_shared(targets, entry_of_member[index] as usize / 2) {
            let member = children.members.get(index);
            sums = add_unshared(sums, member.energy, sites.get(member.cell as usize));
        }
    }
    showers.set(ABSOLUTE_POS, shower(sums, params));
}

#[cube]
#[allow(clippy::too_many_arguments)]
fn share_cell(
    entry_of_member: &[u32],
    targets: &[u32],
    cluster_of_target: &[u32],
    showers: Records<'_, Shower>,
    sites: Records<'_, Site>,
    spacing: &[f32],
    params: Parameters,
    members: &mut RecordsMut<'_, Member>,
) {
    let entry = entry_of_member[ABSOLUTE_POS] as usize;
    let in_parent = entry / 2;
    if is_shared(targets, in_parent) {
        let mut member = members.get(ABSOLUTE_POS);
        let first = showers.get(cluster_of_target[targets[2 * in_parent] as usize] as usize);
        let second = showers.get(cluster_of_target[targets[2 * in_parent + 1] as usize] as usize);
        let scale = shower_scale(member.cell, spacing, params);
        let (in_first, in_second) =
            shared_weights(member.weight, sites.get(member.cell as usize), first, second, scale);
        member.weight = if entry == 2 * in_parent { in_first } else { in_second };
        members.set(ABSOLUTE_POS, member);
    }
}
