//! Finds the seeds, and groups touching hits into topo-clusters.

use fearless_simd::prelude::*;
use fearless_simd::u32x8;
use ferreco_core::math::max;
use ferreco_core::simd::simd;
use ferreco_core::{Jagged, UnionFind};

use super::NONE;
use super::lanes::room;
use super::select::Selection;
use super::sorter::Sorter;
use crate::detector::OCTET;
use crate::{Detector, Neighbours, rules};

/// The topo-clusters of an event that have a seed.
#[derive(Debug, Default)]
pub struct TopoClusters {
    /// Two rows for each topo-cluster: its seeds, and its other hits, both ascending. A last row has all other hits.
    members: Jagged<u32>,
    /// By hit: the cluster that it is the seed of, or [`NONE`].
    pub cluster_of: Vec<u32>,
    /// By cluster, in the order of their cells.
    pub seeds: Vec<u32>,
    /// Each hit with the hits beside it.
    octets: Vec<(u32, [u32; OCTET])>,
    /// The two ends of each link between hits.
    edges: [Vec<u32>; 2],
    /// The labels at the ends of the edges where they differ.
    unsettled: Vec<[u32; 2]>,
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
    let octets = topo.look_around(detector, hits);
    topo.find_rivals(detector, hits, octets);
    topo.accept_seeds(detector, hits);
    let edges = topo.list_edges(simd, detector, hits, octets);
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

    /// Looks up the hits beside each hit, and returns the number of octets.
    #[inline(always)]
    fn look_around(&mut self, detector: &Detector, hits: &Selection) -> usize {
        let (links, hit_in, mut count) = (&detector.links, &hits.hit_in[..=detector.links.cells as usize], 0);
        for (index, hit) in hits.iter() {
            for steps in &links.stencils[hit.cell.stencil as usize] {
                let (owner, others) = &mut room(&mut self.octets, count + 1)[count];
                *owner = index;
                for place in 0..OCTET {
                    others[place] = hit_in[rules::neighbour(hit.cell.row, steps[place], links.cells) as usize];
                }
                count += 1;
            }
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
        let mut edges = 0;
        for &(hit, others) in &self.octets[..octets] {
            // A mutual link need only be taken from its later end.
            let others = u32x8::load_array(simd, others);
            let linked = others.simd_lt(if detector.links.mutual { hit } else { NONE }) & joining;
            near_ends[edges..edges + OCTET].fill(hit);
            others.compress(linked).store_slice(&mut far_ends[edges..edges + OCTET]);
            edges += linked.to_bitmask().count_ones() as usize;
        }
        if hits.iter().all(|(_, hit)| hit.is_gathered()) {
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

    #[inline(always)]
    fn find_rivals(&mut self, detector: &Detector, hits: &Selection, octets: usize) {
        self.rivals.clear();
        self.rivals.resize(hits.count() as usize, 0.0);
        let (none, rivals) = (hits.count(), &mut self.rivals[..]);
        let energies = &hits.energies[..=none as usize];
        let greatest = |others: &[u32]| {
            others.iter().fold(0.0, |greatest, &other| max(energies[other.min(none) as usize], greatest))
        };
        for (hit, others) in &self.octets[..octets] {
            let (sides, corners) = others.split_at(Neighbours::Sides.most());
            let corner = if detector.config.seed_neighbours == Neighbours::All { greatest(corners) } else { 0.0 };
            rivals[*hit as usize] = max(max(greatest(sides), corner), rivals[*hit as usize]);
        }
    }

    /// Takes the peaks in the order of their cells, leaving out those that yield to a seed or join no topo-cluster.
    #[inline(always)]
    fn accept_seeds(&mut self, detector: &Detector, hits: &Selection) {
        let [found, peaks] = self.peaks.each_mut().map(|peaks| room(peaks, hits.count() as usize));
        let mut count = 0;
        for ((index, hit), &rival) in hits.iter().zip(&self.rivals) {
            found[count] = (hit.cell.row, index);
            count += usize::from(hit.is_peak(rival) & hit.is_gathered());
        }
        self.sorter.sort(detector.cell_count(), &found[..count], |(cell, _)| cell, peaks);
        self.cluster_of.clear();
        self.cluster_of.resize(hits.count() as usize, NONE);
        self.seeds.clear();
        let neighbours = |hit| detector.links.of(hits.get(hit).cell, detector.config.seed_neighbours);
        for &(_, index) in &peaks[..count] {
            let hit = hits.get(index);
            let is_preferred = |row: u32| {
                let other = hits.hit_in[row as usize];
                self.cluster_of.get(other as usize).is_some_and(|&cluster| cluster != NONE)
                    && hit.yields_to(hits.get(other))
                    && neighbours(other).any(|row| row == hit.cell.row)
            };
            if hit.energy > self.rivals[index as usize] || !neighbours(index).any(is_preferred) {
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
