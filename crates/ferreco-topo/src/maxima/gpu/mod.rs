//! The local maxima of a run's clusters.

mod towers;

use ferreco_gpu::first_not_below;

use super::rules::{are_in_line, is_candidate, may_be_maximum, overshadows, veto_key};
use crate::prelude::gpu::*;
use crate::protoclusters::rules::naming_key;

/// For each member, the number of maxima before it; and last the number of all.
pub fn find(run: &Run, clusters: &RunClustersOnDevice, index: &MemberIndexOnDevice) -> Result<Buffer<u32>> {
    let Run { stream, tables, params, .. } = *run;
    let members = clusters.members.count();
    let each_member = Grid::threads(members);
    let keys = stream.empty(members)?;
    let is_maximum = stream.empty(members)?;
    launch!(
        stream,
        each_member,
        find_candidate(*clusters, index, tables.splitting, tables.low_flags, params, keys, is_maximum)
    )?;
    if !run.detector.links.outward.is_empty() {
        towers::veto(run, clusters, &keys, &is_maximum)?;
    }
    if params.separation == 0.0 {
        return stream.scan(&is_maximum);
    }
    let maxima = stream.select("maxima", &is_maximum)?;
    launch!(
        stream,
        Grid::threads(maxima.count()),
        drop_if_in_line(*clusters, maxima, tables.sites, tables.spacing, params, is_maximum)
    )?;
    stream.scan(&is_maximum)
}

#[cube]
fn drop_if_in_line(
    clusters: &RunClusters<'_>,
    maxima: &[u32],
    sites: Records<'_, Site>,
    spacing: &[f32],
    params: Parameters,
    is_maximum: &mut [u32],
) {
    let index = maxima[ABSOLUTE_POS] as usize;
    let own = clusters.members.get(index);
    let cluster = extent_of(clusters, index);
    for maximum in first_not_below(maxima, cluster.first as usize)..first_not_below(maxima, cluster.end as usize) {
        let other = clusters.members.get(maxima[maximum] as usize);
        if naming_key(other) > naming_key(own)
            && are_in_line(sites.get(other.cell as usize), sites.get(own.cell as usize), spacing, params)
        {
            is_maximum[index] = 0u32;
            break;
        }
    }
}

/// A member that is no candidate gets the key 0.
#[cube]
fn find_candidate(
    clusters: &RunClusters<'_>,
    index: &MemberIndex<'_>,
    links: &Adjacency<'_>,
    flags: &[u8],
    params: Parameters,
    keys: &mut [u64],
    is_maximum: &mut [u32],
) {
    let member = clusters.members.get(ABSOLUTE_POS);
    keys[ABSOLUTE_POS] = 0u64;
    is_maximum[ABSOLUTE_POS] = 0u32;
    if may_be_maximum(member.energy, params) {
        let cell = member.cell as usize;
        let own_flags = flags[cell] as u32;
        let mut neighbours = 0u32;
        let mut is_overshadowed = false;
        let cluster = extent_of(clusters, ABSOLUTE_POS);
        for link in links.offsets[cell]..links.offsets[cell + 1] {
            let found = find_member(clusters, index, cluster, links.cells[link as usize]);
            if found != NONE {
                let other = clusters.members.get(found as usize);
                is_overshadowed |= overshadows(other, flags[other.cell as usize] as u32, member, own_flags, params);
                neighbours += 1u32;
            }
        }
        if !is_overshadowed & is_candidate(member, own_flags, neighbours, params) {
            keys[ABSOLUTE_POS] = veto_key(member, own_flags);
            is_maximum[ABSOLUTE_POS] = 1u32;
        }
    }
}
