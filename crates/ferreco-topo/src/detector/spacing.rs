//! The *spacing* of a cell: its mean distance from its neighbours in its own sampling, across the line from the
//! origin. On a square grid that faces the origin it is 1.2 sides.

use ferreco_cells::{Hit, finest_spacing};

use super::site::{self, Site};
use crate::config::{Config, Moment};
use crate::maxima::rules::distance_across;

/// It keeps a division finite where no cell of a sampling has a neighbour. In mm.
const LEAST_SPACING: f32 = 1e-6;

/// By cell. One without such neighbours, as a lone hit is, has the mean of its sampling.
pub(super) fn of_cells<'a>(sites: &[Site], in_layer: impl Fn(usize) -> &'a [u32]) -> Vec<f32> {
    let sampling = |site: &Site| site::sampling(site.flags) as usize;
    let mut by_sampling = vec![(0.0, 0.0f64); sites.iter().map(sampling).max().map_or(0, |last| last + 1)];
    let mut spacings = Vec::with_capacity(sites.len());
    for (cell, site) in sites.iter().enumerate() {
        let others = in_layer(cell);
        let distance = |&other: &u32| distance_across(*site, sites[other as usize]);
        let mean = others.iter().map(distance).sum::<f64>() / others.len().max(1) as f64;
        let (sum, count) = &mut by_sampling[sampling(site)];
        *sum += mean;
        *count += f64::from(mean > 0.0);
        spacings.push(mean as f32);
    }
    for (spacing, site) in spacings.iter_mut().zip(sites).filter(|(spacing, _)| **spacing < LEAST_SPACING) {
        let (sum, count) = by_sampling[sampling(site)];
        *spacing = ((sum / count.max(1.0)) as f32).max(LEAST_SPACING);
    }
    spacings
}

/// The distance between the cells of the finest sampling, if a moment needs it and there is one, and else 0. It follows
/// from the positions alone, since given clusters are measured without links.
pub(super) fn finest(sites: &[Site], config: &Config) -> f64 {
    let lacks = |moment, stated: Option<f64>| stated.is_none() && config.moments.contains(&moment);
    if !lacks(Moment::LATERAL, config.shape.min_lateral_mm)
        && !lacks(Moment::LONGITUDINAL, config.shape.min_longitudinal_mm)
    {
        return 0.0;
    }
    let point = |site: &Site| {
        let layer = Some(site::sampling(site.flags) as u16);
        Hit { position: [site.x, site.y, site.z], distance: 1.0, detector: 0, layer }
    };
    finest_spacing(&Vec::from_iter(sites.iter().map(point))).map_or(0.0, f64::from)
}
