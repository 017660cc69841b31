use ferreco_core::math::{fmadd, max, min};
use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;

use crate::config::Linking;
use crate::geometry::{distance_squared, length_squared};

/// The score of a piece that cannot be the host.
pub const NO_HOST: f32 = f32::MAX;
/// Nothing counts as closer to the origin than 1 µm, so that it has a direction.
const LEAST_DEPTH: f32 = 1e-3;
/// Nothing counts as less energy, so that its inverse is finite. It is far below any threshold.
const LEAST_ENERGY: f32 = 1e-20;
/// Where one layer sees all of a shower, what splits off is a small part of it, and a second maximum with over a quarter
/// of the first is another particle. So a host's energy times its clusters is over this many times a fragment's energy.
const HOST_PER_FRAGMENT: f32 = 4.0;

/// A cluster, or a set of them.
#[rule(device)]
#[derive(Debug, Default)]
pub struct Piece {
    /// Its most energetic cluster.
    pub top: u32,
    pub direction: Vector,
    /// Its distance from the origin.
    pub depth: f32,
    pub energy: f32,
    pub inverse_root_energy: f32,
    pub spacing: f32,
    pub clusters: f32,
}

#[rule]
pub fn new_piece(top: u32, position: Vector, energy: f32, spacing: f32, clusters: f32) -> Piece {
    let depth = max(length_squared(position).sqrt(), LEAST_DEPTH);
    let energy = max(energy, LEAST_ENERGY);
    let inverse_root_energy = 1.0f32 / energy.sqrt();
    Piece { top, direction: position.times(1.0f32 / depth), depth, energy, inverse_root_energy, spacing, clusters }
}

/// The means over a set of pieces so far. Unlike sums of products, they cannot overflow.
#[rule]
#[derive(Debug, Default)]
pub struct Means {
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub spacing: f32,
    pub energy: f32,
    pub clusters: f32,
}

#[rule]
impl Means {
    #[inline(always)]
    pub fn new() -> Means {
        Means { x: 0.0f32, y: 0.0f32, z: 0.0f32, spacing: 0.0f32, energy: 0.0f32, clusters: 0.0f32 }
    }

    #[inline(always)]
    pub fn add(&mut self, piece: Piece) {
        self.energy += piece.energy;
        self.clusters += piece.clusters;
        let share = piece.energy / self.energy;
        let position = piece.direction.times(piece.depth);
        self.x = fmadd(share, position.x - self.x, self.x);
        self.y = fmadd(share, position.y - self.y, self.y);
        self.z = fmadd(share, position.z - self.z, self.z);
        self.spacing = fmadd(share, piece.spacing - self.spacing, self.spacing);
    }

    #[inline(always)]
    pub fn piece(self, top: u32) -> Piece {
        new_piece(top, Vector::new(self.x, self.y, self.z), self.energy, self.spacing, self.clusters)
    }
}

/// How far one piece reaches in one pass. The square of that distance has three terms.
#[rule]
pub struct Reach {
    pub own: f32,
    /// The factor on the square of the host's spacing.
    pub per_spacing_squared: f32,
    /// The term for each of the host's clusters, of which at most `resolved_clusters` count.
    pub per_cluster: f32,
    pub resolved_clusters: f32,
    pub inverse_elongation: f32,
    /// What the host's energy times its clusters must exceed.
    pub least_host: f32,
}

#[rule]
impl Reach {
    /// The spacing is the root mean square of those of the two pieces.
    #[inline(always)]
    pub fn in_linking(cuts: Linking, piece: Piece) -> Reach {
        let per_spacing_squared = 0.5f32 * cuts.distance * cuts.distance;
        Reach {
            own: per_spacing_squared * piece.spacing * piece.spacing,
            per_spacing_squared,
            per_cluster: 0.0f32,
            resolved_clusters: 0.0f32,
            inverse_elongation: 1.0f32 / cuts.elongation,
            least_host: 0.0f32,
        }
    }

    #[inline(always)]
    pub fn in_absorbing(cuts: Linking, piece: Piece, gev_per_unit: f32) -> Reach {
        let spacings = min(cuts.fragment_distance / (piece.energy * gev_per_unit).sqrt(), cuts.max_fragment_distance);
        let distance = spacings * piece.spacing;
        let resolved_clusters = cuts.resolved_clusters as f32;
        Reach {
            own: 0.0f32,
            per_spacing_squared: 0.0f32,
            per_cluster: distance * distance / resolved_clusters,
            resolved_clusters,
            inverse_elongation: 1.0f32 / cuts.fragment_elongation,
            least_host: HOST_PER_FRAGMENT * piece.energy,
        }
    }

    /// For a host with this spacing and this many clusters.
    #[inline(always)]
    pub fn squared(self, spacing: f32, clusters: f32) -> f32 {
        let by_spacing = fmadd(self.per_spacing_squared, spacing * spacing, self.own);
        fmadd(self.per_cluster, min(clusters, self.resolved_clusters), by_spacing)
    }
}

/// No host is further than this from a piece in any component of its direction. It is a little wider, for rounding.
#[rule]
pub fn direction_window(piece: Piece, reach: Reach, widest_spacing: f32) -> f32 {
    1.01f32 * reach.squared(widest_spacing, f32::MAX).sqrt() / piece.depth + 1e-6f32
}

/// The less it is, the better the host; it is [`NO_HOST`] if that is out of reach or has too little energy.
#[rule]
pub fn score(piece: Piece, reach: Reach, host: Piece) -> f32 {
    let along = (host.depth - piece.depth) * reach.inverse_elongation;
    let squared = fmadd(distance_squared(host.direction, piece.direction), piece.depth * piece.depth, along * along);
    let is_higher = (host.energy > piece.energy) | ((host.energy == piece.energy) & (host.top < piece.top));
    let is_large = host.energy * host.clusters > reach.least_host;
    let is_within = squared < reach.squared(host.spacing, host.clusters);
    let weighted = squared * host.inverse_root_energy;
    if is_higher & is_large & is_within { weighted } else { NO_HOST }
}

/// A piece's best host so far.
#[rule]
pub struct Choice {
    pub host: u32,
    pub score: f32,
}

#[rule]
impl Choice {
    /// A piece without a host points to itself.
    #[inline(always)]
    pub fn none(piece: Piece) -> Choice {
        Choice { host: piece.top, score: NO_HOST }
    }

    #[inline(always)]
    pub fn consider(&mut self, host: u32, score: f32) {
        if (score < self.score) | ((score == self.score) & (score < NO_HOST) & (host < self.host)) {
            self.host = host;
            self.score = score;
        }
    }
}
