//! Every parameter of the algorithm. Energies are in MeV, whatever the unit of the data.

mod check;
pub(crate) mod moments;
pub(crate) mod parameters;
mod presets;

use ferreco_core::EnergyUnit;
use serde::{Deserialize, Serialize};

pub use moments::Moment;
pub use presets::ATLAS_SAMPLINGS;

/// The whole configuration. Start from [`Preset::config`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// Where the values that were not set came from.
    pub preset: Preset,
    /// The unit of the energies and the noise in the data.
    pub energy_unit: Option<EnergyUnit>,
    /// The cell table's column with the total noise; or with the electronic noise, if `pileup_noise` is set.
    pub noise: String,
    /// The cell table's column with the pile-up noise at a luminosity of 1.
    pub pileup_noise: Option<String>,
    /// The luminosity, in the unit that the pile-up noise refers to.
    pub luminosity: f64,
    /// How Tile cells use the two-Gaussian constants, if the cell table has them.
    pub two_gaussian: TwoGaussian,
    /// Whether a masked cell whose energy the trigger predicted counts as good in growing and splitting.
    pub predicted_cells_are_good: bool,
    /// Whether maxima, sharing and moments go by |E|.
    pub absolute_energy: bool,
    /// Whether clusters are split at their local maxima.
    pub split: bool,
    /// The moments to compute.
    pub moments: Vec<Moment>,
    /// Whether to give each cluster's energy and position in each sampling.
    pub sampling_values: bool,
    /// Further results to give.
    pub keep: Vec<Keep>,
    /// How clusters grow.
    pub growing: Growing,
    /// Which seeds are refused for their time.
    pub time_cut: TimeCut,
    /// Which late cells are pardoned, because cross-talk explains their time.
    pub crosstalk: Crosstalk,
    /// How clusters are split.
    pub splitting: Splitting,
    /// The constants in the moments.
    pub shape: Shape,
    /// What kind each sampling is.
    pub samplings: Samplings,
}

/// A named set of values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Preset {
    /// ATLAS's offline reconstruction.
    #[default]
    AtlasOffline,
    /// ATLAS's trigger: no time cut and no restricted cells.
    AtlasTrigger,
    /// Any calorimeter: no sampling is of a special kind.
    Generic,
}

/// How the electronic noise from two Gaussians combines with the pile-up noise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TwoGaussian {
    /// The constants are not used.
    Off,
    /// sqrt(a^2 + b^2 L).
    Quadrature,
    /// a + b L, as in ATLAS's tables of version 2.
    Linear,
}

/// A result that is given on request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Keep {
    /// The cells of each cluster before splitting.
    Grown,
    /// For each hit, the cluster that has most of it.
    Leading,
}

/// Which kinds of link make cells neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reach {
    /// Links within a layer.
    #[serde(rename = "all2D")]
    All2d,
    /// Those, and links to other samplings of the same calorimeter.
    #[serde(rename = "all3D")]
    All3d,
    /// Every link.
    #[serde(rename = "super3D")]
    Super3d,
}

/// The parameters of growing. Thresholds are on the significance, and strict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Growing {
    /// A cell above this starts a cluster.
    pub seed: f64,
    /// A cell above this brings in its neighbours.
    pub grow: f64,
    /// A cell above this may be brought in.
    pub border: f64,
    /// Whether `seed` applies to the absolute significance.
    pub seed_absolute: bool,
    /// Whether `grow` applies to the absolute significance.
    pub grow_absolute: bool,
    /// Whether `border` applies to the absolute significance.
    pub border_absolute: bool,
    /// The samplings in which seeds may lie; all, if absent.
    #[serde(default, deserialize_with = "ferreco_core::one_or_many")]
    pub seed_samplings: Option<Vec<u16>>,
    /// The links to follow.
    pub neighbours: Reach,
    /// Whether presampler cells bring in only the next sampling.
    pub restrict_presamplers: bool,
    /// Whether forward cells bring in only the next sampling.
    pub restrict_forward: bool,
    /// A cluster is kept if its transverse energy is above this.
    pub et_cut_mev: f64,
    /// Whether that cut applies to the absolute value.
    pub et_cut_absolute: bool,
}

/// The cut on the time of seeds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TimeCut {
    /// Whether there is a cut.
    pub enabled: bool,
    /// A cell is late from this |t| on.
    pub limit_ns: f64,
    /// Whether a late cell takes no part at all, instead of only not being a seed.
    pub drop_late: bool,
    /// Whether cells above `exempt_above` are never late.
    pub exempt_large: bool,
    /// The signed significance for `exempt_large`.
    pub exempt_above: f64,
}

/// Pardons for late cells beside a *donor*: a cell in time that has more than a ratio times their energy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Crosstalk {
    /// How far past the time limit a cell can be pardoned.
    pub extra_time_ns: f64,
    /// In the middle layer, the neighbours in phi are donors.
    pub em2: Pardon,
    /// The second neighbours in phi are donors too. This needs `em2`.
    pub em2_second: Pardon,
    /// In the middle layer, the neighbours in eta are donors.
    pub em_eta: Pardon,
    /// In the middle layer, all neighbours in the layer are donors.
    pub em_2d: Pardon,
    /// In the back layer, the neighbours in the previous sampling are donors.
    pub em3: Pardon,
}

/// One kind of donor.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pardon {
    /// Whether such donors pardon a late cell.
    pub enabled: bool,
    /// By what factor its energy must exceed the late cell's.
    pub ratio: f64,
}

/// The parameters of splitting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Splitting {
    /// The least energy of a maximum.
    pub min_energy_mev: f64,
    /// The least number of a maximum's neighbours in its cluster.
    pub min_neighbours: u32,
    /// Two maxima are one shower if they are less than this apart across the line from the origin, in units of the
    /// smaller spacing of their cells. A cell's spacing is its mean such distance from its neighbours in its sampling.
    pub separation: f64,
    /// The samplings whose maxima always count; all, if absent.
    #[serde(default, deserialize_with = "ferreco_core::one_or_many")]
    pub primary_samplings: Option<Vec<u16>>,
    /// The samplings whose maxima count unless a better one lies in front or behind.
    pub secondary_samplings: Vec<u16>,
    /// The links to follow.
    pub neighbours: Reach,
    /// Whether forward cells bring in only the next sampling while clusters regrow.
    pub restrict_forward: bool,
    /// Whether cells between two clusters are shared.
    pub share: bool,
    /// The distance over which a cluster's weight in a shared cell falls by a factor of e. Without it, that is the
    /// cell's spacing.
    pub shower_scale_mm: Option<f64>,
}

/// The constants in the moments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shape {
    /// The principal direction becomes the shower axis if it is nearer than this to the centre's direction.
    pub max_axis_angle_deg: f64,
    /// In `LATERAL`, a core cell is at least this far from the axis.
    /// Without it, that is the spacing of the finest sampling.
    pub min_lateral_mm: Option<f64>,
    /// In `LONGITUDINAL`, a core cell is at least this far behind the centre.
    /// Without it, that is 2.5 such spacings.
    pub min_longitudinal_mm: Option<f64>,
    /// A liquid-argon quality above this is bad.
    pub bad_quality: u16,
    /// A high-voltage correction further than this from 1 is large.
    pub hv_tolerance: f64,
    /// The calorimeter's face for `CENTER_LAMBDA`, in the directions in which `samplings.face` has no cell.
    pub face: Surface,
}

/// The inner surface of a calorimeter: a barrel, two endcaps, or both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Surface {
    /// The barrel's least distance from the beam.
    pub radius_mm: Option<f64>,
    /// The number of its flat sides. Without it, it is round.
    pub staves: Option<u16>,
    /// The azimuth of the middle of one of them, if that is not 0.
    pub phi: Option<f64>,
    /// The |z| of the endcaps.
    pub z_mm: Option<f64>,
}

/// What kind each sampling is. A sampling may be of several kinds, or of none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Samplings {
    /// Switched off: growing treats their cells as missing.
    pub off: Vec<u16>,
    /// Read out with the provenance and quality of ATLAS's liquid-argon cells.
    pub liquid_argon: Vec<u16>,
    /// Read out through two tubes, like ATLAS's Tile cells.
    pub tile: Vec<u16>,
    /// Presamplers, whose times are not used.
    pub presampler: Vec<u16>,
    /// Counted in `ENG_FRAC_EM`.
    pub electromagnetic: Vec<u16>,
    /// The cells that `restrict_forward` concerns.
    pub forward: Vec<Region>,
    /// The middle layer, for cross-talk.
    pub em_middle: Vec<Region>,
    /// The back layer, for cross-talk.
    pub em_back: Vec<Region>,
    /// The cells counted in `ncell_inner_wheel`.
    pub inner_wheel: Vec<Region>,
    /// The samplings that make the calorimeter's face for `CENTER_LAMBDA`, in the order in which they are tried.
    pub face: Vec<Face>,
}

/// The cells of some samplings, within strict bounds on |eta|.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Region {
    /// The numbers of the samplings.
    pub samplings: Vec<u16>,
    /// The lower bound, if any.
    pub eta_above: Option<f64>,
    /// The upper bound, if any.
    pub eta_below: Option<f64>,
}

impl Region {
    pub(crate) fn any_contains(regions: &[Self], sampling: u16, eta: f32) -> bool {
        let eta = f64::from(eta.abs());
        regions.iter().any(|region| {
            region.samplings.contains(&sampling)
                && region.eta_above.is_none_or(|bound| eta > bound)
                && region.eta_below.is_none_or(|bound| eta < bound)
        })
    }
}

/// One sampling of the calorimeter's face.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Face {
    /// The number of the sampling.
    pub sampling: u16,
    /// How its cells are arranged.
    pub form: Form,
}

/// The form of a sampling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    /// A cylinder of cells that are boxes in eta and phi.
    Barrel,
    /// Two disks of such cells.
    Endcap,
    /// Two disks of cells of any shape; a direction belongs to the nearest one.
    IrregularEndcap,
}
