//! Merges the clusters that lie behind each other.

use std::ops::Range;

use fearless_simd::prelude::*;
use ferreco_core::simd::simd;
use ferreco_core::{Jagged, UnionFind};

use super::lanes::{Lanes, ones};
use super::measure::Locator;
use super::select::Selection;
use super::shares::{Cluster, Shares};
use crate::Detector;
use crate::rules::{self, LANES, Link, LinkCuts, NO_LINK, Point, Shape};

/// Clusters of one depth that are consecutive in η. Lanes past the last cluster are too far away for any link.
#[derive(Clone, Debug)]
struct Strip {
    eta: Lanes,
    phi: Lanes,
    eta_spread: Lanes,
    phi_spread: Lanes,
    cluster: [u32; LANES],
    last_eta: f32,
}

/// The clusters of one depth.
#[derive(Clone, Debug)]
struct Plane {
    depth: f32,
    strips: Range<usize>,
    widest_eta_spread: f32,
}

/// Scratch space for merging.
#[derive(Debug, Default)]
pub struct Merger {
    locator: Locator,
    /// The η and φ of each vector of hits.
    angles: Vec<[Lanes; 2]>,
    /// By cluster.
    shapes: Vec<Shape>,
    /// Each cluster's number, under a key that sorts by depth and then by η.
    order: Vec<(u64, u32)>,
    strips: Vec<Strip>,
    planes: Vec<Plane>,
    sets: UnionFind,
    /// By the least cluster of a set: the cluster with its seed.
    heads: Vec<u32>,
    head_of: Vec<u32>,
    members: Jagged<u32>,
    merged: Vec<Cluster>,
}

#[simd]
pub fn merge<S: Simd>(simd: S, merger: &mut Merger, detector: &Detector, hits: &Selection, shares: &mut Shares) {
    let cuts = LinkCuts::from(detector.config.merging);
    merger.measure_shapes(detector, hits, shares);
    merger.sort_into_planes();
    merger.sets.reset(shares.clusters.len());
    for back in 0..shares.clusters.len() as u32 {
        let front = merger.best_link(simd, cuts, back).front;
        merger.sets.join(front, back);
    }
    merger.concatenate(hits, shares);
}

impl Merger {
    #[inline(always)]
    fn measure_shapes(&mut self, detector: &Detector, hits: &Selection, shares: &Shares) {
        self.locator.locate(detector, hits, shares);
        self.shapes.resize(shares.clusters.len(), Shape::default());
        for (shape, &(position, depth)) in self.shapes.iter_mut().zip(&self.locator.places) {
            *shape = Shape::new(position, depth);
        }
        self.angles.clear();
        for first in (0..hits.count()).step_by(LANES) {
            let [mut x, mut y, mut z] = [Lanes::default(); 3];
            for (lane, hit) in (first..hits.count()).take(LANES).enumerate() {
                Point { x: x[lane], y: y[lane], z: z[lane] } = hits.get(hit).cell.position;
            }
            let point = |lane: usize| Point { x: x[lane], y: y[lane], z: z[lane] };
            self.angles
                .push([Lanes::from_fn(|lane| rules::eta(point(lane))), Lanes::from_fn(|lane| rules::phi(point(lane)))]);
        }
        for (stored, cluster) in self.shapes.iter_mut().zip(&shares.clusters) {
            let mut shape = *stored;
            for (hit, fraction) in shares.entries.iter(&cluster.entries) {
                let ([eta, phi], lane) = (&self.angles[hit as usize / LANES], hit as usize % LANES);
                shape.add(fraction, hits.energies[hit as usize], eta[lane], phi[lane]);
            }
            shape.finish(detector.config.merging.least_spread);
            *stored = shape;
        }
    }

    #[inline(always)]
    fn sort_into_planes(&mut self) {
        // A float's bits ascend with it once all bits of a negative one, and the sign of any other, are flipped.
        let ascending = |value: f32| value.to_bits() ^ ((value.to_bits() as i32 >> 31) as u32 | 1 << 31);
        let key = |shape: &Shape| (shape.depth as u64) << 32 | u64::from(ascending(shape.eta));
        self.order.clear();
        self.order.extend(self.shapes.iter().map(key).zip(0..));
        self.order.sort_unstable_by_key(|&(key, _)| key);
        self.strips.clear();
        self.planes.clear();
        for plane in self.order.chunk_by(|a, b| a.0 >> 32 == b.0 >> 32) {
            let (start, mut widest_eta_spread) = (self.strips.len(), 0.0f32);
            for members in plane.chunks(LANES) {
                let [eta, phi, eta_spread, phi_spread] = [1e9, 0.0, 1.0, 1.0].map(|value| Lanes([value; LANES]));
                let mut strip = Strip { eta, phi, eta_spread, phi_spread, cluster: [0; LANES], last_eta: 0.0 };
                for (lane, &(_, cluster)) in members.iter().enumerate() {
                    let shape = self.shapes[cluster as usize];
                    (strip.eta[lane], strip.phi[lane], strip.cluster[lane]) = (shape.eta, shape.phi, cluster);
                    (strip.eta_spread[lane], strip.phi_spread[lane]) = (shape.eta_spread, shape.phi_spread);
                    (strip.last_eta, widest_eta_spread) = (shape.eta, widest_eta_spread.max(shape.eta_spread));
                }
                self.strips.push(strip);
            }
            let depth = self.shapes[plane[0].1 as usize].depth;
            self.planes.push(Plane { depth, strips: start..self.strips.len(), widest_eta_spread });
        }
    }

    /// Searches a window in η of each plane in front of a cluster, nearest first, until one gives a link.
    #[inline(always)]
    fn best_link<S: Simd>(&self, simd: S, cuts: LinkCuts, index: u32) -> Link {
        let (back, mut link) = (self.shapes[index as usize], Link::none(index));
        let in_front = self.planes.partition_point(|plane| cuts.is_behind(plane.depth, back.depth));
        for plane in self.planes[..in_front].iter().rev() {
            let window = 1.01 * cuts.eta_sigmas * (back.eta_spread + plane.widest_eta_spread).sqrt();
            let strips = &self.strips[plane.strips.clone()];
            let first = strips.partition_point(|strip| strip.last_eta < back.eta - window);
            for strip in strips[first..].iter().take_while(|strip| strip.eta[0] <= back.eta + window) {
                let mismatches = Lanes::from_fn(|lane| cuts.mismatch(strip.shape(lane, plane.depth), back));
                for lane in ones(mismatches.below(simd, NO_LINK).to_bitmask()) {
                    link.offer(strip.cluster[lane], self.shapes[strip.cluster[lane] as usize], mismatches[lane]);
                }
            }
            if link.front != index {
                break;
            }
        }
        link
    }

    /// Replaces each set of linked clusters by one, in the place of the member whose seed it takes.
    #[inline(always)]
    fn concatenate(&mut self, hits: &Selection, shares: &mut Shares) {
        let count = shares.clusters.len() as u32;
        let seed = |cluster: u32| hits.get(shares.clusters[cluster as usize].seed);
        self.heads.clear();
        self.heads.extend(0..count);
        for cluster in 0..count {
            let head = &mut self.heads[self.sets.find(cluster) as usize];
            *head = if rules::outranks(seed(cluster), seed(*head)) { cluster } else { *head };
        }
        self.head_of.clear();
        self.head_of.extend((0..count).map(|cluster| self.heads[self.sets.find(cluster) as usize]));
        self.members.group(count as usize, self.head_of.iter().copied().zip(0..));
        self.merged.clear();
        for (head, members) in self.members.rows().enumerate().filter(|(_, members)| !members.is_empty()) {
            let mut cluster = shares.clusters[head].clone();
            if members.len() > 1 {
                let start = shares.entries.len();
                for &member in members {
                    shares.entries.repeat(shares.clusters[member as usize].entries.clone());
                }
                cluster.entries = start..shares.entries.len();
                cluster.core = shares.cores.copy(&shares.entries, &cluster.entries);
            }
            self.merged.push(cluster);
        }
        std::mem::swap(&mut self.merged, &mut shares.clusters);
    }
}

impl Strip {
    /// A cluster, but for its energy.
    #[inline(always)]
    fn shape(&self, lane: usize, depth: f32) -> Shape {
        let (eta_spread, phi_spread) = (self.eta_spread[lane], self.phi_spread[lane]);
        Shape { energy: 0.0, depth, eta: self.eta[lane], phi: self.phi[lane], eta_spread, phi_spread }
    }
}
