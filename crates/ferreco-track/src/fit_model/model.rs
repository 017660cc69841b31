//! The configuration in the form that rules can take.

use ferreco_core::math::ln;
use ferreco_core::prelude::*;

use super::MagneticField;
use crate::Config;
use crate::geometry::FieldGrid;

/// A tracker of this many layers asks a track from hits for the whole `seedless_evidence`. A shallower one asks for less, in
/// proportion to the layers after the second, which are those that test a track.
const FULL_DEPTH: usize = 7;

/// The field, the beam, and the numbers of [`FitConfig`](crate::FitConfig), which describes those of the same name.
#[rule(pod)]
pub struct Model {
    pub field: MagneticField,
    /// That of the field map, if there is one.
    pub grid: FieldGrid,
    /// That of a track of `pt_min`.
    pub most_curvature: f32,
    /// The variance of the collision point across the beam.
    pub beam_variance: f32,
    pub pixel_sigma_u: f32,
    pub pixel_sigma_v: f32,
    pub pixel_material: f32,
    pub pixel_barrel_end: f32,
    pub services_per_cm: f32,
    pub inner_material_per_cm: f32,
    pub energy_loss: f32,
    pub mass: f32,
    pub alignment_variance: f32,
    pub window_sigmas: f32,
    /// The log of the chance that a track leaves no measurement in a layer that it crosses.
    pub hole_evidence: f32,
    pub most_holes: u32,
    pub seeded_evidence: f32,
    pub seedless_evidence: f32,
    /// The same for a track from a triplet of hits.
    pub hits_evidence: f32,
    pub bare_evidence: f32,
    pub most_shared: f32,
    pub duplicate_chi2: f32,
    pub hard_scatter: f32,
}

impl Model {
    /// For a tracker whose particles usually cross `depth` layers.
    pub fn new(config: &Config, grid: FieldGrid, depth: usize) -> Self {
        let fit = config.fit;
        Self {
            field: MagneticField { curvature_at_1_gev: config.curvature_at(1.0) },
            grid,
            most_curvature: config.curvature_at(config.pt_min),
            beam_variance: (config.beam_size[0] * config.beam_size[1]) as f32,
            pixel_sigma_u: fit.pixel_resolution[0] as f32,
            pixel_sigma_v: fit.pixel_resolution[1] as f32,
            pixel_material: fit.pixel_material as f32,
            pixel_barrel_end: fit.pixel_barrel_end as f32,
            services_per_cm: fit.services_per_cm as f32,
            inner_material_per_cm: fit.inner_material_per_cm as f32,
            energy_loss: fit.energy_loss as f32,
            alignment_variance: (fit.alignment * fit.alignment) as f32,
            mass: fit.mass as f32,
            window_sigmas: fit.window_sigmas as f32,
            hole_evidence: ln((1.0 - fit.layer_efficiency) as f32),
            most_holes: fit.most_holes,
            seeded_evidence: fit.seeded_evidence as f32,
            seedless_evidence: fit.seedless_evidence as f32,
            hits_evidence: fit.seedless_evidence as f32 * (depth.clamp(3, FULL_DEPTH) - 2) as f32
                / (FULL_DEPTH - 2) as f32,
            bare_evidence: fit.bare_evidence as f32,
            most_shared: fit.most_shared as f32,
            duplicate_chi2: fit.duplicate_chi2 as f32,
            hard_scatter: fit.hard_scatter as f32,
        }
    }
}
