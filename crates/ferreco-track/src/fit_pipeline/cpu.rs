//! The steps for one event on the CPU.

use std::convert::Infallible;

use ferreco_core::StageClock;
use ferreco_core::simd::{Simd, prefetch, simd};

use super::Steps;
use crate::Candidates;
use crate::bins::cpu::Bins;
use crate::duplicates::cpu::{Comparison, HitSharing};
use crate::fit_model::{CandidateList, FitDetector, FitInput, vector};
use crate::follow::cpu::{Follower, Terrain};
use crate::follow::rules::{KINKED_LEG, classified, kind};
use crate::given::GivenTracks;
use crate::kalman::cpu::final_fit;
use crate::kalman::rules::Fitted;
use crate::measurements::cpu::EventMeasurements;
use crate::overlaps::cpu::Overlaps;
use crate::seeding::PassKind;
use crate::seeding::cpu::{Seeder, SeedingInput};
use crate::triplets::Triplet;

/// Tracks are written by rank, so each one's data are fetched this many tracks early.
const AHEAD: usize = 8;

/// The memory that the fit and the selection by it reuse from event to event.
#[derive(Clone, Debug, Default)]
pub struct FitWorkspace {
    measurements: EventMeasurements,
    bins: Bins,
    list: CandidateList,
    spare_list: CandidateList,
    /// The present round, and its first candidate.
    round: u32,
    round_start: usize,
    started: Vec<u32>,
    /// How many of the accepted candidates have had their kinked leg.
    settled: usize,
    seeder: Seeder,
    follower: Follower,
    sharing: HitSharing,
    overlaps: Overlaps,
    fitted: Vec<Fitted>,
    comparison: Comparison,
    given: GivenTracks,
    /// The number of groups of tracks that held more than are compared.
    limited_groups: u32,
}

impl FitWorkspace {
    /// Starts an event, and follows its given seeds.
    pub fn find_seeded<S: Simd>(&mut self, simd: S, input: FitInput, clock: &mut StageClock) {
        let Self { measurements, bins, .. } = self;
        let fit = input.fit;
        measurements.measure(simd, input);
        bins.fill(simd, measurements, fit.surfaces.len());
        self.follower.search.fill(simd, bins, &measurements.all);
        self.seeder.start_event();
        self.settled = 0;
        self.sharing.reset(measurements.key_count, &measurements.seed_table.keys);
        self.list.reset(measurements.seed_table.most_measurements() as usize + fit.most_layers);
        let Ok(()) = super::find_seeded(&mut CpuSteps { simd, input, work: self, clock });
    }

    /// Whether an accepted track uses each hit.
    pub fn used_hits(&self) -> &[bool] {
        &self.sharing.used
    }

    pub fn find_from_hits<S: Simd>(&mut self, simd: S, input: FitInput, pass: PassKind, clock: &mut StageClock) {
        let Ok(()) = super::find_from_hits(&mut CpuSteps { simd, input, work: self, clock }, pass);
    }

    pub fn find_from_triplets<S: Simd>(
        &mut self,
        simd: S,
        input: FitInput,
        triplets: &[Triplet],
        clock: &mut StageClock,
    ) {
        let Ok(()) = super::find_from_triplets(&mut CpuSteps { simd, input, work: self, clock }, triplets);
    }

    /// Fits the accepted candidates, and appends those that are kept to `tracks`. Returns how often a limit on the
    /// work has cut a list short in this event.
    pub fn finish<S: Simd>(
        &mut self,
        simd: S,
        input: FitInput,
        tracks: &mut Candidates,
        clock: &mut StageClock,
    ) -> u32 {
        let Ok(()) = super::finish(&mut CpuSteps { simd, input, work: self, clock });
        let accepted = self.sharing.accepted.iter().zip(&self.fitted);
        for (place, (&index, &fitted)) in accepted.enumerate().filter(|&(place, _)| self.comparison.kept[place]) {
            if let Some(&ahead) = self.sharing.accepted.get(place + AHEAD) {
                self.list.found(ahead).iter().for_each(|&found| prefetch(&self.measurements.sources, found as usize));
                prefetch(input.seeds, self.list.all[ahead as usize].seed as usize);
            }
            let seed = input.seeds.get(self.list.all[index as usize].seed as usize).map(|seed| seed.input);
            let found = self.list.found(index);
            let hits = found.iter().flat_map(|&found| self.measurements.sources[found as usize].hits());
            tracks.push(kind(seed.is_some(), found.len() as u32), seed, hits);
            tracks.fitted.push(fitted);
        }
        self.seeder.limited + self.follower.search.limited + self.limited_groups
    }

    /// Fits the tracks that the `cms` selection has appended for this event.
    pub fn fit_candidates<S: Simd>(&mut self, simd: S, input: FitInput, tracks: &mut Candidates) {
        self.measurements.measure_tracks(simd, input, tracks, tracks.fitted.len()..tracks.seeds.len(), &mut self.list);
        let accepted = &mut self.sharing.accepted;
        accepted.clear();
        accepted.extend(0..self.list.all.len() as u32);
        final_fit(simd, input, &self.measurements.all, &self.list, accepted, &mut tracks.fitted);
    }

    /// Fits the tracks that the event gives, and appends them to `tracks`.
    pub fn fit_given<S: Simd>(&mut self, simd: S, input: FitInput, tracks: &mut Candidates) {
        let given = &mut self.given;
        given.reset([input.event]);
        given.add(&input.detector.tracker, input.fit, input.event);
        self.fitted.clear();
        final_fit(simd, input, &given.measurements, &given.list, &given.fittable, &mut self.fitted);
        given.push(0..input.event.tracks.len(), &self.fitted, tracks);
    }

    #[simd]
    fn start_seeds<S: Simd>(&mut self, simd: S, input: FitInput, round: u32) {
        for (&keys, seed) in self.measurements.seed_table.keys.iter().zip(0..) {
            if self.sharing.is_followed(round, keys) {
                self.list.push(|row| self.measurements.seed_candidate(input, seed, row));
            }
        }
        self.measurements.measure_pixels(simd, input, &mut self.list, self.round_start);
    }

    fn start_round(&mut self, round: u32) {
        self.round = round;
        self.round_start = self.list.all.len();
    }
}

struct CpuSteps<'a, S> {
    simd: S,
    input: FitInput<'a>,
    work: &'a mut FitWorkspace,
    clock: &'a mut StageClock,
}

type Done = Result<(), Infallible>;

impl<S: Simd> Steps for CpuSteps<'_, S> {
    type Error = Infallible;
    type Triplets = [Triplet];

    fn start_seeds(&mut self, round: u32) -> Done {
        self.work.start_round(round);
        self.work.start_seeds(self.simd, self.input, round);
        Ok(())
    }

    fn start_pass(&mut self, pass: PassKind) -> Done {
        self.work.start_round(self.work.round + 1);
        let FitWorkspace { measurements, bins, list, seeder, sharing, .. } = self.work;
        let FitInput { detector, fit, event, .. } = self.input;
        let input = SeedingInput {
            terrain: Terrain { fit, measurements, bins, used: &sharing.used },
            pass: &fit.passes[pass as usize],
            beam: vector(event.beam_spot()),
            most_neighbours: detector.config.limits.seed_neighbours,
        };
        seeder.run(self.simd, input, list);
        Ok(())
    }

    fn start_triplets(&mut self, triplets: &[Triplet]) -> Done {
        self.work.start_round(self.work.round + 1);
        let FitWorkspace { measurements, bins, list, follower, sharing, .. } = self.work;
        follower.start_triplets(
            self.simd,
            Terrain { fit: self.input.fit, measurements, bins, used: &sharing.used },
            triplets,
            list,
        );
        Ok(())
    }

    fn follow(&mut self, leg: u32) -> Done {
        let FitWorkspace { measurements, bins, list, round_start, started, follower, sharing, .. } = self.work;
        let terrain = Terrain { fit: self.input.fit, measurements, bins, used: &sharing.used };
        started.clear();
        started.extend(*round_start as u32..list.all.len() as u32);
        follower.follow(self.simd, terrain, self.input.seeds, list, started, leg);
        Ok(())
    }

    fn follow_kinked(&mut self) -> Done {
        let FitWorkspace { measurements, bins, list, settled, follower, sharing, .. } = self.work;
        let first = std::mem::replace(settled, sharing.accepted.len());
        // In the order of their seeds, neighbouring tracks read the same memory.
        sharing.accepted[first..].sort_unstable();
        let terrain = Terrain { fit: self.input.fit, measurements, bins, used: &sharing.used };
        follower.follow(self.simd, terrain, self.input.seeds, list, &sharing.accepted[first..], KINKED_LEG);
        sharing.use_hits_of_kinked(measurements, list, first);
        Ok(())
    }

    fn accept(&mut self) -> Done {
        let FitWorkspace { measurements, list, round, round_start, sharing, .. } = self.work;
        let model = self.input.fit.model;
        list.all[*round_start..].iter_mut().for_each(|candidate| *candidate = classified(*candidate, model));
        sharing.accept(measurements, list, *round_start, *round, model);
        Ok(())
    }

    fn gather_accepted(&mut self) -> Done {
        // The kinked legs have put them in that order.
        Ok(())
    }

    fn rank_accepted(&mut self) -> Done {
        self.work.sharing.rank(&self.work.list);
        Ok(())
    }

    fn add_overlaps(&mut self) -> Done {
        let FitWorkspace { measurements, bins, list, spare_list, follower, sharing, overlaps, .. } = self.work;
        let terrain = Terrain { fit: self.input.fit, measurements, bins, used: &sharing.used };
        overlaps.complete(self.simd, terrain, &mut follower.search, list, &sharing.accepted, spare_list);
        std::mem::swap(list, spare_list);
        sharing.accepted.iter_mut().zip(0..).for_each(|(accepted, index)| *accepted = index);
        Ok(())
    }

    fn final_fit(&mut self) -> Done {
        let FitWorkspace { measurements, list, sharing, fitted, .. } = self.work;
        fitted.clear();
        final_fit(self.simd, self.input, &measurements.all, list, &sharing.accepted, fitted);
        Ok(())
    }

    fn compare(&mut self) -> Done {
        let FitWorkspace { measurements, list, sharing, fitted, comparison, limited_groups, .. } = self.work;
        *limited_groups = comparison.run(self.simd, self.input, &measurements.all, list, &sharing.accepted, fitted);
        Ok(())
    }

    fn lap(&mut self, stage: &'static str) -> Done {
        self.clock.lap(stage);
        Ok(())
    }

    fn detector(&self) -> &FitDetector {
        self.input.fit
    }
}
