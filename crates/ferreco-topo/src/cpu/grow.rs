//! Growing, breadth first from the seeds in order of rank, so that the first cell to list another has the best claim.

use ferreco_core::UnionFind;
use ferreco_core::simd::{Level, Simd, dispatch, simd};

use super::edges::{AT_ONCE, Tagged};
use super::field::Field;
use super::scratch::{Marks, Sieve};
use crate::detector::graph::Graph;
use crate::rules::cell;
use crate::rules::grow::{self, GROWS, JOINS};
use crate::rules::key_tie;

#[derive(Debug, Default)]
pub struct Grower {
    hits: Vec<u32>,
    late: Sieve<u32>,
    /// The seeds' keys, best first. A seed's place here is its rank.
    pub seeds: Sieve<u64>,
    pub sets: UnionFind,
    // Cells with the rank of the seed that reached them: the active ones in order, the border cells, the cells that
    // part of the front lists, and the active ones among those.
    pub active: Tagged,
    pub border: Tagged,
    listed: Tagged,
    met: Tagged,
    /// The role that each listed cell had.
    roles: Sieve<u32>,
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
}

/// Works through the active cells, which bear their seeds' ranks as marks, until they list no new ones.
#[simd]
fn spread<S: Simd>(simd: S, grower: &mut Grower, graph: Graph, roles: &mut [u8], marks: &mut [u32], first_mark: u32) {
    let Grower { sets, active, border, listed, met, roles: listed_roles, .. } = grower;
    let mut done = 0;
    while done < active.len() {
        let (known, end) = (active.len(), active.len().min(done + AT_ONCE));
        listed.follow(simd, graph, active.part(done..end));
        for (before, &cell) in listed_roles.refill(listed.len()).iter_mut().zip(listed.cells.items()) {
            let role = roles[cell as usize];
            (*before, roles[cell as usize]) = (u32::from(role) & (JOINS | GROWS), role & !(JOINS as u8));
        }

        met.clear();
        for (list, role) in [(&mut *border, JOINS), (&mut *active, JOINS | GROWS), (&mut *met, GROWS)] {
            list.sift(simd, listed, listed_roles, role..role + 1);
        }
        active.part(known..active.len()).for_each(|(cell, rank)| marks[cell as usize] = first_mark + rank);

        met.cells.items_mut().iter_mut().for_each(|cell| *cell = marks[*cell as usize] - first_mark);
        for (other, rank) in met.iter() {
            // Nearly always they are united already, and looking is quicker than joining.
            if sets.find(rank) != sets.find(other) {
                sets.join(rank, other);
            }
        }
        done = end;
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
