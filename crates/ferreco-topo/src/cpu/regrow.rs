//! Regrowing: a child grows from each maximum of a cluster, in rounds, and notes the cells at which it meets another.

use std::hint::select_unpredictable;

use ferreco_core::simd::{Simd, simd};

use super::edges::{AT_ONCE, Tagged};
use super::maxima::Maximum;
use super::scratch::Sieve;
use crate::detector::graph::Graph;
use crate::rules::cell::Member;
use crate::rules::{key_tie, split};

/// What has reached a cell. Cells are named here by their places in the parent, which ascend as the cells do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Leads {
    /// The heights of its highest lister, and of the highest that belongs to another child; or 0.
    first: u64,
    second: u64,
    /// The child of the first; the number of children if none has reached it.
    pub child: u32,
    /// The child of the second, once the cell is shared.
    rival: u32,
}

impl Leads {
    /// The other child of a shared cell.
    #[inline(always)]
    pub fn rival(&self) -> Option<u32> {
        (self.second != 0).then_some(self.rival)
    }
}

/// The cluster that is being split.
pub struct Parent<'a> {
    pub graph: Graph<'a>,
    pub members: &'a [Member],
    /// The cells without a child bear their places, from `first_mark` on.
    pub marks: &'a mut [u32],
    pub first_mark: u32,
    pub share: bool,
}

#[derive(Debug, Default)]
pub struct Regrower {
    pub leads: Vec<Leads>,
    /// The shared cells, and where those of each round end.
    pub shared: Sieve<u32>,
    rounds: Vec<usize>,
    heights: Vec<u64>,
    /// The number of cells without a child.
    left: usize,
    front: Sieve<u32>,
    // Cells with their listers: all that part of the front lists, those without a child, and each of the latter once.
    listed: Tagged,
    open: Tagged,
    reached: Tagged,
    was_reached: Sieve<u32>,
}

/// Fills in the leads of the parent's cells.
#[simd]
pub fn regrow<S: Simd>(simd: S, regrower: &mut Regrower, parent: &mut Parent, maxima: &[Maximum]) {
    regrower.start(parent, maxima);
    while regrower.left > 0 && !regrower.front.items().is_empty() {
        regrower.find_links(simd, parent);
        regrower.compare_listers(simd);
        regrower.settle(parent);
    }
    // Cells that only shared cells list take the two children of one of those. The cells shared in each round of
    // regrowing get their turn in order, and all that they reach make the next front.
    let (mut round, mut start) = (0, 0);
    while regrower.left > 0 && start < regrower.shared.items().len() {
        let end = regrower.rounds.get(round).copied().unwrap_or(regrower.shared.items().len());
        regrower.front.clear();
        regrower.front.extend(&regrower.shared.items()[start..end]);
        regrower.find_links(simd, parent);
        regrower.compare_listers(simd);
        regrower.settle_behind(parent);
        (round, start) = (round + 1, end);
    }
}

impl Regrower {
    #[inline(always)]
    fn start(&mut self, parent: &mut Parent, maxima: &[Maximum]) {
        self.leads.clear();
        self.leads.resize(parent.members.len(), Leads { child: maxima.len() as u32, ..Leads::default() });
        self.heights.clear();
        self.heights.extend((0..).zip(parent.members).map(|(place, member)| split::height(member.energy, place)));
        self.shared.clear();
        self.rounds.clear();
        self.front.clear();
        for (child, maximum) in (0..).zip(maxima) {
            self.leads[maximum.place as usize].child = child;
            self.front.push_if(true, maximum.place);
            parent.marks[maximum.cell as usize] = 0;
        }
        self.left = parent.members.len() - maxima.len();
    }

    #[inline(always)]
    fn find_links<S: Simd>(&mut self, simd: S, parent: &Parent) {
        let (members, marks, first_mark) = (parent.members, &*parent.marks, parent.first_mark);
        self.open.clear();
        for front in self.front.items().chunks(AT_ONCE) {
            self.listed.follow(simd, parent.graph, front.iter().map(|&place| (members[place as usize].cell, place)));
            self.listed
                .cells
                .items_mut()
                .iter_mut()
                .for_each(|cell| *cell = marks[*cell as usize].wrapping_sub(first_mark));
            self.open.sift(simd, &self.listed, &self.listed.cells, 0..members.len() as u32);
        }
    }

    #[inline(always)]
    fn compare_listers<S: Simd>(&mut self, simd: S) {
        let (leads, heights) = (&mut self.leads[..self.heights.len()], &self.heights[..]);
        for ((place, lister), was_reached) in self.open.iter().zip(self.was_reached.refill(self.open.len())) {
            let (height, child) = (heights[lister as usize], leads[lister as usize].child);
            let leads = &mut leads[place as usize];
            *was_reached = (leads.first != 0).into();
            leads.second = leads.second.max(select_unpredictable(child == leads.child, 0, height.min(leads.first)));
            leads.child = select_unpredictable(height > leads.first, child, leads.child);
            leads.first = leads.first.max(height);
        }
        self.reached.clear();
        self.reached.sift(simd, &self.open, &self.was_reached, 0..1);
        self.left -= self.reached.len();
    }

    /// Closes the cells that were reached. Those that are not shared make the next front.
    #[inline(always)]
    fn settle(&mut self, parent: &mut Parent) {
        let (reached, leads) = (self.reached.cells.items(), &mut self.leads[..]);
        self.front.clear();
        let (front, shared, mut count) = (self.front.room(reached.len()), self.shared.room(reached.len()), 0);
        for (index, &place) in reached.iter().enumerate() {
            parent.marks[parent.members[place as usize].cell as usize] = 0;
            let second = if parent.share { leads[place as usize].second } else { 0 };
            (leads[place as usize].second, leads[place as usize].rival) =
                (second, leads[key_tie(second) as usize].child);
            (front[index - count], shared[count]) = (place, place);
            count += usize::from(second != 0);
        }
        self.front.keep(reached.len() - count);
        self.shared.keep(count);
        self.rounds.push(self.shared.items().len());
    }

    #[inline(always)]
    fn settle_behind(&mut self, parent: &mut Parent) {
        for &place in self.reached.cells.items() {
            parent.marks[parent.members[place as usize].cell as usize] = 0;
            self.leads[place as usize] = self.leads[key_tie(self.leads[place as usize].first) as usize];
        }
        self.shared.extend(self.reached.cells.items());
    }
}
