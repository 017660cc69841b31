//! The local maxima of a run's clusters.

use super::rules::{are_in_line, is_candidate, may_be_maximum, may_be_vetoed, overshadows, veto_key, vetoes};
use crate::prelude::gpu::*;
use crate::protoclusters::rules::naming_key;

/// The cells in the towers of each event, in a list that starts at the event's first slot.
#[rule(device)]
pub struct TowerQueues<'a> {
    is_queued: &'a mut [Atomic<u32>],
    cells: &'a mut [u32],
    /// By event.
    lengths: &'a mut [Atomic<u32>],
}

/// For each member, the number of maxima before it; and last the number of all.
pub fn find(run: &Run, clusters: &RunClustersOnDevice) -> Result<Buffer<u32>> {
    let Run { stream, tables, params, .. } = *run;
    let members = clusters.members.count();
    let each_member = Grid::threads(members);
    let keys = stream.empty(members)?;
    let is_maximum = stream.empty(members)?;
    launch!(
        stream,
        each_member,
        find_candidate(*clusters, tables.splitting, tables.low_flags, params, keys, is_maximum)
    )?;
    let has_secondaries = !run.detector.links.outward.is_empty();
    for steps in [&tables.outward, &tables.inward].into_iter().filter(|_| has_secondaries) {
        let best = stream.zeros(run.slots())?;
        let queues = TowerQueuesOnDevice {
            is_queued: stream.zeros(run.slots())?,
            cells: stream.empty(run.slots())?,
            lengths: stream.zeros(run.events.len())?,
        };
        launch!(stream, each_member, start_tower(*clusters, keys, run.cells(), best, queues))?;
        launch!(stream, run.each_event(), list_towers(*steps, queues))?;
        launch!(stream, run.each_event(), search_towers(*steps, queues.cells, queues.lengths, best))?;
        launch!(stream, each_member, veto(*clusters, keys, run.cells(), best, is_maximum))?;
    }
    if params.separation == 0.0 {
        return stream.scan(&is_maximum);
    }
    let is_kept = stream.empty(members)?;
    launch!(
        stream,
        each_member,
        drop_if_in_line(*clusters, is_maximum, tables.sites, tables.spacing, params, is_kept)
    )?;
    stream.scan(&is_kept)
}

#[cube]
fn drop_if_in_line(
    clusters: &RunClusters<'_>,
    is_maximum: &[u32],
    sites: Records<'_, Site>,
    spacing: &[f32],
    params: Parameters,
    is_kept: &mut [u32],
) {
    is_kept[ABSOLUTE_POS] = is_maximum[ABSOLUTE_POS];
    if is_maximum[ABSOLUTE_POS] == 1u32 {
        let own = clusters.members.get(ABSOLUTE_POS);
        let cluster = clusters.cluster_of[ABSOLUTE_POS] as usize;
        for index in clusters.offsets[cluster] as usize..clusters.offsets[cluster + 1] as usize {
            if is_maximum[index] == 1u32 {
                let other = clusters.members.get(index);
                let in_line =
                    are_in_line(sites.get(other.cell as usize), sites.get(own.cell as usize), spacing, params);
                if in_line & (naming_key(other) > naming_key(own)) {
                    is_kept[ABSOLUTE_POS] = 0u32;
                }
            }
        }
    }
}

/// A member that is no candidate gets the key 0.
#[cube]
fn find_candidate(
    clusters: &RunClusters<'_>,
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
        for link in links.offsets[cell]..links.offsets[cell + 1] {
            let index = find_member(clusters, clusters.cluster_of[ABSOLUTE_POS] as usize, links.cells[link as usize]);
            if index != NONE {
                let other = clusters.members.get(index as usize);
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

#[cube]
fn enqueue(queues: &mut TowerQueues<'_>, event: usize, cell: u32, cells: usize) {
    if queues.is_queued[event * cells + cell as usize].fetch_max(1u32) == 0u32 {
        let index = queues.lengths[event].fetch_add(1u32) as usize;
        queues.cells[event * cells + index] = cell;
    }
}

/// Gives each candidate's slot its key, and starts a tower at each one that can be vetoed.
#[cube]
fn start_tower(clusters: &RunClusters<'_>, keys: &[u64], cells: usize, best: &mut [u64], queues: &mut TowerQueues<'_>) {
    let key = keys[ABSOLUTE_POS];
    if key != 0u64 {
        let slot = slot_of(clusters, ABSOLUTE_POS, cells);
        best[slot] = key;
        if may_be_vetoed(key) {
            enqueue(queues, slot / cells, (slot % cells) as u32, cells);
        }
    }
}

/// A block queues every cell of one event's towers.
#[cube]
fn list_towers(steps: &Adjacency<'_>, queues: &mut TowerQueues<'_>) {
    let cells = steps.offsets.len() - 1;
    let mut start = 0u32;
    loop {
        sync_storage();
        let end = queues.lengths[CUBE_POS].load();
        sync_storage();
        if start == end {
            break;
        }
        for item in range_stepped(start + UNIT_POS, end, CUBE_DIM) {
            let cell = queues.cells[CUBE_POS * cells + item as usize] as usize;
            for step in steps.offsets[cell]..steps.offsets[cell + 1] {
                enqueue(queues, CUBE_POS, steps.cells[step as usize], cells);
            }
        }
        start = end;
    }
}

/// A block passes keys back along one event's towers, until each queued slot has the largest that lies ahead of it.
#[cube]
fn search_towers(steps: &Adjacency<'_>, queue: &[u32], queued: &[u32], best: &mut [Atomic<u64>]) {
    let first_slot = CUBE_POS * (steps.offsets.len() - 1);
    let last_change = Shared::<[Atomic<u32>]>::new_slice(1usize);
    last_change[0].store(0u32);
    let mut pass = 0u32;
    loop {
        sync_storage();
        let is_settled = last_change[0].load() != pass;
        sync_cube();
        if is_settled {
            break;
        }
        pass += 1u32;
        for item in range_stepped(UNIT_POS, queued[CUBE_POS], CUBE_DIM) {
            let cell = queue[first_slot + item as usize] as usize;
            for step in steps.offsets[cell]..steps.offsets[cell + 1] {
                let ahead = best[first_slot + steps.cells[step as usize] as usize].load();
                if ahead > best[first_slot + cell].load() {
                    best[first_slot + cell].store(ahead);
                    last_change[0].store(pass);
                }
            }
        }
    }
}

#[cube]
fn veto(clusters: &RunClusters<'_>, keys: &[u64], cells: usize, best: &[u64], is_maximum: &mut [u32]) {
    if vetoes(best[slot_of(clusters, ABSOLUTE_POS, cells)], keys[ABSOLUTE_POS]) {
        is_maximum[ABSOLUTE_POS] = 0u32;
    }
}
