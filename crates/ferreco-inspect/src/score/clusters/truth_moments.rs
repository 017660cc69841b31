//! ATLAS's `ENG_CALIB_*` moments: the true energy in each cluster and beside it.

use std::collections::BTreeMap;

use ferreco::Result;
use ferreco::inspection::{Clustered, Contributions, Particle, Species, View};
use ferreco_core::math::double::ratio;
use ferreco_core::math::sin_cos;
use ferreco_core::math::space::{Vector64, dot, length, plus, scaled};

use super::overlap::{parts, point};

/// Those of one cluster, in the unit of the result.
#[derive(Default)]
pub(super) struct TruthMoments {
    pub total: f64,
    /// What came from electromagnetic particles, and from charged pions.
    pub electromagnetic: f64,
    pub hadronic: f64,
    pub by_sampling: BTreeMap<u16, f64>,
    /// Its part of what its particles left in no cluster, within each of the three angles.
    pub out: [f64; 3],
}

impl TruthMoments {
    /// Those of each cluster. The `contributions` must have true energies.
    pub fn of_event(
        view: &View,
        clustered: &Clustered,
        contributions: &Contributions,
        particles: &[Particle],
        angles: [f64; 3],
    ) -> Result<Vec<Self>> {
        let position = view.positions()?;
        let sampling = view.samplings()?;
        let true_energy = |hit: usize| match &contributions.true_energy {
            Some(energies) => f64::from(energies[hit]),
            None => contributions.by_hit[hit].iter().map(|&(_, energy)| f64::from(energy * view.scale[hit])).sum(),
        };
        let mut moments = Vec::new();
        let mut axes = Vec::new();
        let mut is_clustered = vec![false; view.energy.len()];
        // For each particle: what it left in each cluster.
        let mut left = vec![BTreeMap::<usize, f64>::new(); particles.len()];
        for (cluster, members) in clustered.members.rows().enumerate() {
            let mut own = Self::default();
            let mut axis = Vector64::default();
            for (hit, share) in members.iter().map(|&(hit, share)| (hit as usize, f64::from(share))) {
                let held = share * true_energy(hit);
                is_clustered[hit] = true;
                axis = plus(axis, scaled(point(position(hit)), share * f64::from(view.energy[hit].abs())));
                own.total += held;
                *own.by_sampling.entry(sampling(hit)).or_default() += held;
                for (particle, part) in parts(contributions, hit) {
                    *left[particle].entry(cluster).or_default() += part * held;
                    match particles[particle].species() {
                        Species::ChargedPion => own.hadronic += part * held,
                        species if species.is_electromagnetic() => own.electromagnetic += part * held,
                        _ => {}
                    }
                }
            }
            moments.push(own);
            axes.push(scaled(axis, ratio(1.0, length(axis))));
        }

        let cosines = angles.map(|angle| f64::from(sin_cos(angle as f32).1));
        for hit in (0..view.energy.len()).filter(|&hit| !is_clustered[hit]) {
            for (particle, part) in parts(contributions, hit) {
                let place = point(position(hit));
                for (index, cosine) in cosines.into_iter().enumerate() {
                    let near = left[particle]
                        .iter()
                        .filter(|&(&cluster, _)| dot(axes[cluster], place) >= cosine * length(place));
                    let sum: f64 = near.clone().map(|(_, energy)| energy).sum();
                    near.for_each(|(&cluster, &energy)| {
                        moments[cluster].out[index] += part * true_energy(hit) * ratio(energy, sum)
                    });
                }
            }
        }
        Ok(moments)
    }
}
