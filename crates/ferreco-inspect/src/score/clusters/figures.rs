//! The figures of a score of clusters. All are counts, so the order of the events does not matter.

use std::collections::BTreeMap;

use ferreco::inspection::{Particle, SharedCells, Species};
use ferreco::{Argument, Error, Result};

use super::overlap::Overlap;
use super::{Axis, Options};
use crate::score::{Rate, Spread};

/// Energies are counted in whole keV.
const COUNTS_PER_GEV: f64 = 1e6;

/// Each cluster's energy, in GeV.
#[derive(Clone, Copy)]
pub(super) struct Energies<'a> {
    pub raw: &'a [f64],
    pub calibrated: Option<&'a [f64]>,
}

/// The figures of some particles and events. A response is stored less 1, where a [`Spread`] is finest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Figures {
    /// Where the particles or the events lie along the axis of a bin.
    pub values: Spread,
    /// Particles that are found.
    pub efficiency: Rate,
    /// The same, with each weighted by its measured energy.
    pub weighted_efficiency: Rate,
    /// Particles that are found, and whose nearest neighbour is too.
    pub pair_efficiency: Rate,
    /// Particles that are split.
    pub split_rate: Rate,
    /// Particles that share their cluster.
    pub merge_rate: Rate,
    /// Of each particle's cluster.
    pub purity: Spread,
    /// Of each particle.
    pub completeness: Spread,
    /// The raw and the calibrated energy of each particle's cluster, over its true one.
    pub response: [Spread; 2],
    /// Those of all clusters in each event, over the true energy of its primary particles.
    pub event_response: [Spread; 2],
}

impl Figures {
    fn merge(&mut self, other: &Self) {
        self.values.merge(&other.values);
        self.efficiency.merge(other.efficiency);
        self.weighted_efficiency.merge(other.weighted_efficiency);
        self.pair_efficiency.merge(other.pair_efficiency);
        self.split_rate.merge(other.split_rate);
        self.merge_rate.merge(other.merge_rate);
        self.purity.merge(&other.purity);
        self.completeness.merge(&other.completeness);
        for side in 0..2 {
            self.response[side].merge(&other.response[side]);
            self.event_response[side].merge(&other.event_response[side]);
        }
    }
}

/// The figures of all particles, or of one species: overall, and in each bin that has any.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Group {
    /// Overall.
    pub all: Figures,
    /// For each [`Axis`].
    pub binned: [BTreeMap<usize, Figures>; 3],
}

impl Group {
    fn merge(&mut self, other: &Self) {
        self.all.merge(&other.all);
        for (ours, theirs) in self.binned.iter_mut().zip(&other.binned) {
            theirs.iter().for_each(|(&bin, figures)| ours.entry(bin).or_default().merge(figures));
        }
    }
}

/// How well the clusters of some events follow their particles.
#[derive(Clone, Debug, PartialEq)]
pub struct Score {
    /// What counted.
    pub options: Options,
    /// Whether the hits say which particles made them. If not, only whole events are scored.
    pub has_hit_truth: bool,
    /// If the hits are simulated ones and still do not say it: the column that the events lack.
    pub dropped_column: Option<String>,
    pub(super) shared_cells: SharedCells,
    /// The events that were scored.
    pub events: u64,
    /// Those that the algorithm had skipped.
    pub skipped_events: u64,
    /// The number of clusters, before any cut.
    pub clusters: u64,
    /// Clusters that are mostly noise.
    pub fake_rate: Rate,
    /// The figures of all particles.
    pub all: Group,
    /// Those of each species. An event counts for one if all its primary particles are of it.
    pub by_species: BTreeMap<Species, Group>,
}

impl Score {
    pub(super) fn new(options: Options, has_hit_truth: bool) -> Self {
        Self {
            options,
            has_hit_truth,
            dropped_column: None,
            shared_cells: SharedCells::default(),
            events: 0,
            skipped_events: 0,
            clusters: 0,
            fake_rate: Rate::default(),
            all: Group::default(),
            by_species: BTreeMap::new(),
        }
    }

    /// Refuses to give matches for hits that have no truth.
    pub fn check_has_matches(&self) -> Result<()> {
        let problem = "there are no matches, because the hits do not say which particles made them";
        match &self.dropped_column {
            _ if self.has_hit_truth => Ok(()),
            Some(column) => Err(Error::usage(format_args!("{problem}: the events lack `{column}`"))),
            None => Err(Error::usage(problem).advise("for digitised hits", Argument::key("sim_hits", "[\"NAME\"]"))),
        }
    }

    /// Refuses the score of all the events, if it took clusters for noise only because their hits were given no truth.
    pub fn check_sim_hits(&self) -> Result<()> {
        if self.fake_rate.n == 0 { Ok(()) } else { self.shared_cells.check(&self.options.sim_hits) }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.dropped_column = self.dropped_column.take().or_else(|| other.dropped_column.clone());
        self.shared_cells.merge(&other.shared_cells);
        self.events += other.events;
        self.skipped_events += other.skipped_events;
        self.clusters += other.clusters;
        self.fake_rate.merge(other.fake_rate);
        self.all.merge(&other.all);
        other.by_species.iter().for_each(|(&species, group)| self.by_species.entry(species).or_default().merge(group));
    }

    /// Does `add` to all the figures of something of this `species`, which lies at these `values` along the axes.
    fn add(&mut self, species: Option<Species>, values: [Option<f64>; 3], add: impl Fn(&mut Figures)) {
        let of_species = species.map(|species| self.by_species.entry(species).or_default());
        for group in [&mut self.all].into_iter().chain(of_species) {
            add(&mut group.all);
            for (axis, value) in Axis::ALL.into_iter().zip(values) {
                let Some((value, bin)) = value.and_then(|value| Some((value, self.options.bin(axis, value)?))) else {
                    continue;
                };
                let figures = group.binned[axis as usize].entry(bin).or_default();
                figures.values.add(value);
                add(figures);
            }
        }
    }

    pub(super) fn add_event(&mut self, particles: &[Particle], energies: Energies) {
        self.events += 1;
        self.clusters += energies.raw.len() as u64;
        let visible = particles.iter().filter(|particle| particle.is_primary && particle.species() != Species::Other);
        let total: f64 = visible.clone().map(|particle| particle.energy_gev).sum();
        let leading = visible.clone().max_by(|a, b| a.energy_gev.total_cmp(&b.energy_gev));
        let Some(leading) = leading.filter(|_| total >= self.options.energy_min) else { return };
        let species = Some(leading.species()).filter(|&species| visible.clone().all(|one| one.species() == species));
        let sums = [Some(energies.raw), energies.calibrated].map(|each| each.map(|each| each.iter().sum::<f64>()));
        self.add(species, [Some(total), abs_eta(leading), None], |figures| {
            add_responses(&mut figures.event_response, sums, total);
        });
    }

    /// `gev` is the unit of the `overlap`.
    pub(super) fn add_matches(&mut self, overlap: &Overlap, particles: &[Particle], energies: Energies, gev: f64) {
        for (cluster, &energy) in overlap.clusters.iter().zip(energies.raw) {
            if energy >= self.options.energy_min {
                self.fake_rate.count(cluster.is_fake);
            }
        }
        for (own, particle) in overlap.particles.iter().zip(particles).filter(|(own, _)| own.is_counted) {
            let values = [Some(particle.energy_gev), abs_eta(particle), own.nearest.map(|(_, distance)| distance)];
            let of_cluster = |each: &[f64]| own.cluster.map_or(0.0, |cluster| each[cluster]);
            let measured = [Some(energies.raw), energies.calibrated].map(|each| each.map(of_cluster));
            // The bound, a PeV, keeps the sums from overflowing.
            let weight = ((gev * own.measured).min(1e6) * COUNTS_PER_GEV).round() as u64;
            self.add(Some(particle.species()), values, |figures| {
                figures.efficiency.count(own.is_found);
                figures.weighted_efficiency.merge(Rate { n: weight * u64::from(own.is_found), of: weight });
                if let Some((other, _)) = own.nearest {
                    figures.pair_efficiency.count(own.is_found && overlap.particles[other].is_found);
                }
                figures.split_rate.count(own.is_split);
                figures.merge_rate.count(own.is_merged);
                figures.completeness.add(own.completeness);
                own.cluster.iter().for_each(|_| figures.purity.add(own.purity));
                add_responses(&mut figures.response, measured, particle.energy_gev);
            });
        }
    }
}

fn abs_eta(particle: &Particle) -> Option<f64> {
    particle.eta.map(|eta| eta.abs().into())
}

fn add_responses(spreads: &mut [Spread; 2], measured: [Option<f64>; 2], truth: f64) {
    for (spread, measured) in spreads.iter_mut().zip(measured) {
        measured.iter().for_each(|measured| spread.add(measured / truth - 1.0));
    }
}
