//! The one moment that looks at other clusters.

use std::cmp::Reverse;

use super::field::Field;
use super::measure::{Footprint, Measures};
use super::scratch::{Marks, Sieve};
use super::{Found, places};
use crate::Detector;
use crate::moments::place::ISOLATION;
use crate::rules::cell;
use crate::rules::isolation::{self, Openness};

/// A role that no rule uses: the cell is in some cluster.
const CLUSTERED: u8 = 1 << 7;

/// One sampling's part of a cluster's perimeter.
#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    matters: bool,
    cells: u64,
    owned: u64,
}

#[derive(Debug, Default)]
pub struct Perimeters {
    /// The cells that each cluster owns, in the output's order, and where each cluster's end.
    owned: Sieve<(u32, Footprint)>,
    ends: Vec<usize>,
    by_sampling: Vec<Tally>,
}

impl Perimeters {
    pub(super) fn isolate(
        &mut self,
        found: &Found,
        order: &[(Reverse<u64>, u32)],
        field: &mut Field,
        marks: &mut Marks,
        measures: &mut Measures,
    ) {
        let detector = field.event.detector;
        self.find_owners(found, order, field.roles, marks, &measures.footprints);
        self.by_sampling.resize(detector.samplings(), Tally::default());
        let mut start = 0;
        for (place, &end) in places(order).zip(&self.ends) {
            let layers = &measures.layers[place];
            for layer in layers {
                let matters = isolation::counts_for_isolation(layer.energy as f32);
                self.by_sampling[usize::from(layer.sampling)] = Tally { matters, cells: 0, owned: 0 };
            }
            let (owned, mark) = (&self.owned.items()[std::mem::replace(&mut start, end)..end], marks.fresh(1));
            count_perimeter(owned, detector, field.roles, &mut marks.on, mark, &mut self.by_sampling);
            let openness = layers.iter().fold(Openness::default(), |sums, layer| {
                let tally = self.by_sampling[usize::from(layer.sampling)];
                isolation::add_perimeter(sums, layer.energy, tally.cells as u32, tally.owned as u32)
            });
            measures.set_value(place, ISOLATION, isolation::isolation(openness));
        }
    }

    fn find_owners(
        &mut self,
        found: &Found,
        order: &[(Reverse<u64>, u32)],
        roles: &mut [u8],
        marks: &mut Marks,
        footprints: &[Footprint],
    ) {
        let first_mark = marks.fresh(2 * order.len());
        let bid = |weight, rank| first_mark + isolation::bid(weight, rank, order.len() as u32);
        let ranked = || (0..).zip(places(order).map(|place| found.clusters[place].range()));
        for (rank, range) in ranked() {
            for member in &found.members[range] {
                let mark = &mut marks.on[member.cell as usize];
                *mark = bid(member.weight, rank).max(*mark);
                roles[member.cell as usize] = CLUSTERED;
            }
        }
        self.owned.clear();
        self.ends.clear();
        for (rank, range) in ranked() {
            let (room, mut count) = (self.owned.room(range.len()), 0);
            for (member, &footprint) in found.members[range.clone()].iter().zip(&footprints[range]) {
                room[count] = (member.cell, footprint);
                count += usize::from(marks.on[member.cell as usize] == bid(member.weight, rank));
            }
            self.owned.keep(count);
            self.ends.push(self.owned.items().len());
        }
    }
}

/// Adds to the tallies each cell beside the `owned` ones, which `mark` keeps from being counted again.
fn count_perimeter(
    owned: &[(u32, Footprint)],
    detector: &Detector,
    roles: &[u8],
    marks: &mut [u32],
    mark: u32,
    by_sampling: &mut [Tally],
) {
    let roles = &roles[..marks.len()];
    owned.iter().for_each(|&(cell, _)| marks[cell as usize] = mark);
    let mut visit = |cell: usize| {
        let is_new = u64::from(std::mem::replace(&mut marks[cell], mark) != mark);
        (is_new, is_new & u64::from(roles[cell] / CLUSTERED))
    };
    for &(cell, Footprint { stencil, traits }) in owned {
        let own = cell::sampling(traits) as usize;
        let beside = |step: &u32| cell.wrapping_add(*step) as usize;
        if cell::has(traits, cell::BORDERS_OTHER_SAMPLING) {
            for other in detector.links.stencils[stencil as usize].as_flattened().iter().map(beside) {
                by_sampling[cell::sampling(detector.sites[other].traits) as usize].add(visit(other));
            }
        } else if by_sampling[own].matters {
            for steps in &detector.links.stencils[stencil as usize] {
                let counts = steps.iter().map(beside).map(&mut visit).fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
                by_sampling[own].add(counts);
            }
        }
    }
}

impl Tally {
    #[inline(always)]
    fn add(&mut self, (cells, owned): (u64, u64)) {
        self.cells += cells;
        self.owned += owned;
    }
}
