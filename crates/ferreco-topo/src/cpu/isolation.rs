//! The one moment that looks at other clusters. Perimeters are drawn in a bitmap of the detector and counted by words.

use ferreco_core::simd::{Level, Simd, dispatch, prefetch, simd};

use super::Found;
use super::bitmap::Bitmap;
use super::edges::{AT_ONCE, Tagged};
use super::measure::Measures;
use super::scratch::{Marks, Sieve};
use crate::Detector;
use crate::detector::patterns::BLOCK;
use crate::detector::surroundings::{Surroundings, WORDS};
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

#[derive(Debug, Default)]
pub struct Perimeters {
    /// By place: each cluster's rank in the output.
    ranks: Vec<u32>,
    /// The cells that the cluster at hand owns, and its others.
    owned: Sieve<u32>,
    lost: Sieve<u32>,
    pen: Pen,
    by_sampling: Vec<Tally>,
}

/// Draws some cells and their neighbours.
#[derive(Debug, Default)]
struct Pen {
    /// Empty between clusters.
    near: Vec<u64>,
    /// Each piece to draw, with the word of its cell.
    pieces: Sieve<[u32; 2]>,
    /// Each word that was drawn in, with a tag that says whether it had been before; and each of those once.
    strokes: Tagged,
    words: Tagged,
}

impl Perimeters {
    pub(super) fn isolate(
        &mut self,
        level: Level,
        detector: &Detector,
        found: &Found,
        order: impl Iterator<Item = usize>,
        marks: &mut Marks,
        measures: &mut Measures,
    ) {
        self.pen.near.resize(found.clustered.words.len(), 0);
        self.by_sampling.resize(detector.samplings(), Tally::default());
        self.ranks.resize(found.clusters.len(), 0);
        (0..).zip(order).for_each(|(rank, place)| self.ranks[place] = rank);
        let (first_mark, marks) = (marks.fresh(2 * found.clusters.len()), &mut marks.on[..]);
        let bid = |member: &Member, rank| first_mark + isolation::bid(member.weight, rank, found.clusters.len() as u32);
        for (cluster, &rank) in found.clusters.iter().zip(&self.ranks).filter(|(cluster, _)| found.may_overlap(cluster))
        {
            for member in &found.members[cluster.range()] {
                marks[member.cell as usize] = bid(member, rank).max(marks[member.cell as usize]);
            }
        }
        for (place, (cluster, &rank)) in found.clusters.iter().zip(&self.ranks).enumerate() {
            let (layers, members) = (&measures.layers[place], &found.members[cluster.range()]);
            for layer in layers {
                self.by_sampling[usize::from(layer.sampling)] = Tally { own: layer.cells, ..Tally::default() };
            }
            let (owned, mut count) = (self.owned.refill(members.len()), members.len());
            if found.may_overlap(cluster) {
                let lost = self.lost.refill(members.len());
                count = 0;
                for (index, member) in members.iter().enumerate() {
                    (owned[count], lost[index - count]) = (member.cell, member.cell);
                    count += usize::from(marks[member.cell as usize] == bid(member, rank));
                }
                for &cell in &lost[..members.len() - count] {
                    self.by_sampling[cell::sampling(detector.sites[cell as usize].traits) as usize].own -= 1;
                }
            } else {
                owned.iter_mut().zip(members).for_each(|(cell, member)| *cell = member.cell);
            }
            let surroundings = &detector.links.surroundings;
            dispatch!(level, simd => tally(simd, &mut self.pen, &owned[..count], surroundings, &found.clustered, &mut self.by_sampling));
            let openness = layers.iter().fold(Openness::default(), |sums, layer| {
                let Tally { own, near, clustered } = self.by_sampling[usize::from(layer.sampling)];
                isolation::add_perimeter(sums, layer.energy, near - own, clustered - own)
            });
            measures.set_value(place, ISOLATION, isolation::isolation(openness));
        }
    }
}

/// Adds the `cells` and their neighbours to the tallies.
#[simd]
fn tally<S: Simd>(
    simd: S,
    pen: &mut Pen,
    cells: &[u32],
    surroundings: &Surroundings,
    clustered: &Bitmap,
    by_sampling: &mut [Tally],
) {
    pen.words.clear();
    for cells in cells.chunks(AT_ONCE) {
        pen.draw(simd, cells, surroundings);
    }
    let (near, clustered) = (&mut pen.near[..], &clustered.words[..]);
    let (offsets, samplings) = (&surroundings.samplings.offsets[..], &surroundings.samplings.values[..]);
    for word in pen.words.cells.items().iter().map(|&word| word as usize) {
        let (near, clustered) = (std::mem::take(&mut near[word]), clustered[word]);
        for &(sampling, bits) in &samplings[offsets[word] as usize..offsets[word + 1] as usize] {
            // The tally of a sampling in which the cluster has no cell is never read.
            let tally = &mut by_sampling[usize::from(sampling)];
            tally.near = tally.near.wrapping_add((near & bits).count_ones());
            tally.clustered = tally.clustered.wrapping_add((near & bits & clustered).count_ones());
        }
    }
}

impl Pen {
    #[inline(always)]
    fn draw<S: Simd>(&mut self, simd: S, cells: &[u32], surroundings: &Surroundings) {
        let (first_rows, offsets, all) =
            (&surroundings.first_row[..], &surroundings.pieces.offsets[..], &surroundings.pieces.values[..]);
        self.pieces.refill(cells.len());
        for (index, &cell) in cells.iter().enumerate() {
            let word = cell / BLOCK as u32;
            let row = first_rows[word as usize] as usize + cell as usize % BLOCK;
            let (first, end) = (offsets[row], offsets[row + 1]);
            prefetch(all, first as usize);
            self.pieces.items_mut()[index] = [first, word];
            (first + 1..end).for_each(|more| self.pieces.push_if(true, [more, word]));
        }
        let (near, count) = (&mut self.near[..], WORDS * self.pieces.items().len());
        let strokes = self.strokes.cells.refill(count).as_chunks_mut::<WORDS>().0.iter_mut();
        let was_used = self.strokes.tags.refill(count).as_chunks_mut::<WORDS>().0;
        for ((&[piece, own_word], words), was_used) in self.pieces.items().iter().zip(strokes).zip(was_used) {
            let piece = &all[piece as usize];
            for index in 0..WORDS {
                let word = own_word.wrapping_add(piece.words[index]);
                let before = near[word as usize];
                (near[word as usize], words[index], was_used[index]) =
                    (before | piece.bits[index], word, (before != 0).into());
            }
        }
        self.words.sift(simd, &self.strokes, &self.strokes.tags, 0..1);
    }
}
