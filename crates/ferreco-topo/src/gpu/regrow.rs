//! Regrowing: a block grows one cluster's children from its maxima, in rounds.

use ferreco_core::prelude::*;

use super::NONE;
use super::constants::Lists;
use super::found::{Found, find_member};
use crate::rules::key_tie;
use crate::rules::split::height;

/// By member. All start as zeros.
#[rule(device)]
pub struct Leads<'a> {
    /// The height of its highest lister, and of the highest that belongs to another child.
    pub first: &'a mut [Atomic<u64>],
    pub second: &'a mut [Atomic<u64>],
    /// The round in which it got its child, from 1.
    pub round: &'a mut [u32],
    /// Each cluster's members, in the order in which they were reached.
    pub queue: &'a mut [u32],
    /// The rows of its one or two children, at twice its place.
    pub rows: &'a mut [u32],
}

/// Gives each member of a cluster its rows. Those of the children start at `first_rows`, and the remainder's is last.
#[cube]
pub fn regrow(
    found: &Found<'_>,
    links: &Lists<'_>,
    maxima_before: &[u32],
    first_rows: &[u32],
    one_takes_all: bool,
    share: bool,
    leads: &mut Leads<'_>,
) {
    let (first, end) = (found.offsets[CUBE_POS], found.offsets[CUBE_POS + 1]);
    let maxima = maxima_before[end as usize] - maxima_before[first as usize];
    let is_whole = one_takes_all & (maxima == 1u32);
    let queued = Shared::<[Atomic<u32>]>::new_slice(1usize);
    queued[0].store(if is_whole { first } else { first + maxima });
    for member in range_stepped((first + UNIT_POS) as usize, end as usize, CUBE_DIM as usize) {
        let child = maxima_before[member] - maxima_before[first as usize];
        let is_maximum = maxima_before[member + 1] > maxima_before[member];
        let unreached = if is_whole { 0u32.runtime() } else { maxima };
        leads.rows[2 * member] = first_rows[CUBE_POS] + (if is_maximum { child } else { unreached });
        leads.rows[2 * member + 1] = NONE;
        if is_maximum {
            leads.round[member] = 1u32;
            leads.queue[(first + child) as usize] = member as u32;
        }
    }
    // First the unshared cells bring in others. Then the shared ones do, starting with all that there are by then.
    let mut round = 1u32;
    for behind in 0..2u32 {
        let mut start = first;
        loop {
            sync_storage();
            let end = queued[0].load();
            sync_cube();
            if start == end {
                break;
            }
            round += 1u32;
            for is_second_turn in 0..2u32 {
                for item in range_stepped(start + UNIT_POS, end, CUBE_DIM) {
                    let lister = leads.queue[item as usize];
                    let is_shared = leads.rows[2 * lister as usize + 1] != NONE;
                    let brings_in = if behind == 1u32 { is_shared } else { !is_shared };
                    if brings_in {
                        reach_out(found, links, lister, behind == 1u32, is_second_turn == 1u32, leads, &queued[0]);
                    }
                }
                sync_storage();
            }
            for item in range_stepped(end + UNIT_POS, queued[0].load(), CUBE_DIM) {
                settle(leads.queue[item as usize] as usize, round, behind == 1u32, share, leads);
            }
            start = end;
        }
    }
}

/// In the first turn a lister bids for each open cell: with its height, or from `behind` with its earliness. In the
/// second it bids with its height if it is of another child than the winner, or from `behind` if it is as early.
#[cube]
fn reach_out(
    found: &Found<'_>,
    links: &Lists<'_>,
    lister: u32,
    behind: bool,
    is_second_turn: bool,
    leads: &mut Leads<'_>,
    queued: &Atomic<u32>,
) {
    let member = found.members.get(lister as usize);
    let (cell, own) = (member.cell as usize, height(member.energy, lister));
    let bid = if behind { (NONE - leads.round[lister as usize]) as u64 } else { own };
    for link in links.offsets[cell]..links.offsets[cell + 1] {
        let other = find_member(found, CUBE_POS, links.cells[link as usize]);
        if other != NONE {
            let other = other as usize;
            if (leads.round[other] == 0u32) & !is_second_turn {
                if leads.first[other].fetch_max(bid) == 0u64 {
                    leads.queue[queued.fetch_add(1u32) as usize] = other as u32;
                }
            } else if leads.round[other] == 0u32 {
                let winner = leads.first[other].load();
                let mut bids_again = winner == bid;
                if !behind {
                    bids_again = leads.rows[2 * key_tie(winner) as usize] != leads.rows[2 * lister as usize];
                }
                if bids_again {
                    leads.second[other].fetch_max(own);
                }
            }
        }
    }
}

#[cube]
fn settle(member: usize, round: u32, behind: bool, share: bool, leads: &mut Leads<'_>) {
    let (first, second) = (leads.first[member].load(), leads.second[member].load());
    leads.round[member] = round;
    if behind {
        leads.rows[2 * member] = leads.rows[2 * key_tie(second) as usize];
        leads.rows[2 * member + 1] = leads.rows[2 * key_tie(second) as usize + 1];
    } else {
        leads.rows[2 * member] = leads.rows[2 * key_tie(first) as usize];
        if share & (second != 0u64) {
            leads.rows[2 * member + 1] = leads.rows[2 * key_tie(second) as usize];
        }
    }
}
