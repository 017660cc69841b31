//! Finds the seeds, and groups touching hits into topo-clusters.

use ferreco_core::math::max;
use ferreco_core::prelude::*;
use ferreco_gpu::{Buffer, Grid, Groups, Len, Result, Stream, launch};

use super::NONE;
use super::marks::{self, Marks};
use super::select::{Selection, SelectionOnDevice, hit_at, neighbour_count, neighbour_of};
use crate::rules;

// What a hit is.
const PLAIN: u32 = 0;
const SEED: u32 = 1;
/// A peak with an equal neighbour, until that is settled.
const TIED: u32 = 2;

/// The topo-clusters of a batch that have a seed.
pub struct TopoClusters {
    pub count: Len,
    /// A row for each one's seeds, and after all of those a row for each one's other hits.
    pub members: Groups,
    /// By hit: its row in `members`.
    pub rows: Buffer<u32>,
    /// By hit that is a seed: its cluster. Clusters are numbered by event and cell.
    pub cluster_of: Buffer<u32>,
    pub clusters: Len,
    /// Where each event's clusters start, and where the last one's end.
    pub first_cluster: Buffer<u32>,
}

pub fn connect(stream: &Stream, hits: &SelectionOnDevice, events: usize) -> Result<TopoClusters> {
    let (count, cells) = (hits.events.count(), hits.tables.options.cells);
    let (each_hit, bits) = (Grid::threads(count), marks::blank(stream, events, cells)?);
    let (parents, states) = (stream.empty::<u32>(count)?, stream.empty::<u32>(count)?);
    let has_ties = stream.zeros::<u32>(events)?;
    launch!(stream, each_hit, start_sets(parents))?;
    launch!(stream, each_hit, walk_links(hits, parents, states, bits, has_ties))?;

    let (marks, peak_count) = marks::tally(stream, "pf peaks", bits, cells)?;
    let (peaks, accepted) = (stream.empty::<u32>(peak_count)?, stream.empty::<u32>(peak_count)?);
    let seeded = stream.zeros::<u32>(count)?;
    launch!(stream, each_hit, list_peaks(hits, marks, states, peaks))?;
    launch!(stream, Grid::threads(events), settle_ties(hits, marks, peaks, has_ties, states))?;
    launch!(stream, Grid::threads(peak_count), accept_seeds(peaks, states, parents, accepted, seeded))?;

    let (numbers, clusters) = stream.count("pf clusters", &accepted)?;
    let (cluster_of, first_cluster) = (stream.empty(count)?, stream.empty(events + 1)?);
    launch!(stream, Grid::threads(peak_count), number_seeds(peaks, numbers, cluster_of))?;
    launch!(stream, Grid::threads(events + 1), start_events(marks, numbers, first_cluster))?;

    let ((topo_of_root, topos), rows) = (stream.count("pf topo-clusters", &seeded)?, stream.empty(count)?);
    launch!(stream, each_hit, choose_rows(parents, topo_of_root, states, rows))?;
    Ok(TopoClusters {
        count: topos,
        members: stream.group(&rows, topos * 2)?,
        rows,
        cluster_of,
        clusters,
        first_cluster,
    })
}

#[cube]
fn start_sets(parents: &mut [u32]) {
    parents[ABSOLUTE_POS] = ABSOLUTE_POS as u32;
}

/// The least member of a set. Parents only ever fall, so shortening the path is safe beside other threads.
#[cube]
fn find(parents: &mut [Atomic<u32>], member: u32) -> u32 {
    let mut here = member;
    let mut parent = parents[here as usize].load();
    while parent != here {
        let grandparent = parents[parent as usize].load();
        if grandparent != parent {
            parents[here as usize].fetch_min(grandparent);
        }
        here = grandparent;
        parent = parents[here as usize].load();
    }
    here
}

#[cube]
fn join(parents: &mut [Atomic<u32>], a: u32, b: u32) {
    let mut first = a;
    let mut second = b;
    while first != second {
        let (one, other) = (find(parents, first), find(parents, second));
        let (low, high) = (one.min(other), one.max(other));
        // If another thread has given `high` a parent meanwhile, that parent is joined in turn.
        let displaced = parents[high as usize].fetch_min(low);
        first = low;
        second = if displaced == high { low } else { displaced };
    }
}

#[cube]
fn walk_links(
    hits: &Selection<'_>,
    parents: &mut [Atomic<u32>],
    states: &mut [u32],
    bits: &mut [Atomic<u32>],
    has_ties: &mut [u32],
) {
    let (index, options) = (ABSOLUTE_POS as u32, hits.tables.options);
    let hit = hit_at(hits, index);
    let mut rival = 0.0f32;
    for place in 0..neighbour_count(hits, index) {
        let number = neighbour_of(hits, index, place);
        if number != NONE {
            let other = hit_at(hits, number);
            if place < options.seed_neighbours {
                rival = max(other.energy, rival);
            }
            // A mutual link need only be taken from its later end.
            let is_taken = (place < options.topo_neighbours) & ((number < index) | !options.mutual_links);
            if is_taken & hit.is_gathered() & other.is_gathered() {
                join(parents, index, number);
            }
        }
    }
    states[ABSOLUTE_POS] = PLAIN;
    if hit.may_seed() & rules::is_peak(hit.energy, rival) {
        marks::mark(bits, options.cells, hits.events[ABSOLUTE_POS], hit.cell.row);
        states[ABSOLUTE_POS] = SEED;
        if hit.energy == rival {
            states[ABSOLUTE_POS] = TIED;
            has_ties[hits.events[ABSOLUTE_POS] as usize] = 1;
        }
    }
}

#[cube]
fn list_peaks(hits: &Selection<'_>, marks: &Marks<'_>, states: &[u32], peaks: &mut [u32]) {
    if states[ABSOLUTE_POS] != PLAIN {
        let cell = hit_at(hits, ABSOLUTE_POS as u32).cell.row;
        peaks[marks::number_of(marks, hits.events[ABSOLUTE_POS], cell) as usize] = ABSOLUTE_POS as u32;
    }
}

/// Along a row of equal cells each verdict waits for the one before, so an event's ties, if any, take one thread.
#[cube]
fn settle_ties(hits: &Selection<'_>, marks: &Marks<'_>, peaks: &[u32], has_ties: &[u32], states: &mut [u32]) {
    if has_ties[ABSOLUTE_POS] != 0 {
        for peak in marks::first_of(marks, ABSOLUTE_POS as u32)..marks::first_of(marks, ABSOLUTE_POS as u32 + 1) {
            let hit = peaks[peak as usize];
            if states[hit as usize] == TIED {
                states[hit as usize] = SEED;
                for place in 0..rival_count(hits, hit) {
                    let other = neighbour_of(hits, hit, place);
                    if other != NONE {
                        let yields = hit_at(hits, hit).yields_to(hit_at(hits, other));
                        if yields & (states[other as usize] == SEED) & has_rival(hits, other, hit) {
                            states[hit as usize] = PLAIN;
                        }
                    }
                }
            }
        }
    }
}

#[cube]
fn rival_count(hits: &Selection<'_>, hit: u32) -> u32 {
    neighbour_count(hits, hit).min(hits.tables.options.seed_neighbours)
}

#[cube]
fn has_rival(hits: &Selection<'_>, hit: u32, rival: u32) -> bool {
    let mut listed = 0u32;
    for place in 0..rival_count(hits, hit) {
        listed += (neighbour_of(hits, hit, place) == rival) as u32;
    }
    listed > 0
}

#[cube]
fn accept_seeds(peaks: &[u32], states: &[u32], parents: &mut [Atomic<u32>], accepted: &mut [u32], seeded: &mut [u32]) {
    let hit = peaks[ABSOLUTE_POS];
    accepted[ABSOLUTE_POS] = (states[hit as usize] == SEED) as u32;
    if states[hit as usize] == SEED {
        seeded[find(parents, hit) as usize] = 1;
    }
}

#[cube]
fn number_seeds(peaks: &[u32], numbers: &[u32], cluster_of: &mut [u32]) {
    cluster_of[peaks[ABSOLUTE_POS] as usize] = numbers[ABSOLUTE_POS];
}

#[cube]
fn start_events(marks: &Marks<'_>, numbers: &[u32], first_cluster: &mut [u32]) {
    first_cluster[ABSOLUTE_POS] = numbers[marks::first_of(marks, ABSOLUTE_POS as u32) as usize];
}

#[cube]
fn choose_rows(parents: &mut [Atomic<u32>], topo_of_root: &[u32], states: &[u32], rows: &mut [u32]) {
    let root = find(parents, ABSOLUTE_POS as u32) as usize;
    let topos = topo_of_root[topo_of_root.len() - 1];
    rows[ABSOLUTE_POS] = NONE;
    if topo_of_root[root] < topo_of_root[root + 1] {
        rows[ABSOLUTE_POS] = topo_of_root[root] + topos * (states[ABSOLUTE_POS] != SEED) as u32;
    }
}
