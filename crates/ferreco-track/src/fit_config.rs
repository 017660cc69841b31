//! The parameters of the fit and of the selection by it.

use serde::{Deserialize, Serialize};

/// What the fit knows beyond the tracker's sensors, and what the `fit` selection asks of a track.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FitConfig {
    /// The resolution of a pixel hit, in cm: in azimuth, and along z in the barrel or along the radius on a disk.
    pub pixel_resolution: [f64; 2],
    /// The thickness of a pixel module, in radiation lengths.
    pub pixel_material: f64,
    /// The |z|, in cm, beyond which a pixel hit is on a disk.
    pub pixel_barrel_end: f64,
    /// Supports, cables and overlapping modules between a track's hits, in radiation lengths per cm of path.
    pub services_per_cm: f64,
    /// The material between the beam and a track's first hit, in radiation lengths per cm of path.
    pub inner_material_per_cm: f64,
    /// The mean loss by ionisation in one radiation length, in GeV.
    pub energy_loss: f64,
    /// The mass assumed, in GeV.
    pub mass: f64,
    /// The standard deviation, in cm, of the unknown shift of each sensor or module along each of its axes.
    pub alignment: f64,
    /// A measurement is tried if it is within so many standard deviations of a track's prediction. The square of
    /// this also bounds the chi-square of a triplet that starts a track.
    pub window_sigmas: f64,
    /// The chance that a track leaves a measurement in a layer that it crosses.
    pub layer_efficiency: f64,
    /// A track ends when it has missed more layers than this.
    pub most_holes: u32,
    /// The least log of the odds that the measurements after a seed are its own, rather than there by chance.
    pub seeded_evidence: f64,
    /// The same for a track without a seed.
    pub seedless_evidence: f64,
    /// The same for a seed with under three mini-doublets, from its own hits and those mini-doublets.
    pub bare_evidence: f64,
    /// Tracks from far off the beam are sought in events of up to so many measurements, where there are stacks.
    pub far_search_limit: u32,
    /// The largest share of a track's measurements that better tracks may also have.
    pub most_shared: f64,
    /// Two tracks are one particle if the chi-square of the differences of their parameters is below this.
    pub duplicate_chi2: f64,
    /// So are two that meet end to end, at an angle that a kick of less than this many GeV explains.
    pub hard_scatter: f64,
}

// The first five describe CMS's Phase-2 tracker as the simulation has it, and the next two a pion in silicon. The rest are tuned on
// the simulated samples of docs/track-fit.md.
impl Default for FitConfig {
    fn default() -> Self {
        Self {
            pixel_resolution: [0.001, 0.0018],
            pixel_material: 0.018,
            pixel_barrel_end: 22.5,
            services_per_cm: 5e-4,
            inner_material_per_cm: 3e-3,
            energy_loss: 0.048,
            mass: 0.139_57,
            alignment: 0.0,
            window_sigmas: 5.0,
            layer_efficiency: 0.95,
            most_holes: 2,
            seeded_evidence: 8.0,
            seedless_evidence: 12.0,
            bare_evidence: -4.0,
            far_search_limit: 10_000,
            most_shared: 0.34,
            duplicate_chi2: 50.0,
            hard_scatter: 0.3,
        }
    }
}

impl FitConfig {
    /// Each parameter with its key and its least and greatest value.
    pub(crate) fn ranges(&self) -> [(&'static str, f64, f64, f64); 18] {
        [
            ("fit.pixel_resolution", self.pixel_resolution[0], 1e-4, 1.0),
            ("fit.pixel_resolution", self.pixel_resolution[1], 1e-4, 1.0),
            ("fit.pixel_material", self.pixel_material, 0.0, 1.0),
            ("fit.pixel_barrel_end", self.pixel_barrel_end, 0.0, 1e4),
            ("fit.services_per_cm", self.services_per_cm, 0.0, 1.0),
            ("fit.inner_material_per_cm", self.inner_material_per_cm, 0.0, 1.0),
            ("fit.energy_loss", self.energy_loss, 0.0, 1.0),
            ("fit.mass", self.mass, 0.0, 10.0),
            ("fit.alignment", self.alignment, 0.0, 0.5),
            ("fit.window_sigmas", self.window_sigmas, 1.0, 20.0),
            ("fit.layer_efficiency", self.layer_efficiency, 0.0, 0.9999),
            ("fit.most_holes", self.most_holes.into(), 0.0, 100.0),
            ("fit.seeded_evidence", self.seeded_evidence, -1e3, 1e3),
            ("fit.seedless_evidence", self.seedless_evidence, -1e3, 1e3),
            ("fit.bare_evidence", self.bare_evidence, -1e3, 1e3),
            ("fit.most_shared", self.most_shared, 0.0, 0.99),
            ("fit.duplicate_chi2", self.duplicate_chi2, 0.0, 1e3),
            ("fit.hard_scatter", self.hard_scatter, 0.0, 10.0),
        ]
    }
}
