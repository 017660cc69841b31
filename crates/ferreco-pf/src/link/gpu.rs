//! A thread for each cluster. After the first pass, a piece stands at the index of its top cluster.

use ferreco_core::NONE;
use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;
use ferreco_gpu::{Buffer, Grid, Result, Stream, launch};

use super::rules::{self, Choice, Means, Piece, Reach};
use crate::config::Linking;
use crate::merge::gpu::strips::{Placing, PlacingOnDevice, Strips, event_of, place, window};
use crate::merge::gpu::{Sets, sets_of};
use crate::position::gpu::*;
use crate::select::gpu::{BatchHits, BatchHitsOnDevice, hit_at};

/// For each cluster, one of its shower from which further steps lead to a cluster that names itself.
pub fn hosts(
    stream: &Stream,
    hits: &BatchHitsOnDevice,
    clusters: &BatchClustersOnDevice,
    cuts: Linking,
) -> Result<Buffer<u32>> {
    let count = clusters.locations.count();
    let each = Grid::threads(count);
    let pieces = stream.empty::<Piece>(count)?;
    let hosts = stream.empty::<u32>(count)?;
    let placing = PlacingOnDevice::new(stream, clusters)?;
    launch!(stream, each, measure_pieces(hits, clusters, pieces, placing))?;
    launch!(stream, each, link(hits, clusters, cuts, pieces, placing.sort(stream)?, hosts))?;
    let sets = sets_of(stream, &hosts)?;
    let cores = stream.empty::<Piece>(count)?;
    let placing = PlacingOnDevice::new(stream, clusters)?;
    launch!(stream, each, join_pieces(hits, clusters, sets, pieces, cores, placing))?;
    launch!(stream, each, absorb(hits, clusters, cuts, sets.roots, cores, placing.sort(stream)?, hosts))?;
    Ok(hosts)
}

/// A component of the direction. Showers along its axis would share a strip, so that is none that a beam would have.
#[cube]
fn coordinate(piece: Piece) -> f32 {
    piece.direction.dot(Vector::new(0.48f32, 0.6f32, 0.64f32))
}

#[cube]
fn measure_pieces(
    hits: &BatchHits<'_>,
    clusters: &BatchClusters<'_>,
    pieces: &mut RecordsMut<'_, Piece>,
    placing: &mut Placing<'_>,
) {
    let energy = totals_of(hits, &clusters.members, ABSOLUTE_POS).energy();
    let spacing = hits.tables.spacing[hit_at(hits, clusters.members.seeds[ABSOLUTE_POS]).cell as usize];
    let position = clusters.locations.get(ABSOLUTE_POS).position;
    let piece = rules::new_piece(ABSOLUTE_POS as u32, position, energy, spacing, 1.0f32);
    pieces.set(ABSOLUTE_POS, piece);
    place(hits, clusters, coordinate(piece), piece.spacing, placing);
}

#[cube]
fn best_host(
    hits: &BatchHits<'_>,
    clusters: &BatchClusters<'_>,
    pieces: &Records<'_, Piece>,
    strips: &Strips<'_>,
    piece: Piece,
    reach: Reach,
) -> u32 {
    let event = event_of(hits, clusters, piece.top as usize);
    let half = rules::direction_window(piece, reach, strips.widest[event]);
    let (start, end) = window(strips, clusters, event, coordinate(piece) - half, coordinate(piece) + half);
    let mut choice = Choice::none(piece);
    for entry in start..end {
        let other = strips.clusters[entry as usize];
        choice.consider(other, rules::score(piece, reach, pieces.get(other as usize)));
    }
    choice.host
}

/// The threads take the pieces in the order of the strips, so that neighbouring ones try much the same.
#[cube]
fn link(
    hits: &BatchHits<'_>,
    clusters: &BatchClusters<'_>,
    cuts: Linking,
    pieces: &Records<'_, Piece>,
    strips: &Strips<'_>,
    hosts: &mut [u32],
) {
    let piece = pieces.get(strips.clusters[ABSOLUTE_POS] as usize);
    hosts[piece.top as usize] = best_host(hits, clusters, pieces, strips, piece, Reach::in_linking(cuts, piece));
}

/// A cluster that is not the top of its set gets no piece.
#[cube]
fn join_pieces(
    hits: &BatchHits<'_>,
    clusters: &BatchClusters<'_>,
    sets: &Sets<'_>,
    pieces: &Records<'_, Piece>,
    cores: &mut RecordsMut<'_, Piece>,
    placing: &mut Placing<'_>,
) {
    if sets.roots[ABSOLUTE_POS] as usize == ABSOLUTE_POS {
        let mut means = Means::new();
        for entry in sets.offsets[ABSOLUTE_POS] as usize..sets.offsets[ABSOLUTE_POS + 1] as usize {
            means.add(pieces.get(sets.clusters[entry] as usize));
        }
        let core = means.piece(ABSOLUTE_POS as u32);
        cores.set(ABSOLUTE_POS, core);
        place(hits, clusters, coordinate(core), core.spacing, placing);
    } else {
        placing.strip_of[ABSOLUTE_POS] = NONE;
    }
}

#[cube]
fn absorb(
    hits: &BatchHits<'_>,
    clusters: &BatchClusters<'_>,
    cuts: Linking,
    tops: &[u32],
    cores: &Records<'_, Piece>,
    strips: &Strips<'_>,
    hosts: &mut [u32],
) {
    let own = strips.clusters[ABSOLUTE_POS];
    if tops[own as usize] == own {
        let core = cores.get(own as usize);
        let reach = Reach::in_absorbing(cuts, core, hits.tables.gev_per_unit);
        hosts[own as usize] = best_host(hits, clusters, cores, strips, core, reach);
    }
}
