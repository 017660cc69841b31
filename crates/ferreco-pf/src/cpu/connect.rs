//! Finds the seeds, and groups touching hits into topo-clusters.

use fearless_simd::prelude::*;
use fearless_simd::u32x8;
use ferreco_core::math::max;
use ferreco_core::simd::simd;
use ferreco_core::{Jagged, JaggedRef, UnionFind};

use super::NONE;
use super::lanes::{lone_first, room};
use super::select::Selection;
use super::sorter::Sorter;
use crate::detector::OCTET;
use crate::{Detector, Neighbours, rules};

/// The topo-clusters of an event that have a seed.
#[derive(Debug, Default)]
pub struct TopoClusters {
    /// Two rows for each topo-cluster: its seeds, and its other hits, both ascending. Number 0 stands for
    /// all that have no seed.
    members: Jagged<u32>,
    /// The order in which to take the others, numbered from 0.
    order: Vec<u32>,
    /// By hit: the cluster that it is the seed of, or [`NONE`].
    pub cluster_of: Vec<u32>,
    /// By cluster, in the order of their cells.
    pub seeds: Vec<u32>,
    /// Each hit with the hits beside it.
    octets: Vec<(u32, [u32; OCTET])>,
    /// By hit, with one more for the end.
    first_octet: Vec<u32>,
    /// The two ends of each link between hits.
    edges: [Vec<u32>; 2],
    /// The labels at the ends of the edges where they differ.
    unsettled: Vec<[u32; 2]>,
    found_peaks: Vec<Peak>,
    sorted_peaks: Vec<Peak>,
    sorter: Sorter,
    /// By hit: a hit that it is connected to; later the one that stands for its set, and at last its row in `members`.
    labels: Vec<u32>,
    sets: UnionFind,
    topo_of_label: Vec<u32>,
}

/// A hit that no neighbour exceeds.
#[derive(Clone, Copy, Debug, Default)]
struct Peak {
    hit: u32,
    cell: u32,
    /// Whether a neighbour equals it.
    tied: bool,
}

/// The hits of one topo-cluster, seeds first.
#[derive(Clone, Copy)]
pub struct TopoCluster<'a> {
    pub hits: &'a [u32],
    pub seeds: &'a [u32],
}

#[simd]
pub fn connect<S: Simd>(simd: S, topo: &mut TopoClusters, detector: &Detector, hits: &Selection) {
    let octets = topo.look_around(detector, hits);
    let peaks = topo.find_peaks(detector, hits);
    topo.accept_seeds(simd, detector, hits, peaks);
    let edges = topo.list_edges(simd, detector, hits, octets);
    topo.label(hits.count(), edges);
    topo.group();
}

impl TopoClusters {
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = TopoCluster<'_>> {
        self.order[..self.members.len() / 2 - 1].iter().map(|&topo| {
            let bounds = &self.members.offsets[2 * topo as usize + 2..][..3];
            let until = |end: u32| &self.members.values[bounds[0] as usize..end as usize];
            TopoCluster { hits: until(bounds[2]), seeds: until(bounds[1]) }
        })
    }

    /// Looks up the hits beside each hit, and returns the number of octets.
    #[inline(always)]
    fn look_around(&mut self, detector: &Detector, hits: &Selection) -> usize {
        let (stencils, cells) = (JaggedRef::from(&detector.links.stencils), detector.links.cells);
        let (hit_in, mut count) = (&hits.hit_in[..cells as usize + 1], 0);
        let first_octet = room(&mut self.first_octet, hits.count() as usize + 1);
        for ((index, hit), next) in hits.iter().zip(&mut first_octet[1..]) {
            for steps in stencils.row(hit.cell.stencil as usize) {
                let (owner, others) = &mut room(&mut self.octets, count + 1)[count];
                *owner = index;
                for place in 0..OCTET {
                    others[place] = hit_in[rules::neighbour(hit.cell.row, steps[place], cells) as usize];
                }
                count += 1;
            }
            *next = count as u32;
        }
        count
    }

    /// Lists the edges, and returns their number.
    #[inline(always)]
    fn list_edges<S: Simd>(&mut self, simd: S, detector: &Detector, hits: &Selection, octets: usize) -> usize {
        // Where only the sides count, a list is a single octet.
        let places = u32x8::from_fn(simd, |place| place as u32);
        let joining = places.simd_lt(detector.config.topo_neighbours.most() as u32);
        let [near_ends, far_ends] = self.edges.each_mut().map(|ends| room(ends, OCTET * octets));
        let (mutual, mut edges) = (detector.links.mutual, 0);
        for &(hit, others) in &self.octets[..octets] {
            // A mutual link need only be taken from its later end.
            let others = u32x8::load_array(simd, others);
            let linked = others.simd_lt(if mutual { hit } else { NONE }) & joining;
            near_ends[edges..edges + OCTET].fill(hit);
            others.compress(linked).store_slice(&mut far_ends[edges..edges + OCTET]);
            edges += linked.to_bitmask().count_ones() as usize;
        }
        if detector.gathers_all {
            return edges;
        }
        let mut kept = 0;
        for edge in 0..edges {
            let (near, far) = (near_ends[edge], far_ends[edge]);
            (near_ends[kept], far_ends[kept]) = (near, far);
            kept += usize::from(hits.get(near).is_gathered() & hits.get(far).is_gathered());
        }
        kept
    }

    /// Lists the hits that no neighbour exceeds, and returns their number.
    #[inline(always)]
    fn find_peaks(&mut self, detector: &Detector, hits: &Selection) -> usize {
        let (peaks, mut candidates) = (room(&mut self.found_peaks, hits.count() as usize), 0);
        for (index, hit) in hits.iter() {
            peaks[candidates] = Peak { hit: index, cell: hit.cell.row, tied: false };
            candidates += usize::from(hit.may_seed());
        }
        let energies = &hits.energies[..hits.count() as usize + 1];
        let greatest = |others: &[u32]| {
            let energy = |&other: &u32| energies[(other as usize).min(energies.len() - 1)];
            others.iter().map(energy).fold(0.0, max)
        };
        let mut count = 0;
        for candidate in 0..candidates {
            let (peak, mut rival) = (peaks[candidate], 0.0);
            let [start, end] = [peak.hit, peak.hit + 1].map(|hit| self.first_octet[hit as usize] as usize);
            for (_, others) in &self.octets[start..end] {
                let (sides, corners) = others.split_at(Neighbours::Sides.most());
                let corner = if detector.config.seed_neighbours == Neighbours::All { greatest(corners) } else { 0.0 };
                rival = max(max(greatest(sides), corner), rival);
            }
            let energy = energies[peak.hit as usize];
            peaks[count] = Peak { tied: energy == rival, ..peak };
            count += usize::from(rules::is_peak(energy, rival));
        }
        count
    }

    /// Takes the peaks in the order of their cells, leaving out those that yield to a seed.
    #[inline(always)]
    fn accept_seeds<S: Simd>(&mut self, simd: S, detector: &Detector, hits: &Selection, count: usize) {
        let peaks = room(&mut self.sorted_peaks, count);
        self.sorter.sort(simd, detector.cell_count(), &self.found_peaks[..count], |peak| peak.cell, peaks);
        self.cluster_of.clear();
        self.cluster_of.resize(hits.count() as usize, NONE);
        self.seeds.clear();
        let neighbours = |hit| detector.links.of(hits.get(hit).cell, detector.config.seed_neighbours);
        for &Peak { hit: index, cell, tied } in &*peaks {
            let is_preferred = |row: u32| {
                let other = hits.hit_in[row as usize];
                self.cluster_of.get(other as usize).is_some_and(|&cluster| cluster != NONE)
                    && hits.get(index).yields_to(hits.get(other))
                    && neighbours(other).any(|row| row == cell)
            };
            if !(tied && neighbours(index).any(is_preferred)) {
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
        let (labels, [near_ends, far_ends]) = (&mut self.labels[..], self.edges.each_ref().map(|ends| &ends[..edges]));
        for (&near, &far) in near_ends.iter().zip(far_ends) {
            labels[near as usize] = labels[far as usize];
        }
        let (unsettled, mut count) = (room(&mut self.unsettled, edges), 0);
        for (&near, &far) in near_ends.iter().zip(far_ends) {
            let (near, far) = (labels[near as usize], labels[far as usize]);
            unsettled[count] = [near, far];
            count += usize::from(near != far);
        }
        self.sets.reset(labels.len());
        for &[near, far] in &unsettled[..count] {
            self.sets.join(near, far);
        }
        for label in labels {
            *label = self.sets.find(*label);
        }
    }

    #[inline(always)]
    fn group(&mut self) {
        self.topo_of_label.clear();
        self.topo_of_label.resize(self.labels.len(), 0);
        let mut count = 0;
        for &seed in &self.seeds {
            let topo = &mut self.topo_of_label[self.labels[seed as usize] as usize];
            let is_new = u32::from(*topo == 0);
            count += is_new;
            *topo += is_new * count;
        }
        for (label, &cluster) in self.labels.iter_mut().zip(&self.cluster_of) {
            *label = 2 * self.topo_of_label[*label as usize] + u32::from(cluster == NONE);
        }
        self.members.group(2 * count as usize + 2, self.labels.iter().copied().zip(0..));
        let starts = &self.members.offsets[2..];
        lone_first(&mut self.order, count as usize, |topo| starts[2 * topo + 2] - starts[2 * topo] == 1);
    }
}
