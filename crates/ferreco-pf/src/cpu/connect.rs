//! Finds the seeds, and groups touching hits into topo-clusters.

use ferreco_core::math::max;
use ferreco_core::simd::{Simd, simd};
use ferreco_core::{Jagged, UnionFind};

use super::NONE;
use super::lanes::room;
use super::select::Selection;
use crate::Detector;
use crate::detector::OCTET;

/// The topo-clusters of an event that have a seed.
#[derive(Debug, Default)]
pub struct TopoClusters {
    /// Two rows for each topo-cluster: its seeds, and its other hits, both ascending. A last row has all other hits.
    members: Jagged<u32>,
    /// By hit: the cluster that it is the seed of, or [`NONE`]. Clusters are numbered in the order of their cells.
    pub cluster_of: Vec<u32>,
    pub clusters: usize,
    /// For each hit that no neighbour exceeds: its cell, whether a neighbour equals it, and its number.
    peaks: Vec<u64>,
    sets: UnionFind,
    /// By hit: first the topo-cluster that it is the root of, then its row in `members`.
    topo_of_root: Vec<u32>,
    row_of: Vec<u32>,
    edges: Vec<[u32; 2]>,
}

/// The hits of one topo-cluster, seeds first.
#[derive(Clone, Copy)]
pub struct TopoCluster<'a> {
    pub hits: &'a [u32],
    pub seeds: &'a [u32],
}

impl TopoClusters {
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = TopoCluster<'_>> {
        self.members.offsets.windows(3).step_by(2).map(|bounds| {
            let until = |end: u32| &self.members.values[bounds[0] as usize..end as usize];
            TopoCluster { hits: until(bounds[2]), seeds: until(bounds[1]) }
        })
    }
}

const TIED: u64 = 1 << 31;

#[simd]
pub fn connect<S: Simd>(_: S, topo: &mut TopoClusters, detector: &Detector, hits: &Selection) {
    let peaks = topo.walk_links(detector, hits);
    topo.accept_seeds(detector, hits, peaks);
    topo.group(hits, peaks);
}

impl TopoClusters {
    /// Joins the hits that touch, lists the peaks, and returns their number.
    #[inline(always)]
    fn walk_links(&mut self, detector: &Detector, hits: &Selection) -> usize {
        let (config, links) = (&detector.config, &detector.links);
        let (rivals, joining) = (config.seed_neighbours.most(), config.topo_neighbours.most());
        let peaks = room(&mut self.peaks, hits.count() as usize);
        let (mut peak_count, mut edge_count) = (0, 0);
        for index in 0..hits.count() {
            let hit = hits.get(index);
            // A mutual link need only be taken from its later end.
            let bound = if !hit.is_gathered() {
                0
            } else if links.mutual {
                index
            } else {
                NONE
            };
            let mut rival = 0.0;
            for octet in &links.lists[hits.slot(index) as usize] {
                let edges = &mut room(&mut self.edges, edge_count + OCTET)[edge_count..];
                let mut found = 0;
                // Where only the sides count, a list is a single octet.
                for (place, &slot) in octet.iter().enumerate() {
                    let other = hits.occupants[slot as usize];
                    rival = max(rival, if place < rivals { other.energy } else { 0.0 });
                    edges[found % OCTET] = [index, other.hit];
                    found += usize::from((other.hit < bound) & (place < joining));
                }
                edge_count += found;
            }
            let tied = if rival == hit.energy { TIED } else { 0 };
            peaks[peak_count] = u64::from(hit.cell.row) << 32 | tied | u64::from(index);
            peak_count += usize::from(hit.is_peak(rival));
        }
        self.sets.reset(hits.count() as usize);
        for &[a, b] in &self.edges[..edge_count] {
            self.sets.join(a, b);
        }
        peak_count
    }

    /// Takes the peaks in the order of their cells, leaving out those that yield to a seed or join no topo-cluster.
    #[inline(always)]
    fn accept_seeds(&mut self, detector: &Detector, hits: &Selection, peaks: usize) {
        let neighbours = |hit| detector.links.of(hits.slot(hit), detector.config.seed_neighbours);
        self.cluster_of.clear();
        self.cluster_of.resize(hits.count() as usize, NONE);
        self.clusters = 0;
        self.peaks[..peaks].sort_unstable();
        for &peak in &self.peaks[..peaks] {
            let index = (peak % TIED) as u32;
            let hit = hits.get(index);
            let is_preferred = |&slot: &u32| {
                let other = hits.occupants[slot as usize].hit;
                self.cluster_of.get(other as usize).is_some_and(|&cluster| cluster != NONE)
                    && hit.yields_to(hits.get(other))
                    && neighbours(other).contains(&hits.slot(index))
            };
            if hit.is_gathered() && !(peak & TIED != 0 && neighbours(index).iter().any(is_preferred)) {
                self.cluster_of[index as usize] = self.clusters as u32;
                self.clusters += 1;
            }
        }
    }

    #[inline(always)]
    fn group(&mut self, hits: &Selection, peaks: usize) {
        self.topo_of_root.clear();
        self.topo_of_root.resize(hits.count() as usize, NONE);
        let mut count = 0;
        for &peak in &self.peaks[..peaks] {
            let index = (peak % TIED) as u32;
            let topo = &mut self.topo_of_root[self.sets.find(index) as usize];
            let is_new = (*topo == NONE) & (self.cluster_of[index as usize] != NONE);
            *topo = if is_new { count } else { *topo };
            count += u32::from(is_new);
        }
        self.row_of.clear();
        self.row_of.extend((0..).zip(&self.cluster_of).map(|(index, &cluster)| {
            let topo = self.topo_of_root[self.sets.find(index) as usize];
            (2 * topo.min(count) + u32::from(cluster == NONE)).min(2 * count)
        }));
        self.members.group(2 * count as usize + 1, self.row_of.iter().copied().zip(0..));
    }
}
