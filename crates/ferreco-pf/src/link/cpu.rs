//! The pieces are sorted by one component of their direction, so that each searches only a window of them.

use fearless_simd::prelude::*;
use ferreco_core::lanes::{LANES, Lanes, set_bits};
use ferreco_core::sort_key;
use ferreco_core::vector::Vector;

use super::rules::{self, Choice, Means, NO_HOST, Piece, Reach};
use crate::detector::Detector;
use crate::members::Members;
use crate::position::cpu::totals;
use crate::position::rules::Location;
use crate::select::cpu::EventHits;

/// Pieces that are consecutive in the order of the search. Lanes past the last have no energy, and so are no host.
#[derive(Clone, Debug, Default)]
struct Block {
    top: Lanes<u32>,
    direction: [Lanes; 3],
    depth: Lanes,
    energy: Lanes,
    inverse_root_energy: Lanes,
    spacing: Lanes,
    clusters: Lanes,
}

impl Block {
    #[inline(always)]
    fn get(&self, lane: usize) -> Piece {
        let [x, y, z] = &self.direction;
        Piece {
            top: self.top[lane],
            direction: Vector::new(x[lane], y[lane], z[lane]),
            depth: self.depth[lane],
            energy: self.energy[lane],
            inverse_root_energy: self.inverse_root_energy[lane],
            spacing: self.spacing[lane],
            clusters: self.clusters[lane],
        }
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, piece: Piece) {
        let [x, y, z] = &mut self.direction;
        Vector { x: x[lane], y: y[lane], z: z[lane] } = piece.direction;
        self.top[lane] = piece.top;
        self.depth[lane] = piece.depth;
        self.energy[lane] = piece.energy;
        self.inverse_root_energy[lane] = piece.inverse_root_energy;
        self.spacing[lane] = piece.spacing;
        self.clusters[lane] = piece.clusters;
    }
}

#[derive(Debug, Default)]
pub struct Linker {
    pieces: Vec<Piece>,
    order: Vec<u64>,
    blocks: Vec<Block>,
    /// By block: the least and the greatest value of the component that they are sorted by.
    bounds: Vec<[f32; 2]>,
    /// By cluster.
    hosts: Vec<u32>,
    means: Vec<Means>,
}

impl Linker {
    /// For each cluster, one of its shower from which further steps lead to a cluster that names itself.
    #[inline(always)]
    pub fn hosts<S: Simd>(
        &mut self,
        simd: S,
        detector: &Detector,
        hits: &EventHits,
        members: &Members,
        locations: &[Location],
    ) -> &[u32] {
        let cuts = detector.config.linking;
        let count = members.clusters.len();
        self.pieces.clear();
        for (index, (cluster, location)) in (0..).zip(members.clusters.iter().zip(locations)) {
            let energy = totals(hits, cluster.seed, members.all.iter(&cluster.all)).energy();
            let spacing = detector.spacing[hits.get(cluster.seed).cell as usize];
            self.pieces.push(rules::new_piece(index, location.position, energy, spacing, 1.0));
        }
        self.hosts.resize(count, 0);
        self.choose_hosts(simd, |piece| Reach::in_linking(cuts, piece));

        self.means.clear();
        self.means.resize(count, Means::new());
        for &piece in &self.pieces {
            self.means[top_of(&mut self.hosts, piece.top) as usize].add(piece);
        }
        self.pieces.clear();
        for (top, means) in (0..).zip(&self.means).filter(|(_, means)| means.clusters > 0.0) {
            self.pieces.push(means.piece(top));
        }
        self.choose_hosts(simd, |piece| Reach::in_absorbing(cuts, piece, detector.gev_per_unit));
        &self.hosts
    }

    #[inline(always)]
    fn choose_hosts<S: Simd>(&mut self, simd: S, reach_of: impl Fn(Piece) -> Reach) {
        let axis = self.sort_into_blocks();
        let widest = self.pieces.iter().map(|piece| piece.spacing).fold(0.0, f32::max);
        for (rank, &key) in self.order.iter().enumerate() {
            let piece = self.pieces[sort_key::key_tie(key) as usize];
            let reach = reach_of(piece);
            let window = rules::direction_window(piece, reach, widest);
            let centre = components(piece.direction)[axis];
            let (before, from_own) = self.bounds.split_at(rank / LANES);
            let first = before.len() - before.iter().rev().take_while(|[_, high]| *high >= centre - window).count();
            let end = before.len() + from_own.iter().take_while(|[low, _]| *low <= centre + window).count();
            let mut choice = Choice::none(piece);
            for block in &self.blocks[first..end] {
                let scores = Lanes::from_fn(|lane| rules::score(piece, reach, block.get(lane)));
                let may_win = scores.below(simd, NO_HOST) & scores.vector(simd).simd_le(choice.score);
                for lane in set_bits(may_win.to_bitmask()) {
                    choice.consider(block.top[lane], scores[lane]);
                }
            }
            self.hosts[piece.top as usize] = choice.host;
        }
    }

    /// Returns the axis of the sort, which is the one along which the directions scatter most.
    #[inline(always)]
    fn sort_into_blocks(&mut self) -> usize {
        let directions = self.pieces.iter().map(|piece| components(piece.direction));
        let mut scatter = [0.0f32; 3];
        // Any two pieces tell of the scatter, if they are far apart in the list.
        for (one, other) in directions.clone().zip(directions.clone().skip(self.pieces.len() / 2)) {
            (0..3).for_each(|axis| scatter[axis] += (one[axis] - other[axis]).abs());
        }
        let axis = (0..3).max_by(|&a, &b| scatter[a].total_cmp(&scatter[b])).expect("there are axes");
        self.order.clear();
        self.order.extend(directions.zip(0..).map(|(direction, index)| sort_key::key(direction[axis], index)));
        self.order.sort_unstable();
        self.blocks.clear();
        self.bounds.clear();
        for keys in self.order.chunks(LANES) {
            let block = self.blocks.push_mut(Block::default());
            for (lane, &key) in keys.iter().enumerate() {
                block.set(lane, self.pieces[sort_key::key_tie(key) as usize]);
            }
            self.bounds.push([0, keys.len() - 1].map(|lane| block.direction[axis][lane]));
        }
        axis
    }
}

#[inline(always)]
fn components(Vector { x, y, z }: Vector) -> [f32; 3] {
    [x, y, z]
}

/// Follows the hosts to their end, and shortens the way for the next time.
#[inline(always)]
fn top_of(hosts: &mut [u32], mut cluster: u32) -> u32 {
    while hosts[cluster as usize] != cluster {
        hosts[cluster as usize] = hosts[hosts[cluster as usize] as usize];
        cluster = hosts[cluster as usize];
    }
    cluster
}
