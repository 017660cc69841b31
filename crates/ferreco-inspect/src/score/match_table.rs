//! The match of each track and each particle, as columns.

use std::sync::Arc;

use arrow_array::{BooleanArray, RecordBatch};
use ferreco_core::Jagged;

use super::matching::Matches;
use super::selection::Selection;
use super::truth::Particle;
use ferreco_io::{Nesting, Output, numbers};

#[derive(Default)]
pub(super) struct MatchTable {
    track_particle: Jagged<i32>,
    track_purity: Vec<f32>,
    track_duplicate: Vec<bool>,
    track_counted: Vec<bool>,
    particle_counted: Jagged<bool>,
    particle_tracks: Jagged<u32>,
}

impl MatchTable {
    pub fn push(&mut self, matches: &Matches, particles: &[Particle], selection: &Selection) {
        let tracks = || matches.tracks.iter();
        self.track_particle.push(tracks().map(|track| track.particles.first().map_or(-1, |&best| best as i32)));
        self.track_purity.extend(tracks().map(|track| track.purity));
        self.track_duplicate.extend(tracks().map(|track| track.is_duplicate));
        self.track_counted.extend(tracks().map(|track| selection.accept(track.pt, track.eta, None)));
        self.particle_counted.push(particles.iter().map(|particle| selection.expect(particle, None)));
        matches.particles.rows().for_each(|tracks| self.particle_tracks.push(tracks.iter().copied()));
    }

    pub fn into_batch(self, first_event: u64) -> RecordBatch {
        let mut output = Output::default();
        output.add("event", numbers((first_event..).take(self.track_particle.len()).collect()));
        let (tracks, particles) =
            (Nesting::new(self.track_particle.offsets), Nesting::new(self.particle_counted.offsets));
        let flags = |values: Vec<bool>| Arc::new(BooleanArray::from(values));
        output.add("track_particle", tracks.of(self.track_particle.values));
        output.add("track_purity", tracks.of(self.track_purity));
        output.add("track_duplicate", tracks.wrap(flags(self.track_duplicate)));
        output.add("track_counted", tracks.wrap(flags(self.track_counted)));
        output.add("particle_tracks", particles.nest(self.particle_tracks.offsets).of(self.particle_tracks.values));
        output.add("particle_counted", particles.wrap(flags(self.particle_counted.values)));
        output.into_batch()
    }
}
