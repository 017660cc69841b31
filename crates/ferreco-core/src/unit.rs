use serde::{Deserialize, Serialize};

/// The unit of the energies in a detector's cell table, events and results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EnergyUnit {
    /// Megaelectronvolts.
    MeV,
    /// Gigaelectronvolts.
    GeV,
}

impl EnergyUnit {
    /// The unit that is written like this.
    pub fn named(name: &str) -> Option<Self> {
        [Self::MeV, Self::GeV].into_iter().find(|unit| unit.name() == name)
    }

    /// How it is written.
    pub fn name(self) -> &'static str {
        match self {
            Self::MeV => "MeV",
            Self::GeV => "GeV",
        }
    }

    /// How many of this unit make one `other`.
    pub fn per(self, other: Self) -> f64 {
        match (self, other) {
            (Self::MeV, Self::GeV) => 1e3,
            (Self::GeV, Self::MeV) => 1e-3,
            _ => 1.0,
        }
    }
}
