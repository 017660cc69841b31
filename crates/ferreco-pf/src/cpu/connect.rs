//! Finds the seeds, and groups touching hits into topo-clusters.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, u32x8};
use ferreco_core::math::max;
use ferreco_core::simd::simd;
use ferreco_core::{Jagged, UnionFind};

use super::NONE;
use super::lanes::room;
use super::select::Selection;
use super::sorter::Sorter;
use crate::Detector;
use crate::detector::OCTET;

/// The topo-clusters of an event that have a seed.
#[derive(Debug, Default)]
pub struct TopoClusters {
    /// Two rows for each topo-cluster: its seeds, and its other hits, both ascending. A last row has all other hits.
    members: Jagged<u32>,
    /// By hit: the cluster that it is the seed of, or [`NONE`].
    pub cluster_of: Vec<u32>,
    /// By cluster, in the order of their cells.
    pub seeds: Vec<u32>,
    /// Each hit with the slots of its neighbours.
    octets: Vec<(u32, [u32; OCTET])>,
    /// The two ends of each link between hits.
    edges: [Vec<u32>; 2],
    /// By hit: the greatest energy beside it.
    rivals: Vec<f32>,
    /// The cell and the number of each hit that no neighbour exceeds: as found, and sorted.
    peaks: [Vec<(u32, u32)>; 2],
    sorter: Sorter,
    /// By hit: a hit that it is connected to; later the one that stands for its set, and at last its row in `members`.
    labels: Vec<u32>,
    sets: UnionFind,
    topo_of_label: Vec<u32>,
}

/// The hits of one topo-cluster, seeds first.
#[derive(Clone, Copy)]
pub struct TopoCluster<'a> {
    pub hits: &'a [u32],
    pub seeds: &'a [u32],
}

#[simd]
pub fn connect<S: Simd>(simd: S, topo: &mut TopoClusters, detector: &Detector, hits: &Selection) {
    let edges = topo.walk_links(simd, detector, hits);
    topo.accept_seeds(detector, hits);
    topo.label(hits.count(), edges);
    topo.group();
}

impl TopoClusters {
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = TopoCluster<'_>> {
        self.members.offsets.windows(3).step_by(2).map(|bounds| {
            let until = |end: u32| &self.members.values[bounds[0] as usize..end as usize];
            TopoCluster { hits: until(bounds[2]), seeds: until(bounds[1]) }
        })
    }

    /// Finds each hit's rival, lists the edges, and returns their number.
    #[inline(always)]
    fn walk_links<S: Simd>(&mut self, simd: S, detector: &Detector, hits: &Selection) -> usize {
        let (config, links, occupants) = (&detector.config, &detector.links, &hits.occupants[..]);
        // The copy has a loop of its own, so that many of its cache misses are under way at once.
        self.octets.clear();
        for hit in 0..hits.count() {
            for &octet in &links.lists[hits.slot(hit) as usize] {
                self.octets.push((hit, octet));
            }
        }
        self.rivals.clear();
        self.rivals.resize(hits.count() as usize, 0.0);
        // Where only the sides count, a list is a single octet.
        let places = u32x8::from_fn(simd, |place| place as u32);
        let competing = places.simd_lt(config.seed_neighbours.most() as u32);
        let joining = places.simd_lt(config.topo_neighbours.most() as u32);
        let [near_ends, far_ends] = self.edges.each_mut().map(|ends| room(ends, OCTET * self.octets.len()));
        let (rivals, mut edges) = (&mut self.rivals[..], 0);
        for &(hit, octet) in &self.octets {
            let energies = f32x8::from_fn(simd, |place| occupants[octet[place] as usize].energy);
            let others = u32x8::from_fn(simd, |place| occupants[octet[place] as usize].hit);
            let rival = competing.select(energies, f32x8::splat(simd, 0.0)).reduce_max();
            rivals[hit as usize] = max(rival, rivals[hit as usize]);
            // A mutual link need only be taken from its later end.
            let bound = if links.mutual { hit } else { NONE };
            let linked = others.simd_lt(if hits.get(hit).is_gathered() { bound } else { 0 }) & joining;
            near_ends[edges..edges + OCTET].fill(hit);
            others.compress(linked).store_slice(&mut far_ends[edges..edges + OCTET]);
            edges += linked.to_bitmask().count_ones() as usize;
        }
        edges
    }

    /// Takes the peaks in the order of their cells, leaving out those that yield to a seed or join no topo-cluster.
    #[inline(always)]
    fn accept_seeds(&mut self, detector: &Detector, hits: &Selection) {
        let [found, peaks] = self.peaks.each_mut().map(|peaks| room(peaks, hits.count() as usize));
        let mut count = 0;
        for (index, &rival) in (0..).zip(&self.rivals) {
            let hit = hits.get(index);
            found[count] = (hit.cell.row, index);
            count += usize::from(hit.is_peak(rival) & hit.is_gathered());
        }
        self.sorter.sort(detector.cell_count(), &found[..count], |(cell, _)| cell, peaks);
        self.cluster_of.clear();
        self.cluster_of.resize(hits.count() as usize, NONE);
        self.seeds.clear();
        let neighbours = |hit| detector.links.of(hits.slot(hit), detector.config.seed_neighbours);
        for &(_, index) in &peaks[..count] {
            let hit = hits.get(index);
            let is_preferred = |&slot: &u32| {
                let other = hits.occupants[slot as usize].hit;
                self.cluster_of.get(other as usize).is_some_and(|&cluster| cluster != NONE)
                    && hit.yields_to(hits.get(other))
                    && neighbours(other).contains(&hits.slot(index))
            };
            if hit.energy > self.rivals[index as usize] || !neighbours(index).iter().any(is_preferred) {
                self.cluster_of[index as usize] = self.seeds.len() as u32;
                self.seeds.push(index);
            }
        }
    }

    /// Gives connected hits the same label. Handing labels along the edges settles nearly all of them without a branch.
    #[inline(always)]
    fn label(&mut self, hits: u32, edges: usize) {
        self.labels.clear();
        self.labels.extend(0..hits);
        let (labels, [near_ends, far_ends]) =
            (&mut self.labels[..], self.edges.each_mut().map(|ends| &mut ends[..edges]));
        for (&near, &far) in near_ends.iter().zip(&*far_ends) {
            labels[near as usize] = labels[far as usize];
        }
        let mut unsettled = 0;
        for edge in 0..edges {
            let (near, far) = (labels[near_ends[edge] as usize], labels[far_ends[edge] as usize]);
            (near_ends[unsettled], far_ends[unsettled]) = (near, far);
            unsettled += usize::from(near != far);
        }
        self.sets.reset(labels.len());
        for (&near, &far) in near_ends.iter().zip(&*far_ends).take(unsettled) {
            self.sets.join(near, far);
        }
        for label in labels {
            *label = self.sets.find(*label);
        }
    }

    #[inline(always)]
    fn group(&mut self) {
        self.topo_of_label.clear();
        self.topo_of_label.resize(self.labels.len(), NONE);
        let mut count = 0;
        for &seed in &self.seeds {
            let topo = &mut self.topo_of_label[self.labels[seed as usize] as usize];
            *topo = count.min(*topo);
            count += u32::from(*topo == count);
        }
        for (label, &cluster) in self.labels.iter_mut().zip(&self.cluster_of) {
            let topo = self.topo_of_label[*label as usize].min(count);
            *label = (2 * topo + u32::from(cluster == NONE)).min(2 * count);
        }
        self.members.group(2 * count as usize + 1, self.labels.iter().copied().zip(0..));
    }
}
