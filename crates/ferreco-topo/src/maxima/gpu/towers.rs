//! The veto of candidates by their towers. Each event has two *searches*, outward and inward, with a block for each.
//!
//! Towers pass through cells that have no hit, and so no slot. A bitmap marks their cells, and the rank of a bit then
//! numbers a *node*: a cell in one search.

use ferreco_gpu::bitmap::{self, Ranks, first_rank, lowest_bit, rank_of, word_of, words_for};

use crate::maxima::rules::{may_be_vetoed, vetoes};
use crate::prelude::gpu::*;

const DIRECTIONS: u32 = 2;

/// Clears `is_maximum` for the members that are vetoed. `keys` has 0 for a member that is no candidate.
pub fn veto(run: &Run, clusters: &RunClustersOnDevice, keys: &Buffer<u64>, is_maximum: &Buffer<u32>) -> Result<()> {
    let Run { stream, tables, .. } = *run;
    let cells = run.cells() as u32;
    let each_member = Grid::threads(keys.count());
    let each_search = run.each_event(DIRECTIONS as usize);
    let blank = || bitmap::blank(stream, run.events.len() * DIRECTIONS as usize, cells);
    let (marked, done) = (blank()?, blank()?);
    launch!(stream, each_member, start_towers(clusters, keys, cells, marked))?;
    launch!(stream, each_search, mark_towers(tables.towers, cells, marked, done))?;
    let (nodes, count) = bitmap::count(stream, "cells in towers", marked, cells)?;
    let (cell_of, best) = (stream.empty::<u32>(count)?, stream.zeros::<u64>(count)?);
    launch!(stream, Grid::threads(nodes.bits.count()), list_nodes(nodes, cell_of))?;
    launch!(stream, each_member, put_key(clusters, keys, nodes, best))?;
    launch!(stream, each_search, search_towers(tables.towers, nodes, cell_of, best))?;
    launch!(stream, each_member, veto_candidate(clusters, keys, nodes, best, is_maximum))
}

#[cube]
fn search_of(clusters: &RunClusters<'_>, member: usize, direction: u32) -> u32 {
    event_of(clusters, member) * DIRECTIONS + direction
}

/// Where the steps from a cell are listed, in the direction of this block's search.
#[cube]
fn list_of(cell: u32, cells: u32) -> usize {
    (CUBE_POS as u32 % DIRECTIONS * cells + cell) as usize
}

#[cube]
fn start_towers(clusters: &RunClusters<'_>, keys: &[u64], cells: u32, marked: &mut [Atomic<u32>]) {
    if (keys[ABSOLUTE_POS] != 0u64) & may_be_vetoed(keys[ABSOLUTE_POS]) {
        let cell = clusters.members.get(ABSOLUTE_POS).cell;
        for direction in 0..DIRECTIONS {
            bitmap::set(marked, cells, search_of(clusters, ABSOLUTE_POS, direction), cell);
        }
    }
}

/// Marks the steps from each marked cell, until all of them are `done`.
#[cube]
fn mark_towers(steps: &Adjacency<'_>, cells: u32, marked: &mut [Atomic<u32>], done: &mut [u32]) {
    let search = CUBE_POS as u32;
    let last_change = Shared::<[Atomic<u32>]>::new_slice(1usize);
    let mut pass = 0u32;
    while is_changing(&last_change[0], pass) {
        pass += 1u32;
        for own_word in range_stepped(UNIT_POS, words_for(cells), CUBE_DIM) {
            let word = word_of(cells, search, own_word * 32u32);
            let mut pending = marked[word].load() & !done[word];
            if pending != 0u32 {
                done[word] |= pending;
                last_change[0].store(pass);
            }
            while pending != 0u32 {
                let list = list_of(own_word * 32u32 + lowest_bit(pending), cells);
                for step in steps.offsets[list]..steps.offsets[list + 1] {
                    bitmap::set(marked, cells, search, steps.cells[step as usize]);
                }
                pending &= pending - 1u32;
            }
        }
    }
}

/// Waits for the block to end a pass, and tells whether any thread changed something in it. Pass 0 is the start.
#[cube]
fn is_changing(last_change: &Atomic<u32>, pass: u32) -> bool {
    if (pass == 0u32) & (UNIT_POS == 0) {
        last_change.store(0u32);
    }
    sync_storage();
    let has_changed = last_change.load() == pass;
    sync_cube();
    has_changed
}

#[cube]
fn list_nodes(nodes: &Ranks<'_>, cell_of: &mut [u32]) {
    let mut bits = nodes.bits[ABSOLUTE_POS];
    for node in nodes.before[ABSOLUTE_POS]..nodes.before[ABSOLUTE_POS + 1] {
        cell_of[node as usize] = ABSOLUTE_POS as u32 % words_for(nodes.keys) * 32u32 + lowest_bit(bits);
        bits &= bits - 1u32;
    }
}

#[cube]
fn node_of(clusters: &RunClusters<'_>, nodes: &Ranks<'_>, member: usize, direction: u32) -> u32 {
    rank_of(nodes, search_of(clusters, member, direction), clusters.members.get(member).cell)
}

/// Given clusters may have a cell in common, which has the same key in each.
#[cube]
fn put_key(clusters: &RunClusters<'_>, keys: &[u64], nodes: &Ranks<'_>, best: &mut [Atomic<u64>]) {
    if keys[ABSOLUTE_POS] != 0u64 {
        for direction in 0..DIRECTIONS {
            let node = node_of(clusters, nodes, ABSOLUTE_POS, direction);
            if node != NONE {
                best[node as usize].store(keys[ABSOLUTE_POS]);
            }
        }
    }
}

/// Passes keys back along the towers, until each node has the largest that lies ahead of it.
#[cube]
fn search_towers(steps: &Adjacency<'_>, nodes: &Ranks<'_>, cell_of: &[u32], best: &mut [Atomic<u64>]) {
    let search = CUBE_POS as u32;
    let last_change = Shared::<[Atomic<u32>]>::new_slice(1usize);
    let mut pass = 0u32;
    while is_changing(&last_change[0], pass) {
        pass += 1u32;
        for node in range_stepped(first_rank(nodes, search) + UNIT_POS, first_rank(nodes, search + 1u32), CUBE_DIM) {
            let list = list_of(cell_of[node as usize], nodes.keys);
            let own = best[node as usize].load();
            let mut ahead = 0u64;
            for step in steps.offsets[list]..steps.offsets[list + 1] {
                ahead = ahead.max(best[rank_of(nodes, search, steps.cells[step as usize]) as usize].load());
            }
            if ahead > own {
                best[node as usize].store(ahead);
                last_change[0].store(pass);
            }
        }
    }
}

#[cube]
fn veto_candidate(clusters: &RunClusters<'_>, keys: &[u64], nodes: &Ranks<'_>, best: &[u64], is_maximum: &mut [u32]) {
    let key = keys[ABSOLUTE_POS];
    if (key != 0u64) & may_be_vetoed(key) {
        for direction in 0..DIRECTIONS {
            if vetoes(best[node_of(clusters, nodes, ABSOLUTE_POS, direction) as usize], key) {
                is_maximum[ABSOLUTE_POS] = 0u32;
            }
        }
    }
}
