//! Every parameter of the algorithm. Lengths are in mm, times in ns, and energies in GeV whatever the input's unit.

mod check;
mod moments;
mod presets;

pub(crate) use check::{SHOWER_WIDTHS, THRESHOLDS};
use ferreco_core::EnergyUnit;
use ferreco_core::prelude::*;
use ferreco_topo::Moment;
pub use moments::Samplings;
pub use presets::Preset;
use serde::{Deserialize, Serialize};

/// The most neighbours of one cell. It is a chosen limit on the work for one hit; a regular grid needs 8 or 26.
pub(crate) const MOST_NEIGHBOURS: usize = 1024;

/// The whole configuration. [`Preset::config`] gives one to start from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The preset that the other values started from.
    pub preset: Preset,
    /// The unit of the energies in the cell table, the events and the result.
    pub energy_unit: Option<EnergyUnit>,
    /// The most passes of energy sharing.
    pub max_passes: u32,
    /// Whether to merge the clusters of one shower: by `merging` if that has a `least_spread`, and else by `linking`.
    pub merge_depths: bool,
    /// Whether to move positions from the cells' front faces to the depth of the shower. It needs the cells' axes.
    pub correct_depth: bool,
    /// What to write besides the clusters.
    pub keep: Vec<Keep>,
    /// The moments to compute. If there are none, [`Keep::Moments`] gives all that the input allows.
    pub moments: Vec<Moment>,
    /// Whether to give each cluster's energy and position in each sampling.
    pub sampling_values: bool,
    /// The neighbours that a seed must not be below.
    pub seed_neighbours: Neighbours,
    /// The neighbours that join a topo-cluster.
    pub topo_neighbours: Neighbours,
    /// The neighbours of a seed that enter its position when its topo-cluster has other seeds too.
    pub position_neighbours: Neighbours,
    /// The Gaussian's width. Without it, each depth takes half of the typical distance between its neighbours.
    pub shower_width: Option<f32>,
    /// The fit that shares energy.
    pub sharing: Sharing,
    /// The cuts of `merge_depths` in units of the cells.
    pub linking: Linking,
    /// CMS's cuts of `merge_depths`, in η and φ.
    pub merging: Merging,
    /// The constants of `correct_depth`.
    pub depth_correction: DepthCorrection,
    /// Thresholds as multiples of each cell's noise. They are the alternative to `barrel` and `endcap`.
    pub noise_multiples: Option<Thresholds>,
    /// The cells of the barrel.
    pub barrel: Option<Region>,
    /// The cells of the endcaps.
    pub endcap: Option<Region>,
    /// The constants in the moments.
    pub shape: ferreco_topo::config::Shape,
    /// The kinds of sampling in the moments.
    pub samplings: Samplings,
}

/// An extra output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Keep {
    /// For each input hit, the cluster that holds its largest fraction.
    Leading,
    /// The moments of each cluster, and its values in each sampling.
    Moments,
}

/// A part of a cell's list of neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Neighbours {
    /// The first four, which share a side with the cell.
    Sides,
    /// The whole list.
    All,
}

impl Neighbours {
    /// The most entries that it takes from the start of the list.
    pub(crate) fn most(self) -> usize {
        match self {
            Self::Sides => 4,
            Self::All => MOST_NEIGHBOURS,
        }
    }
}

/// Each threshold as a list by depth, from depth 1. The last value also serves all deeper cells.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Thresholds {
    /// The least energy of a hit.
    pub threshold: Vec<f64>,
    /// The least energy of a seed.
    pub seed_threshold: Vec<f64>,
    /// The least energy with which a hit joins a topo-cluster, if it is not `threshold`.
    #[serde(default, deserialize_with = "ferreco_core::one_or_many")]
    pub gathering_threshold: Option<Vec<f64>>,
    /// The unit of [`Sharing::least_total`], if it is not `threshold`.
    #[serde(default, deserialize_with = "ferreco_core::one_or_many")]
    pub sharing_scale: Option<Vec<f64>>,
    /// The energy above which a cell has weight in a position, if it is not `threshold`.
    #[serde(default, deserialize_with = "ferreco_core::one_or_many")]
    pub position_scale: Option<Vec<f64>>,
}

/// The cells with one value in the cell table's `layer` column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Region {
    /// The value in the `layer` column.
    pub layer: u8,
    /// The least transverse energy of a seed.
    pub seed_et: f64,
    /// The least transverse energy with which a hit joins a topo-cluster.
    pub gathering_et: f64,
    /// The thresholds, in GeV.
    pub thresholds: Thresholds,
    /// Times are weighted by this resolution, or without it by the square of the energy.
    pub time_resolution: Option<TimeResolution>,
}

/// The resolution of a hit's time, as a function of its energy E.
#[rule(device)]
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TimeResolution {
    /// Below this energy the resolution is `low_noise / E + low_correction / E²`.
    pub low_energy: f32,
    /// The term in 1 / E at low energy.
    pub low_noise: f32,
    /// The term in 1 / E² at low energy.
    pub low_correction: f32,
    /// Elsewhere it is `noise / min(E, high_energy)` and `constant`, added in quadrature.
    pub noise: f32,
    /// The constant term.
    pub constant: f32,
    /// Above this energy the resolution improves no further.
    pub high_energy: f32,
    /// It is never worse than this.
    pub worst: f32,
}

/// The constants of the fit.
#[rule(device)]
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sharing {
    /// The fit stops when no cluster moves further in (η, φ) than this, times the square of the number of other seeds.
    pub tolerance: f32,
    /// A hit belongs to no cluster unless its shower weights add up to more than this times its sharing scale.
    pub least_total: f32,
    /// Fractions up to this are left out of the result.
    pub least_fraction: f32,
    /// Fractions below this do not enter a position.
    pub least_position_fraction: f32,
    /// A cluster whose position weights add up to less than this stays on its seed.
    pub least_position_weight: f32,
    /// A cluster takes nothing of a hit that is this many shower widths away, but for `sole_fraction`.
    pub max_distance: f32,
    /// A fraction above this is kept even beyond `max_distance`.
    pub sole_fraction: f32,
    /// Whether a seed is shared like any other hit.
    pub share_seeds: bool,
}

/// When clusters count as one shower. Distances are across the line from the origin, in *spacings*: a cell's spacing is
/// its mean such distance from its neighbours, or twice the `shower_width` if that is stated.
#[rule(device)]
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Linking {
    /// How far a shower's core may move from one layer's cluster to another's.
    pub distance: f32,
    /// How many times further such clusters may be apart in depth.
    pub elongation: f32,
    /// How far from a shower a fragment of 1 GeV may lie. For other energies it is divided by their root.
    pub fragment_distance: f32,
    /// How far any fragment may lie.
    pub max_fragment_distance: f32,
    /// How many times further a fragment may lie in depth.
    pub fragment_elongation: f32,
    /// A core of fewer clusters than this gathers fragments from a smaller area, in proportion.
    pub resolved_clusters: u32,
}

/// When two clusters count as one shower in CMS.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Merging {
    /// The least spread of a cluster, in η and in φ. It depends on the cells, so without it these cuts are not used.
    pub least_spread: Option<f32>,
    /// The least difference in depth.
    pub least_depth_gap: f32,
    /// The greatest distance in η, in units of the combined spread.
    pub eta_sigmas: f32,
    /// The same in φ.
    pub phi_sigmas: f32,
}

/// A shower of energy E peaks `radiation_length * (t0 + ln E)` behind the front faces.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DepthCorrection {
    /// The radiation length of the crystals.
    pub radiation_length: f32,
    /// A cell's weight is this plus the logarithm of its part of the cluster's energy.
    pub weight_offset: f32,
    /// `t0`, except in the endcaps.
    pub barrel_t0: f32,
    /// `t0` in the endcaps.
    pub endcap_t0: f32,
    /// `t0` behind the preshower.
    pub preshower_t0: f32,
    /// The range of |η| that the preshower covers.
    pub preshower_eta: [f32; 2],
}

impl Config {
    /// The barrel and the endcaps, as far as they are given.
    pub fn regions(&self) -> impl Iterator<Item = &Region> {
        self.barrel.iter().chain(&self.endcap)
    }

    /// Whether every hit's time has a known resolution, so that a cluster's time has an error.
    pub fn has_time_error(&self) -> bool {
        self.noise_multiples.is_none() && self.regions().all(|region| region.time_resolution.is_some())
    }

    /// Whether clusters are merged by `linking`.
    pub fn links_showers(&self) -> bool {
        self.merge_depths && self.merging.least_spread.is_none()
    }

    /// Whether anything depends on the depths of the cells.
    pub fn needs_depths(&self) -> bool {
        let by_depth = |region: &Region| region.thresholds.lists().into_iter().flatten().any(|list| list.len() > 1);
        self.merge_depths || self.noise_multiples.is_some() || self.regions().any(by_depth)
    }
}

impl Thresholds {
    pub(crate) const NAMES: [&'static str; 5] =
        ["threshold", "seed_threshold", "gathering_threshold", "sharing_scale", "position_scale"];

    /// In the order of [`Self::NAMES`].
    pub(crate) fn lists(&self) -> [Option<&Vec<f64>>; 5] {
        let Self { threshold, seed_threshold, gathering_threshold: gathering, sharing_scale, position_scale } = self;
        [Some(threshold), Some(seed_threshold), gathering.as_ref(), sharing_scale.as_ref(), position_scale.as_ref()]
    }
}
