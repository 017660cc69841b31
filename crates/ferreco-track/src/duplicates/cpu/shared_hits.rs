//! Accepts candidates in turn from the best down, and records which hits they use.

use ferreco_core::scratch::grown_to;

use crate::duplicates::rules::{OTHER_SEEDS, is_due, is_followed, may_share};
use crate::fit_model::{CandidateList, Model};
use crate::kalman::rules::SMOOTH;
use crate::measurements::cpu::EventMeasurements;
use crate::measurements::rules::SeedKeys;

#[derive(Clone, Debug, Default)]
pub struct HitSharing {
    /// For each key, whether an accepted track uses the hit.
    pub used: Vec<bool>,
    /// For the key of each hit that is in a seed, the least precedence among those seeds.
    least_precedence: Vec<u32>,
    /// The sort keys of the candidates that have yet to be decided.
    pending: Vec<u128>,
    pub accepted: Vec<u32>,
}

#[inline(always)]
fn keys_of(seed: SeedKeys) -> [usize; 4] {
    [seed.first as usize, seed.second as usize, seed.third as usize, seed.last as usize]
}

/// How many of a seed's keys pass a test.
#[inline(always)]
fn count_keys(seed: SeedKeys, test: impl Fn(usize) -> bool) -> u32 {
    let [first, second, third, last] = keys_of(seed);
    u32::from(test(first)) + u32::from(test(second)) + u32::from(test(third)) + u32::from(test(last) & (seed.count > 3))
}

impl HitSharing {
    /// Starts an event with so many keys, none of them used.
    pub fn reset(&mut self, key_count: usize, seeds: &[SeedKeys]) {
        self.pending.clear();
        self.accepted.clear();
        self.used.clear();
        self.used.resize(key_count, false);
        let least = grown_to(&mut self.least_precedence, key_count);
        seeds.iter().for_each(|&seed| keys_of(seed).into_iter().for_each(|key| least[key] = u32::MAX));
        for &seed in seeds {
            keys_of(seed).into_iter().for_each(|key| least[key] = seed.precedence.min(least[key]));
        }
    }

    #[inline(always)]
    pub fn is_followed(&self, round: u32, seed: SeedKeys) -> bool {
        let preceded = count_keys(seed, |key| self.least_precedence[key] != seed.precedence);
        is_followed(round, preceded, count_keys(seed, |key| self.used[key]))
    }

    /// Orders the accepted candidates from the best down.
    pub fn rank(&mut self, list: &CandidateList) {
        self.pending.clear();
        self.pending.extend(self.accepted.drain(..).map(|index| list.sort_key(index)));
        self.pending.sort_unstable();
        self.accepted.extend(self.pending.drain(..).map(|key| key as u32));
    }

    /// Marks the hits that the accepted candidates from `first` on have gained on their kinked legs.
    pub fn use_hits_of_kinked(&mut self, measurements: &EventMeasurements, list: &CandidateList, first: usize) {
        for &index in self.accepted[first..].iter().filter(|&&index| list.all[index as usize].kink != SMOOTH) {
            list.found(index)
                .iter()
                .for_each(|&found| self.used[measurements.sources[found as usize].anchor as usize] = true);
        }
    }

    /// Decides the candidates that are due in a round. Those from `first` on are new since the last one.
    pub fn accept(
        &mut self,
        measurements: &EventMeasurements,
        list: &CandidateList,
        first: usize,
        round: u32,
        model: Model,
    ) {
        let class = |index: u32| list.all[index as usize].class();
        let ever_due = (first as u32..list.all.len() as u32).filter(|&index| is_due(OTHER_SEEDS, class(index)));
        self.pending.extend(ever_due.map(|index| list.sort_key(index)));
        self.pending.sort_unstable();
        let due = self.pending.partition_point(|&key| is_due(round, class(key as u32)));
        for index in self.pending.drain(..due).map(|key| key as u32) {
            let candidate = list.all[index as usize];
            let seed = measurements.seed_table.keys.get(candidate.seed as usize).copied();
            let anchors = list.found(index).iter().map(|&found| measurements.sources[found as usize].anchor as usize);
            let used_anchors = anchors.clone().map(|key| u32::from(self.used[key])).sum::<u32>();
            let used_seed_hits = seed.map_or(0, |seed| count_keys(seed, |key| self.used[key]));
            if may_share(candidate, used_anchors + used_seed_hits, model) {
                anchors.for_each(|key| self.used[key] = true);
                seed.inspect(|&seed| keys_of(seed).into_iter().for_each(|key| self.used[key] = true));
                self.accepted.push(index);
            }
        }
    }
}
