//! Splitting. Each member makes two *pieces*, of which the second is used only if the cell is shared.

use ferreco_core::prelude::*;
use ferreco_gpu::{Buffer, Grid, Result, launch};

use super::found::{Collected, Found, FoundOnDevice, Head};
use super::regrow::{LeadsOnDevice, regrow};
use super::{NONE, Run};
use crate::rules::Parameters;
use crate::rules::cell::{Member, Site};
use crate::rules::split::{Child, Claim, add_unshared, claim, shares};
use crate::rules::vector::vector;

/// The threads that regrow one cluster.
const TEAM: u32 = 64;

impl Run<'_> {
    pub(super) fn split(&self, parents: &FoundOnDevice, maxima_before: &Buffer<u32>) -> Result<FoundOnDevice> {
        let (stream, clusters, members) = (self.stream, parents.heads.count(), parents.members.count());
        let (sites, with, counts) = (&self.constants.sites, self.detector.parameters, stream.empty(clusters)?);
        launch!(stream, Grid::threads(clusters), count_rows(parents.offsets, *maxima_before, counts))?;
        let (first_rows, rows) = stream.count("children", &counts)?;
        let (heads, pieces) = (stream.empty(rows)?, stream.empty(members * 2)?);
        launch!(stream, Grid::threads(members), make_pieces(*parents, *maxima_before, first_rows, heads, pieces))?;

        let leads = LeadsOnDevice {
            first: stream.zeros(members)?,
            second: stream.zeros(members)?,
            round: stream.zeros(members)?,
            queue: stream.empty(members)?,
            rows: stream.empty(members * 2)?,
        };
        let one_takes_all = !self.is_given() && self.detector.links.regrowing_reaches_all;
        launch!(
            stream,
            Grid::blocks(clusters, TEAM),
            regrow(*parents, self.constants.regrowing, *maxima_before, first_rows, one_takes_all, with.share, leads)
        )?;

        let Collected { found, pieces, cluster_of_row } = self.collect(&heads, &pieces, &leads.rows)?;
        let claims = stream.empty(found.heads.count())?;
        launch!(stream, Grid::threads(claims.count()), weigh_child(found, pieces, leads.rows, *sites, with, claims))?;
        launch!(
            stream,
            Grid::threads(found.members.count()),
            share_cell(pieces, leads.rows, cluster_of_row, claims, *sites, with, found.members)
        )?;
        Ok(found)
    }
}

/// A row for each child, and one for the remainder.
#[cube]
fn count_rows(offsets: &[u32], maxima_before: &[u32], counts: &mut [u32]) {
    let (first, end) = (offsets[ABSOLUTE_POS] as usize, offsets[ABSOLUTE_POS + 1] as usize);
    counts[ABSOLUTE_POS] = maxima_before[end] - maxima_before[first] + 1u32;
}

/// Also writes the heads: a maximum that of its child, and the first member that of the remainder.
#[cube]
fn make_pieces(
    parents: &Found<'_>,
    maxima_before: &[u32],
    first_rows: &[u32],
    heads: &mut RecordsMut<'_, Head>,
    pieces: &mut RecordsMut<'_, Member>,
) {
    let (place, cluster) = (ABSOLUTE_POS, parents.cluster_of[ABSOLUTE_POS] as usize);
    let (member, head, first) =
        (parents.members.get(place), parents.heads.get(cluster), parents.offsets[cluster] as usize);
    pieces.set(2 * place, member);
    pieces.set(2 * place + 1, member);
    if maxima_before[place + 1] > maxima_before[place] {
        let row = first_rows[cluster] + maxima_before[place] - maxima_before[first];
        heads.set(row as usize, Head { event: head.event, seed: member.cell, parent: head.parent });
    }
    if place == first {
        let remainder = first_rows[cluster + 1] - 1u32;
        let seed = if remainder == first_rows[cluster] { head.seed } else { NONE.runtime() };
        heads.set(remainder as usize, Head { event: head.event, seed, parent: head.parent });
    }
}

#[cube]
fn is_shared(rows: &[u32], piece: u32) -> bool {
    rows[(piece | 1u32) as usize] != NONE
}

#[cube]
fn weigh_child(
    found: &Found<'_>,
    pieces: &[u32],
    rows: &[u32],
    sites: Records<'_, Site>,
    with: Parameters,
    claims: &mut RecordsMut<'_, Claim>,
) {
    let mut child = Child { energy: 0.0f64, size: 0.0f64, moment: vector(0.0f64, 0.0f64, 0.0f64) };
    for place in found.offsets[ABSOLUTE_POS] as usize..found.offsets[ABSOLUTE_POS + 1] as usize {
        if !is_shared(rows, pieces[place]) {
            let member = found.members.get(place);
            child = add_unshared(child, member.energy, sites.get(member.cell as usize));
        }
    }
    claims.set(ABSOLUTE_POS, claim(child, with));
}

#[cube]
fn share_cell(
    pieces: &[u32],
    rows: &[u32],
    cluster_of_row: &[u32],
    claims: Records<'_, Claim>,
    sites: Records<'_, Site>,
    with: Parameters,
    members: &mut RecordsMut<'_, Member>,
) {
    let piece = pieces[ABSOLUTE_POS];
    if is_shared(rows, piece) {
        let member = members.get(ABSOLUTE_POS);
        let first = claims.get(cluster_of_row[rows[(piece & !1u32) as usize] as usize] as usize);
        let second = claims.get(cluster_of_row[rows[(piece | 1u32) as usize] as usize] as usize);
        let (first_share, second_share) = shares(sites.get(member.cell as usize), first, second, with);
        let weight = member.weight * (if (piece & 1u32) == 0u32 { first_share } else { second_share });
        let (cell, energy, time, sigma, readout) =
            (member.cell, member.energy, member.time, member.sigma, member.readout);
        members.set(ABSOLUTE_POS, Member { cell, weight, energy, time, sigma, readout });
    }
}
