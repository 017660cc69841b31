//! Gaussian noise for simulated hits that have none.
//!
//! The noise in a cell follows from the seed, the cell, and the event's place in the input and its hits, whose order
//! plays no part. The hits count so that events which are given one at a time, each as the first, still differ.

use std::f64::consts::SQRT_2;

use ferreco_core::math::double::{erfc, inverse_erfc, ln};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

/// Beyond this threshold, less than one cell in 10^12 passes by its noise, which rounding would soon make none.
pub const HIGHEST_THRESHOLD: f64 = 7.0;

/// The noise to add to the hits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AddedNoise {
    /// The same seed gives the same noise.
    pub seed: u64,
    /// In units of the noise. A cell that is not above it afterwards is empty. Without it, every cell is kept.
    pub threshold: Option<f64>,
    /// The column with the width of the noise, if it is not the one that the clustering goes by.
    pub column: Option<String>,
}

/// The noise of one event.
pub struct EventNoise {
    key: u64,
    threshold: Option<f64>,
}

/// The width of a cell's noise, and its mean.
#[derive(Clone, Copy)]
pub struct Noise {
    pub sigma: f32,
    pub offset: f32,
}

/// A number that depends on every bit of all the `words`, in their order.
pub fn mixed(words: impl IntoIterator<Item = u64>) -> u64 {
    words.into_iter().fold(0, |key, word| Xoshiro256PlusPlus::seed_from_u64(key ^ word).random())
}

/// A number between 0 and 1 that is neither, from random bits.
fn uniform(bits: u64) -> f64 {
    ((bits >> 12) as f64 + 0.5) / (1u64 << 52) as f64
}

/// The number of standard deviations above which this `tail` of a Gaussian lies. Our own functions give the same bits
/// on every machine.
fn deviations(tail: f64) -> f64 {
    (SQRT_2 * inverse_erfc(2.0 * tail.min(1.0 - tail))).copysign(0.5 - tail)
}

impl AddedNoise {
    /// The name of the column with the width.
    pub(super) fn column(&self) -> &str {
        self.column.as_deref().unwrap_or("noise")
    }

    /// The noise of an `event` whose hits are in these `cells`, by any numbers that tell them apart.
    pub(super) fn of_event(&self, event: u64, cells: impl Iterator<Item = u64>, energies: &[f32]) -> EventNoise {
        let hits = cells.zip(energies).map(|(cell, energy)| mixed([cell, energy.to_bits().into()]));
        EventNoise { key: mixed([self.seed, event, hits.fold(0, u64::wrapping_add)]), threshold: self.threshold }
    }
}

impl Noise {
    /// Such a cell gets no noise.
    pub fn is_masked(self) -> bool {
        !(self.sigma > 0.0 && self.sigma.is_finite())
    }

    /// The energy that lies so many standard deviations above the mean.
    pub fn at(self, deviations: f64) -> f32 {
        (f64::from(self.offset) + f64::from(self.sigma) * deviations) as f32
    }
}

impl EventNoise {
    /// The energy of a hit with its noise. Below the threshold it is that of an empty cell, which joins no cluster.
    pub fn added_to(&self, cell: u64, energy: f32, noise: Noise) -> f32 {
        // An energy that is not finite is left to be refused.
        if noise.is_masked() || !energy.is_finite() {
            return energy;
        }
        let total = f64::from(energy) / f64::from(noise.sigma) + deviations(uniform(mixed([self.key, cell])));
        noise.at(if self.threshold.is_none_or(|threshold| total > threshold) { total } else { 0.0 })
    }

    /// Those of so many `cells` whose noise alone is above the threshold, ascending, and by how many standard deviations
    /// it is off. The time goes by their number.
    pub fn alone(&self, cells: usize) -> impl Iterator<Item = (usize, f64)> {
        let chance = self.threshold.map_or(1.0, |threshold| 0.5 * erfc(threshold / SQRT_2));
        let mut random = Xoshiro256PlusPlus::seed_from_u64(self.key);
        let mut next = 0usize;
        std::iter::from_fn(move || {
            // The number of cells that fail before one passes has a geometric distribution.
            let failed = if chance < 1.0 { ln(uniform(random.random())) / ln(1.0 - chance) } else { 0.0 };
            let cell = Some(next.saturating_add(failed as usize)).filter(|&cell| cell < cells)?;
            next = cell + 1;
            Some((cell, deviations(chance * uniform(random.random()))))
        })
    }
}

#[test]
fn noise_is_gaussian_and_a_threshold_leaves_its_tail() {
    let drawn = |threshold| {
        let event = AddedNoise { seed: 1, threshold, column: None }.of_event(0, std::iter::empty(), &[]);
        Vec::from_iter(event.alone(100_000).map(|(_, deviations)| deviations))
    };
    let mean = |values: &[f64], power| values.iter().map(|value| value.powi(power)).sum::<f64>() / values.len() as f64;
    // Each bound is four standard errors.
    let all = drawn(None);
    assert!(all.len() == 100_000 && mean(&all, 1).abs() < 0.013 && (mean(&all, 2) - 1.0).abs() < 0.018);
    let tail = drawn(Some(2.0));
    assert!(tail.len().abs_diff(2275) < 190 && (mean(&tail, 1) - 2.373).abs() < 0.03);
    assert!(tail.iter().all(|&deviations| deviations > 2.0));
}
