//! Clusters that come with the event.

use ferreco_core::Invalid;

use super::field::Field;
use super::{Cluster, Found};
use crate::GivenClusters;
use crate::event::{in_cluster, missing, repeated};
use crate::rules::cell::Member;
use crate::rules::split::naming_key;

pub(super) fn take(given: &GivenClusters, field: &Field, found: &mut Found) -> Result<(), Invalid> {
    found.clusters.clear();
    found.members.clear();
    found.clustered.reset(field.event.detector.cells());
    (found.distinct, found.first_mark) = (0, None);
    for parent in 0..given.cells.len() {
        let (cells, start) = (given.cells.row(parent), found.members.len());
        if let Some(index) = cells.iter().position(|&cell| !field.is_present(cell)) {
            return Err(in_cluster(parent, missing(cells, index)));
        }
        let weights = given.weights.map(|weights| weights.row(parent));
        let weight = |index: usize| weights.map_or(1.0, |weights| weights[index]);
        found.members.extend(
            cells.iter().enumerate().map(|(index, &cell)| field.columns.member(field.hit(cell), cell, weight(index))),
        );
        cells.iter().for_each(|&cell| found.clustered.insert(cell));
        let members = &mut found.members[start..];
        if !cells.is_sorted_by(|a, b| a < b) {
            members.sort_unstable_by_key(|member| member.cell);
            if !members.is_sorted_by(|a, b| a.cell < b.cell) {
                return Err(in_cluster(parent, repeated("cells", cells)));
            }
        }
        let seed = given.seed.map_or_else(|| name(members), |seeds| seeds[parent]);
        found.clusters.push(Cluster {
            start: start as u32,
            end: found.members.len() as u32,
            seed,
            parent: parent as u32,
        });
    }
    Ok(())
}

/// The seed of a cluster that did not grow from one.
pub(super) fn name(members: &[Member]) -> u32 {
    members.iter().max_by_key(|member| naming_key(**member)).expect("a cluster has a cell").cell
}
