//! What is sent to the device once.

use ferreco_core::prelude::*;

use crate::Detector;
use crate::rules::{Crystal, Resolution, Shower};

/// The parameters that kernels read.
#[rule(device)]
pub struct Options {
    pub cells: u32,
    /// How many entries of a list of neighbours count, for each purpose.
    pub seed_neighbours: u32,
    pub topo_neighbours: u32,
    pub position_neighbours: u32,
    pub mutual_links: bool,
    pub share_seeds: bool,
    pub correct_depth: bool,
    pub max_passes: u32,
    pub tolerance: f32,
    pub least_fraction: f32,
    pub least_position_fraction: f32,
    pub least_position_weight: f32,
    pub crystal: Crystal,
}

/// The arrays of a [`Detector`].
#[rule(device)]
pub struct Tables<'a> {
    pub options: Options,
    pub threshold: &'a [f32],
    pub sites: &'a [u32],
    pub kind_of: &'a [u32],
    pub kinds: &'a [u32],
    /// Counted in octets.
    pub stencil_offsets: &'a [u32],
    pub steps: &'a [i32],
    pub showers: Records<'a, Shower>,
    pub axes: &'a [f32],
    pub resolutions: Records<'a, Resolution>,
}

impl<'a> Tables<'a> {
    pub fn of(detector: &'a Detector) -> Self {
        let (config, sharing) = (&detector.config, &detector.config.sharing);
        Self {
            options: Options {
                cells: detector.links.cells,
                seed_neighbours: config.seed_neighbours.most() as u32,
                topo_neighbours: config.topo_neighbours.most() as u32,
                position_neighbours: config.position_neighbours.most() as u32,
                mutual_links: detector.links.mutual,
                share_seeds: sharing.share_seeds,
                correct_depth: config.correct_depth,
                max_passes: config.max_passes,
                tolerance: sharing.tolerance,
                least_fraction: sharing.least_fraction,
                least_position_fraction: sharing.least_position_fraction,
                least_position_weight: sharing.least_position_weight,
                crystal: detector.crystal,
            },
            threshold: &detector.threshold,
            sites: detector.sites.as_flattened(),
            kind_of: &detector.kind_of,
            kinds: detector.kinds.as_flattened(),
            stencil_offsets: &detector.links.stencils.offsets,
            steps: detector.links.stencils.values.as_flattened(),
            showers: Records(&detector.showers),
            axes: detector.axes.as_flattened(),
            resolutions: Records(&detector.resolutions),
        }
    }
}
