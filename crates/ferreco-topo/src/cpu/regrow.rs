//! Splitting: a child grows from each maximum, in rounds, and children share the cells where they meet.

use std::hint::select_unpredictable;

use ferreco_core::Jagged;
use ferreco_core::simd::{Level, Simd, dispatch, prefetch, simd};

use super::edges::{AT_ONCE, Tagged};
use super::given::name;
use super::maxima::Maximum;
use super::scratch::{Marks, Sieve};
use super::{Cluster, Found};

use crate::rules::cell::Member;
use crate::rules::split::{self, Child, Claim};
use crate::{Detector, Event};

/// A cell's highest lister so far, and the child that it brings. A height of 0 means that there is none.
#[derive(Clone, Copy, Debug, Default)]
struct Lead {
    height: u64,
    child: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct Leads {
    first: Lead,
    second: Lead,
}

/// Cells are named here by their places in the parent.
#[derive(Debug, Default)]
pub struct Regrower {
    leads: Vec<Leads>,
    front: Vec<u32>,

    links: Links,
    reached: Sieve<u32>,
    /// The cells that became shared in each round.
    shared: Jagged<u32>,
    children: Vec<Child>,
    claims: Vec<Claim>,
    parents: Vec<Cluster>,
}

/// Cells with the places of their listers: all that part of the front lists, and those that have no child yet.
#[derive(Debug, Default)]
struct Links {
    listed: Tagged,
    open: Tagged,
}

/// The cluster that is being split.
struct Parent<'a> {
    level: Level,
    detector: &'a Detector,
    members: &'a [Member],
    /// The cells without a child bear their places, from `first_mark` on.
    marks: &'a mut [u32],
    first_mark: u32,
}

impl Parent<'_> {
    fn close(&mut self, place: u32) {
        self.marks[self.members[place as usize].cell as usize] = 0;
    }

    /// The links from the `front` to open cells, as the place of each such cell and that of its lister.
    fn links_from<'a>(&self, front: &[u32], links: &'a mut Links) -> impl Iterator<Item = (u32, u32)> + use<'a> {
        dispatch!(self.level, simd => find_links(simd, self, front, links));
        links.open.iter()
    }
}

#[simd]
fn find_links<S: Simd>(simd: S, parent: &Parent, front: &[u32], links: &mut Links) {
    let (Links { listed, open }, all) = (links, &parent.detector.links);
    let (members, marks, first_mark) = (parent.members, &*parent.marks, parent.first_mark);
    open.clear();
    for front in front.chunks(AT_ONCE) {
        listed.follow(
            simd,
            all.graph(&all.regrowing),
            front.iter().map(|&place| (members[place as usize].cell, place)),
        );
        listed.cells.items_mut().iter_mut().for_each(|cell| *cell = marks[*cell as usize].wrapping_sub(first_mark));
        open.sift(simd, listed, &listed.cells, 0..members.len() as u32);
    }
}

impl Regrower {
    /// Puts its children in the place of each cluster that has maxima.
    pub(super) fn split(
        &mut self,
        level: Level,
        event: &Event,
        mut maxima: &[Maximum],
        found: &mut Found,
        marks: &mut Marks,
    ) {
        let detector = event.detector;
        let one_takes_all = event.given.is_none() && detector.links.regrowing_reaches_all;
        std::mem::swap(&mut self.parents, &mut found.clusters);
        found.clusters.clear();
        for place in 0..self.parents.len() {
            let (cluster, own) =
                (self.parents[place], maxima.iter().take_while(|maximum| maximum.cluster as usize == place));
            let own = maxima.split_off(..own.count()).unwrap_or_default();
            match own {
                [] => found.clusters.push(cluster),
                [only] if one_takes_all => found.clusters.push(Cluster { seed: only.cell, ..cluster }),
                _ => {
                    let members = &found.members[cluster.range()];
                    let cells = members.iter().map(|member| member.cell);

                    cells.clone().for_each(|cell| prefetch(&detector.sites, cell as usize));
                    let first_mark = marks.number(cells);
                    let mut parent = Parent { level, detector, members, marks: &mut marks.on, first_mark };
                    self.regrow(&mut parent, own);
                    self.share_behind(&mut parent);
                    self.weigh_children(&parent, own.len());
                    self.deal_out(detector, cluster, own, found);
                }
            }
        }
    }

    fn regrow(&mut self, parent: &mut Parent, maxima: &[Maximum]) {
        self.leads.clear();
        self.leads.resize(parent.members.len(), Leads::default());
        self.shared.clear();
        self.front.clear();
        for (child, maximum) in (0..).zip(maxima) {
            self.leads[maximum.place as usize].first = Lead { height: u64::MAX, child };
            self.front.push(maximum.place);
            parent.close(maximum.place);
        }
        while !self.front.is_empty() {
            let links = parent.links_from(&self.front, &mut self.links);
            self.reached.clear();
            for (place, lister) in links {
                let height = split::height(parent.members[lister as usize]);
                let new = Lead { height, child: self.leads[lister as usize].first.child };
                let leads = &mut self.leads[place as usize];
                self.reached.push_if(leads.first.height == 0, place);
                let (higher, lower) =
                    select_unpredictable(height > leads.first.height, (new, leads.first), (leads.first, new));
                let is_second = (lower.child != higher.child) & (lower.height > leads.second.height);
                *leads = Leads { first: higher, second: select_unpredictable(is_second, lower, leads.second) };
            }
            self.front.clear();
            for &place in self.reached.items() {
                parent.close(place);
                let second = &mut self.leads[place as usize].second;
                if parent.detector.parameters.share && second.height != 0 {
                    self.shared.values.push(place);
                } else {
                    second.height = 0;
                    self.front.push(place);
                }
            }
            self.shared.end_row();
        }
    }

    /// Cells that only shared cells list take the two children of one of those.
    fn share_behind(&mut self, parent: &mut Parent) {
        // The cells shared in each round get their turn in order, and all that they reach make the next front.
        let (rounds, mut round) = (self.shared.len(), 0);
        while round < self.shared.len() {
            let links = parent.links_from(&self.shared[round], &mut self.links);
            let reached = self.shared.values.len();
            for (place, lister) in links {
                let (height, theirs) = (split::height(parent.members[lister as usize]), self.leads[lister as usize]);
                let leads = &mut self.leads[place as usize];
                self.shared.values.extend((leads.first.height == 0).then_some(place));
                if height > leads.first.height {
                    *leads = Leads { first: Lead { height, ..theirs.first }, ..theirs };
                }
            }
            self.shared.values[reached..].iter().for_each(|&place| parent.close(place));
            round += 1;
            if round >= rounds && self.shared.values.len() > self.shared.offsets[round] as usize {
                self.shared.end_row();
            }
        }
    }

    fn weigh_children(&mut self, parent: &Parent, count: usize) {
        self.children.clear();
        self.children.resize(count, Child::default());
        for (member, leads) in parent.members.iter().zip(&self.leads) {
            if leads.first.height != 0 && leads.second.height == 0 {
                let child = &mut self.children[leads.first.child as usize];
                *child = split::add_unshared(*child, member.energy, parent.detector.sites[member.cell as usize]);
            }
        }
        self.claims.clear();
        self.claims.extend(self.children.iter().map(|&child| split::claim(child, parent.detector.parameters)));
    }

    /// Appends the children, and a remainder if there are cells that no child reached.
    fn deal_out(&self, detector: &Detector, parent: Cluster, maxima: &[Maximum], found: &mut Found) {
        let (first_child, remainder) = (found.clusters.len(), maxima.len());
        let seeds = maxima.iter().map(|maximum| maximum.cell).chain([0]);
        found.clusters.extend(seeds.map(|seed| Cluster { start: 0, end: 0, seed, ..parent }));
        let children = &mut found.clusters[first_child..];
        let first_of = |leads: &Leads| if leads.first.height == 0 { remainder } else { leads.first.child as usize };
        self.leads.iter().for_each(|leads| children[first_of(leads)].end += 1);
        self.shared
            .values
            .iter()
            .for_each(|&place| children[self.leads[place as usize].second.child as usize].end += 1);
        let end = children.iter_mut().fold(found.members.len() as u32, |start, child| {
            child.start = start;
            start + std::mem::replace(&mut child.end, start)
        });
        found.members.resize(end as usize, Member::default());
        for (place, leads) in parent.range().zip(&self.leads) {
            let member = found.members[place];
            let mut deal = |child: usize, share: f32| {
                found.members[children[child].end as usize] = Member { weight: member.weight * share, ..member };
                children[child].end += 1;
            };
            let (first, second) = (first_of(leads), leads.second.child as usize);
            if leads.second.height == 0 {
                deal(first, 1.0);
            } else {
                let site = detector.sites[member.cell as usize];
                let shares = split::shares(site, self.claims[first], self.claims[second], detector.parameters);
                deal(first, shares.0);
                deal(second, shares.1);
            }
        }
        match &found.members[children[remainder].range()] {
            [] => drop(found.clusters.pop()),
            members => children[remainder].seed = name(members),
        }
    }
}
