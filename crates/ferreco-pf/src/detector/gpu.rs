//! The detector as kernels read it. It is sent to the device once.

use ferreco_core::prelude::*;

use super::{CellKind, Crystal, DepthModel, Detector, Shower, Site};
use crate::config::{Sharing, TimeResolution};

#[rule(device)]
pub struct Tables<'a> {
    pub cell_count: u32,
    /// How many entries of a list of neighbours count, for each purpose.
    pub seed_neighbours: u32,
    pub topo_neighbours: u32,
    pub position_neighbours: u32,
    pub mutual_links: bool,
    pub correct_depth: bool,
    pub max_passes: u32,
    pub sharing: Sharing,
    pub gev_per_unit: f32,
    pub depth_model: DepthModel,
    pub threshold: &'a [f32],
    pub sites: Records<'a, Site>,
    pub kind_of: &'a [u32],
    pub kinds: Records<'a, CellKind>,
    /// Counted in octets of `steps`.
    pub stencil_offsets: &'a [u32],
    pub steps: &'a [i32],
    pub spacing: &'a [f32],
    pub showers: Records<'a, Shower>,
    pub crystals: Records<'a, Crystal>,
    pub resolutions: Records<'a, TimeResolution>,
}

impl<'a> Tables<'a> {
    pub fn new(detector: &'a Detector) -> Self {
        let config = &detector.config;
        Self {
            cell_count: detector.links.cell_count,
            seed_neighbours: config.seed_neighbours.most() as u32,
            topo_neighbours: config.topo_neighbours.most() as u32,
            position_neighbours: config.position_neighbours.most() as u32,
            mutual_links: detector.links.mutual,
            correct_depth: config.correct_depth,
            max_passes: config.max_passes,
            sharing: config.sharing,
            gev_per_unit: detector.gev_per_unit,
            depth_model: detector.depth_model,
            threshold: &detector.threshold,
            sites: Records(&detector.sites),
            kind_of: &detector.kind_of,
            kinds: Records(&detector.kinds),
            stencil_offsets: &detector.links.stencils.offsets,
            steps: detector.links.stencils.values.as_flattened(),
            spacing: &detector.spacing,
            showers: Records(&detector.showers),
            crystals: Records(&detector.crystals),
            resolutions: Records(&detector.resolutions),
        }
    }
}
