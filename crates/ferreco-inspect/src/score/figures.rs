//! The counts behind every figure.

use super::candidates::{Candidate, TrackType};
use super::matching::{Matches, TrackMatch};
use super::selection::{Axis, OUTER_TRACKER_ETA, Selection};
use super::spread::Spread;
use super::truth::{Particle, wrapped};
use super::vertices::VertexFigures;

/// The track parameters whose resolutions are measured. That of `pt` is relative.
pub const PARAMETERS: [&str; 5] = ["pt", "eta", "phi", "dxy", "dz"];
/// TrackML's scores are summed in whole parts of an event, so that the sum does not depend on the batches.
const PARTS_OF_AN_EVENT: u64 = 1 << 30;

/// A fraction, as its two counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rate {
    /// How many passed.
    pub n: u64,
    /// How many were counted.
    pub of: u64,
}

impl Rate {
    /// The fraction, if anything was counted.
    pub fn value(self) -> Option<f64> {
        (self.of > 0).then(|| self.n as f64 / self.of as f64)
    }

    pub(super) fn count(&mut self, passed: bool) {
        self.merge(Self { n: passed.into(), of: 1 });
    }

    pub(super) fn merge(&mut self, other: Self) {
        (self.n, self.of) = (self.n + other.n, self.of + other.of);
    }
}

/// The figures of all tracks, or of one bin.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Figures {
    /// The number of tracks, before any cut.
    pub candidates: u64,
    /// Particles that a track matches.
    pub efficiency: Rate,
    /// The hits of those particles that their tracks have. CMS's definitions do not count them.
    pub hit_efficiency: Rate,
    /// Tracks that match no particle.
    pub fake_rate: Rate,
    /// Tracks whose particle has another track.
    pub duplicate_rate: Rate,
    /// Matched tracks whose charge is not their particle's.
    pub wrong_charge_rate: Rate,
    /// Measured minus true values, in the order of [`PARAMETERS`], with lengths in cm.
    pub resolution: [Spread; 5],
    /// The same, divided by the tracks' own errors.
    pub pull: [Spread; 5],
}

impl Figures {
    fn add_track(&mut self, track: &TrackMatch, is_counted: bool) {
        self.candidates += 1;
        if is_counted {
            self.fake_rate.count(track.particles.is_empty());
            self.duplicate_rate.count(track.is_duplicate);
        }
    }

    fn add_measurement(&mut self, candidate: &Candidate, particle: &Particle) {
        if let Some(charge) = candidate.charge {
            self.wrong_charge_rate.count(f64::from(charge) * particle.charge <= 0.0);
        }
        for (index, name) in PARAMETERS.into_iter().enumerate() {
            let Some((measured, truth)) = candidate.parameters[index].zip(particle.parameters[index]) else { continue };
            let miss = f64::from(measured) - truth;
            let miss = if name == "phi" { wrapped(miss) } else { miss };
            self.resolution[index].add(if name == "pt" { miss / truth } else { miss });
            candidate.errors[index].into_iter().for_each(|error| self.pull[index].add(miss / f64::from(error)));
        }
    }

    fn merge(&mut self, other: &Self) {
        self.candidates += other.candidates;
        self.efficiency.merge(other.efficiency);
        self.hit_efficiency.merge(other.hit_efficiency);
        self.fake_rate.merge(other.fake_rate);
        self.duplicate_rate.merge(other.duplicate_rate);
        self.wrong_charge_rate.merge(other.wrong_charge_rate);
        let spreads = self.resolution.iter_mut().chain(&mut self.pull);
        spreads.zip(other.resolution.iter().chain(&other.pull)).for_each(|(spread, other)| spread.merge(other));
    }
}

/// How well tracks agree with the truth.
#[derive(Clone, Debug, PartialEq)]
pub struct Score {
    /// What was counted.
    pub selection: Selection,
    /// Whether the field is unknown, so that true parameters which depend on it are left out.
    pub lacks_field: bool,
    /// Whether the result has vertices, but the events have no collisions to score them by.
    pub lacks_collisions: bool,
    /// The number of events that were scored.
    pub events: u64,
    /// The number left out because the track finder skipped them as bad.
    pub skipped_events: u64,
    /// The figures of all tracks.
    pub all: Figures,
    /// The efficiency for particles that were made beyond [`Selection::radius_max`].
    pub displaced_efficiency: Rate,
    /// The mean of TrackML's score over the events that have weights.
    pub trackml_score: Rate,
    /// The efficiency for the signal within the reach of CMS's outer tracker, with bare seeds not counting as found.
    pub linked_efficiency: Rate,
    /// The same for particles of any collision.
    pub linked_efficiency_with_pileup: Rate,
    /// The figures in the order of [`TrackType::ALL`].
    pub by_type: [Figures; 4],
    /// The figures of each bin, in the order of [`Axis::ALL`].
    pub binned: [Vec<Figures>; 4],
    /// The edges of those bins.
    pub edges: [Vec<f64>; 4],
    /// The figures of the vertices, if there are any and the events have their collisions.
    pub vertices: Option<VertexFigures>,
}

impl Default for Score {
    fn default() -> Self {
        Self::with_bins(1)
    }
}

impl Score {
    /// That of no events, in bins that are this many times `finer` than usual.
    pub(super) fn with_bins(finer: usize) -> Self {
        let edges = Axis::ALL.map(|axis| axis.edges(finer));
        Self {
            selection: Selection::default(),
            lacks_field: false,
            lacks_collisions: false,
            events: 0,
            skipped_events: 0,
            all: Figures::default(),
            displaced_efficiency: Rate::default(),
            trackml_score: Rate::default(),
            linked_efficiency: Rate::default(),
            linked_efficiency_with_pileup: Rate::default(),
            by_type: Default::default(),
            binned: Axis::ALL.map(|axis| vec![Figures::default(); axis.bins(&edges[axis as usize]).len()]),
            edges,
            vertices: None,
        }
    }

    /// The name and the figures of each bin of an axis.
    pub fn bins(&self, axis: Axis) -> impl Iterator<Item = (String, &Figures)> {
        axis.bins(&self.edges[axis as usize]).into_iter().zip(&self.binned[axis as usize])
    }

    /// Adds the score of other events, which must have been counted in the same way.
    pub fn merge(&mut self, other: &Self) {
        if self.events == 0 {
            self.edges.clone_from(&other.edges);
            self.binned = other.binned.each_ref().map(|bins| vec![Figures::default(); bins.len()]);
        }
        other.vertices.iter().for_each(|more| self.vertices.get_or_insert_default().merge(more));
        self.selection = other.selection;
        self.lacks_field |= other.lacks_field;
        self.lacks_collisions |= other.lacks_collisions;
        self.events += other.events;
        self.skipped_events += other.skipped_events;
        self.all.merge(&other.all);
        self.displaced_efficiency.merge(other.displaced_efficiency);
        self.trackml_score.merge(other.trackml_score);
        self.linked_efficiency.merge(other.linked_efficiency);
        self.linked_efficiency_with_pileup.merge(other.linked_efficiency_with_pileup);
        let groups = self.by_type.iter_mut().chain(self.binned.iter_mut().flatten());
        groups.zip(other.by_type.iter().chain(other.binned.iter().flatten())).for_each(|(sum, more)| sum.merge(more));
    }

    pub(super) fn add_trackml(&mut self, event_score: Option<f64>) {
        if let Some(share) = event_score {
            let n = (share * PARTS_OF_AN_EVENT as f64).round() as u64;
            self.trackml_score.merge(Rate { n, of: PARTS_OF_AN_EVENT });
        }
    }

    pub(super) fn add_event(&mut self, particles: &[Particle], candidates: &[Candidate], matches: &Matches) {
        let selection = self.selection;
        self.events += 1;
        for (particle, tracks) in particles.iter().zip(matches.particles.rows()) {
            let found_as =
                TrackType::ALL.map(|kind| tracks.iter().any(|&track| candidates[track as usize].kind == kind));
            self.add_particle(particle, found_as);
        }
        for (candidate, track) in candidates.iter().zip(&matches.tracks) {
            let particle = track.particles.first().map(|&best| &particles[best]);
            self.each_group(candidate.kind, track.pt, track.eta, particle, |figures, axis| {
                figures.add_track(track, selection.accept(track.pt, track.eta, axis));
            });
            // Binning by the true values keeps a mismeasured track in its bin.
            let Some(truth) = particle else { continue };
            self.each_group(candidate.kind, truth.pt, truth.eta, particle, |figures, axis| {
                if selection.measure(track, truth, axis) {
                    figures.add_measurement(candidate, truth);
                    if !selection.is_cms() {
                        figures.hit_efficiency.merge(Rate { n: track.own_hits as u64, of: truth.hits as u64 });
                    }
                }
            });
        }
    }

    fn add_particle(&mut self, particle: &Particle, found_as: [bool; 4]) {
        let selection = self.selection;
        let is_found = found_as.contains(&true);
        if selection.is_findable(particle, None) && particle.eta.abs() < OUTER_TRACKER_ETA {
            let is_linked = found_as[..TrackType::Pls as usize].contains(&true);
            self.linked_efficiency_with_pileup.count(is_linked);
            if particle.is_signal() {
                self.linked_efficiency.count(is_linked);
            }
        }
        if particle.radius >= selection.radius_max && selection.expect(particle, Some(Axis::Radius)) {
            self.displaced_efficiency.count(is_found);
        }
        if selection.expect(particle, None) {
            self.all.efficiency.count(is_found);
            self.by_type.iter_mut().zip(found_as).for_each(|(figures, is_found)| figures.efficiency.count(is_found));
        }
        for axis in Axis::ALL.into_iter().filter(|&axis| selection.expect(particle, Some(axis))) {
            if let Some(bin) = axis.bin(&self.edges[axis as usize], particle.pt, particle.eta, Some(particle)) {
                self.binned[axis as usize][bin].efficiency.count(is_found);
            }
        }
    }

    /// Visits each set of figures that a track belongs to, with the axis whose bin it is.
    fn each_group(
        &mut self,
        kind: TrackType,
        pt: f64,
        eta: f64,
        particle: Option<&Particle>,
        mut visit: impl FnMut(&mut Figures, Option<Axis>),
    ) {
        visit(&mut self.all, None);
        visit(&mut self.by_type[kind as usize], None);
        for axis in Axis::ALL {
            if let Some(bin) = axis.bin(&self.edges[axis as usize], pt, eta, particle) {
                visit(&mut self.binned[axis as usize][bin], Some(axis));
            }
        }
    }
}
