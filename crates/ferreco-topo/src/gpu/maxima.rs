//! The local maxima of each cluster.

use ferreco_core::prelude::*;
use ferreco_gpu::{Buffer, Grid, Result, launch};

use super::constants::Lists;
use super::found::{Found, FoundOnDevice, find_member, first_slot};
use super::{NONE, Run};
use crate::rules::Parameters;
use crate::rules::split::{is_candidate, may_peak, overshadows, peak_value, veto_rank};

impl Run<'_> {
    /// For each member, the number of maxima before it; and last the number of all.
    pub(super) fn find_maxima(&self, found: &FoundOnDevice) -> Result<Buffer<u32>> {
        let (stream, constants, members) = (self.stream, self.constants, found.members.count());
        let (ranks, is_maximum, each_member) = (stream.empty(members)?, stream.empty(members)?, Grid::threads(members));
        launch!(
            stream,
            each_member,
            find_candidate(*found, constants.splitting, constants.kinds, self.detector.parameters, ranks, is_maximum)
        )?;
        for steps in constants.columns.iter().filter(|_| !self.detector.links.outward.is_empty()) {
            let (best, is_queued) = (stream.zeros(self.slots())?, stream.zeros(self.slots())?);
            let (queue, queued) = (stream.empty(self.slots())?, stream.zeros(self.events.len())?);
            launch!(stream, each_member, post_candidate(*found, ranks, self.cells(), best, is_queued, queue, queued))?;
            launch!(stream, self.each_event(), list_columns(*steps, is_queued, queue, queued))?;
            launch!(stream, self.each_event(), search_columns(*steps, queue, queued, best))?;
            launch!(stream, each_member, veto(*found, ranks, self.cells(), best, is_maximum))?;
        }
        stream.scan(&is_maximum)
    }
}

/// A member that is no candidate gets the rank 0.
#[cube]
fn find_candidate(
    found: &Found<'_>,
    links: &Lists<'_>,
    kinds: &[u8],
    with: Parameters,
    ranks: &mut [u64],
    is_maximum: &mut [u32],
) {
    let (member, cluster) = (found.members.get(ABSOLUTE_POS), found.cluster_of[ABSOLUTE_POS] as usize);
    ranks[ABSOLUTE_POS] = 0u64;
    is_maximum[ABSOLUTE_POS] = 0u32;
    if may_peak(member.energy, with) {
        let (cell, traits) = (member.cell as usize, kinds[member.cell as usize] as u32);
        let value = peak_value(member, traits, with);
        let mut neighbours = 0u32;
        let mut is_overshadowed = false;
        for link in links.offsets[cell]..links.offsets[cell + 1] {
            let place = find_member(found, cluster, links.cells[link as usize]);
            if place != NONE {
                let other = found.members.get(place as usize);
                let theirs = kinds[other.cell as usize] as u32;
                is_overshadowed |= overshadows(peak_value(other, theirs, with), theirs, value, traits);
                neighbours += 1u32;
            }
        }
        if !is_overshadowed & is_candidate(value, neighbours, with) {
            ranks[ABSOLUTE_POS] = veto_rank(member, traits);
            is_maximum[ABSOLUTE_POS] = 1u32;
        }
    }
}

#[cube]
fn enqueue(
    cell: u32,
    event: usize,
    cells: usize,
    is_queued: &[Atomic<u32>],
    queue: &mut [u32],
    queued: &[Atomic<u32>],
) {
    if is_queued[event * cells + cell as usize].fetch_max(1u32) == 0u32 {
        queue[event * cells + queued[event].fetch_add(1u32) as usize] = cell;
    }
}

/// Gives each candidate's slot its rank, and starts a column at each one that can be dropped.
#[cube]
fn post_candidate(
    found: &Found<'_>,
    ranks: &[u64],
    cells: usize,
    best: &mut [u64],
    is_queued: &mut [Atomic<u32>],
    queue: &mut [u32],
    queued: &mut [Atomic<u32>],
) {
    let rank = ranks[ABSOLUTE_POS];
    if rank != 0u64 {
        let (cell, first_slot) = (found.members.get(ABSOLUTE_POS).cell, first_slot(found, ABSOLUTE_POS, cells));
        best[first_slot + cell as usize] = rank;
        if rank != u64::MAX {
            enqueue(cell, first_slot / cells, cells, &*is_queued, queue, &*queued);
        }
    }
}

/// A block queues every cell of one event's columns.
#[cube]
fn list_columns(steps: &Lists<'_>, is_queued: &mut [Atomic<u32>], queue: &mut [u32], queued: &mut [Atomic<u32>]) {
    let cells = steps.offsets.len() - 1;
    let mut start = 0u32;
    loop {
        sync_storage();
        let end = queued[CUBE_POS].load();
        sync_storage();
        if start == end {
            break;
        }
        for item in range_stepped(start + UNIT_POS, end, CUBE_DIM) {
            let cell = queue[CUBE_POS * cells + item as usize] as usize;
            for step in steps.offsets[cell]..steps.offsets[cell + 1] {
                enqueue(steps.cells[step as usize], CUBE_POS, cells, &*is_queued, queue, &*queued);
            }
        }
        start = end;
    }
}

/// A block passes ranks back along one event's columns, until each queued slot has the best that lies ahead of it.
#[cube]
fn search_columns(steps: &Lists<'_>, queue: &[u32], queued: &[u32], best: &mut [Atomic<u64>]) {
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
fn veto(found: &Found<'_>, ranks: &[u64], cells: usize, best: &[u64], is_maximum: &mut [u32]) {
    let slot = first_slot(found, ABSOLUTE_POS, cells) + found.members.get(ABSOLUTE_POS).cell as usize;
    if best[slot] > ranks[ABSOLUTE_POS] {
        is_maximum[ABSOLUTE_POS] = 0u32;
    }
}
