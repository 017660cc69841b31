//! A fitted calibration, and what it makes of a cluster.

use ferreco_core::math::space::Vector64;
use ferreco_core::math::{atan2, wrap_angle};
use serde::{Deserialize, Serialize};

use crate::classifier::Classifier;
use crate::coverage::Coverage;
use crate::shower::{Cell, Shower, centre, eta};
use crate::weights::Weights;

/// A shower is outside the training if more than this share of it lies in sections that the training never reached.
const MOST_UNKNOWN: f64 = 0.1;

/// All the numbers of a calibration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    pub(crate) coverage: Coverage,
    pub(crate) classifier: Classifier,
    pub(crate) weights: Weights,
}

/// The calibration of one cluster.
#[derive(Clone, Debug, PartialEq)]
pub struct Calibrated {
    /// The probability that it is an electromagnetic shower.
    pub em_probability: f64,
    /// The factor on each cell.
    pub weights: Vec<f64>,
    /// What the weights add to its energy.
    pub added_energy: f64,
    /// How far they move its centre in eta.
    pub eta_shift: f32,
    /// And in phi.
    pub phi_shift: f32,
    /// Whether the training had no shower of its energy, in its direction or in its sections.
    pub is_outside: bool,
}

impl Model {
    /// Whether numbers from a file make a model. One that is not sound must not be used.
    pub fn is_sound(&self) -> bool {
        self.classifier.is_sound() && self.weights.is_sound()
    }

    /// Calibrates the cluster of these cells.
    pub fn calibrate(&self, cells: &[Cell]) -> Calibrated {
        let shower = Shower::cell_by_cell(cells);
        let em_probability = self.classifier.em_probability(&shower);
        let place = self.weights.place(&shower, em_probability);
        let weights = Vec::from_iter(shower.deposits.iter().map(|deposit| self.weights.of(&place, deposit)));
        let moved = centre(cells, weights.iter().copied());
        let phi = |point: Vector64| atan2(point.y as f32, point.x as f32);
        let unknown = shower.parts.iter().filter(|(section, _)| self.weights.find(*section).is_none());
        Calibrated {
            em_probability,
            added_energy: cells
                .iter()
                .zip(&weights)
                .map(|(cell, weight)| (weight - 1.0) * cell.share * cell.energy)
                .sum(),
            eta_shift: (eta(moved) - eta(shower.centre)) as f32,
            phi_shift: wrap_angle(phi(moved) - phi(shower.centre)),
            is_outside: !self.coverage.includes(&shower)
                || unknown.map(|(_, part)| part.share).sum::<f64>() > MOST_UNKNOWN,
            weights,
        }
    }

    /// The calibrated energy of a shower.
    pub(crate) fn energy(&self, shower: &Shower) -> f64 {
        let place = self.weights.place(shower, self.classifier.em_probability(shower));
        shower.deposits.iter().map(|deposit| self.weights.of(&place, deposit) * deposit.energy).sum()
    }
}
