//! From single particles to a model that has been checked.

use ferreco_core::math::double::ln;
use serde::{Deserialize, Serialize};

use crate::classifier::Classifier;
use crate::coverage::Coverage;
use crate::fit::fit;
use crate::model::Model;
use crate::report::{Report, judge};
use crate::shower::Shower;
use crate::statistics::Sample;

/// One event in so many is kept back.
const KEPT_BACK: u64 = 5;
/// 2^64 over the golden ratio. Its multiples spread evenly, also over every second or every fifth event.
const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
/// Of each kind. Ten are kept back then, and fewer could not show a calibration to be bad.
const FEWEST_PARTICLES: usize = 50;
/// Within a narrower range of true energies, as a factor, the best fit is a constant that ignores the measurement.
const LEAST_RANGE: f64 = 3.0;
/// A particle that shows less than its energy over this factor has missed the calorimeter or its threshold, and one
/// that shows more than that multiple is noise. No weight mends either, so they are not fitted.
const MOST_MISMATCH: f64 = 3.0;
/// Where a resolution's constant term equals the stochastic one: 3.5% against 50%, or 0.7% against 10%.
const CONSTANT_TERM_GEV: f64 = 200.0;

/// The two kinds of shower.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ShowerKind {
    /// That of a photon, an electron or a neutral pion.
    Electromagnetic,
    /// That of any other hadron.
    Hadronic,
}

impl ShowerKind {
    pub(crate) const ALL: [Self; 2] = [Self::Electromagnetic, Self::Hadronic];

    /// What makes such showers, in the plural.
    pub fn particles(self) -> &'static str {
        match self {
            Self::Electromagnetic => "photons and electrons",
            Self::Hadronic => "hadrons",
        }
    }
}

/// An event with one particle.
#[derive(Clone, Debug)]
pub struct Example {
    /// Its number, which decides whether it is kept back.
    pub event: u64,
    /// The particle's kind of shower.
    pub kind: ShowerKind,
    /// Its true energy, which is positive.
    pub energy: f64,
    /// Its clusters.
    pub showers: Vec<Shower>,
}

impl Example {
    pub(crate) fn raw_energy(&self) -> f64 {
        self.showers.iter().map(|shower| shower.energy).sum()
    }

    pub(crate) fn leading(&self) -> Option<&Shower> {
        self.showers.iter().max_by(|a, b| a.energy.total_cmp(&b.energy))
    }

    /// The resolution at its energy, over the stochastic term.
    pub(crate) fn expected_spread(&self) -> f64 {
        (self.energy * (1.0 + self.energy / CONSTANT_TERM_GEV)).sqrt()
    }

    fn is_kept_back(&self) -> bool {
        self.event.wrapping_mul(GOLDEN) < u64::MAX / KEPT_BACK
    }

    fn is_seen(&self) -> bool {
        (1.0 / MOST_MISMATCH..MOST_MISMATCH).contains(&(self.raw_energy() / self.energy))
    }
}

/// Why there is no calibration.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    /// There are too few particles of a kind.
    #[error("a calibration needs at least {FEWEST_PARTICLES} {}, but the events have {found}", .kind.particles())]
    TooFew {
        /// The kind.
        kind: ShowerKind,
        /// How many there are.
        found: usize,
    },
    /// Their energies are nearly all the same.
    #[error(
        "the true energies of the {} span less than a factor of {LEAST_RANGE}, so a fit would learn the energy and not \
         the calorimeter; simulate a range of energies",
        .0.particles()
    )]
    NarrowRange(ShowerKind),
    /// The clusters do not have anything like the particles' energies.
    #[error(
        "only {seen} of the {found} {} have clusters within a factor of {MOST_MISMATCH} of their true energy, and the \
         median ratio is {response:.2e}; check the units, the sampling fractions and the truth",
        .kind.particles()
    )]
    Unseen {
        /// The kind.
        kind: ShowerKind,
        /// How many there are.
        found: usize,
        /// How many of them have.
        seen: usize,
        /// The median of raw over true energy.
        response: f64,
    },
    /// The events that were kept back speak against it.
    #[error("the calibration is worse than none on the events that were kept back: {reason}")]
    Worse {
        /// In what way.
        reason: String,
        /// Their figures.
        report: Report,
    },
}

/// Refuses particles of a `kind` from which nothing can be learnt.
fn check(examples: &[Example], kind: ShowerKind) -> Result<(), Refusal> {
    let of_kind = examples.iter().filter(|example| example.kind == kind);
    let found = of_kind.clone().count();
    if found < FEWEST_PARTICLES {
        return Err(Refusal::TooFew { kind, found });
    }
    let energies = Sample::from_iter(of_kind.clone().map(|example| ln(example.energy)));
    if energies.quantile(0.98) - energies.quantile(0.02) < ln(LEAST_RANGE) {
        return Err(Refusal::NarrowRange(kind));
    }
    // Soft particles may well be lost, but not most of the harder half.
    let harder = of_kind.clone().filter(|example| ln(example.energy) >= energies.median());
    let are_most_seen = 2 * harder.clone().filter(|example| example.is_seen()).count() > harder.count();
    let seen = of_kind.clone().filter(|example| example.is_seen());
    let is_on_both_sides = [false, true].map(|side| seen.clone().any(|example| example.is_kept_back() == side));
    if !are_most_seen || is_on_both_sides.contains(&false) {
        let response = Sample::from_iter(of_kind.clone().map(|example| example.raw_energy() / example.energy)).median();
        return Err(Refusal::Unseen { kind, found, seen: seen.count(), response });
    }
    Ok(())
}

/// Fits a model to four in five of the `examples`, and reports on the others. It is not fitted again to all of them, so
/// the report is of this very model.
pub fn train(examples: &[Example]) -> Result<(Model, Report), Refusal> {
    ShowerKind::ALL.into_iter().try_for_each(|kind| check(examples, kind))?;
    let (kept_back, mut fitted): (Vec<_>, Vec<_>) = examples.iter().partition(|example| example.is_kept_back());
    fitted.retain(|example| example.is_seen());
    let classifier = Classifier::fit(&fitted);
    let model = Model { coverage: Coverage::of(&fitted), weights: fit(&fitted, &classifier), classifier };
    let (bins, reason) = judge(&model, &kept_back);
    let lost = examples.len() - fitted.len() - kept_back.len();
    let report = Report { fitted: fitted.len(), lost, kept_back: kept_back.len(), bins };
    match reason {
        Some(reason) => Err(Refusal::Worse { reason, report }),
        None => Ok((model, report)),
    }
}
