//! The *spacing* of a cell: its mean distance from its neighbours in its own sampling, across the line from the
//! origin. On a square grid that faces the origin it is 1.2 sides.

use super::site::{self, Site};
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
