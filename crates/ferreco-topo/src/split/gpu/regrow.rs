//! Regrows the children. Parents differ in size a thousandfold, so a block takes all those that start within a span of
//! the members, and takes them through the same rounds.
//!
//! Each round has two passes over the front, in which every source offers a number to its free neighbours, and each
//! neighbour keeps the largest.
//!
//! | Front | First pass | Second pass |
//! |---|---|---|
//! | unshared cells | the source's height, which picks the first child | the height of a source of another child, which picks the second |
//! | shared cells | a number that is larger the earlier the source was shared | the height of a source that is as early, which picks the one to copy |

use ferreco_gpu::first_row_from;

use crate::prelude::gpu::*;
use crate::split::rules::{height, only_child_takes_all};

// The threads of a block, and its span of members. These numbers change no result.
const THREADS: u32 = 512;
const SPAN: usize = 1024;

#[rule(device)]
struct Parents<'a> {
    clusters: RunClusters<'a>,
    index: MemberIndex<'a>,
    links: Adjacency<'a>,
}

/// By member.
#[rule(device)]
struct Regrowth<'a> {
    /// The largest offer in each pass, or 0.
    first_pass: &'a mut [Atomic<u64>],
    second_pass: &'a mut [Atomic<u64>],
    /// The round in which it got its child, from 1; 0 while it is free.
    round: &'a mut [u32],
    /// Each block's members, in the order in which they were reached.
    queue: &'a mut [u32],
    /// The targets of its two entries.
    targets: &'a mut [u32],
}

#[cube]
pub fn is_shared(targets: &[u32], member: usize) -> bool {
    targets[2 * member + 1] != NONE
}

/// The targets of the entries.
pub fn regrow(
    run: &Run,
    clusters: &RunClustersOnDevice,
    index: &MemberIndexOnDevice,
    maxima_before: &Buffer<u32>,
    first_targets: &Buffer<u32>,
) -> Result<Buffer<u32>> {
    let Run { stream, tables, params, .. } = *run;
    let members = clusters.members.count();
    let parents = ParentsOnDevice { clusters: clusters.clone(), index: index.clone(), links: tables.regrowing.clone() };
    let state = RegrowthOnDevice {
        first_pass: stream.zeros(members)?,
        second_pass: stream.zeros(members)?,
        round: stream.empty(members)?,
        queue: stream.empty(members)?,
        targets: stream.empty(members * 2)?,
    };
    let takes_all = only_child_takes_all(run.detector, run.is_given());
    let grid = Grid::blocks(members.bound().div_ceil(SPAN), THREADS);
    launch!(stream, grid, regrow_parents(parents, maxima_before, first_targets, takes_all, params.share, state))?;
    Ok(state.targets)
}

/// Gives a member the targets that it keeps unless it is reached, and tells whether it is in the first front.
#[cube]
fn start_member(
    clusters: &RunClusters<'_>,
    maxima_before: &[u32],
    first_targets: &[u32],
    only_child_takes_all: bool,
    member: usize,
    state: &mut Regrowth<'_>,
) -> bool {
    let parent = clusters.cluster_of[member] as usize;
    let maxima = first_targets[parent + 1] - first_targets[parent] - 1u32;
    let stays_whole = only_child_takes_all & (maxima == 1u32);
    let child = maxima_before[member] - maxima_before[clusters.offsets[parent] as usize];
    let is_maximum = maxima_before[member + 1] > maxima_before[member];
    let if_not_reached = if stays_whole { 0u32.runtime() } else { maxima };
    state.targets[2 * member] = first_targets[parent] + (if is_maximum { child } else { if_not_reached });
    state.targets[2 * member + 1] = NONE;
    state.round[member] = u32::cast_from(is_maximum);
    is_maximum & !stays_whole
}

#[cube]
fn regrow_parents(
    parents: &Parents<'_>,
    maxima_before: &[u32],
    first_targets: &[u32],
    only_child_takes_all: bool,
    share: bool,
    state: &mut Regrowth<'_>,
) {
    let offsets = parents.clusters.offsets;
    let first = offsets[first_row_from(offsets, CUBE_POS * SPAN)];
    let last = offsets[first_row_from(offsets, (CUBE_POS + 1) * SPAN)];
    if first < last {
        let queued = Shared::<[Atomic<u32>]>::new_slice(1usize);
        if UNIT_POS == 0 {
            queued[0].store(first);
        }
        sync_cube();
        for member in range_stepped(first + UNIT_POS, last, THREADS) {
            if start_member(
                &parents.clusters,
                maxima_before,
                first_targets,
                only_child_takes_all,
                member as usize,
                state,
            ) {
                state.queue[queued[0].fetch_add(1u32) as usize] = member;
            }
        }
        run_rounds(parents, first, share, state, &queued[0]);
    }
}

#[cube]
fn run_rounds(parents: &Parents<'_>, first: u32, share: bool, state: &mut Regrowth<'_>, queued: &Atomic<u32>) {
    // The queue is worked through twice: first from the unshared cells, and then from the shared ones.
    let mut round = 1u32;
    for phase in 0..2u32 {
        let from_shared = phase == 1u32;
        let mut start = first;
        loop {
            sync_storage();
            let end = queued.load();
            sync_cube();
            if start == end {
                break;
            }
            round += 1u32;
            for pass in 0..2u32 {
                for item in range_stepped(start + UNIT_POS / THREADS_PER_CELL, end, THREADS / THREADS_PER_CELL) {
                    let source = state.queue[item as usize];
                    let source_is_shared = state.targets[2 * source as usize + 1] != NONE;
                    let is_in_front = if from_shared { source_is_shared } else { !source_is_shared };
                    if is_in_front {
                        make_offers(parents, source, from_shared, pass == 0u32, state, queued);
                    }
                }
                sync_storage();
            }
            for item in range_stepped(end + UNIT_POS, queued.load(), THREADS) {
                assign(state.queue[item as usize] as usize, round, from_shared, share, state);
            }
            start = end;
        }
    }
}

/// This thread's share of one source's part in a pass. The first offer that a cell gets also puts it in the queue.
#[cube]
fn make_offers(
    parents: &Parents<'_>,
    source: u32,
    from_shared: bool,
    is_first_pass: bool,
    state: &mut Regrowth<'_>,
    queued: &Atomic<u32>,
) {
    let member = parents.clusters.members.get(source as usize);
    let parent = extent_of(&parents.clusters, source as usize);
    let cell = member.cell as usize;
    let own_height = height(member.energy, source);
    let first_offer = if from_shared { (!state.round[source as usize]) as u64 } else { own_height };
    let first_link = parents.links.offsets[cell] + UNIT_POS % THREADS_PER_CELL;
    for link in range_stepped(first_link, parents.links.offsets[cell + 1], THREADS_PER_CELL) {
        let other = find_member(&parents.clusters, &parents.index, parent, parents.links.cells[link as usize]);
        if other != NONE {
            let other = other as usize;
            let is_free = state.round[other] == 0u32;
            if is_free & is_first_pass {
                if state.first_pass[other].fetch_max(first_offer) == 0u64 {
                    state.queue[queued.fetch_add(1u32) as usize] = other as u32;
                }
            } else if is_free {
                let winner = state.first_pass[other].load();
                let mut offers_again = winner == first_offer;
                if !from_shared {
                    offers_again = state.targets[2 * key_tie(winner) as usize] != state.targets[2 * source as usize];
                }
                if offers_again {
                    state.second_pass[other].fetch_max(own_height);
                }
            }
        }
    }
}

#[cube]
fn assign(member: usize, round: u32, from_shared: bool, share: bool, state: &mut Regrowth<'_>) {
    let (first, second) = (state.first_pass[member].load(), state.second_pass[member].load());
    state.round[member] = round;
    if from_shared {
        state.targets[2 * member] = state.targets[2 * key_tie(second) as usize];
        state.targets[2 * member + 1] = state.targets[2 * key_tie(second) as usize + 1];
    } else {
        state.targets[2 * member] = state.targets[2 * key_tie(first) as usize];
        if share & (second != 0u64) {
            state.targets[2 * member + 1] = state.targets[2 * key_tie(second) as usize];
        }
    }
}
