//! The local maxima of each cluster.

use std::ops::Range;

use ferreco_core::simd::{Level, Simd, dispatch, prefetch, simd};

use super::Found;
use super::edges::{AT_ONCE, Tagged};
use super::scratch::{Marks, Sieve};
use crate::Detector;
use crate::detector::graph::Graph;
use crate::rules::split;

// Roles that no rule uses.
const CANDIDATE: u8 = 1 << 5;
const VISITED: u8 = 1 << 6;

#[derive(Clone, Copy, Debug)]
pub struct Maximum {
    /// The place of its cluster.
    pub cluster: u32,
    /// Its place in that cluster.
    pub place: u32,
    pub cell: u32,
    veto_rank: u64,
}

/// A cell of enough energy to be a maximum.
#[derive(Clone, Copy, Debug, Default)]
struct High {
    cluster: u32,
    /// Its place among all members, and the places of its cluster's.
    member: u32,
    start: u32,
    len: u32,
    /// Its neighbours in the cluster, and whether one of them overshadows it.
    neighbours: u32,
    is_overshadowed: bool,
}

#[derive(Debug, Default)]
pub struct Maxima {
    places: Sieve<u32>,
    high: Vec<High>,
    listed: Tagged,
    rivals: Tagged,
    is_rival: Sieve<u32>,
    candidates: Vec<Maximum>,
    accepted: Vec<Maximum>,
    column: Sieve<u32>,
}

impl Maxima {
    /// The maxima, by cluster and then by cell.
    pub(super) fn find(
        &mut self,
        level: Level,
        detector: &Detector,
        found: &Found,
        roles: &mut [u8],
        marks: &mut Marks,
    ) -> &[Maximum] {
        self.find_high(detector, found);
        let mut done = 0;
        while let Some(&High { cluster, start, .. }) = self.high.get(done) {
            // Clusters that may overlap take turns to mark their cells.
            let (batch, members) = (self.high[done..].iter(), &found.members[found.clusters[cluster as usize].range()]);
            let (count, first_mark) = match found.first_mark {
                Some(first_mark) => (batch.len(), first_mark),
                None => {
                    let count = batch.take_while(|high| high.cluster == cluster).count();
                    (count, marks.number(members.iter().map(|member| member.cell)).wrapping_sub(start))
                }
            };
            for first in (done..done + count).step_by(AT_ONCE) {
                let part = first..(done + count).min(first + AT_ONCE);
                dispatch!(level, simd => compare(simd, self, part, detector, found, &marks.on, first_mark));
            }
            done += count;
        }
        self.find_candidates(detector, found);
        self.veto(detector, roles, marks);
        &self.accepted
    }

    fn find_high(&mut self, detector: &Detector, found: &Found) {
        let (places, mut count) = (self.places.refill(found.members.len()), 0);
        for (place, member) in (0..).zip(&found.members) {
            places[count] = place;
            count += usize::from(split::may_peak(member.energy, detector.parameters));
        }
        let mut cluster = 0;
        self.high.clear();
        self.high.extend(places[..count].iter().filter_map(|&member| {
            cluster += found.clusters[cluster..].iter().take_while(|cluster| cluster.end <= member).count();
            let own = found.clusters.get(cluster).filter(|own| own.start <= member)?;
            Some(High {
                cluster: cluster as u32,
                member,
                start: own.start,
                len: own.end - own.start,
                ..High::default()
            })
        }));
    }

    fn find_candidates(&mut self, detector: &Detector, found: &Found) {
        self.candidates.clear();
        for high in self.high.iter().filter(|high| !high.is_overshadowed) {
            let (member, with) = (found.members[high.member as usize], detector.parameters);
            let traits = detector.kinds[member.cell as usize].into();
            if split::is_candidate(split::peak_value(member, traits, with), high.neighbours, with) {
                let (place, veto_rank) = (high.member - high.start, split::veto_rank(member, traits));
                self.candidates.push(Maximum { cluster: high.cluster, place, cell: member.cell, veto_rank });
            }
        }
    }

    fn veto(&mut self, detector: &Detector, roles: &mut [u8], marks: &mut Marks) {
        let (candidates, links) = (&self.candidates, &detector.links);
        let columns = [links.graph(&links.outward), links.graph(&links.inward)];
        let first_mark = marks.number(candidates.iter().map(|candidate| candidate.cell));
        candidates.iter().for_each(|candidate| roles[candidate.cell as usize] |= CANDIDATE);
        let is_secondary = |candidate: &&Maximum| candidate.veto_rank != u64::MAX;
        // Each column starts with three look-ups in a row, which are quicker for many candidates at once.
        for (candidate, steps) in
            candidates.iter().filter(is_secondary).flat_map(|candidate| columns.map(|steps| (candidate, steps)))
        {
            prefetch(steps.steps, steps.row(candidate.cell).1);
        }
        let mut is_vetoed = |candidate: &Maximum| {
            let outranks =
                |cell: u32| candidates[(marks.on[cell as usize] - first_mark) as usize].veto_rank > candidate.veto_rank;
            columns.iter().any(|&steps| walk(candidate.cell, steps, roles, &mut self.column, outranks))
        };
        self.accepted.clear();
        self.accepted.extend(candidates.iter().filter(|candidate| !(is_secondary(candidate) && is_vetoed(candidate))));
    }
}

/// Compares a `part` of the high cells with their neighbours, which bear their places among the members as marks.
#[simd]
fn compare<S: Simd>(
    simd: S,
    maxima: &mut Maxima,
    part: Range<usize>,
    detector: &Detector,
    found: &Found,
    marks: &[u32],
    first_mark: u32,
) {
    let (Maxima { high, listed, rivals, is_rival, .. }, with) = (maxima, detector.parameters);
    let (high, members, links) = (&mut high[part], &found.members[..], &detector.links);
    let front = high.iter().enumerate().map(|(index, high)| (members[high.member as usize].cell, index as u32));
    listed.follow(simd, links.graph(&links.splitting), front);
    let is_rival_room = is_rival.refill(listed.len());
    for ((other, &index), is_rival) in listed.cells.items_mut().iter_mut().zip(listed.tags.items()).zip(is_rival_room) {
        let (high, place) = (&mut high[index as usize], marks[*other as usize].wrapping_sub(first_mark));
        let is_inside = place.wrapping_sub(high.start) < high.len;
        *other = std::hint::select_unpredictable(is_inside, place, high.member);
        high.neighbours += u32::from(is_inside);
        *is_rival = (is_inside
            & split::may_overshadow(members[*other as usize].energy, members[high.member as usize].energy))
        .into();
    }
    rivals.clear();
    rivals.sift(simd, listed, is_rival, 1..2);
    let value_and_traits = |place: u32| {
        let (member, traits) = (members[place as usize], detector.kinds[members[place as usize].cell as usize].into());
        (split::peak_value(member, traits, with), traits)
    };
    for (other, index) in rivals.iter() {
        let high = &mut high[index as usize];
        let ((theirs, their_traits), (value, traits)) = (value_and_traits(other), value_and_traits(high.member));
        high.is_overshadowed |= split::overshadows(theirs, their_traits, value, traits);
    }
}

/// Whether repeated `steps` from `start` lead to a candidate that is `sought`. Near cells are tried first.
#[inline]
fn walk(start: u32, steps: Graph, roles: &mut [u8], column: &mut Sieve<u32>, sought: impl Fn(u32) -> bool) -> bool {
    column.clear();
    column.push_if(true, start);
    let (mut done, mut is_found) = (0, false);
    while !is_found && done < column.items().len() {
        for cell in steps.of(column.items()[done]) {
            let role = roles[cell as usize];
            roles[cell as usize] = role | VISITED;
            column.push_if(role & VISITED == 0, cell);
            is_found |= role & CANDIDATE != 0 && sought(cell);
        }
        done += 1;
    }
    column.items().iter().for_each(|&cell| roles[cell as usize] &= !VISITED);
    is_found
}
