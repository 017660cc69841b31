//! The columns of the result.

use std::mem::take;

use arrow_array::ArrayRef;
use ferreco_topo::config::Keep;
use ferreco_topo::{Clusters, Detector, Moment};

use crate::column::{Entry, columns, fill};
use crate::{Column, Nesting, Output, Role};

const BEFORE_MOMENTS: &[Entry<Results>] = columns! {
    "seed" Object "" "the cluster's maximum, or else its most significant seed"
        => |r| Some(r.by_cluster.of(take(&mut r.clusters.seed.values)));
    "cells" Members "" "its cells, in ascending order" => |r| Some(r.by_cell.of(take(&mut r.clusters.cells.values)));
    "weights" Shares "" "its share of each of those" => |r| Some(r.by_cell.of(take(&mut r.clusters.weights)));
    "e" Object "E" "its energy" => |r| r.kinematics(0);
    "et" Object "E" "its transverse energy" => |r| r.kinematics(1);
    "eta" Object "" "the mean eta of its cells, weighted by the absolute value of share × energy"
        => |r| r.kinematics(2);
    "phi" Object "rad" "their mean phi, with the same weights" => |r| r.kinematics(3);
    "time" Object "ns" "the mean time of its timed cells outside presamplers, weighted by (share × energy)²"
        => |r| r.kinematics(4);
};

const AFTER_MOMENTS: &[Entry<Results>] = columns! {
    "sampling_pattern" Object "" "`samplings` as bits, if the detector has at most 32" => Results::sampling_pattern;
    "samplings" Object "" "the samplings in which it has cells, in ascending order"
        => |r| Some(r.by_sampling.as_ref()?.of(take(&mut r.clusters.samplings.values)));
    "NCELL_SAMPLING" Object "" "the number of its cells in each of those"
        => |r| Some(r.by_sampling.as_ref().filter(|_| r.counts_cells)?.of(take(&mut r.clusters.sampling_cells)));
    "ncell_inner_wheel" Object "" "with `NCELL_SAMPLING`: its cells in `samplings.inner_wheel`, if that is set"
        => |r| r.has_inner_wheel.then(|| r.by_cluster.of(take(&mut r.clusters.inner_wheel_cells)));
    "sampling_e" Object "E" "its energy in each of its samplings" => |r| r.sampling_values(0);
    "sampling_eta" Object "" "its eta there" => |r| r.sampling_values(1);
    "sampling_phi" Object "rad" "its phi there" => |r| r.sampling_values(2);
    "sampling_e_max" Object "E" "the largest weighted energy of a cell there" => |r| r.sampling_values(3);
    "sampling_eta_max" Object "" "that cell's eta" => |r| r.sampling_values(4);
    "sampling_phi_max" Object "rad" "that cell's phi" => |r| r.sampling_values(5);
    "grown_cells" Parts "" "with `--keep grown`: the cells of each cluster before splitting, in order of decreasing Et"
        => Results::grown_cells;
    "leading_cluster" Links "" "with `--keep leading`: for each hit, the cluster in which its weight is largest, or -1"
        => Results::leading_cluster;
};

/// Every column, in the order of a result.
pub fn all() -> impl Iterator<Item = Column> {
    let [before, after] = [BEFORE_MOMENTS, AFTER_MOMENTS].map(|table| table.iter().map(|entry| entry.0));
    before.chain(moments()).chain(after).chain(crate::calibration::columns())
}

/// The moments and the values by sampling, which the clusters of any algorithm can have.
pub fn measured() -> impl Iterator<Item = Column> {
    let is_general = |column: &Column| column.role == Role::Object && column.name != "ncell_inner_wheel";
    moments().chain(AFTER_MOMENTS.iter().map(|entry| entry.0).filter(is_general))
}

fn moments() -> impl Iterator<Item = Column> {
    let moments = Moment::ALL.iter().filter(|&&moment| moment != Moment::NCELL_SAMPLING);
    moments.map(|moment| Column {
        name: moment.name(),
        role: Role::Object,
        unit: moment.unit(),
        meaning: moment.meaning(),
    })
}

/// The clusters of a batch, from which the columns are taken.
struct Results {
    clusters: Clusters,
    by_cluster: Nesting,
    by_cell: Nesting,
    /// None if the samplings are not listed.
    by_sampling: Option<Nesting>,
    has_pattern: bool,
    counts_cells: bool,
    has_inner_wheel: bool,
    has_sampling_values: bool,
    keep: Vec<Keep>,
}

impl Results {
    fn kinematics(&mut self, index: usize) -> Option<ArrayRef> {
        Some(self.by_cluster.of(take(&mut self.clusters.kinematics[index])))
    }

    fn sampling_values(&mut self, index: usize) -> Option<ArrayRef> {
        let by_sampling = self.by_sampling.as_ref().filter(|_| self.has_sampling_values)?;
        Some(by_sampling.of(take(&mut self.clusters.sampling_values[index])))
    }

    fn sampling_pattern(&mut self) -> Option<ArrayRef> {
        let pattern = |samplings: &[u16]| samplings.iter().map(|sampling| 1u32 << sampling).sum::<u32>();
        self.has_pattern.then(|| self.by_cluster.of(self.clusters.samplings.rows().map(pattern).collect()))
    }

    fn grown_cells(&mut self) -> Option<ArrayRef> {
        self.keep.contains(&Keep::Grown).then(|| {
            let cells = take(&mut self.clusters.grown_cells);
            Nesting::new(take(&mut self.clusters.grown_seed.offsets)).nest(cells.offsets).of(cells.values)
        })
    }

    fn leading_cluster(&mut self) -> Option<ArrayRef> {
        self.keep.contains(&Keep::Leading).then(|| {
            let leading = take(&mut self.clusters.leading);
            Nesting::new(leading.offsets).of(leading.values)
        })
    }
}

/// The `moments` are written in their order, as NaN if the detector does not compute them. `passed` has columns of other
/// origin, with an entry for each cluster; those that were computed anew are left out.
pub(super) fn output<'a>(
    detector: &Detector,
    mut clusters: Clusters,
    moments: impl Iterator<Item = &'a Moment>,
    passed: Vec<(String, ArrayRef)>,
) -> Output {
    let config = detector.config();
    let count = clusters.seed.values.len();
    let by_cluster = Nesting::new(take(&mut clusters.seed.offsets));
    let counts_cells = detector.computes(Moment::NCELL_SAMPLING);
    let mut results = Results {
        by_cell: by_cluster.nest(take(&mut clusters.cells.offsets)),
        by_sampling: detector.lists_samplings().then(|| by_cluster.nest(clusters.samplings.offsets.clone())),
        has_pattern: detector.lists_samplings() && detector.samplings() <= u32::BITS as usize,
        has_inner_wheel: counts_cells && !config.samplings.inner_wheel.is_empty(),
        has_sampling_values: config.sampling_values,
        keep: config.keep.clone(),
        counts_cells,
        by_cluster,
        clusters,
    };

    let mut output = Output::default();
    output.counts.add("clusters", count as u64);
    fill(&mut output, BEFORE_MOMENTS, &mut results);
    let is_one_value = |moment: &&Moment| **moment != Moment::NCELL_SAMPLING;
    let mut computed =
        Vec::from_iter(config.moments.iter().filter(is_one_value).zip(take(&mut results.clusters.moments)));
    for moment in moments.filter(is_one_value) {
        let values = computed.iter_mut().find(|(other, _)| *other == moment).map(|(_, values)| take(values));
        output.add(moment.name(), results.by_cluster.of(values.unwrap_or_else(|| vec![f32::NAN; count])));
    }
    fill(&mut output, AFTER_MOMENTS, &mut results);
    for (name, values) in passed {
        if output.columns.iter().all(|(ours, _)| *ours != name) {
            output.add(&name, results.by_cluster.wrap(values));
        }
    }
    output
}
