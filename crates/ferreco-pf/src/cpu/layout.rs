//! Arranges a topo-cluster for its fit: the hits in blocks, and for each cluster the blocks that it can ever reach.

use std::ops::Range;

use fearless_simd::prelude::*;
use ferreco_core::Invalid;
use ferreco_core::math::{max, min};

use super::connect::TopoCluster;
use super::lanes::{Lanes, room};
use super::select::Selection;
use crate::Detector;
use crate::rules::{self, LANES, Point, Shower};

/// The most (cluster, block) pairs in an event. They take 2 GiB.
pub const MOST_PAIRS: usize = 1 << 25;
/// Up to this many blocks, trying them all is quicker than finding out which are in reach.
const FEW_BLOCKS: usize = 2;
/// This many consecutive clusters share a first search for blocks.
const SEARCH_PARTY: usize = 8;

/// Consecutive shared hits. Lanes past the last hit repeat its place, and no claim on them is ever enough.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// The place, measured from the topo-cluster's first seed to keep the rounding small.
    x: Lanes,
    y: Lanes,
    z: Lanes,
    pub energy: Lanes,
    pub least_total: Lanes,
    pub hit: Lanes<u32>,
    /// The total of the claims during a pass, and then its inverse.
    pub total: Lanes,
    pub per_total: Lanes,
}

impl Block {
    #[inline(always)]
    pub fn point(&self, lane: usize) -> Point {
        Point { x: self.x[lane], y: self.y[lane], z: self.z[lane] }
    }
}

/// What is fixed about a cluster during the fit.
#[derive(Clone, Debug)]
pub struct Seed {
    /// Where it is, from the detector's origin and from the topo-cluster's first seed.
    pub position: Point,
    pub anchor: Point,
    /// What the seed gives to its cluster's energy and position weight, apart from the sharing.
    pub own_energy: f32,
    pub own_weight: f32,
    /// Its parts of [`Layout::pairs`] and [`Layout::pulls`].
    pub pairs: Range<usize>,
    pub pulls: Range<usize>,
    /// The squared distance from the anchor beyond which all its claims are zero.
    reach_squared: f32,
}

/// A cluster and a block in its reach.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pair {
    pub cluster: u32,
    pub block: u32,
}

/// A shared hit that pulls on a cluster's position.
#[derive(Clone, Copy, Debug)]
pub struct Pull {
    /// From the seed.
    pub offset: Point,
    /// The hit's place among the shared hits.
    pub place: u32,
}

#[derive(Debug, Default)]
pub struct Layout {
    pub shower: Shower,
    pub blocks: Vec<Block>,
    pub seeds: Vec<Seed>,
    /// Cluster by cluster.
    pub pairs: Vec<Pair>,
    pub pulls: Vec<Pull>,
    /// By pull: the lane with its fraction, counting through the pairs.
    pub pull_lanes: Vec<u32>,
    /// By pull.
    pub significances: Vec<f32>,
    /// By hit: its place among the shared hits, if it is one of them.
    place_of: Vec<u32>,
    /// By block.
    boxes: Vec<Bounds>,
    pair_of: Vec<u32>,
    nearby: Vec<u32>,
}

impl Layout {
    /// Refuses a topo-cluster with more than `most_pairs` pairs.
    #[inline(always)]
    pub fn arrange<S: Simd>(
        &mut self,
        simd: S,
        detector: &Detector,
        hits: &Selection,
        topo: TopoCluster,
        most_pairs: usize,
    ) -> Result<(), Invalid> {
        let sharing = &detector.config.sharing;
        let first = hits.get(topo.seeds[0]).cell;
        let shared = if sharing.share_seeds { topo.hits } else { &topo.hits[topo.seeds.len()..] };
        self.shower = detector.shower(first);
        self.fill_blocks(hits, shared, first.position);
        self.seeds.clear();
        self.pulls.clear();
        self.significances.clear();
        for &seed in topo.seeds {
            self.add_seed(detector, hits, shared, seed, first.position, topo.seeds.len() == 1);
        }
        self.find_pairs(simd, most_pairs)
    }

    #[inline(always)]
    fn fill_blocks(&mut self, hits: &Selection, shared: &[u32], origin: Point) {
        let place_of = room(&mut self.place_of, hits.count() as usize);
        self.blocks.resize_with(shared.len().div_ceil(LANES), Block::default);
        for (first, (block, members)) in (0..).step_by(LANES).zip(self.blocks.iter_mut().zip(shared.chunks(LANES))) {
            let last = hits.get(members[members.len() - 1]).cell.position.minus(origin);
            [block.x, block.y, block.z, block.energy, block.least_total, block.total] =
                [last.x, last.y, last.z, 0.0, f32::INFINITY, 0.0].map(|value| Lanes([value; LANES]));
            for (lane, &index) in (0..LANES).zip(members) {
                let hit = hits.get(index);
                let Point { x, y, z } = hit.cell.position.minus(origin);
                (block.x[lane], block.y[lane], block.z[lane]) = (x, y, z);
                (block.energy[lane], block.least_total[lane], block.hit[lane]) =
                    (hit.energy, hit.cell.least_total, index);
                place_of[index as usize] = first + lane as u32;
            }
        }
    }

    #[inline(always)]
    fn add_seed(
        &mut self,
        detector: &Detector,
        hits: &Selection,
        shared: &[u32],
        seed: u32,
        origin: Point,
        sole: bool,
    ) {
        let (config, hit) = (&detector.config, hits.get(seed));
        let (start, position, mut farthest) = (self.pulls.len(), hit.cell.position, 0.0);
        let mut pull_if_shared = |index: u32| {
            let Some(&place) = self.place_of.get(index as usize) else { return };
            if shared.get(place as usize) == Some(&index) {
                let other = hits.get(index);
                let offset = other.cell.position.minus(position);
                farthest = max(offset.square(), farthest);
                self.pulls.push(Pull { offset, place });
                self.significances.push(other.significance());
            }
        };
        if sole {
            shared.iter().copied().for_each(pull_if_shared);
        } else {
            pull_if_shared(seed);
            let around = detector.links.of(hit.cell, config.position_neighbours);
            around.for_each(|row| pull_if_shared(hits.hit_in[row as usize]));
        }
        let anchor = position.minus(origin);
        // A position stays among the hits that pull on it. The rest is room for rounding.
        let reach = 1.001 * (self.shower.horizon_squared.sqrt() + farthest.sqrt()) + 1e-6 * anchor.square().sqrt();
        let own = if config.sharing.share_seeds { 0.0 } else { 1.0 };
        self.seeds.push(Seed {
            position,
            anchor,
            own_energy: own * hit.energy,
            own_weight: rules::position_weight(own, hit.significance(), config.sharing.least_position_fraction),
            pairs: 0..0,
            pulls: start..self.pulls.len(),
            reach_squared: reach * reach,
        });
    }

    #[inline(always)]
    fn find_pairs<S: Simd>(&mut self, simd: S, most_pairs: usize) -> Result<(), Invalid> {
        let Self { blocks, seeds, pairs, pulls, pull_lanes, boxes, pair_of, nearby, .. } = self;
        let (pair_of, nearby) = (room(pair_of, blocks.len()), room(nearby, blocks.len()));
        let few = blocks.len() <= FEW_BLOCKS;
        boxes.clear();
        for block in blocks.iter().filter(|_| !few) {
            boxes.push(Bounds::of_block(simd, block));
        }
        pairs.clear();
        pull_lanes.clear();
        for (first, party) in (0..).step_by(SEARCH_PARTY).zip(seeds.chunks_mut(SEARCH_PARTY)) {
            let found = if few { list_all(nearby) } else { list_nearby(party, boxes, nearby) };
            for (cluster, seed) in (first..).zip(party) {
                let (start, mut end) = (pairs.len(), pairs.len());
                pairs.resize(start + found, Pair::default());
                for &index in &nearby[..found] {
                    let block = &blocks[index as usize];
                    let distances = Lanes::from_fn(|lane| block.point(lane).distance_squared(seed.anchor));
                    (pairs[end], pair_of[index as usize]) = (Pair { cluster, block: index }, end as u32);
                    end += usize::from(distances.below(simd, seed.reach_squared).any_true());
                }
                pairs.truncate(end);
                seed.pairs = start..end;
                let lane = |pull: &Pull| {
                    let (block, lane) = (pull.place as usize / LANES, pull.place % LANES as u32);
                    pair_of[block] * LANES as u32 + lane
                };
                pull_lanes.extend(pulls[seed.pulls.clone()].iter().map(lane));
            }
            if pairs.len() > most_pairs {
                return Err(too_dense());
            }
        }
        Ok(())
    }
}

#[cold]
fn too_dense() -> Invalid {
    let most = MOST_PAIRS * LANES;
    let problem = format!("gives over {most} pairs of a seed and a hit in its reach; is `shower_width` far too large?");
    Invalid::column("energy", problem)
}

#[inline(always)]
fn list_all(nearby: &mut [u32]) -> usize {
    nearby.iter_mut().zip(0..).for_each(|(entry, index)| *entry = index);
    nearby.len()
}

/// Lists the blocks whose boxes come within reach of the box round some seeds, and counts them.
#[inline(always)]
fn list_nearby(party: &[Seed], boxes: &[Bounds], nearby: &mut [u32]) -> usize {
    let (mut bounds, mut reach_squared) = (Bounds { low: [f32::MAX; 3], high: [f32::MIN; 3] }, 0.0);
    for seed in party {
        let anchor = [seed.anchor.x, seed.anchor.y, seed.anchor.z];
        for axis in 0..3 {
            (bounds.low[axis], bounds.high[axis]) =
                (min(bounds.low[axis], anchor[axis]), max(bounds.high[axis], anchor[axis]));
        }
        reach_squared = max(reach_squared, seed.reach_squared);
    }
    let mut found = 0;
    for (index, other) in (0..).zip(boxes) {
        nearby[found] = index;
        found += usize::from(bounds.gap(other).square() < reach_squared);
    }
    found
}

/// A box along the axes.
#[derive(Clone, Copy, Debug)]
struct Bounds {
    low: [f32; 3],
    high: [f32; 3],
}

impl Bounds {
    #[inline(always)]
    fn of_block<S: Simd>(simd: S, block: &Block) -> Self {
        let (x, y, z) = (block.x.vector(simd), block.y.vector(simd), block.z.vector(simd));
        Self {
            low: [x.reduce_min(), y.reduce_min(), z.reduce_min()],
            high: [x.reduce_max(), y.reduce_max(), z.reduce_max()],
        }
    }

    #[inline(always)]
    fn gap(&self, other: &Self) -> Point {
        let along = |axis: usize| max(max(self.low[axis] - other.high[axis], other.low[axis] - self.high[axis]), 0.0);
        Point { x: along(0), y: along(1), z: along(2) }
    }
}
