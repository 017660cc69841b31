//! Splits one event's clusters, one after another.

mod regrow;

use std::hint::select_unpredictable;

use regrow::{Parent, Regrower, regrow};

use super::rules::{self, ChildSums, Shower};
use crate::event::Event;
use crate::maxima::cpu::Maximum;
use crate::prelude::cpu::*;
use crate::protoclusters::cpu::{allocate, naming_cell};

#[derive(Debug, Default)]
pub struct Splitter {
    parents: Vec<ProtoCluster>,
    regrower: Regrower,
    /// By child.
    sums: Vec<ChildSums>,
    showers: Vec<Shower>,
    /// By member of the parent: the weights of a shared one in its two children.
    weights: Vec<(f32, f32)>,
}

impl Splitter {
    pub fn split(
        &mut self,
        level: Level,
        event: &Event,
        mut maxima: &[Maximum],
        clusters: &mut ProtoClusters,
        stamps: &mut Stamps,
    ) {
        let detector = event.detector;
        let only_child_takes_all = rules::only_child_takes_all(detector, event.given.is_some());
        std::mem::swap(&mut self.parents, &mut clusters.list);
        clusters.list.clear();
        for index in 0..self.parents.len() {
            let cluster = self.parents[index];
            let count = maxima.iter().take_while(|maximum| maximum.cluster as usize == index).count();
            match maxima.split_off(..count).unwrap_or_default() {
                [] => clusters.list.push(cluster),
                [only] if only_child_takes_all => clusters.list.push(ProtoCluster { seed: only.cell, ..cluster }),
                own => {
                    let members = &clusters.members[cluster.range()];
                    let cells = members.iter().map(|member| member.cell);
                    let first_stamp = stamps.number(cells.inspect(|&cell| prefetch(&detector.sites, cell as usize)));
                    let graph = detector.links.graph(&detector.links.regrowing);
                    let share = detector.params.share;
                    let mut parent = Parent { graph, members, stamps: &mut stamps.on, first_stamp, share };
                    dispatch!(level, simd => regrow(simd, &mut self.regrower, &mut parent, own));
                    if self.regrower.shared.count() > 0 {
                        dispatch!(level, _ => self.find_weights(detector, members, own.len()));
                    }
                    self.append_children(cluster, own, clusters);
                }
            }
        }
    }

    #[inline(always)]
    fn find_weights(&mut self, detector: &Detector, members: &[Member], children: usize) {
        let owners = &self.regrower.owners[..];
        let sites = &detector.sites[..];
        let params = detector.params;
        // The sums after the last child's take the cells that are shared or were not reached, which saves a branch.
        self.sums.clear();
        self.sums.resize(children + 1, ChildSums::default());
        for (member, owners) in members.iter().zip(owners) {
            let sums = &mut self.sums[select_unpredictable(owners.is_shared(), children, owners.child as usize)];
            *sums = rules::add_unshared(*sums, member.energy, sites[member.cell as usize]);
        }
        self.showers.clear();
        self.showers.extend(self.sums.iter().map(|&sums| rules::shower(sums, params)));
        self.weights.resize(members.len(), (0.0, 0.0));
        for index in self.regrower.shared.items().iter().map(|&index| index as usize) {
            let Member { cell, weight, .. } = members[index];
            let first = self.showers[owners[index].child as usize];
            let second = self.showers[owners[index].second_child as usize];
            let scale = rules::shower_scale(cell, &detector.links.spacing, params);
            self.weights[index] = rules::shared_weights(weight, sites[cell as usize], first, second, scale);
        }
    }

    /// Appends the children, and a remainder if there are cells that no child reached.
    fn append_children(&self, parent: ProtoCluster, maxima: &[Maximum], clusters: &mut ProtoClusters) {
        let owners = &self.regrower.owners[..];
        let first_child = clusters.list.len();
        let seeds = maxima.iter().map(|maximum| maximum.cell).chain([parent.seed]);
        clusters.list.extend(seeds.map(|seed| ProtoCluster { len: 0, seed, ..parent }));
        let children = &mut clusters.list[first_child..];
        let seconds = self.regrower.shared.items().iter().map(|&index| owners[index as usize].second_child);
        owners.iter().map(|owners| owners.child).chain(seconds).for_each(|child| children[child as usize].len += 1);
        let end = allocate(children, clusters.members.len() as u32);
        clusters.members.resize(end as usize, Member::default());
        let members = &mut clusters.members[..];
        for (index, owners) in owners.iter().enumerate() {
            let member = members[parent.start as usize + index];
            let mut give = |child: u32, weight: f32| {
                let child = &mut children[child as usize];
                members[(child.start + child.len) as usize] = Member { weight, ..member };
                child.len += 1;
            };
            if owners.is_shared() {
                give(owners.child, self.weights[index].0);
                give(owners.second_child, self.weights[index].1);
            } else {
                give(owners.child, member.weight);
            }
        }
        let remainder = &mut children[maxima.len()];
        match &members[remainder.range()] {
            [] => drop(clusters.list.pop()),
            members => remainder.seed = naming_cell(members),
        }
    }
}
