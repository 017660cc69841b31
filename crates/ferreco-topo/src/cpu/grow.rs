//! Growing, breadth first from the seeds in order of rank, so that the first cell to list another has the best claim.

use ferreco_core::UnionFind;
use ferreco_core::simd::{Level, Simd, dispatch, simd};

use super::edges::{AT_ONCE, Tagged};
use super::field::Field;
use super::scratch::{Marks, Sieve, pair, unpair};
use super::{Cluster, Found};
use crate::Detector;
use crate::detector::graph::Graph;
use crate::rules::cell::{self, Member};
use crate::rules::grow::{self, GROWS, Grown, JOINS};
use crate::rules::key_tie;

#[derive(Debug, Default)]
pub struct Grower {
    hits: Vec<u32>,
    late: Sieve<u32>,
    /// The seeds' keys, best first. A seed's place here is its rank.
    seeds: Sieve<u64>,
    sets: UnionFind,
    // Cells with the rank of the seed that reached them: the active ones in order, the border cells, the cells that
    // part of the front lists, and the active ones among those.
    active: Tagged,
    border: Tagged,
    listed: Tagged,
    met: Tagged,
    /// The role that each listed cell had.
    roles: Sieve<u32>,
    /// Pairs of a cluster's best rank and a cell.
    reached: Sieve<u64>,
    spare: Sieve<u64>,
    /// By rank: the best seed of its cluster; and for a best seed, how far its cluster has been counted or filled.
    best: Vec<u32>,
    filled: Vec<u32>,
    /// The best seeds, in the order of their clusters' first cells.
    in_order: Sieve<u32>,
}

impl Grower {
    pub fn grow(&mut self, level: Level, field: &mut Field, marks: &mut Marks) {
        self.find_seeds(level, field);
        let (links, seeds) = (&field.event.detector.links, self.seeds.items());
        self.sets.reset(seeds.len());
        self.active.clear();
        self.border.clear();
        let first_mark = marks.number(seeds.iter().map(|&seed| key_tie(seed)));
        for (cell, rank) in seeds.iter().map(|&seed| key_tie(seed)).zip(0..) {
            field.roles[cell as usize] &= !(JOINS as u8);
            self.active.push(cell, rank);
        }
        dispatch!(level, simd => spread(simd, self, links.graph(&links.growing), field.roles, &mut marks.on, first_mark));
    }

    fn find_seeds(&mut self, level: Level, field: &mut Field) {
        let with = field.event.detector.parameters;
        field.possible_seeds(level, &mut self.hits);
        self.seeds.clear();
        self.late.clear();
        let mut add_seed = |field: &Field, hit: usize, in_time: bool| {
            let signal = field.columns.signal(hit);
            let key = grow::seed_key(signal, field.event.cell(hit) as u32, with);
            self.seeds.push_if(in_time & cell::has(signal.traits, cell::SEEDING), key);
        };
        for &hit in &self.hits {
            let is_late = grow::is_late(field.columns.signal(hit as usize), field.columns.time[hit as usize], with);
            self.late.push_if(is_late, hit);
            add_seed(field, hit as usize, !is_late);
        }
        for hit in self.late.items().iter().map(|&hit| hit as usize) {
            if is_pardoned(field, hit) {
                add_seed(field, hit, true);
            } else {
                let role = &mut field.roles[field.event.cell(hit)];
                *role = grow::late_role((*role).into(), with) as u8;
            }
        }
        self.seeds.items_mut().sort_unstable_by_key(|&seed| !seed);
    }

    /// Groups the cells that were reached into clusters, and keeps those that pass the cut.
    pub(super) fn gather(&mut self, field: &Field, found: &mut Found, marks: &mut Marks) {
        let (detector, seeds) = (field.event.detector, self.seeds.items());
        self.best.clear();
        self.best.extend((0..seeds.len() as u32).map(|rank| self.sets.find(rank)));
        self.reached.clear();
        for list in [&self.active, &self.border] {
            let pairs = list.iter().map(|(cell, rank)| pair(self.best[rank as usize], cell));
            self.reached.room(list.len()).iter_mut().zip(pairs).for_each(|(place, pair)| *place = pair);
            self.reached.keep(list.len());
        }
        // In ascending order the event's columns are read as streams, each cluster comes out sorted, and clusters that
        // follow each other lie near each other in the detector's tables.
        self.reached.sort_by_low(detector.cells(), &mut self.spare);
        self.filled.clear();
        self.filled.resize(seeds.len(), 0);
        self.in_order.clear();
        let (reached, filled) = (self.reached.items().iter().map(|&pair| unpair(pair)), &mut self.filled[..]);
        let (in_order, mut count) = (self.in_order.room(seeds.len() + 1), 0);
        for (best, _) in reached.clone() {
            in_order[count] = best;
            count += usize::from(filled[best as usize] == 0);
            filled[best as usize] += 1;
        }
        let mut end = 0;
        found.clusters.clear();
        found.clusters.extend((0..).zip(&in_order[..count]).map(|(parent, &best)| {
            let start = end;
            end += std::mem::replace(&mut filled[best as usize], start);
            Cluster { start, end, seed: key_tie(seeds[best as usize]), parent }
        }));
        found.distinct = end;
        found.members.resize(end as usize, Member::default());
        let (first_mark, columns) = (marks.fresh(end as usize), field.columns.even());
        let (members, marks) = (&mut found.members[..], &mut marks.on[..]);
        for (best, cell) in reached {
            let place = filled[best as usize];
            filled[best as usize] = place + 1;
            members[place as usize] = columns.member(field.hit(cell), cell, 1.0);
            marks[cell as usize] = first_mark + place;
        }
        found.first_mark = Some(first_mark);
        // Against a cut of 0 only the sign matters, which does not depend on eta.
        let with = detector.parameters;
        found
            .clusters
            .retain(|cluster| grow::is_kept(et(&found.members[cluster.range()], detector, with.et_cut != 0.0), with));
    }
}

/// Works through the active cells, which bear their seeds' ranks as marks, until they list no new ones.
#[simd]
fn spread<S: Simd>(simd: S, grower: &mut Grower, graph: Graph, roles: &mut [u8], marks: &mut [u32], first_mark: u32) {
    let Grower { sets, active, border, listed, met, roles: listed_roles, .. } = grower;
    let mut done = 0;
    while done < active.len() {
        let (known, end) = (active.len(), active.len().min(done + AT_ONCE));
        listed.follow(simd, graph, active.part(done..end));
        listed_roles.clear();
        for (before, &cell) in listed_roles.room(listed.len()).iter_mut().zip(listed.cells.items()) {
            let role = roles[cell as usize];
            (*before, roles[cell as usize]) = (u32::from(role) & (JOINS | GROWS), role & !(JOINS as u8));
        }
        listed_roles.keep(listed.len());
        met.clear();
        for (list, role) in [(&mut *border, JOINS), (&mut *active, JOINS | GROWS), (&mut *met, GROWS)] {
            list.sift(simd, listed, listed_roles, role..role + 1);
        }
        active.part(known..active.len()).for_each(|(cell, rank)| marks[cell as usize] = first_mark + rank);
        for (cell, rank) in met.iter() {
            sets.join(rank, marks[cell as usize] - first_mark);
        }
        done = end;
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
        && grow::may_be_pardoned(energy[hit], field.columns.time[hit], with)
        && donors[field.event.cell(hit)]
            .iter()
            .filter(|donor| field.is_present(donor.cell) && field.is_present(donor.via))
            .any(|donor| {
                let other = field.hit(donor.cell);
                grow::pardons(
                    field.columns.signal(other),
                    energy[other],
                    field.columns.time[other],
                    donor.ratio * energy[hit],
                    with,
                )
            })
}
