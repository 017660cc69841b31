//! The probability that a shower is electromagnetic, by logistic regression.
//!
//! ATLAS looks it up in histograms of density and depth, which take millions of particles to fill. A smooth function of
//! the same quantities and a few more needs a thousand.

use std::collections::BTreeMap;

use ferreco_core::math::double::{exp, ln, ratio};
use ferreco_core::math::space::length;
use serde::{Deserialize, Serialize};

use crate::least_squares::{LeastSquares, Row, predict};
use crate::shower::{Part, Shower, ln_abs};
use crate::statistics::rounded;
use crate::training::{Example, ShowerKind};

const SHAPES: usize = 6;
/// A constant, each shape, and each product of two.
const TERMS: usize = (SHAPES + 1) * (SHAPES + 2) / 2;
/// Less than the width of any shower. It keeps the logarithms finite for a single cell.
const LEAST_EXTENT_MM: f64 = 5.0;
/// A shape that varies by less in the training is not magnified. The last is |eta|, on which little depends so finely.
const LEAST_SPREADS: [f64; SHAPES] = [0.1, 0.1, 0.1, 0.1, 0.1, 0.5];
/// A shape counts for at most this many spreads, so that the products do not run away beyond the training.
const MOST_SPREADS: f64 = 4.0;
/// A section's share varies by about a third, so this brings it to the scale of the shapes.
const SHARE_SCALE: f64 = 3.0;
/// The share of electromagnetic showers before one is looked at: one pion in three is neutral.
const PRIOR: f64 = 1.0 / 3.0;
/// Newton's method has settled long before.
const STEPS: usize = 15;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Classifier {
    means: [f64; SHAPES],
    spreads: [f64; SHAPES],
    /// Each section's first sampling, and the mean layer of the deepest shower there.
    sections: Vec<(u16, f64)>,
    /// For the `TERMS`, and then for the share and the depth in each section.
    coefficients: Vec<f64>,
}

fn shapes(shower: &Shower) -> [f64; SHAPES] {
    let energy = ln_abs(shower.energy);
    let [width, extent] = shower.extent.map(|square| ln(square + LEAST_EXTENT_MM * LEAST_EXTENT_MM) / 2.0);
    let distance = ln(length(shower.centre) + LEAST_EXTENT_MM);
    [energy, shower.density - energy, width, extent, distance, shower.abs_eta()]
}

fn logistic(log_odds: f64) -> f64 {
    1.0 / (1.0 + exp(-log_odds))
}

impl Classifier {
    pub fn fit(examples: &[&Example]) -> Self {
        let showers = weighted_showers(examples);
        let mean = |value: &dyn Fn([f64; SHAPES]) -> f64| {
            showers.iter().map(|&(shower, _, weight)| weight * value(shapes(shower))).sum::<f64>()
                / examples.len() as f64
        };
        let means: [f64; SHAPES] = std::array::from_fn(|index| rounded(mean(&|shapes| shapes[index])));
        let variance = |index: usize| mean(&|shapes| (shapes[index] - means[index]) * (shapes[index] - means[index]));
        let spreads = std::array::from_fn(|index| rounded(variance(index).sqrt()).max(LEAST_SPREADS[index]));
        let mut deepest = BTreeMap::new();
        for &(section, Part { share, depth }) in showers.iter().flat_map(|(shower, ..)| &shower.parts) {
            let layer = deepest.entry(section).or_insert(1.0);
            *layer = rounded(ratio(depth, share)).max(*layer);
        }
        let mut coefficients = vec![0.0; TERMS + 2 * deepest.len()];
        let classifier = Self { means, spreads, sections: deepest.into_iter().collect(), coefficients: Vec::new() };

        let rows = Vec::from_iter(showers.iter().map(|(shower, ..)| classifier.row(shower)));
        for _ in 0..STEPS {
            let mut step = LeastSquares::new(coefficients.len());
            for (row, &(_, kind, weight)) in rows.iter().zip(&showers) {
                let log_odds = predict(row, &coefficients);
                let probability = logistic(log_odds);
                // The floor bounds the step that a shower on the wrong side can ask for.
                let variance = (probability * (1.0 - probability)).max(1e-3);
                let miss = f64::from(kind == ShowerKind::Electromagnetic) - probability;
                step.add(row, log_odds + miss / variance, weight * variance);
            }
            coefficients = step.solve();
        }
        Self { coefficients: coefficients.into_iter().map(rounded).collect(), ..classifier }
    }

    fn row(&self, shower: &Shower) -> Row {
        let shapes = shapes(shower);
        let scaled: [f64; SHAPES + 1] = std::array::from_fn(|index| match index {
            SHAPES => 1.0,
            _ => ((shapes[index] - self.means[index]) / self.spreads[index]).clamp(-MOST_SPREADS, MOST_SPREADS),
        });
        let products = (0..=SHAPES).flat_map(|first| (0..=first).map(move |second| scaled[first] * scaled[second]));
        let mut row = Vec::from_iter(products.enumerate());
        for (section, Part { share, depth }) in &shower.parts {
            if let Ok(index) = self.sections.binary_search_by_key(section, |section| section.0) {
                let first = TERMS + 2 * index;
                row.extend([(first, SHARE_SCALE * share), (first + 1, SHARE_SCALE * depth / self.sections[index].1)]);
            }
        }
        row
    }

    pub fn em_probability(&self, shower: &Shower) -> f64 {
        logistic(predict(&self.row(shower), &self.coefficients))
    }

    /// Whether numbers from a file make a classifier.
    pub fn is_sound(&self) -> bool {
        let mut divisors = self.spreads.iter().chain(self.sections.iter().map(|(_, layer)| layer));
        self.coefficients.len() == TERMS + 2 * self.sections.len()
            && self.sections.is_sorted_by(|a, b| a.0 < b.0)
            && self.means.iter().chain(&self.coefficients).all(|value| value.abs() < 1e6)
            && divisors.all(|&divisor| divisor >= LEAST_SPREADS[0])
    }
}

/// Each shower with its kind and its weight. A particle's showers share its weight by their energies, and the particles
/// of each kind add up to their part of the `PRIOR`, whatever their numbers.
fn weighted_showers<'a>(examples: &[&'a Example]) -> Vec<(&'a Shower, ShowerKind, f64)> {
    let mut showers = Vec::new();
    for (kind, prior) in ShowerKind::ALL.into_iter().zip([PRIOR, 1.0 - PRIOR]) {
        let of_kind = examples.iter().filter(|example| example.kind == kind);
        let weight = prior * examples.len() as f64 / of_kind.clone().count() as f64;
        for example in of_kind {
            let positive = example.showers.iter().filter(|shower| shower.energy > 0.0);
            let total: f64 = positive.clone().map(|shower| shower.energy).sum();
            showers.extend(positive.map(|shower| (shower, kind, weight * shower.energy / total)));
        }
    }
    showers
}
