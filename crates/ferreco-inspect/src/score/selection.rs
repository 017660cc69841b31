//! Which particles and tracks are counted, and in which bins.

use serde::{Deserialize, Serialize};

use super::matching::TrackMatch;
use super::truth::Particle;
use ferreco::inspection::hit_names;
use ferreco::{Error, Result, Table};
use ferreco_core::check_range;
use ferreco_track::{HitNames, LengthUnit};

/// The reach of the outer tracker, within which the linked efficiencies are counted.
pub(super) const OUTER_TRACKER_ETA: f64 = 2.4;
/// Edges have three digits, which tell this many parts of any bin apart.
const FINEST: usize = 20;

/// What a match, a duplicate and a particle to find are. The events' columns decide it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Definitions {
    /// CMS's for Line Segment Tracking, for events with `ph2_*` columns.
    #[default]
    Cms,
    /// Those for tracks found from hits alone, for events with `hit_*` columns.
    Hits,
}

impl Definitions {
    pub(crate) fn of(events: &Table) -> Result<Self> {
        Ok(if hit_names(events)? == HitNames::CMS { Self::Cms } else { Self::Hits })
    }

    /// The columns with the positions of the hits that tracks list.
    pub(crate) fn position(self) -> [&'static str; 3] {
        if self == Self::Cms { HitNames::CMS.position } else { HitNames::ANY.position }
    }
}

/// What the user asks to count. A cut that is left out has the default of the events' [`Definitions`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cuts {
    /// Particles and tracks count above this transverse momentum, in GeV. The default is at least 1.1 times the finder's.
    pub pt_min: Option<f64>,
    /// Particles and tracks count below this |eta|.
    pub eta_max: Option<f64>,
    /// Particles count if they made this many hits.
    pub hits_min: Option<usize>,
    /// Particles count if they were made within this distance of the beam line, in cm.
    pub radius_max: f64,
    /// Particles count if they were made within this |z|, in cm.
    pub z_max: f64,
    /// The magnetic field, which turns a radius into a momentum. By default it is the one that the result records.
    pub field_tesla: Option<f64>,
    /// The unit of length of events and tracks that record none.
    pub length_unit: Option<LengthUnit>,
    /// Each bin of pT, eta and production radius is split into this many.
    pub finer: usize,
}

impl Default for Cuts {
    fn default() -> Self {
        Self {
            pt_min: None,
            eta_max: None,
            hits_min: None,
            radius_max: 2.5,
            z_max: 30.0,
            field_tesla: None,
            length_unit: None,
            finer: 1,
        }
    }
}

impl Cuts {
    /// `sought_from` is the `pt_min` of the track finder, if that is known.
    pub(super) fn selection(&self, definitions: Definitions, sought_from: Option<f64>) -> Result<Selection> {
        check_range("finer", self.finer, 1..=FINEST).map_err(Error::usage)?;
        let (pt_min, eta_max, hits_min) = if definitions == Definitions::Cms { (0.9, 4.5, 0) } else { (1.1, 3.0, 7) };
        // Near its threshold, a finder loses the particles whose momentum it measures too low.
        let pt_min = sought_from.map_or(pt_min, |least| f64::max(pt_min, (1100.0 * least).round() / 1000.0));
        let selection = Selection {
            definitions,
            pt_min: self.pt_min.unwrap_or(pt_min),
            eta_max: self.eta_max.unwrap_or(eta_max),
            hits_min: self.hits_min.unwrap_or(hits_min),
            radius_max: self.radius_max,
            z_max: self.z_max,
        };
        let limits = [selection.pt_min, selection.eta_max, self.radius_max, self.z_max];
        if limits.iter().all(|limit| *limit >= 0.0) && self.field_tesla.is_none_or(f64::is_normal) {
            return Ok(selection);
        }
        Err(Error::usage(format_args!("no cut may be negative, and the field may not be 0: {self:?}")))
    }
}

/// What a score counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Selection {
    /// The definitions that it follows.
    pub definitions: Definitions,
    /// See [`Cuts::pt_min`].
    pub pt_min: f64,
    /// See [`Cuts::eta_max`].
    pub eta_max: f64,
    /// See [`Cuts::hits_min`].
    pub hits_min: usize,
    /// See [`Cuts::radius_max`].
    pub radius_max: f64,
    /// See [`Cuts::z_max`].
    pub z_max: f64,
}

impl Selection {
    pub(super) fn is_cms(&self) -> bool {
        self.definitions == Definitions::Cms
    }

    /// Whether a track or particle is in range. A figure that is binned in a quantity does not cut on it.
    pub(super) fn accept(&self, pt: f64, eta: f64, binned: Option<Axis>) -> bool {
        (binned == Some(Axis::Pt) || pt > self.pt_min) && eta.abs() < self.eta_max
    }

    /// Whether a particle could be found, whichever collision it is of. A displaced one counts only by its radius.
    pub(super) fn is_findable(&self, particle: &Particle, binned: Option<Axis>) -> bool {
        let is_near_in_z = particle.z.abs() < self.z_max;
        let is_in_place = if particle.radius < self.radius_max {
            is_near_in_z
        } else {
            binned == Some(Axis::Radius) && (is_near_in_z || !self.is_cms())
        };
        let is_visible =
            particle.charge != 0.0 && particle.hits >= self.hits_min && (particle.is_in_time || !self.is_cms());
        is_visible && is_in_place && self.accept(particle.pt, particle.eta, binned)
    }

    /// Whether a particle counts towards the efficiency.
    pub(super) fn expect(&self, particle: &Particle, binned: Option<Axis>) -> bool {
        self.is_findable(particle, binned) && (particle.is_signal() || !self.is_cms())
    }

    /// Whether a track that matches a particle counts towards the resolutions.
    pub(super) fn measure(&self, track: &TrackMatch, particle: &Particle, binned: Option<Axis>) -> bool {
        match self.definitions {
            Definitions::Cms => self.accept(particle.pt, particle.eta, binned),
            Definitions::Hits => !track.is_duplicate && self.expect(particle, binned),
        }
    }
}

/// A quantity by which the figures are binned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// Transverse momentum, in GeV.
    Pt,
    /// |eta|.
    Eta,
    /// The particle's distance from the beam line where it was made, in cm.
    Radius,
    /// The particle's type.
    Particle,
}

const SPECIES: [(u32, &str); 5] = [(11, "electron"), (13, "muon"), (211, "pion"), (321, "kaon"), (2212, "proton")];

impl Axis {
    /// Every axis, in the order of the discriminants.
    pub const ALL: [Self; 4] = [Self::Pt, Self::Eta, Self::Radius, Self::Particle];

    /// Its name in reports.
    pub fn name(self) -> &'static str {
        ["pt", "eta", "production_radius", "particle"][self as usize]
    }

    /// The edges of its bins, with each of the usual ones split into `finer` parts. Those of pT have equal ratios.
    pub(super) fn edges(self, finer: usize) -> Vec<f64> {
        let usual = self.usual_edges();
        let inner = |low: f64, high: f64, part: usize| {
            let share = part as f64 / finer as f64;
            let edge = if self == Self::Pt { low * (high / low).powf(share) } else { low + (high - low) * share };
            format!("{edge:.2e}").parse().expect("a printed number can be read")
        };
        let mut edges = Vec::from_iter(usual.first().copied());
        for pair in usual.windows(2) {
            edges.extend(
                (1..finer).filter(|_| pair[1].is_finite()).map(|part| -> f64 { inner(pair[0], pair[1], part) }),
            );
            edges.push(pair[1]);
        }
        edges
    }

    fn usual_edges(self) -> &'static [f64] {
        match self {
            Self::Pt => &[0.3, 0.5, 0.7, 0.9, 1.2, 2.0, 5.0, 10.0, 20.0, 50.0, f64::INFINITY],
            Self::Eta => &[0.0, 0.8, 1.6, OUTER_TRACKER_ETA, 4.5],
            Self::Radius => &[0.0, 2.5, 5.0, 10.0, 20.0, 30.0, 40.0, 60.0],
            Self::Particle => &[],
        }
    }

    /// The names of the bins between these edges.
    pub(super) fn bins(self, edges: &[f64]) -> Vec<String> {
        match self {
            Self::Particle => SPECIES.iter().map(|&(_, name)| name).chain(["other"]).map(str::to_owned).collect(),
            _ => edges.windows(2).map(|edges| format!("{}-{}", edges[0], edges[1])).collect(),
        }
    }

    /// The bin of a track with this pT and eta, which matches this particle.
    pub(super) fn bin(self, edges: &[f64], pt: f64, eta: f64, particle: Option<&Particle>) -> Option<usize> {
        let value = match self {
            // A straight track belongs in the last bin.
            Self::Pt => pt.clamp(0.0, f64::MAX),
            Self::Eta => eta.abs(),
            Self::Radius => particle?.radius,
            Self::Particle => {
                let code = particle?.pdg_id.unsigned_abs();
                return Some(SPECIES.iter().take_while(|&&(known, _)| known != code).count());
            }
        };
        edges.windows(2).position(|edges| (edges[0]..edges[1]).contains(&value))
    }
}
