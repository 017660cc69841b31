//! Compares each fitted track with sixteen others at a time.

use std::ops::Range;

use ferreco_core::lanes::{LANES, RecordColumns, lanes, tile};
use ferreco_core::simd::{Simd, simd};

use crate::duplicates::rules::{TrackSummary, eta_band, is_part_of, parameters_agree, summary};
use crate::fit_model::{CandidateList, FitInput, Measurement, Model};
use crate::follow::rules::survives_fit;
use crate::kalman::rules::Fitted;

type SummaryColumns = RecordColumns<TrackSummary, { size_of::<TrackSummary>() / 4 }>;

#[derive(Clone, Debug, Default)]
pub struct Comparison {
    /// For each track, whether it survives the fit and is not the duplicate of a better one.
    pub kept: Vec<bool>,
    /// The tracks that survive the fit, from the best down, and those of them that have no seed.
    tracks: Vec<TrackSummary>,
    seedless: Vec<TrackSummary>,
    /// The band of each of `tracks` with its index there, in ascending order, and the tracks in that order.
    order: Vec<(u32, u32)>,
    by_band: SummaryColumns,
    /// Each band that has tracks, with their range in `order`.
    bands: Vec<(u32, Range<usize>)>,
}

impl Comparison {
    /// Compares the `accepted` candidates, which are listed from the best down. Returns the number of groups that have
    /// more tracks than are compared with.
    #[simd]
    pub fn run<S: Simd>(
        &mut self,
        _simd: S,
        input: FitInput,
        all: &[Measurement],
        list: &CandidateList,
        accepted: &[u32],
        fitted: &[Fitted],
    ) -> u32 {
        let model = input.fit.model;
        let most_compared = input.detector.config.limits.rivals as usize;
        self.summarise(all, list, accepted, fitted, model);
        self.sort_by_band();
        for (index, (band, tracks)) in self.bands.iter().enumerate() {
            let nearby = &self.bands[index.saturating_sub(1)..(index + 2).min(self.bands.len())];
            for (_, others) in nearby.iter().filter(|(other, _)| band.abs_diff(*other) <= 1) {
                let best = others.start..others.end.min(others.start + most_compared);
                for &(_, track) in &self.order[tracks.clone()] {
                    let track = self.tracks[track as usize];
                    self.kept[track.index as usize] &= !agrees_with_better(track, &self.by_band, best.clone(), model);
                }
            }
        }
        for &outer in self.seedless.iter().take(most_compared) {
            for start in (0..self.tracks.len()).step_by(LANES) {
                let inner = self.by_band.tile(start);
                let kinks = lanes!(|lane| u32::from(is_part_of(inner.at(lane), outer, model)));
                if kinks.into_iter().fold(0, |any, kink| any | kink) == 0 {
                    continue;
                }
                for (&(_, track), _) in self.order[start..].iter().zip(kinks).filter(|&(_, kink)| kink == 1) {
                    let index = self.tracks[track as usize].index;
                    self.kept[index.max(outer.index) as usize] &= index == outer.index;
                }
            }
        }
        let sizes = self.bands.iter().map(|(_, tracks)| tracks.len()).chain([self.seedless.len()]);
        sizes.filter(|&size| size > most_compared).count() as u32
    }

    #[inline(always)]
    fn summarise(
        &mut self,
        all: &[Measurement],
        list: &CandidateList,
        accepted: &[u32],
        fitted: &[Fitted],
        model: Model,
    ) {
        self.kept.clear();
        self.tracks.clear();
        self.seedless.clear();
        for index in 0..accepted.len() {
            let candidate = list.all[accepted[index] as usize];
            self.kept.push(survives_fit(candidate, fitted[index], model));
            if self.kept[index] {
                let row = list.measurements(accepted[index]);
                let [first, before_last, last] =
                    [0, row.len() - 2, row.len() - 1].map(|step| all[row[step] as usize].position);
                let track = summary(fitted[index], first, before_last, last, candidate.length, index as u32);
                self.tracks.push(track);
                if candidate.may_start_late() {
                    self.seedless.push(track);
                }
            }
        }
    }

    #[inline(always)]
    fn sort_by_band(&mut self) {
        self.order.clear();
        self.order.extend(self.tracks.iter().map(|track| eta_band(track.eta)).zip(0..));
        self.order.sort_unstable_by_key(|&(band, track)| u64::from(band) << 32 | u64::from(track));
        self.bands.clear();
        let mut start = 0;
        for run in self.order.chunk_by(|a, b| a.0 == b.0) {
            self.bands.push((run[0].0, start..start + run.len()));
            start += run.len();
        }
        self.by_band.reset(self.tracks.len());
        for run in self.order.chunks(LANES) {
            self.by_band.push(&tile!(|lane| self.tracks[run[lane.min(run.len() - 1)].1 as usize]), run.len());
        }
    }
}

/// Whether any of a range of tracks is better than this one, and has the same parameters.
#[inline(always)]
fn agrees_with_better(track: TrackSummary, tracks: &SummaryColumns, range: Range<usize>, model: Model) -> bool {
    let mut start = range.start;
    let mut found = 0;
    while start < range.end && found == 0 {
        let others = tracks.tile(start);
        let count = (range.end - start) as u32;
        for lane in 0..LANES {
            let other = others.at(lane);
            found |= u32::from(
                ((lane as u32) < count) & (other.index < track.index) & parameters_agree(track, other, model),
            );
        }
        start += LANES;
    }
    found != 0
}
