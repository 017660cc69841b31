//! Fits the weights to the particles' energies.
//!
//! An event's calibrated energy is linear in the tables, so this is a least-squares problem. Each entry of a table is
//! the sum of a correction of its own and of some that it shares with others. All are pulled towards 0, so an entry
//! that few showers reach follows its neighbours.

use std::collections::BTreeMap;

use ferreco_core::math::double::ln;

use crate::classifier::Classifier;
use crate::knots::Knots;
use crate::least_squares::{LeastSquares, Row, predict};
use crate::shower::DENSITY_STEP;
use crate::statistics::{Sample, rounded};
use crate::training::{Example, ShowerKind};
use crate::weights::{Entry, Section, Weights};

/// The shares of a section's energy that lie below its knots in density.
const DENSITY_QUANTILES: [f64; 5] = [0.02, 0.2, 0.5, 0.8, 0.98];
/// The lowest knot in energy. Smaller clusters are a few cells.
const FRAGMENT_GEV: f64 = 0.06;
/// The factor from one knot in energy to the next.
const ENERGY_STEP: f64 = 4.0;
/// The knots also lie this many gaps of the true energies apart. Closer ones would learn which energies were simulated.
const GAPS_IN_A_STEP: f64 = 4.0;
/// The finest step in |eta|, which is that of ATLAS's tables, and the particles that each step needs.
const ETA_STEP: f64 = 0.1;
const PARTICLES_IN_AN_ETA_STEP: usize = 150;
/// Huber's limit: a residual of more than this many resolutions counts linearly, as after leakage or in a crack.
const OUTLIER: f64 = 2.0;
/// A resolution is not taken to be better than this at 1 GeV, since one of 0 would divide by 0.
const LEAST_STOCHASTIC_TERM: f64 = 1e-3;
/// Each pass takes the resolutions and the outliers from the one before.
const PASSES: usize = 4;

/// An unknown. The indices are those of sections and of knots.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Correction {
    /// Of all weights, as for a wrong scale.
    Overall,
    ByEnergy(ShowerKind, usize),
    BySection(ShowerKind, usize),
    ByDensity {
        section: usize,
        density: usize,
    },
    Leakage {
        section: usize,
    },
    Own {
        section: usize,
        entry: Entry,
    },
}

/// The corrections that add up to an entry of a section, each with the size that it is expected to have.
fn corrections(section: usize, entry: Entry) -> Vec<(Correction, f64)> {
    use ShowerKind::{Electromagnetic, Hadronic};
    let own = Correction::Own { section, entry };
    let overall = (Correction::Overall, 1.0);
    match entry {
        Entry::Hadronic { density, energy } => vec![
            overall,
            (Correction::ByEnergy(Hadronic, energy), 0.5),
            (Correction::BySection(Hadronic, section), 0.3),
            (Correction::ByDensity { section, density }, 0.1),
            (own, 0.25),
        ],
        Entry::Electromagnetic { energy } => vec![
            overall,
            (Correction::ByEnergy(Electromagnetic, energy), 0.2),
            (Correction::BySection(Electromagnetic, section), 0.3),
            (own, 0.05),
        ],
        Entry::HadronicByEta(_) | Entry::ElectromagneticByEta(_) => vec![(own, 0.1)],
        // What leaks out can be several times what the last layers hold.
        Entry::Leakage { .. } => vec![(Correction::Leakage { section }, 3.0), (own, 0.9)],
        Entry::ByDensity(_) => vec![(own, 0.5)],
    }
}

/// Tables that change nothing, with knots where the `examples` lie.
fn neutral_weights(examples: &[&Example]) -> Weights {
    let energies = |kind| Sample::from_iter(examples.iter().filter(|one| one.kind == kind).map(|one| ln(one.energy)));
    let gap = ShowerKind::ALL.map(|kind| energies(kind).widest_gap()).into_iter().fold(0.0, f64::max);
    let [least, most] = Sample::from_iter(examples.iter().map(|example| ln(example.energy))).range();
    let lowest = ln(FRAGMENT_GEV).min(least);
    let steps = (most - lowest) / ln(ENERGY_STEP).max(GAPS_IN_A_STEP * gap);
    let energy_knots = Knots::evenly([lowest, most], steps.round() as usize);

    let etas = Sample::from_iter(examples.iter().filter_map(|example| Some(example.leading()?.abs_eta()))).range();
    let steps = (((etas[1] - etas[0]) / ETA_STEP) as usize).min(examples.len() / PARTICLES_IN_AN_ETA_STEP);
    // One step could only be a slope, which the data of so narrow a range would not tell from chance.
    let eta_knots = Knots::evenly(etas, if steps > 1 { steps } else { 0 });

    let mut spectra = BTreeMap::<u16, BTreeMap<i32, f64>>::new();
    let mut last_layers = BTreeMap::<u16, u16>::new();
    for deposit in examples.iter().flat_map(|example| &example.showers).flat_map(|shower| &shower.deposits) {
        let last = last_layers.entry(deposit.section).or_default();
        *last = deposit.layer.max(*last);
        let step = (deposit.density / DENSITY_STEP).round() as i32;
        *spectra.entry(deposit.section).or_default().entry(step).or_default() += deposit.energy.abs();
    }
    let section = |(&first, spectrum)| {
        Section::neutral(first, last_layers[&first], density_knots(spectrum), &energy_knots, &eta_knots)
    };
    Weights { sections: spectra.iter().map(section).collect(), energy_knots, eta_knots }
}

/// The knots for a `spectrum`, which has the energy at each step of density.
fn density_knots(spectrum: &BTreeMap<i32, f64>) -> Knots {
    let total: f64 = spectrum.values().sum();
    Knots::at(DENSITY_QUANTILES.into_iter().filter_map(|share| {
        let mut missing = share * total;
        spectrum.iter().find_map(|(&step, energy)| {
            missing -= energy;
            (missing <= 0.0).then_some(f64::from(step) * DENSITY_STEP)
        })
    }))
}

/// How an event's energy depends on the corrections, in units of their expected sizes. New `unknowns` get an index.
fn row(
    example: &Example,
    classifier: &Classifier,
    weights: &Weights,
    unknowns: &mut BTreeMap<Correction, usize>,
) -> Row {
    let mut by_entry = BTreeMap::<_, f64>::new();
    for shower in &example.showers {
        let place = weights.place(shower, classifier.em_probability(shower));
        for deposit in &shower.deposits {
            let section = weights.find(deposit.section).expect("the sections are those of the examples");
            weights.sections[section].terms(&place, deposit, |entry, coefficient| {
                *by_entry.entry((section, entry)).or_default() += coefficient * deposit.energy;
            });
        }
    }
    let mut row = BTreeMap::<_, f64>::new();
    for ((section, entry), energy) in by_entry {
        for (correction, size) in corrections(section, entry) {
            let next = unknowns.len();
            *row.entry(*unknowns.entry(correction).or_insert(next)).or_default() += size * energy;
        }
    }
    row.into_iter().collect()
}

/// The weights for these `examples`, among which are both kinds of shower.
pub(crate) fn fit(examples: &[&Example], classifier: &Classifier) -> Weights {
    let mut weights = neutral_weights(examples);
    let mut unknowns = BTreeMap::new();
    let rows = Vec::from_iter(examples.iter().map(|example| row(example, classifier, &weights, &mut unknowns)));
    let mut solution = vec![0.0; unknowns.len()];
    for _ in 0..PASSES {
        let mut pass = LeastSquares::new(unknowns.len());
        for kind in ShowerKind::ALL {
            let of_kind = examples.iter().zip(&rows).filter(|(example, _)| example.kind == kind);
            let miss = |example: &Example, row| {
                (example.raw_energy() + predict(row, &solution) - example.energy) / example.expected_spread()
            };
            let misses = Sample::from_iter(of_kind.clone().map(|(example, row)| miss(example, row)));
            let stochastic_term = misses.width().max(LEAST_STOCHASTIC_TERM);
            for (example, row) in of_kind {
                let resolution = stochastic_term * example.expected_spread();
                let damping = OUTLIER / (miss(example, row).abs() / stochastic_term).max(OUTLIER);
                pass.add(row, example.energy - example.raw_energy(), damping / (resolution * resolution));
            }
        }
        solution = pass.solve();
    }
    for (index, section) in weights.sections.iter_mut().enumerate() {
        for (entry, value) in section.entries_mut() {
            let fitted = |(correction, size)| Some(size * solution[*unknowns.get(&correction)?]);
            *value = rounded(*value + corrections(index, entry).into_iter().filter_map(fitted).sum::<f64>());
        }
    }
    weights
}
