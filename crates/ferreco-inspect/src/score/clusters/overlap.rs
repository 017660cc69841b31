//! How much of each particle lies in each cluster, and the matches that follow.
//!
//! A hit's measured energy is divided among its particles by what they left in it, and among its clusters by their
//! shares. A negative energy is noise, and counts as none.

use std::collections::BTreeMap;

use ferreco::Result;
use ferreco::inspection::{Clustered, Contributions, Particle, View};
use ferreco_core::math::double::ratio;
use ferreco_core::math::space::{Vector64, cross, length, minus, plus, scaled, vector};

/// A particle is split if its second cluster holds this share of it.
const SPLIT: f64 = 0.2;

/// What became of one particle.
#[derive(Clone, Copy, Default)]
pub(super) struct ParticleMatch {
    /// Whether it left measured energy and passes the cut on its true energy.
    pub is_counted: bool,
    /// Its measured energy, in the unit of the result.
    pub measured: f64,
    /// The cluster that holds most of that.
    pub cluster: Option<usize>,
    /// The share of the particle that lies in that cluster, and the share of the cluster that is the particle's.
    pub completeness: f64,
    pub purity: f64,
    /// Whether what the two have in common is over half of what they have together.
    pub is_found: bool,
    pub is_split: bool,
    /// Whether another counted particle has the same cluster.
    pub is_merged: bool,
    /// The nearest other counted particle, and its distance.
    pub nearest: Option<(usize, f64)>,
}

/// What one cluster is made of.
#[derive(Clone, Copy, Default)]
pub(super) struct ClusterMatch {
    /// The particle that gave it most, and that one's share of it.
    pub particle: Option<usize>,
    pub purity: f64,
    /// Whether most of it is noise.
    pub is_fake: bool,
}

/// The matches in one event.
#[derive(Default)]
pub(super) struct Overlap {
    pub particles: Vec<ParticleMatch>,
    pub clusters: Vec<ClusterMatch>,
}

/// The particles of a hit that the event lists, each with its part of the hit.
pub(super) fn parts(contributions: &Contributions, hit: usize) -> impl Iterator<Item = (usize, f64)> {
    let all = &contributions.by_hit[hit];
    let total: f64 = all.iter().map(|&(_, energy)| f64::from(energy)).sum();
    all.iter().filter_map(move |&(particle, energy)| Some((particle? as usize, ratio(energy.into(), total))))
}

pub(super) fn point(position: [f32; 3]) -> Vector64 {
    let [x, y, z] = position.map(f64::from);
    vector(x, y, z)
}

impl Overlap {
    pub fn new(
        view: &View,
        clustered: &Clustered,
        contributions: &Contributions,
        particles: &[Particle],
        energy_min: f64,
    ) -> Result<Self> {
        let energy = |hit: usize| f64::from(view.energy[hit].max(0.0));
        let position = view.positions()?;
        let mut matches = vec![ParticleMatch::default(); particles.len()];
        let mut moments = vec![Vector64::default(); particles.len()];
        for hit in 0..view.energy.len() {
            for (particle, part) in parts(contributions, hit) {
                matches[particle].measured += part * energy(hit);
                moments[particle] = plus(moments[particle], scaled(point(position(hit)), part * energy(hit)));
            }
        }
        for (matched, particle) in matches.iter_mut().zip(particles) {
            matched.is_counted = matched.measured > 0.0 && particle.energy_gev >= energy_min;
        }

        let mut clusters = Vec::new();
        for (cluster, members) in clustered.members.rows().enumerate() {
            let mut common = BTreeMap::<usize, f64>::new();
            let mut size = 0.0;
            let mut noise = 0.0;
            for &(hit, share) in members {
                let held = f64::from(share) * energy(hit as usize);
                size += held;
                noise += if contributions.by_hit[hit as usize].is_empty() { held } else { 0.0 };
                parts(contributions, hit as usize)
                    .for_each(|(particle, part)| *common.entry(particle).or_default() += part * held);
            }
            let mut own = ClusterMatch { is_fake: 2.0 * noise > size, ..ClusterMatch::default() };
            for (particle, common) in common.into_iter().filter(|&(_, common)| common > 0.0) {
                if common / size > own.purity {
                    own = ClusterMatch { particle: Some(particle), purity: common / size, ..own };
                }
                matches[particle].offer(cluster, common, size);
            }
            clusters.push(own);
        }

        let mut overlap = Self { particles: matches, clusters };
        overlap.relate(particles, &moments);
        Ok(overlap)
    }

    /// Finds the counted particles that share a cluster, and each one's neighbour. `moments` has their measured
    /// energies times their centres of gravity.
    fn relate(&mut self, particles: &[Particle], moments: &[Vector64]) {
        let counted = Vec::from_iter((0..particles.len()).filter(|&index| self.particles[index].is_counted));
        let mut claims = vec![0; self.clusters.len()];
        counted.iter().filter_map(|&index| self.particles[index].cluster).for_each(|cluster| claims[cluster] += 1);
        let centres = Vec::from_iter(
            moments.iter().zip(&self.particles).map(|(&sum, own)| scaled(sum, ratio(1.0, own.measured))),
        );
        let distance = |a: usize, b: usize| {
            if particles[a].starts_at_face {
                return length(minus(particles[a].start, particles[b].start));
            }
            // Across the line of sight, since showers differ in depth.
            let sight = plus(centres[a], centres[b]);
            let apart = minus(centres[a], centres[b]);
            let across = ratio(length(cross(apart, sight)), length(sight));
            if length(sight) > length(apart) { across } else { length(apart) }
        };
        for &index in &counted {
            let others = counted.iter().filter(|&&other| other != index).map(|&other| (other, distance(index, other)));
            let own = &mut self.particles[index];
            own.nearest = others.min_by(|a, b| a.1.total_cmp(&b.1));
            own.is_merged = own.cluster.is_some_and(|cluster| claims[cluster] > 1);
        }
    }
}

impl ParticleMatch {
    /// Considers a `cluster` of this `size`, with which the particle has this much in `common`. The first of equals wins.
    fn offer(&mut self, cluster: usize, common: f64, size: f64) {
        let completeness = common / self.measured;
        self.is_split |= completeness.min(self.completeness) >= SPLIT;
        if completeness > self.completeness {
            self.cluster = Some(cluster);
            self.completeness = completeness;
            self.purity = common / size;
            self.is_found = 2.0 * common > self.measured + size - common;
        }
    }
}
