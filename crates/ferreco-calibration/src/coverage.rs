//! The energies and directions that the training covered.

use serde::{Deserialize, Serialize};

use crate::shower::Shower;
use crate::statistics::{Sample, rounded};
use crate::training::Example;

/// The lower ends of the bands of raw energy, in GeV. Fragments lie further out than the showers that they come from.
const BANDS: [f64; 5] = [0.0, 0.3, 3.0, 30.0, 300.0];
/// How far beyond the outermost training shower one may lie: about a cell of a hadronic calorimeter.
const ETA_MARGIN: f64 = 0.1;
/// The same in energy, as a factor: about the resolution.
const ENERGY_MARGIN: f64 = 1.1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Coverage {
    /// The highest raw energy.
    up_to_gev: f64,
    bands: Vec<Band>,
}

/// The range in |eta| of the showers above an energy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Band {
    above_gev: f64,
    eta: [f64; 2],
}

impl Coverage {
    pub fn of(examples: &[&Example]) -> Self {
        let showers = examples.iter().flat_map(|example| &example.showers);
        let most = showers.clone().map(|shower| shower.energy).fold(0.0, f64::max);
        // The highest band is not to rest on the few showers at the end of the spectrum.
        let bands = BANDS.into_iter().filter(|&above| 3.0 * above < most).map(|above_gev| {
            let etas = showers.clone().filter(|shower| shower.energy > above_gev).map(Shower::abs_eta);
            let [low, high] = Sample::from_iter(etas).range();
            Band { above_gev, eta: [(low - ETA_MARGIN).max(0.0), high + ETA_MARGIN].map(rounded) }
        });
        Self { up_to_gev: rounded(ENERGY_MARGIN * most), bands: bands.collect() }
    }

    pub fn includes(&self, shower: &Shower) -> bool {
        let energy = shower.energy.abs();
        let band = self.bands.iter().rfind(|band| energy >= band.above_gev);
        energy <= self.up_to_gev && band.is_some_and(|band| (band.eta[0]..=band.eta[1]).contains(&shower.abs_eta()))
    }
}
