//! The pieces are sorted by two components of their direction, so that each searches only a window of them.

use std::ops::Range;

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
use crate::windows::Windows;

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
    windows: Windows,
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
        let (axes, strips) = self.sort_into_blocks();
        let widest = self.pieces.iter().map(|piece| piece.spacing).fold(0.0, f32::max);
        for &key in &self.order {
            let piece = self.pieces[sort_key::key_tie(key) as usize];
            let reach = reach_of(piece);
            let window = rules::direction_window(piece, reach, widest);
            let centre = axes.map(|axis| components(piece.direction)[axis]);
            let mut choice = Choice::none(piece);
            for strip in self.windows.strips_near(strips.clone(), centre[0], window) {
                for block in &self.blocks[self.windows.blocks_near(strip.clone(), centre[1], window)] {
                    let scores = Lanes::from_fn(|lane| rules::score(piece, reach, block.get(lane)));
                    let may_win = scores.below(simd, NO_HOST) & scores.vector(simd).simd_le(choice.score);
                    for lane in set_bits(may_win.to_bitmask()) {
                        choice.consider(block.top[lane], scores[lane]);
                    }
                }
            }
            self.hosts[piece.top as usize] = choice.host;
        }
    }

    /// Returns the axes of the sort, which are the two along which the directions scatter most, and the strips.
    #[inline(always)]
    fn sort_into_blocks(&mut self) -> ([usize; 2], Range<usize>) {
        let directions = self.pieces.iter().map(|piece| components(piece.direction));
        let mut scatter = [0.0f32; 3];
        // Any two pieces tell of the scatter, if they are far apart in the list.
        for (one, other) in directions.clone().zip(directions.skip(self.pieces.len() / 2)) {
            (0..3).for_each(|axis| scatter[axis] += (one[axis] - other[axis]).abs());
        }
        let mut axes = [0, 1, 2];
        axes.sort_unstable_by(|&a, &b| scatter[b].total_cmp(&scatter[a]));
        self.order.clear();
        self.order.extend(0..self.pieces.len() as u64);
        self.windows.clear();
        let component = |index: u32, axis: usize| components(self.pieces[index as usize].direction)[axes[axis]];
        let strips = self.windows.add(&mut self.order, component);
        self.blocks.clear();
        for keys in self.order.chunks(LANES) {
            let block = self.blocks.push_mut(Block::default());
            for (lane, &key) in keys.iter().enumerate() {
                block.set(lane, self.pieces[sort_key::key_tie(key) as usize]);
            }
        }
        ([axes[0], axes[1]], strips)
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
