//! The parameters of a run.

use ferreco_core::{GEV_PER_TESLA_CM, SetupError, check_range};
use serde::{Deserialize, Serialize};

use crate::FitConfig;

/// The unit of the lengths in a user's files. This crate itself works in cm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LengthUnit {
    /// Centimetres.
    Cm,
    /// Millimetres.
    Mm,
}

impl LengthUnit {
    /// Its name in options and metadata.
    pub fn name(self) -> &'static str {
        ["cm", "mm"][self as usize]
    }

    /// How many of it make a centimetre.
    pub fn per_cm(self) -> f64 {
        [1.0, 10.0][self as usize]
    }
}

/// How tracks are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Selection {
    /// By a helix fit.
    Fit,
    /// By CMS's tables of cuts, without its network.
    Cms,
    /// Not at all: the event lists the hits of each track, and they are only fitted.
    Given,
}

/// What can be written beside the tracks: a kind of intermediate object, or more about the tracks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Keep {
    /// Mini-doublets.
    Md,
    /// Line segments.
    Ls,
    /// Triplets.
    T3,
    /// Quintuplets.
    T5,
    /// Seeds above the momentum threshold.
    Pls,
    /// Seeds joined to triplets.
    Pt3,
    /// Seeds joined to quintuplets.
    Pt5,
    /// The covariance of each track's parameters.
    Covariance,
    /// Each track at its last hit.
    #[serde(rename = "last_state")]
    LastState,
    /// The unbiased residual of each hit.
    Residuals,
    /// Primary vertices.
    Vertices,
}

impl Keep {
    /// Every kind of intermediate object.
    pub const ALL: [Self; 7] = [Self::Md, Self::Ls, Self::T3, Self::T5, Self::Pls, Self::Pt3, Self::Pt5];

    /// Its name in options and columns.
    pub fn name(self) -> &'static str {
        ["md", "ls", "t3", "t5", "pls", "pt3", "pt5", "covariance", "last_state", "residuals", "vertices"]
            [self as usize]
    }

    /// The number of outer hits in one.
    pub fn hits(self) -> usize {
        [2, 4, 6, 10, 0, 6, 10].get(self as usize).copied().unwrap_or(0)
    }

    /// The kind of outer object that one is made of, and how many it has.
    pub fn parts(self) -> Option<(Self, usize)> {
        match self {
            Self::Ls => Some((Self::Md, 2)),
            Self::T3 => Some((Self::Ls, 2)),
            Self::T5 => Some((Self::T3, 2)),
            Self::Pt3 => Some((Self::T3, 1)),
            Self::Pt5 => Some((Self::T5, 1)),
            _ => None,
        }
    }
}

/// Every parameter of the track finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// How tracks are chosen.
    pub selection: Selection,
    /// The least transverse momentum to look for, in GeV.
    pub pt_min: f64,
    /// The intermediate objects to write.
    pub keep: Vec<Keep>,
    /// The magnetic field along z, of either sign. With a [`Tracker::field`](crate::Tracker::field), it is the nominal one
    /// that the searches for segments and seeds assume.
    pub field_tesla: f64,
    /// The unit of the tables that record none, and of the keys as a user writes them. The lengths here are in cm.
    pub length_unit: Option<LengthUnit>,
    /// The point from which `see_dxy` and `see_dz` are measured, unless an event has its own.
    pub beam_spot: [f64; 3],
    /// The standard deviations of the collision point in x, y and z.
    pub beam_size: [f64; 3],
    /// How far along z from the origin a track may point.
    pub luminous_half_length: f64,
    /// The radius of a cylinder round the beam line, such as a calorimeter's face, to which the tracks are extrapolated.
    pub target_radius: Option<f64>,
    /// The |z| of two such disks. With both, a track ends at whichever it meets first.
    pub target_z: Option<f64>,
    /// The values of `see_algo` to use; all of them if the list is empty.
    pub seed_algos: Vec<u32>,
    /// Under the `cms` selection, whether duplicates are removed among the seeds.
    pub clean_seeds: bool,
    /// Under the `cms` selection, whether a bare seed of three hits may be a candidate.
    pub three_hit_candidates: bool,
    /// Bounds on the work in dense regions.
    pub limits: Limits,
    /// The fit, and the selection by it.
    pub fit: FitConfig,
}

/// Bounds on the work in dense regions. Where a module or a seed would start more objects than it may, that number is
/// shared equally among its parents: each keeps its best, and at least one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    /// The mini-doublets of a module, shared among its anchor hits.
    pub md_per_module: u32,
    /// The segments that start in a module, shared among its mini-doublets.
    pub ls_per_module: u32,
    /// The triplets that start in a module, shared among its segments. Without it, the selection decides.
    pub t3_per_module: Option<u32>,
    /// The quintuplets that start in a module, shared among its triplets.
    pub t5_per_module: u32,
    /// The triplets that a seed is joined to, and its seeded quintuplets, which are shared among those.
    pub per_seed: u32,
    /// The most objects that any one parent may start, and the most seeds that look up the same modules.
    pub per_parent: u32,
    /// The most objects on one hit, or in one direction, that duplicate removal compares pair by pair.
    pub rivals: u32,
    /// The most hits of one neighbouring layer that a hit is paired with, in the search for seeds.
    pub seed_neighbours: u32,
    /// An event is refused if its modules hold more pairs of hits, one on each sensor. All later work grows with these.
    pub hit_pairs_per_event: u64,
    /// An event is refused if more of its seeds are kept.
    pub seeds_per_event: u32,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            selection: Selection::Fit,
            pt_min: 0.8,
            keep: Vec::new(),
            field_tesla: 3.8,
            length_unit: None,
            beam_spot: [0.0; 3],
            beam_size: [0.0015, 0.0015, 4.3],
            luminous_half_length: 15.0,
            target_radius: None,
            target_z: None,
            seed_algos: vec![4, 22],
            clean_seeds: true,
            three_hit_candidates: false,
            limits: Limits::default(),
            fit: FitConfig::default(),
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            md_per_module: 512,
            ls_per_module: 4096,
            t3_per_module: None,
            t5_per_module: 4096,
            per_seed: 4096,
            per_parent: 256,
            rivals: 1024,
            seed_neighbours: 1024,
            // In CMS, pile-up 200 gives up to 2.2 million pairs and 26,000 seeds, and the pairs go with its square.
            hit_pairs_per_event: 12_000_000,
            seeds_per_event: 500_000,
        }
    }
}

impl Config {
    /// Whether segments and triplets are made of all mini-doublets, for the selection or to be written. The `fit`
    /// selection needs only those that the seeded tracks leave free.
    pub(crate) fn needs_all_segments(&self) -> bool {
        self.needs_cms_stages() || self.keep.iter().any(|kind| matches!(kind, Keep::Ls | Keep::T3))
    }

    /// Whether quintuplets and their joins to seeds are made, for the selection or to be written.
    pub fn needs_cms_stages(&self) -> bool {
        self.selection == Selection::Cms
            || self.keep.iter().any(|kind| matches!(kind, Keep::T5 | Keep::Pt3 | Keep::Pt5))
    }

    /// The budget of a module's triplets. It is smaller where they are joined to quintuplets, whose number goes with
    /// its square.
    pub(crate) fn triplets_per_module(&self) -> u32 {
        self.limits.t3_per_module.unwrap_or(if self.selection == Selection::Cms { 8192 } else { 65_536 })
    }

    /// The curvature, in 1/cm, of a track of this transverse momentum.
    pub fn curvature_at(&self, pt: f64) -> f32 {
        (GEV_PER_TESLA_CM * self.field_tesla.abs() / pt) as f32
    }

    /// 1 or -1. The stages work in a positive field, and charges are multiplied by this on their way in and out.
    pub(crate) fn field_sign(&self) -> f32 {
        self.field_tesla.signum() as f32
    }

    /// Refuses values that make no sense, with a sentence that names the key.
    pub fn check(&self) -> Result<(), SetupError> {
        check_range("pt_min", self.pt_min, 0.1..=1000.0)?;
        let strengths = if self.field_tesla < 0.0 { -100.0..=-0.1 } else { 0.1..=100.0 };
        check_range("field_tesla", self.field_tesla, strengths)?;
        check_range("luminous_half_length", self.luminous_half_length, 0.0..=1000.0)?;
        self.target_radius.iter().try_for_each(|&value| check_range("target_radius", value, 0.1..=1e4))?;
        self.target_z.iter().try_for_each(|&value| check_range("target_z", value, 0.1..=1e4))?;
        self.beam_spot.iter().try_for_each(|&value| check_range("beam_spot", value, -100.0..=100.0))?;
        self.beam_size.iter().try_for_each(|&value| check_range("beam_size", value, 1e-6..=100.0))?;
        self.fit.ranges().into_iter().try_for_each(|(key, value, low, high)| check_range(key, value, low..=high))?;
        let limits = [
            ("limits.md_per_module", self.limits.md_per_module),
            ("limits.ls_per_module", self.limits.ls_per_module),
            ("limits.t3_per_module", self.triplets_per_module()),
            ("limits.t5_per_module", self.limits.t5_per_module),
            ("limits.per_seed", self.limits.per_seed),
            ("limits.per_parent", self.limits.per_parent),
            ("limits.rivals", self.limits.rivals),
            ("limits.seed_neighbours", self.limits.seed_neighbours),
        ];
        limits.into_iter().try_for_each(|(key, value)| check_range(key, value, 1..=10_000_000))?;
        let Some((key, _)) = self.unread_keys().into_iter().find(|&(_, changed)| changed) else { return Ok(()) };
        let other = if self.selection == Selection::Fit { "cms" } else { "fit" };
        Err(SetupError::Config(format!("`{key}` has no effect here: it belongs to the `{other}` selection")))
    }

    /// Each key that the selection does not read, and whether it differs from its default. The defaults must pass,
    /// since a result records every key.
    fn unread_keys(&self) -> Vec<(&'static str, bool)> {
        let default = Self::default();
        macro_rules! changed {
            ($($first:ident $(.$second:ident)?),*) => {
                vec![$((
                    concat!(stringify!($first) $(, ".", stringify!($second))?),
                    self.$first$(.$second)? != default.$first$(.$second)?,
                )),*]
            };
        }
        match self.selection {
            Selection::Fit if self.needs_cms_stages() => changed!(three_hit_candidates),
            Selection::Fit => changed!(three_hit_candidates, clean_seeds, limits.t5_per_module, limits.per_seed),
            Selection::Cms | Selection::Given => changed!(
                beam_size,
                fit.window_sigmas,
                fit.layer_efficiency,
                fit.most_holes,
                fit.seeded_evidence,
                fit.seedless_evidence,
                fit.bare_evidence,
                fit.far_search_limit,
                fit.most_shared,
                fit.duplicate_chi2,
                fit.hard_scatter
            ),
        }
    }
}
