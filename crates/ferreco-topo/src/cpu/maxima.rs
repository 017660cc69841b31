//! The local maxima of each cluster.

use ferreco_core::Jagged;

use super::Found;
use super::scratch::Marks;
use crate::Detector;
use crate::detector::links::listed;
use crate::rules::cell::Member;
use crate::rules::split;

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
    candidates: Vec<Maximum>,
    accepted: Vec<Maximum>,
    visited: Marks,
    column: Vec<u32>,
}

impl Maxima {
    /// The maxima, by cluster and then by cell.
    pub(super) fn find(&mut self, detector: &Detector, found: &Found, marks: &mut Marks) -> &[Maximum] {
        self.candidates.clear();
        for (cluster, members) in (0..).zip(found.clusters.iter().map(|cluster| &found.members[cluster.range()])) {
            let mut first_mark = None;
            for (place, &member) in
                (0..).zip(members).filter(|(_, member)| split::may_peak(member.energy, detector.parameters))
            {
                let first_mark =
                    *first_mark.get_or_insert_with(|| marks.number(members.iter().map(|member| member.cell)));
                if is_candidate(member, detector, |cell| {
                    members.get(marks.on[cell as usize].wrapping_sub(first_mark) as usize)
                }) {
                    let veto_rank = split::veto_rank(member, detector.kinds[member.cell as usize].into());
                    self.candidates.push(Maximum { cluster, place, cell: member.cell, veto_rank });
                }
            }
        }
        self.accepted.clear();
        let first_mark = marks.number(self.candidates.iter().map(|candidate| candidate.cell));
        let rank_at = |cell: u32| {
            self.candidates
                .get(marks.on[cell as usize].wrapping_sub(first_mark) as usize)
                .map_or(0, |other| other.veto_rank)
        };
        for candidate in &self.candidates {
            let mut is_vetoed = |steps| {
                self.visited.cover(detector.cells());
                walk(candidate.cell, steps, &mut self.visited, &mut self.column, |cell| {
                    rank_at(cell) > candidate.veto_rank
                })
            };
            if candidate.veto_rank == u64::MAX
                || !(is_vetoed(&detector.links.inward) || is_vetoed(&detector.links.outward))
            {
                self.accepted.push(*candidate);
            }
        }
        &self.accepted
    }
}

#[inline]
fn is_candidate<'a>(member: Member, detector: &Detector, in_cluster: impl Fn(u32) -> Option<&'a Member>) -> bool {
    let (with, traits_of) = (detector.parameters, |cell: u32| u32::from(detector.kinds[cell as usize]));
    let (traits, mut count) = (traits_of(member.cell), 0);
    let value = split::peak_value(member, traits, with);
    let neighbours = listed(&detector.links.targets, detector.links.splitting[member.cell as usize]);
    let is_overshadowed = neighbours.iter().filter_map(|&cell| in_cluster(cell)).any(|&other| {
        count += 1;
        split::overshadows(split::peak_value(other, traits_of(other.cell), with), traits_of(other.cell), value, traits)
    });
    !is_overshadowed && split::is_candidate(value, count, with)
}

/// Whether repeated `steps` from `start` lead to a cell that is `sought`. Near cells are tried first.
#[inline]
fn walk(
    start: u32,
    steps: &Jagged<u32>,
    visited: &mut Marks,
    column: &mut Vec<u32>,
    sought: impl Fn(u32) -> bool,
) -> bool {
    let (mark, mut next) = (visited.fresh(1), 0);
    column.clear();
    column.push(start);
    while let Some(&cell) = column.get(next) {
        for &other in &steps[cell as usize] {
            if sought(other) {
                return true;
            }
            if std::mem::replace(&mut visited.on[other as usize], mark) != mark {
                column.push(other);
            }
        }
        next += 1;
    }
    false
}
