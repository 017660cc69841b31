//! The match of each cluster and each particle, as columns.

use std::sync::Arc;

use arrow_array::{BooleanArray, RecordBatch};
use ferreco_core::Jagged;
use ferreco_core::math::double::ratio;
use ferreco_io::{Nesting, Output, numbers};

use super::overlap::{ClusterMatch, Overlap, ParticleMatch};
use super::truth_moments::TruthMoments;

pub(super) struct MatchTable {
    clusters: Jagged<ClusterMatch>,
    particles: Jagged<ParticleMatch>,
    /// For each cluster, if the truth allows them.
    moments: Option<Vec<TruthMoments>>,
}

impl MatchTable {
    pub fn new(has_moments: bool) -> Self {
        Self { clusters: Jagged::default(), particles: Jagged::default(), moments: has_moments.then(Vec::new) }
    }

    pub fn push(&mut self, overlap: &Overlap, moments: Vec<TruthMoments>) {
        self.clusters.push(overlap.clusters.iter().copied());
        self.particles.push(overlap.particles.iter().copied());
        if let Some(all) = &mut self.moments {
            all.extend(moments);
        }
    }

    pub fn into_batch(self, first_event: u64) -> RecordBatch {
        let mut output = Output::default();
        output.add("event", numbers((first_event..).take(self.clusters.len()).collect()));
        let index = |index: Option<usize>| index.map_or(-1, |index| index as i32);
        let by_cluster = Nesting::new(self.clusters.offsets);
        let clusters = || self.clusters.values.iter();
        output.add("cluster_particle", by_cluster.of(clusters().map(|cluster| index(cluster.particle)).collect()));
        output.add("cluster_purity", by_cluster.of(clusters().map(|cluster| cluster.purity as f32).collect()));

        let by_particle = Nesting::new(self.particles.offsets);
        let particles = || self.particles.values.iter();
        let real =
            |value: fn(&ParticleMatch) -> f64| by_particle.of(particles().map(|own| value(own) as f32).collect());
        let flag =
            |is: fn(&ParticleMatch) -> bool| by_particle.wrap(Arc::new(BooleanArray::from_iter(particles().map(is))));
        output.add("particle_cluster", by_particle.of(particles().map(|particle| index(particle.cluster)).collect()));
        output.add("particle_completeness", real(|particle| particle.completeness));
        output.add("particle_purity", real(|particle| particle.purity));
        output.add("particle_distance", real(|particle| particle.nearest.map_or(f64::NAN, |(_, distance)| distance)));
        output.add("particle_counted", flag(|particle| particle.is_counted));
        output.add("particle_found", flag(|particle| particle.is_found));
        output.add("particle_split", flag(|particle| particle.is_split));
        output.add("particle_merged", flag(|particle| particle.is_merged));

        if let Some(moments) = &self.moments {
            let each = |value: &dyn Fn(&TruthMoments) -> f64| {
                by_cluster.of(moments.iter().map(|own| value(own) as f32).collect())
            };
            output.add("ENG_CALIB_TOT", each(&|own| own.total));
            output.add("ENG_CALIB_FRAC_EM", each(&|own| ratio(own.electromagnetic, own.total)));
            output.add("ENG_CALIB_FRAC_HAD", each(&|own| ratio(own.hadronic, own.total)));
            let rest = |own: &TruthMoments| ratio(own.total - own.electromagnetic - own.hadronic, own.total).max(0.0);
            output.add("ENG_CALIB_FRAC_REST", each(&rest));
            for (index, name) in ["ENG_CALIB_OUT_L", "ENG_CALIB_OUT_M", "ENG_CALIB_OUT_T"].into_iter().enumerate() {
                output.add(name, each(&|own| own.out[index]));
            }
            let Jagged { offsets, values } = moments.iter().map(|own| &own.by_sampling).collect();
            let by_sampling = by_cluster.nest(offsets);
            output.add("samplings", by_sampling.of(values.iter().map(|&(&sampling, _)| sampling).collect()));
            output
                .add("ENG_CALIB_SAMPLING", by_sampling.of(values.iter().map(|&(_, &energy)| energy as f32).collect()));
        }
        output.into_batch()
    }
}
