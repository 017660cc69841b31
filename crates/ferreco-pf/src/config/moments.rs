//! The moments of the clusters. Topological clustering has their formulas, and takes these clusters as given.

use ferreco_topo::Moment;
use ferreco_topo::config::{Face, Preset};
use serde::{Deserialize, Serialize};

use super::{Config, Keep};

/// The kinds of sampling that moments ask for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Samplings {
    /// Counted in `ENG_FRAC_EM`.
    pub electromagnetic: Vec<u16>,
    /// The samplings that make the calorimeter's face for `CENTER_LAMBDA`, in the order in which they are tried.
    pub face: Vec<Face>,
}

impl Config {
    /// The configuration under which topological clustering measures the clusters, if anything is asked of it.
    pub fn measuring(&self) -> Option<ferreco_topo::Config> {
        let keeps_all = self.keep.contains(&Keep::Moments);
        if !keeps_all && !self.sampling_values && self.moments.is_empty() {
            return None;
        }
        let mut config = Preset::Generic.config();
        config.energy_unit = self.energy_unit;
        config.split = false;
        config.moments = if keeps_all && self.moments.is_empty() { Moment::ALL } else { &self.moments }.to_vec();
        config.sampling_values = self.sampling_values || keeps_all;
        config.shape = self.shape.clone();
        config.samplings.electromagnetic.clone_from(&self.samplings.electromagnetic);
        config.samplings.face.clone_from(&self.samplings.face);
        Some(config)
    }
}
