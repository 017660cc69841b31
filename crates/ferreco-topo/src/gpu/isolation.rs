//! The one moment that looks at other clusters.

use ferreco_core::prelude::*;
use ferreco_gpu::{Grid, Result, launch};

use super::Run;
use super::constants::Lists;
use super::found::{Found, Ranked, first_slot};
use super::measure::{Layers, Measures};
use crate::moments::place::ISOLATION;
use crate::rules::cell::{Site, sampling};
use crate::rules::isolation::{Openness, add_perimeter, bid, isolation};

impl Run<'_> {
    pub(super) fn isolate(&self, ranked: &Ranked, measures: &Measures) -> Result<()> {
        let (stream, constants, found, layers) = (self.stream, self.constants, &ranked.found, &measures.layers);
        let (owners, tallies) = (stream.zeros(self.slots())?, stream.zeros(layers.sums.count() * 2)?);
        let each_member = Grid::threads(found.members.count());
        launch!(stream, each_member, place_bid(*found, ranked.ranks, self.cells(), owners))?;
        launch!(
            stream,
            each_member,
            count_perimeter(
                *found,
                *layers,
                ranked.ranks,
                owners,
                constants.near,
                constants.near_to,
                constants.sites,
                tallies
            )
        )?;
        launch!(stream, Grid::threads(measures.clusters), average(*layers, tallies, measures.row(ISOLATION)))
    }
}

/// A slot gets one more than the largest bid for it, or stays 0.
#[cube]
fn place_bid(found: &Found<'_>, ranks: &[u32], cells: usize, owners: &mut [Atomic<u32>]) {
    let (member, rank) = (found.members.get(ABSOLUTE_POS), ranks[found.cluster_of[ABSOLUTE_POS] as usize]);
    let slot = first_slot(found, ABSOLUTE_POS, cells) + member.cell as usize;
    owners[slot].fetch_max(bid(member.weight, rank, ranks.len() as u32) + 1u32);
}

#[cube]
fn is_owned_by(owner: u32, rank: u32, clusters: u32) -> bool {
    (owner == bid(0.0f32, rank, clusters) + 1u32) | (owner == bid(1.0f32, rank, clusters) + 1u32)
}

/// A cell of the perimeter is counted by the first of the cluster's own cells that lists it.
#[cube]
#[allow(clippy::too_many_arguments)]
fn count_perimeter(
    found: &Found<'_>,
    layers: &Layers<'_>,
    ranks: &[u32],
    owners: &[u32],
    near: &Lists<'_>,
    near_to: &Lists<'_>,
    sites: Records<'_, Site>,
    tallies: &mut [Atomic<u32>],
) {
    let (cell, cluster) = (found.members.get(ABSOLUTE_POS).cell as usize, found.cluster_of[ABSOLUTE_POS] as usize);
    let (first_slot, rank, clusters) =
        (first_slot(found, ABSOLUTE_POS, sites.count()), ranks[cluster], ranks.len() as u32);
    if is_owned_by(owners[first_slot + cell], rank, clusters) {
        for link in near.offsets[cell]..near.offsets[cell + 1] {
            let other = near.cells[link as usize] as usize;
            let owner = owners[first_slot + other];
            if !is_owned_by(owner, rank, clusters) {
                let mut lister = near_to.offsets[other] as usize;
                while !is_owned_by(owners[first_slot + near_to.cells[lister] as usize], rank, clusters) {
                    lister += 1;
                }
                if near_to.cells[lister] as usize == cell {
                    tally(layers, cluster, sampling(sites.get(other).traits), owner != 0u32, &*tallies);
                }
            }
        }
    }
}

#[cube]
fn tally(layers: &Layers<'_>, cluster: usize, sampling: u32, is_owned: bool, tallies: &[Atomic<u32>]) {
    for layer in layers.offsets[cluster] as usize..layers.offsets[cluster + 1] as usize {
        if layers.samplings[layer] == sampling {
            tallies[2 * layer].fetch_add(1u32);
            if is_owned {
                tallies[2 * layer + 1].fetch_add(1u32);
            }
        }
    }
}

#[cube]
fn average(layers: &Layers<'_>, tallies: &[u32], values: &mut [f32]) {
    let mut sums = Openness { energy: 0.0f64, free_energy: 0.0f64 };
    for layer in layers.offsets[ABSOLUTE_POS] as usize..layers.offsets[ABSOLUTE_POS + 1] as usize {
        sums = add_perimeter(sums, layers.sums.get(layer).flow.energy, tallies[2 * layer], tallies[2 * layer + 1]);
    }
    values[ABSOLUTE_POS] = isolation(sums);
}
