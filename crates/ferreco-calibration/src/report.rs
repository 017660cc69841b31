//! How a model does on the events that were kept back, and whether that is worse than no calibration.

use ferreco_core::math::double::{ln, ratio};
use serde::{Deserialize, Serialize};

use crate::model::Model;
use crate::statistics::{Sample, rounded};
use crate::training::{Example, ShowerKind};

/// A bin spans about this factor in energy, if each then has the `FEWEST_IN_A_BIN`.
const BIN_FACTOR: f64 = 2.5;
/// With so many, a resolution is known to a fifth of itself.
const FEWEST_IN_A_BIN: usize = 25;
/// One kind of particle may lose this share for the other's gain, since some showers cannot be told apart.
const TOLERATED_LOSS: f64 = 0.1;
/// A smaller loss, as a part of the true energy, is nothing beside the resolution of any real calorimeter.
const NEGLIGIBLE: f64 = 0.002;
/// A loss must also be this many standard errors to count.
const SIGNIFICANT: f64 = 2.0;

/// What became of the training events.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Report {
    /// How many were fitted.
    pub fitted: usize,
    /// How many were not, because their clusters had nothing like their energy.
    pub lost: usize,
    /// How many were kept back, lost ones included.
    pub kept_back: usize,
    /// The figures of those.
    pub bins: Vec<Bin>,
}

/// Particles of one kind in a range of true energy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bin {
    /// The kind.
    pub kind: ShowerKind,
    /// The lowest, the median and the highest energy.
    pub energy_gev: [f64; 3],
    /// The number of particles.
    pub particles: usize,
    /// Without the calibration.
    pub raw: Figures,
    /// With it.
    pub calibrated: Figures,
}

/// Of the summed energy of a particle's clusters, over its true energy.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Figures {
    /// The median.
    pub response: f64,
    /// Half the central 68.3%, over the median.
    pub resolution: f64,
}

impl Figures {
    fn of(ratios: Sample) -> Self {
        Self { response: rounded(ratios.median()), resolution: rounded(ratio(ratios.width(), ratios.median())) }
    }
}

/// How far each particle's energy is from where it should be, raw and calibrated.
#[derive(Default)]
struct Misses {
    each: Vec<[f64; 2]>,
    /// Their sum if every particle were missed by its whole energy.
    most: f64,
}

impl Misses {
    /// A miss is counted in expected resolutions, and up to the whole energy, so that no single event decides.
    fn add(&mut self, example: &Example, ratios: [f64; 2]) {
        let whole = example.energy / example.expected_spread();
        self.each.push(ratios.map(|ratio| (ratio - 1.0).abs().min(1.0) * whole));
        self.most += whole;
    }

    fn sum(&self, side: usize) -> f64 {
        self.each.iter().map(|misses| misses[side]).sum()
    }

    fn have_clearly_grown(&self) -> bool {
        let growth = self.sum(1) - self.sum(0);
        let deviations = self.each.iter().map(|[raw, calibrated]| calibrated - raw - growth / self.each.len() as f64);
        let error = deviations.map(|deviation| deviation * deviation).sum::<f64>().sqrt();
        growth > (TOLERATED_LOSS * self.sum(0)).max(NEGLIGIBLE * self.most).max(SIGNIFICANT * error)
    }
}

/// Cuts particles, in ascending order of energy, into bins of about equal numbers. Those of one energy stay together.
fn binned<'a, 'b>(mut rest: &'a [&'b Example]) -> Vec<&'a [&'b Example]> {
    let span = ln(rest[rest.len() - 1].energy / rest[0].energy);
    let size = (rest.len() / (span / ln(BIN_FACTOR)).round().max(1.0) as usize).max(FEWEST_IN_A_BIN);
    let mut bins = Vec::new();
    while !rest.is_empty() {
        let last = if rest.len() < size + size / 2 { rest.len() } else { size } - 1;
        let (bin, later) = rest.split_at(rest.partition_point(|example| example.energy <= rest[last].energy));
        bins.push(bin);
        rest = later;
    }
    bins
}

/// The figures of these `examples`, among which are both kinds, and the way in which they are worse than raw, if any.
pub(crate) fn judge(model: &Model, examples: &[&Example]) -> (Vec<Bin>, Option<String>) {
    let mut bins = Vec::new();
    let mut reason = None;
    let mut gain = 0.0;
    for kind in ShowerKind::ALL {
        let mut of_kind = Vec::from_iter(examples.iter().copied().filter(|example| example.kind == kind));
        of_kind.sort_by(|a, b| a.energy.total_cmp(&b.energy));
        let mut from_truth = Misses::default();
        let mut from_median = Misses::default();
        for bin in binned(&of_kind) {
            let ratios = Vec::from_iter(bin.iter().map(|example| {
                let calibrated = example.showers.iter().map(|shower| model.energy(shower)).sum();
                [example.raw_energy(), calibrated].map(|energy| energy / example.energy)
            }));
            let [raw, calibrated] = [0, 1].map(|side| Figures::of(ratios.iter().map(|both| both[side]).collect()));
            for (example, &both) in bin.iter().zip(&ratios) {
                from_truth.add(example, both);
                from_median.add(example, [ratio(both[0], raw.response), ratio(both[1], calibrated.response)]);
            }
            let energies = Sample::from_iter(bin.iter().map(|example| example.energy));
            let energy_gev = [0.0, 0.5, 1.0].map(|share| rounded(energies.quantile(share)));
            bins.push(Bin { kind, energy_gev, particles: bin.len(), raw, calibrated });
        }
        gain += from_truth.sum(0) - from_truth.sum(1);
        if from_truth.have_clearly_grown() {
            reason.get_or_insert(format!("it moves the {} further from their true energies", kind.particles()));
        } else if from_median.have_clearly_grown() {
            reason.get_or_insert(format!("it widens the resolution of the {}", kind.particles()));
        }
    }
    (bins, reason.or_else(|| (!(gain >= 0.0)).then(|| "it moves them further from their true energies".to_owned())))
}
