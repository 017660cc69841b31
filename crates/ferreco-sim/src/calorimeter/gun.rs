//! A few particles shot into the calorimeter, with their truth in EDM4hep's layout.

use std::collections::BTreeMap;

use ferreco_io::Output;

use super::cells::Cell;
use super::shower::shower;
use crate::collision::{PHOTON, PION, Particle};
use crate::columns::Columns;
use crate::random::Random;

const ENERGIES_GEV: [f64; 2] = [2.0, 200.0];
const MOST_ETA: f64 = 1.0;
/// The particles after the first lie within this of it, in eta and in phi.
const MOST_APART: f64 = 0.3;

/// A cell that was struck, and the range of its contributions.
struct Hit {
    cell: Cell,
    energy: f64,
    contributions: [u32; 2],
}

/// Photons and charged pions from the origin, one to two, and flat in the logarithm of their momentum.
fn particles(count: usize, random: &mut Random) -> Vec<Particle> {
    let aim = [random.within(MOST_ETA), random.azimuth()];
    let particle = |index: usize| {
        let [eta, phi] = aim.map(|angle| angle + if index == 0 { 0.0 } else { random.within(MOST_APART) });
        let (species, charge) = if random.chance(1.0 / 3.0) { (PHOTON, 0) } else { (PION, random.sign()) };
        let pt = random.uniform(ENERGIES_GEV[0].ln(), ENERGIES_GEV[1].ln()).exp() / eta.cosh();
        Particle { species, charge, pt, eta, phi, vertex: [0.0; 3], collision: 0 }
    };
    (0..count).map(particle).collect()
}

/// An event of so many particles. Like any simulated hits, these have no noise.
pub fn gun_event(count: usize, random: &mut Random) -> Output {
    let particles = particles(count, random);
    let mut deposits = BTreeMap::<usize, (Cell, BTreeMap<usize, f64>)>::new();
    for (index, particle) in particles.iter().enumerate() {
        shower(particle, random, |cell, energy| {
            *deposits.entry(cell.row()).or_insert((cell, BTreeMap::new())).1.entry(index).or_default() += energy;
        });
    }
    let mut hits = Vec::new();
    let mut contributions = Vec::new();
    for (cell, by_particle) in deposits.into_values() {
        let begin = contributions.len() as u32;
        hits.push(Hit {
            cell,
            energy: by_particle.values().sum(),
            contributions: [begin, begin + by_particle.len() as u32],
        });
        contributions.extend(by_particle);
    }

    let mut output = Output::default();
    Columns::of_event(&mut output, &hits)
        .whole("CaloHits.cellID", |hit| hit.cell.id())
        .real("CaloHits.energy", |hit| hit.energy)
        .vector(["CaloHits.position.x", "CaloHits.position.y", "CaloHits.position.z"], |hit| hit.cell.centre())
        .whole("CaloHits.contributions_begin", |hit| hit.contributions[0])
        .whole("CaloHits.contributions_end", |hit| hit.contributions[1]);
    Columns::of_event(&mut output, &Vec::from_iter(0..contributions.len() as i32))
        .whole("_CaloHits_contributions.index", |&index| index);
    Columns::of_event(&mut output, &contributions)
        .real("CaloHitsContributions.energy", |&(_, energy)| energy)
        .whole("_CaloHitsContributions_particle.index", |&(particle, _)| particle as i32);
    let momentum = |&Particle { pt, eta, phi, .. }: &Particle| [pt * phi.cos(), pt * phi.sin(), pt * eta.sinh()];
    Columns::of_event(&mut output, &particles)
        .whole("MCParticles.PDG", Particle::pdg)
        .whole("MCParticles.generatorStatus", |_| 1)
        .real("MCParticles.mass", |particle| particle.species.mass_gev)
        .vector(["MCParticles.momentum.x", "MCParticles.momentum.y", "MCParticles.momentum.z"], momentum);
    output
}
