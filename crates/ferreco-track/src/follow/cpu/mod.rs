//! Starts and follows the candidates of one event, sixteen at a time.

mod layers;
mod search;
mod tries;

use fearless_simd::SimdMask;
use ferreco_core::NONE;
use ferreco_core::lanes::{LANES, RecordColumns, Tile, consecutive, first_lanes, lanes, load, mask, set_bits, tile};
use ferreco_core::simd::{Simd, simd};
pub use layers::windows;
use layers::{Target, Tracks};
pub use search::WindowSearch;
pub use tries::{Approach, Tries};

use super::rules::*;
use crate::bins::cpu::Bins;
use crate::fit_model::{Candidate, CandidateList, FitDetector, MeasurementTile, SEEDLESS, Surface};
use crate::kalman::cpu::{FilterTile, Sequences, run_filter};
use crate::kalman::rules::{Filter, SMOOTH};
use crate::measurements::cpu::EventMeasurements;
use crate::seeds::Seed;
use crate::triplets::Triplet;

/// So many tracks cross their layers together. They are packed after each, so that those which end free their lanes.
const WAVE: usize = 256;

/// What tracks are followed through.
#[derive(Clone, Copy)]
pub struct Terrain<'a> {
    pub fit: &'a FitDetector,
    pub measurements: &'a EventMeasurements,
    pub bins: &'a Bins,
    /// Whether an accepted track uses each hit.
    pub used: &'a [bool],
}

#[derive(Clone, Debug, Default)]
pub struct Follower {
    pub search: WindowSearch,
    /// The measurements of each triplet of mini-doublets.
    triplets: Vec<[u32; 3]>,
    chosen: Vec<u32>,
    /// The candidates of a wave as they were before their kinked leg.
    before: Vec<Candidate>,
    /// The tracks that are on their way, and those of them that go on after the present layer.
    wave: Wave,
    next_wave: Wave,
}

#[derive(Clone, Debug, Default)]
struct Wave {
    filters: RecordColumns<Filter, { size_of::<Filter>() / 4 }>,
    progress: RecordColumns<Progress, { size_of::<Progress>() / 4 }>,
    candidates: RecordColumns<Candidate, { size_of::<Candidate>() / 4 }>,
    targets: RecordColumns<Target, 2>,
}

impl Wave {
    fn reset(&mut self) {
        self.filters.reset(WAVE);
        self.progress.reset(WAVE);
        self.candidates.reset(WAVE);
        self.targets.reset(WAVE);
    }

    /// Takes in the tracks that reach one of the `surfaces`. The candidates of the others go back to the `list`.
    #[inline(always)]
    fn admit<S: Simd>(
        &mut self,
        simd: S,
        surfaces: &[Surface],
        list: &mut CandidateList,
        (filters, tracks): (&FilterTile, &Tracks),
        leg: u32,
    ) {
        let targets = layers::targets(simd, surfaces, filters, tracks, heading_of(leg));
        let goes_on = lanes!(|lane| targets.at(lane).arc != UNREACHED);
        self.filters.push_where(simd, filters, goes_on);
        self.progress.push_where(simd, &tracks.progress, goes_on);
        self.candidates.push_where(simd, &tracks.candidates, goes_on);
        self.targets.push_where(simd, &targets, goes_on);
        for lane in set_bits((first_lanes(simd, tracks.count) & !mask(simd, goes_on)).to_bitmask()) {
            list.all[tracks.progress.at(lane).candidate as usize] = tracks.candidates.at(lane);
        }
    }
}

impl Follower {
    /// Appends a candidate for the best triplet that begins at each mini-doublet. The `triplets` that begin at the
    /// same one must be adjacent.
    #[simd]
    pub fn start_triplets<S: Simd>(
        &mut self,
        simd: S,
        terrain: Terrain,
        triplets: &[Triplet],
        list: &mut CandidateList,
    ) {
        let Terrain { fit, measurements, .. } = terrain;
        let measured =
            |triplet: &Triplet| [triplet.first, triplet.middle, triplet.last].map(|md| measurements.first_md + md);
        self.triplets.clear();
        for tile in triplets.chunks(LANES) {
            let mds = lanes!(|lane| measured(&tile[lane.min(tile.len() - 1)]));
            let first = MeasurementTile::gather(simd, &measurements.all, &lanes!(|lane| mds[lane][0]));
            let middle = MeasurementTile::gather(simd, &measurements.all, &lanes!(|lane| mds[lane][1]));
            let last = MeasurementTile::gather(simd, &measurements.all, &lanes!(|lane| mds[lane][2]));
            let fits = lanes!(|lane| {
                (lane < tile.len()) & points_along_circle(first.at(lane), middle.at(lane), last.at(lane), fit.model)
            });
            self.triplets.extend(set_bits(mask(simd, fits).to_bitmask()).map(|lane| mds[lane]));
        }
        // The first mini-doublet and the score of the latest candidate.
        let mut latest_first = NONE;
        let mut latest_score = UNFIT_TRIPLET;
        for start in (0..self.triplets.len()).step_by(LANES) {
            let indices = consecutive(start, self.triplets.len());
            let sequences = Sequences {
                indices: self.triplets.as_flattened(),
                starts: lanes!(|lane| TRIPLET * indices[lane]),
                lengths: [TRIPLET; LANES],
                known_curvatures: [0.0; LANES],
                kinks: [SMOOTH; LANES],
            };
            let fits = run_filter(simd, fit, &measurements.all, &sequences, OUTWARDS);
            for (lane, &mds) in self.triplets[start..].iter().take(LANES).enumerate() {
                let score = triplet_score(fits.chi2[lane], fits.evidence[lane], fit.model);
                let replaces_latest = mds[0] == latest_first;
                if score > if replaces_latest { latest_score } else { UNFIT_TRIPLET } {
                    latest_first = mds[0];
                    latest_score = score;
                    list.all.truncate(list.all.len() - usize::from(replaces_latest));
                    list.push_triplet(mds, Candidate::seedless(TRIPLET, SEEDLESS));
                }
            }
        }
    }

    /// Follows those of `some` candidates that take a leg.
    #[simd]
    pub fn follow<S: Simd>(
        &mut self,
        simd: S,
        terrain: Terrain,
        seeds: &[Seed],
        list: &mut CandidateList,
        some: &[u32],
        leg: u32,
    ) {
        let model = terrain.fit.model;
        let mut chosen = std::mem::take(&mut self.chosen);
        chosen.clear();
        chosen.extend(some.iter().filter(|&&index| takes_leg(list.all[index as usize], leg)));
        for wave in chosen.chunks(WAVE) {
            self.before.clear();
            self.before.extend(wave.iter().filter(|_| leg == KINKED_LEG).map(|&index| list.all[index as usize]));
            self.start_wave(simd, terrain, seeds, list, wave, leg);
            let turn_all = |list: &mut CandidateList| {
                for &index in wave.iter().filter(|_| leg == INWARD_LEG) {
                    turn_round(index * list.stride as u32, list.all[index as usize].length, &mut list.rows);
                }
            };
            turn_all(list);
            for layers_left in (0..terrain.fit.most_layers).rev() {
                let ahead = if layers_left > 0 { &terrain.fit.surfaces[..] } else { &[] };
                self.advance_wave(simd, terrain, list, leg, ahead);
            }
            turn_all(list);
            for (&index, &before) in wave.iter().zip(&self.before) {
                list.all[index as usize] = after_kinked_leg(before, list.all[index as usize], model);
            }
        }
        self.chosen = chosen;
    }

    /// Runs the filter along the measurements that the `chosen` candidates have so far.
    #[inline(always)]
    fn start_wave<S: Simd>(
        &mut self,
        simd: S,
        Terrain { fit, measurements, .. }: Terrain,
        seeds: &[Seed],
        list: &mut CandidateList,
        chosen: &[u32],
        leg: u32,
    ) {
        self.wave.reset();
        for start in (0..chosen.len()).step_by(LANES) {
            let indices = load(chosen, start);
            let mut sequences = Sequences::of_candidates(list, &indices);
            sequences.lengths = lanes!(|lane| length_on(leg, list.all[indices[lane] as usize]));
            let latest = sequences.index_after(simd, sequences.lengths, heading_of(leg));
            let kink = |lane: usize| {
                kink_on(leg, list.all[indices[lane] as usize], measurements.all[latest[lane] as usize].position)
            };
            sequences.kinks = lanes!(|lane| kink(lane));
            let fits = run_filter(simd, fit, &measurements.all, &sequences, heading_of(leg));
            let progress = tile!(|lane| Progress {
                candidate: indices[lane],
                searched: 0.0,
                holes: 0,
                kink: fits.filters.at(lane).kink,
                // A seed's measurements are on no surface.
                latest_surface: measurements.sources.get(latest[lane] as usize).map_or(NONE, |source| source.surface),
            });
            let mut tracks = Tracks { candidates: Tile::zeroed(), progress, count: chosen.len() - start };
            for (lane, &index) in chosen[start..].iter().take(LANES).enumerate() {
                let candidate = &mut list.all[index as usize];
                let seed_hits = seeds.get(candidate.seed as usize).map_or(0, |seed| seed.hits);
                match leg {
                    OUTWARD_LEG => {
                        score_start(candidate, seed_hits, seeds.len() as u32, fits.chi2[lane], fits.evidence[lane])
                    }
                    _ => resume(candidate, leg),
                }
                tracks.candidates.set(lane, *candidate);
            }
            self.wave.admit(simd, &fit.surfaces, list, (&fits.filters, &tracks), leg);
        }
    }

    /// Takes each track across its target. It goes on if it then reaches one of the surfaces `ahead`.
    #[inline(always)]
    fn advance_wave<S: Simd>(
        &mut self,
        simd: S,
        terrain: Terrain,
        list: &mut CandidateList,
        leg: u32,
        ahead: &[Surface],
    ) {
        let count = self.wave.filters.count();
        if count == 0 {
            return;
        }
        self.next_wave.reset();
        for start in (0..count).step_by(LANES) {
            let Wave { filters, progress, candidates, targets } = &self.wave;
            let mut tracks =
                Tracks { candidates: candidates.tile(start), progress: progress.tile(start), count: count - start };
            let before = (&filters.tile(start), &targets.tile(start));
            let after = layers::cross_next_layer(simd, terrain, &mut self.search, list, leg, before, &mut tracks);
            self.next_wave.admit(simd, ahead, list, (&after, &tracks), leg);
        }
        std::mem::swap(&mut self.wave, &mut self.next_wave);
    }
}
