//! Splitting: each cluster that has maxima gives way to its children.

use ferreco_core::simd::{Level, dispatch, prefetch};

use super::given::name;
use super::maxima::Maximum;
use super::regrow::{Parent, Regrower, regrow};
use super::scratch::Marks;
use super::{Cluster, Found};
use crate::rules::cell::Member;
use crate::rules::split::{self, Child, Claim};
use crate::{Detector, Event};

#[derive(Debug, Default)]
pub struct Splitter {
    regrower: Regrower,
    children: Vec<Child>,
    claims: Vec<Claim>,
    /// By place in the parent, for its shared cells.
    shares: Vec<(f32, f32)>,
    parents: Vec<Cluster>,
}

impl Splitter {
    pub(super) fn split(
        &mut self,
        level: Level,
        event: &Event,
        mut maxima: &[Maximum],
        found: &mut Found,
        marks: &mut Marks,
    ) {
        let (detector, links) = (event.detector, &event.detector.links);
        let one_takes_all = event.given.is_none() && links.regrowing_reaches_all;
        std::mem::swap(&mut self.parents, &mut found.clusters);
        found.clusters.clear();
        for place in 0..self.parents.len() {
            let (cluster, own) =
                (self.parents[place], maxima.iter().take_while(|maximum| maximum.cluster as usize == place));
            match maxima.split_off(..own.count()).unwrap_or_default() {
                [] => found.clusters.push(cluster),
                [only] if one_takes_all => found.clusters.push(Cluster { seed: only.cell, ..cluster }),
                own => {
                    let (members, graph) = (&found.members[cluster.range()], links.graph(&links.regrowing));
                    let cells = members.iter().map(|member| member.cell);
                    let first_mark = marks.number(cells.inspect(|&cell| prefetch(&detector.sites, cell as usize)));
                    let mut parent =
                        Parent { graph, members, marks: &mut marks.on, first_mark, share: detector.parameters.share };
                    dispatch!(level, simd => regrow(simd, &mut self.regrower, &mut parent, own));
                    if !self.regrower.shared.items().is_empty() {
                        dispatch!(level, _ => self.share(detector, members, own.len()));
                    }
                    self.deal_out(cluster, own, found);
                }
            }
        }
    }

    #[inline(always)]
    fn share(&mut self, detector: &Detector, members: &[Member], count: usize) {
        let (leads, sites, with) = (&self.regrower.leads[..], &detector.sites[..], detector.parameters);
        // The sums after the last child's take the cells that are shared or were not reached.
        self.children.clear();
        self.children.resize(count + 1, Child::default());
        for (member, leads) in members.iter().zip(leads) {
            let child = &mut self.children
                [std::hint::select_unpredictable(leads.rival().is_some(), count, leads.child as usize)];
            *child = split::add_unshared(*child, member.energy, sites[member.cell as usize]);
        }
        self.claims.clear();
        self.claims.extend(self.children.iter().map(|&child| split::claim(child, with)));
        self.shares.resize(members.len(), (0.0, 0.0));
        for place in self.regrower.shared.items().iter().map(|&place| place as usize) {
            let first = self.claims[leads[place].child as usize];
            let second = self.claims[leads[place].rival().unwrap_or_default() as usize];
            self.shares[place] = split::shares(sites[members[place].cell as usize], first, second, with);
        }
    }

    /// Appends the children, and a remainder if there are cells that no child reached.
    fn deal_out(&self, parent: Cluster, maxima: &[Maximum], found: &mut Found) {
        let (first_child, leads) = (found.clusters.len(), &self.regrower.leads[..]);
        let seeds = maxima.iter().map(|maximum| maximum.cell).chain([0]);
        found.clusters.extend(seeds.map(|seed| Cluster { start: 0, end: 0, seed, ..parent }));
        let children = &mut found.clusters[first_child..];
        let rivals = self.regrower.shared.items().iter().filter_map(|&place| leads[place as usize].rival());
        leads.iter().map(|leads| leads.child).chain(rivals).for_each(|child| children[child as usize].end += 1);
        let end = super::lay_out(children, found.members.len() as u32);
        found.members.resize(end as usize, Member::default());
        let members = &mut found.members[..];
        for (place, leads) in leads.iter().enumerate() {
            let member = members[parent.start as usize + place];
            let mut deal = |child: u32, weight: f32| {
                members[children[child as usize].end as usize] = Member { weight, ..member };
                children[child as usize].end += 1;
            };
            match leads.rival() {
                None => deal(leads.child, member.weight),
                Some(rival) => {
                    deal(leads.child, member.weight * self.shares[place].0);
                    deal(rival, member.weight * self.shares[place].1);
                }
            }
        }
        let remainder = &mut children[maxima.len()];
        match &members[remainder.range()] {
            [] => drop(found.clusters.pop()),
            members => remainder.seed = name(members),
        }
    }
}
