//! Splits all clusters of a run at once. Each parent has a target for each child, and a last one for the remainder.
//! Member `m` makes the entries `2m` and `2m + 1`, of which the second has a target only if the cell is shared.

mod regrow;

use ferreco_core::math::space::vector;
use regrow::{is_shared, regrow};

use super::rules::{ChildSums, Shower, add_unshared, shared_weights, shower, shower_scale};
use crate::moments::gpu::own_column;
use crate::moments::rules::at;
use crate::prelude::gpu::*;

/// The numbers in [`ChildSums`].
const CHILD_SUMS: usize = 5;

pub fn split(
    run: &Run,
    parents: &RunClustersOnDevice,
    index: &MemberIndexOnDevice,
    maxima_before: &Buffer<u32>,
) -> Result<RunClustersOnDevice> {
    let Run { stream, tables, params, .. } = *run;
    let members = parents.members.count();
    let counts = stream.empty(parents.headers.count())?;
    launch!(stream, Grid::threads(counts.count()), count_targets(parents.offsets, *maxima_before, counts))?;
    let (first_targets, target_count) = stream.count("children", &counts)?;
    let headers = stream.empty(target_count)?;
    launch!(stream, Grid::threads(members), make_headers(*parents, *maxima_before, first_targets, headers))?;
    let targets = regrow(run, parents, index, maxima_before, &first_targets)?;

    let entries = Entries::group(stream, &headers, &parents.members, 2, &targets)?;
    let Collected { clusters, entry_of_member, cluster_of_target } = entries.collect(stream, None)?;
    let children = clusters.headers.count();
    let terms = stream.empty(clusters.members.count() * CHILD_SUMS)?;
    let each_member = Grid::threads(clusters.members.count());
    launch!(stream, each_member, list_child_terms(clusters.members, entry_of_member, targets, tables.sites, terms))?;
    let sums = stream.sum_rows(children, &clusters.offsets, &terms, CHILD_SUMS)?;
    let showers = stream.empty(children)?;
    launch!(stream, Grid::threads(children), find_shower(sums, params, showers))?;
    launch!(
        stream,
        each_member,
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

/// A maximum writes the header of its child, and a parent's first member that of the remainder.
#[cube]
fn make_headers(
    parents: &RunClusters<'_>,
    maxima_before: &[u32],
    first_targets: &[u32],
    headers: &mut RecordsMut<'_, Header>,
) {
    let member = parents.members.get(ABSOLUTE_POS);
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

/// A shared member adds zeros, which changes no sum.
#[cube]
fn list_child_terms(
    members: Records<'_, Member>,
    entry_of_member: &[u32],
    targets: &[u32],
    sites: Records<'_, Site>,
    terms: &mut [f64],
) {
    let mut own = ChildSums { energy: 0.0f64, abs_energy: 0.0f64, weighted_position: vector(0.0f64, 0.0f64, 0.0f64) };
    if !is_shared(targets, entry_of_member[ABSOLUTE_POS] as usize / 2) {
        let member = members.get(ABSOLUTE_POS);
        own = add_unshared(own, member.energy, sites.get(member.cell as usize));
    }
    let column = own_column(members.count());
    terms[at(column, 0usize)] = own.energy;
    terms[at(column, 1usize)] = own.abs_energy;
    terms[at(column, 2usize)] = own.weighted_position.x;
    terms[at(column, 3usize)] = own.weighted_position.y;
    terms[at(column, 4usize)] = own.weighted_position.z;
}

#[cube]
fn find_shower(sums: &[f64], params: Parameters, showers: &mut RecordsMut<'_, Shower>) {
    let column = own_column(showers.count());
    let weighted_position = vector(sums[at(column, 2usize)], sums[at(column, 3usize)], sums[at(column, 4usize)]);
    let own = ChildSums { energy: sums[at(column, 0usize)], abs_energy: sums[at(column, 1usize)], weighted_position };
    showers.set(ABSOLUTE_POS, shower(own, params));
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
