//! The columns of the result.

use std::mem::take;

use arrow_array::ArrayRef;
use ferreco_pf::{Clusters, Config, Keep};

use crate::column::{Entry, columns, fill};
use crate::{Column, Nesting, Output};

const COLUMNS: &[Entry<Results>] = columns! {
    "seed" Object "" "the seed's cell; after merging, that of the most energetic member"
        => |r| Some(r.by_cluster.of(take(&mut r.clusters.seed)));
    "energy" Object "E" "the sum of fraction × energy over the cells" => |r| r.values(|c| &mut c.energy);
    "x" Object "mm" "the cells' mean x, with logarithmic weights" => |r| r.values(|c| &mut c.x);
    "y" Object "mm" "their mean y" => |r| r.values(|c| &mut c.y);
    "z" Object "mm" "their mean z" => |r| r.values(|c| &mut c.z);
    "eta" Object "" "the eta of that position, seen from the origin" => |r| r.values(|c| &mut c.eta);
    "phi" Object "rad" "its phi" => |r| r.values(|c| &mut c.phi);
    "depth" Object "" "the cells' mean depth, with the same weights" => |r| r.values(|c| &mut c.depth);
    "time" Object "ns" "the weighted mean of the measured times, or -999" => |r| r.values(|c| &mut c.time);
    "time_error" Object "ns" "in `ecal`: the error of that mean, or -999"
        => |r| r.has_time_error.then(|| r.values(|c| &mut c.time_error))?;
    "layer" Object "" "in CMS's presets: the layer of the cell that gives it the most energy"
        => |r| r.has_layers.then(|| r.by_cluster.of(take(&mut r.clusters.layer)));
    "cells" Members "" "its cells" => |r| Some(r.by_cell.of(take(&mut r.clusters.cells.values)));
    "fractions" Shares "" "its share of each of those" => |r| Some(r.by_cell.of(take(&mut r.clusters.fractions)));
    "leading_cluster" Links "" "with `--keep leading`: for each hit, the cluster that has its largest fraction, or -1"
        => |r| Some(r.by_hit.as_ref()?.of(take(&mut r.clusters.leading.values)));
};

/// Every column, in the order of a result.
pub fn all() -> impl Iterator<Item = Column> {
    COLUMNS.iter().map(|entry| entry.0).chain(crate::topo::columns::measured()).chain(crate::calibration::columns())
}

/// The clusters of a batch, from which the columns are taken.
struct Results {
    clusters: Clusters,
    by_cluster: Nesting,
    by_cell: Nesting,
    /// None unless each hit's leading cluster is kept.
    by_hit: Option<Nesting>,
    has_time_error: bool,
    has_layers: bool,
}

impl Results {
    fn values(&mut self, field: fn(&mut Clusters) -> &mut Vec<f32>) -> Option<ArrayRef> {
        Some(self.by_cluster.of(take(field(&mut self.clusters))))
    }
}

pub(super) fn output(config: &Config, mut clusters: Clusters) -> Output {
    let mut output = Output::default();
    output.counts.add("clusters", clusters.seed.len() as u64);
    let by_cluster = Nesting::new(take(&mut clusters.events));
    let mut results = Results {
        by_cell: by_cluster.nest(take(&mut clusters.cells.offsets)),
        by_hit: config.keep.contains(&Keep::Leading).then(|| Nesting::new(take(&mut clusters.leading.offsets))),
        has_time_error: config.has_time_error(),
        has_layers: config.noise_multiples.is_none(),
        by_cluster,
        clusters,
    };
    fill(&mut output, COLUMNS, &mut results);
    output
}
