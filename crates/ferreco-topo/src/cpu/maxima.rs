//! The local maxima of each cluster.

use super::Found;
use super::scratch::{Marks, Sieve};
use crate::Detector;
use crate::detector::graph::Graph;
use crate::rules::cell::Member;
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

#[derive(Debug, Default)]
pub struct Maxima {
    /// The cells of enough energy, as the place of their cluster and their place in it.
    high: Sieve<[u32; 2]>,
    candidates: Vec<Maximum>,
    accepted: Vec<Maximum>,
    column: Sieve<u32>,
}

impl Maxima {
    /// The maxima, by cluster and then by cell.
    pub(super) fn find(
        &mut self,
        detector: &Detector,
        found: &Found,
        roles: &mut [u8],
        marks: &mut Marks,
    ) -> &[Maximum] {
        self.find_high(detector, found);
        self.find_candidates(detector, found, marks);
        self.veto(detector, roles, marks);
        &self.accepted
    }

    fn find_high(&mut self, detector: &Detector, found: &Found) {
        self.high.clear();
        for (cluster, members) in (0..).zip(found.clusters.iter().map(|cluster| &found.members[cluster.range()])) {
            let (room, mut count) = (self.high.room(members.len()), 0);
            for (place, member) in (0..).zip(members) {
                room[count] = [cluster, place];
                count += usize::from(split::may_peak(member.energy, detector.parameters));
            }
            self.high.keep(count);
        }
    }

    fn find_candidates(&mut self, detector: &Detector, found: &Found, marks: &mut Marks) {
        self.candidates.clear();
        for high in self.high.items().chunk_by(|a, b| a[0] == b[0]) {
            let range = found.clusters[high[0][0] as usize].range();
            let (start, members) = (range.start as u32, &found.members[range]);
            let first_mark = found
                .first_mark
                .map_or_else(|| marks.number(members.iter().map(|member| member.cell)), |first| first + start);
            let in_cluster = |cell: u32| members.get(marks.on[cell as usize].wrapping_sub(first_mark) as usize);
            for &[cluster, place] in high {
                let member = members[place as usize];
                if is_candidate(member, detector, in_cluster) {
                    let veto_rank = split::veto_rank(member, detector.kinds[member.cell as usize].into());
                    self.candidates.push(Maximum { cluster, place, cell: member.cell, veto_rank });
                }
            }
        }
    }

    fn veto(&mut self, detector: &Detector, roles: &mut [u8], marks: &mut Marks) {
        let (candidates, links) = (&self.candidates, &detector.links);
        let columns = [links.graph(&links.outward), links.graph(&links.inward)];
        let first_mark = marks.number(candidates.iter().map(|candidate| candidate.cell));
        candidates.iter().for_each(|candidate| roles[candidate.cell as usize] |= CANDIDATE);
        let is_secondary = |candidate: &&Maximum| candidate.veto_rank != u64::MAX;
        let mut is_vetoed = |candidate: &Maximum| {
            let outranks =
                |cell: u32| candidates[(marks.on[cell as usize] - first_mark) as usize].veto_rank > candidate.veto_rank;
            columns.iter().any(|&steps| walk(candidate.cell, steps, roles, &mut self.column, outranks))
        };
        self.accepted.clear();
        self.accepted.extend(candidates.iter().filter(|candidate| !(is_secondary(candidate) && is_vetoed(candidate))));
    }
}

#[inline]
fn is_candidate<'a>(member: Member, detector: &Detector, in_cluster: impl Fn(u32) -> Option<&'a Member>) -> bool {
    let (with, traits_of) = (detector.parameters, |cell: u32| u32::from(detector.kinds[cell as usize]));
    let (traits, mut count) = (traits_of(member.cell), 0);
    let value = split::peak_value(member, traits, with);
    let neighbours = detector.links.graph(&detector.links.splitting).of(member.cell);
    let is_overshadowed = neighbours.filter_map(in_cluster).any(|&other| {
        count += 1;
        split::overshadows(split::peak_value(other, traits_of(other.cell), with), traits_of(other.cell), value, traits)
    });
    !is_overshadowed && split::is_candidate(value, count, with)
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
