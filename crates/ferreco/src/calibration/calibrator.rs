//! Adds the calibrated columns to the clusters of a run.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray};
use ferreco_calibration::{Calibrated, Model};
use ferreco_core::Jagged;
use ferreco_core::math::double::exp;
use ferreco_core::math::wrap_angle;

use super::Calibration;
use super::sections::CellReader;
use crate::cells::view::Viewer;
use crate::clustered::ClusterColumns;
use crate::column::{Entry, columns, fill};
use crate::{Column, Description, Error, Events, Kind, Nesting, Output, Result, Table};

const COLUMNS: &[Entry<Results>] = columns! {
    "calibrated_energy" Object "E" "the sum of calibrated weight × energy over the cells" => |r| r.each(Cluster::energy);
    "calibrated_et" Object "E" "its transverse part"
        => |r| r.each(|c| 2.0 * c.energy() / (exp(c.eta().into()) + exp((-c.eta()).into())));
    "calibrated_eta" Object "" "`eta`, moved as far as the weights move the centre of gravity"
        => |r| r.each(|c| c.eta().into());
    "calibrated_phi" Object "rad" "`phi`, moved likewise" => |r| r.each(|c| wrap_angle(c.phi + c.calibrated.phi_shift).into());
    "calibrated_weights" Object "" "for each of `cells`: the cluster's share of it, times its weight"
        => |r| Some(r.by_cluster.nest(r.weights.offsets.clone()).of(std::mem::take(&mut r.weights.values)));
    "EM_PROBABILITY" Object "" "the probability that the shower is electromagnetic"
        => |r| r.each(|c| c.calibrated.em_probability);
    "HAD_WEIGHT" Object "" "the calibrated energy over the raw one, or 1 if that is 0"
        => |r| r.each(|c| if c.raw_energy == 0.0 { 1.0 } else { c.energy() / c.raw_energy });
    "outside_calibration" Object "" "whether the training had no cluster of such an energy, direction or sampling"
        => |r| Some(r.by_cluster.wrap(Arc::new(BooleanArray::from_iter(r.clusters.iter().map(|c| c.calibrated.is_outside)))));
};

/// The columns that a calibration adds, in their order.
pub fn columns() -> impl Iterator<Item = Column> {
    COLUMNS.iter().map(|entry| entry.0)
}

/// A cluster's raw values and its calibration, in the unit of the run.
struct Cluster {
    raw_energy: f64,
    added_energy: f64,
    raw_eta: f32,
    phi: f32,
    calibrated: Calibrated,
}

impl Cluster {
    fn energy(&self) -> f64 {
        self.raw_energy + self.added_energy
    }

    fn eta(&self) -> f32 {
        self.raw_eta + self.calibrated.eta_shift
    }
}

/// The clusters of a batch, from which the columns are taken.
struct Results {
    clusters: Vec<Cluster>,
    weights: Jagged<f32>,
    by_cluster: Nesting,
}

impl Results {
    fn each(&self, value: fn(&Cluster) -> f64) -> Option<ArrayRef> {
        Some(self.by_cluster.of(self.clusters.iter().map(|cluster| value(cluster) as f32).collect()))
    }
}

/// A calibration that has been checked against an algorithm. It computes on the host, whatever the device.
pub struct Calibrator {
    name: PathBuf,
    kind: Kind,
    model: Model,
    given_clusters: bool,
    reader: CellReader,
}

impl Calibrator {
    /// Reads the `copy` of the file of this `name`, for the algorithm of this `description`.
    pub fn new(name: &Path, copy: &Path, description: &Description, viewer: Viewer) -> Result<Self> {
        let calibration = Calibration::read_as(copy, name)?;
        let of_clustering = calibration.difference(description).map_err(|error| Error::file(name, error))?;
        if let Some(difference) = of_clustering.or(calibration.detector.difference(&viewer)?) {
            return Err(Error::usage(format_args!("the calibration {} {difference}", name.display())));
        }
        let Calibration { model, given_clusters, detector, .. } = calibration;
        let reader = CellReader::new(viewer, detector, description.energy_unit)?;
        Ok(Self { name: name.to_owned(), kind: description.kind, model, given_clusters, reader })
    }

    /// Adds its columns to the `output` that the algorithm made of these `events`.
    pub fn apply(&self, events: &mut Events, output: &mut Output) -> Result<()> {
        if events.earlier.is_some() != self.given_clusters {
            let [trained, here] = if self.given_clusters { ["given", "found"] } else { ["found", "given"] };
            return Err(Error::usage(format_args!(
                "the calibration {} was trained on clusters that were {trained}, but here they are {here}",
                self.name.display()
            )));
        }
        // Given clusters may have passed on those of an earlier calibration.
        output.columns.retain(|(name, _)| columns().all(|ours| ours.name != name));
        let result = Table::from(output.clone().into_batch());
        let columns = ClusterColumns::new(self.kind, &result)?;
        let eta = result.lists::<f32>("eta")?;
        let phi = result.lists::<f32>("phi")?;
        let view_of = self.reader.viewer.batch(&events.table)?;
        let mut clusters = Jagged::default();
        let mut weights = Jagged::default();
        for (index, row) in events.rows_not_skipped().enumerate() {
            let view = view_of(row, events.first_event + row as u64)?;
            let clustered = columns.row(index, &view)?;
            let directions = eta.row(index)?.iter().zip(phi.row(index)?);
            let raw = clustered.energy.iter().zip(directions);
            for (cells, (&raw_energy, (&raw_eta, &phi))) in self.reader.cells(&view, &clustered)?.iter().zip(raw) {
                let calibrated = self.model.calibrate(cells);
                weights.push(cells.iter().zip(&calibrated.weights).map(|(cell, weight)| (cell.share * weight) as f32));
                let added_energy = calibrated.added_energy / self.reader.gev_per_unit;
                clusters.values.push(Cluster { raw_energy, added_energy, raw_eta, phi, calibrated });
            }
            clusters.end_row();
        }
        let outside = clusters.values.iter().filter(|cluster| cluster.calibrated.is_outside).count();
        output.counts.add("clusters outside the calibration's range", outside as u64);
        fill(
            output,
            COLUMNS,
            &mut Results { by_cluster: Nesting::new(clusters.offsets), clusters: clusters.values, weights },
        );
        events.clock.lap("calibration");
        Ok(())
    }
}
