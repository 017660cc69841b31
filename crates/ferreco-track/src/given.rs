//! Prepares the lists of hits that events give for the fit. This runs on the host for either device.
//!
//! A list may come in any order, and is put in order of distance from the track's own start. Each hit is a measurement of
//! its own, on a stacked module too. A list of under three hits admits no helix, so it is not fitted.

use std::ops::Range;

use ferreco_core::Jagged;

use crate::fit_model::{Candidate, CandidateList, FitDetector, Measurement, SEEDLESS, vector};
use crate::follow::rules::TRIPLET;
use crate::measurements::cpu::measure_own_hit;
use crate::measurements::rules::ANY_UNRELATED;
use crate::{Candidates, Event, Fitted, Kind, Tracker};

/// How much nearer to the start a hit may seem than the one before it in the same layer, in cm.
const DEEPEST_LAYER: f32 = 2.0;

/// The tracks of some events.
#[derive(Clone, Debug, Default)]
pub struct GivenTracks {
    /// The hits of each, from the inside out, and a measurement for each of those.
    hits: Jagged<u32>,
    pub measurements: Vec<Measurement>,
    pub list: CandidateList,
    /// The indices of the tracks that have enough hits.
    pub fittable: Vec<u32>,
}

impl GivenTracks {
    /// Removes every track, and makes room for the longest of these events.
    pub fn reset<'a>(&mut self, events: impl IntoIterator<Item = &'a Event<'a>>) {
        let lengths =
            events.into_iter().flat_map(|event| event.tracks.offsets.windows(2).map(|ends| ends[1] - ends[0]));
        self.list.reset(lengths.max().unwrap_or(0) as usize);
        self.hits.clear();
        self.measurements.clear();
        self.fittable.clear();
    }

    /// Appends the tracks of an event that has been admitted.
    pub fn add(&mut self, tracker: &Tracker, fit: &FitDetector, event: &Event) {
        for track in 0..event.tracks.len() {
            let index = self.hits.len();
            self.hits.push(event.tracks.row(track).iter().map(|&hit| hit as u32));
            let range = self.hits.range(index);
            let hits = &mut self.hits.values[range.clone()];
            sort_outwards(hits, event);
            self.measurements.extend(hits.iter().map(|&hit| {
                let sensor = tracker.find_sensor(event.sensor_ids[hit as usize]).expect("the event was admitted");
                measure_own_hit(fit.sensors[sensor as usize], event, hit, ANY_UNRELATED)
            }));
            self.list.push(|row| {
                row.iter_mut().zip(range.clone()).for_each(|(entry, measurement)| *entry = measurement as u32);
                Candidate::seedless(range.len() as u32, SEEDLESS)
            });
            if range.len() >= TRIPLET as usize {
                self.fittable.push(index as u32);
            }
        }
    }

    /// Appends some of the tracks to `tracks`, given the fit of each [fittable](Self::fittable) one.
    pub fn push(&self, range: Range<usize>, fitted: &[Fitted], tracks: &mut Candidates) {
        for index in range {
            tracks.push(Kind::T5, None, self.hits[index].iter().copied());
            tracks
                .fitted
                .push(self.fittable.binary_search(&(index as u32)).map(|place| fitted[place]).unwrap_or_default());
        }
    }
}

/// Sorts hits by their distance from the one nearest to the beam line. That distance grows for half a turn at least. A list
/// that already runs outwards keeps its order within each layer, which strips are too coarse to tell.
fn sort_outwards(hits: &mut [u32], event: &Event) {
    let position = |hit: u32| vector(event.hits.at(hit as usize));
    let Some(first) = hits.iter().map(|&hit| (position(hit).radius().to_bits(), hit)).min() else { return };
    // The start is the point of the beam line beside that hit, so that hits in one layer go by their radius.
    let start = vector([0.0, 0.0, position(first.1).z]);
    let distance = |hit: u32| position(hit).minus(start).dot(position(hit).minus(start)).sqrt();
    if hits.is_sorted_by(|&a, &b| distance(b) > distance(a) - DEEPEST_LAYER)
        && distance(hits[0]) < distance(first.1) + DEEPEST_LAYER
    {
        return;
    }
    hits.sort_unstable_by_key(|&hit| (distance(hit).to_bits(), hit));
}
