//! A face that is stated by its measures, and so needs no cells.

use std::f32::consts::{PI, TAU};

use ferreco_core::math;

use super::rules::FaceCell;
use super::{BOX_MARGIN, FaceTables};
use crate::config::Surface;

/// Flat staves are followed by this many arcs. With 12 staves, each is within 0.04% of the radius from its stave.
const ARCS: u32 = 2048;
/// Beyond the eta of any centre.
const ALL_ETA: f32 = 100.0;

impl FaceTables {
    /// The barrel goes first, as far as it reaches, and the endcaps take all other directions.
    pub(super) fn add_surface(&mut self, surface: &Surface) {
        let end_mm = surface.z_mm.map(|z| z as f32);
        if let Some(inner_mm) = surface.radius_mm {
            let arcs = if surface.staves.is_some() { ARCS } else { 1 };
            let width = TAU / arcs as f32;
            self.add_grid([-ALL_ETA, ALL_ETA], [1, arcs], true);
            for arc in 0..arcs {
                let phi = (arc as f32 + 0.5) * width - PI;
                let front_mm = inner_mm as f32 / math::sin_cos(from_middle_of_stave(surface, phi)).1;
                let half_eta = end_mm.map_or(ALL_ETA, |z| math::asinh(z / front_mm));
                self.bins.push([FaceCell { eta: 0.0, phi, half_eta, half_phi: 0.5 * width + BOX_MARGIN, front_mm }]);
            }
        }
        if let Some(z) = end_mm {
            self.add_grid([-ALL_ETA, ALL_ETA], [2, 1], false);
            for front_mm in [-z, z] {
                self.bins.push([FaceCell { eta: 0.0, phi: 0.0, half_eta: ALL_ETA, half_phi: TAU, front_mm }]);
            }
        }
    }
}

/// The angle between a direction and the normal of the stave that it meets. A round barrel is met head on.
fn from_middle_of_stave(surface: &Surface, phi: f32) -> f32 {
    let Some(staves) = surface.staves else { return 0.0 };
    let sector = TAU / f32::from(staves);
    let from_first = phi - surface.phi.unwrap_or(0.0) as f32;
    from_first - sector * math::nearest(from_first / sector)
}
