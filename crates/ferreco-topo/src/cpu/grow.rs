//! Growing, breadth first from the seeds in order of rank, so that the first cell to list another has the best claim.

use ferreco_core::UnionFind;
use ferreco_core::simd::Level;

use super::field::Field;
use super::scratch::{Marks, Sieve, pair, unpair};
use super::{Cluster, Found};
use crate::Detector;
use crate::detector::links::listed;
use crate::rules::cell::{self, Member};
use crate::rules::grow::{self, GROWS, Grown, JOINS};
use crate::rules::key_tie;

/// Set on the rank in a link that was the first to reach its cell.
const FIRST_LINK: u32 = 1 << 31;

#[derive(Debug, Default)]
pub struct Grower {
    hits: Vec<u32>,
    /// The seeds' keys, best first. A seed's place here is its rank.
    seeds: Vec<u64>,
    sets: UnionFind,
    // Pairs of a seed's rank and a cell: all that were reached, the latest active ones, and their links to others.
    reached: Sieve<u64>,
    front: Sieve<u64>,
    links: Sieve<u64>,
    /// For each rank, the place of its cluster.
    cluster_of: Vec<u32>,
}

impl Grower {
    pub fn grow(&mut self, level: Level, field: &mut Field, marks: &mut Marks) {
        self.find_seeds(level, field);
        self.sets.reset(self.seeds.len());
        self.reached.clear();
        self.front.clear();
        let first_mark = marks.number(self.seeds.iter().map(|&seed| key_tie(seed)));
        for (rank, cell) in (0..).zip(self.seeds.iter().map(|&seed| key_tie(seed))) {
            field.roles[cell as usize] &= !(JOINS as u8);
            self.reached.push_if(true, pair(rank, cell));
            self.front.push_if(true, pair(rank, cell));
        }
        while !self.front.items().is_empty() {
            self.visit_front(field.event.detector, field.roles);
            self.follow_links(&mut marks.on, first_mark);
        }
    }

    fn find_seeds(&mut self, level: Level, field: &mut Field) {
        let with = field.event.detector.parameters;
        field.possible_seeds(level, &mut self.hits);
        self.seeds.clear();
        for hit in self.hits.iter().map(|&hit| hit as usize) {
            let (signal, cell) = (field.signal(hit), field.event.cell(hit));
            if grow::is_late(signal, field.time(hit), with) && !is_pardoned(field, hit) {
                field.roles[cell] = grow::late_role(field.roles[cell].into(), with) as u8;
            } else if cell::has(signal.traits, cell::SEEDING) {
                self.seeds.push(grow::seed_key(signal, cell as u32, with));
            }
        }
        self.seeds.sort_unstable_by_key(|&seed| !seed);
    }

    /// Takes the free neighbours of the front, and notes its links to cells that grow.
    fn visit_front(&mut self, detector: &Detector, roles: &mut [u8]) {
        self.links.clear();
        for (rank, cell) in self.front.items().iter().map(|&active| unpair(active)) {
            let neighbours = listed(&detector.links.targets, detector.links.growing[cell as usize]);
            let (reached, links) = (self.reached.room(neighbours.len()), self.links.room(neighbours.len()));
            let (mut joined, mut linked) = (0, 0);
            for &neighbour in neighbours {
                let role = u32::from(roles[neighbour as usize]);
                roles[neighbour as usize] = (role & !JOINS) as u8;
                reached[joined] = pair(rank, neighbour);
                links[linked] = pair(rank | ((role & JOINS) * FIRST_LINK), neighbour);
                joined += usize::from(cell::has(role, JOINS));
                linked += usize::from(cell::has(role, GROWS));
            }
            self.reached.keep(joined);
            self.links.keep(linked);
        }
    }

    /// Makes the next front of the cells that were reached for the first time, and unites the seeds that met.
    fn follow_links(&mut self, marks: &mut [u32], first_mark: u32) {
        self.front.clear();
        for (flagged_rank, cell) in self.links.items().iter().map(|&link| unpair(link)) {
            let (rank, is_first, mark) =
                (flagged_rank & !FIRST_LINK, flagged_rank >= FIRST_LINK, &mut marks[cell as usize]);
            *mark = std::hint::select_unpredictable(is_first, first_mark + rank, *mark);
            self.front.push_if(is_first, pair(rank, cell));
            self.sets.join(rank, *mark - first_mark);
        }
    }

    /// Groups the cells that were reached into clusters, and keeps those that pass the cut.
    pub(super) fn gather(&mut self, field: &Field, found: &mut Found) {
        let detector = field.event.detector;
        found.clusters.clear();
        self.cluster_of.clear();
        for (rank, &seed) in (0..).zip(&self.seeds) {
            let (best, next) = (self.sets.find(rank), found.clusters.len() as u32);
            self.cluster_of.push(if best == rank { next } else { self.cluster_of[best as usize] });
            found.clusters.extend((best == rank).then_some(Cluster {
                start: 0,
                end: 0,
                seed: key_tie(seed),
                parent: next,
            }));
        }
        let reached = |pair: &u64| (self.cluster_of[unpair(*pair).0 as usize] as usize, unpair(*pair).1);
        self.reached.items().iter().map(reached).for_each(|(cluster, _)| found.clusters[cluster].end += 1);
        found.clusters.iter_mut().fold(0, |start, cluster| {
            cluster.start = start;
            start + std::mem::replace(&mut cluster.end, start)
        });
        // In ascending order the event's columns are read as streams, and each cluster comes out sorted.
        self.reached.sort_by_low(detector.cells(), &mut self.links);
        found.members.resize(self.reached.items().len(), Member::default());
        for (cluster, cell) in self.reached.items().iter().map(reached) {
            let end = &mut found.clusters[cluster].end;
            found.members[*end as usize] = field.member(cell, 1.0);
            *end += 1;
        }
        // Against a cut of 0 only the sign matters, which does not depend on eta.
        let with = detector.parameters;
        found
            .clusters
            .retain(|cluster| grow::is_kept(et(&found.members[cluster.range()], detector, with.et_cut != 0.0), with));
    }
}

/// The transverse energy of a grown cluster; or, without `eta`, its energy.
#[inline]
pub fn et(members: &[Member], detector: &Detector, eta: bool) -> f64 {
    if eta {
        let add = |sums, member: &Member| grow::add_grown(sums, *member, detector.sites[member.cell as usize].eta);
        grow::grown_et(members.iter().fold(Grown::default(), add))
    } else {
        members.iter().fold(Grown::default(), |sums, member| grow::add_grown(sums, *member, 0.0)).energy
    }
}

fn is_pardoned(field: &Field, hit: usize) -> bool {
    let (detector, energy) = (field.event.detector, field.event.hits.energy);
    let (donors, with) = (&detector.links.donors, detector.parameters);
    !donors.is_empty()
        && grow::may_be_pardoned(energy[hit], field.time(hit), with)
        && donors[field.event.cell(hit)]
            .iter()
            .filter(|donor| field.is_present(donor.cell) && field.is_present(donor.via))
            .any(|donor| {
                let other = field.hit(donor.cell);
                grow::pardons(field.signal(other), energy[other], field.time(other), donor.ratio * energy[hit], with)
            })
}
