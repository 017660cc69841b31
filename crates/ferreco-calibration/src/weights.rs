//! The tables of weights, and how a deposit's weight is read from them.

use serde::{Deserialize, Serialize};

use crate::knots::{Between, Knots};
use crate::shower::{Deposit, Shower, ln_abs};

/// No cell counts for less, however far a table is from its data.
const LEAST_WEIGHT: f64 = 0.1;
/// The part of a section's layers that stands for what leaves at its back: some 0.3 interaction lengths of a hadronic
/// calorimeter. It is at least the last layer.
const BACK: f64 = 0.05;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Weights {
    /// In the logarithm of the cluster's raw energy.
    pub energy_knots: Knots,
    /// In its |eta|.
    pub eta_knots: Knots,
    pub sections: Vec<Section>,
}

/// The weights in one section. Each kind of shower has a table, and one by |eta| that is added to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Section {
    pub first_sampling: u16,
    /// The deepest layer that the training reached.
    pub last_layer: u16,
    /// What a hadron's weight gains in that layer, for the energy that leaks out behind it. By energy.
    pub leakage: Vec<f64>,
    pub density_knots: Knots,
    /// Added for either kind of shower.
    pub by_density: Vec<f64>,
    /// By density, and then by energy.
    pub hadronic: Vec<Vec<f64>>,
    pub hadronic_by_eta: Vec<f64>,
    /// By energy.
    pub electromagnetic: Vec<f64>,
    pub electromagnetic_by_eta: Vec<f64>,
}

/// One number in the tables of a section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Entry {
    Hadronic { density: usize, energy: usize },
    HadronicByEta(usize),
    Leakage { energy: usize },
    ByDensity(usize),
    Electromagnetic { energy: usize },
    ElectromagneticByEta(usize),
}

/// Where a shower stands in the tables.
pub(crate) struct Place {
    em_probability: f64,
    energy: Between,
    eta: Between,
}

impl Section {
    /// Tables that change nothing.
    pub fn neutral(
        first_sampling: u16,
        last_layer: u16,
        density_knots: Knots,
        energy_knots: &Knots,
        eta_knots: &Knots,
    ) -> Self {
        Self {
            first_sampling,
            last_layer,
            leakage: vec![0.0; energy_knots.count()],
            by_density: vec![0.0; density_knots.count()],
            hadronic: vec![vec![1.0; energy_knots.count()]; density_knots.count()],
            hadronic_by_eta: vec![0.0; eta_knots.count()],
            electromagnetic: vec![1.0; energy_knots.count()],
            electromagnetic_by_eta: vec![0.0; eta_knots.count()],
            density_knots,
        }
    }

    /// Every number in the tables.
    pub fn entries_mut(&mut self) -> impl Iterator<Item = (Entry, &mut f64)> {
        fn each(values: &mut [f64], entry: impl Fn(usize) -> Entry) -> impl Iterator<Item = (Entry, &mut f64)> {
            (0..).map(entry).zip(values)
        }
        let by_density = self.hadronic.iter_mut().enumerate();
        by_density
            .flat_map(|(density, values)| each(values, move |energy| Entry::Hadronic { density, energy }))
            .chain(each(&mut self.hadronic_by_eta, Entry::HadronicByEta))
            .chain(each(&mut self.leakage, |energy| Entry::Leakage { energy }))
            .chain(each(&mut self.by_density, Entry::ByDensity))
            .chain(each(&mut self.electromagnetic, |energy| Entry::Electromagnetic { energy }))
            .chain(each(&mut self.electromagnetic_by_eta, Entry::ElectromagneticByEta))
    }

    #[inline(always)]
    fn value(&self, entry: Entry) -> f64 {
        match entry {
            Entry::Hadronic { density, energy } => self.hadronic[density][energy],
            Entry::HadronicByEta(eta) => self.hadronic_by_eta[eta],
            Entry::Leakage { energy } => self.leakage[energy],
            Entry::ByDensity(density) => self.by_density[density],
            Entry::Electromagnetic { energy } => self.electromagnetic[energy],
            Entry::ElectromagneticByEta(eta) => self.electromagnetic_by_eta[eta],
        }
    }

    /// Tells `term` of each entry that goes into the weight of a `deposit`, and of its coefficient.
    #[inline(always)]
    pub fn terms(&self, place: &Place, deposit: &Deposit, mut term: impl FnMut(Entry, f64)) {
        let hadronic = 1.0 - place.em_probability;
        let densities = self.density_knots.between(deposit.density);
        let layers_left = f64::from(self.last_layer.saturating_sub(deposit.layer));
        let nearness = 1.0 - layers_left / (BACK * f64::from(self.last_layer)).max(1.0);
        if self.last_layer > 0 && nearness > 0.0 {
            place
                .energy
                .into_iter()
                .for_each(|(energy, share)| term(Entry::Leakage { energy }, hadronic * nearness * share));
        }
        densities.into_iter().for_each(|(density, share)| term(Entry::ByDensity(density), share));
        for (energy, share) in place.energy {
            term(Entry::Electromagnetic { energy }, place.em_probability * share);
            for (density, part) in densities {
                term(Entry::Hadronic { density, energy }, hadronic * share * part);
            }
        }
        for (eta, share) in place.eta {
            term(Entry::ElectromagneticByEta(eta), place.em_probability * share);
            term(Entry::HadronicByEta(eta), hadronic * share);
        }
    }
}

impl Weights {
    pub fn place(&self, shower: &Shower, em_probability: f64) -> Place {
        let energy = self.energy_knots.between(ln_abs(shower.energy));
        Place { em_probability, energy, eta: self.eta_knots.between(shower.abs_eta()) }
    }

    /// The index of a section, unless no training shower reached it.
    pub fn find(&self, first_sampling: u16) -> Option<usize> {
        self.sections.binary_search_by_key(&first_sampling, |section| section.first_sampling).ok()
    }

    pub fn of(&self, place: &Place, deposit: &Deposit) -> f64 {
        let Some(section) = self.find(deposit.section).map(|index| &self.sections[index]) else { return 1.0 };
        let mut weight = 0.0;
        section.terms(place, deposit, |entry, coefficient| weight += coefficient * section.value(entry));
        weight.max(LEAST_WEIGHT)
    }

    /// Whether numbers from a file make whole tables.
    pub fn is_sound(&self) -> bool {
        let fits = |values: &Vec<f64>, knots: &Knots| {
            values.len() == knots.count() && values.iter().all(|value| value.abs() < 1e6)
        };
        let is_whole = |section: &Section| {
            fits(&section.leakage, &self.energy_knots)
                && fits(&section.by_density, &section.density_knots)
                && section.hadronic.len() == section.density_knots.count()
                && section.hadronic.iter().chain([&section.electromagnetic]).all(|row| fits(row, &self.energy_knots))
                && fits(&section.hadronic_by_eta, &self.eta_knots)
                && fits(&section.electromagnetic_by_eta, &self.eta_knots)
        };
        self.sections.is_sorted_by(|a, b| a.first_sampling < b.first_sampling) && self.sections.iter().all(is_whole)
    }
}
