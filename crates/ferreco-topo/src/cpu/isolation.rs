//! The one moment that looks at other clusters. Perimeters are drawn in a bitmap of the detector and counted by words.

use super::measure::Measures;
use super::scratch::{Marks, Sieve};
use super::{Cluster, Found};
use crate::Detector;
use crate::detector::patterns::BLOCK;
use crate::detector::surroundings::Surroundings;
use crate::moments::place::ISOLATION;
use crate::rules::cell::{self, Member};
use crate::rules::isolation::{self, Openness};

/// In one sampling: the cells that a cluster owns, those and its perimeter, and the clustered ones among the latter.
#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    own: u32,
    near: u32,
    clustered: u32,
}

/// Between events both bitmaps are empty.
#[derive(Debug, Default)]
pub struct Perimeters {
    clustered: Vec<u64>,
    near: Vec<u64>,
    /// The words of `near` that each cluster in turn has drawn in.
    words: Sieve<u32>,
    /// By place: each cluster's rank in the output.
    ranks: Vec<u32>,
    by_sampling: Vec<Tally>,
}

impl Perimeters {
    #[inline(always)]
    pub(super) fn isolate(
        &mut self,
        detector: &Detector,
        found: &Found,
        order: impl Iterator<Item = usize>,
        marks: &mut Marks,
        measures: &mut Measures,
    ) {
        let clusters = found.clusters.len();
        self.prepare(detector, found, order);
        let (first_mark, marks) = (marks.fresh(2 * clusters), &mut marks.on[..]);
        let bid = |member: &Member, rank| first_mark + isolation::bid(member.weight, rank, clusters as u32);
        for (cluster, &rank) in found.clusters.iter().zip(&self.ranks).filter(|(cluster, _)| found.may_overlap(cluster))
        {
            for member in &found.members[cluster.range()] {
                marks[member.cell as usize] = bid(member, rank).max(marks[member.cell as usize]);
            }
        }
        for (place, cluster) in found.clusters.iter().enumerate() {
            let (layers, rank) = (&measures.layers[place], self.ranks[place]);
            for layer in layers {
                self.by_sampling[usize::from(layer.sampling)] = Tally { own: layer.cells, ..Tally::default() };
            }
            self.count(detector, found, cluster, |member| marks[member.cell as usize] == bid(member, rank));
            let openness = layers.iter().fold(Openness::default(), |sums, layer| {
                let Tally { own, near, clustered } = self.by_sampling[usize::from(layer.sampling)];
                isolation::add_perimeter(sums, layer.energy, near - own, clustered - own)
            });
            measures.set_value(place, ISOLATION, isolation::isolation(openness));
        }
        self.words.items().iter().for_each(|&word| self.clustered[word as usize] = 0);
    }

    #[inline(always)]
    fn prepare(&mut self, detector: &Detector, found: &Found, order: impl Iterator<Item = usize>) {
        self.clustered.resize(detector.cells().div_ceil(BLOCK), 0);
        self.near.resize(self.clustered.len(), 0);
        self.by_sampling.resize(detector.samplings(), Tally::default());
        self.words.clear();
        self.ranks.resize(found.clusters.len(), 0);
        (0..).zip(order).for_each(|(rank, place)| self.ranks[place] = rank);
        let clustered = &mut self.clustered[..];
        let cells = found
            .clusters
            .iter()
            .flat_map(|cluster| &found.members[cluster.range()])
            .map(|member| member.cell as usize);
        cells.for_each(|cell| clustered[cell / BLOCK] |= 1 << (cell % BLOCK));
    }

    #[inline(always)]
    fn count(&mut self, detector: &Detector, found: &Found, cluster: &Cluster, owns: impl Fn(&Member) -> bool) {
        let (surroundings, members) = (&detector.links.surroundings, found.members[cluster.range()].iter());
        let first_word = self.words.items().len();
        if found.may_overlap(cluster) {
            for lost in members.clone().filter(|member| !owns(member)) {
                self.by_sampling[cell::sampling(detector.sites[lost.cell as usize].traits) as usize].own -= 1;
            }
            draw(members.filter(|member| owns(member)), surroundings, &mut self.near, &mut self.words);
        } else {
            draw(members, surroundings, &mut self.near, &mut self.words);
        }
        for word in self.words.items()[first_word..].iter().map(|&word| word as usize) {
            let near = std::mem::take(&mut self.near[word]);
            for &(sampling, bits) in &surroundings.samplings[word] {
                // The tally of a sampling in which the cluster has no cell is never read.
                let tally = &mut self.by_sampling[usize::from(sampling)];
                tally.near = tally.near.wrapping_add((near & bits).count_ones());
                tally.clustered = tally.clustered.wrapping_add((near & bits & self.clustered[word]).count_ones());
            }
        }
    }
}

/// Sets the bits of the members and their neighbours, and appends the words that were empty.
#[inline(always)]
fn draw<'a>(
    members: impl Iterator<Item = &'a Member>,
    surroundings: &Surroundings,
    near: &mut [u64],
    words: &mut Sieve<u32>,
) {
    let (room, mut count) = (words.room(near.len() + 1), 0);
    for cell in members.map(|member| member.cell as usize) {
        for piece in &surroundings.pieces[surroundings.first_row[cell / BLOCK] as usize + cell % BLOCK] {
            for (step, bits) in piece.words.into_iter().zip(piece.bits) {
                let word = step.wrapping_add((cell / BLOCK) as u32);
                let before = near[word as usize];
                near[word as usize] = before | bits;
                room[count] = word;
                count += usize::from(before == 0);
            }
        }
    }
    words.keep(count);
}
