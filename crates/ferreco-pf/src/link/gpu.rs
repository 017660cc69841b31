//! A thread for each cluster. After the first pass, a piece stands at the index of its top cluster.

use ferreco_core::prelude::*;
use ferreco_gpu::{Buffer, Grid, Result, Stream, launch};

use super::rules::{self, Choice, Means, Piece, Reach};
use crate::config::Linking;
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
    launch!(stream, each, measure_pieces(hits, clusters, pieces))?;
    launch!(stream, each, link(hits, clusters, cuts, pieces, hosts))?;
    let sets = sets_of(stream, &hosts)?;
    let cores = stream.empty::<Piece>(count)?;
    launch!(stream, each, join_pieces(sets, pieces, cores))?;
    launch!(stream, each, absorb(hits, clusters, cuts, sets.roots, cores, hosts))?;
    Ok(hosts)
}

#[cube]
fn measure_pieces(hits: &BatchHits<'_>, clusters: &BatchClusters<'_>, pieces: &mut RecordsMut<'_, Piece>) {
    let energy = totals_of(hits, &clusters.members, ABSOLUTE_POS).energy();
    let spacing = hits.tables.spacing[hit_at(hits, clusters.members.seeds[ABSOLUTE_POS]).cell as usize];
    let position = clusters.locations.get(ABSOLUTE_POS).position;
    pieces.set(ABSOLUTE_POS, rules::new_piece(ABSOLUTE_POS as u32, position, energy, spacing, 1.0f32));
}

/// Neighbouring threads try the same piece at the same time, so trying all of an event's is cheap.
#[cube]
fn best_host(
    hits: &BatchHits<'_>,
    clusters: &BatchClusters<'_>,
    pieces: &Records<'_, Piece>,
    piece: Piece,
    reach: Reach,
) -> u32 {
    let event = hits.events[clusters.members.seeds[piece.top as usize] as usize] as usize;
    let mut choice = Choice::none(piece);
    for other in clusters.first_cluster[event]..clusters.first_cluster[event + 1] {
        choice.consider(other, rules::score(piece, reach, pieces.get(other as usize)));
    }
    choice.host
}

#[cube]
fn link(
    hits: &BatchHits<'_>,
    clusters: &BatchClusters<'_>,
    cuts: Linking,
    pieces: &Records<'_, Piece>,
    hosts: &mut [u32],
) {
    let piece = pieces.get(ABSOLUTE_POS);
    hosts[ABSOLUTE_POS] = best_host(hits, clusters, pieces, piece, Reach::in_linking(cuts, piece));
}

/// A cluster that is not the top of its set gets a piece without clusters, which nothing reaches.
#[cube]
fn join_pieces(sets: &Sets<'_>, pieces: &Records<'_, Piece>, cores: &mut RecordsMut<'_, Piece>) {
    let mut means = Means::new();
    for entry in sets.offsets[ABSOLUTE_POS] as usize..sets.offsets[ABSOLUTE_POS + 1] as usize {
        means.add(pieces.get(sets.clusters[entry] as usize));
    }
    cores.set(ABSOLUTE_POS, means.piece(ABSOLUTE_POS as u32));
}

#[cube]
fn absorb(
    hits: &BatchHits<'_>,
    clusters: &BatchClusters<'_>,
    cuts: Linking,
    tops: &[u32],
    cores: &Records<'_, Piece>,
    hosts: &mut [u32],
) {
    if tops[ABSOLUTE_POS] as usize == ABSOLUTE_POS {
        let core = cores.get(ABSOLUTE_POS);
        let reach = Reach::in_absorbing(cuts, core, hits.tables.gev_per_unit);
        hosts[ABSOLUTE_POS] = best_host(hits, clusters, cores, core, reach);
    }
}
