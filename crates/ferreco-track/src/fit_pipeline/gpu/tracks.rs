//! Collects the tracks that are kept, and brings them back to the host.

use ferreco_core::NONE;
use ferreco_core::prelude::*;
use ferreco_gpu::{Buffer, Downloads, Grid, Result, launch};

use super::FitBuffers;
use crate::Candidates;
use crate::fit_model::Source;
use crate::fit_model::gpu::{FitContext, Slots, measurement_of};
use crate::follow::rules::kind;
use crate::join::gpu::{Home, event_offsets};
use crate::kalman::rules::Fitted;
use crate::seeds::Seed;

/// The tracks of a run of events, by event and then from the best down.
pub struct KeptTracks {
    event_offsets: Buffer<u32>,
    /// The group of a track is its seed, or `NONE`.
    homes: Buffer<Home>,
    fitted: Buffer<Fitted>,
    found_counts: Buffer<u32>,
    hit_offsets: Buffer<u32>,
    hits: Buffer<u32>,
}

#[derive(Default)]
pub struct TracksOnHost {
    event_offsets: Vec<u32>,
    homes: Vec<Home>,
    fitted: Vec<Fitted>,
    found_counts: Vec<u32>,
    hit_offsets: Vec<u32>,
    hits: Vec<u32>,
}

impl KeptTracks {
    pub(super) fn new(context: &FitContext, buffers: &FitBuffers) -> Result<Self> {
        let stream = context.stream;
        let FitBuffers { terrain, ranked, kept, .. } = buffers;
        let tracks = KeptSlotsOnDevice {
            slots: buffers.tracks().clone(),
            ranked: ranked.clone(),
            kept: kept.clone(),
            sources: terrain.measured.sources.clone(),
        };
        let count = kept.count();
        let homes = stream.empty(count)?;
        let fitted = stream.empty(count)?;
        let found_counts = stream.empty(count)?;
        let hit_counts = stream.empty(count)?;
        let grid = Grid::threads(count);
        launch!(stream, grid, collect(tracks, buffers.fitted, homes, fitted, found_counts, hit_counts))?;
        let (hit_offsets, total) = stream.count("hits of tracks", &hit_counts)?;
        let hits = stream.empty(total)?;
        launch!(stream, grid, list_hits(tracks, hit_offsets, hits))?;
        let event_offsets = event_offsets(stream, &homes, context.events.len())?;
        Ok(Self { event_offsets, homes, fitted, found_counts, hit_offsets, hits })
    }
}

impl TracksOnHost {
    /// Adds the tracks to the downloads.
    pub fn expect<'a>(&'a mut self, downloads: Downloads<'a>, tracks: &KeptTracks) -> Downloads<'a> {
        downloads
            .add(&tracks.event_offsets, &mut self.event_offsets)
            .add(&tracks.homes, &mut self.homes)
            .add(&tracks.fitted, &mut self.fitted)
            .add(&tracks.found_counts, &mut self.found_counts)
            .add(&tracks.hit_offsets, &mut self.hit_offsets)
            .add(&tracks.hits, &mut self.hits)
    }

    /// Appends the tracks of one event of a run that has these `seeds`.
    pub fn push(&self, event: usize, seeds: &[Seed], tracks: &mut Candidates) {
        for track in self.event_offsets[event] as usize..self.event_offsets[event + 1] as usize {
            let seed = seeds.get(self.homes[track].group as usize).map(|seed| seed.input);
            let hits = &self.hits[self.hit_offsets[track] as usize..self.hit_offsets[track + 1] as usize];
            tracks.push(kind(seed.is_some(), self.found_counts[track]), seed, hits.iter().copied());
            tracks.fitted.push(self.fitted[track]);
        }
    }
}

/// `kept` holds indices into `ranked`, which holds slots.
#[rule(device)]
struct KeptSlots<'a> {
    slots: Slots<'a>,
    ranked: &'a [u32],
    kept: &'a [u32],
    sources: Records<'a, Source>,
}

#[cube]
fn collect(
    tracks: &KeptSlots<'_>,
    all_fitted: Records<'_, Fitted>,
    homes: &mut RecordsMut<'_, Home>,
    fitted: &mut RecordsMut<'_, Fitted>,
    found_counts: &mut [u32],
    hit_counts: &mut [u32],
) {
    let index = tracks.kept[ABSOLUTE_POS] as usize;
    let slot = tracks.ranked[index] as usize;
    let candidate = tracks.slots.candidates.get(slot);
    homes.set(ABSOLUTE_POS, Home { group: candidate.seed, event: tracks.slots.events[slot] });
    fitted.set(ABSOLUTE_POS, all_fitted.get(index));
    found_counts[ABSOLUTE_POS] = candidate.found_count();
    let mut hits = candidate.found_count();
    for step in candidate.seed_length..candidate.length {
        hits += u32::cast_from(tracks.sources.get(measurement_of(&tracks.slots, slot, step)).partner != NONE);
    }
    hit_counts[ABSOLUTE_POS] = hits;
}

#[cube]
fn list_hits(tracks: &KeptSlots<'_>, offsets: &[u32], hits: &mut [u32]) {
    let slot = tracks.ranked[tracks.kept[ABSOLUTE_POS] as usize] as usize;
    let candidate = tracks.slots.candidates.get(slot);
    let mut entry = offsets[ABSOLUTE_POS] as usize;
    for step in candidate.seed_length..candidate.length {
        let source = tracks.sources.get(measurement_of(&tracks.slots, slot, step));
        hits[entry] = source.anchor;
        entry += 1;
        if source.partner != NONE {
            hits[entry] = source.partner;
            entry += 1;
        }
    }
}
