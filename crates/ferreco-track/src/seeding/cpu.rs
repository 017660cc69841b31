//! Finds the triplets of sixteen middle measurements at a time.
//!
//! Each step fills flat lists for all sixteen, so that the next one can work on whole vectors.

use fearless_simd::prelude::*;
use fearless_simd::{mask32x16, u32x16};
use ferreco_core::NONE;
use ferreco_core::lanes::{
    Indices, LANES, RecordColumns, Tile, compress, first_lanes, gather_field, lanes, load, mask, set_bits, tile,
};
use ferreco_core::math::max;
use ferreco_core::scratch::ScratchList;
use ferreco_core::simd::simd;
use ferreco_core::vector::Vector;

use super::Pass;
use super::rules::*;
use crate::bins::rules::{BinRange, Entries};
use crate::fit_model::{Candidate, CandidateList, MeasurementTile, Model, Surface};
use crate::follow::cpu::Terrain;
use crate::follow::rules::{TRIPLET, UNFIT_TRIPLET};

/// The pairs of doublets are scored whenever there are so many, which bounds the memory.
const MOST_PAIRS: usize = 4096;

#[derive(Clone, Debug, Default)]
pub struct Seeder {
    /// The number of times that a middle measurement had more neighbouring ones than it may try.
    pub limited: u32,
    /// For each entry of the bins: its point, its anchor hit, and its radius and z. That z is [`TAKEN`] if it is used.
    points: Vec<SpacePoint>,
    anchors: Vec<u32>,
    radii: Vec<f32>,
    zs: Vec<f32>,
    /// The entries of one surface that are tried as the middle.
    tried: ScratchList<u32>,
    /// The present middles, and for each neighbour the bins of their partners.
    middles: [Middle; LANES],
    ranges: Vec<[BinRange; LANES]>,
    /// For each doublet, the entry of its partner and the lane of its middle.
    partners: ScratchList<u32>,
    owners: ScratchList<u32>,
    doublets: RecordColumns<Doublet, 2>,
    /// For each pair of doublets that agree, the indices of the two.
    inner: ScratchList<u32>,
    outer: ScratchList<u32>,
    best: [BestTriplets; LANES],
    /// The middles that have triplets, and for each entry the outer partner in its best one, or [`NONE`].
    found: ScratchList<(u32, BestTriplets)>,
    best_outer: Vec<u32>,
}

/// What a pass reads.
#[derive(Clone, Copy)]
pub struct SeedingInput<'a> {
    pub terrain: Terrain<'a>,
    pub pass: &'a Pass,
    pub beam: Vector,
    pub most_neighbours: u32,
}

impl Seeder {
    pub fn start_event(&mut self) {
        self.limited = 0;
        self.points.clear();
    }

    #[simd]
    fn place_points<S: Simd>(&mut self, simd: S, Terrain { fit, measurements, bins, .. }: Terrain, beam_z: f32) {
        let order = &bins.all.values;
        self.radii.clear();
        for start in (0..order.len()).step_by(LANES) {
            let indices = load(order, start);
            let gathered = MeasurementTile::gather(simd, &measurements.all, &indices);
            let points: Tile<SpacePoint, 8> =
                tile!(|lane| space_point(gathered.at(lane), indices[lane], beam_z, fit.model));
            points.append_to(simd, &mut self.points, order.len() - start);
            self.radii.extend_from_slice(&lanes!(|lane| points.at(lane).radius));
        }
        self.radii.resize(order.len() + LANES, 0.0);
        self.anchors.clear();
        self.anchors.extend(order.iter().map(|&index| measurements.sources[index as usize].anchor));
    }

    /// Appends a candidate for each triplet of a pass, in the order of the middle measurements in the bins.
    #[simd]
    pub fn run<S: Simd>(&mut self, simd: S, input: SeedingInput, list: &mut CandidateList) {
        let Terrain { fit, bins, .. } = input.terrain;
        if input.pass.neighbours.values.is_empty()
            || bins.all.values.len() > input.pass.sought.most_measurements as usize
        {
            return;
        }
        if self.points.is_empty() {
            self.place_points(simd, input.terrain, input.beam.z);
        }
        let free_z = |(point, &hit): (&SpacePoint, &u32)| {
            std::hint::select_unpredictable(input.terrain.used[hit as usize], TAKEN, point.position.z)
        };
        self.zs.clear();
        self.zs.extend(self.points.iter().zip(&self.anchors).map(free_z));
        self.zs.resize(self.radii.len(), TAKEN);
        self.found.clear();
        self.best_outer.clear();
        self.best_outer.resize(self.points.len(), NONE);
        for (index, neighbours) in input.pass.neighbours.rows().enumerate().filter(|(_, own)| !own.is_empty()) {
            let surface = fit.surfaces[index];
            let whole = bins.entries(index as u32, BinRange { first: 0, end: bins.per_surface });
            self.choose_middles(simd, surface, neighbours, whole, input.beam.z);
            for start in (0..self.tried.count()).step_by(LANES) {
                let entries = load(self.tried.items(), start);
                let count = LANES.min(self.tried.count() - start);
                self.measure_middles(simd, input, index, &entries);
                let ends = self.find_partners(simd, input, neighbours, count);
                self.make_doublets(simd, fit.model);
                self.pair_doublets(simd, input, &ends[..count]);
                for (&best, &middle) in self.best.iter().zip(&entries).take(count) {
                    self.found.push_if(best.first.exists(), (middle, best));
                    self.best_outer[middle as usize] = best.first.outer;
                }
            }
        }
        for &(middle, best) in self.found.items() {
            for triplet in [best.first, best.second] {
                if starts_track(triplet, middle, best.first.score, &self.best_outer) {
                    let row = [triplet.inner, middle, triplet.outer].map(|entry| self.points[entry as usize].index);
                    list.push_triplet(row, Candidate::seedless(TRIPLET, input.pass.sought.class));
                }
            }
        }
    }

    /// Lists the free entries of a surface that some neighbour may serve.
    #[inline(always)]
    fn choose_middles<S: Simd>(
        &mut self,
        simd: S,
        surface: Surface,
        neighbours: &[Neighbour],
        whole: Entries,
        beam_z: f32,
    ) {
        let (first, end) = (whole.start as usize, whole.end as usize);
        self.tried.clear();
        for start in (first..end).step_by(LANES) {
            let radii = load(&self.radii, start);
            let zs = load(&self.zs, start);
            let alongs = lanes!(|lane| surface.along(radii[lane], zs[lane] + beam_z));
            let mut is_tried = [false; LANES];
            for neighbour in neighbours {
                is_tried = lanes!(|lane| is_tried[lane] | (neighbour.serves(alongs[lane]) & (zs[lane] != TAKEN)));
            }
            push_chosen(simd, &mut self.tried, start, mask(simd, is_tried) & first_lanes(simd, end - start));
        }
    }

    #[inline(always)]
    fn measure_middles<S: Simd>(&mut self, simd: S, input: SeedingInput, index: usize, entries: &Indices) {
        let SeedingInput { terrain: Terrain { fit, bins, .. }, pass, beam, .. } = input;
        let surface = fit.surfaces[index];
        let material = pass.material[index];
        let points = Tile::gather(simd, &self.points, entries);
        let middles: Tile<Middle, 8> = tile!(|lane| middle(points.at(lane), surface, material, pass.sought, fit.model));
        self.middles = lanes!(|lane| middles.at(lane));
        self.ranges.clear();
        for neighbour in &pass.neighbours[index] {
            let other = input.terrain.measurements.surfaces[neighbour.surface as usize];
            let ranges: Tile<BinRange, 2> = tile!(|lane| {
                let range = partner_bins(middles.at(lane), other, neighbour.side, beam, bins.per_surface, fit.model);
                let serves =
                    neighbour.serves(surface.along(middles.at(lane).radius, middles.at(lane).position.z + beam.z));
                range.unless(!serves)
            });
            self.ranges.push(lanes!(|lane| ranges.at(lane)));
        }
    }

    /// Lists the partners of the first `count` middles. Returns where each one's inner and outer partners end.
    #[inline(always)]
    fn find_partners<S: Simd>(
        &mut self,
        simd: S,
        input: SeedingInput,
        neighbours: &[Neighbour],
        count: usize,
    ) -> [[usize; 2]; LANES] {
        let mut ends = [[0; 2]; LANES];
        self.partners.clear();
        self.owners.clear();
        for lane in 0..count {
            let middle = self.middles[lane];
            let start = self.partners.count();
            for (index, neighbour) in neighbours.iter().enumerate() {
                let before = self.partners.count();
                let entries = input
                    .pass
                    .sought
                    .unless_crowded(input.terrain.bins.entries(neighbour.surface, self.ranges[index][lane]));
                entries.in_tiles(
                    #[inline(always)]
                    |first, left| {
                        let radii = load(&self.radii, first);
                        let zs = load(&self.zs, first);
                        let in_line = lanes!(|other| is_in_line(middle, neighbour.side, radii[other], zs[other]));
                        push_chosen(simd, &mut self.partners, first, mask(simd, in_line) & first_lanes(simd, left));
                    },
                );
                if self.partners.count() - before > input.most_neighbours as usize {
                    self.keep_nearest(middle, before, input.most_neighbours);
                }
                ends[lane][usize::from(neighbour.side > 0.0)] = self.partners.count();
            }
            // Partners on one side alone make no triplet.
            if ends[lane][0] == start || ends[lane][0] == ends[lane][1] {
                self.partners.truncate(start);
                ends[lane] = [start; 2];
            }
            let added = self.partners.count() - start;
            for chunk in self.owners.spare(added.next_multiple_of(LANES)).as_chunks_mut::<LANES>().0 {
                *chunk = [lane as u32; LANES];
            }
            self.owners.keep(added);
        }
        ends
    }

    /// Narrows the range of azimuth of the partners from `first` on, until there are few enough.
    #[inline(always)]
    fn keep_nearest(&mut self, middle: Middle, first: usize, most: u32) {
        let gap = |entry: u32| azimuth_gap(middle, self.points[entry as usize]);
        let mut bound = self.partners.items()[first..].iter().fold(0.0, |widest, &entry| max(gap(entry), widest));
        let mut attempt = 0;
        while self.partners.count() - first > most as usize {
            let partners = &mut self.partners.items_mut()[first..];
            bound = narrowed(bound, attempt, partners.len() as u32, most);
            attempt += 1;
            let mut kept = 0;
            for place in 0..partners.len() {
                partners[kept] = partners[place];
                kept += usize::from(gap(partners[place]) < bound);
            }
            self.partners.truncate(first + kept);
        }
        self.limited += 1;
    }

    #[inline(always)]
    fn make_doublets<S: Simd>(&mut self, simd: S, model: Model) {
        let count = self.partners.count();
        self.doublets.reset(count);
        self.partners.pad_with_first(LANES);
        self.owners.pad_with_first(LANES);
        for start in (0..count).step_by(LANES) {
            let partners = Tile::gather(simd, &self.points, &load(self.partners.padded(LANES), start));
            let middles = Tile::gather(simd, &self.middles, &load(self.owners.padded(LANES), start));
            self.doublets.push(&tile!(|lane| doublet(middles.at(lane), partners.at(lane), model)), count - start);
        }
    }

    /// Finds the best triplets of each middle, given where its inner and its outer doublets end.
    #[inline(always)]
    fn pair_doublets<S: Simd>(&mut self, simd: S, input: SeedingInput, ends: &[[usize; 2]]) {
        self.best = [BestTriplets::none(); LANES];
        let mut inner_start = 0;
        for &[inner_end, outer_end] in ends {
            for first in (inner_start..inner_end).step_by(LANES) {
                let inner = self.doublets.tile(first);
                let valid = first_lanes(simd, inner_end - first);
                let room = (outer_end - inner_end) * LANES;
                let inner_spare = self.inner.spare(room);
                let outer_spare = self.outer.spare(room);
                let indices = u32x16::from_slice(simd, &lanes!(|lane| (first + lane) as u32));
                let mut added = 0;
                for index in inner_end..outer_end {
                    let outer = self.doublets.tile(index).at(0);
                    let agree = mask(simd, lanes!(|lane| slopes_agree(inner.at(lane), outer))) & valid;
                    compress(simd, indices, agree, &mut inner_spare[added..]);
                    u32x16::splat(simd, index as u32).store_slice(&mut outer_spare[added..][..LANES]);
                    added += agree.to_bitmask().count_ones() as usize;
                }
                self.inner.keep(added);
                self.outer.keep(added);
                if self.inner.count() >= MOST_PAIRS {
                    self.score_pairs(simd, input);
                }
            }
            inner_start = outer_end;
        }
        self.score_pairs(simd, input);
    }

    /// Offers the listed pairs of doublets to `best`, and empties the list.
    #[simd]
    #[inline(never)]
    fn score_pairs<S: Simd>(&mut self, simd: S, input: SeedingInput) {
        let model = input.terrain.fit.model;
        let count = self.inner.count();
        self.inner.pad_with_first(LANES);
        self.outer.pad_with_first(LANES);
        for start in (0..count).step_by(LANES) {
            let [first, second] = [&self.inner, &self.outer].map(|list| load(list.padded(LANES), start));
            let owners = gather_field(simd, self.owners.items(), &first, |&lane| lane);
            let inner = gather_field(simd, self.partners.items(), &first, |&entry| entry);
            let outer = gather_field(simd, self.partners.items(), &second, |&entry| entry);
            let middles = Tile::gather(simd, &self.middles, &owners);
            let insides = Tile::gather(simd, &self.points, &inner);
            let outsides = Tile::gather(simd, &self.points, &outer);
            let scores =
                lanes!(|lane| seed_score(insides.at(lane), middles.at(lane), outsides.at(lane), input.beam, model));
            let fit = mask(simd, lanes!(|lane| scores[lane] > UNFIT_TRIPLET)) & first_lanes(simd, count - start);
            for lane in set_bits(fit.to_bitmask()) {
                let best = &mut self.best[owners[lane] as usize];
                *best = best.with(HitTriplet { score: scores[lane], inner: inner[lane], outer: outer[lane] });
            }
        }
        self.inner.clear();
        self.outer.clear();
    }
}

/// Appends those of the sixteen numbers from `first` on that are `chosen`.
#[inline(always)]
fn push_chosen<S: Simd>(simd: S, list: &mut ScratchList<u32>, first: usize, chosen: mask32x16<S>) {
    compress(simd, u32x16::from_slice(simd, &lanes!(|lane| (first + lane) as u32)), chosen, list.spare(LANES));
    list.keep(chosen.to_bitmask().count_ones() as usize);
}
