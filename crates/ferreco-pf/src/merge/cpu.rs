//! The clusters are sorted by depth, η and φ, so that each searches only a window of each depth in front of it.

use std::f32::consts::TAU;
use std::ops::Range;

use fearless_simd::prelude::*;
use ferreco_core::lanes::{LANES, Lanes, set_bits};
use ferreco_core::simd::simd;
use ferreco_core::sort_key::key_tie;
use ferreco_core::vector::Vector;
use ferreco_core::{Jagged, UnionFind};

use super::rules::{self, Cuts, Link, NO_LINK, Shape, ShapeSums};
use crate::detector::Detector;
use crate::geometry::{eta, phi};
use crate::link::cpu::Linker;
use crate::members::{Cluster, Members};
use crate::position::cpu::Locator;
use crate::select::cpu::EventHits;
use crate::windows::Windows;

/// Clusters of one depth that lie close together. Lanes past the last cluster are too far away for any link.
#[derive(Clone, Debug)]
struct Block {
    eta: Lanes,
    phi: Lanes,
    eta_spread_squared: Lanes,
    phi_spread_squared: Lanes,
    cluster: [u32; LANES],
}

impl Block {
    const EMPTY: Self = Self {
        eta: Lanes([1e9; LANES]),
        phi: Lanes([0.0; LANES]),
        eta_spread_squared: Lanes([1.0; LANES]),
        phi_spread_squared: Lanes([1.0; LANES]),
        cluster: [0; LANES],
    };

    /// A cluster's shape, but for its energy.
    #[inline(always)]
    fn shape(&self, lane: usize, depth: f32) -> Shape {
        let (eta_spread_squared, phi_spread_squared) = (self.eta_spread_squared[lane], self.phi_spread_squared[lane]);
        Shape { energy: 0.0, depth, eta: self.eta[lane], phi: self.phi[lane], eta_spread_squared, phi_spread_squared }
    }
}

/// The clusters of one depth.
#[derive(Clone, Debug)]
struct DepthGroup {
    depth: f32,
    strips: Range<usize>,
    /// In η and in φ.
    greatest_spread_squared: [f32; 2],
}

#[derive(Debug, Default)]
pub struct Merger {
    locator: Locator,
    linker: Linker,
    /// The η and φ of the hits.
    angles: Vec<[Lanes; 2]>,
    sums: Vec<ShapeSums>,
    shapes: Vec<Shape>,
    /// Each cluster's index, as the tie-break of a key.
    order: Vec<u64>,
    windows: Windows,
    blocks: Vec<Block>,
    depths: Vec<DepthGroup>,
    sets: UnionFind,
    /// By the root of a set: its *head*, the cluster whose seed the merged one takes.
    heads: Vec<u32>,
    head_of: Vec<u32>,
    by_head: Jagged<u32>,
    merged: Vec<Cluster>,
    /// By hit: the index of its latest entry among the members of merged clusters.
    entry_of: Vec<usize>,
}

#[simd]
pub fn run<S: Simd>(simd: S, merger: &mut Merger, detector: &Detector, hits: &EventHits, members: &mut Members) {
    merger.locator.locate(detector, hits, members);
    merger.sets.reset(members.clusters.len());
    if let Some(cuts) = Cuts::of(detector.config.merging) {
        merger.measure_shapes(cuts, hits, members);
        merger.sort_into_blocks();
        for back in 0..members.clusters.len() as u32 {
            let front = merger.best_link(simd, cuts, back).front;
            merger.sets.join(front, back);
        }
    } else {
        let hosts = merger.linker.hosts(simd, detector, hits, members, &merger.locator.locations);
        for (cluster, &host) in (0..).zip(hosts) {
            merger.sets.join(host, cluster);
        }
    }
    merger.concatenate(hits, members, detector.config.links_showers());
}

impl Merger {
    #[inline(always)]
    fn measure_shapes(&mut self, cuts: Cuts, hits: &EventHits, members: &Members) {
        // The angles have loops of their own, which vectorise.
        self.sums.resize(members.clusters.len(), ShapeSums::default());
        for (sums, &location) in self.sums.iter_mut().zip(&self.locator.locations) {
            *sums = ShapeSums::new(location);
        }
        self.angles.clear();
        for first in (0..hits.count()).step_by(LANES) {
            let [mut x, mut y, mut z] = [Lanes::default(); 3];
            for (lane, hit) in (first..hits.count()).take(LANES).enumerate() {
                Vector { x: x[lane], y: y[lane], z: z[lane] } = hits.get(hit).position;
            }
            let position = |lane: usize| Vector::new(x[lane], y[lane], z[lane]);
            self.angles.push([Lanes::from_fn(|lane| eta(position(lane))), Lanes::from_fn(|lane| phi(position(lane)))]);
        }
        self.shapes.clear();
        for (mut sums, cluster) in self.sums.iter().copied().zip(&members.clusters) {
            for (hit, fraction) in members.all.iter(&cluster.all) {
                let [eta, phi] = &self.angles[hit as usize / LANES];
                let lane = hit as usize % LANES;
                sums.add(fraction, hits.energies[hit as usize], eta[lane], phi[lane]);
            }
            self.shapes.push(sums.shape(cuts));
        }
    }

    #[inline(always)]
    fn sort_into_blocks(&mut self) {
        self.order.clear();
        self.order.extend(self.shapes.iter().zip(0..).map(|(shape, index)| (shape.depth as u64) << 32 | index));
        self.order.sort_unstable();
        self.windows.clear();
        self.blocks.clear();
        self.depths.clear();
        let shapes = &self.shapes[..];
        for group in self.order.chunk_by_mut(|a, b| a >> 32 == b >> 32) {
            let strips =
                self.windows.add(group, |index, axis| [shapes[index as usize].eta, shapes[index as usize].phi][axis]);
            let mut greatest = [0.0f32; 2];
            for chunk in group.chunks(LANES) {
                let block = self.blocks.push_mut(Block::EMPTY);
                for (lane, cluster) in chunk.iter().map(|&key| key_tie(key)).enumerate() {
                    let shape = shapes[cluster as usize];
                    block.eta[lane] = shape.eta;
                    block.phi[lane] = shape.phi;
                    block.eta_spread_squared[lane] = shape.eta_spread_squared;
                    block.phi_spread_squared[lane] = shape.phi_spread_squared;
                    block.cluster[lane] = cluster;
                    greatest = [greatest[0].max(shape.eta_spread_squared), greatest[1].max(shape.phi_spread_squared)];
                }
            }
            let depth = shapes[key_tie(group[0]) as usize].depth;
            self.depths.push(DepthGroup { depth, strips, greatest_spread_squared: greatest });
        }
    }

    /// A link prefers the deepest cluster, so the search ends with the nearest depth that gives one.
    #[inline(always)]
    fn best_link<S: Simd>(&self, simd: S, cuts: Cuts, index: u32) -> Link {
        let back = self.shapes[index as usize];
        let mut link = Link::none(index);
        let in_front = self.depths.partition_point(|group| rules::is_behind(cuts, group.depth, back.depth));
        for group in self.depths[..in_front].iter().rev() {
            let in_eta = rules::eta_window(cuts, back, group.greatest_spread_squared[0]);
            let in_phi = rules::phi_window(cuts, back, group.greatest_spread_squared[1]);
            // A window that crosses φ = π goes on at the other end.
            let centres = [back.phi, back.phi - TAU.copysign(back.phi)];
            let centres = &centres[..1 + usize::from(back.phi.abs() + in_phi >= 0.5 * TAU)];
            for strip in self.windows.strips_near(group.strips.clone(), back.eta, in_eta) {
                for &centre in centres {
                    for block in &self.blocks[self.windows.blocks_near(strip.clone(), centre, in_phi)] {
                        let chi2 = Lanes::from_fn(|lane| rules::chi2(cuts, block.shape(lane, group.depth), back));
                        for lane in set_bits(chi2.below(simd, NO_LINK).to_bitmask()) {
                            link.consider(block.cluster[lane], self.shapes[block.cluster[lane] as usize], chi2[lane]);
                        }
                    }
                }
            }
            if link.front != index {
                break;
            }
        }
        link
    }

    /// Replaces each set of linked clusters by one, in the order of their heads.
    #[inline(always)]
    fn concatenate(&mut self, hits: &EventHits, members: &mut Members, lists_hits_once: bool) {
        let count = members.clusters.len() as u32;
        let seed = |cluster: u32| *hits.get(members.clusters[cluster as usize].seed);
        self.heads.clear();
        self.heads.extend(0..count);
        for cluster in 0..count {
            let head = &mut self.heads[self.sets.find(cluster) as usize];
            *head = if rules::is_better_seed(seed(cluster), seed(*head)) { cluster } else { *head };
        }
        self.head_of.clear();
        self.head_of.extend((0..count).map(|cluster| self.heads[self.sets.find(cluster) as usize]));
        self.by_head.group(count as usize, self.head_of.iter().copied().zip(0..));
        self.merged.clear();
        self.entry_of.clear();
        self.entry_of.resize(hits.count() as usize, usize::MAX);
        for (head, set) in self.by_head.rows().enumerate().filter(|(_, set)| !set.is_empty()) {
            let mut cluster = members.clusters[head].clone();
            if set.len() > 1 {
                let start = members.start_cluster(cluster.seed);
                // All members enter the position. They are gathered in that list, and copied back to the other.
                for &linked in set {
                    let range = &members.clusters[linked as usize].all;
                    if !lists_hits_once {
                        members.in_position.extend(&members.all, range);
                        continue;
                    }
                    for (hit, fraction) in members.all.iter(range) {
                        let entry = &mut self.entry_of[hit as usize];
                        if (start.in_position.start..members.in_position.count()).contains(entry) {
                            let sum = members.in_position.fraction_mut(*entry);
                            *sum = rules::joined_fraction(*sum, fraction);
                        } else {
                            *entry = members.in_position.count();
                            members.in_position.push(hit, fraction);
                        }
                    }
                }
                members.all.extend(&members.in_position, &(start.in_position.start..members.in_position.count()));
                cluster = members.end_cluster(start);
            }
            self.merged.push(cluster);
        }
        std::mem::swap(&mut self.merged, &mut members.clusters);
    }
}
