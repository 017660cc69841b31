//! Groups the cells that growing reached into clusters, and keeps those that pass the cut.

use ferreco_core::simd::{Level, dispatch, prefetch};

use super::bitmap::{self, Bitmap};
use super::edges::Tagged;
use super::field::Field;
use super::grow::Grower;
use super::scratch::{Marks, Sieve};
use super::{Cluster, Found};
use crate::Detector;
use crate::rules::cell::Member;
use crate::rules::grow::{self, Grown};
use crate::rules::key_tie;

/// How many cells ahead the event's columns are asked for.
const AHEAD: usize = 48;

#[derive(Debug, Default)]
pub struct Gatherer {
    /// For each cluster, its best seed's cell and rank.
    best: Vec<(u32, u32)>,
    /// By rank: the place of the seed's cluster.
    cluster_of: Vec<u32>,
    ascending: Sieve<u32>,
}

impl Gatherer {
    pub(super) fn gather(
        &mut self,
        level: Level,
        grower: &mut Grower,
        field: &Field,
        found: &mut Found,
        marks: &mut Marks,
    ) {
        let detector = field.event.detector;
        self.name_clusters(grower, found);
        let (clusters, cluster_of) = (&mut found.clusters[..], &self.cluster_of[..]);
        let count = grower.active.len() + grower.border.len();
        // Until a cell bears its place among the members, it bears that of its cluster.
        let (first_mark, marks) = (marks.fresh(count), &mut marks.on[..]);
        found.clustered.reset(detector.cells());
        for reached in [&grower.active, &grower.border] {
            assign(reached, cluster_of, clusters, marks, &mut found.clustered);
        }
        super::lay_out(clusters, 0);

        // In ascending order the event's columns are read as streams, and each cluster comes out sorted.
        dispatch!(level, simd => bitmap::list(simd, &found.clustered, count, &mut self.ascending));
        found.members.resize(count, Member::default());
        fill(self.ascending.items(), field, clusters, &mut found.members, marks, first_mark);
        (found.distinct, found.first_mark) = (count as u32, Some(first_mark));

        // Against a cut of 0 only the sign matters, which does not depend on eta.
        let with = detector.parameters;
        found.clusters.retain(|cluster| {
            let members = &found.members[cluster.range()];
            let is_kept = grow::is_kept(et(members, detector, with.et_cut != 0.0), with);
            members.iter().take_while(|_| !is_kept).for_each(|member| found.clustered.remove(member.cell));
            is_kept
        });
    }

    /// Puts the clusters in the order of their seeds' cells, so that they walk through the detector's tables.
    fn name_clusters(&mut self, grower: &mut Grower, found: &mut Found) {
        let seeds = grower.seeds.items();
        self.cluster_of.clear();
        self.cluster_of.extend((0..seeds.len() as u32).map(|rank| grower.sets.find(rank)));
        self.best.clear();
        self.best.extend(
            (0..)
                .zip(seeds)
                .filter(|&(rank, _)| self.cluster_of[rank as usize] == rank)
                .map(|(rank, &seed)| (key_tie(seed), rank)),
        );
        self.best.sort_unstable_by_key(|&(cell, _)| cell);
        found.clusters.clear();
        found.clusters.extend((0..).zip(&self.best).map(|(parent, &(seed, _))| Cluster {
            start: 0,
            end: 0,
            seed,
            parent,
        }));
        (0..).zip(&self.best).for_each(|(place, &(_, rank))| self.cluster_of[rank as usize] = place);
        for rank in 0..seeds.len() {
            self.cluster_of[rank] = self.cluster_of[grower.sets.find(rank as u32) as usize];
        }
    }
}

#[inline(never)]
fn assign(reached: &Tagged, cluster_of: &[u32], clusters: &mut [Cluster], marks: &mut [u32], clustered: &mut Bitmap) {
    for (cell, rank) in reached.iter() {
        let cluster = cluster_of[rank as usize];
        marks[cell as usize] = cluster;
        clusters[cluster as usize].end += 1;
        clustered.insert(cell);
    }
}

#[inline(never)]
fn fill(
    cells: &[u32],
    field: &Field,
    clusters: &mut [Cluster],
    members: &mut [Member],
    marks: &mut [u32],
    first_mark: u32,
) {
    let (columns, is_whole) = (field.columns.even(), field.event.hits.cell.is_none());
    for (index, &cell) in cells.iter().enumerate() {
        if let Some(&later) = cells.get(index + AHEAD).filter(|_| is_whole) {
            columns.prefetch(later as usize);
        }
        let end = &mut clusters[marks[cell as usize] as usize].end;
        members[*end as usize] = columns.member(field.hit(cell), cell, 1.0);
        marks[cell as usize] = first_mark + *end;
        *end += 1;
    }
}

/// The transverse energy of a grown cluster; or, without `eta`, its energy.
#[inline]
pub fn et(members: &[Member], detector: &Detector, eta: bool) -> f64 {
    if eta {
        members.iter().for_each(|member| prefetch(&detector.sites, member.cell as usize));
        let add = |sums, member: &Member| grow::add_grown(sums, *member, detector.sites[member.cell as usize].eta);
        grow::grown_et(members.iter().fold(Grown::default(), add))
    } else {
        members.iter().fold(Grown::default(), |sums, member| grow::add_grown(sums, *member, 0.0)).energy
    }
}
