//! What counts in a score of clusters, and its bins.

use ferreco::inspection::TruthOptions;
use ferreco::{EnergyUnit, Error, Result};
use ferreco_core::check_range;
use serde::{Deserialize, Serialize};

/// The choices in a score of clusters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    /// Particles and clusters count from this energy, in GeV.
    pub energy_min: f64,
    /// The edges of the bins in true energy, in GeV. The last bin along each axis has no end.
    pub energy_bins: Vec<f64>,
    /// Those in |eta|.
    pub eta_bins: Vec<f64>,
    /// Those in the distance to the nearest other particle, in mm.
    pub distance_bins: Vec<f64>,
    /// The angles of `ENG_CALIB_OUT_L`, `_M` and `_T`, in radians.
    pub out_angles: [f64; 3],
    /// The unit of tables that record none.
    pub energy_unit: Option<EnergyUnit>,
    /// EDM4hep's collection of particles.
    pub particles: String,
    /// Its collections of simulated hits, if those that were clustered are digitised ones.
    pub sim_hits: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        let TruthOptions { particles, sim_hits } = TruthOptions::default();
        // The edges avoid the round numbers at which particles are simulated.
        Self {
            energy_min: 0.5,
            energy_bins: vec![0.0, 0.7, 1.4, 3.5, 7.0, 14.0, 35.0, 70.0, 140.0, 350.0, 700.0],
            eta_bins: vec![0.0, 0.4, 0.8, 1.2, 1.6, 2.0, 2.4, 3.2, 4.0],
            distance_bins: vec![0.0, 12.0, 17.0, 24.0, 35.0, 52.0, 75.0, 120.0, 170.0, 240.0, 350.0, 520.0, 750.0],
            out_angles: [1.0, 0.5, 0.3],
            energy_unit: None,
            particles,
            sim_hits,
        }
    }
}

/// A quantity that figures are binned in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// The true energy.
    Energy,
    /// The true |eta|.
    Eta,
    /// The distance to the nearest other particle.
    Distance,
}

impl Axis {
    /// All of them.
    pub const ALL: [Self; 3] = [Self::Energy, Self::Eta, Self::Distance];

    /// Its name in options and reports.
    pub fn name(self) -> &'static str {
        ["energy", "eta", "distance"][self as usize]
    }
}

impl Options {
    pub(super) fn truth(&self) -> TruthOptions {
        TruthOptions { particles: self.particles.clone(), sim_hits: self.sim_hits.clone() }
    }

    pub(super) fn edges(&self, axis: Axis) -> &[f64] {
        [&self.energy_bins, &self.eta_bins, &self.distance_bins][axis as usize]
    }

    /// The bin of a value, unless it is below the first.
    pub(super) fn bin(&self, axis: Axis, value: f64) -> Option<usize> {
        self.edges(axis).partition_point(|&edge| edge <= value).checked_sub(1)
    }

    /// Such as "3.5-7", or "700-" for the last.
    pub(super) fn label(&self, axis: Axis, bin: usize) -> String {
        let edges = self.edges(axis);
        format!("{}-{}", edges[bin], edges.get(bin + 1).map(f64::to_string).unwrap_or_default())
    }

    pub(super) fn check(&self) -> Result<()> {
        check_range("energy_min", self.energy_min, 0.0..=1e9)?;
        for angle in self.out_angles {
            check_range("out_angles", angle, 0.0..=std::f64::consts::PI)?;
        }
        let ascends = |edges: &[f64]| {
            edges.first().is_some_and(|&first| first >= 0.0)
                && edges.iter().all(|edge| edge.is_finite())
                && edges.is_sorted_by(|a, b| a < b)
        };
        match Axis::ALL.into_iter().find(|&axis| !ascends(self.edges(axis))) {
            Some(axis) => {
                Err(Error::usage(format_args!("the edges of `{}_bins` must ascend from 0 or more", axis.name())))
            }
            None => Ok(()),
        }
    }
}
